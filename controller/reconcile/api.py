"""All that a pass can do to the world. It is live, a dry run or offline, as this is."""

from collections.abc import Collection
from typing import Protocol

from controller.kube.kind import Kind
from controller.kube.objects import Key, Manifest


class Api(Protocol):
    """Whatever is written carries a resourceVersion, and fails with `Conflict` if that is old."""

    async def served(self, kind: Kind) -> Kind | None: ...

    async def get(self, kind: Kind, key: Key) -> Manifest | None: ...

    async def list(self, kind: Kind, namespace: str, labels: str) -> list[Manifest]: ...

    async def kind_in_use(self, namespace: str, besides: Collection[Kind]) -> Kind | None: ...

    async def apply(self, kind: Kind, manifest: Manifest, manager: str) -> Manifest: ...

    async def patch(
        self, kind: Kind, key: Key, merge_patch: Manifest, subresource: str = ""
    ) -> Manifest: ...

    async def delete(self, kind: Kind, key: Key, uid: str, version: str) -> Manifest | None:
        """The object, if it lingers because of a finalizer."""

    def record_event(self, about: Manifest, type: str, reason: str, message: str) -> None:
        """`about` has apiVersion, kind, namespace, name and uid."""
