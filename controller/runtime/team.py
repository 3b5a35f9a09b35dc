"""One operator's controllers, and the Leases under which they run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import anyio

from controller.kube.client import Client
from controller.kube.discovery import Discovery
from controller.leases.board import Board
from controller.leases.layout import Layout
from controller.leases.tenure import Tenure
from controller.reconcile.events import EventRecorder
from controller.reconcile.live import LiveApi
from controller.reconcile.outcome import Superseded
from controller.reconcile.reconciler import Reconciler
from controller.reconcile.runner import Runner
from controller.reconcile.wiring import wire
from controller.sdk.controller import Controller
from controller.sdk.operator import Operator, Shared
from controller.settings import OWN_NAMESPACE, Settings
from controller.telemetry.metrics import ControllerMetrics, Metrics
from controller.watch.scope import Scope
from controller.watch.store import Source, Store
from controller.watch.watches import Watches

DRAIN_SECONDS = 20
HANDOVER_SECONDS = 1  # A successor is waiting, and will redo whatever is cut short.
FLUSH_EVENTS_SECONDS = 0.3


@dataclass
class Commons:
    """What all operators of a process share."""

    settings: Settings
    client: Client
    discovery: Discovery
    watches: Watches
    metrics: Metrics
    shared: Mapping[Shared[Any], Any]
    controllers: Sequence[Controller[Any]]

    def store_for(self, scope: Scope, source: Source, namespace: str) -> Store:
        own = self.client.credentials.namespace
        return self.watches.store(source, own if namespace == OWN_NAMESPACE else namespace or scope)


class Team:
    def __init__(self, operator: Operator, commons: Commons, scope: Scope) -> None:
        self._commons = commons
        self._events = EventRecorder(commons.client, self._check_tenure)
        self.tenure = tenure = _tenure_for(operator, commons)
        # A lone leader's standby caches everything, to take over at once. A shard caches its share.
        share = scope.narrowed(tenure.holds) if tenure and tenure.layout.shards > 1 else scope
        self.runners = [
            self._runner_for(controller, share if controller.stored_kind.namespaced else scope)
            for controller in operator.controllers
        ]
        if tenure:
            if share is not scope:
                tenure.on_gain.append(partial(share.joined, None))
                tenure.on_loss.append(partial(share.left, None))
            tenure.on_gain += (runner.sweep for runner in self.runners)
            tenure.on_loss += (runner.let_go for runner in self.runners)
            tenure.drains.append(self._drain)
        commons.discovery.listeners += (runner.sweep for runner in self.runners)

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._events.run)
            for runner in self.runners:
                tasks.start_soon(runner.run)
            if self.tenure:
                tasks.start_soon(self.tenure.run)

    async def stop(self) -> None:
        if self.tenure:
            self.tenure.withdraw()
        for runner in self.runners:
            runner.queue.pause()
        await self._drain(lambda namespace: True)
        with anyio.move_on_after(FLUSH_EVENTS_SECONDS):
            await self._events.flush()
        if self.tenure:
            await self.tenure.resign()

    async def _drain(self, leaving: Callable[[str], bool]) -> None:
        grace = HANDOVER_SECONDS if self.tenure else DRAIN_SECONDS
        async with anyio.create_task_group() as tasks:
            for runner in self.runners:
                tasks.start_soon(runner.drain, leaving, grace)

    def _runner_for(self, controller: Controller[Any], scope: Scope) -> Runner:
        commons = self._commons
        wiring = wire(controller, commons.controllers, partial(commons.store_for, scope))
        return Runner(
            Reconciler(wiring, commons.shared),
            self._api_for,
            self.tenure.may_start if self.tenure else lambda namespace: True,
            ControllerMetrics(commons.metrics, controller.name),
            commons.client.turnstile,
            commons.settings.workers,
            commons.settings.resync,
        )

    def _api_for(self, namespace: str) -> LiveApi:
        guard = partial(self._check_tenure, namespace)
        return LiveApi(self._commons.client, self._commons.discovery, self._events, guard)

    def _check_tenure(self, namespace: str) -> None:
        if self.tenure and not self.tenure.may_write(namespace):
            raise Superseded("the Lease may have lapsed")


def _tenure_for(operator: Operator, commons: Commons) -> Tenure | None:
    settings = commons.settings
    if not settings.leader_elect and settings.shards == 1:
        return None
    divisible = any(controller.stored_kind.namespaced for controller in operator.controllers)
    layout = Layout(f"{settings.instance}.{operator.name}", settings.shards if divisible else 1)
    board = Board(
        commons.client, commons.watches, settings.instance, layout.election, settings.lease_duration
    )
    return Tenure(board, layout, settings.lease_duration)
