"""How a pass ended."""

from dataclasses import dataclass
from enum import StrEnum

from controller.errors import LeadlineError, UsageError
from controller.kube.errors import Forbidden, Invalid, Unreachable
from controller.sdk.outcomes import Stalled, Wait

MAX_MESSAGE_LENGTH = 4096


class State(StrEnum):
    READY = "ready"
    RECONCILING = "reconciling"
    STALLED = "stalled"
    SUSPENDED = "suspended"


class Superseded(LeadlineError):
    """The pass worked from something that no longer holds. There is nothing to report."""


class PassTimeout(LeadlineError):
    pass


@dataclass(slots=True)
class Outcome:
    state: State
    reason: str
    message: str = ""
    error: Exception | None = None
    requeue_after: float | None = None

    @property
    def failed(self) -> bool:
        """Whether the resource is reconciling because of an error, not because it waits."""
        return self.state == State.RECONCILING and not isinstance(self.error, Wait | Superseded)

    @property
    def reportable(self) -> bool:
        return not isinstance(self.error, Superseded | Unreachable)


def outcome_of(error: Exception) -> Outcome:
    match error:
        case Wait():
            return Outcome(State.RECONCILING, error.reason, str(error), error, error.after)
        case Stalled():
            return Outcome(State.STALLED, error.reason, str(error), error, error.after)
        case Forbidden() if "NamespaceTerminating" in error.causes:
            return Outcome(State.RECONCILING, "Terminating", str(error), Superseded())
        case Forbidden():
            lacks_right = " cannot " in str(error) or "not currently held" in str(error)
            fix = ". Grant the rules that `leadline manifests --only rbac` prints" * lacks_right
            return Outcome(State.STALLED, "Forbidden", f"{error}{fix}", error)
        case Invalid():
            return Outcome(State.STALLED, "Refused", str(error), error)
        case UsageError():
            return Outcome(State.STALLED, "OperatorMistake", str(error), error)
        case LeadlineError():
            return Outcome(State.RECONCILING, "ReconciliationFailed", str(error), error)
    message = f"{type(error).__name__}: {error}"
    return Outcome(State.RECONCILING, "ReconciliationFailed", message, error)
