"""Whether one object is ready and, if not, why. No I/O."""

from collections.abc import Callable
from typing import NamedTuple

from controller.kube import kinds
from controller.kube.kind import Kind
from controller.kube.objects import Manifest, Object
from controller.reconcile.outcome import State
from controller.reconcile.status import conditions_in, state_of
from controller.sdk.readiness import rolled_out
from controller.status.report import Blame, Event

_STARTING = ("ContainerCreating", "PodInitializing")


class Verdict(NamedTuple):
    blame: Blame
    reason: str = ""
    message: str = ""


def resource_state(resource: Object, field: str) -> tuple[State, str, str]:
    """The state, reason and message of a resource whose status the runtime writes."""
    metadata, status = resource["metadata"], resource.get("status")
    generation = metadata.get("generation", 0)
    state, ready = state_of(generation, status, field), conditions_in(status, field).get("Ready")
    is_current = ready and resource.status.get("observedGeneration") == generation
    if "deletionTimestamp" in metadata and not (is_current and state != State.READY):
        finalizers = ", ".join(metadata.get("finalizers", ()))
        return State.RECONCILING, "Terminating", f"waiting for the finalizers {finalizers}"
    if not (ready and is_current):
        return state, "NotObserved", "no operator has reported on this spec yet"
    return state, *_explanation(ready)


def can_be_unready(kind: Kind) -> bool:
    return kind in _JUDGES or kind not in kinds.BUILT_IN


def judge(kind: Kind, found: Object, warning: Event | None) -> Verdict:
    """`warning` is the latest Warning Event about it, which often knows more than its status."""
    verdict = _JUDGES.get(kind, _by_ready_condition)(found)
    if warning and verdict.blame in (Blame.SYMPTOM, Blame.WAITING):
        # A failing probe, like a crash, tends to follow from something else.
        blame = Blame.CRASHING if verdict.reason == "NotReady" else Blame.BLOCKED
        return Verdict(blame, warning.reason, warning.message)
    return verdict


def _pod(pod: Object) -> Verdict:
    status, scheduled = pod.status, pod.condition("PodScheduled")
    if "deletionTimestamp" in pod["metadata"]:
        return Verdict(Blame.NONE, "Terminating")
    if status.get("phase") == "Succeeded":
        return Verdict(Blame.NONE, "Completed")
    if pod.condition("Ready").get("status") == "True":
        return Verdict(Blame.NONE, "Running")
    if scheduled.get("status") == "False":
        reason, message = _explanation(scheduled)
        # The claim itself says why it is unbound.
        return Verdict(Blame.CRASHING if "unbound" in message else Blame.BLOCKED, reason, message)
    if status.get("reason"):  # Evicted, or refused by its node.
        return Verdict(Blame.CRASHING, *_explanation(status))
    containers = (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
    pending = Verdict(Blame.WAITING, "Pending", "no container has started")
    return max([*map(_container, containers), pending], key=lambda verdict: verdict.blame)


def _container(status: Manifest) -> Verdict:
    name, state = f"container {status['name']}", status.get("state", {})
    reason, message = _explanation(state.get("waiting", {}))
    if status.get("ready"):
        return Verdict(Blame.NONE)
    if reason in _STARTING:
        return Verdict(Blame.WAITING, reason, f"{name} is starting")
    if reason and reason != "CrashLoopBackOff":
        return Verdict(Blame.BLOCKED, reason, message or f"{name}, image {status.get('image')}")
    ended = state.get("terminated") or status.get("lastState", {}).get("terminated", {})
    if reason or ended.get("exitCode"):
        how = f"exited with {ended.get('exitCode', '?')} ({ended.get('reason', 'Error')})"
        restarts = status.get("restartCount", 0)
        return Verdict(Blame.CRASHING, reason or "Crashed", f"{name} {how}, restarts: {restarts}")
    if "terminated" in state:
        return Verdict(Blame.NONE)
    return Verdict(Blame.WAITING, "NotReady", f"{name} is running but not ready")


def _claim(claim: Object) -> Verdict:
    phase = claim.status.get("phase", "Pending")
    if phase == "Bound":
        return Verdict(Blame.NONE, phase)
    if phase == "Lost":
        return Verdict(Blame.BLOCKED, "ClaimLost", "its volume no longer exists")
    spec = claim["spec"]
    source = spec.get("volumeName") or f"storage class {spec.get('storageClassName') or '(none)'}"
    return Verdict(Blame.WAITING, "Unbound", f"waiting for a volume: {source}")


def _workload(workload: Object) -> Verdict:
    status = workload.status
    if workload["kind"] == "DaemonSet":
        have, wanted = status.get("numberAvailable", 0), status.get("desiredNumberScheduled", 0)
    else:
        have, wanted = status.get("availableReplicas", 0), workload["spec"].get("replicas", 1)
    counts = f"{have} of {wanted} available"
    if rolled_out(workload):
        return Verdict(Blame.NONE, message=counts)
    if (failure := workload.condition("ReplicaFailure")).get("status") == "True":
        return Verdict(Blame.BLOCKED, *_explanation(failure))
    overdue = workload.condition("Progressing").get("reason") == "ProgressDeadlineExceeded"
    return Verdict(Blame.SYMPTOM, "ProgressDeadlineExceeded" if overdue else "RollingOut", counts)


def _job(job: Object) -> Verdict:
    if job.condition("Complete").get("status") == "True":
        return Verdict(Blame.NONE, "Complete")
    if (failure := job.condition("Failed")).get("status") == "True":
        return Verdict(Blame.CRASHING, *_explanation(failure))
    return Verdict(Blame.SYMPTOM, "Incomplete")


def _by_ready_condition(found: Object) -> Verdict:
    ready = conditions_in(found.get("status"), "conditions").get("Ready")
    if not ready or ready.get("status") == "True":
        return Verdict(Blame.NONE)
    return Verdict(Blame.WAITING, *_explanation(ready))


def _explanation(source: Manifest) -> tuple[str, str]:
    return str(source.get("reason") or ""), str(source.get("message") or "")


_JUDGES: dict[Kind, Callable[[Object], Verdict]] = {
    kinds.Pod: _pod,
    kinds.PersistentVolumeClaim: _claim,
    kinds.Deployment: _workload,
    kinds.StatefulSet: _workload,
    kinds.DaemonSet: _workload,
    kinds.Job: _job,
}
