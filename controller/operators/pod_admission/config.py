"""YuniKorn's two ConfigMaps, and the settings in them."""

import base64
import gzip
import io
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import structlog

from controller import Object
from controller.operators.pod_admission.patterns import Patterns

log = structlog.get_logger()

CONFIG_MAPS = ("yunikorn-defaults", "yunikorn-configs")  # The later one wins.
MAX_UNZIPPED_BYTES = 32 * 2**20

_FILTERING = "admissionController.filtering."
_ACCESS = "admissionController.accessControl."
_SCHEDULER = "admissionController.webHook.schedulerServiceAddress"

# A field of Config: its key and its default.
PATTERN_KEYS = {
    "process": (f"{_FILTERING}processNamespaces", ""),
    "bypass": (f"{_FILTERING}bypassNamespaces", "^kube-system$"),
    "label": (f"{_FILTERING}labelNamespaces", ""),
    "no_label": (f"{_FILTERING}noLabelNamespaces", ""),
    "system_users": (f"{_ACCESS}systemUsers", "^system:serviceaccount:kube-system:"),
    "external_users": (f"{_ACCESS}externalUsers", ""),
    "external_groups": (f"{_ACCESS}externalGroups", ""),
}
_SWITCH_KEYS = {
    "unique_ids": (f"{_FILTERING}generateUniqueAppId", False),
    "bypass_auth": (f"{_ACCESS}bypassAuth", False),
    "trust_controllers": (f"{_ACCESS}trustControllers", True),
    "hot_refresh": ("service.enableConfigHotRefresh", True),
}
_BOOLEANS = {
    **dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True),
    **dict.fromkeys(("0", "f", "F", "false", "False", "FALSE"), False),
}


class Content(NamedTuple):
    """What one ConfigMap says, and what in it is passed over."""

    values: dict[str, str]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Config:
    contents: Mapping[str, Content]  # By ConfigMap. Current even without hot refresh.
    scheduler_address: str
    process: Patterns
    bypass: Patterns
    label: Patterns
    no_label: Patterns
    system_users: Patterns
    external_users: Patterns
    external_groups: Patterns
    unique_ids: bool
    bypass_auth: bool
    trust_controllers: bool
    hot_refresh: bool


def reload(config_maps: Sequence[Object], previous: Config | None) -> Config:
    contents = {config_map.name: content_of(config_map) for config_map in config_maps}
    if previous and contents == previous.contents:
        return previous
    if previous and not previous.hot_refresh:
        log.warning("YuniKorn's configuration changed, but hot refresh is off until a restart")
        return replace(previous, contents=contents)
    for name, content in contents.items():
        for warning in content.warnings:
            log.warning("ignoring a YuniKorn setting", config_map=name, error=warning)
    values = merged(contents)
    fields: dict[str, Any] = {field: _patterns(field, values, previous) for field in PATTERN_KEYS}
    for field, (key, default) in _SWITCH_KEYS.items():
        fields[field] = _BOOLEANS.get(values.get(key, ""), default)
    address = values.get(_SCHEDULER, "yunikorn-service:9080").strip()
    versions = {each.name: each["metadata"].get("resourceVersion") for each in config_maps}
    log.info("loaded YuniKorn's configuration", versions=versions)
    return Config(contents=contents, scheduler_address=address, **fields)


def merged(contents: Mapping[str, Content]) -> dict[str, str]:
    present = (contents[name] for name in CONFIG_MAPS if name in contents)
    return {key: value for content in present for key, value in content.values.items()}


def content_of(config_map: Object) -> Content:
    values, warnings = dict(config_map.get("data") or {}), []
    for key, encoded in (config_map.get("binaryData") or {}).items():
        stem, dot, suffix = key.rpartition(".")
        if not dot or suffix.lower() != "gz":
            values[stem if dot else key] = ""  # As the scheduler reads it.
            warnings.append(f"{key}: binary data counts as empty unless its key ends in .gz")
            continue
        try:
            values[stem] = _unzipped(encoded)
        except (ValueError, OSError, EOFError, zlib.error) as error:
            warnings.append(f"{key} cannot be unzipped: {error}")
    for key, default in _SWITCH_KEYS.values():
        if key in values and values[key] not in _BOOLEANS:
            meaning = str(default).lower()
            warnings.append(f"{key}: {values[key]!r} is not true or false, and counts as {meaning}")
    return Content(values, warnings)


def _unzipped(encoded: str) -> str:
    with gzip.open(io.BytesIO(base64.b64decode(encoded))) as stream:
        content = stream.read(MAX_UNZIPPED_BYTES + 1)
    if len(content) > MAX_UNZIPPED_BYTES:
        raise ValueError(f"it holds more than {MAX_UNZIPPED_BYTES // 2**20} MiB")
    return content.decode(errors="replace")


def _patterns(field: str, values: Mapping[str, str], previous: Config | None) -> Patterns:
    key, default = PATTERN_KEYS[field]
    patterns = Patterns(values.get(key, default))
    if not patterns.errors:
        return patterns
    error = patterns.errors[0]
    if previous:
        patterns = getattr(previous, field)
    elif field != "process":  # Its default is every namespace, so it keeps its good items instead.
        patterns = Patterns(default)
    log.error("ignoring a bad pattern", key=key, error=error, using=",".join(patterns.items))
    return patterns
