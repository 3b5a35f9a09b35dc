"""Runs steps with no cluster and records what they do."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from controller.errors import LeadlineError, UsageError
from controller.kube.kind import Kind
from controller.kube.objects import Key, Manifest, Object, timestamp
from controller.loader import load_operators
from controller.preview.healthy import healthy_status
from controller.preview.inputs import Declarations, as_object
from controller.preview.sandbox import RecordedEvent, Sandbox, address_of
from controller.reconcile.outcome import State
from controller.reconcile.reconciler import Reconciler
from controller.reconcile.wiring import wire
from controller.sdk.controller import Controller
from controller.sdk.operator import Operator, Shared
from controller.sdk.resource import Resource, kind_of
from controller.settings import Settings
from controller.watch.scope import Scope

Given: TypeAlias = Manifest | Resource


@dataclass(frozen=True)
class RecordedPass:
    state: State
    reason: str
    message: str
    requeue_after: float | None
    status: Manifest
    """The resource's status after the pass."""
    applied: list[Object]
    """Every child that the pass applied, changed or not."""
    patched: list[Object]
    pruned: list[Object]
    events: list[RecordedEvent]


class Recording:
    """An operator on a cluster in memory, which validates nothing and collects no garbage.

    Objects that name no namespace go to `namespace`. `values` stand in for what the lifespan
    functions would yield. Every kind that a controller declares is served, as are the API groups
    in `with_groups`, except those in `without_groups`.
    """

    def __init__(
        self,
        app: Operator | str | Path,
        *,
        namespace: str = "default",
        values: Mapping[Shared[Any], Any] | None = None,
        with_groups: Iterable[str] = (),
        without_groups: Iterable[str] = (),
    ) -> None:
        operators = [app] if isinstance(app, Operator) else load_operators(str(app), Settings())
        controllers = [controller for operator in operators for controller in operator.controllers]
        self._namespace = namespace
        self._declarations = Declarations(controllers)
        serves = self._declarations.assuming(with_groups, without_groups)
        self._sandbox = Sandbox(serves, namespace, Scope(), healthy=False)
        self._reconcilers = {
            c: Reconciler(wire(c, controllers, self._sandbox.store_for), values or {})
            for c in controllers
        }

    def put(self, given: Given) -> Object:
        """Create or replace an object for steps to find. Without a status, it keeps its old one."""
        placed = self._placed(given)
        if old := self._sandbox.objects.get(address_of(placed)):
            kept = {
                n: v for n, v in old["metadata"].items() if n in ("finalizers", "managedFields")
            }
            placed["metadata"] = kept | placed["metadata"]
            placed.setdefault("status", old.status)
        return self._sandbox.put(placed)

    def get(self, kind: Kind | type[Resource], name: str, namespace: str = "") -> Object | None:
        kind = kind_of(kind)
        key = Key((namespace or self._namespace) if kind.namespaced else "", name)
        return self._sandbox.objects.get((kind.group, kind.name, key))

    def roll_out(self) -> None:
        """Make every workload available, every Job complete and every claim bound."""
        for stored in list(self._sandbox.objects.values()):
            if stored and (status := healthy_status(stored)):
                self._sandbox.put({**stored, "status": status})

    async def reconcile(self, resource: Given, *, controller: str = "") -> RecordedPass:
        """Put a resource and make one pass over it. A bug in a step is raised, not retried."""
        stored = self.put(resource)
        return await self._pass(self._controller_for(stored, controller), stored)

    async def delete(self, resource: Given, *, controller: str = "") -> RecordedPass:
        """Delete a resource. The pass is the one that runs `finalize`, or else `on_delete`."""
        address = address_of(self._placed(resource))
        stored = self._sandbox.objects.get(address)
        if stored is None:
            raise UsageError(f"there is no {address[1]} {address[2]} to delete")
        chosen = self._controller_for(stored, controller)
        finalized = None
        if chosen.finalizer in stored["metadata"].get("finalizers", ()):
            metadata = {**stored["metadata"], "deletionTimestamp": timestamp()}
            finalized = await self._pass(
                chosen, self._sandbox.put({**stored, "metadata": metadata})
            )
            if finalized.state != State.READY:
                return finalized
        self._sandbox.remember(address, None)
        gone = await self._pass(chosen, stored)
        return finalized or gone

    def _placed(self, given: Given) -> Object:
        manifest = msgspec.json.decode(msgspec.json.encode(given))
        if isinstance(given, Resource):
            metadata = {name: value for name, value in manifest["metadata"].items() if value}
            manifest.update(apiVersion=given.KIND.api_version, kind=given.KIND.name)
            manifest["metadata"] = metadata
        return self._declarations.placed(as_object(manifest, "the object"), self._namespace)

    def _controller_for(self, stored: Object, name: str) -> Controller[Any]:
        found = [c for c in self._declarations.reconciling(stored) if name in ("", c.name)]
        if len(found) > 1:
            raise UsageError(f"pass controller=..., one of {[c.name for c in found]}")
        if not found:
            raise UsageError(f"no controller takes it: expected {self._declarations.expected()}")
        return found[0]

    async def _pass(self, controller: Controller[Any], resource: Object) -> RecordedPass:
        sandbox, address = self._sandbox, address_of(resource)
        sandbox.writes, sandbox.events = {}, []
        outcome = await self._reconcilers[controller].reconcile(address[2], sandbox)
        error = outcome.error
        if error and (isinstance(error, UsageError) or not isinstance(error, LeadlineError)):
            raise error
        writes = sandbox.writes.values()
        return RecordedPass(
            outcome.state,
            outcome.reason,
            outcome.message,
            outcome.requeue_after,
            (sandbox.objects[address] or resource).status,
            applied=[write.applied for write in writes if write.applied],
            patched=[write.after for write in writes if write.after and not write.applied],
            pruned=[write.before for write in writes if write.before and not write.after],
            events=sandbox.events,
        )
