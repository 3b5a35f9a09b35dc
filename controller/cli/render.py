"""`leadline render`."""

import argparse
import os
import sys
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from controller.cli.options import add_app, add_settings, settings_from
from controller.errors import UsageError
from controller.names import is_dns_label
from controller.settings import BUILT_IN_OPERATORS, Settings

if TYPE_CHECKING:
    from controller.sdk.operator import Operator


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, "default")
    for flag, verb in (("--with", "serves"), ("--without", "lacks")):
        parser.add_argument(
            flag,
            dest=verb,
            action="append",
            default=[],
            metavar="GROUP",
            help=f"Assume that the cluster {verb} this API group (repeatable).",
        )
    add_settings(parser)


def add_inputs(parser: argparse.ArgumentParser, default_namespace: str) -> None:
    add_app(parser)
    parser.add_argument(
        "-f",
        "--filename",
        action="append",
        required=True,
        metavar="FILE",
        help="Resources, and objects that their steps read: a file, a folder or - (repeatable).",
    )
    parser.add_argument(
        "-n", "--namespace", help=f"For objects that name none. Default: {default_namespace}."
    )
    parser.add_argument(
        "--lifespans",
        action="store_true",
        help="Run the operator's lifespan functions. What steps do with their values is real.",
    )


def prepare(arguments: argparse.Namespace) -> tuple[list["Operator"], Settings]:
    from controller.loader import load_operators
    from controller.telemetry.logs import configure_logging

    if arguments.namespace and not is_dns_label(arguments.namespace):
        raise UsageError(f"--namespace: {arguments.namespace!r} is not a namespace name")
    settings = settings_from(arguments)
    if not (arguments.enable or os.environ.get("LEADLINE_ENABLE")):
        settings = replace(settings, enable=BUILT_IN_OPERATORS)  # The files say which is meant.
    configure_logging(settings.log_level if arguments.log_level else "error", "console")
    return load_operators(arguments.app, settings), settings


def main(arguments: argparse.Namespace) -> int:
    import anyio

    from controller.preview.masking import Masker
    from controller.preview.rehearsal import Rehearsal, note, title_of
    from controller.preview.sandbox import Sandbox, without_metadata
    from controller.watch.scope import Scope
    from controller.yamlio import dump_all

    operators, _ = prepare(arguments)
    namespace = arguments.namespace or "default"
    rehearsal = Rehearsal(operators, arguments.filename, namespace)
    serves = rehearsal.declarations.assuming(arguments.serves, arguments.lacks)
    sandbox = Sandbox(serves, os.environ.get("POD_NAMESPACE", namespace), Scope(), healthy=True)
    rehearsal.wire(sandbox)
    for given in rehearsal.given:
        sandbox.put(given)
    went_well = anyio.run(partial(rehearsal.run, sandbox, lifespans=arguments.lifespans))
    masker, children = Masker(sandbox.history), []
    for write in sandbox.writes.values():
        if write.applied:  # A reference needs the owner's UID, which only a cluster can give.
            children.append(masker.mask(without_metadata(write.applied, "ownerReferences")))
        elif write.after:
            note(f"{title_of(write.after)} would be patched")
    sys.stdout.buffer.write(dump_all(children).encode())
    return 0 if went_well else 1
