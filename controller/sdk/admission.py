"""An operator's admission webhooks."""

from typing import Any


class Admission:
    def __init__(self, operator: str) -> None:
        self.operator = operator
        self.webhooks: list[Any] = []


class Denied(Exception):
    """Refuses the request under review."""


class Review:
    """The request under review."""
