"""Kubernetes Events, written in the background and counted up rather than repeated."""

import hashlib
import time
from collections import Counter, OrderedDict
from collections.abc import Callable
from functools import partial

import anyio
import structlog

from controller.errors import LeadlineError
from controller.kube import kinds
from controller.kube.client import MERGE, Client
from controller.kube.errors import Conflict, Forbidden, NotFound
from controller.kube.objects import CLUSTER_EVENTS_NAMESPACE, Key, Manifest, timestamp
from controller.names import shorten
from controller.queue.workqueue import WorkQueue

log = structlog.get_logger()

WRITERS = 4
REPEAT_SECONDS = 10  # Repeats of one Event within this time become one write.
MAX_MESSAGE_BYTES = 1024
MAX_PENDING_PER_NAMESPACE = 2000
REMEMBERED = 4096


class EventRecorder:
    """Never delays or fails a pass. Namespaces take turns here too."""

    def __init__(self, client: Client, guard: Callable[[str], None]) -> None:
        self._client = client
        self._guard = guard
        self._queue = WorkQueue(WRITERS)
        self._pending: dict[Key, Manifest] = {}
        self._backlog: Counter[str] = Counter()
        self._written: OrderedDict[Key, tuple[int, float]] = OrderedDict()  # Count and time.

    def record(self, about: Manifest, type: str, reason: str, message: str) -> None:
        message = message.encode()[:MAX_MESSAGE_BYTES].decode(errors="ignore")
        identity = hashlib.blake2b(f"{about['uid']}{reason}{message}".encode(), digest_size=8)
        name = f"{shorten(about['name'], 200)}.{identity.hexdigest()}"
        key = Key(about["namespace"] or CLUSTER_EVENTS_NAMESPACE, name)
        now = timestamp()
        if event := self._pending.get(key):
            event.update(count=event["count"] + 1, lastTimestamp=now)
        elif self._backlog[key.namespace] < MAX_PENDING_PER_NAMESPACE:
            self._backlog[key.namespace] += 1
            self._pending[key] = {
                "metadata": key._asdict(),
                "involvedObject": about,
                "type": type,
                "reason": reason[:128],
                "message": message,
                "source": {"component": "leadline"},
                "reportingComponent": "leadline",
                "count": 1,
                "firstTimestamp": now,
                "lastTimestamp": now,
            }
            if key in self._written:
                since = time.monotonic() - self._written[key][1]
                self._queue.add_after(key, REPEAT_SECONDS - since)
            else:
                self._queue.add(key)

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._queue.run)
            for _ in range(WRITERS):
                tasks.start_soon(self._work)

    async def flush(self) -> None:
        for key in self._pending:
            self._queue.add(key)
        await self._queue.wait_until(lambda: not self._backlog)

    async def _work(self) -> None:
        while True:
            key = (await self._queue.get()).key
            event = self._pending.pop(key, None)
            if event:
                try:
                    await self._write(key, event)
                except LeadlineError as error:
                    lacks_right = isinstance(error, Forbidden) and not error.causes
                    report = log.warning if lacks_right else log.debug
                    report("cannot record an Event", namespace=key.namespace, error=str(error))
                self._backlog[key.namespace] -= 1
                if not self._backlog[key.namespace]:
                    del self._backlog[key.namespace]
            self._queue.done(key)

    async def _write(self, key: Key, event: Manifest) -> None:
        guard = partial(self._guard, event["involvedObject"]["namespace"])
        send = partial(self._client.request, guard=guard)

        async def create() -> None:
            await send("POST", kinds.Event.path(key.namespace), event)

        async def count_up(before: int) -> None:
            event["count"] += before
            patch = {"count": event["count"], "lastTimestamp": event["lastTimestamp"]}
            await send("PATCH", kinds.Event.path(*key), patch, content_type=MERGE)

        try:
            await (count_up(self._written.pop(key)[0]) if key in self._written else create())
        except NotFound:  # It has expired.
            await create()
        except Conflict:  # An earlier process wrote it.
            stored = await self._client.get(kinds.Event, *key)
            await count_up(stored.get("count", 1) if stored else 0)
        self._written[key] = event["count"], time.monotonic()
        if len(self._written) > REMEMBERED:
            self._written.popitem(last=False)
