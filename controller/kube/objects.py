"""Objects as plain JSON values."""

import time
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

Manifest: TypeAlias = dict[str, Any]

# The API server accepts Events about cluster-scoped objects only here.
CLUSTER_EVENTS_NAMESPACE = "default"


class Object(dict[str, Any]):
    """An object from the cluster: a dict, with its identity at hand."""

    __slots__ = ()

    @property
    def name(self) -> str:
        return str(self["metadata"].get("name", ""))

    @property
    def namespace(self) -> str:
        """Empty for a cluster-scoped object."""
        return str(self["metadata"].get("namespace", ""))

    @property
    def uid(self) -> str:
        return str(self["metadata"].get("uid", ""))

    @property
    def labels(self) -> dict[str, str]:
        return self["metadata"].get("labels") or {}

    @property
    def annotations(self) -> dict[str, str]:
        return self["metadata"].get("annotations") or {}

    @property
    def status(self) -> dict[str, Any]:
        return self.get("status") or {}

    def condition(self, type: str) -> dict[str, Any]:
        """The status condition of that type, or an empty dict."""
        return next((c for c in self.status.get("conditions") or () if c["type"] == type), {})


def timestamp() -> str:
    """Now, as Kubernetes writes times."""
    return _formatted(int(time.time()))


@lru_cache(maxsize=1)
def _formatted(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value]
    return value


class Key(NamedTuple):
    """Names one object of a kind. The namespace is empty for a cluster-scoped one."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name
