"""Conditions, Events, logs and retries."""

import pytest

from controller import kinds
from controller.testing import eventually
from tests.runtime.helpers import TOY, passes, ready
from tests.runtime.toy import Toy, config_map, toy


async def conditions(cluster, namespace):
    status = (await cluster.get(Toy, "t", namespace)).status
    return {c["type"]: (c["status"], c["reason"]) for c in status["conditions"]}


async def test_conditions_follow_kstatus_and_events_mark_transitions(cluster, namespace, toys):
    created = await cluster.create(toy("t", ending="wait", text="first"), namespace)
    assert created.status == {"observedGeneration": -1}
    await ready(cluster, "t", namespace, "RollingOut")
    expected = {"Ready": ("False", "RollingOut"), "Reconciling": ("True", "RollingOut")}
    assert await conditions(cluster, namespace) == expected
    old = {"type": "Ready", "status": "False", "lastTransitionTime": "2020-01-01T00:00:00Z"}
    theirs = {"type": "Audited", "status": "True", "reason": "Theirs"}
    await cluster.patch_status(Toy, "t", namespace, {"conditions": [old, theirs]})

    async def end_with(ending, reason):
        await cluster.patch(Toy, "t", namespace, {"spec": {"ending": ending}})
        since = (await ready(cluster, "t", namespace, reason))["lastTransitionTime"]
        found = await conditions(cluster, namespace)
        assert found.pop("Audited") == ("True", "Theirs")
        return found, since.startswith("2020")

    assert await end_with("stall", "NeedsPerson") == (
        {"Ready": ("False", "NeedsPerson"), "Stalled": ("True", "NeedsPerson")},
        True,
    )
    assert await end_with("fail", "ReconciliationFailed") == (
        {
            "Ready": ("False", "ReconciliationFailed"),
            "Reconciling": ("True", "ProgressingWithRetry"),
        },
        True,
    )
    await passes(toys, await passes(toys) + 3)
    assert await end_with("", "Succeeded") == ({"Ready": ("True", "Succeeded")}, False)

    await eventually(lambda: cluster.list(kinds.Event, namespace, fields="reason=Synced"))
    events = await cluster.list(kinds.Event, namespace)
    assert sorted((e["reason"], e["type"], e["count"]) for e in events) == [
        ("NeedsPerson", "Warning", 1),
        ("ReconciliationFailed", "Warning", 1),
        ("Synced", "Normal", 1),
    ]
    (failure,) = (r for r in toys.logs if r["event"] == "failed" and r["namespace"] == namespace)
    assert (failure["controller"], failure["name"]) == ("toy", "t")
    assert failure["reconcile_id"]
    assert "RuntimeError: boom" in failure["exception"]


async def test_a_status_field_is_set_and_cleared(cluster, namespace, toys):
    await cluster.create(toy("t", text="hello"), namespace)
    assert (await cluster.wait_ready(Toy, "t", namespace)).status["text"] == "hello"
    await cluster.patch(Toy, "t", namespace, {"spec": {"text": ""}})
    assert "text" not in (await cluster.wait_ready(Toy, "t", namespace)).status


async def test_repeated_events_are_counted_and_cut_to_size(cluster, namespace, toys):
    await cluster.create(toy("t", ending="events"), namespace)
    (event,) = await eventually(lambda: cluster.list(kinds.Event, namespace, fields="reason=Noise"))
    assert (event["count"], event["message"]) == (50, "é" * 512)


async def test_a_suspended_resource_is_left_alone(cluster, namespace, toys):
    await cluster.create(toy("t", children=[config_map("c")]), namespace)
    await cluster.wait_ready(Toy, "t", namespace)

    async def suspend(value):
        await cluster.patch(
            Toy, "t", namespace, {"metadata": {"annotations": {"leadline.dev/suspend": value}}}
        )

    await suspend("true")
    await ready(cluster, "t", namespace, "Suspended")
    before = await passes(toys)
    await cluster.delete(kinds.ConfigMap, "c", namespace)
    await passes(toys, before + 1)
    assert await cluster.get(kinds.ConfigMap, "c", namespace) is None
    await suspend(None)
    await cluster.wait_for(kinds.ConfigMap, "c", namespace, bool)


async def test_old_status_never_lands_on_a_successor(cluster, namespace, run_operator, relay):
    operator = await run_operator(TOY, kubeconfig=relay.kubeconfig)
    with relay.stall(method="PATCH", path="/status$") as held:
        await cluster.create(toy("t", text="old", ending="stall"), namespace)
        await eventually(lambda: held.hits)
        await cluster.delete(Toy, "t", namespace)
        await cluster.create(toy("t", sleep=60), namespace)
    await operator.wait_log(event="sleeping")
    assert (await cluster.get(Toy, "t", namespace)).status == {"observedGeneration": -1}


async def test_a_long_pass_does_not_move_a_settled_status(
    cluster, namespace, run_operator, control_plane
):
    operator = await run_operator(TOY, "--resync", "0.1")
    await cluster.create(toy("t", sleep=1.05), namespace)
    await cluster.wait_ready(Toy, "t", namespace)
    mark = control_plane.audit.mark()
    await passes(operator, 2)
    assert control_plane.audit.writes(mark, user=operator.user, resource="toys") == []


@pytest.mark.parametrize(
    ("spec", "words"), [({"sleep": 60}, "took more than 0.2 s"), ({"ending": "cancel"}, "Cancel")]
)
async def test_a_timeout_or_stray_cancellation_is_only_a_failure(
    cluster, namespace, run_operator, spec, words
):
    operator = await run_operator(TOY, "--workers", "1", env={"TOY_TIMEOUT": "0.2"})
    await cluster.create(toy("t", **spec), namespace)
    assert words in (await ready(cluster, "t", namespace, "ReconciliationFailed"))["message"]
    await cluster.create(toy("next"), namespace)
    await cluster.wait_ready(Toy, "next", namespace)
    assert await operator.probe("/healthz") == 200


async def test_slow_passes_in_one_namespace_do_not_hold_up_another(
    cluster, namespace, run_operator
):
    quiet = await cluster.new_namespace()
    operator = await run_operator(TOY, "--namespaces", f"{namespace},{quiet}")
    for n in range(30):
        await cluster.create(toy(f"slow{n}", sleep=600), namespace)
    await eventually(lambda: operator.output.count("sleeping") >= 12)
    await cluster.create(toy("t"), quiet)
    await cluster.wait_ready(Toy, "t", quiet)


@pytest.mark.parametrize(("workers", "open_writes", "working"), [(1, 1, 1), (4, 3, 1)])
async def test_a_status_write_frees_its_worker_unless_that_is_the_only_one(
    cluster, namespace, run_operator, relay, workers, open_writes, working
):
    stall = relay.stall(path="/status$")
    operator = await run_operator(TOY, f"--workers={workers}", kubeconfig=relay.kubeconfig)
    for n in range(open_writes):
        await cluster.create(toy(f"t{n}"), namespace)
        await eventually(lambda n=n: sum("/status" in r.path for r in relay.requests) > n)
    assert await operator.metric("controller_runtime_active_workers") == working
    stall.release()
    for n in range(open_writes):
        await cluster.wait_ready(Toy, f"t{n}", namespace)
