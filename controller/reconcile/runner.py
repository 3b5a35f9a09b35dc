"""Runs one controller: its queue, its workers and its periodic resync."""

import random
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import anyio
import anyio.lowlevel
import msgspec

from controller.errors import LeadlineError
from controller.kube.errors import ApiError
from controller.kube.objects import Key
from controller.queue.backoff import Backoff
from controller.queue.fair import Priority
from controller.queue.workqueue import WorkQueue
from controller.reconcile.api import Api
from controller.reconcile.full import FullReconciliation
from controller.reconcile.outcome import Outcome, PassTimeout, State
from controller.reconcile.reconciler import Reconciler
from controller.reconcile.status import state_of
from controller.reconcile.triggers import Triggers
from controller.telemetry.metrics import ControllerMetrics
from controller.turnstile import Turnstile
from controller.watch.entry import Entry
from controller.watch.store import EVERYWHERE, Store

AFTER_FAILURE = Backoff(first=0.05, cap=300)
# For what no watch announces, such as a user's Secret appearing or a foreign object going.
WHILE_UNREADY = Backoff(first=1, cap=30)


class _Generation(msgspec.Struct):
    generation: int = 0


class _Progress(msgspec.Struct):
    metadata: _Generation
    status: Any = None


_decode_progress = msgspec.json.Decoder(_Progress).decode


class Runner:
    """A key that may not run yet is dropped, not parked: `sweep` finds it again in the cache."""

    def __init__(
        self,
        reconciler: Reconciler,
        api_for: Callable[[str], Api],
        holds: Callable[[str], bool],
        metrics: ControllerMetrics,
        turnstile: Turnstile,
        workers: int,
        resync_seconds: float,
    ) -> None:
        """`holds` says whether this replica may write for a namespace; "" is the cluster's."""
        self.wiring = reconciler.wiring
        self.controller = self.wiring.controller
        self.metrics = metrics
        self.workers = self.controller.workers or workers
        # A pass that only has its status left to write needs no worker. But whoever limits the
        # workers in code, or to one, may count on a pass seeing the status of the one before.
        self._sidings = 0 if self.controller.workers or workers == 1 else workers
        self.queue = WorkQueue(self.workers, self._sidings)
        self.running: dict[Key, tuple[float, anyio.CancelScope]] = {}  # With the start time.
        self._reconciler = reconciler
        self._turnstile = turnstile
        self._api_for = api_for
        self._holds = holds
        self._resync_seconds = resync_seconds
        self._stores = self.wiring.stores
        self._unready: dict[Key, State] = {}
        self._full = FullReconciliation(
            self.wiring, self.queue, self._sees_everything, resync_seconds
        )
        primary = self.wiring.primary
        if self.controller.writes_status:
            primary.subscribers.append(self._track_state)
        self._triggers = Triggers(self.wiring, self._enqueue)
        for store in self._stores:
            store.on_listed.append(partial(self._listed, store))
        primary.scope.on_leave.append(lambda _: self.let_go())

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self.queue.run)
            tasks.start_soon(self._resync)
            if self.controller.resynced:
                tasks.start_soon(self._full.run)
            for _ in range(self.workers + self._sidings):
                tasks.start_soon(self._work)

    def sweep(self, namespace: str = EVERYWHERE) -> None:
        """Queue everything, behind fresh changes, and the unsettled before the settled."""
        allowed: dict[str, bool] = {}
        delivered = self._reconciler.callbacks.delivered
        known = (key for key in delivered if namespace in (EVERYWHERE, key.namespace))
        for key in (*self._triggers.everything(namespace), *known):
            if key.namespace not in allowed:
                allowed[key.namespace] = self._may_run(key.namespace)
            if allowed[key.namespace]:
                unsettled = self._unready.get(key) == State.RECONCILING
                self.queue.add(key, Priority.BACKLOG if unsettled else Priority.RESYNC)
        self._full.wake()

    def let_go(self) -> None:
        """Forget the namespaces that are no longer ours, and cancel their passes."""
        scope = self.wiring.primary.scope

        def gone(namespace: str) -> bool:
            return namespace not in scope or not self._holds(namespace)

        self.queue.drop(gone)
        self._reconciler.drop(gone)
        self._unready = {k: state for k, state in self._unready.items() if k.namespace in scope}
        for key, (_, cancel_scope) in self.running.items():
            if gone(key.namespace):
                cancel_scope.cancel()

    async def drain(self, leaving: Callable[[str], bool], grace: float) -> None:
        """Give those namespaces' passes time to end, then cancel them. Start no new ones."""

        def quiet() -> bool:
            return not any(leaving(key.namespace) for key in self.running)

        with anyio.move_on_after(grace):
            await self.queue.wait_until(quiet)
        for key, (_, cancel_scope) in self.running.items():
            if leaving(key.namespace):
                cancel_scope.cancel()
        await self.queue.wait_until(quiet)

    def states(self) -> dict[str, Counter[tuple[State, str]]]:
        """How many resources each of our namespaces has in each state, for each reason."""
        ready, counts = (State.READY, "Succeeded"), self.wiring.primary.counts()
        states = {ns: Counter({ready: n}) for ns, n in counts.items() if self._holds(ns)}
        # Reasons come from our passes: a status may be out of date, or written by somebody else.
        unready = {key: (state, "NotObserved") for key, state in self._unready.items()}
        unready |= {key: trouble[:2] for key, trouble in self._reconciler.troubles.items()}
        for key, trouble in unready.items():
            if key.namespace in states and self.wiring.primary.get(key):
                states[key.namespace].update({ready: -1, trouble: 1})
        return states

    def _may_run(self, namespace: str) -> bool:
        primary = self.wiring.primary
        for store in self._stores:
            if store.unlisted and not store.is_listed(self._part_of(store, namespace)):
                return False
        return self._holds(namespace) and primary.covers(namespace)

    def _part_of(self, store: Store, namespace: str) -> str:
        """The part of a store that a pass in that namespace reads, and the other way round."""
        return namespace if store.scope is self.wiring.primary.scope else EVERYWHERE

    def _listed(self, store: Store, namespace: str) -> None:
        self.sweep(self._part_of(store, namespace))

    def _enqueue(self, key: Key) -> None:
        if self._may_run(key.namespace):
            self.queue.add(key)

    def _track_state(self, old: Entry | None, new: Entry | None, cause: object) -> None:
        assert self.controller.resource
        if old:
            self._unready.pop(old.key, None)
        if new:
            progress = _decode_progress(new.json)
            field = self.controller.resource.DEFINITION.conditions_field
            state = state_of(progress.metadata.generation, progress.status, field)
            if state != State.READY:
                self._unready[new.key] = state

    async def _resync(self) -> None:
        while True:
            await anyio.sleep(self._resync_seconds)
            self.metrics.keep_only(self.wiring.primary.counts())
            self.sweep()

    def _sees_everything(self) -> bool:
        ours = self._holds(EVERYWHERE) or any(map(self._holds, self.wiring.primary.counts()))
        return ours and not any(store.unlisted for store in self._stores)

    async def _work(self) -> None:
        while True:
            key, queued_at = await self.queue.get()
            started = time.monotonic()
            try:
                if self._may_run(key.namespace):
                    with anyio.CancelScope() as cancel_scope:
                        self.running[key] = started, cancel_scope
                        api = self._api_for(key.namespace)
                        pass_id = f"{random.getrandbits(64):016x}"
                        outcome = await self._reconciler.reconcile(
                            key, api, pass_id, self.queue.step_aside
                        )
                        result = self._schedule(key, outcome)
                        took = time.monotonic() - started
                        self.metrics.record(key.namespace, result, started - queued_at, took)
            finally:
                self.running.pop(key, None)
                self.queue.done(key)
            # A pass with nothing to write never yields, and thousands in a row would stop the loop.
            await anyio.lowlevel.checkpoint()
            await self._turnstile.wait()

    def _schedule(self, key: Key, outcome: Outcome) -> str:
        """Arrange the next pass, and return the result as controller-runtime names it."""
        error = outcome.error
        if outcome.requeue_after is not None:
            self.queue.forget(key)
            self.queue.add_after(key, outcome.requeue_after)
        elif outcome.state in (State.READY, State.SUSPENDED):
            self.queue.forget(key)
        elif outcome.failed or not outcome.reportable:
            asked = error.retry_after if isinstance(error, ApiError) else 0
            self.queue.retry(key, AFTER_FAILURE, at_least=asked)
        else:
            self.queue.retry(key, WHILE_UNREADY)

        if outcome.state == State.STALLED:
            self.metrics.terminal_errors.inc()
            return "error"
        if outcome.failed:
            self.metrics.timeouts.inc(isinstance(error, PassTimeout))
            self.metrics.panics.inc(not isinstance(error, LeadlineError))
            return "error"
        if outcome.requeue_after is not None:
            return "requeue_after"
        return "requeue" if outcome.state == State.RECONCILING else "success"
