"""Fixtures for testing operators on a real control plane.

pytest loads this module in every project that has Leadline installed, so each fixture imports
what it needs only when it is used.
"""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Generator, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import pytest

try:
    from pytest_asyncio import fixture as async_fixture
except ImportError:  # Without the `testing` extra, a project's other tests must still run.
    from pytest import fixture as async_fixture  # type: ignore[no-redef]

from controller import testing

if TYPE_CHECKING:
    from controller.testing import Cluster, ControlPlane, NodeStandIn, OperatorProcess, Relay

_OPERATORS = pytest.StashKey[list["OperatorProcess"]]()
_SHOWN_LINES = 200


class RunOperator(Protocol):
    async def __call__(
        self,
        app: str | Path | None = None,
        *flags: str,
        env: Mapping[str, str] | None = None,
        kubeconfig: Path | None = None,
        webhooks: bool = False,
        install_crds: bool = True,
        wait: bool = True,
    ) -> OperatorProcess: ...


@pytest.fixture(scope="session")
def control_plane() -> Iterator[ControlPlane]:
    """The control plane that the session's tests share."""
    with testing.ControlPlane() as plane:
        yield plane


@pytest.fixture
def own_control_plane() -> Iterator[ControlPlane]:
    """A control plane that this test may break. The test's other fixtures then use it too."""
    with testing.ControlPlane() as plane:
        yield plane


@pytest.fixture
def _leadline_plane(request: pytest.FixtureRequest) -> ControlPlane:
    own = "own_control_plane" in request.fixturenames
    plane: ControlPlane = request.getfixturevalue("own_control_plane" if own else "control_plane")
    return plane


@async_fixture
async def cluster(
    _leadline_plane: ControlPlane, request: pytest.FixtureRequest
) -> AsyncIterator[Cluster]:
    """An administrator's client. Its namespaces and custom resources go when the test ends."""
    async with testing.Cluster(_leadline_plane) as client:
        yield client
        if "own_control_plane" not in request.fixturenames:
            await client.clean_up()


@async_fixture
async def namespace(cluster: Cluster) -> str:
    """The name of a fresh namespace."""
    return await cluster.new_namespace()


@async_fixture
async def node(_leadline_plane: ControlPlane) -> AsyncIterator[NodeStandIn]:
    """A stand-in that makes pods Ready and gives claims a volume."""
    async with testing.NodeStandIn(_leadline_plane) as stand_in:
        yield stand_in


@async_fixture
async def relay(_leadline_plane: ControlPlane) -> AsyncIterator[Relay]:
    """A proxy in front of the API server that can stall, cut, delay and answer."""
    async with testing.Relay(_leadline_plane) as proxy:
        yield proxy


@async_fixture
async def run_operator(
    cluster: Cluster, namespace: str, request: pytest.FixtureRequest
) -> AsyncIterator[RunOperator]:
    """`await run_operator(app, *flags)` installs the app's CRDs, starts it and waits until ready.

    It serves the test's namespace unless a flag or `env` sets another scope.
    """

    async def run(
        app: str | Path | None = None,
        *flags: str,
        env: Mapping[str, str] | None = None,
        kubeconfig: Path | None = None,
        webhooks: bool = False,
        install_crds: bool = True,
        wait: bool = True,
    ) -> OperatorProcess:
        env = dict(env or {})
        by_selector = any(str(flag).startswith("--namespace-selector") for flag in (app, *flags))
        if not (by_selector or env.get("LEADLINE_NAMESPACE_SELECTOR")):
            env.setdefault("WATCH_NAMESPACE", namespace)
        operator = testing.OperatorProcess(
            cluster.control_plane, app, *flags, env=env, kubeconfig=kubeconfig, webhooks=webhooks
        )
        if install_crds:
            await cluster.install_crds(operator.crds())
        request.node.stash.setdefault(_OPERATORS, []).append(running.enter_context(operator))
        if webhooks and "own_control_plane" not in request.fixturenames:
            webhook_urls.append(operator.webhook_url)
        if wait:
            await operator.wait_ready()
        return operator

    webhook_urls: list[str] = []
    with contextlib.ExitStack() as running:
        yield run
    for url in webhook_urls:
        await cluster.remove_webhooks(url)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed:
        for number, operator in enumerate(item.stash.get(_OPERATORS, []), 1):
            lines = operator.output.splitlines()[-_SHOWN_LINES:]
            report.sections.append((f"Output of operator {number}", "\n".join(lines)))
    return report
