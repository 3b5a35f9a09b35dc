"""Routes from outside the cluster, and which hosts a namespace may have."""

import re
from typing import NamedTuple

from controller import Kind, Manifest, Settings, Stalled, kinds
from controller.operators.submarine.components import (
    SERVER,
    TENSORBOARD,
    enabled_addons,
    manifest,
)
from controller.operators.submarine.resource import Spec, Submarine

TRAEFIK = tuple(
    Kind(f"{group}/v1alpha1", "IngressRoute") for group in ("traefik.io", "traefik.containo.us")
)
ISTIO = Kind("networking.istio.io/v1", "VirtualService", other_versions=("v1beta1", "v1alpha3"))

_DEFAULT_GATEWAY = "submarine/submarine-gateway"
_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_HOST = re.compile(rf"{_LABEL}(\.{_LABEL})*")


class Hosts(NamedTuple):
    """The hosts that a Submarine gets, and why it does not get the others."""

    ingress: str
    istio: list[str]
    refusals: list[Stalled]


def hosts_for(submarine: Submarine, settings: Settings) -> Hosts:
    spec, domain = submarine.spec, settings.submarine_ingress_domain
    refusals = []

    def allowed(where: str, host: str) -> bool:
        if reason := _objection(host.lower(), submarine.namespace, settings):
            refusals.append(Stalled("HostNotAllowed", f"{where}: {host!r} {reason}"))
        return not reason

    wanted = spec.ingress.host or (domain and f"{submarine.namespace}.{domain}")
    routed = spec.ingress.enabled and wanted and allowed("spec.ingress.host", wanted)
    istio = (h for h in spec.virtualservice.hosts if allowed("spec.virtualservice.hosts", h))
    return Hosts(
        wanted.lower() if routed else "", list(dict.fromkeys(map(str.lower, istio))), refusals
    )


def _objection(host: str, namespace: str, settings: Settings) -> str:
    if not _HOST.fullmatch(host):
        return "is a wildcard, which is never routed" if "*" in host else "is not a host name"
    if not settings.submarine_ingress_domain:
        return "is not routed until the administrator sets --submarine-ingress-domain"
    if f"{namespace}={host}" in settings.submarine_host_grant:
        return ""
    if any(grant.endswith(f"={host}") for grant in settings.submarine_host_grant):
        return "is granted to another namespace"
    own = f"{namespace}.{settings.submarine_ingress_domain}"
    if host == own or host.endswith(f".{own}"):
        return ""
    return (
        f"is neither {own} nor under it. "
        f"The administrator can grant it with --submarine-host-grant {namespace}={host}"
    )


def url(submarine: Submarine, hosts: Hosts) -> str:
    if hosts.ingress:
        return f"{'https' if submarine.spec.ingress.tls_secret_name else 'http'}://{hosts.ingress}"
    if hosts.istio:
        return f"http://{hosts.istio[0]}"
    return f"http://{SERVER.service}.{submarine.namespace}.svc:{SERVER.port}"


def gateways(spec: Spec) -> list[str]:
    return spec.virtualservice.gateways or [_DEFAULT_GATEWAY]


def ingress(spec: Spec, host: str) -> Manifest:
    paths = [
        {
            "path": component.route,
            "pathType": "Prefix",
            "backend": {"service": {"name": component.service, "port": {"number": component.port}}},
        }
        for component in (SERVER, *enabled_addons(spec))
    ]
    body: Manifest = {"rules": [{"host": host, "http": {"paths": paths}}]}
    if spec.ingress.class_name:
        body["ingressClassName"] = spec.ingress.class_name
    if spec.ingress.tls_secret_name:
        body["tls"] = [{"hosts": [host], "secretName": spec.ingress.tls_secret_name}]
    return manifest(kinds.Ingress, "submarine-server-ingress", spec=body)


def traefik_route(kind: Kind, spec: Spec, host: str) -> Manifest:
    route = {
        "kind": "Rule",
        # A host has passed `_HOST`, so it cannot leave its backquotes.
        "match": f"Host(`{host}`) && PathPrefix(`{TENSORBOARD.route}`)",
        "services": [{"kind": "Service", "name": TENSORBOARD.service, "port": TENSORBOARD.port}],
    }
    body: Manifest = {"entryPoints": ["web"], "routes": [route]}
    if secret := spec.ingress.tls_secret_name:
        body |= {"entryPoints": ["websecure"], "tls": {"secretName": secret}}
    return manifest(kind, "submarine-tensorboard-ingressroute", spec=body)


def virtual_service(spec: Spec, hosts: list[str]) -> Manifest:
    http = [
        {
            "match": [{"uri": {"prefix": component.route}}],
            "route": [
                {"destination": {"host": component.service, "port": {"number": component.port}}}
            ],
        }
        for component in (*enabled_addons(spec), SERVER)  # The first match wins.
    ]
    body = {"hosts": hosts, "gateways": gateways(spec), "http": http}
    return manifest(ISTIO, "submarine-virtual-service", spec=body)
