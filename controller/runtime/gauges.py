"""The metrics that are read off the process's state when Prometheus asks."""

import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence

import anyio
from prometheus_client import Metric
from prometheus_client.registry import Collector
from prometheus_client.samples import Sample

from controller.kube.client import Client
from controller.queue.fair import Priority
from controller.reconcile.outcome import State
from controller.reconcile.runner import Runner
from controller.runtime.team import Team
from controller.settings import Settings
from controller.telemetry.metrics import CLUSTER_SCOPE, RESULTS, bounded_labels, bounded_reasons
from controller.version import __version__
from controller.watch.watcher import WatchState
from controller.watch.watches import Watches

LAG_PROBE_SECONDS = 0.25
LAG_WINDOW = 240  # Probes: a minute.

_FAMILIES = {
    "operator_info": ("gauge", "Always 1. Its labels give the version and the main settings."),
    "rest_client_requests": ("counter", "Requests to the API server."),
    "leader_election_master_status": ("gauge", "1 while this replica holds the Lease."),
    "controller_runtime_max_concurrent_reconciles": ("gauge", "Workers."),
    "controller_runtime_active_workers": ("gauge", "Workers that are in a pass."),
    "workqueue_depth": ("gauge", "Keys that wait for a worker."),
    "workqueue_adds": ("counter", "Keys queued."),
    "workqueue_retries": ("counter", "Keys queued again with backoff."),
    "workqueue_unfinished_work_seconds": ("gauge", "Summed age of the running passes."),
    "workqueue_longest_running_processor_seconds": ("gauge", "Age of the oldest running pass."),
    "leadline_reconcile": ("counter", "Passes, by namespace and result."),
    "leadline_queue_depth": ("gauge", "Keys that wait for a worker, by namespace."),
    "leadline_queue_wait_seconds": ("summary", "How long keys wait for a worker, by namespace."),
    "leadline_resources": ("gauge", "Resources, by namespace and state."),
    "leadline_unready_resources": ("gauge", "Unready resources, by namespace, state and reason."),
    "leadline_watches": ("gauge", "Watches, by resource and state."),
    "leadline_watch_restarts": ("counter", "Watches reopened after a failure."),
    "leadline_cache_objects": ("gauge", "Cached objects."),
    "leadline_namespace_forbidden": ("gauge", "1 for each kind that a namespace answers 403 for."),
    "leadline_shards_owned": ("gauge", "Shards that this replica holds."),
    "leadline_event_loop_lag_seconds": ("gauge", "The longest stall of the last minute."),
}

Row = tuple[str, Mapping[str, str], float]


class Gauges(Collector):
    def __init__(
        self, settings: Settings, client: Client, watches: Watches, teams: Sequence[Team]
    ) -> None:
        self._settings, self._client = settings, client
        self._watches = watches
        self._runners = [runner for team in teams for runner in team.runners]
        self._tenures = [team.tenure for team in teams if team.tenure]
        self._lags = deque([0.0], LAG_WINDOW)

    async def measure_loop_lag(self) -> None:
        while True:
            due = time.monotonic() + LAG_PROBE_SECONDS
            await anyio.sleep(LAG_PROBE_SECONDS)
            self._lags.append(max(0.0, time.monotonic() - due))

    def collect(self) -> Iterable[Metric]:
        families = {name: Metric(name, help, type) for name, (type, help) in _FAMILIES.items()}
        sources = [self._process(), self._watching(), self._leases()]
        sources += [rows(runner) for runner in self._runners for rows in (_queue, _tenants)]
        for rows in sources:
            for name, labels, value in rows:
                family = families.get(name) or families[name.rpartition("_")[0]]
                family.samples.append(Sample(name, dict(labels), value))
        return families.values()

    def _process(self) -> Iterator[Row]:
        settings = self._settings
        in_config_maps = any(runner.controller.in_config_maps for runner in self._runners)
        info = {
            "version": __version__,
            "CRD": str(not in_config_maps).lower(),
            "WATCH_NAMESPACE": ",".join(settings.namespaces),
            "METRICS_PORT": str(settings.monitoring_port),
            "FULL_RECONCILIATION_INTERVAL_S": f"{settings.resync:g}",
        }
        yield "operator_info", info, 1
        yield "leadline_event_loop_lag_seconds", {}, max(self._lags)
        host = self._client.credentials.server.authority
        for (method, code), count in self._client.answers.items():
            yield (
                "rest_client_requests_total",
                {"code": code, "method": method, "host": host},
                count,
            )

    def _leases(self) -> Iterator[Row]:
        for tenure in self._tenures:
            yield "leadline_shards_owned", {"name": tenure.layout.election}, len(tenure.terms)
            for shard in range(tenure.layout.shards):
                labels = {"name": tenure.layout.lease(shard)}
                yield "leader_election_master_status", labels, shard in tenure.terms

    def _watching(self) -> Iterator[Row]:
        states, cached = self._watches.states(), Counter[str]()
        for store in self._watches.stores:
            cached[store.kind.resource] += sum(store.counts().values())
        for resource, count in cached.items():
            labels = {"resource": resource}
            yield "leadline_cache_objects", labels, count
            yield "leadline_watch_restarts_total", labels, self._watches.restarts[resource]
            for state in WatchState:
                yield "leadline_watches", {**labels, "state": state}, states[resource, state]
        forbidden = [
            (watcher.namespace or "*", watcher.store.kind.resource)
            for watcher in self._watches.watchers()
            if watcher.state == WatchState.FORBIDDEN
        ]
        label_of = bounded_labels(sorted(namespace for namespace, _ in forbidden))
        for namespace, resource in {(label_of[name], resource) for name, resource in forbidden}:
            labels = {"namespace": namespace, "resource": resource, "verb": "list,watch"}
            yield "leadline_namespace_forbidden", labels, 1


def _queue(runner: Runner) -> Iterator[Row]:
    controller = {"controller": runner.controller.name}
    labels = {**controller, "name": runner.controller.name}
    ages = [time.monotonic() - started for started, _ in runner.running.values()]
    depths = Counter[Priority]()
    for priority, _, depth in runner.queue.ready.depths():
        depths[priority] += depth
    yield "controller_runtime_max_concurrent_reconciles", controller, runner.workers
    yield "controller_runtime_active_workers", controller, runner.queue.ready.working
    for priority in Priority:  # In controller-runtime, higher goes first and 0 is the default.
        yield "workqueue_depth", {**labels, "priority": str(-50 * priority)}, depths[priority]
    yield "workqueue_adds_total", labels, runner.queue.adds
    yield "workqueue_retries_total", labels, runner.queue.retries
    yield "workqueue_unfinished_work_seconds", labels, sum(ages)
    yield "workqueue_longest_running_processor_seconds", labels, max(ages, default=0)


def _tenants(runner: Runner) -> Iterator[Row]:
    metrics, states = runner.metrics, runner.states()
    metrics.keep_only(states)
    resources, depths = Counter[tuple[str, State]](), Counter[str]()
    unready = Counter[tuple[str, str, str]]()
    for namespace, counts in states.items():
        label = metrics.label_for(namespace)
        for (state, reason), count in counts.items():
            resources[label, state] += count
            if state != State.READY:
                unready[namespace, state, reason] = count
    for _, namespace, depth in runner.queue.ready.depths():
        if namespace in states:
            depths[metrics.label_for(namespace)] += depth

    def labels_for(namespace: str) -> dict[str, str]:
        return {"controller": runner.controller.name, "namespace": namespace or CLUSTER_SCOPE}

    for (namespace, state_name, reason), count in bounded_reasons(unready).items():
        labels = {**labels_for(namespace), "state": state_name, "reason": reason}
        yield "leadline_unready_resources", labels, count
    for namespace, stats in metrics.tenants.items():
        labels = labels_for(namespace)
        yield "leadline_queue_depth", labels, depths[namespace]
        yield "leadline_queue_wait_seconds_sum", labels, stats.waited
        yield "leadline_queue_wait_seconds_count", labels, stats.results.total()
        for result in RESULTS:
            yield "leadline_reconcile_total", {**labels, "result": result}, stats.results[result]
        for state in State:
            yield "leadline_resources", {**labels, "state": state}, resources[namespace, state]
