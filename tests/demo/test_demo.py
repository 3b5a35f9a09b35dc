import io
import os
import re
import signal
import subprocess
import sys
import urllib.request

import psutil
import pytest
from rich.console import Console

from controller.demo.screen import DemoError, Screen
from controller.testing import eventually

DEMO = [sys.executable, "-m", "controller.cli", "demo"]


@pytest.fixture
def environment(tmp_path):
    """The user's kubeconfig is unreadable, so any use of it would show."""
    (tmp_path / "kubeconfig").write_text("[not YAML")
    (tmp_path / "tmp").mkdir()
    theirs = {"KUBECONFIG": str(tmp_path / "kubeconfig"), "TMPDIR": str(tmp_path / "tmp")}
    yield {**os.environ, **theirs}
    assert (tmp_path / "kubeconfig").read_text() == "[not YAML"
    assert not list((tmp_path / "tmp").iterdir())


async def test_the_demo_shows_each_operator_and_stays_until_ctrl_c(environment, tmp_path):
    log = tmp_path / "output"
    with log.open("w") as output:
        demo = psutil.Popen(DEMO, env=environment, stdout=output, stderr=output)
    try:
        await eventually(lambda: "Ctrl-C" in log.read_text() or demo.poll(), timeout=180)
        shown = log.read_text()
        assert demo.poll() is None, shown
        assert len(re.findall(r"RUNNING +Ready", shown)) == 3
        assert len(re.findall(r"-edge +Ready", shown)) == 2
        assert "applicationId=yunikorn-vision-autogen" in shown
        assert "no kubelet" in shown

        commands = re.findall(r"^  ((?:export|kubectl|leadline status) .*)", shown, re.M)
        typed = subprocess.run(
            ["sh", "-ec", "\n".join(commands)], env=environment, capture_output=True, text=True
        )
        assert typed.returncode == 0, typed.stderr
        assert len(re.findall(r"^sandbox ", typed.stdout, re.M)) == 2
        assert "patched" in typed.stdout
        with urllib.request.urlopen(re.search(r"http://\S+/metrics", shown)[0]) as metrics:
            assert b'namespace="speech"' in metrics.read()

        started = demo.children(recursive=True)
        demo.send_signal(signal.SIGINT)
        assert demo.wait(30) == 0
        assert len(started) >= 4
        assert not [process for process in started if process.is_running()]
    finally:
        if demo.poll() is None:
            demo.kill()


def test_a_control_plane_that_cannot_start_fails_the_demo(environment, tmp_path):
    (tmp_path / "etcd").write_text("#!/bin/sh\necho disk full; exit 1\n")
    (tmp_path / "etcd").chmod(0o755)
    environment["KUBEBUILDER_ASSETS"] = str(tmp_path)
    result = subprocess.run([*DEMO, "--exit"], env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert "disk full" in result.stderr
    assert "Traceback" not in result.stderr


async def test_a_wait_that_runs_out_is_a_failure_and_gets_no_tick():
    output = io.StringIO()
    with (
        pytest.raises(DemoError, match="Waiting failed"),
        Screen(Console(file=output)).task("Waiting", "done"),
    ):
        await eventually(lambda: False, timeout=0)
    assert "done" not in output.getvalue()


def test_the_demo_needs_no_pytest():
    code = "import sys, controller.demo.session; sys.exit('pytest' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
