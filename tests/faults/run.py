"""The seeded fault run."""

import time
from collections import Counter
from functools import partial

import anyio

from tests.faults.faults import FAULTS
from tests.faults.fleet import PATIENCE
from tests.faults.plan import ROUND_SECONDS, rounds
from tests.faults.stage import ALLOWANCES, outlast, set_stage

say = partial(print, flush=True)

SPARE_IDLE_CONNECTIONS = 8


async def fault_run(seed, seconds, bugs=(), patience=PATIENCE):
    """Return the problems found. The seed fixes what is done and when, but not how it races."""
    say(f"seed {seed}: repeat with scripts/faults --seed {seed} --seconds {seconds}")
    injected, hits, problems = Counter(), Counter(), []
    async with set_stage(bugs) as stage:
        for number, (changes, faults) in enumerate(rounds(seed, seconds), 1):
            hits += await _play(stage, changes, faults)
            injected.update(fault.name for fault in faults)
            healed = time.monotonic()
            problems += await outlast(stage.imbalance, patience)
            problems += await outlast(stage.differences, patience)
            problems += await stage.ledger.check() + stage.failures()
            resident = (await stage.replicas[0].levels())["resident MiB"]
            say(
                f"round {number}: {len(changes)} changes, {len(faults)} faults, "
                f"{len(problems)} problems {time.monotonic() - healed:.0f} s later, {resident} MiB"
            )
            if problems:
                break
        allowances = dict(ALLOWANCES)
        if seconds >= ROUND_SECONDS:  # A short run cannot wait for them to time out.
            allowances["idle connections"] = SPARE_IDLE_CONNECTIONS
        problems += await outlast(partial(stage.excess, allowances), patience)
        ownership = await stage.ownership()
        problems += ownership.problems()

        say("changes:", _tally(stage.users.done))
        say("faults:", _tally(injected))
        say("requests that they hit:", _tally(hits))
        say(
            f"checked: {len(stage.users.wanted)} resources, "
            f"{len(stage.ledger.first)} claims and Secrets, {len(ownership.writes)} writes by "
            f"{len({write.user for write in ownership.writes})} processes, "
            f"{len(list(ownership.handovers()))} changes of owner"
        )
        outputs = (process.output for replica in stage.replicas for process in replica.processes)
        say("Leases lost:", sum(output.count("lost the Lease") for output in outputs))
        first, last = stage.first_levels, stage.last_levels
        say("levels:", _tally({name: f"{first[name]} -> {last[name]}" for name in first}))
        if problems:
            say("logs:", stage.keep_logs())
    return problems


async def _play(stage, changes, faults):
    began, hits = anyio.current_time(), Counter()

    async def inject(fault):
        await anyio.sleep_until(began + fault.at)
        count = await FAULTS[fault.name](stage, stage.replicas[fault.replica], fault.seconds)
        hits[fault.name] += count or 0

    async with anyio.create_task_group() as tasks:
        for fault in faults:
            tasks.start_soon(inject, fault)
        for change in changes:
            await anyio.sleep_until(began + change.at)
            await stage.users.make(change)
    return hits


def _tally(counts):
    return ", ".join(f"{name}: {count}" for name, count in sorted(counts.items()))
