"""How namespaces map to shards, shards to Leases, and shards to replicas."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """Leader election is the layout with one shard."""

    election: str
    shards: int

    def shard_of(self, namespace: str) -> int:
        """Cluster-scoped resources, with no namespace, fall into shard 0."""
        return zlib.crc32(namespace.encode()) % self.shards

    def lease(self, shard: int) -> str:
        if self.shards == 1:
            return self.election
        return f"{self.election}.shard-{shard}-of-{self.shards}"

    def membership(self, replica: str) -> str:
        """The Lease by which a replica asks for its share."""
        return f"{self.election}.member-{replica}-of-{self.shards}"

    def is_membership(self, name: str) -> bool:
        return name.startswith(f"{self.election}.member-")

    def is_foreign(self, name: str) -> bool:
        """Whether a Lease belongs to replicas that run with another number of shards."""
        return (
            name != self.election if self.shards == 1 else not name.endswith(f"-of-{self.shards}")
        )

    def quota(self, member: str, members: Iterable[str]) -> int:
        """Replicas that see the same members compute quotas that add up to all shards."""
        ranked = sorted({member, *members})
        each, rest = divmod(self.shards, len(ranked))
        return each + (ranked.index(member) < rest)
