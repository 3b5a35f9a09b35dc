"""Changes Submarines and Widgets at random while things break, and checks what came of it."""

import argparse
import random
import sys

import anyio

from tests.faults.bugs import BUGS
from tests.faults.fleet import PATIENCE
from tests.faults.run import fault_run

SHOWN = 40
PATIENCE_WITH_BUGS = 20


def whole_seconds(text):
    if not text.isdecimal() or not 5 <= int(text) <= 86400:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 5 to 86400")
    return int(text)


def main():
    parser = argparse.ArgumentParser(prog="scripts/faults", description=__doc__)
    option = parser.add_argument
    option("--seconds", type=whole_seconds, default=600, help="of faults (default: 600)")
    option("--seed", type=int, default=random.randrange(10**6), help="default: a random one")
    option("--plant", choices=BUGS, action="append", default=[], help="a bug, to see the run fail")
    option("--figures", action="store_true", help="measure handover, takeover and shares instead")
    options = parser.parse_args()
    if options.figures:
        from tests.faults.figures import measure

        return anyio.run(measure)
    patience = PATIENCE_WITH_BUGS if options.plant else PATIENCE
    problems = anyio.run(fault_run, options.seed, options.seconds, options.plant, patience)
    verdict = f"FAILED with {len(problems)} problems" if problems else "passed"
    print(*problems[:SHOWN], f"seed {options.seed}: {verdict}", sep="\n")
    return 1 if problems else 0


sys.exit(main())
