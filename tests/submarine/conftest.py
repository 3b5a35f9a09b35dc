import pytest

from controller import kinds
from controller.testing import OperatorProcess
from tests.submarine.helpers import Workspace


@pytest.fixture(scope="module")
def _shared_operator(control_plane, request):
    flags = ("--namespace-selector", "submarines=shared", *getattr(request.module, "FLAGS", ()))
    with OperatorProcess(control_plane, None, *flags) as operator:
        yield operator


@pytest.fixture
async def operator(_shared_operator, cluster):
    """One process serves a whole module, with the module's FLAGS."""
    if not await cluster.get(kinds.CustomResourceDefinition, "submarines.submarine.apache.org"):
        await cluster.install_crds(_shared_operator.crds())
    await _shared_operator.wait_ready()
    return _shared_operator


@pytest.fixture
def new_workspace(operator, cluster, node):
    async def make():
        return Workspace(cluster, await cluster.new_namespace(labels={"submarines": "shared"}))

    return make


@pytest.fixture
async def workspace(new_workspace):
    return await new_workspace()
