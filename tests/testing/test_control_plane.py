import os
import subprocess
import sys
from pathlib import Path

import pytest

from controller.errors import UsageError
from controller.kube import kinds
from controller.testing import ControlPlane, KubectlError, StartError, eventually
from controller.tools import ToolError, find_tool

PARENT = """
import time
from controller.testing.processes import ProcessGroup
with ProcessGroup() as group:
    print(group.spawn("child", ["sleep", "600"]).pid, group.directory, flush=True)
    time.sleep(600)
"""


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    # In a container, nothing may be there to reap an orphan.
    stat = Path(f"/proc/{pid}/stat")
    return not (stat.exists() and ") Z " in stat.read_text())


async def test_data_and_audit_log_survive_a_restart(own_control_plane, cluster, namespace):
    plane = own_control_plane
    before = plane.pids["kube-apiserver"]
    plane.restart_api_server()
    assert not is_running(before)
    plane.kubectl("create", "configmap", "after", "--namespace", namespace)
    assert await cluster.get(kinds.ConfigMap, "after", namespace)
    assert [write.name for write in plane.audit.writes()] == [namespace, "after"]
    with pytest.raises(KubectlError, match="already exists"):
        plane.kubectl("create", "configmap", "after", "--namespace", namespace)


def test_a_failed_start_shows_the_log_and_leaves_nothing():
    plane = ControlPlane(api_server_flags=["--no-such-flag"])
    with pytest.raises(StartError, match=r"(?s)kube-apiserver ended.*unknown flag"), plane:
        pass
    assert [is_running(pid) for pid in plane.pids.values()] == [False, False]
    assert not plane.directory.exists()


async def test_a_killed_parent_leaves_nothing():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        child, directory = parent.stdout.readline().decode().split()
        was_running = is_running(int(child))
        parent.kill()
    assert was_running
    await eventually(lambda: not is_running(int(child)))
    assert not Path(directory).exists()


def test_the_plugin_loads_no_heavy_library():
    code = "import sys, controller.testing.plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"aiohttp", "cryptography", "rattler", "yaml"} & set(loaded)


def test_tools_come_from_the_assets_or_else_the_cache(tmp_path, monkeypatch):
    cached = tmp_path / "leadline/tools/kubernetes-client-1.30.3"
    cached.mkdir(parents=True)
    (cached / ".complete").touch()
    (tmp_path / "etcd").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    monkeypatch.setitem(sys.modules, "rattler", None)
    assert find_tool("etcd") == tmp_path / "etcd"
    for version in ("1.30", " v1.30.3\n"):
        monkeypatch.setenv("LEADLINE_KUBERNETES_VERSION", version)
        assert find_tool("kubectl") == cached / "bin/kubectl"
    with pytest.raises(ToolError, match=r'helm 3\.19\.0.*pip install "leadline\[tools\]"'):
        find_tool("helm", "3")
    monkeypatch.setenv("LEADLINE_KUBERNETES_VERSION", "../latest")
    with pytest.raises(UsageError, match="LEADLINE_KUBERNETES_VERSION"):
        find_tool("kubectl")
