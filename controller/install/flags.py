"""Every flag of `leadline install`, declared once, and the file that `--save` keeps them in."""

import argparse
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from controller.errors import UsageError
from controller.install import entries
from controller.names import is_dns_label, is_dns_subdomain
from controller.settings import BUILT_IN_OPERATORS, OPTIONS, parse_namespaces
from controller.tolerations import parse_toleration
from controller.yamlio import dump_all, load_documents

T = TypeVar("T")

# By flag name, the text of each time that it was given.
Given: TypeAlias = dict[str, list[str]]

SAVED_FILE = Path("leadline-install.yaml")
SCOPE_FLAGS = frozenset({"global", "watch-namespaces", "namespace-selector"})

_setting = {option.name: option.parse for option in OPTIONS}
_switch = _setting["leader_elect"]


def _checked(is_valid: Callable[[str], object], expected: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not is_valid(text):
            raise ValueError(f"{text!r} is not {expected}")
        return text

    return parse


def _port(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 65535):
        raise ValueError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def _duration(text: str) -> float:
    if not (match := re.fullmatch(r"([0-9]*\.?[0-9]+)([smh]?)", text)):
        raise ValueError(f"{text!r} is not a time like 90, 90s or 5m")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)


_text = _checked(str.strip, "a value")
_namespace = _checked(is_dns_label, "a namespace name (lower-case letters, digits and '-')")
_release = _checked(
    lambda text: is_dns_label(text) and len(text) <= 53,
    "a release name (up to 53 lower-case letters, digits and '-')",
)
_object_name = _checked(is_dns_subdomain, "the name of a Kubernetes object")
_pull_policy = _checked(
    {"Always", "IfNotPresent", "Never"}.__contains__, "one of Always, IfNotPresent, Never"
)


def _flag(default: T, parse: Callable[[str], Any], help: str, *aliases: str, **how: Any) -> T:
    """`helm_only` marks what OLM cannot carry. `joined` reads repeats as one comma list."""
    return field(
        default=default, metadata={"parse": parse, "help": help, "aliases": aliases, **how}
    )


@dataclass(frozen=True, kw_only=True)
class Flags:
    namespace: str = _flag("", _namespace, "Namespace to run in. Default: the context's.", "-n")
    release: str = _flag(
        "", _release, "Helm release. Default: leadline, or your operator's name.", helm_only=True
    )
    kubeconfig: str = _flag("", _text, "Default: KUBECONFIG, else ~/.kube/config.")
    context: str = _flag("", _text, "Context of the kubeconfig. Default: the current one.")

    global_: bool = _flag(False, _switch, "Serve every namespace.")
    watch_namespaces: tuple[str, ...] = _flag(
        (), parse_namespaces, "Namespaces to serve. Default: the operator's own.", joined=True
    )
    namespace_selector: str = _flag(
        "", _text, "Serve the namespaces that match this label selector.", helm_only=True
    )
    enable: tuple[str, ...] = _flag(
        (),
        _setting["enable"],
        f"Built-in operators, of {', '.join(BUILT_IN_OPERATORS)}. Default: submarine.",
        joined=True,
        helm_only=True,
    )
    app: str = _flag("", _text, "Your operator, as file.py or module:attribute.", helm_only=True)
    app_in_image: str = _flag(
        "", _text, "The same inside the image. Default: the file's name, in /app.", helm_only=True
    )
    crd: bool | None = _flag(
        None, _switch, "Keep its entities in custom resources, or in ConfigMaps.", helm_only=True
    )

    operator_image: Mapping[str, str] | None = _flag(
        None, entries.parse_image, "Image to run. Default: leadline:<version>.", helm_only=True
    )
    operator_image_pull_policy: str = _flag(
        "", _pull_policy, "Always, IfNotPresent (default) or Never.", helm_only=True
    )
    monitoring: bool | None = _flag(
        None, _switch, "Add a PodMonitor, alert rules and a dashboard.", helm_only=True
    )
    monitoring_port: int = _flag(0, _port, "Port of /metrics. Default: 8080.", helm_only=True)
    health_port: int = _flag(0, _port, "Port of the probes. Default: 8081.", helm_only=True)
    toleration: tuple[dict[str, Any], ...] = _flag(
        (), parse_toleration, "Toleration of the operator's pods, as key[=value]:Effect[:seconds]."
    )
    node_selector: tuple[tuple[str, str], ...] = _flag(
        (), entries.parse_node_selector, "Label of the nodes to run on, as key=value."
    )
    operator_resources: tuple[tuple[str, str, str], ...] = _flag(
        (), entries.parse_resource, "Request or limit, such as limits.memory=256Mi."
    )
    operator_env_vars: tuple[tuple[str, str], ...] = _flag(
        (), entries.parse_variable, "Environment variable, as NAME=value."
    )
    values: tuple[str, ...] = _flag((), _text, "File of chart values.", "-f", helm_only=True)
    set: tuple[str, ...] = _flag((), _text, "Chart value, as Helm's --set.", helm_only=True)

    cluster_setup: bool = _flag(
        False, _switch, "Install only the CRDs and their aggregated roles.", helm_only=True
    )
    force: bool = _flag(False, _switch, "Take over objects that exist and belong to no release.")
    wait: bool = _flag(False, _switch, "Wait until the operator is ready.", "-w")
    timeout: float = _flag(300.0, _duration, "How long to wait. Default: 5m.")

    olm: bool | None = _flag(
        None, _switch, "Install through OLM. Default: only if the package is in a catalog."
    )
    olm_package: str = _flag("", _object_name, "Package to subscribe to. Default: leadline.")
    olm_channel: str = _flag("", _text, "Its channel. Default: the catalog's, else stable.")
    olm_source: str = _flag("", _object_name, "CatalogSource. Default: the one with the package.")
    olm_source_namespace: str = _flag("", _namespace, "Namespace of the CatalogSource.")
    olm_starting_csv: str = _flag("", _object_name, "Version to start from.")
    olm_global_namespace: str = _flag(
        "", _namespace, "Home of a global Subscription. Default: operators or openshift-operators."
    )


FLAGS = {f.name.rstrip("_").replace("_", "-"): f for f in fields(Flags)}


def add_flags(parser: argparse._ActionsContainer, names: Iterable[str] = FLAGS) -> None:
    for name in names:
        flag = FLAGS[name]
        shape: dict[str, Any] = {"metavar": "VALUE"}
        if flag.metadata["parse"] is _switch:
            shape = {"nargs": "?", "const": "true", "metavar": "BOOL"}
        parser.add_argument(
            *flag.metadata["aliases"],
            f"--{name}",
            dest=flag.name,
            action="append",
            help=flag.metadata["help"] + (" Repeatable." if flag.default == () else ""),
            **shape,
        )


def given_in(arguments: argparse.Namespace) -> Given:
    return {n: texts for n, f in FLAGS.items() if (texts := getattr(arguments, f.name, None))}


def parse_flags(given: Given, origin: str = "--") -> Flags:
    parsed: dict[str, Any] = {}
    for name, texts in given.items():
        flag = FLAGS[name]
        parse = flag.metadata["parse"]
        try:
            if flag.metadata.get("joined"):
                parsed[flag.name] = parse(",".join(texts))
                if not parsed[flag.name]:
                    raise ValueError("the list is empty")
            else:
                each = tuple(parse(text) for text in texts)
                parsed[flag.name] = each if flag.default == () else each[-1]
        except ValueError as error:
            raise UsageError(f"{origin}{name}: {error}") from None
    return Flags(**parsed)


def helm_only(flags: Flags) -> list[str]:
    """The flags in use that OLM has no way to carry."""
    return [
        f"--{name}"
        for name, flag in FLAGS.items()
        if flag.metadata.get("helm_only") and getattr(flags, flag.name)
    ]


def over_saved(given: Given, saved: Given) -> Given:
    """A flag replaces its saved value, and any scope replaces the saved scope."""
    replaced = SCOPE_FLAGS if SCOPE_FLAGS & given.keys() else frozenset()
    return {name: texts for name, texts in saved.items() if name not in replaced} | given


def save(given: Given, path: Path) -> None:
    document = {n: texts if FLAGS[n].default == () else texts[-1] for n, texts in given.items()}
    try:
        path.touch(mode=0o600)  # An environment variable may hold a secret.
        path.write_text(dump_all([document]), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot save the flags in {path}: {error.strerror}") from None


def load_saved(path: Path) -> Given:
    try:
        documents = load_documents(path.read_bytes(), str(path))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(documents) > 1 or not all(isinstance(document, dict) for document in documents):
        raise UsageError(f"{path} must hold one mapping of flag names to values")
    saved: Given = {}
    for name, value in (documents[0] if documents else {}).items():
        if name not in FLAGS:
            raise UsageError(f"{path}: {name!r} is not a flag of `leadline install`")
        items = value if isinstance(value, list) else [] if value is None else [value]
        if any(isinstance(item, dict | list | None) for item in items):
            raise UsageError(f"{path}: {name}: write each entry as the text that the flag takes")
        if items:
            saved[name] = [str(i).lower() if isinstance(i, bool) else str(i) for i in items]
    parse_flags(saved, f"{path}: ")
    return saved
