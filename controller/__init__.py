"""Leadline's SDK. All that an operator needs is imported from here; the modules are private."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from controller.sdk.surface import *  # noqa: F403
else:
    # On first use, so that `leadline --help` and the pytest plugin do not load the runtime.
    def __getattr__(name):
        surface = importlib.import_module("controller.sdk.surface")
        if name != "__all__" and name not in surface.__all__:
            raise AttributeError(f"module 'controller' has no attribute {name!r}")
        return getattr(surface, name)
