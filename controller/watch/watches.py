"""All the stores of a process, and the watchers that keep them current."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import anyio
import structlog
from anyio.abc import TaskGroup

from controller.kube.client import Client
from controller.kube.discovery import Discovery
from controller.kube.errors import Unreachable
from controller.watch.scope import Scope
from controller.watch.store import EVERYWHERE, Source, Store
from controller.watch.watcher import Watcher, WatchState

log = structlog.get_logger()

MAX_LISTS_AT_ONCE = 16


class Watches:
    """Whoever asks for the same source in the same scope shares one store."""

    def __init__(self, client: Client, discovery: Discovery, timeout: float) -> None:
        self._client = client
        self._discovery = discovery
        self._timeout = timeout
        self._stores: dict[tuple[Source, Scope], Store] = {}
        self._watchers: dict[Store, dict[str, Watcher]] = {}
        self._pinned: dict[str, Scope] = {}
        self._list_slots = anyio.Semaphore(MAX_LISTS_AT_ONCE, fast_acquire=True)
        self._troubled: set[Watcher] = set()
        self._cut_off = False
        self.restarts: Counter[str] = Counter()  # After failures; running out is routine.
        self._progress = anyio.Event()
        self._tasks: TaskGroup | None = None

    def store(self, source: Source, scope: Scope | str) -> Store:
        """`scope` can be the name of one namespace. Ask for every store before `run`."""
        if not source.kind.namespaced:
            scope = EVERYWHERE
        if isinstance(scope, str):
            scope = self._pinned.setdefault(scope, Scope((scope,) if scope else None))
        if (source, scope) not in self._stores:
            store = self._stores[source, scope] = Store(source, scope)
            store.unlisted.add(EVERYWHERE)  # Until its watchers exist.
        return self._stores[source, scope]

    @property
    def stores(self) -> list[Store]:
        return list(self._stores.values())

    async def wait_until_listed(self) -> None:
        while any(store.unlisted for store in self._stores.values()):
            self._progress = anyio.Event()
            await self._progress.wait()

    def watchers(self) -> Iterator[Watcher]:
        for watchers in self._watchers.values():
            yield from watchers.values()

    def states(self) -> Counter[tuple[str, WatchState]]:
        return Counter((watcher.store.kind.resource, watcher.state) for watcher in self.watchers())

    async def run(self) -> None:
        self._discovery.listeners.append(self._kinds_changed)
        async with anyio.create_task_group() as self._tasks:
            for store in self.stores:
                self._watchers[store] = {}
                # First, so that no other listener takes a namespace that just joined for listed.
                store.scope.on_join.insert(0, partial(self._joined, store))
                store.scope.on_leave.append(partial(self._left, store))
                store.on_listed.append(lambda _: self._progress.set())
                if store.scope.known:
                    self._joined(store, None)
            self._progress.set()
            await anyio.sleep_forever()

    def _joined(self, store: Store, namespace: str | None) -> None:
        watchers, listed = self._watchers[store], store.scope.listed
        if listed is None and watchers:
            watchers[EVERYWHERE].include(namespace or EVERYWHERE)
            return
        store.unlisted.discard(EVERYWHERE)
        for name in (EVERYWHERE,) if listed is None else listed:
            if name not in watchers and (listed is None or name in store.scope):
                watchers[name] = Watcher(
                    store,
                    name,
                    self._client,
                    self._discovery,
                    self._timeout,
                    self._list_slots,
                    self.restarts,
                    self._report,
                )
                assert self._tasks
                self._tasks.start_soon(watchers[name].run)

    def _left(self, store: Store, namespace: str | None) -> None:
        watchers = self._watchers[store]
        for name in [name for name in watchers if name and name not in store.scope]:
            self._troubled.discard(watchers[name])
            watchers.pop(name).lifetime.cancel()
        store.evict(namespace)
        self._progress.set()

    def _kinds_changed(self) -> None:
        for watcher in self.watchers():
            if watcher.state == WatchState.NOT_SERVED:
                watcher.interrupt()

    def _report(self, watcher: Watcher, error: Exception | None) -> None:
        """An outage is one line, however many watches it breaks."""
        where = log.bind(resource=watcher.store.kind.resource, namespace=watcher.namespace or "*")
        if isinstance(error, Unreachable):
            if not self._cut_off:
                log.warning("lost the API server, retrying", error=str(error))
            self._cut_off = True
        elif error:
            self._troubled.add(watcher)
            forbidden = watcher.state == WatchState.FORBIDDEN
            where.warning("watch is forbidden" if forbidden else "watch failed", error=str(error))
        elif watcher.state == WatchState.WATCHING:
            if self._cut_off:
                log.info("the API server is back")
            if watcher in self._troubled:
                where.info("watch recovered")
            self._cut_off = False
            self._troubled.discard(watcher)
