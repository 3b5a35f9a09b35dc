"""Series per tenant stay bounded, and go with the tenant."""

import re
from collections import Counter

from prometheus_client import CollectorRegistry

from controller import kinds
from controller.reconcile.outcome import State
from controller.telemetry.metrics import (
    MAX_LABELLED_NAMESPACES,
    MAX_REASON_LENGTH,
    MAX_REASONS,
    ControllerMetrics,
    Metrics,
    bounded_reasons,
)
from controller.testing import eventually
from tests.observability.support import ROOT, YARD, boat
from tests.observability.yard import Boat

MANY = [f"team-{number:04}" for number in range(MAX_LABELLED_NAMESPACES + 50)]


def test_namespaces_past_the_bound_share_a_label_until_there_is_room():
    metrics = ControllerMetrics(Metrics(CollectorRegistry()), "c")
    for namespace in MANY:
        metrics.record(namespace, "success", 1, 1)
    metrics.keep_only(MANY)
    assert len(metrics.tenants) == MAX_LABELLED_NAMESPACES + 1
    assert metrics.tenants["_other"].results == {"success": 50}

    metrics.keep_only([MANY[0], MANY[-1]])
    assert metrics.label_for(MANY[-1]) == MANY[-1]
    assert list(metrics.tenants) == [MANY[0], MANY[-1]]


def test_a_stalled_namespace_is_named_among_too_many_unready_ones():
    unready = Counter({(namespace, State.RECONCILING, "Slow"): 1 for namespace in MANY})
    unready["zzz", State.STALLED, "Refused"] = 1
    bounded = bounded_reasons(unready)
    assert len(bounded) == MAX_LABELLED_NAMESPACES + 1
    assert bounded["zzz", State.STALLED, "Refused"] == 1
    assert bounded["_other", State.RECONCILING, "Slow"] == 51


def test_an_operator_that_invents_reasons_cannot_invent_series():
    unready = Counter({("a", State.STALLED, f"{count}{'x' * 99}"): count for count in range(1, 10)})
    bounded = bounded_reasons(unready)
    assert len(bounded) == MAX_REASONS + 1
    assert bounded["a", State.STALLED, "_other"] == 1 + 2 + 3 + 4
    assert bounded.total() == unready.total()
    assert max(len(reason) for _, _, reason in bounded) == MAX_REASON_LENGTH


def test_the_manual_states_the_bounds():
    manual = (ROOT / "docs" / "metrics.md").read_text()
    stated = [int(n.replace(",", "")) for n in re.findall(r"\| ([0-9,]+) \|", manual)]
    assert stated == [*[MAX_LABELLED_NAMESPACES] * 2, MAX_REASONS, MAX_REASON_LENGTH]


async def test_series_follow_a_resource_and_go_with_its_namespace(cluster, run_operator):
    team = await cluster.new_namespace("team", {"yard": "bounds"})
    operator = await run_operator(YARD, "--namespace-selector", "yard=bounds")

    async def series(namespace=team):
        return [s for s in await operator.metrics() if s.labels.get("namespace") == namespace]

    async def states_become(expected, namespace=team):
        async def check():
            found = await series(namespace)
            counted = (s for s in found if s.name.endswith("_resources") and s.value)
            assert {
                (s.labels["state"], s.labels.get("reason")): s.value for s in counted
            } == expected
            return True

        await eventually(check)

    for name in ("a", "b"):
        await cluster.create(boat(name, stall="NeedsPerson"), team)
    await states_become({("stalled", None): 2, ("stalled", "NeedsPerson"): 2})
    await cluster.patch(Boat, "a", team, {"spec": {"stall": "Changed"}})
    await cluster.patch(Boat, "b", team, {"spec": {"stall": ""}})
    await states_become({("ready", None): 1, ("stalled", None): 1, ("stalled", "Changed"): 1})
    await cluster.delete(Boat, "a", team)
    await states_become({("ready", None): 1})
    assert len(await series()) == 11

    await cluster.create(boat("east", kind="Dock", stall="Flooded"))
    await states_become({("stalled", None): 1, ("stalled", "Flooded"): 1}, "_cluster")

    await cluster.patch(kinds.Namespace, team, "", {"metadata": {"labels": {"yard": None}}})
    await states_become({})
    assert await series() == []
