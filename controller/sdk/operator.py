"""An operator: the controllers, webhooks and shared values that ship together."""

import inspect
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, Unpack, overload

from controller.errors import UsageError
from controller.kube.kind import Kind
from controller.kube.objects import Object
from controller.names import is_dns_label
from controller.sdk.admission import Admission
from controller.sdk.controller import Controller, ControllerOptions
from controller.sdk.resource import Resource, kind_of
from controller.sdk.schema import schema_for
from controller.sdk.select import Select, as_select, selector_for

T = TypeVar("T")
R = TypeVar("R", bound=Resource)


@dataclass(frozen=True, eq=False)
class Shared(Generic[T]):
    """A value that lives as long as the process. Get it with `ctx.use`."""

    open: Callable[[], AbstractAsyncContextManager[T]]


class Operator:
    def __init__(self, name: str) -> None:
        """The name marks the children, the field manager and the Leases, so keep it."""
        self.name = _checked(name, "an operator")
        self.controllers: list[Controller[Any]] = []
        self.lifespans: list[Shared[Any]] = []
        self.admission = Admission(name)

    @overload
    def controller(self, kind: type[R], **options: Unpack[ControllerOptions]) -> Controller[R]: ...
    @overload
    def controller(
        self, kind: Kind, **options: Unpack[ControllerOptions]
    ) -> Controller[Object]: ...
    def controller(
        self, kind: Kind | type[Resource], **options: Unpack[ControllerOptions]
    ) -> Controller[Any]:
        """Reconcile a custom resource, or a kind that somebody else defines."""
        if not _is_kind(kind):
            raise UsageError(f"a controller takes a Resource class or a Kind, not {kind!r}")
        _check_options(options)
        name = _checked(options.setdefault("name", kind_of(kind).name.lower()), "a controller")
        if any(other.name == name for other in self.controllers):
            raise UsageError(f"two controllers are called {name!r}; pass name=... to one")
        if not isinstance(kind, Kind):
            schema_for(kind, described=False)
        controller: Controller[Any] = Controller(self.name, kind, **options)
        if controller.in_config_maps and not (controller.resource and kind_of(kind).namespaced):
            raise UsageError(f"{name!r}: only a namespaced Resource can be stored in ConfigMaps")
        if controller.child_namespace and kind_of(kind).namespaced:
            raise UsageError(f"{name!r}: a namespaced resource's children stay in its namespace")
        selector_for(controller.stored_labels)
        self.controllers.append(controller)
        return controller

    def lifespan(self, function: Callable[[], AsyncIterator[T]]) -> Shared[T]:
        """Run an async generator up to its `yield` at start, and the rest after the last pass."""
        if not inspect.isasyncgenfunction(inspect.unwrap(function)):
            raise UsageError("a lifespan function must be an `async def` with one `yield`")
        shared = Shared(asynccontextmanager(function))
        self.lifespans.append(shared)
        return shared


def related_kinds(controller: Controller[Any]) -> list[Kind]:
    """Every kind that a controller declares besides its own."""
    declared = (*controller.owns, *controller.reads, *controller.fetches, *controller.patches)
    watched = (select for select, _ in controller.watches)
    return [kind_of(as_select(related).kind) for related in (*declared, *watched)]


def _is_kind(value: object) -> bool:
    return isinstance(value, Kind) or (isinstance(value, type) and hasattr(value, "KIND"))


def _check_options(options: Mapping[str, Any]) -> None:
    """What a type checker would say, for those who run none."""
    if unknown := sorted(options.keys() - ControllerOptions.__optional_keys__):
        known = ", ".join(ControllerOptions.__annotations__)
        raise UsageError(f"a controller has no option {unknown[0]!r}; it has {known}")
    for option in ("owns", "reads", "fetches", "patches"):
        listed = options.get(option, ())
        if not isinstance(listed, list | tuple) or not all(
            _is_kind(item) or (option == "reads" and isinstance(item, Select)) for item in listed
        ):
            raise UsageError(f"`{option}` takes a list of kinds, such as [kinds.Deployment]")
    if options.get("source", "crd") not in ("crd", "configmap"):
        raise UsageError(f"`source` is 'crd' or 'configmap', not {options['source']!r}")
    if options.get("timeout", 1) <= 0 or options.get("workers", 0) < 0:
        raise UsageError("`timeout` and `workers` must be above 0")


def _checked(name: str, what: str) -> str:
    # Both names must fit into one finalizer.
    if not is_dns_label(name) or len(name) > 31:
        raise UsageError(
            f"{name!r} cannot name {what}: use up to 31 lower-case letters, digits and '-'"
        )
    return name
