"""Which namespaces are served, with which rights, and at what cost in requests."""

from collections import Counter

from controller import Settings, kinds
from controller.manifests.rbac import rules_for
from controller.operators.submarine import build
from controller.operators.submarine.resource import Submarine
from controller.testing import eventually
from tests.submarine.helpers import HOST_PATH, LEAN, NAME, Workspace


async def passes(operator, count):
    async def made():
        return await operator.metric("controller_runtime_reconcile_total") or 0

    target = await made() + count

    async def reached():
        return await made() >= target

    await eventually(reached)


async def test_listed_namespaces_are_served_under_roles_alone(
    run_operator, cluster, control_plane, node
):
    a, b, c = [Workspace(cluster, await cluster.new_namespace(name)) for name in "abc"]
    user, rules = f"user-{a.namespace}", rules_for([build(Settings())], Settings())
    assert not rules.cluster
    for workspace in (a, b):
        await cluster.grant(user, rules.scoped, workspace.namespace)
    operator = await run_operator(
        env={"WATCH_NAMESPACE": f"{a.namespace},{b.namespace}"},
        kubeconfig=control_plane.kubeconfig_for(user),
    )
    mark = control_plane.audit.mark()
    untouched = await c.create()
    await a.create()
    await b.start()
    await a.ready()
    assert await c.get(Submarine, NAME) == untouched
    assert not await c.children()
    assert not control_plane.audit.requests(mark, user=user, code=403)

    for workspace in (a, b):
        writes = control_plane.audit.writes(mark, user=user, namespace=workspace.namespace)
        written = Counter(w.uri for w in writes if w.resource not in ("submarines", "events"))
        assert list(written.values()) == [1] * len(await workspace.children())
        assert all(w.subresource == "status" for w in writes if w.resource == "submarines")
        order = [w.resource for w in writes]
        assert order.index("roles") < order.index("deployments")

    await a.delete()
    await cluster.wait_gone(kinds.Deployment, "submarine-server", a.namespace)
    assert len(await b.children()) == len(written)
    assert "Traceback" not in operator.output


async def test_a_later_namespace_is_served_and_then_costs_nothing(
    run_operator, cluster, control_plane, node
):
    flags = ("--namespaces", "*", "--resync", "0.1", "--submarine-host-path", HOST_PATH)
    operator = await run_operator(None, *flags)
    storages = [{}, {"storageType": "host", "hostPath": HOST_PATH}]
    workspaces = [Workspace(cluster, await cluster.new_namespace()) for _ in storages]
    for workspace, storage in zip(workspaces, storages, strict=True):
        await workspace.create(**LEAN, storage=storage)
    for workspace in workspaces:
        await workspace.ready()
        await workspace.events("Synced")

    mark = control_plane.audit.mark()
    await passes(operator, 6)
    await operator.stop()
    await passes(await run_operator(None, *flags, kubeconfig=operator.kubeconfig), 6)
    requests = control_plane.audit.requests(mark, user=operator.user)
    assert [r for r in requests if r.resource and r.verb not in ("list", "watch")] == []
