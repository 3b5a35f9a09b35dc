"""The life of the process: listen, connect, run until a signal, drain."""

import gc
import resource
import signal
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any

import anyio
import structlog
from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics

from controller.errors import LeadlineError, UsageError
from controller.kube import kinds
from controller.kube.client import Client, connect
from controller.kube.discovery import served_kinds
from controller.kube.errors import ApiError, Conflict, Invalid
from controller.manifests.crds import crd_for, resources_of
from controller.runtime.manager import Manager
from controller.sdk.operator import Operator, Shared
from controller.sdk.resource import Resource
from controller.settings import Settings
from controller.telemetry.server import Probes, listen, serve

log = structlog.get_logger()

CONNECT_SECONDS = 15


async def run(operators: Sequence[Operator], settings: Settings) -> int:
    """The exit status. A failure to start is raised as a `LeadlineError`."""
    _raise_file_limit()
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry, probes = CollectorRegistry(), Probes()
    ProcessCollector(registry=registry)
    ports = {settings.monitoring_port: "--monitoring-port", settings.health_port: "--health-port"}
    async with AsyncExitStack() as stack:
        for port, flag in ports.items():
            listener = listen(settings.bind_address, port, flag)
            await stack.enter_async_context(serve(listener, registry, probes))
        client = await stack.enter_async_context(connect())
        await _greet(client)
        if settings.namespace_selector:
            await _check_selector(client, settings.namespace_selector)
        if settings.create_crds:
            for defined in resources_of(operators):
                await _create_crd(client, defined)
        signals = stack.enter_context(anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT))
        shared: dict[Shared[Any], Any] = {}
        for lifespan in (lifespan for operator in operators for lifespan in operator.lifespans):
            shared[lifespan] = await stack.enter_async_context(lifespan.open())
        manager = Manager(operators, settings, client, shared, registry, probes)
        gc.freeze()  # Modules live forever, so collections need not visit them.
        gc.set_threshold(20_000)  # Decoded JSON has no cycles, yet would set off most collections.
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(manager.run)
                log.info("stopping", signal=(await anext(signals)).name)
                await manager.drain()
                tasks.cancel_scope.cancel()
        except* BaseException as died:
            probes.dead = "a task has died"
            _report(died)
    if not probes.dead:
        log.info("stopped")
    return 1 if probes.dead else 0


async def _greet(client: Client) -> None:
    server = str(client.credentials.server)
    with anyio.move_on_after(CONNECT_SECONDS):
        version = await client.request("GET", "/version")
        log.info("connected", server=server, kubernetes=version["gitVersion"])
        return
    raise LeadlineError(f"cannot reach the API server at {server}: no answer in time")


async def _create_crd(client: Client, defined: type[Resource]) -> None:
    with suppress(Conflict):
        await client.create(kinds.CustomResourceDefinition, crd_for(defined))
        with anyio.move_on_after(CONNECT_SECONDS):
            while defined.KIND.name not in await served_kinds(client, defined.KIND.api_version):
                await anyio.sleep(0.05)


async def _check_selector(client: Client, selector: str) -> None:
    """The server knows its grammar best. Any other trouble is the watch's to report."""
    query = {"labelSelector": selector, "limit": "1"}
    try:
        await client.request("GET", kinds.Namespace.path(), query=query)
    except ApiError as error:
        if isinstance(error, Invalid):
            raise UsageError(f"--namespace-selector {selector!r}: {error}") from None


def _report(error: BaseException) -> None:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            _report(inner)
    else:
        is_bug = not isinstance(error, LeadlineError)
        log.error("cannot go on", error=str(error), exc_info=error if is_bug else None)


def _raise_file_limit() -> None:
    """Without HTTP/2 each watch holds a connection, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS has a ceiling below its hard limit.
        wanted = 65536 if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
