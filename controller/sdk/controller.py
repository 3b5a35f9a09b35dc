"""A controller's declaration: its kind, what it touches, and its functions."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypedDict, TypeVar

from controller.errors import UsageError
from controller.kube import kinds
from controller.kube.kind import Kind
from controller.kube.objects import Key, Manifest, Object
from controller.sdk.decoding import decode_config_map, decode_resource
from controller.sdk.resource import Resource, kind_of
from controller.sdk.select import Labels, Readable, Select, as_select

if TYPE_CHECKING:
    from controller.reconcile.blocking import BlockingContext
    from controller.reconcile.context import Context
    from controller.reconcile.outcome import Outcome
    from controller.reconcile.reader import Entities, Reader

T = TypeVar("T")

Step: TypeAlias = Callable[[T, "Context"], Awaitable[None]] | Callable[[T, "BlockingContext"], None]
Modify: TypeAlias = (
    Callable[[T, T, "Context"], Awaitable[None]] | Callable[[T, T, "BlockingContext"], None]
)
Resync: TypeAlias = Callable[["Entities[T]"], Awaitable[None] | None]
Summary: TypeAlias = Callable[[T, "Outcome"], None]
Mapper: TypeAlias = Callable[[Any, "Reader"], Iterable[Key | Resource | Object]]
Kinds: TypeAlias = Sequence[Kind | type[Resource]]

M = TypeVar("M", bound=Mapper)


class ControllerOptions(TypedDict, total=False):
    name: str
    """In logs, metrics and the marks on children. Default: the kind in lower case."""
    owns: Kinds
    """The kinds of its children. They are watched, repaired and pruned."""
    reads: Sequence[Readable]
    """Kinds to cache for `ctx.get` and `ctx.list`. Their changes start no pass."""
    fetches: Kinds
    """Kinds to read live with `ctx.fetch`. Nothing of them is cached."""
    patches: Kinds
    """Kinds of others' objects to change with `ctx.patch`."""
    grants: Sequence[Manifest]
    """RBAC rules to hold besides, such as those that a child Role hands on."""
    labels: Labels
    """Reconcile only the objects with these labels."""
    source: Literal["crd", "configmap"]
    """Where entities are stored. Default: as custom resources."""
    child_namespace: str
    """For a cluster-scoped kind: the namespace of its children, whatever the scope is."""
    status: bool
    """False leaves the status to another controller."""
    events: bool
    """False records no Events."""
    timeout: float
    """Seconds that a pass may take. Default: 300."""
    workers: int
    """Passes at once, with their status writes. Default: `--workers`."""


@dataclass(frozen=True, eq=False)
class Index(Generic[T]):
    """Finds cached objects by a value that they hold. Pass it to `ctx.find`."""

    kind: Kind | type[Resource]
    extract: Callable[[T], Iterable[str]]


@dataclass(eq=False)
class Controller(Generic[T]):
    """Made by `Operator.controller`. The options are described in `ControllerOptions`."""

    operator: str
    subject: Kind | type[Resource]
    name: str
    owns: Kinds = ()
    reads: Sequence[Readable] = ()
    fetches: Kinds = ()
    patches: Kinds = ()
    grants: Sequence[Manifest] = ()
    labels: Labels = field(default_factory=dict)
    source: Literal["crd", "configmap"] = "crd"
    child_namespace: str = ""
    status: bool = True
    events: bool = True
    timeout: float = 300
    workers: int = 0

    steps: list[Step[T]] = field(default_factory=list)
    summary: Summary[T] | None = None
    cleanup: Step[T] | None = None
    finalizer: str = ""
    added: Step[T] | None = None
    modified: Modify[T] | None = None
    deleted: Step[T] | None = None
    resynced: "Resync[T] | None" = None
    watches: list[tuple[Select, Mapper]] = field(default_factory=list)
    indexes: list[Index[Any]] = field(default_factory=list)

    def step(self, function: Step[T]) -> Step[T]:
        """Run on every pass, after the steps declared before. A plain `def` runs in a thread."""
        self.steps.append(function)
        self._check_style()
        return function

    def summarize(self, function: Summary[T]) -> Summary[T]:
        """Run after the steps, however they ended, to put the outcome into status fields."""
        self.summary = function
        return function

    def finalize(self, function: Step[T], *, finalizer: str = "") -> Step[T]:
        """Run before a resource is deleted, which waits until this has succeeded."""
        self.cleanup = function
        self.finalizer = finalizer or f"leadline.dev/{self.operator}.{self.name}"
        return function

    def on_add(self, function: Step[T]) -> Step[T]:
        """Run once for each entity that appears, and at start for those that exist."""
        self.added = function
        self._check_style()
        return function

    def on_modify(self, function: Modify[T]) -> Modify[T]:
        """Run with the old and the new entity when the body changed. Default: delete, add."""
        self.modified = function
        self._check_style()
        return function

    def on_delete(self, function: Step[T]) -> Step[T]:
        """Run with the last known entity. Only `finalize` sees deletions made while we are down."""
        self.deleted = function
        self._check_style()
        return function

    def on_resync(self, function: "Resync[T]") -> "Resync[T]":
        """Run with all entities, at start and every `--resync`. A slow pass postpones it."""
        self.resynced = function
        return function

    def watch(self, related: Readable) -> Callable[[M], M]:
        """Map a related object, before and after a change, to the resources that need a pass."""

        def register(mapper: M) -> M:
            self.watches.append((as_select(related), mapper))
            return mapper

        return register

    def index(self, extract: Callable[[T], Iterable[str]]) -> Index[T]:
        """Index this controller's resources by the values that the function returns."""
        self.indexes.append(Index(self.subject, extract))
        return self.indexes[-1]

    def index_of(self, kind: Kind, extract: Callable[[Object], Iterable[str]]) -> Index[Object]:
        """Index a kind that this controller reads, watches or owns."""
        self.indexes.append(Index(kind, extract))
        return self.indexes[-1]

    @property
    def resource(self) -> type[Resource] | None:
        return None if isinstance(self.subject, Kind) else self.subject

    @property
    def in_config_maps(self) -> bool:
        return self.source == "configmap"

    @property
    def stored_kind(self) -> Kind:
        return kinds.ConfigMap if self.in_config_maps else kind_of(self.subject)

    @property
    def stored_labels(self) -> Labels:
        kind = kind_of(self.subject)
        return (
            {**self.labels, f"{kind.group}/kind": kind.name} if self.in_config_maps else self.labels
        )

    @property
    def writes_status(self) -> bool:
        return self.status and self.resource is not None and not self.in_config_maps

    @property
    def has_callbacks(self) -> bool:
        return bool(self.added or self.modified or self.deleted)

    def decode(self, stored: Manifest) -> Any:
        """The entity in a stored object. Raises `Unreadable`."""
        if isinstance(self.subject, Kind):
            return Object(stored, apiVersion=self.subject.api_version, kind=self.subject.name)
        return (decode_config_map if self.in_config_maps else decode_resource)(self.subject, stored)

    def _check_style(self) -> None:
        if self.steps and self.has_callbacks:
            raise UsageError(
                f"controller {self.name!r} has both steps and callbacks: use one style"
            )
