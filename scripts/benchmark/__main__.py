"""Runs the scenarios that are asked for, and prints a table for each."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from scripts.benchmark import admission, commands, extremes, report, widgets, workspaces
from scripts.benchmark.arena import Figures

Run = Callable[[], Coroutine[Any, Any, Figures]]


def each(run: Callable[..., Coroutine[Any, Any, Figures]], values: Sequence[Any]) -> list[Run]:
    return [partial(run, value) for value in values]


SCENARIOS: dict[str, list[Run]] = {
    "widgets": each(widgets.headline, widgets.CONTENDERS),
    "growth": [widgets.growth],
    "admission": each(admission.admission, admission.CONTENDERS),
    "submarines": [
        *each(partial(workspaces.submarines, 100, False), workspaces.CONTENDERS),
        *each(partial(workspaces.submarines, 100, True), workspaces.CONTENDERS),
    ],
    "many-submarines": each(partial(workspaces.submarines, 1000, False), workspaces.CONTENDERS),
    "secrets": [extremes.unrelated_secrets],
    "large-specs": each(extremes.large_specs, (10, 100)),
    "pools": each(extremes.node_pools, (20, 200)),
    "slow-neighbour": each(extremes.slow_neighbour, (20, 2000)),
    "callbacks": each(extremes.callbacks, (2500, 25000)),
    "commands": [commands.commands],
}
CHARTED = (widgets.SETTLED, widgets.CPU, widgets.MEMORY, widgets.QUIET, widgets.RESTART)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"Default: all of {', '.join(SCENARIOS)}.")
    parser.add_argument("--rounds", type=int, default=3, help="Runs of each contender. Default: 3.")
    parser.add_argument(
        "--chart", type=Path, help="Draw the `widgets` scenario into this SVG file."
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - SCENARIOS.keys():
        parser.error(f"there is no scenario {unknown.pop()!r}")
    print(f"{report.machine()}; medians of {arguments.rounds}")
    for scenario in arguments.scenarios or SCENARIOS:
        samples: dict[tuple[str, str], list[float]] = defaultdict(list)
        for number in range(arguments.rounds):
            print(f"{scenario}, round {number + 1}", file=sys.stderr)
            for run in SCENARIOS[scenario][:: -1 if number % 2 else 1]:
                for key, value in anyio.run(run, backend_options={"use_uvloop": True}).items():
                    samples[key].append(value)
        print(f"\n{report.table(samples)}", flush=True)
        if scenario == "widgets" and arguments.chart:
            arguments.chart.write_text(report.chart(samples, CHARTED))


main()
