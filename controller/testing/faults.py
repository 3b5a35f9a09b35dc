"""The rules of a relay, and the requests that they apply to."""

import asyncio
import re
import time
from dataclasses import dataclass, field
from typing import Self, TypedDict


class Match(TypedDict, total=False):
    """Which requests a rule is for. What is left out matches all."""

    method: str
    path: str
    """A regular expression, searched for in the path without its query."""
    watch: bool
    user: str
    """The name in the client's certificate."""
    times: int
    """How many requests the rule takes. Without it, all until it is released."""


@dataclass(eq=False)
class RelayedRequest:
    method: str
    path: str
    query: dict[str, str]
    user: str
    """Empty unless the client showed a certificate."""
    received: float = field(default_factory=time.time)
    finished: float | None = None
    status: int | None = None
    """What the server or a rule answered, even if the client never got it."""

    @property
    def watch(self) -> bool:
        return self.query.get("watch") in ("1", "true")


class Rule:
    """In force until `release()`, or until the end of its `with` block."""

    def __init__(self, match: Match) -> None:
        if unknown := match.keys() - Match.__annotations__.keys():
            raise TypeError(f"a rule cannot match on {', '.join(sorted(unknown))}")
        self.hits = 0
        self.released = asyncio.Event()
        self._match = match
        self._path = re.compile(match.get("path", ""))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        self.released.set()

    def take(self, request: RelayedRequest) -> bool:
        """Whether the rule applies to the request, which then counts as a hit."""
        match = self._match
        applies = (
            not self.released.is_set()
            and self.hits != match.get("times")
            and match.get("method", request.method).upper() == request.method
            and match.get("watch", request.watch) == request.watch
            and match.get("user", request.user) == request.user
            and self._path.search(request.path) is not None
        )
        self.hits += applies
        return applies


class Stall(Rule):
    pass


class Cut(Rule):
    pass


class CutReply(Rule):
    pass


class Delay(Rule):
    def __init__(self, match: Match, seconds: float) -> None:
        super().__init__(match)
        self.seconds = seconds


class Answer(Rule):
    def __init__(self, match: Match, status: int, headers: dict[str, str], body: bytes) -> None:
        super().__init__(match)
        self.status, self.headers, self.body = status, headers, body
