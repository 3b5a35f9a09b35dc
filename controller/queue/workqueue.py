"""The queue that workers wait on."""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import anyio

from controller.kube.objects import Key
from controller.queue.backoff import Backoff, TokenBucket
from controller.queue.fair import FairQueue, Priority, Turn
from controller.queue.schedule import Schedule

# For each namespace, so that one tenant's failures do not delay another's retries.
RETRIES_PER_SECOND = 10
RETRY_BURST = 100


class _Retry(NamedTuple):
    backoff: Backoff
    attempts: int
    due: float


class WorkQueue:
    """A `FairQueue` with time: delays, backoff and a rate limit. `run` delivers delayed keys."""

    def __init__(
        self, workers: int, sidings: int = 0, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.ready = FairQueue(workers, sidings)
        self.adds = 0
        self.retries = 0
        self._clock = clock
        self._later = Schedule()
        self._attempts: dict[Key, _Retry] = {}
        self._buckets: dict[str, TokenBucket] = {}
        self._idle_workers: deque[anyio.Event] = deque()
        self._rescheduled = anyio.Event()
        self._finished: anyio.Event | None = None
        self._pauses = 0

    def add(self, key: Key, priority: Priority = Priority.CHANGE) -> None:
        self.adds += self.ready.add(key, priority, self._clock())
        self._wake_one()

    def add_after(self, key: Key, seconds: float) -> None:
        due = self._clock() + seconds
        if due < self._later.next_due:
            self._rescheduled.set()
        self._later.add(key, due)

    def retry(self, key: Key, backoff: Backoff, at_least: float = 0) -> float:
        """Add the key after a delay that grows while the same backoff is asked for."""
        now, last = self._clock(), self._attempts.get(key)
        if last is None or last.backoff != backoff:
            last = _Retry(backoff, 0, now)
        # A pass that an event started early was no retry: it costs no token and no patience.
        if last.due <= now:
            bucket = self._buckets.setdefault(
                key.namespace, TokenBucket(RETRIES_PER_SECOND, RETRY_BURST)
            )
            due = now + max(backoff.delay(last.attempts), bucket.reserve(now))
            last = self._attempts[key] = _Retry(backoff, last.attempts + 1, due)
            self.retries += 1
        delay = max(last.due - now, at_least)
        self.add_after(key, delay)
        return delay

    def forget(self, key: Key) -> None:
        self._attempts.pop(key, None)
        bucket = self._buckets.get(key.namespace)
        if bucket and bucket.is_full(self._clock()):  # Or it would outlive its namespace.
            del self._buckets[key.namespace]

    async def get(self) -> Turn:
        while self._pauses or (turn := self.ready.take()) is None:
            woken = anyio.Event()
            self._idle_workers.append(woken)
            await woken.wait()
        self._later.cancel(turn.key)  # This pass decides anew when the next is due.
        self._wake_one()  # The key that was done may have freed more than one turn.
        return turn

    def step_aside(self, key: Key) -> None:
        self.ready.step_aside(key)
        self._wake_one()

    def done(self, key: Key) -> None:
        """The worker that says so must call `get` next."""
        self.ready.done(key)
        if self._finished:
            self._finished.set()
            self._finished = None

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        """Test the condition now and each time a key is done."""
        while not condition():
            self._finished = self._finished or anyio.Event()
            await self._finished.wait()

    def pause(self) -> None:
        self._pauses += 1

    def resume(self) -> None:
        self._pauses -= 1
        self._wake_one()

    def drop(self, gone: Callable[[str], bool]) -> None:
        """Forget everything about the namespaces that `gone` accepts."""
        for namespace in {namespace for _, namespace, _ in self.ready.depths()} | {*self._buckets}:
            if gone(namespace):
                self.ready.drop(namespace)
                self._buckets.pop(namespace, None)
        for key in [key for key in (*self._later, *self._attempts) if gone(key.namespace)]:
            self._later.cancel(key)
            self.forget(key)

    async def run(self) -> None:
        while True:
            for key in self._later.pop_due(self._clock()):
                self.add(key)
            self._rescheduled = anyio.Event()
            with anyio.move_on_after(self._later.next_due - self._clock()):
                await self._rescheduled.wait()

    def _wake_one(self) -> None:
        if self._idle_workers and self.ready.has_turn:
            self._idle_workers.popleft().set()
