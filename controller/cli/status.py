"""`leadline status`."""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NoReturn

import anyio
import msgspec
from rich.console import Console
from rich.text import Text

from controller.cli.options import add_cluster
from controller.errors import LeadlineError, UsageError
from controller.kube.client import Client, connect
from controller.loader import load_operators
from controller.names import is_dns_label, is_dns_subdomain
from controller.reconcile.outcome import State
from controller.sdk.controller import Controller
from controller.settings import BUILT_IN_OPERATORS, Settings
from controller.status import view
from controller.status.report import Report
from controller.status.survey import Question, Survey
from controller.watch.store import EVERYWHERE

WATCH_SECONDS = 2
# `--watch` rests this many times as long as a look took, so it is gentle on a large cluster.
WATCH_REST = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0, or 1 if a resource is stalled, or 2 if it could not tell."
    parser.set_defaults(failure_status=2)
    add = parser.add_argument
    add("target", metavar="[KIND/]NAME", nargs="?", help="Show its children and Events.")
    scope = parser.add_mutually_exclusive_group().add_argument
    scope("-n", "--namespace", help="Default: that of the kubeconfig's context.")
    scope("-A", "--all-namespaces", action="store_true", help="Look in every namespace.")
    add("--unready", action="store_true", help="Leave out the resources that are ready.")
    add("-w", "--watch", action="store_true", help="Keep looking until interrupted.")
    add("-o", "--output", choices=["table", "json"], default="table", help="Default: table.")
    add("--app", help="Your operator, as file.py or module:attribute. Default: the built-in ones.")
    add_cluster(parser)


def main(arguments: argparse.Namespace) -> int:
    kind, _, name = (arguments.target or "").rpartition("/")
    if arguments.target is not None and not is_dns_subdomain(name):
        raise UsageError(f"{arguments.target!r} is not NAME or KIND/NAME")
    if arguments.namespace is not None and not is_dns_label(arguments.namespace):
        raise UsageError(f"{arguments.namespace!r} is not a namespace name")
    controllers = _controllers(arguments.app, kind)
    if arguments.namespace and not name:
        controllers = [c for c in controllers if c.stored_kind.namespaced] or controllers
    return anyio.run(_run, arguments, controllers, name)


def _controllers(app: str | None, kind: str) -> list[Controller[Any]]:
    operators = load_operators(app, Settings(enable=BUILT_IN_OPERATORS))
    known = [c for operator in operators for c in operator.controllers if c.writes_status]
    if not known:
        raise UsageError(f"no controller of {app} writes a status: see `kubectl get events`")
    if chosen := [c for c in known if not kind or kind.lower() in _spellings(c)]:
        return chosen
    names = ", ".join(controller.stored_kind.name for controller in known)
    raise UsageError(f"{kind!r} is not one of the kinds {names}. For your own, add --app")


def _spellings(controller: Controller[Any]) -> set[str]:
    assert controller.resource
    kind, short_names = controller.stored_kind, controller.resource.DEFINITION.short_names
    names = {kind.name.lower(), kind.plural, *short_names}
    return names | {f"{name}.{kind.group}" for name in names}


async def _run(arguments: argparse.Namespace, controllers: list[Controller[Any]], name: str) -> int:
    async with connect(arguments.kubeconfig, arguments.context) as client:
        namespace = arguments.namespace or client.credentials.namespace
        question = Question(
            controllers, EVERYWHERE if arguments.all_namespaces else namespace, name
        )
        screen = _Screen(question, arguments)
        try:
            report = await Survey(client, question).run()
        except LeadlineError as error:
            raise LeadlineError(view.one_line(str(error))) from None
        if arguments.watch:
            await _watch(client, question, screen, report)
        if name and not report.items:
            raise LeadlineError(view.one_line("; ".join([_nothing(question), *report.warnings])))
        screen.show(report)
        return 1 if any(report.in_state(State.STALLED)) else 0


async def _watch(client: Client, question: Question, screen: "_Screen", report: Report) -> NoReturn:
    """It polls: a cause lies in pods, claims and Events, which change while the status stays."""
    took = 0.0
    while True:
        screen.update(report)
        await anyio.sleep(max(WATCH_SECONDS, WATCH_REST * took))
        started = time.monotonic()
        try:
            report = await Survey(client, question).run()
            took = time.monotonic() - started
        except LeadlineError as error:
            report, took = Report(report.items, [f"this is out of date: {error}"]), 0


def _nothing(question: Question) -> str:
    kinds = " or ".join(controller.stored_kind.name for controller in question.controllers)
    called = f" called {question.name}" if question.name else ""
    if question.namespace and any(c.stored_kind.namespaced for c in question.controllers):
        return f"found no {kinds}{called} in namespace {question.namespace} (-A looks in all)"
    return f"found no {kinds}{called}"


class _Screen:
    def __init__(self, question: Question, arguments: argparse.Namespace) -> None:
        self._question, self._arguments = question, arguments
        self._console = Console(soft_wrap=True)
        self._shown: Report | None = None

    def show(self, report: Report) -> None:
        if self._arguments.output == "json":
            if self._arguments.unready:
                items = [item for item in report.items if item.state != State.READY]
                report = Report(items, report.warnings)
            # The standard encoder, as it escapes every character that a terminal would obey.
            indent = None if self._arguments.watch else 2
            print(json.dumps(msgspec.to_builtins(report), indent=indent), flush=True)
        else:
            self._console.print(Text("\n").join(self._lines(report)))
            for warning in _warnings(report):
                print(warning, file=sys.stderr)

    def update(self, report: Report) -> None:
        """Redraw a terminal. To a pipe, write only when something has changed."""
        console = self._console
        if console.is_terminal and self._arguments.output == "table":
            lines = [*(Text(warning, "red") for warning in _warnings(report)), *self._lines(report)]
            rows = [row for line in lines for row in line.wrap(console, console.width)]
            if len(rows) >= console.height:
                rows[console.height - 3 : -1] = [Text("...")]
            with console:  # One write, so that it does not flicker.
                console.clear()
                console.print(Text("\n").join(rows))
        elif report != self._shown:
            if self._shown and self._arguments.output == "table":
                console.print()
            self.show(report)
        self._shown = report

    def _lines(self, report: Report) -> Iterator[Text]:
        now = datetime.now(UTC)
        if not report.items:
            lines = [Text(_nothing(self._question))]
        elif self._question.name:
            lines = [line for item in report.items for line in (Text(), *view.details(item, now))]
            del lines[0]
        else:
            width = self._console.width if self._console.is_terminal else None
            lines = list(view.table(report, now, width, self._arguments.unready))
        for line in lines:
            line.rstrip()
            yield line


def _warnings(report: Report) -> list[str]:
    return [f"warning: {view.one_line(warning)}" for warning in report.warnings]
