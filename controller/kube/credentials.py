"""Where the API server is and who we are, kept fresh while tokens and certificates rotate."""

import ipaddress
import logging
import os
import ssl
import time
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path

import anyio
import structlog
from yarl import URL

from controller.errors import LeadlineError
from controller.kube.loaders import config_package, scratch_folder

log = structlog.get_logger()

RELOAD_SECONDS = 60
RETRY_SECONDS = 5
PLUGIN_TIMEOUT_SECONDS = 30
_POD_NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")

# The loaders log what they then raise.
logging.getLogger("kubernetes_asyncio").setLevel(logging.CRITICAL)


class CredentialsError(LeadlineError):
    """There is no usable kubeconfig or service account."""


@dataclass
class _Configuration:
    """The attributes that kubernetes_asyncio's loaders fill in."""

    host: str = ""
    api_key: dict[str, str] = field(default_factory=dict)
    ssl_ca_cert: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    verify_ssl: bool = True
    tls_server_name: str | None = None
    proxy: str | None = None


def in_pod() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ


class Credentials:
    """From `kubeconfig`, else $KUBECONFIG, else the pod's service account, else ~/.kube/config."""

    server: str
    namespace: str
    authorization: str | None
    tls: ssl.SSLContext
    tls_server_name: str | None
    proxy: str | None

    def __init__(self, kubeconfig: str | Path | None = None, context: str | None = None) -> None:
        default = "" if in_pod() else "~/.kube/config"
        self._kubeconfig = str(kubeconfig or os.environ.get("KUBECONFIG") or default)
        self._context = context
        self._tls_inputs: object = None
        self._lock = anyio.Lock()
        self.refresh_at = 0.0
        self.generation = 0

    async def load(self) -> None:
        try:
            with anyio.fail_after(PLUGIN_TIMEOUT_SECONDS):
                await self._load()
        except Exception as error:  # The loaders raise whatever a malformed file makes them.
            origin = self._kubeconfig or "the pod's service account"
            cause = "its plugin did not answer" if isinstance(error, TimeoutError) else error
            cause = " ".join(str(cause).split())
            raise CredentialsError(f"cannot load credentials from {origin}: {cause}") from None

    async def refresh(self, stale_generation: int) -> None:
        """Reload once for all who used that generation. A failure keeps the old credentials."""
        async with self._lock:
            if self.generation != stale_generation:
                return
            try:
                await self.load()
            except CredentialsError as error:
                log.warning("keeping the old credentials", error=str(error))
                self.refresh_at = time.monotonic() + RETRY_SECONDS
            self.generation += 1

    async def _load(self) -> None:
        loaded = _Configuration()
        lifetime: float = RELOAD_SECONDS
        if self._kubeconfig:
            paths = self._kubeconfig.split(os.pathsep)
            if not any(Path(path).expanduser().exists() for path in paths):
                raise FileNotFoundError("there is no such file; set KUBECONFIG")
            with scratch_folder() as folder:
                loader = await config_package().load_kube_config(
                    self._kubeconfig, self._context, loaded, temp_file_path=folder
                )
                self._load_tls(loaded)
            # Switching kubectl to another context must not move a running operator.
            self._context = loader.current_context["name"]
            namespace = loader.current_context["context"].get("namespace") or "default"
            if expiry := getattr(loader, "exec_plugin_expiry", None):
                lifetime = max(1.0, (expiry.timestamp() - time.time()) * 0.8)
        else:
            config_package().load_incluster_config(loaded, try_refresh_token=False)
            namespace = _POD_NAMESPACE_FILE.read_text().strip()
            self._load_tls(loaded)
        self.server = loaded.host
        self.namespace = os.environ.get("POD_NAMESPACE") or namespace
        self.authorization = loaded.api_key.get("BearerToken", "").strip() or None
        self.tls_server_name = loaded.tls_server_name
        self.proxy = loaded.proxy or proxy_for(URL(loaded.host))
        self.refresh_at = time.monotonic() + lifetime

    def _load_tls(self, loaded: _Configuration) -> None:
        files = (loaded.ssl_ca_cert, loaded.cert_file, loaded.key_file)
        inputs = (loaded.verify_ssl, [file and Path(file).read_bytes() for file in files])
        if inputs == self._tls_inputs:  # A new context would abandon the pooled connections.
            return
        tls = ssl.create_default_context(cafile=loaded.ssl_ca_cert)
        # Older cluster CAs lack the key identifiers that Python 3.13 demands.
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if loaded.cert_file:
            tls.load_cert_chain(loaded.cert_file, loaded.key_file)
        if not loaded.verify_ssl:
            tls.check_hostname = False
            tls.verify_mode = ssl.CERT_NONE
        self.tls, self._tls_inputs = tls, inputs


def proxy_for(server: URL) -> str | None:
    """The proxy that a Go client would choose: none for loopback, and NO_PROXY may hold CIDRs."""
    proxies = urllib.request.getproxies_environment()
    host = server.host or ""
    if host == "localhost" or urllib.request.proxy_bypass(f"{host}:{server.port}"):
        return None
    exempt = ["127.0.0.0/8", "::1", *proxies.get("no", "").split(",")]
    return None if any(_within(host, entry) for entry in exempt) else proxies.get(server.scheme)


def _within(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network.strip(), strict=False)
    except ValueError:
        return False
