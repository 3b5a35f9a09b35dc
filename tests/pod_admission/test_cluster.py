"""Through the real API server, with the derived rights and no others."""

import contextlib
import json

import pytest

from controller import ApiError, Settings, kinds
from controller.kube.client import MERGE, connect
from controller.manifests.rbac import roles_for, rules_for
from controller.operators.pod_admission import build
from controller.operators.pod_admission.mutation import WORKLOADS
from controller.testing import OperatorProcess, eventually
from controller.testing.control_plane import INTERNAL_USER
from tests.admission.helpers import MUTATING, VALIDATING, pod
from tests.pod_admission.support import (
    ADDRESS,
    BOB,
    PREEMPTION,
    USER_INFO,
    Scheduler,
    Y,
    config_map,
    template_user,
    workload,
)

HOME = "yunikorn"
ANN = '{"user":"ann","groups":["team","system:authenticated"]}'
SERVED = {"batch": "yes"}


@pytest.fixture(scope="module")
def scheduler():
    with Scheduler() as stand_in:
        yield stand_in


@pytest.fixture(scope="module")
def _process(control_plane, scheduler):
    settings = Settings(
        namespaces=("*",),
        namespace_selector="batch=yes",
        instance="pods",
        webhook_url="https://127.0.0.1",
        yunikorn_namespace=HOME,
    )
    defaults = config_map(
        "yunikorn-defaults",
        systemUsers=f"^system:serviceaccount:kube-system:,^{INTERNAL_USER}$",
        **{ADDRESS: scheduler.address},
    )
    defaults["metadata"]["namespace"] = HOME
    items = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": HOME}}, defaults]
    for role in roles_for(rules_for([build(settings)], settings, "default"), settings):
        binding = {
            "kind": f"{role['kind']}Binding",
            "roleRef": {"apiGroup": kinds.Role.group, "kind": role["kind"], "name": "pods"},
            "subjects": [{"kind": "User", "name": "pods"}],
        }
        items += [role, {k: role[k] for k in ("apiVersion", "metadata")} | binding]
    objects = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    control_plane.kubectl("create", "--validate=false", "-f", "-", input=objects)
    with OperatorProcess(
        control_plane,
        None,
        *("--enable", "pod-admission", "--namespace-selector", "batch=yes"),
        *("--yunikorn-namespace", HOME, "--instance", "pods"),
        kubeconfig=control_plane.kubeconfig_for("pods"),
        webhooks=True,
    ) as process:
        yield process
    configurations = f"{MUTATING.plural},{VALIDATING.plural}"
    control_plane.kubectl("delete", configurations, "pod-admission.pods.default")
    control_plane.kubectl("delete", "--wait=false", "-f", "-", input=objects)


@pytest.fixture
async def operator(_process):
    await _process.wait_ready()
    return _process


class Ann:
    """An ordinary user, in a namespace of her own."""

    def __init__(self, client, namespace):
        self.client, self.namespace = client, namespace

    async def create(self, kind, manifest, **query):
        return await self.client.request("POST", kind.path(self.namespace), manifest, query=query)

    async def patch(self, kind, name, patch):
        path = kind.path(self.namespace, name)
        return await self.client.request("PATCH", path, patch, content_type=MERGE)

    async def tries(self, **spec):
        return await self.create(kinds.Pod, pod("trial", **spec), dryRun="All")

    async def is_scheduled_by(self, scheduler):
        return (await self.tries())["spec"]["schedulerName"] == scheduler


@pytest.fixture
async def ann(operator, cluster, control_plane):
    namespace = await cluster.new_namespace("batch", SERVED)
    await cluster.service_account(namespace, "default")
    rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
    await cluster.grant("ann", [rule], namespace)
    async with connect(control_plane.kubeconfig_for("ann", ["team"])) as client:
        yield Ann(client, namespace)


async def test_a_pod_is_handed_to_the_scheduler_at_no_request(operator, ann, cluster):
    mark = cluster.control_plane.audit.mark()
    created = await ann.create(kinds.Pod, pod() | {"metadata": {"generateName": "job-"}})
    stored = await cluster.get(kinds.Pod, created["metadata"]["name"], ann.namespace)
    assert stored["spec"]["schedulerName"] == "yunikorn"
    assert stored.annotations == {USER_INFO: ANN, PREEMPTION: "true"}
    application = f"yunikorn-{ann.namespace}-autogen"
    assert stored.labels == {"applicationId": application, "disableStateAware": "true"}
    requests = cluster.control_plane.audit.requests(mark, user=operator.user)
    assert [request for request in requests if request.verb != "watch"] == []


async def test_the_longest_namespaces_get_valid_ids_and_others_nothing(
    operator, cluster, namespace
):
    name = f"{namespace}-".ljust(53, "n")
    metadata = {"name": name, "labels": SERVED}
    await cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    for each in (name, namespace):
        await cluster.service_account(each, "default")
    assert len((await cluster.create(pod(), name)).labels["applicationId"]) == 63
    assert (await cluster.create(pod(), namespace)).labels == {}


async def test_user_info_can_be_neither_supplied_nor_changed(ann):
    for labels in ({}, {"app": "yunikorn"}, {"leadline.dev/instance": "pods"}):
        with pytest.raises(ApiError, match=r"user ann .* is not allowed to set"):
            await ann.create(kinds.Pod, pod("forged", labels, {USER_INFO: BOB}))
    await ann.create(kinds.Pod, pod())
    forged = {"annotations": {USER_INFO: BOB}, "labels": {"app": "yunikorn"}}
    with pytest.raises(ApiError, match="cannot be changed"):
        await ann.patch(kinds.Pod, "pod", {"metadata": forged})


async def test_every_workload_keeps_its_creator_and_passes_it_to_its_pods(ann, cluster):
    for kind in WORKLOADS:
        assert template_user(await ann.create(kind, workload(kind))) == ANN

    def naming(user):
        return {"spec": {"template": {"metadata": {"annotations": {USER_INFO: user}}}}}

    with pytest.raises(ApiError, match="is not allowed to set"):
        await ann.patch(kinds.Deployment, "deployment", naming(BOB))
    assert template_user(await ann.patch(kinds.Deployment, "deployment", naming(None))) == ANN

    async def pods_of_the_deployment():
        pods = await cluster.list(kinds.Pod, ann.namespace)
        return [each for each in pods if each.name.startswith("deployment-")]

    [replica] = await eventually(pods_of_the_deployment)
    assert (replica.annotations[USER_INFO], replica["spec"]["schedulerName"]) == (ANN, "yunikorn")


async def test_namespaces_and_priority_classes_are_followed(ann, cluster):
    metadata = {"name": ann.namespace, "annotations": {PREEMPTION: "false"}}
    identity = {"apiVersion": kinds.PriorityClass.api_version, "kind": "PriorityClass"}
    await cluster.create(identity | {"metadata": metadata, "value": 1})

    async def is_firm():
        with contextlib.suppress(ApiError):  # The API server has a cache of classes too.
            trial = await ann.tries(priorityClassName=ann.namespace)
            return trial["metadata"]["annotations"][PREEMPTION] == "false"

    await eventually(is_firm)
    await cluster.delete(kinds.PriorityClass, ann.namespace)
    disabled = {"metadata": {"annotations": {f"{Y}namespace.enableYuniKorn": "false"}}}
    await cluster.patch(kinds.Namespace, ann.namespace, "", disabled)
    await eventually(lambda: ann.is_scheduled_by("default-scheduler"))


async def test_the_configuration_is_validated_and_reloaded(ann, cluster, scheduler):
    with pytest.raises(ApiError, match="is not an RE2 pattern"):
        await cluster.create(config_map(processNamespaces="^dev("), HOME)
    scheduler.reply = (200, {"allowed": False, "reason": "no root queue"})
    with pytest.raises(ApiError, match="no root queue"):
        await cluster.create(config_map(**{"queues.yaml": "partitions: []"}), HOME)
    await cluster.create(config_map("unrelated"), HOME)
    scheduler.reply = (200, {"allowed": True})
    await cluster.create(config_map(bypassNamespaces="^batch-"), HOME)
    await eventually(lambda: ann.is_scheduled_by("default-scheduler"))
    await cluster.delete(kinds.ConfigMap, "yunikorn-configs", HOME)
    await eventually(lambda: ann.is_scheduled_by("yunikorn"))


async def test_an_outage_stops_no_pod(operator, ann):
    """The last test of the module, since it ends the process."""
    assert await operator.stop() == 0
    assert [record for record in operator.logs if record["level"] != "info"] == []
    assert await ann.is_scheduled_by("default-scheduler")
