"""Reading the cache."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar, overload

import anyio.lowlevel
import structlog

from controller.errors import UsageError
from controller.kube.kind import Kind
from controller.kube.objects import Key, Manifest, Object
from controller.sdk.controller import Index
from controller.sdk.decoding import Unreadable, decode_resource
from controller.sdk.outcomes import Wait
from controller.sdk.resource import Resource, kind_of
from controller.sdk.select import Labels, has_labels
from controller.settings import ALL_NAMESPACES
from controller.telemetry.redaction import Redactor
from controller.watch import store as cache
from controller.watch.entry import Entry

log = structlog.get_logger()

ENTITIES_PER_TURN = 32

T = TypeVar("T")
R = TypeVar("R", bound=Resource)
Subject = Kind | type[Resource]


class InvalidEntity(NamedTuple):
    namespace: str
    name: str
    error: str

    @property
    def key(self) -> Key:
        return Key(self.namespace, self.name)


class Entities(list[T], Generic[T]):
    """A list of entities that also says what it lacks. Neither kind of gap means deleted."""

    def __init__(self, covers: Callable[[str], bool]) -> None:
        self.invalid: list[InvalidEntity] = []
        """The objects that exist but cannot be read."""
        self.covers = covers
        """Whether a namespace was looked at: it may be forbidden, or another replica's."""


@dataclass
class Catalog:
    """The stores that hold each kind, and how their objects become entities."""

    stores: dict[Kind, list[cache.Store]] = field(default_factory=dict)
    decoders: dict[Subject, Callable[[Manifest], Any]] = field(default_factory=dict)
    indexes: dict[Index[Any], dict[cache.Store, cache.Index]] = field(default_factory=dict)

    @property
    def all_stores(self) -> list[cache.Store]:
        return [store for stores in self.stores.values() for store in stores]

    def add(self, subject: Subject, store: cache.Store) -> None:
        stores = self.stores.setdefault(kind_of(subject), [])
        if store not in stores:
            stores.append(store)

    def add_index(self, index: Index[Any]) -> None:
        def values(store: cache.Store, entry: Entry) -> Iterable[str]:
            try:
                return list(index.extract(self.decode(index.kind, store.object(entry))))
            except Unreadable:
                return ()
            except Exception:
                log.exception("an index function failed", **entry.key._asdict())
                return ()

        self.indexes[index] = {
            store: store.add_index(partial(values, store)) for store in self.stores_of(index.kind)
        }

    def stores_of(self, subject: Subject) -> list[cache.Store]:
        kind = kind_of(subject)
        if kind not in self.stores:
            raise UsageError(f"{kind.name} is not cached: add it to `reads=[...]`")
        return self.stores[kind]

    def decode(self, subject: Subject, stored: Object) -> Any:
        if subject in self.decoders:
            return self.decoders[subject](stored)
        return stored if isinstance(subject, Kind) else decode_resource(subject, stored)


class Reader:
    """Reads that cost no request. They stay in the namespace at hand unless told another, or "*".

    Of a kind that is only in `owns`, the cache has just this operator's children.
    """

    def __init__(self, catalog: Catalog, namespace: str, redactor: Redactor | None = None) -> None:
        self._catalog = catalog
        self._namespace = namespace
        self._redactor = redactor or Redactor()

    @overload
    def get(self, kind: type[R], name: str, *, namespace: str = "") -> R | None: ...
    @overload
    def get(self, kind: Kind, name: str, *, namespace: str = "") -> Object | None: ...
    def get(self, kind: Subject, name: str, *, namespace: str = "") -> Any:
        key = Key(self._namespace_for(kind, namespace), name)
        stores = self._stores(kind, key.namespace)
        if kind_of(kind).namespaced and not key.namespace:
            raise UsageError(f"pass namespace=... to say which {kind_of(kind).name} is meant")
        for store in stores:
            if entry := store.get(key):
                return self._entity(kind, store.object(entry))
        return None

    @overload
    def find(self, index: Index[R], value: str, *, namespace: str = "") -> Entities[R]: ...
    @overload
    def find(
        self, index: Index[Object], value: str, *, namespace: str = ""
    ) -> Entities[Object]: ...
    def find(self, index: Index[Any], value: str, *, namespace: str = "") -> Entities[Any]:
        """The objects for which the index's function returned `value`."""
        if index not in self._catalog.indexes:
            raise UsageError("an index can be used only by the controller that declares it")
        namespace = self._namespace_for(index.kind, namespace)

        def matches(store: cache.Store) -> Iterable[Entry]:
            keys = self._catalog.indexes[index][store][value]
            return filter(None, (store.get(k) for k in keys if namespace in ("", k.namespace)))

        return self._collect(index.kind, namespace, matches, {})

    @overload
    def list(
        self, kind: type[R], *, namespace: str = "", labels: Labels | None = None
    ) -> Entities[R]: ...
    @overload
    def list(
        self, kind: Kind, *, namespace: str = "", labels: Labels | None = None
    ) -> Entities[Object]: ...
    def list(
        self, kind: Subject, *, namespace: str = "", labels: Labels | None = None
    ) -> Entities[Any]:
        """Ordered by namespace and name."""
        namespace = self._namespace_for(kind, namespace)
        return self._collect(kind, namespace, lambda store: store.entries(namespace), labels or {})

    def _namespace_for(self, kind: Subject, asked: str) -> str:
        everywhere = asked == ALL_NAMESPACES or not kind_of(kind).namespaced
        return cache.EVERYWHERE if everywhere else asked or self._namespace

    def _stores(self, kind: Subject, namespace: str) -> Iterable[cache.Store]:
        stores = [s for s in self._catalog.stores_of(kind) if not namespace or namespace in s.scope]
        if not stores:
            raise UsageError(f"{kind_of(kind).name} is not cached in namespace {namespace!r}")
        for store in stores:
            store.check_access(namespace)
        return stores

    def _entity(self, kind: Subject, stored: Object) -> Any:
        self._redactor.note(stored)
        try:
            return self._catalog.decode(kind, stored)
        except Unreadable as error:
            message = f"{kind_of(kind).name} {stored.name!r} cannot be read: {error}"
            raise Wait("DependencyNotReady", message) from error

    def _collect(
        self,
        kind: Subject,
        namespace: str,
        select: Callable[[cache.Store], Iterable[Entry]],
        labels: Labels,
    ) -> Entities[Any]:
        entities, found = self._begin(kind, namespace, select)
        self._fill(entities, kind, found, labels)
        return entities

    def _begin(
        self, kind: Subject, namespace: str, select: Callable[[cache.Store], Iterable[Entry]]
    ) -> tuple[Entities[Any], Sequence[tuple[cache.Store, Entry]]]:
        stores = self._stores(kind, namespace)
        found = {entry.key: (store, entry) for store in stores for entry in select(store)}
        coverages = [store.coverage() for store in stores]
        entities: Entities[Any] = Entities(
            lambda other: namespace in ("", other) and any(covers(other) for covers in coverages)
        )
        return entities, [found[key] for key in sorted(found)]

    def _fill(
        self,
        entities: Entities[Any],
        kind: Subject,
        found: Iterable[tuple[cache.Store, Entry]],
        labels: Labels,
    ) -> None:
        for store, entry in found:
            stored = store.object(entry)
            if has_labels(stored.labels, labels):
                try:
                    entities.append(self._entity(kind, stored))
                except Wait as error:
                    entities.invalid.append(InvalidEntity(*entry.key, str(error.__cause__)))


class Census(Reader):
    async def everything(self, kind: Subject) -> Entities[Any]:
        """As `list` would give it now, but other tasks run while it is decoded."""
        entities, found = self._begin(kind, cache.EVERYWHERE, cache.Store.entries)
        for start in range(0, len(found), ENTITIES_PER_TURN):
            self._fill(entities, kind, found[start : start + ENTITIES_PER_TURN], {})
            await anyio.lowlevel.checkpoint()
        return entities
