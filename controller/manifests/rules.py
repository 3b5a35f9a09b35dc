"""RBAC rules, sorted by where they are needed."""

from collections import defaultdict
from collections.abc import Iterable

from controller.kube.kind import Kind
from controller.kube.objects import Manifest
from controller.sdk.resource import kind_of
from controller.sdk.select import Select

SCOPED = "(scoped)"
CLUSTER = "(cluster)"

READ = ("get", "list", "watch")
WRITE = ("create", "patch", "delete")


class Rules:
    """`where` is SCOPED, CLUSTER or a namespace; `~` is the operator's own."""

    def __init__(self) -> None:
        self._verbs: dict[tuple[str, str, str, tuple[str, ...]], set[str]] = defaultdict(set)

    @property
    def scoped(self) -> list[Manifest]:
        """Needed in every served namespace."""
        return self._rules_in(SCOPED)

    @property
    def cluster(self) -> list[Manifest]:
        """Needed cluster-wide, whatever the scope."""
        return self._rules_in(CLUSTER)

    @property
    def pinned(self) -> dict[str, list[Manifest]]:
        """Needed in one namespace, whatever the scope."""
        namespaces = {where for where, *_ in self._verbs} - {SCOPED, CLUSTER}
        return {namespace: self._rules_in(namespace) for namespace in sorted(namespaces)}

    def allow(
        self,
        kind: Kind,
        verbs: Iterable[str],
        where: str = SCOPED,
        *,
        subresource: str = "",
        names: Iterable[str] = (),
    ) -> None:
        resource = f"{kind.plural}/{subresource}" if subresource else kind.plural
        where = where if kind.namespaced else CLUSTER
        self._verbs[where, kind.group, resource, tuple(sorted(names))].update(verbs)

    def allow_caching(self, select: Select) -> None:
        names = [select.name] if select.name else []
        self.allow(kind_of(select.kind), ("list", "watch"), select.namespace or SCOPED, names=names)

    def add(self, rule: Manifest, where: str) -> None:
        names = tuple(sorted(rule.get("resourceNames", ())))
        for group in rule["apiGroups"]:
            for resource in rule["resources"]:
                self._verbs[where, group, resource, names].update(rule["verbs"])

    def _rules_in(self, place: str) -> list[Manifest]:
        alike = defaultdict(list)
        for (where, group, resource, names), verbs in sorted(self._verbs.items()):
            if where == place:
                alike[group, tuple(sorted(verbs)), names].append(resource)
        return [
            {"apiGroups": [group], "resources": resources, "verbs": list(verbs)}
            | ({"resourceNames": list(names)} if names else {})
            for (group, verbs, names), resources in alike.items()
        ]
