"""A control plane of its own, a relay and three replicas behind it, with the checks on them."""

import json
import shutil
import tempfile
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import anyio

from controller.leases.layout import Layout
from controller.testing import Cluster, ControlPlane, NodeStandIn, Relay, eventually
from tests.faults.fleet import ELECTIONS, PATIENCE, REPLICAS, SHARDS, Replica
from tests.faults.ledger import Ledger
from tests.faults.owners import Ownership, policy_with_lease_bodies
from tests.faults.plan import NAMESPACES, Change, submarine_spec
from tests.faults.state import differences
from tests.faults.users import KINDS, Users

# How far above its first level a replica may end. The cache then holds more, and the allocator
# keeps pages that it once needed.
ALLOWANCES = {
    "tasks": 0,
    "connections in use": 0,
    "heap blocks": 50_000,  # Before any fault, runs already differ by 25,000.
    "resident MiB": 16,
}
# One namespace of each shard.
SAMPLE = list({Layout("", SHARDS).shard_of(name): name for name in NAMESPACES}.values())


class Stage:
    def __init__(self, control_plane, cluster, relay, bugs):
        self.control_plane, self.cluster, self.relay = control_plane, cluster, relay
        self.replicas = [Replica(number, control_plane, relay, bugs) for number in range(REPLICAS)]
        self.users = Users(cluster)
        self.ledger = Ledger(cluster.client)
        self.restarting = anyio.Lock()
        self.first_levels, self.last_levels = {}, {}

    async def differences(self):
        return await differences(self.cluster, self.users.wanted)

    async def imbalance(self):
        shards = [await replica.shards() for replica in self.replicas]
        even = shards == [[SHARDS // REPLICAS] * len(ELECTIONS)] * REPLICAS
        return [] if even else [f"uneven shards: {shards}"]

    async def ownership(self):
        freezes = [freeze for replica in self.replicas for freeze in replica.freezes]
        return await anyio.to_thread.run_sync(
            Ownership, self.control_plane.audit, self.relay.requests, freezes
        )

    async def excess(self, allowances=ALLOWANCES):
        """Of the replica that is never killed."""
        self.last_levels = await self.replicas[0].levels()
        return [
            f"not back at its level: {name}, from {first} to {self.last_levels[name]}"
            for name, first in self.first_levels.items()
            if name in allowances and self.last_levels[name] > first + allowances[name]
        ]

    def failures(self):
        return [f"failure: {text}" for replica in self.replicas for text in replica.failures()]

    def keep_logs(self):
        folder = Path(tempfile.mkdtemp(prefix="leadline-faults-"))
        shutil.copy(self.control_plane.audit.path, folder)
        for replica in self.replicas:
            for process in replica.processes:
                (folder / f"{process.user}.log").write_text(process.output)
        return folder

    async def warm_up(self):
        """Have every replica do each kind of work once, and note the levels after that."""
        await eventually(lambda: all(replica.processes for replica in self.replicas))
        assert not (problems := await outlast(self.imbalance)), problems
        for namespace in SAMPLE:
            spec = {"size": 1, "message": "first"}
            await self.users.make(Change(0, "apply", "Widget", namespace, "first", spec))
            spec = submarine_spec()
            await self.users.make(Change(0, "apply", "Submarine", namespace, "workspace", spec))
        for kind, namespace, name in self.users.wanted:
            await self.cluster.wait_ready(KINDS[kind], name, namespace, timeout=PATIENCE)

        async def at_rest():
            assert not await self.imbalance()
            assert await self.replicas[0].is_watching()
            samples = [await self.replicas[0].levels() for _ in range(3)]
            steady = {(s["tasks"], s["connections in use"]) for s in samples}
            return len(steady) == 1 and await self.replicas[0].is_watching() and samples[0]

        self.first_levels = await eventually(at_rest, timeout=PATIENCE, what="a replica to rest")


async def outlast(check, patience=PATIENCE):
    """The problems that a check still finds after that time."""
    deadline = time.monotonic() + patience
    while (problems := await check()) and time.monotonic() < deadline:
        await anyio.sleep(0.5)
    return problems


@asynccontextmanager
async def set_stage(bugs=()):
    async with AsyncExitStack() as stack:
        policy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "policy.json")
        policy.write_text(json.dumps(policy_with_lease_bodies()))
        plane = ControlPlane(api_server_flags=[f"--audit-policy-file={policy}"])
        stack.enter_context(plane)
        cluster = await stack.enter_async_context(Cluster(plane))
        stage = Stage(plane, cluster, await stack.enter_async_context(Relay(plane)), bugs)
        await cluster.install_crds(stage.replicas[0].new_process().crds())
        await stack.enter_async_context(NodeStandIn(plane))
        async with anyio.create_task_group() as tasks:
            for each in (*stage.replicas, stage.ledger):
                tasks.start_soon(each.run)
            for name in NAMESPACES:
                namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
                await cluster.create(namespace)
            try:
                await stage.warm_up()
                yield stage
            except Exception as error:
                error.add_note(f"logs: {stage.keep_logs()}")
                raise
            tasks.cancel_scope.cancel()
