"""What webhooks count, under controller-runtime's names where it has one."""

from functools import cache, partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

DECISIONS = ("allowed", "patched", "denied", "error")

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class AdmissionMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        counter, gauge = partial(Counter, registry=registry), partial(Gauge, registry=registry)
        prefix = "controller_runtime_webhook"
        self.requests = counter(f"{prefix}_requests", "Requests, by status.", ["webhook", "code"])
        self.in_flight = gauge(f"{prefix}_requests_in_flight", "Open requests.", ["webhook"])
        self.latency = Histogram(
            f"{prefix}_latency_seconds",
            "How long an answer takes.",
            ["webhook"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self.panics = counter(f"{prefix}_panics", "Handlers that raised an unexpected exception.")
        self.decisions = counter(
            "leadline_admission_decisions", "Reviews, by outcome.", ["webhook", "decision"]
        )
        self.certificate_reads = counter(
            "certwatcher_read_certificate", "Attempts to load a serving certificate."
        )
        self.certificate_errors = counter(
            "certwatcher_read_certificate_errors", "Failures to load or renew a certificate."
        )
        self.expiry = gauge(
            "leadline_certificate_expiry_timestamp_seconds",
            "When a certificate of the webhooks expires.",
            ["certificate"],
        )


class WebhookMetrics:
    """One webhook's series, looked up once and starting at zero."""

    def __init__(self, metrics: AdmissionMetrics, path: str) -> None:
        self.panics = metrics.panics
        self.in_flight = metrics.in_flight.labels(path)
        self._latency = metrics.latency.labels(path)
        self._decisions = {each: metrics.decisions.labels(path, each) for each in DECISIONS}
        self._requests = cache(partial(metrics.requests.labels, path))
        for code in (200, 500):
            self._requests(code)

    def record(self, code: int, decision: str, took: float) -> None:
        self._requests(code).inc()
        self._decisions[decision].inc()
        self._latency.observe(took)
