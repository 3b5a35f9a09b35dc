from collections import Counter

import pytest

from controller.leases.layout import Layout


@pytest.mark.parametrize("shards", [1, 2, 3, 7, 64])
@pytest.mark.parametrize("replicas", [1, 2, 3, 10])
def test_quotas_are_even_and_cover_every_shard(shards, replicas):
    members = [f"m{n}" for n in range(replicas)]
    quotas = [Layout("e", shards).quota(member, members) for member in members]
    assert sum(quotas) == shards
    assert max(quotas) - min(quotas) <= 1


@pytest.mark.parametrize("shards", [2, 3, 8])
def test_numbered_namespaces_spread_evenly(shards):
    counts = Counter(Layout("e", shards).shard_of(f"team-{n}") for n in range(3000))
    assert all(abs(counts[shard] * shards / 3000 - 1) < 0.1 for shard in range(shards))


def test_a_lease_is_foreign_to_every_other_number_of_shards():
    layouts = [Layout("e", shards) for shards in (1, 2, 12)]
    for ours in layouts:
        for theirs in layouts:
            assert ours.is_foreign(theirs.lease(0)) == (ours != theirs)
