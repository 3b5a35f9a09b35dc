"""Which stores a controller's declaration needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import controller.marks as marks
from controller.kube.kind import Kind
from controller.reconcile.reader import Catalog
from controller.sdk.controller import Controller, Mapper
from controller.sdk.resource import kind_of
from controller.sdk.select import Select, as_select, selector_for
from controller.watch.store import Source, Store

# Gives the store of a source in one given namespace or, for "", in the controller's scope.
StoreFor: TypeAlias = Callable[[Source, str], Store]


def source_of(select: Select) -> Source:
    fields = f"metadata.name={select.name}" if select.name else ""
    return Source(kind_of(select.kind), selector_for(select.labels), fields, select.metadata_only)


@dataclass(eq=False)
class Wiring:
    controller: Controller[Any]
    catalog: Catalog
    primary: Store
    children: dict[tuple[str, str], Store]  # By API group and kind.
    related: list[tuple[Store, Select, Mapper]]
    # With a label filter and a finalizer: to release objects that lost the label, even unseen.
    unfiltered: Store | None

    @property
    def stores(self) -> list[Store]:
        stores = dict.fromkeys([*self.catalog.all_stores, self.unfiltered])
        return [store for store in stores if store is not None]

    @property
    def owner_prefix(self) -> str:
        return f"{self.controller.operator}/{self.controller.name}/"


def wire(
    controller: Controller[Any], peers: Sequence[Controller[Any]], store_for: StoreFor
) -> Wiring:
    """`peers` are all controllers of the process. They share one watch per kind of child."""
    catalog = Catalog()

    def cached(select: Select) -> Store:
        store = store_for(source_of(select), select.namespace)
        catalog.add(select.kind, store)
        return store

    primary = store_for(_primary_source(controller), "")
    catalog.add(controller.subject, primary)
    catalog.decoders[controller.subject] = controller.decode
    related = [(cached(select), select, mapper) for select, mapper in controller.watches]
    for readable in controller.reads:
        cached(as_select(readable))
    children = {}
    for kind in map(kind_of, controller.owns):
        store = store_for(_child_source(kind, peers), controller.child_namespace)
        children[kind.group, kind.name] = store
        catalog.add(kind, store)
    for index in controller.indexes:
        catalog.add_index(index)
    unfiltered = None
    if controller.finalizer and controller.stored_labels:
        unfiltered = store_for(Source(controller.stored_kind, metadata_only=True), "")
    return Wiring(controller, catalog, primary, children, related, unfiltered)


def _primary_source(controller: Controller[Any]) -> Source:
    return Source(controller.stored_kind, selector_for(controller.stored_labels))


def _child_source(kind: Kind, peers: Sequence[Controller[Any]]) -> Source:
    for peer in peers:
        selects = [*map(as_select, peer.reads), *(select for select, _ in peer.watches)]
        sources = [_primary_source(peer), *(source_of(s) for s in selects if not s.namespace)]
        if Source(kind) in sources:  # All of that kind is cached anyway.
            return Source(kind)
    operators = sorted({peer.operator for peer in peers})
    return Source(kind, f"{marks.OPERATOR} in ({','.join(operators)})")
