"""The namespaces that are served. The set can change while we run."""

from collections.abc import Callable
from typing import TypeAlias

# Is told the one namespace that joined or left, or None when any number may have.
Listener: TypeAlias = Callable[[str | None], None]


class Scope:
    """`listed` namespaces get a watch each. Without a list, one watch sees them all."""

    def __init__(
        self, listed: tuple[str, ...] | None = None, admits: Callable[[str], bool] | None = None
    ) -> None:
        self.listed = listed
        self.known = True  # Until it is, "no namespace" must not be taken for an answer.
        self._members = None if listed is None else frozenset(listed)
        self._admits = admits
        self._parts: list[Scope] = []
        self.on_join: list[Listener] = []
        self.on_leave: list[Listener] = []

    def __contains__(self, namespace: str) -> bool:
        if self._members is not None and namespace not in self._members:
            return False
        return self._admits is None or self._admits(namespace)

    def narrowed(self, admits: Callable[[str], bool]) -> "Scope":
        """The part of this scope that `admits` accepts. It hears of this scope's changes."""
        part = Scope(self.listed, lambda namespace: namespace in self and admits(namespace))
        part.known = self.known
        self._parts.append(part)
        self.on_join.append(part.joined)
        self.on_leave.append(part.left)
        return part

    def become_known(self) -> None:
        if not self.known:
            for scope in (self, *self._parts):
                scope.known = True
            self.joined(None)

    def joined(self, namespace: str | None) -> None:
        if self.known and (namespace is None or namespace in self):
            for listener in self.on_join:
                listener(namespace)

    def left(self, namespace: str | None) -> None:
        for listener in self.on_leave:
            listener(namespace)
