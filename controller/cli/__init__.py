"""The `leadline` command. Each subcommand is a module with `configure` and `main`."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from controller.errors import LeadlineError, UsageError
from controller.version import __version__

COMMANDS = {
    "run": "Run the built-in operators, or your own",
    "manifests": "Print CRDs, RBAC rules and webhook configurations",
    "render": "Print the children of a resource, with no cluster",
    "diff": "Show what a resource would create, change and prune",
    "install": "Install Leadline, or your operator, with Helm or OLM",
    "uninstall": "Remove an installation",
    "status": "Show which resources are unready, and why",
    "demo": "Watch the operators work on a local control plane",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="leadline", description="A Kubernetes controller for clusters that many teams share."
    )
    parser.add_argument("--version", action="version", version=f"leadline {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=f"{summary}.")
        # Only the chosen command is imported: start-up time and resident memory depend on it.
        if argv and argv[0] == name:
            module = importlib.import_module(f"{__name__}.{name}")
            subparser.set_defaults(main=module.main, failure_status=1)
            module.configure(subparser)
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.main(arguments))
    except LeadlineError as error:
        print(f"leadline: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else int(arguments.failure_status)
    except KeyboardInterrupt:
        return 130
