"""What `render` and `diff` share: one pass over each given resource, and a report of it."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Any

from controller.errors import UsageError
from controller.kube.objects import Object
from controller.preview.inputs import Declarations, read_objects
from controller.preview.sandbox import Sandbox, address_of
from controller.reconcile.outcome import Outcome, State
from controller.reconcile.reconciler import Reconciler
from controller.reconcile.wiring import wire
from controller.sdk.controller import Controller
from controller.sdk.operator import Operator, Shared
from controller.sdk.outcomes import Wait
from controller.terminal import printable

_HEADINGS = {State.STALLED: "is stalled", State.SUSPENDED: "is suspended"}


def note(text: str) -> None:
    print(f"leadline: {printable(text)}", file=sys.stderr)


def title_of(manifest: Object) -> str:
    return f"{manifest['kind']} {address_of(manifest)[2]}"


class Rehearsal:
    def __init__(self, operators: Sequence[Operator], paths: Sequence[str], namespace: str) -> None:
        """`namespace` is for the objects that name none."""
        self._operators = operators
        self.declarations = declarations = Declarations(
            [controller for operator in operators for controller in operator.controllers]
        )
        found = [given for path in paths for given in read_objects(path)]
        self.given = [declarations.placed(g, namespace) for g in found if declarations.kind_of(g)]
        unused = (f"{g['kind']} ({g['apiVersion']})" for g in found if not declarations.kind_of(g))
        for kind in dict.fromkeys(unused):
            note(f"skipping {kind}, which no controller uses")
        for (_, kind, key), count in Counter(map(address_of, self.given)).items():
            if count > 1:
                raise UsageError(printable(f"{kind} {key} is given {count} times"))
        self.passes = [(c, given) for given in self.given for c in declarations.reconciling(given)]
        if not self.passes:
            raise UsageError(f"there is nothing to reconcile: expected {declarations.expected()}")
        self._shared: dict[Shared[Any], Any] = {}
        self._reconcilers: dict[Controller[Any], Reconciler] = {}

    def wire(self, sandbox: Sandbox) -> None:
        for controller in dict(self.passes):
            wiring = wire(controller, self.declarations.controllers, sandbox.store_for)
            self._reconcilers[controller] = Reconciler(wiring, self._shared)

    async def run(self, sandbox: Sandbox, *, lifespans: bool) -> bool:
        """Says on standard error which resources did not get ready. False if one went wrong."""
        closed = [lifespan for operator in self._operators for lifespan in operator.lifespans]
        went_well = True
        async with AsyncExitStack() as stack:
            while lifespans and closed:
                lifespan = closed.pop(0)
                self._shared[lifespan] = await stack.enter_async_context(lifespan.open())
            for controller, given in self.passes:
                key = address_of(given)[2]
                outcome = await self._reconcilers[controller].reconcile(key, sandbox)
                went_well &= _report(title_of(given), outcome)
                if closed and isinstance(outcome.error, UsageError):
                    note("lifespan functions have not run; pass --lifespans if a step needs one")
        return went_well


def _report(title: str, outcome: Outcome) -> bool:
    waits = isinstance(outcome.error, Wait)
    if outcome.reason == "Deleted":
        note(f"{title} is being deleted")
    elif outcome.state != State.READY:
        heading = "is waiting" if waits else _HEADINGS.get(outcome.state, "has failed")
        detail = "" if outcome.message == outcome.reason else f": {outcome.message}"
        note(f"{title} {heading} ({outcome.reason}){detail}")
    return waits or outcome.state in (State.READY, State.SUSPENDED)
