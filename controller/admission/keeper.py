"""Certificates that look after themselves.

All replicas share the CA in one Secret, and each signs a serving certificate of its own with it.
Whether a CA is replaced because it is old or because the Secret was deleted, the order is the same:
the configurations trust both, then the replicas switch, and only then the old one is dropped.
"""

import base64
import math
from collections.abc import Mapping, Sequence
from datetime import timedelta

import anyio
import structlog
from anyio.abc import TaskStatus
from cryptography import x509

from controller.admission.authority import (
    Pair,
    new_authority,
    new_server,
    time_left,
    to_pem,
    unexpired_in,
)
from controller.admission.metrics import AdmissionMetrics
from controller.admission.registration import Registration
from controller.admission.tls import ServingCertificate
from controller.admission.watched import WatchedObject
from controller.kube.errors import ApiError, Conflict, Unreachable
from controller.queue.backoff import Backoff

log = structlog.get_logger()

# Each is replaced when a third of its life is left.
AUTHORITY_LIFETIME = timedelta(days=3 * 365)
SERVING_LIFETIME = timedelta(days=90)
# After a new CA is in the bundles: until every API server has read them, and every replica moved.
SWITCH_SECONDS = 10.0
DROP_SECONDS = 60.0
# An API server takes in a configuration through a watch of its own, a moment after the write.
REGISTER_SECONDS = 0.2
RETRY = Backoff(first=0.1, cap=10)


class Signer:
    """Keeps the serving certificate fresh, which takes no API server."""

    def __init__(self, serving: ServingCertificate, hosts: Sequence[str]) -> None:
        self._serving, self._hosts = serving, hosts
        self._renew_after = timedelta()  # What will be left of the CA's life by then.
        self.authority: Pair | None = None

    def sign_with(self, authority: Pair) -> None:
        pair = new_server(authority, self._hosts, SERVING_LIFETIME)
        self._serving.load(to_pem(pair.certificate), pair.key_pem)
        self.authority = authority
        self._renew_after = time_left(authority.certificate) - SERVING_LIFETIME * 2 / 3

    def renew_if_due(self) -> None:
        if self.authority and time_left(self.authority.certificate) < self._renew_after:
            self.sign_with(self.authority)


class CertificateKeeper:
    def __init__(
        self,
        secret: WatchedObject,
        labels: Mapping[str, str],
        registrations: Sequence[Registration],
        signer: Signer,
        metrics: AdmissionMetrics,
    ) -> None:
        self._secret, self._labels, self._registrations = secret, labels, registrations
        self._signer, self._metrics = signer, metrics
        self._newest: x509.Certificate | None = None
        self._trusted_since = math.inf
        self._changed = anyio.Event()
        for watched in (secret, *(registration.watched for registration in registrations)):
            watched.store.subscribers.append(lambda *_: self._changed.set())

    async def run(self, task_status: TaskStatus[None]) -> None:
        if await self._converge_with_retries():
            await anyio.sleep(REGISTER_SECONDS)
        task_status.started()
        while True:
            with anyio.move_on_after(SWITCH_SECONDS / 2):
                await self._changed.wait()
            await self._converge_with_retries()

    async def _converge_with_retries(self) -> bool:
        failures, reported = 0, ""
        while True:
            self._changed = anyio.Event()
            try:
                return await self._converge() or failures > 0
            except Conflict:
                pass  # Another replica was first, and the watch is about to bring its write.
            except (ApiError, Unreachable) as error:
                self._metrics.certificate_errors.inc()
                if str(error) != reported:
                    reported = str(error)
                    log.error("cannot keep the webhooks' certificates, retrying", error=reported)
            with anyio.move_on_after(RETRY.delay(failures)):
                await self._changed.wait()
            failures += 1

    async def _converge(self) -> bool:
        """Whether a configuration was written."""
        signer = self._signer
        signer.renew_if_due()
        authority, previous = await self._shared_authority()
        if authority.certificate != self._newest:
            self._newest, self._trusted_since = authority.certificate, math.inf
            self._metrics.expiry.labels("ca").set(self._newest.not_valid_after_utc.timestamp())
        trusted_for = anyio.current_time() - self._trusted_since
        in_use = (signer.authority or authority).certificate
        may_switch = trusted_for >= SWITCH_SECONDS or time_left(in_use) <= timedelta()
        if not signer.authority or (in_use != authority.certificate and may_switch):
            signer.sign_with(authority)
        trusted = [authority.certificate, in_use, *previous]
        wrote = [await r.ensure(trusted, trusted_for < DROP_SECONDS) for r in self._registrations]
        self._trusted_since = min(self._trusted_since, anyio.current_time())
        return any(wrote)

    async def _shared_authority(self) -> tuple[Pair, list[x509.Certificate]]:
        """The CA, and the one that it succeeded: a replica that is cut off may still use that."""
        stored = self._secret.read()
        data = {k: base64.b64decode(v) for k, v in ((stored or {}).get("data") or {}).items()}
        authority = Pair.parse(data.get("ca.crt", b""), data.get("ca.key", b""))
        if authority and time_left(authority.certificate) > AUTHORITY_LIFETIME / 3:
            return authority, unexpired_in(data.get("previous.crt", b""))

        previous = to_pem(authority.certificate) if authority else b""
        authority = new_authority(AUTHORITY_LIFETIME)
        data = {
            "ca.crt": to_pem(authority.certificate),
            "ca.key": authority.key_pem,
            "previous.crt": previous,
        }
        metadata = {**self._secret.key._asdict(), "labels": self._labels}
        blank = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}
        # The encoder writes bytes as base64.
        await self._secret.write((stored or blank) | {"data": {k: v for k, v in data.items() if v}})
        log.info("made a new CA for the webhooks", secret=str(self._secret.key))
        return authority, unexpired_in(previous)
