"""Submarine: one resource gives a namespace a machine-learning workspace.

resource.py says what a user may ask for, and steps.py what a pass does about it. storage.py is
the part of a pass that guards the data, and status.py the part that reports. The other modules
are pure builders of children.
"""

from controller.operators.submarine.steps import build

__all__ = ["build"]
