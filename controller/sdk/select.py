"""Narrowing what is watched."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from controller.errors import UsageError
from controller.kube.kind import Kind
from controller.names import is_label_key, is_label_value
from controller.sdk.resource import Resource

# A value of None asks only that the label exists.
Labels: TypeAlias = Mapping[str, str | None]


@dataclass(frozen=True)
class Select:
    """Part of a kind. The API server does the filtering, so the rest costs no memory."""

    kind: Kind | type[Resource]
    labels: Labels = field(default_factory=dict)
    namespace: str = ""  # This one, whatever the scope is. `~` is the operator's own.
    name: str = ""
    metadata_only: bool = False

    def __post_init__(self) -> None:
        selector_for(self.labels)


Readable: TypeAlias = Kind | type[Resource] | Select


def as_select(readable: Readable) -> Select:
    return readable if isinstance(readable, Select) else Select(readable)


def selector_for(labels: Labels) -> str:
    for key, value in labels.items():
        is_text = isinstance(value, str | None)
        if not (is_label_key(key) and is_text and is_label_value(value or "")):
            raise UsageError(f"{key!r}: {value!r} is not a valid label")
    return ",".join(k if v is None else f"{k}={v}" for k, v in sorted(labels.items()))


def has_labels(present: Mapping[str, str], wanted: Labels) -> bool:
    return all(k in present and v in (None, present[k]) for k, v in wanted.items())
