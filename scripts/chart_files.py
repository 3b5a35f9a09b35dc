"""The chart's derived files: profiles from the code, a schema and a table from values.yaml."""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from controller.bundled import CHART
from controller.install.profiles import profile_of
from controller.operators import built_in
from controller.sdk.operator import Operator
from controller.settings import BUILT_IN_OPERATORS, Settings
from controller.version import __version__
from controller.yamlio import dump_all

_NAME = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_NAMESPACE = {"type": "string", "pattern": f"^{_NAME}$"}

# What a `schema:` comment may say in one word.
_SHAPES: dict[str, dict[str, Any]] = {
    "namespace": _NAMESPACE,
    "namespaces": {"items": _NAMESPACE},
    "optional-name": {"pattern": f"^({_NAME})?$"},
    "objects": {"items": {"type": "object"}},
    "strings": {"items": {"type": "string"}},
    "string-map": {"additionalProperties": {"type": "string"}},
    "port": {"minimum": 1, "maximum": 65535},
    "seconds": {"type": "number", "exclusiveMinimum": 0},
}
_TYPES = {bool: "boolean", int: "integer", str: "string", list: "array", dict: "object"}


@dataclass(frozen=True)
class Value:
    path: tuple[str, ...]
    default: Any
    description: str
    schema: dict[str, Any]


def documented_values() -> Iterator[Value]:
    """A key with a comment above it is a value. One without is a group of values."""
    text = (CHART / "values.yaml").read_text(encoding="utf-8")
    lines = text.splitlines()

    def walk(node: Any, defaults: Any, path: tuple[str, ...]) -> Iterator[Value]:
        for key, child in node.value:
            first = key.start_mark.line
            while lines[first - 1].lstrip().startswith("#"):
                first -= 1
            comment = " ".join(line.strip(" #") for line in lines[first : key.start_mark.line])
            here, default = (*path, key.value), defaults[key.value]
            if not comment:
                if not (isinstance(default, dict) and default):
                    sys.exit(f"values.yaml: {'.'.join(here)} needs a comment")
                yield from walk(child, default, here)
                continue
            description, _, extra = comment.partition(" schema: ")
            schema = _SHAPES.get(extra) or yaml.safe_load(extra) or {}
            yield Value(here, default, description, {"type": _TYPES.get(type(default)), **schema})

    return walk(yaml.compose(text), yaml.safe_load(text), ())


def values_schema() -> str:
    def group() -> dict[str, Any]:
        return {"type": "object", "additionalProperties": False, "properties": {}}

    root = {"$schema": "http://json-schema.org/draft-07/schema#", **group()}
    for value in documented_values():
        parent = root
        for key in value.path[:-1]:
            parent = parent["properties"].setdefault(key, group())
        parent["properties"][value.path[-1]] = {"description": value.description, **value.schema}
    return json.dumps(root, indent=2) + "\n"


def readme() -> str:
    def row(value: Value) -> str:
        default = "unset" if value.default is None else f"`{json.dumps(value.default)}`"
        return f"| `{'.'.join(value.path)}` | {default} | {value.description} |\n"

    header = "| Value | Default | Meaning |\n|---|---|---|\n"
    introduction = (CHART / "README.md").read_text(encoding="utf-8").partition(header)[0]
    return introduction + header + "".join(map(row, documented_values()))


def chart_metadata() -> str:
    text = (CHART / "Chart.yaml").read_text(encoding="utf-8")
    return re.sub(r"(?m)^(version|appVersion): .*", rf"\1: {__version__}", text)


def profiles() -> Iterator[tuple[Path, str]]:
    """The CRDs are large and most templates read the profile, so they get a file of their own."""
    header = "# Written by scripts/generate from the operator's code. Do not edit.\n"
    for name in BUILT_IN_OPERATORS:
        profile = profile_of(partial(_built_in, name))
        if crds := profile.pop("crds"):
            yield CHART / "generated" / f"{name}-crds.yaml", header + dump_all([{"crds": crds}])
        yield CHART / "generated" / f"{name}.yaml", header + dump_all([profile])


def _built_in(name: str, settings: Settings) -> Operator:
    return built_in(replace(settings, enable=(name,)))[0]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/generate", description=__doc__)
    parser.add_argument("--check", action="store_true", help="Fail if a file is stale.")
    check = parser.parse_args().check
    files: dict[Path, str] = {
        CHART / "Chart.yaml": chart_metadata(),
        CHART / "values.schema.json": values_schema(),
        CHART / "README.md": readme(),
        **dict(profiles()),
    }
    stale = [
        path
        for path, text in files.items()
        if not path.exists() or path.read_text(encoding="utf-8") != text
    ]
    for path in stale:
        if not check:
            path.write_text(files[path], encoding="utf-8")
        verdict = "is stale: run scripts/generate" if check else "written"
        print(path.relative_to(CHART.parent.parent), verdict, file=sys.stderr)
    return int(check and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
