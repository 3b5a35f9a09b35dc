"""Pod admission in one process with the Widget operator."""

from controller import Settings
from controller.operators import pod_admission
from examples.widget import app

widgets = app
admission = pod_admission.build(Settings())
