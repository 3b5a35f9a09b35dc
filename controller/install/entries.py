"""The text of flags that describe the operator's pod, checked as the API server would."""

import re
from collections.abc import Iterable
from decimal import Decimal

from controller.errors import UsageError
from controller.names import is_label_key, is_label_value

_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_SUFFIXES = {
    **{s: Decimal(1000) ** n for n, s in enumerate(("n", "u", "m", "", *"kMGTPE"), -3)},
    **{f"{s}i": Decimal(1024) ** n for n, s in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(
    rf"(?P<number>[0-9]+\.?[0-9]*|\.[0-9]+)(?:(?P<power>[eE][-+]?[0-9]{{1,2}})|(?P<suffix>{'|'.join(_SUFFIXES)}))"
)
_IMAGE = re.compile(
    r"(?P<repository>(?:[A-Za-z0-9.-]+(?::[0-9]+)?/)?[a-z0-9][a-z0-9._/-]*(?<![._/-]))"
    r"(?::(?P<tag>\w[\w.-]{0,127}))?(?:@(?P<digest>[a-z0-9]+:[0-9a-f]{32,}))?",
    re.ASCII,
)


def parse_image(text: str) -> dict[str, str]:
    if not (match := _IMAGE.fullmatch(text)):
        raise ValueError(f"{text!r} is not an image, written as repository[:tag][@digest]")
    return match.groupdict("") | {"tag": match["tag"] or "latest"}


def parse_node_selector(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (equals and is_label_key(key) and is_label_value(value)):
        raise ValueError(f"{text!r} is not a node's label, written as key=value or key=")
    return key, value


def parse_variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and re.fullmatch(r"(?!\.$|\.\.)[-._a-zA-Z][-._a-zA-Z0-9]*", name)):
        raise ValueError(f"{text!r} is not an environment variable, written as NAME=value")
    return name, value


def parse_resource(text: str) -> tuple[str, str, str]:
    match = re.fullmatch(rf"(requests|limits)\.({'|'.join(_RESOURCES)})=(.*)", text)
    if not match:
        raise ValueError(
            f"{text!r} is not a resource like limits.memory=256Mi: write requests or limits, "
            f"a dot, and one of {', '.join(_RESOURCES)}"
        )
    if not _QUANTITY.fullmatch(match[3]):
        raise ValueError(f"{text!r} does not end in a quantity like 500m, 2 or 256Mi")
    return match[1], match[2], match[3]


def resource_requirements(entries: Iterable[tuple[str, str, str]]) -> dict[str, dict[str, str]]:
    requirements: dict[str, dict[str, str]] = {}
    for bound, resource, quantity in entries:
        requirements.setdefault(bound, {})[resource] = quantity
    for resource, limit in requirements.get("limits", {}).items():
        request = requirements.get("requests", {}).get(resource, "0")
        if _amount(request) > _amount(limit):
            raise UsageError(
                f"--operator-resources: 'requests.{resource}={request}' is more than "
                f"'limits.{resource}={limit}'"
            )
    return requirements


def _amount(quantity: str) -> Decimal:
    match = _QUANTITY.fullmatch(quantity)
    assert match
    return Decimal(match["number"] + (match["power"] or "")) * _SUFFIXES[match["suffix"] or ""]
