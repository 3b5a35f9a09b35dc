"""Lists one kind in one namespace, or in all, and then follows it."""

import random
import time
from collections import Counter
from collections.abc import Callable
from enum import StrEnum

import anyio

from controller.kube.client import JSON, Client
from controller.kube.discovery import Discovery
from controller.kube.errors import (
    ApiError,
    Expired,
    Forbidden,
    NotFound,
    Unreachable,
    error_from_status,
)
from controller.kube.kind import Kind
from controller.queue.backoff import Backoff
from controller.watch.entry import Entry, entry_from
from controller.watch.store import EVERYWHERE, FIRST_LIST, Store

RECONNECT = Backoff(first=0.1, cap=10)
# When more namespaces than this join at once, one list of everything is cheaper.
MAX_SEPARATE_LISTS = 20
# After this many failures of a first list, the passes that do not need that kind go ahead.
PATIENCE = 5

_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"


class WatchState(StrEnum):
    LISTING = "listing"
    WATCHING = "watching"
    FAILING = "failing"
    FORBIDDEN = "forbidden"
    NOT_SERVED = "not_served"


class Watcher:
    def __init__(
        self,
        store: Store,
        namespace: str,
        client: Client,
        discovery: Discovery,
        timeout: float,
        list_slots: anyio.Semaphore,
        restarts: Counter[str],
        report: Callable[["Watcher", Exception | None], None],
    ) -> None:
        self.store = store
        self.namespace = namespace
        self.state = WatchState.LISTING
        self.lifetime = anyio.CancelScope()
        self._client = client
        self._discovery = discovery
        self._timeout = timeout
        self._list_slots = list_slots
        self._restarts = restarts
        self._report = report
        selectors = {"labelSelector": store.source.labels, "fieldSelector": store.source.fields}
        self._query = {name: value for name, value in selectors.items() if value}
        self._to_list: set[str] = set()
        self._version = ""
        self._failures = 0
        self._interruptible = anyio.CancelScope()
        self.include(namespace)

    def include(self, namespace: str) -> None:
        """List a namespace that joined the scope: its earlier events were passed over."""
        self.store.unlisted.add(namespace)
        self._to_list.add(namespace)
        self.interrupt()

    def interrupt(self) -> None:
        self._interruptible.cancel()

    async def run(self) -> None:
        with self.lifetime:
            while True:
                try:
                    await self._follow()
                except (ApiError, Unreachable) as error:
                    await self._back_off(error)
                except (AttributeError, KeyError, TypeError, ValueError) as error:
                    self._to_list.add(self.namespace)
                    await self._back_off(ApiError(0, f"the reply is not an object: {error!r}"))

    async def _back_off(self, error: ApiError | Unreachable) -> None:
        self._recover_from(error)
        retry_after = error.retry_after if isinstance(error, ApiError) else 0
        await anyio.sleep(max(RECONNECT.delay(self._failures), min(retry_after, 60)))
        self._failures += 1
        self._restarts[self.store.kind.resource] += 1

    async def _follow(self) -> None:
        kind = await self._discovery.resolve(self.store.kind)
        if kind is None:
            await self._wait_until_served()
            return
        while self._to_list:
            everything = self.namespace in self._to_list or len(self._to_list) > MAX_SEPARATE_LISTS
            await self._list(kind, self.namespace if everything else next(iter(self._to_list)))
        with anyio.CancelScope() as self._interruptible:
            await self._watch(kind)

    async def _wait_until_served(self) -> None:
        self.store.replace(self.namespace, [], 0, list(self.store.entries(self.namespace)), None)
        was_refused = self.store.refusals.pop(self.namespace, None)
        self._conclude(self._to_list if was_refused else self._to_list & self.store.unlisted)
        self._to_list = {self.namespace}
        self._enter(WatchState.NOT_SERVED)
        with anyio.CancelScope() as self._interruptible:
            await anyio.sleep_forever()

    async def _list(self, kind: Kind, namespace: str) -> None:
        covered = set(self._to_list) if namespace == self.namespace else {namespace}
        self._to_list -= covered
        accept = _METADATA.format("List") if self.store.source.metadata_only else JSON
        before = list(self.store.entries(namespace))
        listed: list[Entry] = []
        try:
            async with self._list_slots:
                async for page in self._client.pages(kind.path(namespace), self._query, accept):
                    version = page.metadata.version
                    async for item in page:
                        if item["metadata"].get("namespace", "") in self.store.scope:
                            listed.append(entry_from(item))
        except (ApiError, Unreachable):
            self._to_list |= covered
            raise
        cause = FIRST_LIST if namespace in self.store.unlisted else None
        self.store.replace(namespace, listed, int(version), before, cause)
        if namespace == self.namespace:
            self._version = version
        self._conclude(covered - self._to_list)

    async def _watch(self, kind: Kind) -> None:
        store, opened = self.store, time.monotonic()
        async with self._client.watch(
            kind.path(self.namespace),
            {**self._query, "resourceVersion": self._version},
            seconds=max(1, round(self._timeout * random.uniform(0.7, 1))),
            accept=_METADATA.format("") if store.source.metadata_only else JSON,
        ) as events:
            if store.refusals.pop(self.namespace, None):
                self._conclude({self.namespace})
            self._enter(WatchState.WATCHING)
            async for event in events:
                change, manifest = event.get("type"), event.get("object", {})
                if change not in ("ADDED", "MODIFIED", "DELETED", "BOOKMARK"):
                    raise error_from_status(manifest)
                self._failures = 0
                self._version = manifest["metadata"]["resourceVersion"]
                if change != "BOOKMARK":
                    store.observe(manifest, deleted=change == "DELETED")
        if time.monotonic() - opened < 0.5:  # Reopening at once would spin.
            await anyio.sleep(RECONNECT.delay(self._failures))
            self._failures += 1
        else:
            self._failures = 0

    def _recover_from(self, error: ApiError | Unreachable) -> None:
        from_the_future = isinstance(error, ApiError) and "ResourceVersionTooLarge" in error.causes
        if from_the_future or isinstance(error, Expired | NotFound | Forbidden):
            self._to_list.add(self.namespace)
        if isinstance(error, NotFound):
            self._discovery.doubt()
        if isinstance(error, Forbidden):
            self.store.refusals[self.namespace] = error
            if self.state != WatchState.FORBIDDEN or self._to_list & self.store.unlisted:
                self._conclude(self._to_list)
            self._enter(WatchState.FORBIDDEN, error)
        elif from_the_future or isinstance(error, Expired | NotFound):
            self._enter(WatchState.LISTING)
        else:
            is_refused = isinstance(error, ApiError) and error.code != 429
            never_listed = self.namespace in self.store.unlisted
            if is_refused and never_listed and self._failures >= PATIENCE:
                self.store.refusals[self.namespace] = error
                self._conclude(self._to_list)
            self._enter(WatchState.FAILING, error)

    def _conclude(self, namespaces: set[str]) -> None:
        self.store.unlisted -= namespaces
        for namespace in (EVERYWHERE,) if EVERYWHERE in namespaces else namespaces:
            for listener in self.store.on_listed:
                listener(namespace)

    def _enter(self, state: WatchState, error: Exception | None = None) -> None:
        if state != self.state:
            self.state = state
            self._report(self, error)
