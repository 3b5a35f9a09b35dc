"""Two working installations, between them with every kind of series that Leadline exports."""

import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import anyio

from controller.testing import Cluster, OperatorProcess, eventually
from tests.observability.support import GUARDED_YARD, YARD, boat, deployment
from tests.observability.yard import Boat


@dataclass
class Scene:
    leader: OperatorProcess
    standby: OperatorProcess
    refused: OperatorProcess  # Of another installation, which has no right in its namespace.
    namespaces: dict[str, str]  # By what is going on in each.


@contextmanager
def running_scene(control_plane):
    roles = ("home", "ready", "waiting", "stalled", "forbidden")
    namespaces = {role: f"{role}-{uuid.uuid4().hex[:8]}" for role in roles}
    served = ",".join(namespaces[role] for role in ("ready", "waiting", "stalled"))
    flags = ("--namespaces", served, "--leader-elect", "--resync", "0.5")
    env = {"POD_NAMESPACE": namespaces["home"]}
    scene = Scene(
        OperatorProcess(control_plane, GUARDED_YARD, *flags, env=env),
        OperatorProcess(control_plane, GUARDED_YARD, *flags, env=env),
        OperatorProcess(
            control_plane,
            YARD,
            *("--namespaces", namespaces["forbidden"]),
            kubeconfig=control_plane.kubeconfig_for("nobody"),
        ),
        namespaces,
    )

    async def set_up(stack):
        async with Cluster(control_plane) as cluster:
            await cluster.install_crds(scene.refused.crds())
            for name in namespaces.values():
                await cluster.create(
                    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
                )
            stack.callback(tear_down)
            for role, resource in {
                "ready": boat("b"),
                "waiting": boat("b", deployment("web", "unpullable")),
                "stalled": boat("b", stall="NeedsPerson"),
            }.items():
                await cluster.create(resource, namespaces[role])
            stack.enter_context(scene.refused)
            stack.enter_context(scene.leader)
            await cluster.wait_ready(Boat, "b", namespaces["ready"])
            stack.enter_context(scene.standby)
            for operator in (scene.leader, scene.standby, scene.refused):
                await operator.wait_ready()
            for reason in ("RollingOut", "NeedsPerson"):
                await eventually(
                    lambda r=reason: scene.leader.metric("leadline_unready_resources", reason=r)
                )

    def tear_down():
        control_plane.kubectl("delete", Boat.KIND.resource, "--all-namespaces", "--all")
        control_plane.kubectl("delete", "namespace", "--wait=false", *namespaces.values())

    with ExitStack() as stack:
        anyio.run(set_up, stack)
        yield scene
