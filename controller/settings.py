"""Every setting of `leadline run`, declared once. Flags and environment variables follow."""

import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from controller.errors import UsageError
from controller.names import is_dns_label, is_dns_subdomain

T = TypeVar("T")

ALL_NAMESPACES = "*"
OWN_NAMESPACE = "~"
BUILT_IN_OPERATORS = ("submarine", "yurtingress", "pod-admission")


def split_list(text: str) -> tuple[str, ...]:
    """Split at commas, forgiving spaces, empty items, quotes round an item and duplicates."""
    items = (re.sub(r"""^(["'])(.*)\1$""", r"\2", i.strip()).strip() for i in text.split(","))
    return tuple(dict.fromkeys(item for item in items if item))


def parse_namespaces(text: str) -> tuple[str, ...]:
    """Read a scope: `*`, or a list of namespaces in which `~` is the operator's own."""
    items = split_list(text)
    if ALL_NAMESPACES in items and len(items) > 1:
        raise ValueError(f"'*' means every namespace and cannot be part of the list {text!r}")
    return tuple(i if i in (ALL_NAMESPACES, OWN_NAMESPACE) else _namespace(i) for i in items)


def _namespace(text: str) -> str:
    if not is_dns_label(text):
        raise ValueError(
            f"{text!r} is not a namespace name (lower-case letters, digits and '-', at most 63)"
        )
    return text


def _domain(text: str) -> str:
    if not is_dns_subdomain(text):
        raise ValueError(f"{text!r} is not a domain name")
    return text


def _matching(pattern: str, expected: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} is not {expected}")
        return text

    return parse


def _one_of(*choices: str) -> Callable[[str], str]:
    matches = _matching("|".join(choices), f"one of {', '.join(choices)}")
    return lambda text: matches(text.lower())


def _list_of(parse: Callable[[str], str]) -> Callable[[str], tuple[str, ...]]:
    return lambda text: tuple(parse(item) for item in split_list(text))


def _whole(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            raise ValueError(f"{text!r} is not a whole number from {low} to {high}")
        return int(text)

    return parse


def _seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text) or not 0 < float(text) < math.inf:
        raise ValueError(f"{text!r} is not a number of seconds above 0")
    return float(text)


def _switch(text: str) -> bool:
    return _one_of("true", "false", "1", "0")(text) in ("true", "1")


_port = _whole(0, 65535)
_absolute_path = _matching(r"/.*", "an absolute path")


@dataclass(frozen=True)
class Option:
    """How one field of `Settings` is read from text."""

    name: str
    parse: Callable[[str], Any]
    help: str
    flag: str
    variable: str
    default: Any

    @property
    def is_switch(self) -> bool:
        return self.parse is _switch

    @property
    def is_list(self) -> bool:
        return isinstance(self.default, tuple)


def _option(default: T, parse: Callable[[str], T], help: str, variable: str = "") -> T:
    return field(default=default, metadata={"parse": parse, "help": help, "variable": variable})


@dataclass(frozen=True, kw_only=True)
class Settings:
    namespaces: tuple[str, ...] = _option(
        (),
        parse_namespaces,
        "Namespaces to serve: a comma list, `*` for all, `~` or empty for the operator's own.",
        "WATCH_NAMESPACE",
    )
    namespace_selector: str = _option(
        "", str, "Label selector that narrows `*`. It is followed live."
    )
    enable: tuple[str, ...] = _option(
        ("submarine",),
        _list_of(_one_of(*BUILT_IN_OPERATORS)),
        f"Built-in operators to run, of {', '.join(BUILT_IN_OPERATORS)}.",
    )
    workers: int = _option(16, _whole(1, 1024), "Passes whose steps each controller runs at once.")
    resync: float = _option(
        180.0,
        _seconds,
        "Seconds between passes over every cached resource.",
        "FULL_RECONCILIATION_INTERVAL_S",
    )
    watch_timeout: float = _option(
        60.0, _seconds, "Seconds after which a watch is reopened, which bounds a silent outage."
    )
    crd: bool | None = _option(
        None,
        _switch,
        "Read an APP's entities from custom resources (true) or ConfigMaps (false), "
        "whatever it declares.",
        "CRD",
    )
    create_crds: bool = _option(False, _switch, "Create missing CRDs at start.")
    monitoring_port: int = _option(8080, _port, "Port of `/metrics`.", "METRICS_PORT")
    health_port: int = _option(8081, _port, "Port of `/healthz` and `/readyz`.")
    bind_address: str = _option(
        "", str, "Address to listen on. Empty means every address in a pod, loopback elsewhere."
    )
    webhook_port: int = _option(9443, _port, "Port of the admission webhooks.")
    webhook_url: str = _option(
        "",
        _matching(r"https://[^/\s]+/?", "a URL like https://127.0.0.1:9443"),
        "Register the webhooks under this URL, to run outside a cluster.",
    )
    webhook_service: str = _option(
        "", _namespace, "Service in the operator's namespace that leads to the webhooks."
    )
    webhook_cert_dir: str = _option(
        "", str, "Folder with `tls.crt` and `tls.key`. Empty means self-managed certificates."
    )
    instance: str = _option(
        "leadline", _namespace, "Name of this installation, which its webhook objects carry."
    )
    leader_elect: bool = _option(False, _switch, "Reconcile only while holding a Lease.")
    lease_duration: int = _option(
        15, _whole(2, 3600), "Seconds after which a silent holder loses its Lease."
    )
    shards: int = _option(
        1, _whole(1, 256), "Shares to split the namespaces into. Above 1 it implies Leases."
    )
    log_level: str = _option(
        "info", _one_of("debug", "info", "warning", "error"), "debug, info, warning or error."
    )
    log_format: str = _option(
        "", _one_of("json", "console"), "json or console. Empty means console on a terminal."
    )
    submarine_host_path: tuple[str, ...] = _option(
        (), _list_of(_absolute_path), "Host path that Submarines may store data under."
    )
    submarine_nfs_export: tuple[str, ...] = _option(
        (),
        _list_of(_matching(r"\S+:/.*", "SERVER:/PATH")),
        "NFS export, as SERVER:PATH, that Submarines may store data under.",
    )
    submarine_ingress_domain: str = _option(
        "", _domain, "Domain under which each workspace is routed as `<namespace>.<domain>`."
    )
    submarine_ingress_namespace: tuple[str, ...] = _option(
        (), _list_of(_namespace), "Namespace of an ingress controller that may reach workspaces."
    )
    submarine_host_grant: tuple[str, ...] = _option(
        (),
        _list_of(_matching(r"[a-z0-9-]+=[a-z0-9.-]+", "NAMESPACE=HOST")),
        "Further host, as NAMESPACE=HOST, that a namespace may route.",
    )
    yurtingress_namespace: str = _option(
        "ingress-nginx", _namespace, "Namespace of the pools' ingress controllers."
    )
    yurtingress_singleton: bool = _option(
        False, _switch, "Accept only the YurtIngress named `yurtingress-singleton`."
    )
    yunikorn_namespace: str = _option(
        "", _namespace, "Namespace of YuniKorn's ConfigMaps. Empty means the operator's own."
    )


OPTIONS = tuple(
    Option(
        name=f.name,
        parse=f.metadata["parse"],
        help=f.metadata["help"],
        flag=f"--{f.name.replace('_', '-')}",
        variable=f.metadata["variable"] or f"LEADLINE_{f.name.upper()}",
        default=f.default,
    )
    for f in fields(Settings)
)


def load_settings(
    flags: Mapping[str, str | None], environment: Mapping[str, str] = os.environ
) -> Settings:
    """Read each setting from its flag, else its variable. Empty text means the default."""
    environment = dict(environment)
    if "OLM_TARGET_NAMESPACES" in environment:
        targets = environment["OLM_TARGET_NAMESPACES"].strip()
        environment["WATCH_NAMESPACE"] = targets or ALL_NAMESPACES
    values = {}
    for option in OPTIONS:
        origin, text = option.flag, flags.get(option.name)
        if text is None:
            origin, text = option.variable, environment.get(option.variable, "")
        if text.strip():
            try:
                values[option.name] = option.parse(text.strip())
            except ValueError as error:
                raise UsageError(f"{origin}: {error}") from None
    return _with_scope(Settings(**values))


def _with_scope(settings: Settings) -> Settings:
    if not settings.namespace_selector:
        return replace(settings, namespaces=settings.namespaces or (OWN_NAMESPACE,))
    if settings.namespaces not in ((), (ALL_NAMESPACES,)):
        raise UsageError(
            "--namespace-selector narrows '*' and cannot be combined with the list "
            f"{','.join(settings.namespaces)!r}"
        )
    return replace(settings, namespaces=(ALL_NAMESPACES,))
