"""All the webhooks of a process. Every replica serves them, with or without a Lease."""

from collections import Counter
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urlsplit

import anyio
import structlog
from anyio.abc import TaskStatus
from prometheus_client import CollectorRegistry

from controller.admission.authority import new_authority
from controller.admission.derived import Derivation
from controller.admission.keeper import AUTHORITY_LIFETIME, CertificateKeeper, Signer
from controller.admission.metrics import AdmissionMetrics
from controller.admission.registration import Registration
from controller.admission.reviewer import Reviewer
from controller.admission.server import WebhookServer
from controller.admission.tls import CertificateFiles, ServingCertificate
from controller.admission.watched import WatchedObject
from controller.errors import UsageError
from controller.kube import kinds
from controller.kube.client import Client
from controller.kube.credentials import in_pod
from controller.kube.objects import Key
from controller.manifests import webhooks as manifests
from controller.reconcile.reader import Catalog
from controller.reconcile.wiring import StoreFor, source_of
from controller.sdk.operator import Operator, Shared
from controller.sdk.select import Readable, as_select
from controller.settings import Settings
from controller.telemetry.server import listen
from controller.watch.scope import Scope

log = structlog.get_logger()

# A pod that is told to stop gets requests until its Service's endpoints have caught up.
LINGER_SECONDS = 5.0

# Loads a certificate, reports that it has started, and keeps the certificate current.
Upkeep: TypeAlias = Callable[..., Coroutine[Any, Any, None]]


class AdmissionService:
    def __init__(
        self,
        operators: Sequence[Operator],
        settings: Settings,
        client: Client,
        store_for: StoreFor,
        scope: Scope,
        shared: Mapping[Shared[Any], Any],
        registry: CollectorRegistry,
    ) -> None:
        self._operators = [operator for operator in operators if operator.admission.webhooks]
        self._settings, self._client, self._store_for = settings, client, store_for
        self._home = client.credentials.namespace
        self._metrics = AdmissionMetrics(registry)
        webhooks = [w for operator in self._operators for w in operator.admission.webhooks]
        path, count = Counter(webhook.path for webhook in webhooks).most_common(1)[0]
        if count > 1:
            raise UsageError(f"two webhooks have the path {path}; pass path=... to one")
        values: dict[Any, Any] = dict(shared)
        self._derivations = [
            Derivation(derived, catalog_of(derived.reads, store_for), values)
            for operator in self._operators
            for derived in operator.admission.derived
        ]
        reviewers = [
            Reviewer(
                w, catalog_of(w.reads, store_for), values, scope, self._home, settings.instance
            )
            for w in webhooks
        ]
        self._server = WebhookServer(reviewers, self._metrics)
        self._certificate = ServingCertificate(self._metrics)
        self._upkeep = self._choose_upkeep()
        self._upkeep_scope = anyio.CancelScope()

    async def run(self, *, task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED) -> None:
        """Has started once the API server can call the webhooks."""
        for derivation in self._derivations:
            derivation.start()
        listener = listen(
            self._settings.bind_address, self._settings.webhook_port, "--webhook-port"
        )
        try:
            await self._server.start(listener, self._certificate.context)
            with self._upkeep_scope:
                await self._upkeep(task_status)
            await anyio.sleep_forever()
        finally:
            with anyio.CancelScope(shield=True):
                await self._server.stop()

    async def drain(self) -> None:
        self._upkeep_scope.cancel()  # An uninstall may be under way: bring nothing back.
        self._server.leaving = True
        if in_pod():
            await anyio.sleep(LINGER_SECONDS)
        await self._server.stop()

    def _choose_upkeep(self) -> Upkeep:
        settings, home = self._settings, self._home
        if settings.webhook_cert_dir:
            folder = Path(settings.webhook_cert_dir)
            return CertificateFiles(folder, self._certificate, self._metrics).run
        if not (settings.webhook_url or settings.webhook_service or in_pod()):
            return self._serve_unregistered
        secret_key = Key(home, manifests.authority_secret_name(settings))
        return CertificateKeeper(
            WatchedObject(self._client, self._store_for, kinds.Secret, secret_key),
            manifests.own_labels(settings),
            [each for operator in self._operators for each in self._registrations_of(operator)],
            Signer(self._certificate, self._hosts()),
            self._metrics,
        ).run

    def _registrations_of(self, operator: Operator) -> Iterable[Registration]:
        settings = self._settings
        key = Key("", manifests.configuration_name(operator, settings, self._home))
        wanted = {
            each["kind"]: each for each in manifests.webhooks_for([operator], settings, self._home)
        }
        for kind in manifests.kept_kinds(operator, settings):
            watched = WatchedObject(self._client, self._store_for, kind, key)
            yield Registration(watched, wanted.get(kind.name), manifests.registers_itself(settings))

    def _hosts(self) -> list[str]:
        if host := urlsplit(self._settings.webhook_url).hostname:
            return [host]
        service, home = manifests.service_name(self._settings), self._home
        return [f"{service}.{home}.svc", f"{service}.{home}", service]

    async def _serve_unregistered(self, task_status: TaskStatus[None]) -> None:
        signer = Signer(self._certificate, ["localhost", "127.0.0.1"])
        signer.sign_with(new_authority(AUTHORITY_LIFETIME))
        log.warning(
            "the webhooks are not registered, so the API server will not call them",
            fix=f"--webhook-url https://127.0.0.1:{self._settings.webhook_port}",
        )
        task_status.started()


def catalog_of(reads: Iterable[Readable], store_for: StoreFor) -> Catalog:
    catalog = Catalog()
    for select in map(as_select, reads):
        catalog.add(select.kind, store_for(source_of(select), select.namespace))
    return catalog
