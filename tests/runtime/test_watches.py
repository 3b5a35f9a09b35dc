"""Watches and writes through a relay that misbehaves."""

import copy
import itertools
import json

import anyio
import psutil
import pytest

from controller import kinds
from controller.manifests.crds import crd_for
from controller.testing import eventually
from tests.foreign import minimal_crd
from tests.runtime.helpers import TOY, passes, ready
from tests.runtime.toy import GADGET, Toy, config_map, toy


async def create_and_converge(cluster, namespace, name="t"):
    await cluster.create(toy(name, children=[config_map(name, a="1")]), namespace)
    await cluster.wait_ready(Toy, name, namespace)


def complaints(operator):
    return [line for line in operator.logs if line["level"] in ("warning", "error")]


async def test_a_silent_watch_is_resumed_without_a_list(cluster, namespace, run_operator, relay):
    await run_operator(TOY, "--watch-timeout", "1", kubeconfig=relay.kubeconfig)
    await eventually(lambda: any("toys" in watch.path for watch in relay.open_watches))
    relay.stall(only_open=True, watch=True)
    await create_and_converge(cluster, namespace)
    assert sum(r.path.endswith("/toys") and not r.watch for r in relay.requests) == 1


async def test_410_relists_quietly_and_notices_what_vanished(
    cluster, namespace, run_operator, relay
):
    operator = await run_operator(TOY, kubeconfig=relay.kubeconfig)
    await create_and_converge(cluster, namespace)
    expired = {"kind": "Status", "code": 410, "message": "too old resource version"}
    for status, body in [(410, None), (200, {"type": "ERROR", "object": expired})]:
        await eventually(lambda: any("configmaps" in watch.path for watch in relay.open_watches))
        with relay.stall(only_open=True, watch=True, path="configmaps"):
            await cluster.delete(kinds.ConfigMap, "t", namespace)
            rule = relay.answer(status, body, watch=True, path="configmaps", times=1)
            relay.cut(only_open=True, watch=True, path="configmaps")
        await cluster.wait_for(kinds.ConfigMap, "t", namespace, bool)
        assert rule.hits == 1
    assert {line["event"] for line in complaints(operator)} <= {"lost the API server, retrying"}


async def test_429_and_500_are_retried_at_a_distance(cluster, namespace, run_operator, relay):
    relay.answer(429, headers={"Retry-After": "1"}, watch=True, path="toys", times=1)
    relay.answer(500, watch=True, path="toys", times=3)
    await run_operator(TOY, kubeconfig=relay.kubeconfig)
    relay.answer(429, headers={"Retry-After": "1"}, method="PATCH", path="configmaps", times=1)
    await create_and_converge(cluster, namespace)
    times = [r.received for r in relay.requests if r.watch and "toys" in r.path]
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert all(gap >= least for gap, least in zip(gaps, [1, 0.15, 0.3, 0.6], strict=True))
    first, second = (r.received for r in relay.requests if r.path.endswith("configmaps/t"))
    assert second - first >= 1


async def test_garbage_in_a_stream_restarts_the_watch(cluster, namespace, run_operator, relay):
    garbage = [
        b'{"type":"ADDED","obj\n<html>502</html>\n',
        b'{"type":"ADDED","object":{}}\n',
        b"[]\n",
    ]
    rules = [relay.answer(200, body, watch=True, path="toys", times=1) for body in garbage]
    rules.append(relay.answer(200, b"{}", watch=False, path="configmaps$", times=1))
    operator = await run_operator(TOY, kubeconfig=relay.kubeconfig)
    await eventually(lambda: all(rule.hits for rule in rules))
    await create_and_converge(cluster, namespace)
    assert await operator.probe("/healthz") == 200
    assert "Traceback" not in operator.output


async def test_an_object_of_several_megabytes_is_routine(cluster, namespace, toys):
    await create_and_converge(cluster, namespace)
    huge = {"data": {"a": "edited", "huge": "<" * 1_000_000}}
    await cluster.patch(kinds.ConfigMap, "t", namespace, huge)
    await cluster.wait_for(kinds.ConfigMap, "t", namespace, lambda c: c["data"]["a"] == "1")


async def test_unrelated_secrets_cost_no_memory(cluster, namespace, run_operator):
    operator = await run_operator(TOY)
    await create_and_converge(cluster, namespace)
    before = psutil.Process(operator.pid).memory_info().rss
    for n in range(150):
        metadata = {"name": f"s{n}", "namespace": namespace}
        await cluster.client.create(
            kinds.Secret, {"metadata": metadata, "data": {"k": "A" * 133_332}}
        )
    await create_and_converge(cluster, namespace, "after")
    assert psutil.Process(operator.pid).memory_info().rss - before < 5 * 2**20
    assert await operator.metric("leadline_cache_objects", resource="secrets") == 0


async def test_a_lagging_cache_or_lost_reply_makes_no_second_child(
    cluster, namespace, run_operator, relay, control_plane
):
    operator = await run_operator(TOY, kubeconfig=relay.kubeconfig)
    relay.delay(60, watch=True, path="configmaps")
    child = config_map("") | {"metadata": {"generateName": "child-"}}
    mark = control_plane.audit.mark()
    await cluster.create(toy("lag", children=[child], ending="requeue"), namespace)
    await passes(operator, 4)
    assert len(control_plane.audit.writes(mark, user=operator.user, resource="configmaps")) == 1

    lost = relay.cut_reply(method="PATCH", path="configmaps", times=1)
    await cluster.create(toy("lost", children=[child]), namespace)
    await cluster.wait_ready(Toy, "lost", namespace)
    assert lost.hits == 1
    children = await cluster.list(kinds.ConfigMap, namespace, labels="leadline.dev/owner")
    assert sorted(c.labels["leadline.dev/owner"] for c in children) == ["lag", "lost"]


async def test_a_restart_serves_a_new_object_before_the_backlog(
    cluster, namespace, run_operator, control_plane
):
    operator = await run_operator(TOY)
    for n in range(550):  # More than a page.
        await cluster.create(toy(f"t{n}"), namespace)
    await passes(operator, 550)
    await operator.stop()
    await cluster.create(toy("zz-new"), namespace)
    mark = control_plane.audit.mark()
    operator = await run_operator(TOY, "--log-level", "debug", "--workers", "1")
    await passes(operator, 551)
    assert next(line["name"] for line in operator.logs if "reconcile_id" in line) == "zz-new"
    writes = control_plane.audit.writes(mark, user=operator.user)
    assert [w.name for w in writes if w.resource != "events"] == ["zz-new"]


async def test_trouble_with_crds_and_with_the_server_needs_no_restart(
    own_control_plane, cluster, namespace, run_operator
):
    no_backend = {
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": "v1.down.example.com"},
        "spec": {
            "group": "down.example.com",
            "version": "v1",
            "service": {"namespace": namespace, "name": "none"},
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        },
    }
    await cluster.create(no_backend)
    operator = await run_operator(TOY, install_crds=False)
    await operator.wait_log(event="waiting for a CRD", resource="toys.test.example.com")

    loose = copy.deepcopy(crd_for(Toy))
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    loose["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = anything
    await cluster.install_crds([loose, minimal_crd(GADGET.group, "Other", "others")])
    await cluster.create(toy("bad", sleep="soon"), namespace)
    await cluster.patch_status(Toy, "bad", namespace, {"conditions": [{"type": {}}, 7]})
    gadget = {"apiVersion": GADGET.api_version, "kind": "Gadget", "metadata": {"name": "g"}}
    await cluster.create(toy("needy", children=[gadget]), namespace)
    await create_and_converge(cluster, namespace)
    assert "`spec.sleep`" in (await ready(cluster, "bad", namespace, "InvalidSpec"))["message"]
    assert "gadgets." in (await ready(cluster, "needy", namespace, "DependencyNotReady"))["message"]
    await cluster.install_crds([minimal_crd(GADGET.group, "Gadget", "gadgets")])
    await cluster.wait_ready(Toy, "needy", namespace)

    await cluster.delete(kinds.CustomResourceDefinition, Toy.KIND.resource)
    await operator.wait_log(event="kind is gone")
    await cluster.install_crds([loose])
    await create_and_converge(cluster, namespace, "reinstalled")

    await anyio.to_thread.run_sync(own_control_plane.restart_api_server)
    await create_and_converge(cluster, namespace, "restarted")
    assert operator.output.count("lost the API server") == 1
    assert "Traceback" not in operator.output


@pytest.mark.parametrize("depth", [940, 5000])
async def test_a_deeply_nested_object_stops_nobody(cluster, namespace, run_operator, depth):
    async def create_deep(name):
        nested = '{"}]\\"":' * depth + "1" + "}" * depth
        body = json.dumps(toy(name, kept=[{"deep": "HERE"}])).replace('"HERE"', nested)
        await cluster.client.request("POST", Toy.KIND.path(namespace), body.encode())

    await cluster.install_crds([crd_for(Toy)])
    await create_deep("listed")
    operator = await run_operator(TOY)
    await create_deep("watched")
    await create_and_converge(cluster, namespace)
    assert await operator.metric("leadline_cache_objects", resource=Toy.KIND.resource) == 3
    assert await operator.metric("leadline_watch_restarts_total") == 0


async def test_a_kind_that_cannot_be_listed_stops_only_who_needs_it(
    cluster, namespace, run_operator, relay
):
    with relay.answer(500, path="/configmaps$"):
        await run_operator(TOY, kubeconfig=relay.kubeconfig)
        await cluster.create(toy("needs", children=[config_map("c")]), namespace)
        await cluster.create(toy("t"), namespace)
        await cluster.wait_ready(Toy, "t", namespace)
        await ready(cluster, "needs", namespace, "ReconciliationFailed")
    await cluster.wait_ready(Toy, "needs", namespace)


async def test_a_bookmark_moves_the_version_and_one_from_the_future_relists(
    cluster, namespace, run_operator, relay
):
    bookmark = {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "999999999"}}}
    too_large = {"code": 504, "details": {"causes": [{"reason": "ResourceVersionTooLarge"}]}}
    relay.answer(200, bookmark, watch=True, path="toys", times=1)
    relay.answer(504, too_large, watch=True, path="toys", times=1)
    await run_operator(TOY, kubeconfig=relay.kubeconfig)
    await create_and_converge(cluster, namespace)
    asked = [r for r in relay.requests if r.path.endswith("/toys")]
    assert [r.watch for r in asked[:4]] == [False, True, True, False]
    assert asked[2].query["resourceVersion"] == "999999999"


async def test_a_refusal_ends_when_its_kind_is_no_longer_served(
    cluster, namespace, run_operator, relay
):
    group = f"/apis/{GADGET.api_version}$"
    listing = {"resources": [{"kind": "Gadget", "name": "gadgets", "namespaced": True}]}
    relay.answer(403, path="/gadgets$")
    with relay.answer(200, listing, path=group):
        operator = await run_operator(TOY, "--namespaces", namespace, kubeconfig=relay.kubeconfig)
        await cluster.create(toy("t", ending="list-children"), namespace)
        await ready(cluster, "t", namespace, "Forbidden")
    await operator.wait_log(event="kind is gone")
    await cluster.wait_ready(Toy, "t", namespace)
