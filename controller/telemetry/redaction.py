"""Keeps the Secrets that a pass has touched out of whatever it reports."""

import base64
from typing import Any

from controller.kube.objects import Manifest

REDACTED = "[redacted]"
# Shorter values, such as "true" or "s3", would match all over ordinary text.
MIN_SECRET_LENGTH = 6


class Redactor:
    __slots__ = ("_spellings",)

    def __init__(self) -> None:
        self._spellings: set[str] = set()

    def note(self, manifest: Manifest) -> None:
        if manifest.get("kind") != "Secret":
            return
        for encoded in (manifest.get("data") or {}).values():
            value = base64.b64decode(encoded).strip()
            if len(value) >= MIN_SECRET_LENGTH:
                text = value.decode(errors="replace")
                self._spellings |= {encoded, text, repr(text)[1:-1], repr(value)[2:-1]}

    def scrub(self, value: Any) -> Any:
        if not self._spellings or value is None or isinstance(value, bool | int | float):
            return value
        if isinstance(value, dict):
            return {key: self.scrub(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.scrub(item) for item in value]
        text = value if isinstance(value, str) else repr(value)
        for spelling in sorted(self._spellings, key=len, reverse=True):
            text = text.replace(spelling, REDACTED)
        return text
