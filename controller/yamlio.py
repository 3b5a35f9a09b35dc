"""YAML and JSON as kubectl reads them, which is not as PyYAML does.

Times and `12:30` stay text, `y` is true, `1e3` is a number and every key is a string. No error
quotes a value, since it may be a Secret's.
"""

import base64
import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from controller.errors import UsageError

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 100
# What all the aliases in one text may expand to.
MAX_ALIASED_VALUES = 100_000
MAX_ALIASED_CHARACTERS = 4 * 2**20

_TAG = "tag:yaml.org,2002:"
_WORDS = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"), (None, "null ~ "))
    for word in words.split(" ")
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|0|[1-9][0-9]*)")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
# For what stands on or just above a line that the parser refuses.
_FIXES = {
    r"(?m)^ *\t": "indent with spaces, not tabs",
    r"\xa0": "replace the no-break spaces with plain ones",
    r"(?m)^```": "remove the Markdown fence",
    r"(?m)^\s*//": "a comment starts with #",
}
_JSON_SPACE = re.compile(r"[ \t\r\n]*")


def load_documents(text: str | bytes, origin: str) -> list[Any]:
    """The non-empty documents in `text`. `origin` names it in errors."""
    if len(text) > MAX_BYTES:
        raise UsageError(f"{origin}: it is larger than the limit of {MAX_BYTES >> 20} MiB")
    if isinstance(text, bytes):
        try:
            text = text.decode(json.detect_encoding(text))
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise UsageError(f"{origin}, line {line}: this is not UTF-8; save it so") from None
    text = re.sub("(?m)^\ufeff", "", text)  # Files joined with `cat` have one each.
    try:
        documents = list(_json_documents(text))
    except (ValueError, RecursionError):  # Faulty JSON too: as YAML, its fault gets a line.
        documents = _yaml_documents(text, origin)
    return [document for document in documents if document is not None]


def _json_documents(text: str) -> Iterator[Any]:
    """YAML cannot stand in: it refuses escaped emoji, and objects in a row as jq prints them."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_duplicates, parse_float=_float)
    position = 0
    while (space := _JSON_SPACE.match(text, position)) and space.end() < len(text):
        document, position = decoder.raw_decode(text, space.end())
        if not isinstance(document, dict) or _depth(document) > MAX_DEPTH:
            raise ValueError
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()  # Half an emoji, NaN.
        yield document


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError
    return mapping


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _yaml_documents(text: str, origin: str) -> list[Any]:
    builder = _Builder(text)
    try:
        return list(builder.documents())
    except yaml.MarkedYAMLError as error:
        assert error.problem_mark
        line, problem = error.problem_mark.line, str(error.problem)
        if error.context_mark and error.context_mark.line != line:
            problem += f" {error.context} from line {error.context_mark.line + 1}"
        nearby = "\n".join(text.split("\n")[max(line - 2, 0) : line + 1])
        problem += next((f"; {fix}" for sign, fix in _FIXES.items() if re.search(sign, nearby)), "")
    except yaml.reader.ReaderError as error:
        line, problem = text.encode().count(b"\n", 0, error.position), error.reason
    except ValueError as error:
        line, problem = builder.line, str(error)
    raise UsageError(f"{origin}, line {line + 1}: {problem}")


class _Builder:
    """Builds values from the parser's events, so that a limit stops it as soon as it is passed."""

    def __init__(self, text: str) -> None:
        self.line = 0
        self._events: Iterator[Any] = yaml.parse(text, yaml.CSafeLoader)
        self._anchors: dict[str, Any] = {}
        self._aliased_values = self._aliased_characters = 0

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                yield self._value(next(self._events), 0)

    def _value(self, event: Any, depth: int) -> Any:
        self.line = event.start_mark.line
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ValueError("an alias has no anchor before it; quote text that starts with *")
            return self._expand(self._anchors[event.anchor], depth)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            inner = _deeper(depth)
            value = [self._value(item, inner) for item in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(_deeper(depth))
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for event in self._until(yaml.MappingEndEvent):
            key = _key(self._value(event, depth))
            if key == "<<" and not getattr(event, "style", None):
                merged = self._value(next(self._events), depth)
                for source in reversed(merged) if isinstance(merged, list) else [merged]:
                    if not isinstance(source, dict):
                        raise ValueError("`<<` merges only mappings")
                    mapping |= source
                continue
            if key in lines:
                raise ValueError(f"the key {key[:80]!r} is already on line {lines[key] + 1}")
            lines[key] = self.line
            mapping[key] = self._value(next(self._events), depth)
        return mapping

    def _expand(self, value: Any, depth: int) -> Any:
        self._aliased_values += 1
        self._aliased_characters += len(value) if isinstance(value, str) else 0
        if (
            self._aliased_values > MAX_ALIASED_VALUES
            or self._aliased_characters > MAX_ALIASED_CHARACTERS
        ):
            raise ValueError(
                f"aliases expand past the limit of {MAX_ALIASED_VALUES:,} values "
                f"or {MAX_ALIASED_CHARACTERS >> 20} MiB of text"
            )
        if not isinstance(value, dict | list):
            return value
        inner = _deeper(depth)
        if isinstance(value, list):
            return [self._expand(item, inner) for item in value]
        return {self._expand(k, inner): self._expand(v, inner) for k, v in value.items()}


def _deeper(depth: int) -> int:
    if depth == MAX_DEPTH:
        raise ValueError(f"it is nested deeper than the limit of {MAX_DEPTH} levels")
    return depth + 1


def _key(value: Any) -> str:
    if value is None or isinstance(value, dict | list):
        raise ValueError("a key must be text; is this a template that was not filled in?")
    if isinstance(value, str) and value.startswith("\xa0"):
        raise ValueError("it is indented with no-break spaces; use plain ones")
    return value if isinstance(value, str) else json.dumps(value)


def _scalar(event: Any) -> Any:
    tag = (event.tag or "").removeprefix(_TAG)
    if tag in ("str", "timestamp", "!") or (event.style and not tag):
        return event.value
    if tag == "binary":
        return base64.b64decode(event.value).decode(errors="replace")
    if tag not in ("", "bool", "float", "int", "null"):
        raise ValueError("a value has an unknown tag; quote text that starts with !")
    if _NOT_FINITE.fullmatch(event.value):
        raise ValueError("Kubernetes has no infinite or undefined numbers")
    return _plain(event.value)


def _plain(text: str) -> Any:
    """What text without quotes means."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if len(digits) < 80 and _INTEGER.fullmatch(digits):
        return int(digits, 8 if re.match(r"[-+]?0[0-7]", digits) else 0)
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return _float(digits)
    return text


def _float(text: str) -> float:
    """On its way to the server, 2.0 becomes 2."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        text, style = str(text), None
        if _plain(text) != text or re.search("[\x85\u2028\u2029]", text):
            style = '"'
        elif "\n" in text:
            style = "|"
        return self.represent_scalar(f"{_TAG}str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(dict, _Dumper.represent_dict)


def dump_all(documents: Iterable[Any], *, sort_keys: bool = False) -> str:
    """Whatever kubectl, Helm or PyYAML would take for another type is quoted."""
    return yaml.dump_all(
        documents, Dumper=_Dumper, sort_keys=sort_keys, allow_unicode=True, width=100
    )
