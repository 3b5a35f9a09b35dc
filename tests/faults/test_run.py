"""A short fault run, and the proof that its checks can fail."""

import os

from controller import kinds
from controller.testing import eventually
from tests.faults.bugs import BUGS
from tests.faults.faults import FAULTS
from tests.faults.fleet import PATIENCE
from tests.faults.plan import NAMESPACES, Change, rounds, submarine_spec
from tests.faults.run import fault_run
from tests.faults.stage import SAMPLE, set_stage
from tests.faults.users import KINDS


async def test_a_short_run_ends_in_order():
    seed = int(os.environ.get("LEADLINE_FAULT_SEED", 1))
    assert await fault_run(seed, seconds=10) == []


def test_a_seed_fixes_the_plan():
    plan = list(rounds(7, 600))
    assert plan == list(rounds(7, 600)) != list(rounds(8, 600))
    assert {change.namespace for changes, _ in plan for change in changes} == set(NAMESPACES)
    assert all({fault.name for fault in faults} == FAULTS.keys() for _, faults in plan)


async def test_each_check_finds_its_planted_bug():
    edited, deleted, _ = SAMPLE
    async with set_stage(BUGS) as stage:
        cluster = stage.cluster

        async def change(action, kind, namespace, name, spec=None):
            await stage.users.make(Change(0, action, kind, namespace, name, spec))

        async def found(check, *beginnings):
            async def has_all():
                problems = await check()
                for beginning in beginnings:
                    assert any(problem.startswith(beginning) for problem in problems), problems
                return True

            await eventually(has_all, timeout=PATIENCE, what=f"the problems {beginnings}")

        for namespace in SAMPLE:
            await change("apply", "Widget", namespace, "first", {"size": 2, "message": ""})
        await change("apply", "Submarine", edited, "workspace", submarine_spec(mlflow=False))
        # So that what is found below is a result, and not work in progress.
        for kind, namespace, name in stage.users.wanted:
            await cluster.wait_ready(KINDS[kind], name, namespace, timeout=PATIENCE)
        await change("delete", "Submarine", deleted, "workspace")
        await change("delete", "Widget", deleted, "first")
        await cluster.wait_gone(kinds.ConfigMap, "first", deleted, timeout=PATIENCE)

        await found(
            stage.differences,
            f"wrong content: ConfigMap {edited}/first",
            f"surplus: Deployment {edited}/submarine-mlflow",
            f"surplus: ConfigMap {edited}/copy-",
            f"orphaned: ConfigMap {deleted}/copy-",
            f"wrong owner: PersistentVolumeClaim {edited}/",
        )
        await found(
            stage.ledger.check,
            f"changed: Secret {edited}/",
            f"lost: PersistentVolumeClaim {deleted}/",
        )
        levels = ("tasks", "connections in use", "heap blocks", "resident MiB")
        await found(stage.excess, *(f"not back at its level: {name}" for name in levels))

        made = 0

        async def provoke_writes():
            nonlocal made
            made += 1
            for namespace in SAMPLE:
                await change("apply", "Widget", namespace, f"w{made}", {"size": 1, "message": ""})
            return list((await stage.ownership()).problems())

        with stage.relay.stall(user=stage.replicas[0].process.user, path="/leases"):
            await found(provoke_writes, "taken early", "two owners: <replica-0.0 ")
