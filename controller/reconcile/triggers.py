"""Which keys a change in the cache concerns."""

from collections.abc import Callable, Iterator
from functools import partial

import structlog

from controller.errors import LeadlineError
from controller.kube.objects import Key
from controller.reconcile.child import SHARED
from controller.reconcile.reader import Reader
from controller.reconcile.wiring import Wiring
from controller.sdk.controller import Mapper
from controller.sdk.select import Select
from controller.watch.entry import Entry
from controller.watch.store import EVERYWHERE, FIRST_LIST, Store

log = structlog.get_logger()


class Triggers:
    def __init__(self, wiring: Wiring, enqueue: Callable[[Key], None]) -> None:
        self._wiring = wiring
        self._prefix = wiring.owner_prefix
        self._enqueue = enqueue
        self._follow(wiring.primary, lambda entry: iter((entry.key,)))
        for store in wiring.children.values():
            self._follow(store, self._owners)
        for store, select, mapper in wiring.related:
            self._follow(store, partial(self._mapped, store, select, mapper))
        if wiring.unfiltered is not None:
            self._follow(wiring.unfiltered, self._stranded)

    def everything(self, namespace: str) -> Iterator[Key]:
        """Every key that may need a pass, also those of resources that went unseen."""
        wiring = self._wiring
        yield from (entry.key for entry in wiring.primary.entries(namespace))
        for store in wiring.children.values():
            if not store.kind.namespaced:  # Only these can outlive their owner unwanted.
                for entry in store.entries():
                    owners = self._owners(entry)
                    yield from (key for key in owners if namespace in (EVERYWHERE, key.namespace))
        if wiring.unfiltered is not None:
            for entry in wiring.unfiltered.entries(namespace):
                yield from self._stranded(entry)

    def _follow(self, store: Store, keys_for: Callable[[Entry], Iterator[Key]]) -> None:
        def changed(old: Entry | None, new: Entry | None, cause: object) -> None:
            if cause is FIRST_LIST:  # A sweep follows once every store is listed.
                return
            for entry in (old, new):
                for key in keys_for(entry) if entry else ():
                    if cause != (self._wiring, key):  # Else it is the echo of that key's own pass.
                        self._enqueue(key)

        store.subscribers.append(changed)

    def _owners(self, child: Entry) -> Iterator[Key]:
        """A tenant can write any mark on an object, but only inside their own namespace."""
        primary = self._wiring.primary
        namespace, _, name = child.owner.removeprefix(self._prefix).partition("/")
        if primary.kind.namespaced:
            plausible = bool(namespace) and child.key.namespace in ("", namespace)
        else:
            plausible = not namespace
        if plausible and child.owner.startswith(self._prefix):
            if name == SHARED:
                yield from (entry.key for entry in primary.entries(namespace))
            elif name and "/" not in name:
                yield Key(namespace, name)

    def _stranded(self, entry: Entry) -> Iterator[Key]:
        wiring, finalizers = self._wiring, entry.decode()["metadata"].get("finalizers", ())
        if wiring.controller.finalizer in finalizers and not wiring.primary.get(entry.key):
            yield entry.key

    def _mapped(self, store: Store, select: Select, mapper: Mapper, entry: Entry) -> Iterator[Key]:
        catalog = self._wiring.catalog
        try:
            related = catalog.decode(select.kind, store.object(entry))
            targets = mapper(related, Reader(catalog, entry.key.namespace))
            yield from [Key(target.namespace, target.name) for target in targets]
        except LeadlineError as error:
            log.warning("cannot map a related object", **entry.key._asdict(), error=str(error))
        except Exception:
            log.exception("a watch function failed", **entry.key._asdict())
