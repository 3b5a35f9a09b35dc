"""`leadline manifests`."""

import argparse
import os
import sys

from controller.cli.options import add_app, add_settings, settings_from
from controller.loader import load_operators
from controller.manifests.crds import crds_for
from controller.manifests.rbac import roles_for, rules_for
from controller.manifests.webhooks import webhooks_for
from controller.yamlio import dump_all


def configure(parser: argparse.ArgumentParser) -> None:
    add_app(parser)
    parser.add_argument("--only", choices=["crds", "rbac", "webhooks"], help="Print just these.")
    add_settings(parser)


def main(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments)
    operators = load_operators(arguments.app, settings)
    namespace = os.environ.get("POD_NAMESPACE", "default")
    parts = {
        "crds": lambda: crds_for(operators),
        "rbac": lambda: roles_for(rules_for(operators, settings, namespace), settings),
        "webhooks": lambda: webhooks_for(operators, settings, namespace),
    }
    chosen = [arguments.only] if arguments.only else parts
    sys.stdout.buffer.write(dump_all(item for part in chosen for item in parts[part]()).encode())
    return 0
