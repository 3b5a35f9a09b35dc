import contextlib

import pytest

from controller import ApiError
from controller.operators.yurtingress import namespace
from tests.yurtingress.helpers import OURS, node_pool_crd


@pytest.fixture
async def openyurt(cluster):
    """The NodePool CRD. Ask for it before `run_operator`, so that it tidies up after that."""
    await cluster.install_crds([node_pool_crd()])
    yield
    await cluster.clean_up()
    for kind in (*namespace.OWNED_INSIDE, *namespace.OWNED_OUTSIDE):
        for found in await cluster.list(kind, labels=OURS):
            with contextlib.suppress(ApiError):  # The garbage collector is at it too.
                await cluster.delete(kind, found.name, found.namespace)
