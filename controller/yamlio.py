"""YAML in and out."""

from collections.abc import Iterable
from typing import Any

import yaml

from controller.errors import UsageError


def load_documents(text: str | bytes, origin: str) -> list[Any]:
    """The non-empty documents in `text`. `origin` names it in errors."""
    try:
        return [document for document in yaml.safe_load_all(text) if document is not None]
    except yaml.YAMLError as error:
        raise UsageError(f"{origin}: {error}") from None


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def dump_all(documents: Iterable[Any]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
