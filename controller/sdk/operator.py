"""An operator: the controllers, webhooks and shared values that ship together."""

from collections.abc import AsyncIterator, Callable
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
        if unknown := sorted(options.keys() - ControllerOptions.__optional_keys__):
            known = ", ".join(ControllerOptions.__annotations__)
            raise UsageError(f"a controller has no option {unknown[0]!r}; it has {known}")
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
        self.controllers.append(controller)
        return controller

    def lifespan(self, function: Callable[[], AsyncIterator[T]]) -> Shared[T]:
        """Run an async generator up to its `yield` at start, and the rest after the last pass."""
        shared = Shared(asynccontextmanager(function))
        self.lifespans.append(shared)
        return shared


def _checked(name: str, what: str) -> str:
    # Both names must fit into one finalizer.
    if not is_dns_label(name) or len(name) > 31:
        raise UsageError(
            f"{name!r} cannot name {what}: use up to 31 lower-case letters, digits and '-'"
        )
    return name
