"""Tolerations written as `key[=value]:Effect[:seconds]`."""

import re
from typing import Any

from controller.names import LABEL_NAME, SUBDOMAIN_PART, is_label_key, is_label_value

_FORM = "key[=value]:Effect[:seconds]"
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_MOST_SECONDS = 2**63 - 1
_PARTS = re.compile(r"([^=:]*)(?:=([^:]*))?:([^:]*)(?::(.*))?", re.DOTALL)

# For a CRD's schema. It leaves two limits to the parser: the prefix's length and the seconds' size.
TOLERATION_PATTERN = (
    rf"^({SUBDOMAIN_PART}(\.{SUBDOMAIN_PART})*/)?{LABEL_NAME}(=({LABEL_NAME})?)?"
    r":(NoSchedule|PreferNoSchedule|NoExecute(:[0-9]+)?)$"
)


def parse_toleration(text: str) -> dict[str, Any]:
    """Return a pod's toleration, or raise a `ValueError` for one that Kubernetes would refuse."""

    def refusal(reason: str) -> ValueError:
        return ValueError(f"{text!r} is not a toleration: {reason}")

    parts = _PARTS.fullmatch(text)
    if parts is None:
        raise refusal(f"write it as {_FORM}")
    key, value, effect, seconds = parts.groups()
    if not is_label_key(key):
        raise refusal(f"the key {key!r} is not a label key")
    if value and not is_label_value(value):
        raise refusal(f"the value {value!r} is not a label value")
    if effect not in _EFFECTS:
        raise refusal(f"the effect {effect!r} is not one of {', '.join(_EFFECTS)}")

    toleration: dict[str, Any] = {"key": key, "operator": "Exists" if value is None else "Equal"}
    if value:
        toleration["value"] = value
    toleration["effect"] = effect
    if seconds is not None:
        if not re.fullmatch(r"0*[0-9]{1,19}", seconds) or int(seconds) > _MOST_SECONDS:
            raise refusal(f"{seconds!r} is not a whole number of seconds from 0 to {_MOST_SECONDS}")
        if effect != "NoExecute":
            raise refusal("seconds go only with the effect NoExecute")
        toleration["tolerationSeconds"] = int(seconds)
    return toleration
