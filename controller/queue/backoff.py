"""How long to wait before trying again."""

import random
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Backoff:
    first: float
    cap: float

    def delay(self, attempt: int) -> float:
        """Doubles from attempt 0 up to the cap. Jitter takes up to a quarter off."""
        return min(self.first * 2.0 ** min(attempt, 32), self.cap) * random.uniform(0.75, 1)


class TokenBucket:
    """Spaces out work beyond a burst. It never refuses, it only says how long to wait."""

    __slots__ = ("_full_at", "_interval", "_window")

    def __init__(self, per_second: float, burst: int) -> None:
        self._interval = 1 / per_second
        self._window = burst / per_second
        self._full_at = float("-inf")

    def is_full(self, now: float) -> bool:
        return self._full_at <= now

    def reserve(self, now: float) -> float:
        self._full_at = max(self._full_at, now) + self._interval
        return max(0.0, self._full_at - self._window - now)
