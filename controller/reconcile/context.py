"""What a step works with."""

from collections.abc import Collection, Coroutine, Mapping
from typing import Any, TypeVar, overload

import structlog
from structlog.typing import FilteringBoundLogger

from controller.errors import UsageError
from controller.kube.errors import Conflict
from controller.kube.kind import Kind
from controller.kube.objects import Key, Manifest, Object
from controller.reconcile.api import Api
from controller.reconcile.child import declare
from controller.reconcile.children import Children
from controller.reconcile.merge import merged
from controller.reconcile.outcome import Superseded
from controller.reconcile.reader import Reader, Subject
from controller.sdk.operator import Shared
from controller.sdk.resource import Resource, kind_of
from controller.sdk.select import Labels, selector_for
from controller.telemetry.redaction import Redactor

T = TypeVar("T")
R = TypeVar("R", bound=Resource)

_OPENSHIFT_ROUTE = Kind("route.openshift.io/v1", "Route")


class Context(Reader):
    """One pass over one resource. Every effect goes through here."""

    log: FilteringBoundLogger = structlog.get_logger()
    """Its lines name the controller, the resource and the pass."""

    def __init__(
        self, children: Children, api: Api, shared: Mapping[Shared[Any], Any], redactor: Redactor
    ) -> None:
        self._owner = children.owner
        self._controller = self._owner.wiring.controller
        home = self._owner.key.namespace or self._controller.child_namespace
        super().__init__(self._owner.wiring.catalog, home, redactor)
        self._children = children
        self._api = api
        self._shared = shared
        self.requeue_seconds: float | None = None

    def apply(
        self,
        *manifests: Manifest,
        keep: bool = False,
        preserve_data: bool = False,
        shared: bool = False,
    ) -> Coroutine[Any, Any, list[Object]]:
        """Make these children exist as given, and return them as the cluster has them.

        A child that is in order costs no request, and fields that are None are left out. A child
        that a pass no longer applies is deleted, and so are all when the resource is.

        keep: never delete them, not even with the resource. For data and credentials.
        preserve_data: a value under `data` is used only where none is stored. So a password
            can be generated on every pass and is set once.
        shared: they belong to all resources of this controller in the namespace. Only
            `prune(shared=True)` deletes them.
        """

        async def run() -> list[Object]:
            self._children.unawaited -= 1
            children = [declare(self._owner, m, keep, shared, preserve_data) for m in manifests]
            for child in children:
                self._redactor.note(child.manifest)
            applied = await self._children.apply(children)
            for live in applied:
                self._redactor.note(live)
            return applied

        self._children.unawaited += 1  # A forgotten `await` must not get the children pruned.
        return run()

    def retain(self, *children: Object) -> Coroutine[Any, Any, None]:
        """Spare these children from pruning in this pass, as when their manifest cannot be made."""

        async def run() -> None:
            self._children.unawaited -= 1
            self._children.retained.update(child.uid for child in children)

        self._children.unawaited += 1
        return run()

    async def prune(self, *, shared: bool = False) -> None:
        """Delete now the children that this pass has not applied.

        That happens unasked after the last step, and after a `Wait` or `Stalled` that no `await`
        follows in any step. Call it to say earlier that every child has been declared.
        """
        await self._children.prune(shared)

    def children(self, kind: Subject | None = None, *, shared: bool = False) -> list[Object]:
        """This resource's children that exist, whether or not this pass has applied them."""
        for store in self._owner.wiring.children.values():
            if kind is None or store.kind == kind_of(kind):
                store.check_access(self._namespace)
        found = [
            store.object(entry)
            for store, entry in self._children.existing(shared)
            if kind is None or store.kind == kind_of(kind)
        ]
        for child in found:
            self._redactor.note(child)
        return found

    @overload
    async def fetch(self, kind: type[R], name: str, *, namespace: str = "") -> R | None: ...
    @overload
    async def fetch(self, kind: Kind, name: str, *, namespace: str = "") -> Object | None: ...
    async def fetch(self, kind: Subject, name: str, *, namespace: str = "") -> Any:
        """Read an object from the API server. Its kind must be in `fetches` or `owns`."""
        served = await self._declared(kind, "fetches")
        key = Key(self._namespace_for(kind, namespace), name)
        found = await self._api.get(served, key) if served else None
        return self._entity(kind, Object(found)) if found else None

    async def fetch_all(
        self, kind: Kind, *, namespace: str = "", labels: Labels | None = None
    ) -> list[Object]:
        """List objects from the API server. Their kind must be in `fetches` or `owns`."""
        served = await self._declared(kind, "fetches")
        namespace, selector = self._namespace_for(kind, namespace), selector_for(labels or {})
        found = await self._api.list(served, namespace, selector) if served else []
        return [self._entity(kind, Object(item)) for item in found]

    async def kind_in_use(self, *, besides: Collection[Kind]) -> Kind | None:
        """Any other kind that the children's namespace holds, or that cannot be listed there.

        Ask before a namespace is pruned, as all in it would go too. It costs two requests a kind.
        """
        if not self._namespace:
            raise UsageError("ctx.kind_in_use needs a namespace: set `child_namespace`")
        return await self._api.kind_in_use(self._namespace, besides)

    async def patch(self, target: Object, merge_patch: Manifest) -> Object:
        """Change an object that is no child. Its kind must be in `patches`.

        It costs no request when nothing would change. If the object has changed since it was
        read, the pass starts over.
        """
        named = (target["apiVersion"].rpartition("/")[0], target["kind"])
        kinds = [k for k in map(kind_of, self._controller.patches) if (k.group, k.name) == named]
        kind = await self._declared(
            kinds[0] if kinds else Kind(target["apiVersion"], named[1]), "patches"
        )
        if kind is None or merged(target, merge_patch) == target:
            return target
        version = {"resourceVersion": target["metadata"]["resourceVersion"]}
        guarded = {**merge_patch, "metadata": {**merge_patch.get("metadata", {}), **version}}
        try:
            patched = await self._api.patch(kind, Key(target.namespace, target.name), guarded)
        except Conflict:
            raise Superseded(f"{kind.name} {target.name!r} changed meanwhile") from None
        self._children.writes += 1
        return Object(patched)

    async def serves(self, kind: Subject) -> bool:
        """Whether the cluster has this kind. When that changes, every resource gets a pass."""
        return await self._api.served(kind_of(kind)) is not None

    async def on_openshift(self) -> bool:
        return await self.serves(_OPENSHIFT_ROUTE)

    def requeue_after(self, seconds: float) -> None:
        """Have another pass in that time at the latest, without making the resource unready."""
        self.requeue_seconds = min(seconds, self.requeue_seconds or seconds)

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        """Record an Event on the resource. Repeats are counted, not listed."""
        if self._controller.events:
            kind, owner = self._controller.stored_kind, self._owner
            about = {"apiVersion": kind.api_version, "kind": kind.name, "uid": owner.uid}
            type, text = "Warning" if warning else "Normal", self._redactor.scrub(message)
            self._api.record_event(about | owner.key._asdict(), type, reason, text)

    def use(self, shared: Shared[T]) -> T:
        """The value that an `Operator.lifespan` function yielded."""
        if shared not in self._shared:
            raise UsageError("a step uses a lifespan value, and no operator that runs provides it")
        value: T = self._shared[shared]
        return value

    async def _declared(self, subject: Subject, option: str) -> Kind | None:
        kind = kind_of(subject)
        declared = [*getattr(self._controller, option), *self._controller.owns]
        if kind not in map(kind_of, declared):
            raise UsageError(
                f"controller {self._controller.name!r} has no rights to {kind.name}: "
                f"add that kind to its `{option}=[...]`"
            )
        return await self._api.served(kind)
