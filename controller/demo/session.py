"""Starts what the demo needs, gives the tour, and takes everything down again."""

import contextlib
import shlex
import signal
import sys

import anyio
from rich.console import Console

from controller.demo import tour
from controller.demo.screen import DemoError, Screen
from controller.settings import BUILT_IN_OPERATORS
from controller.testing import Cluster, ControlPlane, NodeStandIn, OperatorProcess
from controller.testing.processes import LOOPBACK, tail
from controller.tools import find_tool


def run(console: Console, *, stay: bool) -> None:
    screen = Screen(console)
    # Before any spinner runs, as a first download shows its own progress.
    for tool in ("etcd", "kube-apiserver", "kubectl"):
        find_tool(tool)
    screen.heading("A real control plane, on loopback")
    with contextlib.ExitStack() as stack:
        with screen.task("Starting Kubernetes", "etcd, kube-apiserver, kube-controller-manager"):
            plane = stack.enter_context(ControlPlane(audit=False))
        anyio.run(_demonstrate, screen, plane, stay)


async def _demonstrate(screen: Screen, plane: ControlPlane, stay: bool) -> None:
    flags = ("--enable", ",".join(BUILT_IN_OPERATORS))
    operator = OperatorProcess(plane, None, *flags, env={"WATCH_NAMESPACE": "*"}, webhooks=True)
    async with contextlib.AsyncExitStack() as stack:
        cluster = await stack.enter_async_context(Cluster(plane))
        node = await stack.enter_async_context(NodeStandIn(plane))
        with screen.task("Starting Leadline", "leadline run, with every built-in operator"):
            await cluster.install_crds([*operator.crds(), tour.NODE_POOL_CRD])
            await stack.enter_async_context(operator)
        screen.note("There is no kubelet, so no container runs.")
        screen.note("A node stand-in marks pods ready and provides their volumes.")

        try:
            await tour.workspaces(screen, cluster)
            await tour.repair(screen, cluster)
            await tour.admission(screen, cluster)
            await tour.edge_pools(screen, cluster, node)
        except DemoError as error:
            raise DemoError(f"{error}\nThe operator's log ends:\n{tail(operator.output)}") from None
        if stay:
            await _stay(screen, plane, operator)
        else:
            screen.heading("Everything became Ready")
            screen.note("Without --exit it stays up, for kubectl, leadline status and the metrics.")


async def _stay(screen: Screen, plane: ControlPlane, operator: OperatorProcess) -> None:
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        _invite(screen, plane, operator)
        while operator.returncode is None:
            with anyio.move_on_after(1):
                await anext(signals)
                return
    raise DemoError(
        f"the operator ended with status {operator.returncode}:\n{tail(operator.output)}"
    )


def _invite(screen: Screen, plane: ControlPlane, operator: OperatorProcess) -> None:
    programs = plane.directory / "bin"
    programs.mkdir()
    commands = {
        "kubectl": [str(find_tool("kubectl")), f"--cache-dir={plane.directory / 'kubectl-cache'}"],
        "leadline": [sys.executable, "-m", "controller.cli"],
    }
    for name, command in commands.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (programs / name).chmod(0o755)

    screen.heading("Everything became Ready. Try it from another terminal")
    screen.command(f"export KUBECONFIG={shlex.quote(str(plane.kubeconfig))}")
    screen.command(f'export PATH={shlex.quote(str(programs))}:"$PATH"')
    screen.command("kubectl get submarines -A")
    screen.command("leadline status -A")
    screen.command(f"curl -s http://{LOOPBACK}:{operator.metrics_port}/metrics")
    screen.note("To break a workspace, give it an image that the stand-in will not pull:")
    screen.command(
        f"kubectl patch submarine workspace -n {tour.FIRST_TEAM} --type merge "
        """-p '{"spec":{"server":{"image":"unpullable"}}}'"""
    )
    screen.note("Ctrl-C stops it all. Your own kubeconfig and cluster are never touched.")
