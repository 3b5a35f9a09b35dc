"""Which key runs next. No clock, no I/O."""

from collections import OrderedDict
from enum import IntEnum
from typing import NamedTuple

from controller.kube.objects import Key

# One turn in this many looks at the backlog first, so that changes cannot starve it.
BACKLOG_TURN = 8


class Priority(IntEnum):
    CHANGE = 0  # Something just happened, or a delay ran out.
    BACKLOG = 1  # Found unsettled at start.
    RESYNC = 2  # Probably nothing to do.


# The keys of one priority, by namespace, with the time at which each was queued.
_Lane = OrderedDict[str, OrderedDict[Key, float]]


class Turn(NamedTuple):
    key: Key
    queued_at: float


class FairQueue:
    """Holds a key once and never hands it out twice at a time.

    The next turn goes to the namespace with the fewest keys running; among equals, to the one
    with the most urgent key, then to the one that waited longest. A quarter of the workers serve
    only namespaces with nothing running, so one tenant's slow reconciles cannot occupy them all.
    Up to `sidings` keys can finish their turn without a worker.
    """

    def __init__(self, workers: int, sidings: int = 0) -> None:
        self._workers, self._sidings = workers, sidings
        self._aside: set[Key] = set()
        self._reserve = max(1, workers // 4)
        self._lanes: list[_Lane] = [OrderedDict() for _ in Priority]
        self._queued: dict[Key, Priority] = {}
        self._running: dict[Key, tuple[Priority, float] | None] = {}  # With what came meanwhile.
        self._load: dict[str, int] = {}
        self._turns = 0

    def __len__(self) -> int:
        return len(self._queued)

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def working(self) -> int:
        return len(self._running) - len(self._aside)

    @property
    def has_turn(self) -> bool:
        free = self._workers - self.working
        if not free or not self._queued:
            return False
        return free > self._reserve or not all(
            lane.keys() <= self._load.keys() for lane in self._lanes
        )

    def depths(self) -> list[tuple[Priority, str, int]]:
        return [
            (priority, namespace, len(keys))
            for priority in Priority
            for namespace, keys in self._lanes[priority].items()
        ]

    def add(self, key: Key, priority: Priority, now: float) -> bool:
        """Whether the key was not waiting yet. A waiting key can only become more urgent."""
        if key in self._running:
            again = self._running[key]
            self._running[key] = (min(priority, again[0]), again[1]) if again else (priority, now)
            return again is None
        before = self._queued.get(key)
        if before is not None:
            if before <= priority:
                return False
            now = self._remove(key)
        self._queued[key] = priority
        lane = self._lanes[priority]
        if key.namespace not in lane:
            lane[key.namespace] = OrderedDict()
        lane[key.namespace][key] = now
        return before is None

    def take(self) -> Turn | None:
        if not self.has_turn:
            return None
        backlog_first = self._turns % BACKLOG_TURN == BACKLOG_TURN - 1
        order = self._lanes[::-1] if backlog_first else self._lanes
        namespace = self._least_loaded(order)
        lanes = [lane for lane in order if namespace in lane]
        for lane in lanes:
            lane.move_to_end(namespace)
        key = next(iter(lanes[0][namespace]))
        self._turns += 1
        self._running[key] = None
        self._load[namespace] = self._load.get(namespace, 0) + 1
        return Turn(key, self._remove(key))

    def step_aside(self, key: Key) -> None:
        """Free the key's worker if there is room. The key runs until it is done."""
        # Not for a flood: with more of its writes under way, others wait longer at the server.
        within_share = self._load[key.namespace] < self._workers - self._reserve
        if within_share and len(self._aside) < self._sidings:
            self._aside.add(key)

    def done(self, key: Key) -> None:
        self._aside.discard(key)
        again = self._running.pop(key)
        self._load[key.namespace] -= 1
        if not self._load[key.namespace]:
            del self._load[key.namespace]
        if again:
            self.add(key, *again)

    def drop(self, namespace: str) -> None:
        for lane in self._lanes:
            for key in lane.pop(namespace, ()):
                del self._queued[key]
        for key in self._running:
            if key.namespace == namespace:
                self._running[key] = None

    def _least_loaded(self, lanes: list[_Lane]) -> str:
        best, best_load = "", len(self._running) + 1
        for lane in lanes:
            # This ends early: only namespaces with a running key have a load.
            for namespace in lane:
                load = self._load.get(namespace, 0)
                if not load:
                    return namespace
                if load < best_load:
                    best, best_load = namespace, load
        return best

    def _remove(self, key: Key) -> float:
        lane = self._lanes[self._queued.pop(key)]
        queued_at = lane[key.namespace].pop(key)
        if not lane[key.namespace]:
            del lane[key.namespace]
        return queued_at
