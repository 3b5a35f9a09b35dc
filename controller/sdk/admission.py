"""An operator's admission webhooks."""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Literal,
    TypeAlias,
    TypedDict,
    TypeVar,
    Unpack,
    get_args,
)

import msgspec

from controller.errors import UsageError
from controller.kube.kind import Kind
from controller.names import is_dns_label, shorten
from controller.reconcile.reader import Catalog, Reader
from controller.sdk.resource import Resource, kind_of
from controller.sdk.select import Readable
from controller.telemetry.redaction import Redactor

if TYPE_CHECKING:
    from controller.sdk.operator import Shared

T = TypeVar("T")
V = TypeVar("V")

Operation: TypeAlias = Literal["CREATE", "UPDATE", "DELETE"]
FailurePolicy: TypeAlias = Literal["Fail", "Ignore"]
Handler: TypeAlias = Callable[[T, "Review[T]"], Awaitable[None]]


class Denied(Exception):
    """Refuses the request under review. Whoever sent it reads the message."""


class User(msgspec.Struct, frozen=True):
    """Who sent a request."""

    username: str = ""
    uid: str = ""
    groups: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Derived(Generic[T]):
    """A value that follows cached objects. Get it with `review.use`."""

    compute: Callable[[Reader, T | None], T]
    reads: Sequence[Readable]


class Review(Reader, Generic[T]):
    """The request under review, and cached reads of what the webhook declared."""

    def __init__(
        self,
        catalog: Catalog,
        values: Mapping[Any, Any],
        redactor: Redactor,
        kind: Kind,
        operation: Operation,
        namespace: str,
        user: User,
        dry_run: bool,
        old: T | None,
    ) -> None:
        super().__init__(catalog, namespace, redactor)
        self._values = values
        self.kind = kind
        self.operation = operation
        self.namespace = namespace
        """Empty for a cluster-scoped object."""
        self.user = user
        self.dry_run = dry_run
        """Nothing will be stored. No handler may have side effects, so few need to know."""
        self.old = old
        """The stored object. None on CREATE, and if it does not fit its type."""
        self.warnings: list[str] = []

    def warn(self, message: str) -> None:
        """Show a message to whoever sent the request, whether or not it is allowed."""
        self.warnings.append(message)

    def use(self, value: "Shared[V] | Derived[V]") -> V:
        """What an `Operator.lifespan` function yielded, or a `derive` function last returned."""
        if value not in self._values:
            raise UsageError("a webhook uses a lifespan or derived value that is not available")
        found: V = self._values[value]
        return found


class WebhookOptions(TypedDict, total=False):
    name: str
    """In the configuration and in denials. Default: the function's name."""
    path: str
    """In the URL and in metrics. Default: `/<operator>/<name>`."""
    operations: Sequence[Operation]
    """Default: CREATE and UPDATE. On DELETE the handler gets the stored object."""
    reads: Sequence[Readable]
    """Kinds to cache for `review.get` and `review.list`."""
    failure_policy: FailurePolicy
    """What becomes of a request that gets no answer, or whose handler fails. Default: Fail."""
    timeout: int
    """Seconds that an answer may take, from 1 to 30. Default: 10."""
    namespace: str
    """Review this namespace alone, whatever the scope is. `~` is the operator's own."""
    names: Sequence[str]
    """Review only the objects with these names."""


@dataclass(frozen=True, eq=False)
class Webhook:
    """Made by `Admission.validate` and `mutate`. The options are described in `WebhookOptions`."""

    handler: Handler[Any]
    subjects: Sequence[Kind | type[Resource]]
    mutating: bool
    name: str
    path: str
    operations: Sequence[Operation] = ("CREATE", "UPDATE")
    reads: Sequence[Readable] = ()
    failure_policy: FailurePolicy = "Fail"
    timeout: int = 10
    namespace: str = ""
    names: Sequence[str] = ()

    def __post_init__(self) -> None:
        operations = get_args(Operation)
        requirements = {
            "be an `async def`": inspect.iscoroutinefunction(self.handler),
            "have a name of lower-case letters, digits and '-'": is_dns_label(self.name),
            "have a path like /check-sites": re.fullmatch(r"(/[a-z0-9-]+)+", self.path),
            "leave the path /health to probes": self.path != "/health",
            f"have a list of operations from {', '.join(operations)}": (
                self.operations and all(each in operations for each in self.operations)
            ),
            "have the failure policy Fail or Ignore": (
                self.failure_policy in get_args(FailurePolicy)
            ),
            "have a timeout of 1 to 30 whole seconds": self.timeout in range(1, 31),
            "have a list as `names`": not isinstance(self.names, str),
            "not mutate on DELETE": not (self.mutating and "DELETE" in self.operations),
        }
        for requirement, met in requirements.items():
            if not met:
                raise UsageError(f"webhook {self.name!r} must {requirement}")

    @property
    def kinds(self) -> list[Kind]:
        return [kind_of(subject) for subject in self.subjects]


H = TypeVar("H", bound=Handler[Any])


class Admission:
    """`app.admission`. A handler gets a Resource as its class, and any other kind as `Object`."""

    def __init__(self, operator: str) -> None:
        self.operator = operator
        self.webhooks: list[Webhook] = []
        self.derived: list[Derived[Any]] = []

    def validate(
        self, *kinds: Kind | type[Resource], **options: Unpack[WebhookOptions]
    ) -> Callable[[H], H]:
        """Judge objects before they are stored. The handler raises `Denied` to refuse one."""
        return self._declare(kinds, False, options)

    def mutate(
        self, *kinds: Kind | type[Resource], **options: Unpack[WebhookOptions]
    ) -> Callable[[H], H]:
        """Change objects before they are validated. The handler edits one in place, or denies."""
        return self._declare(kinds, True, options)

    def derive(self, *reads: Readable) -> Callable[[Callable[[Reader, T | None], T]], Derived[T]]:
        """Compute a value at start and whenever one of `reads` changes, not for each review.

        The function also gets its last result, which stays in use if it raises.
        """

        def register(compute: Callable[[Reader, T | None], T]) -> Derived[T]:
            self.derived.append(Derived(compute, reads))
            return self.derived[-1]

        return register

    def _declare(
        self, kinds: Sequence[Kind | type[Resource]], mutating: bool, options: WebhookOptions
    ) -> Callable[[H], H]:
        if not kinds or not all(isinstance(kind, Kind | type) for kind in kinds):
            raise UsageError("a webhook needs its kinds, as in `@app.admission.validate(Site)`")
        if unknown := sorted(options.keys() - WebhookOptions.__optional_keys__):
            known = ", ".join(WebhookOptions.__annotations__)
            raise UsageError(f"a webhook has no option {unknown[0]!r}; it has {known}")

        def register(handler: H) -> H:
            name = options.get("name") or shorten(handler.__name__.strip("_").replace("_", "-"))
            if any(other.name == name for other in self.webhooks):
                raise UsageError(f"two webhooks are called {name!r}; pass name=... to one")
            given: dict[str, Any] = {"path": f"/{self.operator}/{name}", **options, "name": name}
            self.webhooks.append(Webhook(handler, kinds, mutating, **given))
            return handler

        return register
