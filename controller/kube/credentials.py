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
from controller.kube.route import Route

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

    route: Route
    namespace: str

    def __init__(self, kubeconfig: str | Path | None = None, context: str | None = None) -> None:
        default = "" if in_pod() else "~/.kube/config"
        self._kubeconfig = str(kubeconfig or os.environ.get("KUBECONFIG") or default)
        self._context = context
        self._lock = anyio.Lock()
        self.refresh_at = 0.0
        self.generation = 0

    @property
    def server(self) -> URL:
        return self.route.server.with_user(None)

    async def load(self) -> None:
        try:
            with anyio.fail_after(PLUGIN_TIMEOUT_SECONDS):
                await self._load()
        except Exception as error:  # The loaders raise whatever a malformed file makes them.
            origin = self._kubeconfig or "the pod's service account"
            cause = "its plugin did not answer" if isinstance(error, TimeoutError) else error
            cause = " ".join(str(cause).split())
            raise CredentialsError(f"cannot load credentials from {origin}: {cause}") from None

    async def current(self) -> int:
        """Reload if that is due, and return the generation."""
        if time.monotonic() > self.refresh_at:
            await self.refresh(self.generation)
        return self.generation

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
                route = _route_from(loaded)
            # Switching kubectl to another context must not move a running operator.
            self._context = loader.current_context["name"]
            namespace = loader.current_context["context"].get("namespace") or "default"
            if expiry := getattr(loader, "exec_plugin_expiry", None):
                lifetime = max(1.0, (expiry.timestamp() - time.time()) * 0.8)
        else:
            config_package().load_incluster_config(loaded, try_refresh_token=False)
            namespace = _POD_NAMESPACE_FILE.read_text().strip()
            route = _route_from(loaded)
        self.route = route
        self.namespace = os.environ.get("POD_NAMESPACE") or namespace
        self.refresh_at = time.monotonic() + lifetime


def _route_from(loaded: _Configuration) -> Route:
    server = URL(loaded.host)
    if server.scheme not in ("http", "https") or not server.host:
        raise ValueError("its server is no URL that begins with https://")
    authorization = loaded.api_key.get("BearerToken", "").strip()
    if not authorization.isascii() or not authorization.isprintable():
        raise ValueError("the token has a line break, or another character that no token has")
    files = (loaded.ssl_ca_cert, loaded.cert_file, loaded.key_file)
    authority, certificate, key = (Path(file).read_bytes() if file else None for file in files)
    # libcurl would notice a broken file, or half of a rotated pair, only once it connects.
    trial = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if loaded.ssl_ca_cert:
        trial.load_verify_locations(loaded.ssl_ca_cert)
    if loaded.cert_file:
        trial.load_cert_chain(loaded.cert_file, loaded.key_file)
    proxy = loaded.proxy or proxy_for(server)
    return Route(
        server,
        loaded.tls_server_name,
        proxy,
        loaded.verify_ssl,
        authority,
        certificate,
        key,
        authorization,
    )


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
