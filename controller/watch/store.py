"""The cache of one kind, fed by watches and by our own writes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from controller.errors import LeadlineError
from controller.kube.kind import Kind
from controller.kube.objects import Key, Manifest, Object
from controller.watch.entry import Entry, entry_from
from controller.watch.scope import Scope

EVERYWHERE = ""  # As in the API's paths, no namespace means all of them.
FIRST_LIST = object()  # The cause of a change that is merely how we found the cluster.

Cause: TypeAlias = object  # FIRST_LIST, a token of whoever wrote it, or None.
Subscriber: TypeAlias = Callable[[Entry | None, Entry | None, Cause], None]  # Old, new, cause.


@dataclass(frozen=True, slots=True)
class Source:
    """What a store's watches ask for."""

    kind: Kind
    labels: str = ""
    fields: str = ""
    metadata_only: bool = False


class Index:
    """The keys of a store by the values that `extract` finds in their entries."""

    def __init__(self, extract: Callable[[Entry], Iterable[str]]) -> None:
        self._extract = extract
        self._keys: dict[str, list[Key]] = {}  # Lists, as most values have one key.

    def __getitem__(self, value: str) -> list[Key]:
        return self._keys.get(value, [])

    def update(self, old: Entry | None, new: Entry | None) -> None:
        before = set(self._extract(old)) if old else set()
        after = set(self._extract(new)) if new else set()
        if old:
            for value in before - after:
                self._keys[value].remove(old.key)
                if not self._keys[value]:
                    del self._keys[value]
        if new:
            for value in after - before:
                if value in self._keys:
                    self._keys[value].append(new.key)
                else:
                    self._keys[value] = [new.key]


class Store:
    """An object only ever moves forward here, whichever of list, event or reply brings it."""

    def __init__(self, source: Source, scope: Scope) -> None:
        self.source = source
        self.kind = source.kind
        self.scope = scope
        self.subscribers: list[Subscriber] = []
        self.on_listed: list[Callable[[str], None]] = []  # Also when refused, or given up on.
        self.unlisted: set[str] = set()  # Namespaces, or EVERYWHERE, not read yet.
        self.refusals: dict[str, LeadlineError] = {}
        self.by_owner = Index(lambda entry: (entry.owner,) if entry.owner else ())
        self._indexes: list[Index] = []
        self._entries: dict[str, dict[str, Entry]] = {}
        self._listed_at: dict[str, int] = {}
        self._lists = 0
        self._listed_as: dict[str, int] = {}  # The number of the list that brought a namespace.
        self._deleted: set[Key] = set()  # By us, while the watch has yet to say so.
        self._held: dict[Key, _Hold] = {}

    def counts(self) -> dict[str, int]:
        return {namespace: len(entries) for namespace, entries in self._entries.items()}

    def get(self, key: Key) -> Entry | None:
        entries = self._entries.get(key.namespace)
        return entries.get(key.name) if entries else None

    def entries(self, namespace: str = EVERYWHERE) -> Iterator[Entry]:
        if namespace and self.kind.namespaced:
            yield from self._entries.get(namespace, {}).values()
        else:
            for entries in self._entries.values():
                yield from entries.values()

    def object(self, entry: Entry) -> Object:
        return Object(apiVersion=self.kind.api_version, kind=self.kind.name, **entry.decode())

    def is_listed(self, namespace: str) -> bool:
        if not self.unlisted:
            return True
        return bool(namespace) and not {namespace, EVERYWHERE} & self.unlisted

    def refusal(self, namespace: str) -> LeadlineError | None:
        """Why the content for that namespace cannot be trusted, if so."""
        return self.refusals.get(namespace) or self.refusals.get(EVERYWHERE)

    def check_access(self, namespace: str) -> None:
        if refusal := self.refusal(namespace):
            raise refusal.with_traceback(None)

    def covers(self, namespace: str) -> bool:
        """Whether what is missing here is missing in the cluster."""
        return namespace in self.scope and self.is_listed(namespace) and not self.refusal(namespace)

    def coverage(self) -> Callable[[str], bool]:
        """`covers`, for what is read now: a namespace that is listed later is missing from that."""
        lists = self._lists

        def covered(namespace: str) -> bool:
            listed_as = self._listed_as.get(namespace) or self._listed_as.get(EVERYWHERE, 0)
            return listed_as <= lists and self.covers(namespace)

        return covered

    def add_index(self, extract: Callable[[Entry], Iterable[str]]) -> Index:
        index = Index(extract)
        for entry in self.entries():
            index.update(None, entry)
        self._indexes.append(index)
        return index

    def observe(self, manifest: Manifest, deleted: bool) -> None:
        """Take in a watch event."""
        metadata = manifest["metadata"]
        key = Key(metadata.get("namespace", ""), metadata["name"])
        old, version = self.get(key), int(metadata["resourceVersion"])
        if hold := self._held.get(key):
            hold.events.append((manifest, deleted))
        elif deleted:
            self._deleted.discard(key)
            if old and old.version <= version:
                self._change(old, None, None)
        elif (
            not (old and old.version >= version)
            and key not in self._deleted
            and key.namespace in self.scope
        ):
            self.put(entry_from(manifest))

    def put(self, entry: Entry, cause: Cause = None) -> None:
        old = self.get(entry.key)
        namespace = entry.key.namespace
        known = old.version if old else self._listed_at.get(namespace, self._listed_at.get("", 0))
        if entry.version > known and namespace in self.scope:
            self._deleted.discard(entry.key)
            self._change(old, entry, cause)

    def remove(self, key: Key, cause: Cause) -> None:
        """Take in a deletion that the watch has not reported yet."""
        if old := self.get(key):
            self._deleted.add(key)
            self._change(old, None, cause)

    def hold(self, key: Key) -> "_Hold":
        """Delay events about `key` during a request, so that an echo never overtakes its reply."""
        return self._held.get(key) or _Hold(self, key)

    def replace(
        self, namespace: str, listed: list[Entry], version: int, before: list[Entry], cause: Cause
    ) -> None:
        """Swap in a list. `before` is the content when it began: later writes of ours survive."""
        if namespace == EVERYWHERE:
            self._listed_at.clear()
            self._listed_as.clear()
        self._lists += 1
        self._listed_as[namespace] = self._lists
        self._listed_at[namespace] = version
        self._deleted = {k for k in self._deleted if namespace not in (EVERYWHERE, k.namespace)}
        unchanged = set(map(id, before))
        present = {entry.key: entry for entry in listed if entry.key.namespace in self.scope}
        for old in list(self.entries(namespace)):
            new = present.pop(old.key, None)
            written_since = id(old) not in unchanged and old.version > version
            if not written_since and (new is None or new.version != old.version):
                self._change(old, new, cause)
        for new in present.values():
            self._change(None, new, cause)

    def evict(self, namespace: str | None) -> None:
        """Forget namespaces that left the scope. That is no deletion, so nobody is told."""
        known = {*self._entries, *self._listed_at, *self.unlisted, *self.refusals} - {EVERYWHERE}
        for gone in known if namespace is None else {namespace} & known:
            if gone not in self.scope:
                for entry in self._entries.pop(gone, {}).values():
                    for index in (self.by_owner, *self._indexes):
                        index.update(entry, None)
                self._deleted = {key for key in self._deleted if key.namespace != gone}
                self._listed_at.pop(gone, None)
                self._listed_as.pop(gone, None)
                self.refusals.pop(gone, None)
                self.unlisted.discard(gone)

    def _change(self, old: Entry | None, new: Entry | None, cause: Cause) -> None:
        if new:
            if old:
                new.key = old.key  # One copy, which the indexes share.
            self._entries.setdefault(new.key.namespace, {})[new.key.name] = new
        elif old:
            del self._entries[old.key.namespace][old.key.name]
            if not self._entries[old.key.namespace]:
                del self._entries[old.key.namespace]
        if old and new and old.owner == new.owner:
            new.owner = old.owner
        elif (old and old.owner) or (new and new.owner):
            self.by_owner.update(old, new)
        for index in self._indexes:
            index.update(old, new)
        for subscriber in self.subscribers:
            subscriber(old, new, cause)


class _Hold:
    __slots__ = ("_holders", "_key", "_store", "events")

    def __init__(self, store: Store, key: Key) -> None:
        self._store, self._key, self._holders = store, key, 0
        self.events: list[tuple[Manifest, bool]] = []

    def __enter__(self) -> None:
        self._holders += 1
        self._store._held[self._key] = self

    def __exit__(self, *_: object) -> None:
        self._holders -= 1
        if not self._holders:
            del self._store._held[self._key]
            for manifest, deleted in self.events:
                self._store.observe(manifest, deleted)
