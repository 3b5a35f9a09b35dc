"""Status as kstatus reads it: `Ready` always, `Reconciling` or `Stalled` only while true."""

from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec

from controller.kube.objects import Manifest, timestamp, without_nulls
from controller.reconcile.merge import merge_difference
from controller.reconcile.outcome import Outcome, State

_OURS = ("Ready", "Reconciling", "Stalled")
_READY = {State.READY: "True", State.SUSPENDED: "Unknown"}


def conditions_in(status: Any, field: str) -> dict[str, Manifest]:
    """By type. Under a loose CRD a status may hold anything."""
    listed = status.get(field) if isinstance(status, dict) else None
    if not isinstance(listed, list):
        return {}
    return {c["type"]: c for c in listed if isinstance(c, dict) and isinstance(c.get("type"), str)}


def state_of(generation: int, status: Any, field: str) -> State:
    conditions = conditions_in(status, field)
    ready = conditions.get("Ready", {})
    if not ready or status.get("observedGeneration") != generation:
        return State.RECONCILING
    if "Stalled" in conditions:
        return State.STALLED
    if ready.get("reason") == "Suspended":
        return State.SUSPENDED
    return State.READY if ready.get("status") == "True" else State.RECONCILING


def status_patch(
    stored: Manifest,
    field: str,
    outcome: Outcome,
    reported: msgspec.Struct | None,
    scrub: Callable[[Any], Any],
) -> Manifest:
    """The merge patch for the status, empty when it is right. `reported` is what steps set."""
    old = stored.get("status") or {}
    generation = stored["metadata"].get("generation", 0)
    before = conditions_in(old, field)

    def condition(type: str, status: str, reason: str) -> Manifest:
        previous = before.get(type, {})
        since = previous.get("lastTransitionTime") if previous.get("status") == status else None
        return {
            "type": type,
            "status": status,
            "reason": reason,
            "message": outcome.message,
            "observedGeneration": generation,
            "lastTransitionTime": since or timestamp(),
        }

    conditions = [condition("Ready", _READY.get(outcome.state, "False"), outcome.reason)]
    if outcome.state == State.STALLED:
        conditions.append(condition("Stalled", "True", outcome.reason))
    elif outcome.state == State.RECONCILING:
        reason = "ProgressingWithRetry" if outcome.failed else outcome.reason
        conditions.append(condition("Reconciling", "True", reason))
    conditions += (other for type, other in before.items() if type not in _OURS)

    new: Manifest = {"observedGeneration": generation, field: conditions}
    ours = {*new}
    if reported is not None:
        new |= scrub(without_nulls(msgspec.json.decode(msgspec.json.encode(reported))))
        ours |= _field_names(type(reported))
    return merge_difference({name: old[name] for name in ours & old.keys()}, new)


@cache
def _field_names(struct: type[msgspec.Struct]) -> set[str]:
    return {field.encode_name for field in msgspec.structs.fields(struct)}
