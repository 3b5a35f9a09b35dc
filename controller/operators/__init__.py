"""The built-in operators. Each package has `build(settings)`, and uses only the public surface."""

import importlib

from controller import Operator, Settings


def built_in(settings: Settings) -> list[Operator]:
    packages = (f"{__name__}.{name.replace('-', '_')}" for name in settings.enable)
    return [importlib.import_module(package).build(settings) for package in packages]
