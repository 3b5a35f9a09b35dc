"""Apply, drift repair, ownership and pruning."""

import base64

import pytest

from controller import kinds
from controller.kube.errors import Conflict
from controller.testing import eventually
from tests.runtime.helpers import TOY, passes, ready, settle
from tests.runtime.toy import Toy, config_map, toy

MARK = "leadline.dev/owned-by"

DEPLOYMENT = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "web"},
    "spec": {
        "selector": {"matchLabels": {"app": "web"}},
        "template": {
            "metadata": {"labels": {"app": "web"}, "annotations": {}},
            "spec": {
                "nodeSelector": {"disk": "ssd"},
                "hostNetwork": False,
                "volumes": [{"name": "tmp", "emptyDir": {}}],
                "tolerations": [],
                "containers": [
                    {
                        "name": "web",
                        "image": "web:1",
                        "args": ["a", "b"],
                        "env": [{"name": "EMPTY", "value": ""}],
                        "ports": [{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}],
                        "resources": {"limits": {"cpu": "0.5", "memory": "1024Mi"}},
                    }
                ],
            },
        },
    },
}


def secret(name, **values):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values}


def rbac(kind, **body):
    return {"apiVersion": kinds.Role.api_version, "kind": kind, "metadata": {"name": "r"}, **body}


ROLE = rbac("Role", rules=[{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}])
BINDING = rbac(
    "RoleBinding",
    roleRef={"apiGroup": kinds.Role.group, "kind": "Role", "name": "r"},
    subjects=[{"kind": "User", "name": "ann"}],
)


async def test_an_apply_with_version_one_creates_but_never_overwrites(cluster, namespace):
    manifest = config_map("c", a="1")
    manifest["metadata"].update(namespace=namespace, resourceVersion="1")
    assert (await cluster.client.apply(kinds.ConfigMap, manifest, "test"))["data"] == {"a": "1"}
    with pytest.raises(Conflict):
        await cluster.client.apply(kinds.ConfigMap, manifest | {"data": {"a": "2"}}, "test")


async def test_one_write_per_child_and_none_on_resync_or_restart(
    cluster, namespace, run_operator, control_plane
):
    operator = await run_operator(TOY, "--resync", "0.1")
    mark = control_plane.audit.mark()
    children = [BINDING, ROLE, DEPLOYMENT, config_map("c", a="1"), secret("s", k="v")]
    await cluster.create(toy("t", children=children), namespace)
    await settle(cluster, operator, namespace)
    writes = control_plane.audit.writes(mark, user=operator.user)
    # The Deployment's status changes under us, and must not make us write it again.
    assert sorted(w.resource for w in writes if w.resource != "events") == [
        "configmaps", "deployments", "rolebindings", "roles", "secrets", "toys",
    ]  # fmt: skip
    assert await operator.stop() == 0

    mark = control_plane.audit.mark()
    operator = await run_operator(TOY, "--resync", "0.1")
    await passes(operator, 4)
    requests = control_plane.audit.requests(mark, user=operator.user)
    assert {r.verb for r in requests if r.resource} <= {"list", "watch"}
    assert (await cluster.get(kinds.Deployment, "web", namespace))["metadata"]["generation"] == 1


async def test_the_echo_of_our_writes_starts_no_pass(cluster, namespace, run_operator):
    operator = await run_operator(TOY)
    for n in range(20):
        await cluster.create(toy(f"t{n}", children=[config_map(f"c{n}")]), namespace)
        await cluster.wait_ready(Toy, f"t{n}", namespace)
    assert await passes(operator, 20) == 20


async def test_drift_is_repaired_and_other_fields_are_left(cluster, namespace, toys):
    await cluster.create(toy("t", children=[DEPLOYMENT, config_map("c", a="1")]), namespace)
    await cluster.wait_ready(Toy, "t", namespace)

    async def edit(patch):
        await cluster.patch(kinds.ConfigMap, "c", namespace, patch)
        return await cluster.wait_for(
            kinds.ConfigMap,
            "c",
            namespace,
            lambda c: c["data"]["a"] == "1" and len(c.labels) == 3 and MARK in c.annotations,
        )

    assert (await edit({"data": {"a": "2", "theirs": "x"}}))["data"]["theirs"] == "x"
    await edit({"data": {"a": None}})
    await edit({"metadata": {"labels": None}})
    await edit({"metadata": {"labels": None, "annotations": None}})
    await edit({"metadata": {"managedFields": [{}]}, "data": {"a": "3"}})
    await cluster.patch(kinds.ConfigMap, "c", namespace, {"metadata": {"ownerReferences": None}})
    await cluster.wait_for(
        kinds.ConfigMap, "c", namespace, lambda c: c["metadata"]["ownerReferences"]
    )
    await cluster.delete(kinds.ConfigMap, "c", namespace)
    await cluster.wait_for(kinds.ConfigMap, "c", namespace, lambda c: c["data"] == {"a": "1"})

    await cluster.patch(
        kinds.Deployment, "web", namespace, {"spec": {"replicas": 5}}, subresource="scale"
    )
    moved = {"spec": {"template": {"spec": {"nodeSelector": {"zone": "b"}}}}}
    await cluster.patch(kinds.Deployment, "web", namespace, moved)
    repaired = await cluster.wait_for(
        kinds.Deployment,
        "web",
        namespace,
        lambda d: d["spec"]["template"]["spec"]["nodeSelector"] == {"disk": "ssd"},
    )
    assert repaired["spec"]["replicas"] == 5


async def test_changes_made_while_down_are_caught_up(
    cluster, namespace, run_operator, control_plane
):
    operator = await run_operator(TOY)
    children = [DEPLOYMENT, config_map("dropped"), secret("s", k="v")]
    await cluster.create(toy("t", children=children, kept=[secret("pw", p="first")]), namespace)
    await cluster.wait_ready(Toy, "t", namespace)
    await operator.stop()
    control_plane.kubectl("-n", namespace, "set", "image", "deployment/web", "web=evil")
    await cluster.patch(kinds.Secret, "s", namespace, {"stringData": {"k": "edited"}})
    await cluster.patch(kinds.Secret, "pw", namespace, {"metadata": {"labels": None}})
    spec = {"children": [DEPLOYMENT, secret("s", k="v")], "kept": [secret("pw", p="second")]}
    await cluster.patch(Toy, "t", namespace, {"spec": spec})

    await run_operator(TOY)
    await cluster.wait_ready(Toy, "t", namespace)
    deployment = await cluster.get(kinds.Deployment, "web", namespace)
    assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == "web:1"
    assert base64.b64decode((await cluster.get(kinds.Secret, "s", namespace))["data"]["k"]) == b"v"
    password = await cluster.get(kinds.Secret, "pw", namespace)
    assert base64.b64decode(password["data"]["p"]) == b"first"
    assert password.labels["app.kubernetes.io/managed-by"] == "leadline"
    assert await cluster.get(kinds.ConfigMap, "dropped", namespace) is None


async def test_any_text_survives_an_apply(cluster, namespace, toys):
    text = "".join(map(chr, [*range(1, 0x100), 0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF, 0x1F600]))
    await cluster.create(toy("t", children=[config_map("c", text=text, no="null")]), namespace)
    await cluster.wait_ready(Toy, "t", namespace)
    assert (await cluster.get(kinds.ConfigMap, "c", namespace))["data"] == {
        "text": text,
        "no": "null",
    }


async def test_a_foreign_object_is_left_until_it_is_handed_over(cluster, namespace, toys):
    upstream = await cluster.create(config_map("upstream"), namespace)
    foreign = config_map("c", theirs="x")
    foreign["metadata"]["ownerReferences"] = [
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "name": "upstream",
            "uid": upstream.uid,
            "controller": True,
        }
    ]
    before = await cluster.create(foreign, namespace)
    await cluster.create(toy("t", kept=[config_map("c", a="1")]), namespace)
    condition = await ready(cluster, "t", namespace, "ErrResourceExists")
    assert "configmaps/c leadline.dev/adopt=t" in condition["message"]
    assert await cluster.get(kinds.ConfigMap, "c", namespace) == before

    await cluster.patch(
        kinds.ConfigMap, "c", namespace, {"metadata": {"annotations": {"leadline.dev/adopt": "t"}}}
    )
    await cluster.wait_ready(Toy, "t", namespace)
    adopted = await cluster.get(kinds.ConfigMap, "c", namespace)
    assert (adopted.uid, adopted["data"]) == (before.uid, {"a": "1", "theirs": "x"})
    assert "ownerReferences" not in adopted["metadata"]
    assert "leadline.dev/adopt" not in adopted.annotations


async def test_a_foreign_role_is_never_bound(cluster, namespace, toys):
    await cluster.create(ROLE, namespace)
    await cluster.create(toy("t", children=[BINDING, ROLE]), namespace)
    await ready(cluster, "t", namespace, "ErrResourceExists")
    assert await cluster.get(kinds.RoleBinding, "r", namespace) is None


async def test_kept_data_outlives_its_owner_and_goes_to_the_next(cluster, namespace, toys):
    await cluster.create(
        toy("first", kept=[config_map("data", a="1")], children=[config_map("c")]), namespace
    )
    await cluster.wait_ready(Toy, "first", namespace)
    await cluster.create(toy("second", kept=[config_map("data", a="2")]), namespace)
    await ready(cluster, "second", namespace, "ErrResourceExists")
    await cluster.delete(Toy, "first", namespace)
    await cluster.wait_gone(kinds.ConfigMap, "c", namespace)
    await cluster.wait_ready(Toy, "second", namespace)
    data = await cluster.get(kinds.ConfigMap, "data", namespace)
    assert (data["data"], data.labels["leadline.dev/owner"]) == ({"a": "1"}, "second")

    await cluster.patch(
        kinds.ConfigMap, "data", namespace, {"metadata": {"labels": {"leadline.dev/keep": None}}}
    )
    await cluster.patch(Toy, "second", namespace, {"spec": {"kept": []}})
    await cluster.wait_ready(Toy, "second", namespace)
    assert await cluster.get(kinds.ConfigMap, "data", namespace)


async def test_pruning_waits_for_a_pass_that_declared_everything(cluster, namespace, toys):
    spec = {"children": [config_map("a"), config_map("b")], "later": [config_map("late")]}
    await cluster.create(toy("t", **spec), namespace)
    await cluster.wait_ready(Toy, "t", namespace)
    copy = await cluster.get(kinds.ConfigMap, "b", namespace)
    copy["metadata"] = {
        k: copy["metadata"][k] for k in ("labels", "annotations", "ownerReferences")
    }
    await cluster.create(copy | {"metadata": copy["metadata"] | {"name": "copy"}}, namespace)

    async def names():
        return {
            c.name
            for c in await cluster.list(kinds.ConfigMap, namespace, labels="leadline.dev/owner")
        }

    await cluster.patch(
        Toy, "t", namespace, {"spec": {"children": [config_map("a")], "ending": "wait-early"}}
    )
    await ready(cluster, "t", namespace, "Early")
    assert await names() == {"a", "b", "late", "copy"}
    await cluster.patch(Toy, "t", namespace, {"spec": {"ending": "forget-await"}})
    assert "without `await`" in (await ready(cluster, "t", namespace, "OperatorMistake"))["message"]
    assert await names() == {"a", "b", "late", "copy"}
    await cluster.patch(Toy, "t", namespace, {"spec": {"ending": "wait"}})
    await ready(cluster, "t", namespace, "RollingOut")
    assert await names() == {"a", "late", "copy"}


async def test_a_cluster_scoped_child_goes_with_its_owner_even_while_down(
    cluster, namespace, run_operator
):
    operator = await run_operator(TOY)
    names = {"one": f"{namespace}-1", "two": f"{namespace}-2"}
    for owner, name in names.items():
        child = {
            "apiVersion": "scheduling.k8s.io/v1",
            "kind": "PriorityClass",
            "metadata": {"name": name},
            "value": 1,
        }
        await cluster.create(toy(owner, children=[child]), namespace)
        await cluster.wait_ready(Toy, owner, namespace)
        assert "ownerReferences" not in (await cluster.get(kinds.PriorityClass, name))["metadata"]
    await cluster.delete(Toy, "one", namespace)
    await cluster.wait_gone(kinds.PriorityClass, names["one"])
    await operator.stop()
    await cluster.delete(Toy, "two", namespace)
    await run_operator(TOY)
    await cluster.wait_gone(kinds.PriorityClass, names["two"])


async def test_orphaned_children_stay(cluster, namespace, toys):
    await cluster.create(toy("t", children=[config_map(f"c{n}") for n in range(10)]), namespace)
    await cluster.wait_ready(Toy, "t", namespace)
    await cluster.delete(Toy, "t", namespace, propagation="Orphan")
    await cluster.wait_gone(Toy, "t", namespace)
    await cluster.create(toy("barrier"), namespace)
    await cluster.wait_ready(Toy, "barrier", namespace)
    left = await cluster.list(kinds.ConfigMap, namespace, labels="leadline.dev/owner=t")
    assert [c["metadata"].get("ownerReferences") for c in left] == [None] * 10


@pytest.mark.parametrize(
    ("child", "reason", "words"),
    [
        (
            {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}},
            "OperatorMistake",
            "add kinds.Pod to its `owns",
        ),
        (
            config_map("c") | {"metadata": {"name": "c", "namespace": "default"}},
            "OperatorMistake",
            "'default'",
        ),
        (config_map("c") | {"typo": 1}, "Refused", "typo"),
        (config_map("Not_A_Name"), "Refused", "Not_A_Name"),
        (config_map("../secrets/s"), "OperatorMistake", "cannot be the name"),
    ],
)
async def test_a_bad_child_is_named_in_the_status(cluster, namespace, toys, child, reason, words):
    await cluster.create(toy("t", children=[child]), namespace)
    assert words in (await ready(cluster, "t", namespace, reason))["message"]


async def test_secret_values_reach_no_log_event_or_status(cluster, namespace, toys):
    value = "s3cr3t\nline two"
    await cluster.create(
        toy("t", children=[secret("s", k=value)], text=value, ending="fail"), namespace
    )
    await ready(cluster, "t", namespace, "ReconciliationFailed")
    events = await eventually(lambda: cluster.list(kinds.Event, namespace))
    await toys.wait_log(event="failed", namespace=namespace)
    status = (await cluster.get(Toy, "t", namespace)).status
    for report in (str(events), str(status), toys.output):
        assert "[redacted]" in report
        assert "s3cr3t" not in report


async def test_forged_marks_reach_no_other_namespace(cluster, namespace, run_operator):
    hostile = await cluster.new_namespace()
    operator = await run_operator(TOY, "--namespaces", f"{namespace},{hostile}")
    await cluster.create(toy("t"), namespace)
    await passes(operator, 1)
    for number, owner in enumerate([f"{namespace}/t", f"{namespace}/*", "/*"]):
        forged = config_map(f"c{number}")
        forged["metadata"] |= {
            "labels": {"leadline.dev/operator": "toys"},
            "annotations": {MARK: f"toys/toy/{owner}"},
        }
        await cluster.create(forged, hostile)

    async def all_cached():
        return await operator.metric("leadline_cache_objects", resource="configmaps") == 3

    await eventually(all_cached)
    assert await operator.metric("workqueue_adds_total") == 1


async def test_a_short_secret_does_not_garble_a_status_field(cluster, namespace, toys):
    children = [secret("s", user="orders")]
    await cluster.create(toy("t", children=children, text="http://orders.example.com"), namespace)
    assert (await cluster.wait_ready(Toy, "t", namespace)).status[
        "text"
    ] == "http://orders.example.com"
