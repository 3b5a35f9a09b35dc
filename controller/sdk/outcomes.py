"""How a step ends a pass early."""

from controller.errors import LeadlineError


class Unfinished(LeadlineError):
    def __init__(self, reason: str, message: str = "", *, after: float | None = None) -> None:
        """`reason` is one CamelCase word. `after` replaces the backoff until the next look."""
        super().__init__(message or reason)
        self.reason = reason
        self.after = after


class Wait(Unfinished):
    """Not ready yet. The resource is looked at again when a child changes, and with backoff."""


class Stalled(Unfinished):
    """Needs a person. The resource is looked at again when it changes, and now and then."""
