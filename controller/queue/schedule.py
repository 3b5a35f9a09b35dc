"""Keys that are due later. No clock, no I/O."""

import heapq
import math
from collections.abc import Iterator

from controller.kube.objects import Key


class Schedule:
    """At most one time per key: the earliest asked for."""

    def __init__(self) -> None:
        self._due: dict[Key, float] = {}
        self._heap: list[tuple[float, Key]] = []  # Also holds times that were called off.

    def __iter__(self) -> Iterator[Key]:
        return iter(self._due)

    @property
    def next_due(self) -> float:
        return self._heap[0][0] if self._heap else math.inf

    def add(self, key: Key, due: float) -> None:
        if due >= self._due.get(key, math.inf):
            return
        self._due[key] = due
        heapq.heappush(self._heap, (due, key))
        if len(self._heap) > 2 * len(self._due) + 64:
            self._heap = sorted((due, key) for key, due in self._due.items())

    def cancel(self, key: Key) -> None:
        self._due.pop(key, None)

    def pop_due(self, now: float) -> Iterator[Key]:
        while self.next_due <= now:
            due, key = heapq.heappop(self._heap)
            if self._due.get(key) == due:
                del self._due[key]
                yield key
