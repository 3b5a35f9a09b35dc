"""Races around Leases that a random run would need luck to meet."""

from contextlib import asynccontextmanager

import anyio
import pytest

from controller import kinds
from controller.kube.client import connect
from controller.kube.discovery import Discovery
from controller.leases.board import Board
from controller.leases.layout import Layout
from controller.leases.tenure import Tenure
from controller.testing import eventually
from controller.testing.control_plane import ADMIN_GROUPS
from controller.watch.watches import Watches

DURATION = 600  # Nothing lapses.


@pytest.fixture
def open_board(relay, namespace):
    @asynccontextmanager
    async def opened():
        kubeconfig = relay.kubeconfig_for("contender", ADMIN_GROUPS, namespace=namespace)
        async with connect(kubeconfig) as client, anyio.create_task_group() as tasks:
            watches = Watches(client, Discovery(client), timeout=DURATION)
            board = Board(client, watches, "leadline", "vote", DURATION)
            tasks.start_soon(watches.run)
            await eventually(lambda: relay.open_watches)
            yield board, tasks
            tasks.cancel_scope.cancel()

    return opened


async def holders(cluster, namespace):
    leases = await cluster.list(kinds.Lease, namespace)
    return {lease.name: holder for lease in leases if (holder := lease["spec"]["holderIdentity"])}


async def test_a_late_list_does_not_bring_back_a_member_that_left(
    open_board, cluster, namespace, relay
):
    async with open_board() as (board, _):
        await board.write("member", "other")
        async with anyio.create_task_group() as tasks:
            with relay.delay(DURATION, watch=False) as late:
                tasks.start_soon(board.refresh)
                await eventually(lambda: late.hits and relay.requests[-1].status)
                await cluster.delete(kinds.Lease, "member", namespace)
                await eventually(lambda: not board.leases)
        assert not board.leases


async def test_resigning_releases_a_lease_that_was_won_unawares(
    open_board, cluster, namespace, relay
):
    async with open_board() as (board, tasks):
        relay.delay(DURATION, method="POST")
        relay.stall(watch=True)
        tenure = Tenure(board, Layout("vote", 1), DURATION)
        tasks.start_soon(tenure.run)
        await eventually(lambda: holders(cluster, namespace))
        await tenure.resign()
        assert not await holders(cluster, namespace)


async def test_a_lost_reply_leaves_no_shard_held_and_unserved(
    open_board, cluster, namespace, relay
):
    layout = Layout("vote", 32)
    async with open_board() as (board, tasks):
        for other in range(layout.shards - 1):
            await board.write(layout.membership(f"other{other}"), "other")
        lost = relay.cut_reply(method="POST", times=2)  # The membership and a shard.
        tenure = Tenure(board, layout, DURATION)
        tasks.start_soon(tenure.run)
        [shard] = await eventually(lambda: tenure.terms)
        assert lost.hits == 2
        held = [name for name in await holders(cluster, namespace) if ".shard-" in name]
        assert held == [layout.lease(shard)]


async def test_a_replica_that_has_withdrawn_takes_nothing(open_board, cluster, namespace):
    async with open_board() as (board, _):
        await board.write("vote", "other")
        tenure = Tenure(board, Layout("vote", 1), DURATION)
        with anyio.fail_after(30):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(tenure.run)
                await anyio.wait_all_tasks_blocked()
                tenure.withdraw()
                await board.write("vote", "")
        assert not await holders(cluster, namespace)
