"""Which of several troubles is blamed, with statuses that only a kubelet or scheduler writes."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from controller import Object, kinds, marks
from controller.status import view
from controller.status.report import Item, Report
from controller.status.tree import Inventory, root_cause

NOW = datetime(2030, 1, 3, tzinfo=UTC)
OWNER = "operator/controller/a/owner"


def made(kind, name, spec, status, **metadata):
    metadata |= {"name": name, "namespace": "a", "uid": name}
    return Object(kind=kind.name, metadata=metadata, spec=spec, status=status)


def container(state, **fields):
    return {"phase": "Running", "containerStatuses": [{"name": "c", "state": state, **fields}]}


def unschedulable(message):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    return {"phase": "Pending", "conditions": [{**condition, "message": message}]}


CRASHING = container(
    {"waiting": {"reason": "CrashLoopBackOff"}},
    lastState={"terminated": {"exitCode": 137, "reason": "OOMKilled"}},
    restartCount=4,
)
UNPULLABLE = container({"waiting": {"reason": "ErrImagePull", "message": "no such image"}})
CREATING = container({"waiting": {"reason": "ContainerCreating"}})
UNREADY = container({"running": {}})
EVICTED = {"phase": "Failed", "reason": "Evicted", "message": "low on memory"}
BAD_INIT = {
    "initContainerStatuses": [{"name": "i", "state": {"terminated": {"exitCode": 3}}}],
    **container({"waiting": {"reason": "PodInitializing"}}),
}
NO_VOLUME = unschedulable("pod has unbound immediate PersistentVolumeClaims")


def cause(pods, *, warnings=(), recovered=(), claim="Bound"):
    """Each pod has a StatefulSet of its own, and all mount the claim `data`."""
    inventory = Inventory()
    inventory.add_claim(made(kinds.PersistentVolumeClaim, "data", {}, {"phase": claim}))
    for name, status in pods.items():
        counts = dict.fromkeys(("replicas", "updatedReplicas", "availableReplicas"), 1)
        state = {"observedGeneration": 0, **(counts if name in recovered else {})}
        owned = {marks.OWNED_BY: OWNER}
        inventory.add_child(
            kinds.StatefulSet, made(kinds.StatefulSet, name, {}, state, annotations=owned)
        )
        if status:
            spec = {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}, {"emptyDir": {}}]}
            owners = [{"kind": "StatefulSet", "name": name}]
            inventory.add_pod(made(kinds.Pod, f"{name}-0", spec, status, ownerReferences=owners))
    for uid, reason in warnings:
        metadata = {"creationTimestamp": NOW.isoformat()}
        about = {"namespace": "a", "uid": uid}
        inventory.add_event(
            Object(metadata=metadata, involvedObject=about, type="Warning", reason=reason)
        )
    found = root_cause(inventory.tree([OWNER]))
    return found and f"{found.name} {found.reason} {found.message}".strip()


@pytest.mark.parametrize(
    ("pods", "options", "expected"),
    [
        ({"a": CRASHING}, {}, "a-0 CrashLoopBackOff container c exited with 137 (OOMKilled)"),
        ({"a": BAD_INIT}, {}, "a-0 Crashed container i exited with 3"),
        ({"app": CRASHING, "db": UNPULLABLE}, {}, "db-0 ErrImagePull no such image"),
        ({"app": CRASHING, "db": NO_VOLUME}, {"claim": "Pending"}, "data Unbound"),
        ({"db": unschedulable("Insufficient cpu")}, {"claim": "Pending"}, "db-0 Unschedulable"),
        ({"db": CREATING}, {"claim": "Lost"}, "data ClaimLost"),
        ({"a": CREATING}, {}, "a-0 ContainerCreating"),
        ({"a": CREATING}, {"warnings": [("a-0", "FailedMount")]}, "a-0 FailedMount"),
        ({"a": UNREADY}, {"warnings": [("a-0", "Unhealthy")]}, "a-0 Unhealthy"),
        ({"a": UNREADY, "b": UNPULLABLE}, {"warnings": [("a-0", "Unhealthy")]}, "b-0 ErrImagePull"),
        ({"a": None}, {"warnings": [("a", "FailedCreate")]}, "a FailedCreate"),
        ({"a": None}, {}, "a RollingOut 0 of 1 available"),
        ({"a": EVICTED, "b": CREATING}, {"recovered": ["a"]}, "b-0 ContainerCreating"),
        ({"a": UNPULLABLE}, {"warnings": [("a", "FailedCreate")]}, "a-0 ErrImagePull"),
        ({"a": CRASHING}, {"warnings": [("a", "FailedCreate")]}, "a-0 CrashLoopBackOff"),
    ],
)
def test_the_deepest_hard_failure_is_blamed(pods, options, expected):
    assert cause(pods, **options).startswith(expected)


def test_a_tenant_cannot_plant_a_cause_in_anothers_row():
    inventory, victim = Inventory(), "operator/controller/b/owner"
    planted = made(kinds.StatefulSet, "db", {}, {}, annotations={marks.OWNED_BY: victim})
    inventory.add_child(kinds.StatefulSet, planted)
    assert inventory.tree([victim]) == []


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text(st.characters(max_codepoint=0x2100)))
def test_no_text_breaks_a_line_or_reaches_the_terminal_as_a_code(text):
    fields = dict.fromkeys(("kind", "namespace", "name", "reason", "message"), text)
    item = Item(**fields, state="stalled", created=NOW.isoformat(), cause=None)
    lines = [*view.table(Report([item], []), NOW, 80, False), *view.details(item, NOW)]
    assert all(line.plain.isprintable() for line in lines)


@pytest.mark.parametrize(
    ("then", "shown"),
    [
        ("2030-01-03T00:00:05Z", "0s"),
        ("2030-01-02T23:58:01Z", "119s"),
        ("2030-01-02T22:30:00.000000Z", "90m"),
        ("2030-01-01T00:00:00Z", "2d"),
    ],
)
def test_age(then, shown):
    assert view.age(then, NOW) == shown
