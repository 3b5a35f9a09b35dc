"""Lists of RE2 patterns, as YuniKorn's settings hold them."""

from functools import lru_cache
from typing import Any

import re2

_LONGEST_REMEMBERED = 256
_OPTIONS = re2.Options()
_OPTIONS.log_errors = False


class Patterns:
    """Split at every comma. `errors` describes the items that are no pattern and match nothing."""

    def __init__(self, text: str) -> None:
        self.items = [item for part in text.split(",") if (item := part.strip())]
        self.errors: list[str] = []
        self._compiled: list[Any] = []
        for item in self.items:
            try:
                self._compiled.append(re2.compile(item, _OPTIONS))
            except re2.error as error:
                reason = error.args[0].decode(errors="replace").partition(": ")[0]
                self.errors.append(f"{item!r} is not an RE2 pattern ({reason})")
        # The same few namespaces, users and groups come again and again.
        self._remembered = lru_cache(maxsize=4096)(self._search)

    def match(self, name: str) -> bool:
        return self._remembered(name) if len(name) <= _LONGEST_REMEMBERED else self._search(name)

    def admit(self, name: str) -> bool:
        """Like `match`, but an empty list means everything."""
        return not self.items or self.match(name)

    def _search(self, name: str) -> bool:
        return any(pattern.search(name) for pattern in self._compiled)
