"""Starting and stopping."""

import socket

import pytest

from controller.testing import free_port
from tests.runtime.helpers import TOY
from tests.runtime.toy import Toy, config_map, toy


async def refuses_to_start(run_operator, status, **options):
    operator = await run_operator(TOY, wait=False, **options)
    assert await operator.wait_exit() == status
    (message,) = operator.output.splitlines()
    return message


async def test_an_unreachable_cluster_is_one_line(run_operator, control_plane):
    server = f"https://127.0.0.1:{free_port()}"
    kubeconfig = control_plane.kubeconfig_for("ann", server=server)
    message = await refuses_to_start(run_operator, 1, kubeconfig=kubeconfig)
    assert message.startswith(f"leadline: cannot reach the API server at {server}")


@pytest.mark.parametrize("content", [None, "", "clusters: ["])
async def test_an_unusable_kubeconfig_is_named(run_operator, tmp_path, content):
    path = tmp_path / "config"
    if content is not None:
        path.write_text(content)
    message = await refuses_to_start(run_operator, 1, env={"KUBECONFIG": str(path)})
    assert message.startswith(f"leadline: cannot load credentials from {path}")


async def test_a_port_in_use_stops_the_start(run_operator):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        message = await refuses_to_start(run_operator, 1, env={"METRICS_PORT": port})
    assert f"port {port} (--monitoring-port)" in message


async def test_sigterm_lets_running_passes_finish(cluster, namespace, run_operator):
    operator = await run_operator(TOY)
    await cluster.create(toy("t", sleep=0.5, children=[config_map("c")]), namespace)
    await operator.wait_log(event="sleeping")
    assert await operator.stop() == 0
    assert (await cluster.get(Toy, "t", namespace)).condition("Ready")["status"] == "True"
    assert [line["event"] for line in operator.logs][-3:] == ["stopping", "ready", "stopped"]


async def test_a_dead_worker_never_leaves_the_probes_green(cluster, namespace, run_operator):
    operator = await run_operator(TOY)
    await cluster.create(toy("t", ending="die"), namespace)
    await operator.wait_log(event="cannot go on")
    assert await operator.probe("/healthz") != 200
    assert await operator.wait_exit() == 1


async def test_it_is_not_ready_before_its_caches_are(run_operator, relay):
    with relay.stall(path="configmaps"):
        operator = await run_operator(TOY, kubeconfig=relay.kubeconfig, wait=False)
        await operator.wait_log(event="starting")
        assert (await operator.probe("/healthz"), await operator.probe("/readyz")) == (200, 503)
    await operator.wait_ready()


async def test_inline_keys_do_not_stay_on_disk(run_operator, tmp_path):
    await run_operator(TOY, env={"TMPDIR": str(tmp_path)})
    assert list(tmp_path.iterdir()) == []
