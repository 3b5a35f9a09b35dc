"""Connects watches, Leases, controllers and webhooks."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import partial
from typing import Any

import anyio
import structlog
from prometheus_client import CollectorRegistry

from controller.kube.client import Client
from controller.kube.discovery import Discovery
from controller.leases.tenure import Tenure
from controller.reconcile.events import EventRecorder
from controller.reconcile.live import LiveApi
from controller.reconcile.outcome import Superseded
from controller.reconcile.reconciler import Reconciler
from controller.reconcile.runner import Runner
from controller.reconcile.wiring import wire
from controller.runtime.gauges import Gauges
from controller.sdk.controller import Controller
from controller.sdk.operator import Operator, Shared
from controller.settings import ALL_NAMESPACES, OWN_NAMESPACE, Settings
from controller.telemetry.metrics import ControllerMetrics, Metrics
from controller.telemetry.server import Probes
from controller.version import __version__
from controller.watch.scope import Scope
from controller.watch.selection import selected_namespaces
from controller.watch.store import Source, Store
from controller.watch.watcher import WatchState
from controller.watch.watches import Watches

log = structlog.get_logger()

DRAIN_SECONDS = 20
# A successor is waiting, and will redo whatever is cut short.
HANDOVER_SECONDS = 1
FLUSH_EVENTS_SECONDS = 0.3


class Manager:
    def __init__(
        self,
        operators: Sequence[Operator],
        settings: Settings,
        client: Client,
        shared: Mapping[Shared[Any], Any],
        registry: CollectorRegistry,
        probes: Probes,
    ) -> None:
        self._settings, self._client, self._probes = settings, client, probes
        self._discovery = Discovery(client)
        self._watches = Watches(client, self._discovery, settings.watch_timeout)
        self._scope = self._build_scope()
        self._events = EventRecorder(client, self._check_tenure)
        controllers = [controller for operator in operators for controller in operator.controllers]
        self._tenure = Tenure()
        metrics = Metrics(registry)
        self._runners = [
            Runner(
                Reconciler(wire(c, controllers, partial(self._store_for, c)), shared),
                self._api_for,
                self._tenure.may_start,
                ControllerMetrics(metrics, c.name),
                settings.workers,
                settings.resync,
            )
            for c in controllers
        ]
        self._discovery.listeners.append(self._sweep)
        self._gauges = Gauges(settings, client, self._watches, self._runners)
        registry.register(self._gauges)
        self._admission = None
        if any(operator.admission.webhooks for operator in operators):
            from controller.admission.service import AdmissionService

            self._admission = AdmissionService(
                operators, settings, client, self._store_in_scope, self._scope, shared, registry
            )

    async def run(self) -> None:
        log.info(
            "starting",
            version=__version__,
            controllers=[runner.controller.name for runner in self._runners],
            namespaces=",".join(self._scope.listed or ALL_NAMESPACES),
            namespace_selector=self._settings.namespace_selector or None,
        )
        parts: list[Callable[[], Coroutine[Any, Any, None]]] = [
            self._watches.run,
            self._discovery.run,
            self._events.run,
            self._gauges.measure_loop_lag,
            self._tenure.run,
            *(runner.run for runner in self._runners),
        ]
        async with anyio.create_task_group() as tasks:
            for part in parts:
                tasks.start_soon(part)
            await self._watches.wait_until_listed()
            self._name_missing_crds()
            if self._admission:
                await tasks.start(self._admission.run)
            if self._probes.unready == "starting":
                self._probes.unready = ""
                log.info("started")

    async def drain(self) -> None:
        self._probes.unready = "stopping"
        grace = HANDOVER_SECONDS if self._settings.leader_elect else DRAIN_SECONDS
        async with anyio.create_task_group() as tasks:
            if self._admission:
                tasks.start_soon(self._admission.drain)
            for runner in self._runners:
                runner.queue.pause()
            async with anyio.create_task_group() as draining:
                for runner in self._runners:
                    draining.start_soon(runner.drain, lambda _: True, grace)
            with anyio.move_on_after(FLUSH_EVENTS_SECONDS):
                await self._events.flush()

    def _build_scope(self) -> Scope:
        if self._settings.namespace_selector:
            return selected_namespaces(self._watches, self._settings.namespace_selector)
        if self._settings.namespaces == (ALL_NAMESPACES,):
            return Scope()
        return Scope(tuple(dict.fromkeys(map(self._resolve, self._settings.namespaces))))

    def _resolve(self, namespace: str) -> str:
        return self._client.credentials.namespace if namespace == OWN_NAMESPACE else namespace

    def _store_in_scope(self, source: Source, namespace: str) -> Store:
        return self._watches.store(source, self._resolve(namespace) or self._scope)

    def _store_for(self, controller: Controller[Any], source: Source, namespace: str) -> Store:
        return self._store_in_scope(source, namespace)

    def _api_for(self, namespace: str) -> LiveApi:
        guard = partial(self._check_tenure, namespace)
        return LiveApi(self._client, self._discovery, self._events, guard)

    def _check_tenure(self, namespace: str) -> None:
        if not self._tenure.may_write(namespace):
            raise Superseded("the Lease may have lapsed")

    def _sweep(self) -> None:
        for runner in self._runners:
            runner.sweep()

    def _name_missing_crds(self) -> None:
        absent = {w.store for w in self._watches.watchers() if w.state == WatchState.NOT_SERVED}
        for runner in self._runners:
            if runner.wiring.primary in absent:
                log.warning(
                    "waiting for a CRD",
                    controller=runner.controller.name,
                    resource=runner.controller.stored_kind.resource,
                    fix="leadline manifests [APP] --only crds | kubectl apply --server-side -f -",
                )
