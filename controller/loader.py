"""Finds the operators that `APP` names."""

import importlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from controller.errors import UsageError
from controller.operators import built_in
from controller.sdk.controller import Controller
from controller.sdk.operator import Operator, related_kinds
from controller.sdk.resource import kind_of
from controller.settings import Settings


def load_operators(app: str | None, settings: Settings) -> list[Operator]:
    """`app` is `file.py`, `module` or either with `:attribute`. None means the built-in ones."""
    if not app:
        return built_in(settings)
    location, _, attribute = app.partition(":")
    values = vars(_import(location))
    candidates = [values.get(attribute)] if attribute else values.values()
    operators = list(dict.fromkeys(value for value in candidates if isinstance(value, Operator)))
    if not operators:
        raise UsageError(
            f"{location} defines no Operator{f' called {attribute!r}' if attribute else ''}: "
            f'add `{attribute or "app"} = Operator("name")` at its top level'
        )
    _choose_sources([c for operator in operators for c in operator.controllers], settings.crd)
    return operators


def _choose_sources(controllers: list[Controller[Any]], crd: bool | None) -> None:
    for controller in controllers:
        if crd is not None and controller.resource and controller.resource.KIND.namespaced:
            controller.source = "crd" if crd else "configmap"
    without_crd = {kind_of(c.subject) for c in controllers if c.in_config_maps}
    for controller in controllers:
        for kind in without_crd.intersection(related_kinds(controller)):  # It would find none.
            raise UsageError(
                f"controller {controller.name!r} uses {kind.name} as a custom resource, but that "
                "kind is stored in ConfigMaps: set CRD=true"
            )


def _import(location: str) -> ModuleType:
    path = Path(location)
    if location in sys.stdlib_module_names and Path(f"{location}.py").is_file():
        path = Path(f"{location}.py")  # `import site` would give Python's own.
    is_file = path.suffix == ".py" or len(path.parts) > 1
    if is_file and not path.is_file():
        raise UsageError(f"{location}: there is no such file")
    if (folder := str(path.parent.resolve() if is_file else Path.cwd())) not in sys.path:
        sys.path.append(folder)  # Last, so that its files shadow no module that we need.
    try:
        return _import_file(path) if is_file else importlib.import_module(location)
    except Exception as error:
        raise UsageError(f"cannot load {location}: {_explain(error)}") from None


def _import_file(path: Path) -> ModuleType:
    # Under a name of its own, as `site.py` or `operator.py` would collide with Python's modules.
    name = f"leadline_app_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path.resolve())
    if spec is None or spec.loader is None:
        raise UsageError("it is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _explain(error: Exception) -> str:
    ours = str(Path(__file__).parent)
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(("<", ours, sys.base_prefix, sys.prefix))
    ]
    text = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
    if frames:
        text += f" ({frames[-1].filename}, line {frames[-1].lineno})"
    if isinstance(error, ImportError) and error.name == "controller":
        text += f". The SDK has {', '.join(importlib.import_module('controller').__all__)}"
    elif isinstance(error, ModuleNotFoundError):
        text += f". Check the name, or install it: {sys.executable} -m pip install <package>"
    return text
