"""`leadline demo`."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--exit",
        action="store_true",
        help="End after the tour, with status 0 only if everything became ready.",
    )


def main(arguments: argparse.Namespace) -> int:
    from rich.console import Console

    from controller.demo.session import run

    run(Console(), stay=not arguments.exit)
    return 0
