import pytest

from tests.observability.scene import running_scene


@pytest.fixture(scope="module")
def scene(control_plane):
    with running_scene(control_plane) as running:
        yield running
