import pytest

from controller import kinds
from controller.testing import OperatorProcess
from tests.runtime.helpers import TOY


@pytest.fixture(scope="module")
def _shared_toys(control_plane):
    flags = ("--namespace-selector", "toys=shared")
    with OperatorProcess(control_plane, TOY, *flags) as operator:
        yield operator


@pytest.fixture
async def toys(_shared_toys, cluster, namespace):
    """A toy operator that serves the test's namespace. One process serves a whole module."""
    await cluster.install_crds(_shared_toys.crds())
    await cluster.patch(
        kinds.Namespace, namespace, "", {"metadata": {"labels": {"toys": "shared"}}}
    )
    await _shared_toys.wait_ready()
    return _shared_toys
