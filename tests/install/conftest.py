import os

import pytest

from controller.testing import ControlPlane
from controller.tools import find_tool
from tests.install.support import succeed


@pytest.fixture(scope="package")
def control_plane():
    """These tests own and delete CRDs, so they cannot share a cluster with the others."""
    with ControlPlane() as plane:
        yield plane


@pytest.fixture
def use_helm(monkeypatch):
    def use(version):
        monkeypatch.setenv("PATH", str(find_tool("helm", version).parent), prepend=os.pathsep)

    return use


@pytest.fixture(autouse=True)
def surroundings(request, monkeypatch, tmp_path, use_helm):
    """An empty working folder, and no cluster unless the test asks for one."""
    use_helm("4")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECACHEDIR", str(tmp_path / "cache"))
    kubeconfig = tmp_path / "no-such-kubeconfig"
    if "cluster" in request.fixturenames:
        kubeconfig = request.getfixturevalue("control_plane").kubeconfig
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))


@pytest.fixture
async def install(cluster, node, surroundings):
    """Install into a namespace, and uninstall when the test ends."""
    made = []

    async def run(namespace, *flags, release="leadline"):
        made.append((namespace, release))
        return await succeed("install", "-n", namespace, *flags)

    yield run
    for namespace, release in dict.fromkeys(made):
        result = await succeed("uninstall", "-n", namespace, "--release", release, "--timeout=30")
        assert "Going on" not in result.err
