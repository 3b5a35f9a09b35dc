"""Leader election and shards."""

import anyio
import pytest

from controller import kinds
from controller.leases.layout import Layout
from controller.testing import eventually
from examples.widget import Widget
from tests.runtime.helpers import TOY, WIDGET, a_widget
from tests.runtime.toy import Toy, config_map, toy


@pytest.fixture
def replica(run_operator, namespace):
    async def start(app, *flags, duration=3, **options):
        flags = ("--leader-elect", f"--lease-duration={duration}", *flags)
        return await run_operator(app, *flags, env={"POD_NAMESPACE": namespace}, **options)

    return start


async def owns(replicas, expected):
    async def check():
        owned = [await replica.metric("leadline_shards_owned") for replica in replicas]
        assert sorted(owned) == expected
        return True

    await eventually(check)


async def test_a_warm_standby_takes_over_a_released_lease(
    cluster, namespace, replica, control_plane
):
    # With this duration, only a release can explain a takeover.
    leader = await replica(TOY, duration=600)
    await leader.wait_log(event="took the Lease")
    standby = await replica(TOY, duration=600)
    mark = control_plane.audit.mark()
    await cluster.create(toy("t", children=[config_map("c")]), namespace)
    await cluster.wait_ready(Toy, "t", namespace)
    await cluster.create(toy("slow", sleep=600), namespace)
    await leader.wait_log(event="sleeping")
    assert control_plane.audit.writes(mark, user=standby.user) == []
    assert await standby.metric("leader_election_master_status", name="leadline.toys") == 0
    assert await standby.metric("leadline_cache_objects", resource="configmaps") == 1

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(leader.stop)
        await leader.wait_log(event="stopping")
        await cluster.delete(kinds.ConfigMap, "c", namespace)
    await cluster.wait_for(kinds.ConfigMap, "c", namespace, bool)
    assert leader.returncode == 0
    assert control_plane.audit.requests(mark, user=standby.user, verb="list", resource="toys") == []


async def test_a_frozen_leader_writes_nothing_when_it_thaws(
    cluster, namespace, replica, control_plane
):
    leader = await replica(TOY)
    await leader.wait_log(event="took the Lease")
    standby = await replica(TOY)
    await cluster.create(toy("t", sleep=0.5, children=[config_map("c", by="leader")]), namespace)
    await leader.wait_log(event="sleeping")
    leader.freeze()
    await cluster.patch(Toy, "t", namespace, {"spec": {"sleep": 0, "children": [config_map("d")]}})
    await cluster.wait_ready(Toy, "t", namespace)
    mark = control_plane.audit.mark()
    leader.thaw()
    await leader.wait_log(event="lost the Lease")
    await cluster.create(toy("after"), namespace)
    await cluster.wait_ready(Toy, "after", namespace)
    assert {w.resource for w in control_plane.audit.writes(mark, user=leader.user)} <= {"leases"}

    standby.kill()
    await cluster.create(toy("again"), namespace)
    await cluster.wait_ready(Toy, "again", namespace)


async def test_a_write_under_way_cannot_undo_the_successors(cluster, namespace, replica, relay):
    leader = await replica(TOY, kubeconfig=relay.kubeconfig)
    await cluster.create(toy("t", children=[config_map("c", v="1")]), namespace)
    await cluster.wait_ready(Toy, "t", namespace)
    await replica(TOY)

    async def want(value):
        await cluster.patch(Toy, "t", namespace, {"spec": {"children": [config_map("c", v=value)]}})

    with relay.stall(method="PATCH", path="configmaps") as held, relay.stall(path="leases"):
        await want("2")
        await eventually(lambda: held.hits)
        leader.freeze()  # Or it would hang up on the write when its Lease lapses.
        await want("3")
        await cluster.wait_ready(Toy, "t", namespace)
    late = [r for r in relay.requests if r.method == "PATCH" and "configmaps" in r.path][-1]
    assert await eventually(lambda: late.status) == 409
    assert (await cluster.get(kinds.ConfigMap, "c", namespace))["data"] == {"v": "3"}


async def test_a_leader_that_is_cut_off_from_its_lease_stops(cluster, namespace, replica, relay):
    leader = await replica(TOY, kubeconfig=relay.kubeconfig)
    await leader.wait_log(event="took the Lease")
    with relay.stall(path="leases"):
        await leader.wait_log(event="lost the Lease")
        await cluster.create(toy("t"), namespace)

        async def is_cached():
            return await leader.metric("leadline_cache_objects", resource=Toy.KIND.resource)

        await eventually(is_cached)
        assert await leader.metric("workqueue_adds_total") == 0
    await cluster.wait_ready(Toy, "t", namespace)


@pytest.mark.parametrize("scope", ["selector", "list"])
async def test_shards_are_shared_moved_and_laid_out_anew(
    cluster, namespace, replica, control_plane, scope
):
    by_shard = {0: [], 1: [], 2: []}
    for name in (f"{namespace}-{n}" for n in range(100)):
        by_shard[Layout("", 3).shard_of(name)].append(name)
    namespaces = [name for names in by_shard.values() for name in names[:2]]
    for name in namespaces:
        metadata = {"name": name, "labels": {"team": namespace}}
        await cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    flag = (
        f"--namespace-selector=team={namespace}"
        if scope == "selector"
        else f"--namespaces={','.join(namespaces)}"
    )

    async def serves_everywhere(name):
        for where in namespaces:
            await cluster.create(a_widget(name), where)
        for where in namespaces:
            await cluster.wait_ready(Widget, name, where)

    old = [await replica(WIDGET, flag, "--shards=3", duration=4) for _ in range(3)]
    await owns(old, [1, 1, 1])
    await serves_everywhere("first")
    for each in old:
        assert await each.metric("leadline_cache_objects", resource=Widget.KIND.resource) == 2
        assert await each.metric("leadline_cache_objects", resource="configmaps") == 2

    if scope == "selector":
        old.pop().kill()
    else:
        await old.pop().stop()
    await serves_everywhere("second")
    await owns(old, [1, 2])

    new = await replica(WIDGET, flag, "--shards=2", duration=4)
    mark = control_plane.audit.mark()
    await old.pop().stop()
    await serves_everywhere("third")
    assert {w.resource for w in control_plane.audit.writes(mark, user=new.user)} <= {"leases"}
    await old.pop().stop()
    await serves_everywhere("fourth")

    async def only_the_new_leases():
        return all(
            lease.name.endswith("-of-2") for lease in await cluster.list(kinds.Lease, namespace)
        )

    await eventually(only_the_new_leases)
