"""What a look at the cluster found. `-o json` prints these as they are."""

from collections.abc import Iterator
from enum import IntEnum

import msgspec

from controller.reconcile.outcome import State


class Blame(IntEnum):
    """How likely an object's trouble is to be the cause of the others'."""

    NONE = 0
    SYMPTOM = 1  # It only sums up what is beneath it.
    WAITING = 2  # It may just need time.
    CRASHING = 3  # Often for want of something else that is blocked.
    BLOCKED = 4


class Child(msgspec.Struct, kw_only=True):
    kind: str
    namespace: str
    name: str
    ready: bool
    reason: str
    message: str
    children: list["Child"]


class Cause(msgspec.Struct, kw_only=True):
    kind: str
    namespace: str
    name: str
    reason: str
    message: str


class Event(msgspec.Struct, kw_only=True):
    time: str
    type: str
    object: str
    reason: str
    message: str
    count: int


class Item(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One resource. It has `children` and `events` only if it was asked for by name."""

    kind: str
    namespace: str
    name: str
    state: State
    reason: str
    message: str
    created: str
    cause: Cause | None
    children: list[Child] | None = None
    events: list[Event] | None = None


class Report(msgspec.Struct):
    items: list[Item]
    warnings: list[str]

    def in_state(self, state: State) -> Iterator[Item]:
        return (item for item in self.items if item.state == state)
