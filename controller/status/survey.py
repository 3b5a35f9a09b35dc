"""Reads resources and, for the unready, what is beneath them, in few requests."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import anyio

import controller.marks as marks
from controller.errors import LeadlineError
from controller.kube import kinds
from controller.kube.client import Client
from controller.kube.discovery import Discovery
from controller.kube.errors import ApiError, Forbidden, NotFound
from controller.kube.kind import Kind
from controller.kube.objects import CLUSTER_EVENTS_NAMESPACE, Object
from controller.reconcile.child import SHARED
from controller.reconcile.outcome import State
from controller.sdk.controller import Controller
from controller.sdk.resource import kind_of
from controller.sdk.select import has_labels
from controller.status.health import can_be_unready, resource_state
from controller.status.report import Item, Report
from controller.status.tree import Inventory, root_cause
from controller.watch.store import EVERYWHERE

# Past this many namespaces, one list of the whole cluster replaces a list of each.
MAX_SEPARATE_NAMESPACES = 8

_WARNINGS_ONLY = {"fieldSelector": "type=Warning"}
_URGENCY = (State.STALLED, State.RECONCILING, State.SUSPENDED, State.READY)


@dataclass(frozen=True)
class Question:
    controllers: Sequence[Controller[Any]]
    namespace: str  # Or EVERYWHERE.
    name: str = ""


@dataclass
class _Subject:
    controller: Controller[Any]
    resource: Object
    item: Item

    @property
    def owner_marks(self) -> list[str]:
        prefix = f"{self.controller.operator}/{self.controller.name}/{self.resource.namespace}"
        return [f"{prefix}/{name}" for name in (self.resource.name, SHARED)]


@dataclass
class _Read:
    kind: Kind
    namespaces: Collection[str]
    query: dict[str, str]
    keep: Callable[[Object], None]
    fallback: str = ""  # Where to look if the whole cluster is out of reach.

    def places(self) -> Collection[str]:
        separately = self.kind.namespaced and len(self.namespaces) <= MAX_SEPARATE_NAMESPACES
        return self.namespaces if separately else [EVERYWHERE]

    def wants(self, found: Object) -> bool:
        everywhere = EVERYWHERE in self.namespaces or not self.kind.namespaced
        return everywhere or found.namespace in self.namespaces


class Survey:
    """One look. What the user may not read becomes a warning, unless that leaves nothing."""

    def __init__(self, client: Client, question: Question) -> None:
        self._client = client
        self._question = question
        self._discovery = Discovery(client)
        self._inventory = Inventory()
        self._warnings: list[str] = []
        self._unread: set[str] = set()

    async def run(self) -> Report:
        subjects = await self._subjects()
        in_detail = bool(self._question.name)
        examined = [s for s in subjects if in_detail or s.item.state != State.READY]
        await self._read_children(examined)
        await self._read_beneath(examined)
        for subject in examined:
            item, tree = subject.item, self._inventory.tree(subject.owner_marks)
            item.cause = root_cause(tree)
            if in_detail:
                item.children = [node.as_child() for node in tree]
                item.events = self._inventory.recent_events(subject.resource, tree)
        if self._unread:
            unread = ", ".join(sorted(self._unread))
            self._warnings.append(f"could not list {unread}, so a cause may be missing")
        items = [subject.item for subject in subjects]
        items.sort(key=lambda item: (_URGENCY.index(item.state), item.namespace, item.name))
        return Report(items, self._warnings)

    async def _subjects(self) -> list[_Subject]:
        subjects: list[_Subject] = []
        refusals: list[str] = []
        served = 0
        for controller in self._question.controllers:
            if kind := await self._discovery.resolve(controller.stored_kind):
                served += 1
                try:
                    resources = await self._resources(kind)
                except Forbidden as error:
                    refusals.append(str(error))
                    continue
                wanted = (r for r in resources if has_labels(r.labels, controller.labels))
                subjects += (_subject(controller, resource) for resource in wanted)
        if not served:
            names = " or ".join(c.stored_kind.resource for c in self._question.controllers)
            raise LeadlineError(
                f"the cluster does not serve {names}. "
                "Run `leadline install`, or name your own operator with --app"
            )
        if len(refusals) == served:
            raise LeadlineError(f"{'; '.join(refusals)}. Name a namespace of yours with -n")
        self._warnings += refusals
        return subjects

    async def _resources(self, kind: Kind) -> list[Object]:
        namespace = self._question.namespace
        try:
            return await self._resources_in(kind, namespace)
        except Forbidden:
            if namespace or not kind.namespaced:
                raise
        own = self._client.credentials.namespace
        resources = await self._resources_in(kind, own)
        self._warnings.append(f"you may not list {kind.resource} everywhere: showing only {own}")
        return resources

    async def _resources_in(self, kind: Kind, namespace: str) -> list[Object]:
        name = self._question.name
        if name and (namespace or not kind.namespaced):
            found = await self._client.get(kind, namespace, name)
            return [Object(found)] if found else []
        query = {"fieldSelector": f"metadata.name={name}"} if name else {}
        return [Object(found) for found in await self._client.list(kind, namespace, **query)]

    async def _read_children(self, subjects: list[_Subject]) -> None:
        reads = []
        for controller in dict.fromkeys(subject.controller for subject in subjects):
            namespaces = {s.resource.namespace for s in subjects if s.controller is controller}
            query = {"labelSelector": f"{marks.OPERATOR}={controller.operator}"}
            for kind in map(kind_of, controller.owns):
                # Even a Secret's metadata can hold its values, in kubectl's last-applied copy.
                if kind != kinds.Secret and (self._question.name or can_be_unready(kind)):
                    keep = partial(self._inventory.add_child, kind)
                    reads.append(_Read(kind, namespaces, query, keep, controller.child_namespace))
        await self._read_all(reads)

    async def _read_beneath(self, subjects: list[_Subject]) -> None:
        inventory = self._inventory
        children = inventory.children(mark for s in subjects for mark in s.owner_marks)
        namespaces = {child.namespace for kind, child in children if can_be_unready(kind)} - {""}
        events = _Read(kinds.Event, namespaces, _WARNINGS_ONLY, inventory.add_event)
        if self._question.name:
            own = {subject.resource.namespace or CLUSTER_EVENTS_NAMESPACE for subject in subjects}
            events = _Read(kinds.Event, namespaces | own, {}, inventory.add_event)
        pods = _Read(kinds.Pod, namespaces, {}, inventory.add_pod)
        claims = _Read(kinds.PersistentVolumeClaim, namespaces, {}, inventory.add_claim)
        await self._read_all([pods, claims, events])

    async def _read_all(self, reads: list[_Read]) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                for read in reads:
                    for namespace in read.places():
                        tasks.start_soon(self._read, read, namespace)
        except* LeadlineError as failures:
            raise failures.exceptions[0] from None

    async def _read(self, read: _Read, namespace: str) -> None:
        try:
            if (kind := await self._discovery.resolve(read.kind)) is None:
                return
            async for page in self._client.pages(kind.path(namespace), read.query):
                async for manifest in page:
                    found = Object(manifest, kind=kind.name)
                    if read.wants(found):
                        read.keep(found)
        except NotFound:
            return
        except ApiError:
            if read.fallback and read.kind.namespaced and not namespace:
                await self._read(read, read.fallback)
            else:
                self._unread.add(read.kind.resource)


def _subject(controller: Controller[Any], resource: Object) -> _Subject:
    assert controller.resource
    field = controller.resource.DEFINITION.conditions_field
    state, reason, message = resource_state(resource, field)
    item = Item(
        kind=controller.stored_kind.name,
        namespace=resource.namespace,
        name=resource.name,
        state=state,
        reason=reason,
        message=message,
        created=resource["metadata"]["creationTimestamp"],
        cause=None,
    )
    return _Subject(controller, resource, item)
