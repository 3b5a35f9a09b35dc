"""Run by scripts/check-monitoring, not by the suite: it needs promtool."""

import subprocess

from tests.observability.support import fetch


def lint(text):
    command = ["promtool", "check", "metrics"]
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


def test_promtool_finds_nothing_wrong(scene):
    for operator in (scene.leader, scene.standby, scene.refused):
        text = fetch(operator.metrics_port, "/metrics")
        assert lint(text) == (0, "")
    assert lint(text.replace("leadline_cache_objects", "leadline_cache_total"))[0]
