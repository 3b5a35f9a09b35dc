"""A kind of object, and where the API serves it."""

from dataclasses import dataclass, field
from urllib.parse import quote

from controller.errors import UsageError


@dataclass(frozen=True, slots=True)
class Kind:
    """A kind that Leadline has no class for, such as `Kind("traefik.io/v1alpha1", "Middleware")`.

    `plural` defaults to the English plural. `other_versions` are tried in order where the cluster
    does not serve `api_version`; they must agree in the fields that you use.
    """

    api_version: str
    name: str
    plural: str = ""
    namespaced: bool = True
    other_versions: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if not self.plural:
            object.__setattr__(self, "plural", _pluralize(self.name.lower()))

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def resource(self) -> str:
        """The name that kubectl and a CRD use, such as `deployments.apps`."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        path = api_path(self.api_version)
        if namespace and self.namespaced:
            path += f"/namespaces/{_segment(namespace)}"
        path += f"/{self.plural}"
        if name:
            path += f"/{_segment(name)}"
        return f"{path}/{subresource}" if subresource else path


def api_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _segment(name: str) -> str:
    # The server decodes a path before it routes, so quoting would not contain these.
    if "/" in name or name in (".", ".."):
        raise UsageError(f"{name!r} cannot be the name of a Kubernetes object")
    return quote(name, safe=":")


def _pluralize(word: str) -> str:
    if word.endswith(("s", "x", "ch", "sh")):
        return f"{word}es"
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return f"{word[:-1]}ies"
    return f"{word}s"
