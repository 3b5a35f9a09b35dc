"""Connects the scope, the watches, the operators and the webhooks."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import anyio
import structlog
from prometheus_client import CollectorRegistry

from controller.kube.client import Client
from controller.kube.discovery import Discovery
from controller.runtime.gauges import Gauges
from controller.runtime.team import Commons, Team
from controller.sdk.operator import Operator, Shared
from controller.settings import ALL_NAMESPACES, OWN_NAMESPACE, Settings
from controller.telemetry.metrics import Metrics
from controller.telemetry.server import Probes
from controller.version import __version__
from controller.watch.scope import Scope
from controller.watch.selection import selected_namespaces
from controller.watch.watcher import WatchState
from controller.watch.watches import Watches

log = structlog.get_logger()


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
        self._settings, self._probes = settings, probes
        self._discovery = Discovery(client)
        self._watches = Watches(client, self._discovery, settings.watch_timeout)
        self._scope = scope = _scope_for(settings, client.credentials.namespace, self._watches)
        controllers = [controller for operator in operators for controller in operator.controllers]
        commons = Commons(
            settings, client, self._discovery, self._watches, Metrics(registry), shared, controllers
        )
        self._teams = [Team(o, commons, scope) for o in operators if o.controllers]
        self._runners = [runner for team in self._teams for runner in team.runners]
        self._gauges = Gauges(settings, client, self._watches, self._teams)
        registry.register(self._gauges)
        self._admission = None
        if any(operator.admission.webhooks for operator in operators):
            from controller.admission.service import AdmissionService

            client.turnstile.engaged = True
            store_for = partial(commons.store_for, scope)
            self._admission = AdmissionService(
                operators, settings, client, store_for, scope, shared, registry
            )

    async def run(self) -> None:
        log.info(
            "starting",
            version=__version__,
            controllers=[runner.controller.name for runner in self._runners],
            namespaces=",".join(self._scope.listed or ALL_NAMESPACES),
            namespace_selector=self._settings.namespace_selector or None,
        )
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._watches.run)
            tasks.start_soon(self._discovery.run)
            tasks.start_soon(self._gauges.measure_loop_lag)
            for team in self._teams:
                tasks.start_soon(team.run)
            await self._watches.wait_until_listed()
            self._name_missing_crds()
            if self._admission:
                await tasks.start(self._admission.run)
            if self._probes.unready == "starting":
                self._probes.unready = ""
                log.info("started")

    async def drain(self) -> None:
        self._probes.unready = "stopping"
        async with anyio.create_task_group() as tasks:
            if self._admission:
                tasks.start_soon(self._admission.drain)
            for team in self._teams:
                tasks.start_soon(team.stop)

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


def _scope_for(settings: Settings, own_namespace: str, watches: Watches) -> Scope:
    if settings.namespace_selector:
        return selected_namespaces(watches, settings.namespace_selector)
    if settings.namespaces == (ALL_NAMESPACES,):
        return Scope()
    names = (own_namespace if name == OWN_NAMESPACE else name for name in settings.namespaces)
    return Scope(tuple(dict.fromkeys(names)))
