"""Keeps the Secrets that a pass has touched out of whatever it reports."""

import base64
import bisect
from typing import Any

from controller.kube.objects import Manifest

REDACTED = "[redacted]"
# Shorter values, such as "true" or "s3", would match all over ordinary text.
MIN_SECRET_LENGTH = 6
MIN_EMBEDDED_LENGTH = 12


class Redactor:
    __slots__ = ("_encoded", "_spellings")

    def __init__(self) -> None:
        self._encoded: set[str] = set()
        self._spellings: list[str] | None = None  # Shortest first.

    def note(self, manifest: Manifest) -> None:
        if manifest.get("kind") == "Secret":
            self._encoded.update(map(str, (manifest.get("data") or {}).values()))
            self._spellings = None

    def scrub_fields(self, value: Any) -> Any:
        """For what programs read: a word such as a user name may well be part of a URL."""
        return self.scrub(value, MIN_EMBEDDED_LENGTH)

    def scrub(self, value: Any, min_embedded: int = 0) -> Any:
        if not self._encoded or not value or isinstance(value, bool | int | float):
            return value
        if isinstance(value, dict):
            return {key: self.scrub(item, min_embedded) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.scrub(item, min_embedded) for item in value]
        if self._spellings is None:
            self._spellings = sorted({s for e in self._encoded for s in _spellings(e)}, key=len)
        text = value if isinstance(value, str) else repr(value)
        for spelling in reversed(
            self._spellings[: bisect.bisect(self._spellings, len(text), key=len)]
        ):
            if len(spelling) >= min_embedded or spelling == text:
                text = text.replace(spelling, REDACTED)
        return text


def _spellings(encoded: str) -> set[str]:
    try:
        value = base64.b64decode(encoded).strip()
    except ValueError:  # A step forgot to encode it. The server will say so.
        value = encoded.encode()
    if len(value) < MIN_SECRET_LENGTH:
        return set()
    text = value.decode(errors="replace")
    return {encoded, text, repr(text)[1:-1], repr(value)[2:-1]}
