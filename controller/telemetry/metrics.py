"""What passes count, under controller-runtime's names so that its dashboards work."""

from collections import Counter as Tally
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from prometheus_client import CollectorRegistry, Counter, Histogram

RESULTS = ("success", "error", "requeue", "requeue_after")

# Namespaces past this many share one label, which no namespace can be called.
MAX_LABELLED_NAMESPACES = 1000
OTHER_NAMESPACES = "_other"
# For cluster-scoped resources. Prometheus would drop an empty label, or put the operator's there.
CLUSTER_SCOPE = "_cluster"
MAX_REASONS = 5  # For each namespace and state.
MAX_REASON_LENGTH = 64
OTHER_REASONS = "_other"

_RECONCILE_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_QUEUE_BUCKETS = tuple(float(f"1e{power}") for power in range(-8, 4))


@dataclass(slots=True)
class TenantStats:
    results: Tally[str] = field(default_factory=Tally)
    waited: float = 0.0


class Metrics:
    """The instruments of one process."""

    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, help: str, *labels: str) -> Counter:
            return Counter(
                f"controller_runtime_{name}", help, ["controller", *labels], registry=registry
            )

        def queue_histogram(name: str, help: str) -> Histogram:
            labels = ["name", "controller"]
            return Histogram(name, help, labels, buckets=_QUEUE_BUCKETS, registry=registry)

        self.reconciles = counter("reconcile", "Passes, by result.", "result")
        self.errors = counter("reconcile_errors", "Passes that failed or stalled.")
        self.terminal_errors = counter("terminal_reconcile_errors", "Passes that stalled.")
        self.panics = counter("reconcile_panics", "Passes that ended in an unexpected exception.")
        self.timeouts = counter("reconcile_timeouts", "Passes that ran out of time.")
        self.reconcile_time = Histogram(
            "controller_runtime_reconcile_time_seconds",
            "How long a pass takes.",
            ["controller"],
            buckets=_RECONCILE_BUCKETS,
            registry=registry,
        )
        self.queue_time = queue_histogram(
            "workqueue_queue_duration_seconds", "How long a key waits for a worker."
        )
        self.work_time = queue_histogram(
            "workqueue_work_duration_seconds", "How long a worker holds a key."
        )


class ControllerMetrics:
    """One controller's series, which all start at zero."""

    def __init__(self, metrics: Metrics, controller: str) -> None:
        self._results = {r: metrics.reconciles.labels(controller, r) for r in RESULTS}
        self._errors = metrics.errors.labels(controller)
        self._reconcile_time = metrics.reconcile_time.labels(controller)
        self._queue_time = metrics.queue_time.labels(controller, controller)
        self._work_time = metrics.work_time.labels(controller, controller)
        self.terminal_errors = metrics.terminal_errors.labels(controller)
        self.panics = metrics.panics.labels(controller)
        self.timeouts = metrics.timeouts.labels(controller)
        self.tenants: dict[str, TenantStats] = {}

    def label_for(self, namespace: str) -> str:
        """A namespace keeps a label of its own once it has one, so that series never jumps."""
        if namespace not in self.tenants:
            if len(self.tenants) - (OTHER_NAMESPACES in self.tenants) >= MAX_LABELLED_NAMESPACES:
                namespace = OTHER_NAMESPACES
            self.tenants.setdefault(namespace, TenantStats())
        return namespace

    def record(self, namespace: str, result: str, waited: float, took: float) -> None:
        self._results[result].inc()
        if result == "error":
            self._errors.inc()
        self._reconcile_time.observe(took)
        self._work_time.observe(took)
        self._queue_time.observe(waited)
        tenant = self.tenants[self.label_for(namespace)]
        tenant.results[result] += 1
        tenant.waited += waited

    def keep_only(self, namespaces: Collection[str]) -> None:
        kept = {name: stats for name, stats in self.tenants.items() if name in namespaces}
        if OTHER_NAMESPACES in self.tenants and len(namespaces) > MAX_LABELLED_NAMESPACES:
            kept[OTHER_NAMESPACES] = self.tenants[OTHER_NAMESPACES]
        self.tenants = kept


def bounded_labels(namespaces: Iterable[str]) -> dict[str, str]:
    """For series that only troubled namespaces have. The first ones keep their names."""
    return {
        namespace: namespace if position < MAX_LABELLED_NAMESPACES else OTHER_NAMESPACES
        for position, namespace in enumerate(dict.fromkeys(namespaces))
    }


def bounded_reasons(unready: Tally[tuple[str, str, str]]) -> Tally[tuple[str, str, str]]:
    """Counts by namespace, state and reason, in which the stalled and the common keep theirs."""
    stalled_first = sorted((state != "stalled", namespace) for namespace, state, _ in unready)
    labels = bounded_labels(namespace for _, namespace in stalled_first)
    groups: dict[tuple[str, str], Tally[str]] = defaultdict(Tally)
    for (namespace, state, reason), count in sorted(unready.items()):
        groups[labels[namespace], state][reason[:MAX_REASON_LENGTH]] += count
    bounded = Tally[tuple[str, str, str]]()
    for (label, state), reasons in groups.items():
        for rank, (reason, count) in enumerate(reasons.most_common()):
            bounded[label, state, reason if rank < MAX_REASONS else OTHER_REASONS] += count
    return bounded
