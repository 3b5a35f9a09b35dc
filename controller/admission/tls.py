"""The serving certificate, which can change while connections are open."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import anyio
import structlog
from anyio.abc import TaskStatus
from cryptography import x509

from controller.admission.metrics import AdmissionMetrics
from controller.errors import LeadlineError

log = structlog.get_logger()

POLL_SECONDS = 1


class ServingCertificate:
    """Listen with `context`. Each handshake is handed on to the pair that was loaded last."""

    def __init__(self, metrics: AdmissionMetrics) -> None:
        self._metrics = metrics
        self.context = self._current = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.sni_callback = self._choose

    def load(self, chain: bytes, key: bytes) -> None:
        """Raises `ValueError` or `OSError`, and then changes nothing."""
        self._metrics.certificate_reads.inc()
        expiry = x509.load_pem_x509_certificate(chain).not_valid_after_utc
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with _as_file(chain) as chain_path, _as_file(key) as key_path:
            context.load_cert_chain(chain_path, key_path, password="")  # Never prompt for one.
        self._current = context
        self._metrics.expiry.labels("serving").set(expiry.timestamp())
        log.info("serving a webhook certificate", expires=expiry.isoformat())

    def _choose(self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        connection.context = self._current


@contextmanager
def _as_file(content: bytes) -> Iterator[str]:
    """`ssl` takes only paths. A pipe keeps the key off the disk, which may be read-only."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with os.fdopen(reader, "rb"):
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(content)
        yield f"/dev/fd/{reader}"


class CertificateFiles:
    """Follows `tls.crt` and `tls.key` in a folder that somebody else keeps."""

    def __init__(self, folder: Path, serving: ServingCertificate, metrics: AdmissionMetrics):
        self._folder, self._serving, self._metrics = folder, serving, metrics
        self._loaded: tuple[bytes, bytes] | None = None

    async def run(self, task_status: TaskStatus[None]) -> None:
        if problem := self._reload():
            raise LeadlineError(f"--webhook-cert-dir {self._folder}: {problem}")
        task_status.started()
        while True:
            await anyio.sleep(POLL_SECONDS)
            known, problem = problem, self._reload()
            if problem and problem != known:
                log.warning("keeping the last webhook certificate", error=problem)

    def _reload(self) -> str:
        try:
            pair = (self._folder / "tls.crt").read_bytes(), (self._folder / "tls.key").read_bytes()
            if pair != self._loaded:
                self._serving.load(*pair)
                self._loaded = pair
        except (ValueError, OSError) as error:
            self._metrics.certificate_errors.inc()
            return f"tls.crt and tls.key are not a certificate and its key in PEM: {error}"
        return ""
