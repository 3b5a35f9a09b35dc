"""One pass over one key."""

import asyncio
import math
from collections.abc import Callable, Mapping
from typing import Any

import anyio
import structlog

import controller.marks as marks
from controller.errors import LeadlineError
from controller.kube.objects import Key, Manifest
from controller.reconcile.api import Api
from controller.reconcile.blocking import call
from controller.reconcile.callbacks import Callbacks
from controller.reconcile.child import Owner
from controller.reconcile.children import Children
from controller.reconcile.completeness import declared_everything
from controller.reconcile.context import Context
from controller.reconcile.outcome import (
    MAX_MESSAGE_LENGTH,
    Outcome,
    PassTimeout,
    State,
    Superseded,
    outcome_of,
)
from controller.reconcile.ownership import RESOURCE_EXISTS
from controller.reconcile.primary import Primary
from controller.reconcile.status import conditions_in, status_patch
from controller.reconcile.wiring import Wiring
from controller.sdk.operator import Shared
from controller.sdk.outcomes import Unfinished
from controller.sdk.select import has_labels
from controller.telemetry.logs import LogContext, current_pass
from controller.telemetry.redaction import Redactor
from controller.watch.entry import Entry

log = structlog.get_logger()


class Reconciler:
    """A controller's passes, and the little that is remembered between them."""

    def __init__(self, wiring: Wiring, shared: Mapping[Shared[Any], Any]) -> None:
        self.wiring = wiring
        self.shared = shared
        self.callbacks = Callbacks(wiring.controller)
        # The state, reason and message of whatever was not ready after its last pass.
        self.troubles: dict[Key, tuple[State, str, str]] = {}

    async def reconcile(
        self,
        key: Key,
        api: Api,
        pass_id: str = "",
        before_status: Callable[[Key], None] = lambda key: None,
    ) -> Outcome:
        """Never raises, but when cancelled."""
        redactor = Redactor()
        fields = {
            "controller": self.wiring.controller.name,
            **key._asdict(),
            "reconcile_id": pass_id,
        }
        token = current_pass.set(LogContext(fields, redactor))
        try:
            return await _Pass(self, key, api, redactor).run(before_status)
        except Exception as error:  # Whatever one object does to us, the worker goes on.
            log.exception("failed")
            return outcome_of(error)
        finally:
            current_pass.reset(token)

    def drop(self, gone: Callable[[str], bool]) -> None:
        self.callbacks.drop(gone)
        self.troubles = {k: v for k, v in self.troubles.items() if not gone(k.namespace)}


class _Pass:
    def __init__(self, reconciler: Reconciler, key: Key, api: Api, redactor: Redactor) -> None:
        self.reconciler, self.key, self.api, self.redactor = reconciler, key, api, redactor
        self.wiring = reconciler.wiring
        self.controller = self.wiring.controller
        self.entry = self.wiring.primary.get(key)
        last_known = self.entry or reconciler.callbacks.delivered.get(key)
        self.stored: Manifest = last_known.decode() if last_known else {"metadata": {}}
        self.primary = Primary(self.wiring, api, key, self.stored)
        self.children = Children(
            Owner(self.wiring, key, self.stored["metadata"].get("uid", "")), api
        )
        self.ctx = Context(self.children, api, reconciler.shared, redactor)
        self.entity: Any = None
        self.reports_status = self.controller.writes_status and self.entry is not None

    async def run(self, before_status: Callable[[Key], None]) -> Outcome:
        outcome = await self._attempt()
        self._tidy(outcome)
        reported_before = self._last_report()
        wrote_status = False
        if self.reports_status and outcome.reportable:
            try:
                wrote_status = await self._write_status(outcome, before_status)
            except Exception as error:
                outcome = self._tidy(outcome_of(error))
        if outcome.state == State.READY:
            outcome.requeue_after = self.ctx.requeue_seconds
        if not isinstance(outcome.error, Superseded):
            self._announce(outcome, reported_before, wrote_status)
        return outcome

    async def _attempt(self) -> Outcome:
        try:
            with anyio.move_on_after(self.controller.timeout):
                return await (self._present(self.entry) if self.entry else self._absent())
            raise PassTimeout(f"the pass took more than {self.controller.timeout:g} s")
        except Exception as error:
            return outcome_of(error)
        except asyncio.CancelledError as error:
            if anyio.current_effective_deadline() == -math.inf or _task_is_cancelled():
                raise
            # A step awaited something that was cancelled. That must not end the worker.
            return outcome_of(RuntimeError(repr(error)))

    async def _present(self, entry: Entry) -> Outcome:
        controller, metadata = self.controller, self.stored["metadata"]
        self.redactor.note({**self.stored, "kind": controller.stored_kind.name})
        if "deletionTimestamp" in metadata:
            if controller.cleanup and controller.finalizer in metadata.get("finalizers", ()):
                if "orphan" in metadata["finalizers"]:
                    raise Superseded("the garbage collector has yet to release the children")
                self.entity = controller.decode(entry.decode())
                await call(controller.cleanup, self.entity, self.ctx)
                await self.primary.set_finalizer(False)
            self.reports_status = False
            return Outcome(State.READY, "Deleted")
        if metadata.get("annotations", {}).get(marks.SUSPEND, "").lower() == "true":
            return Outcome(
                State.SUSPENDED, "Suspended", f"paused by the annotation {marks.SUSPEND}"
            )
        # From a copy of its own, so that a step cannot change what the status is compared with.
        self.entity = controller.decode(entry.decode())
        if controller.finalizer:
            await self.primary.set_finalizer(True)
        self.children.look_before_creating = self._last_report()[0] == RESOURCE_EXISTS
        if controller.has_callbacks:
            await self.reconciler.callbacks.present(entry, self.entity, self.ctx)
        else:
            await self._run_steps()
        return Outcome(State.READY, "Succeeded")

    async def _run_steps(self) -> None:
        steps = self.controller.steps
        for position, step in enumerate(steps):
            try:
                await call(step, self.entity, self.ctx)
            except Unfinished as stop:
                if declared_everything(stop, steps[position:]):
                    await self.children.prune()
                raise
        await self.children.prune()

    async def _absent(self) -> Outcome:
        """Deleted, or no longer selected by the label filter. Only the server can tell which."""
        callbacks, unfiltered = self.reconciler.callbacks, self.wiring.unfiltered
        has_unreferenced = bool(self.children.unwanted(only_unreferenced=True))
        doubtful = self.controller.stored_labels and (
            self.key in callbacks.delivered or (unfiltered and unfiltered.get(self.key))
        )
        found = None
        if has_unreferenced or doubtful:
            found = await self.api.get(self.wiring.primary.kind, self.key)
        if found and has_labels(found["metadata"].get("labels", {}), self.controller.stored_labels):
            raise Superseded("the cache is behind")
        if found and self.stored["metadata"].get("uid") in (None, found["metadata"]["uid"]):
            callbacks.delivered.pop(self.key, None)
            await Primary(self.wiring, self.api, self.key, found).set_finalizer(False)
        else:
            await callbacks.gone(self.key, self.ctx)
            if has_unreferenced:  # The garbage collector sees to the others.
                await self.children.prune(only_unreferenced=True)
        return Outcome(State.READY, "Deleted")

    def _tidy(self, outcome: Outcome) -> Outcome:
        outcome.message = self.redactor.scrub(outcome.message)[:MAX_MESSAGE_LENGTH]
        return outcome

    def _last_report(self) -> tuple[str, str]:
        """The reason and message that the resource's owner has last been given."""
        if self.controller.resource and self.controller.writes_status:
            field = self.controller.resource.DEFINITION.conditions_field
            ready = conditions_in(self.stored.get("status"), field).get("Ready", {})
            return ready.get("reason", ""), ready.get("message", "")
        return self.reconciler.troubles.get(self.key, (State.READY, "Succeeded", ""))[1:]

    async def _write_status(self, outcome: Outcome, before: Callable[[Key], None]) -> bool:
        assert self.controller.resource
        if self.controller.summary and self.entity is not None:
            self.controller.summary(self.entity, outcome)
        field = self.controller.resource.DEFINITION.conditions_field
        reported = getattr(self.entity, "status", None)
        if patch := status_patch(self.stored, field, outcome, reported, self.redactor.scrub_fields):
            before(self.key)
            await self.primary.patch_status(patch)
        return bool(patch)

    def _announce(self, outcome: Outcome, before: tuple[str, str], wrote_status: bool) -> None:
        """Logs and Events mark transitions. The same outcome again is worth neither."""
        troubles, ready = self.reconciler.troubles, outcome.state == State.READY
        trouble = None if ready else (outcome.state, outcome.reason, outcome.message)
        is_news = troubles.pop(self.key, None) != trouble
        if trouble:
            troubles[self.key] = trouble
        alarming = outcome.failed or outcome.state == State.STALLED
        unreported = (outcome.reason, outcome.message) != before and (is_news or wrote_status)
        if self.entry and outcome.reportable and unreported:
            if alarming:
                self.ctx.event(outcome.reason, outcome.message, warning=True)
            elif ready and outcome.reason == "Succeeded":
                kind = self.controller.stored_kind.name
                self.ctx.event("Synced", f"{kind} synced successfully")

        writes = self.children.writes + wrote_status
        details = {"reason": outcome.reason, "writes": writes}
        if outcome.message:
            details["message"] = outcome.message
        if not (is_news or writes):
            log.debug(outcome.state.value, **details)
        elif outcome.failed:
            is_bug = not isinstance(outcome.error, LeadlineError)
            log.error("failed", **details, exc_info=outcome.error if is_bug else None)
        else:
            (log.warning if alarming else log.info)(outcome.state.value, **details)


def _task_is_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0
