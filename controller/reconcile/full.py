"""`on_resync`: a look at all entities at once, while no pass runs."""

from collections.abc import Callable

import anyio
import structlog

from controller.queue.backoff import Backoff
from controller.queue.workqueue import WorkQueue
from controller.reconcile.blocking import call
from controller.reconcile.reader import Census
from controller.reconcile.wiring import Wiring
from controller.watch.store import EVERYWHERE

log = structlog.get_logger()

# Every tenant waits while the running passes end, so one slow pass must not be waited out.
PATIENCE = Backoff(first=1, cap=10)
RETRY = Backoff(first=1, cap=60)


class FullReconciliation:
    def __init__(
        self, wiring: Wiring, queue: WorkQueue, may_run: Callable[[], bool], seconds: float
    ) -> None:
        self._wiring, self._queue = wiring, queue
        self._may_run, self._seconds = may_run, seconds
        self._woken = anyio.Event()

    def wake(self) -> None:
        """`may_run` may have become true."""
        self._woken.set()

    async def run(self) -> None:
        setbacks = 0
        while True:
            while not self._may_run():
                self._woken = anyio.Event()
                await self._woken.wait()
            self._queue.pause()
            try:
                setbacks = 0 if await self._try(PATIENCE.delay(setbacks)) else setbacks + 1
            finally:
                self._queue.resume()
            retry = min(RETRY.delay(setbacks), self._seconds)
            await anyio.sleep(retry if setbacks else self._seconds)

    async def _try(self, patience: float) -> bool:
        controller = self._wiring.controller
        assert controller.resynced
        with anyio.move_on_after(patience):
            await self._queue.wait_until(lambda: not self._queue.ready.running)
        if self._queue.ready.running or not self._may_run():
            return self._postpone()
        try:
            with anyio.fail_after(controller.timeout):
                self._wiring.primary.check_access(EVERYWHERE)
                census = Census(self._wiring.catalog, EVERYWHERE)
                entities = await census.everything(controller.subject)
                if not self._may_run():  # The Lease can go while they are decoded.
                    return self._postpone()
                await call(controller.resynced, entities)
        except Exception:
            log.exception("full reconciliation failed", controller=controller.name)
            return False
        return True

    def _postpone(self) -> bool:
        log.info("full reconciliation postponed", controller=self._wiring.controller.name)
        return False
