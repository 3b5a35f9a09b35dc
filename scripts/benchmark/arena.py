"""A fresh control plane, and the contenders that are measured on it."""

import json
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

import anyio
import psutil

import controller.marks as marks
from controller import Manifest, Object, kinds
from controller.kube.client import APPLY, MERGE, NO_WARNINGS
from controller.testing import Cluster, ControlPlane, OperatorProcess
from controller.testing.audit import AuditedRequest
from controller.yamlio import load_documents

T = TypeVar("T")

ROOT = Path(__file__).parents[2]
RIVALS = Path(__file__).with_name("rivals")
USER = "contender"
PATIENCE_SECONDS = 600
QUIET = urlencode(NO_WARNINGS)

# Figures by row and contender.
Figures = dict[tuple[str, str], float]


@dataclass
class Contender:
    """CPU and memory come from the operating system."""

    process: psutil.Process
    started: float

    @property
    def cpu_seconds(self) -> float:
        return float(sum(self.process.cpu_times()[:2]))

    @property
    def mebibytes(self) -> float:
        return self.process.memory_info().rss / 2**20

    async def come_to_rest(self) -> None:
        before = -1.0
        while self.cpu_seconds - before > 0.05:
            before = self.cpu_seconds
            await anyio.sleep(0.5)


class Arena:
    def __init__(self, plane: ControlPlane, cluster: Cluster) -> None:
        self.plane, self.cluster = plane, cluster
        self.kubeconfig = plane.kubeconfig_for(USER, ["system:masters"])

    def operator(self, app: Path | None, *flags: str, **options: Any) -> OperatorProcess:
        """Default settings, but for the scope and free ports."""
        env = {"WATCH_NAMESPACE": "*"}
        return OperatorProcess(
            self.plane, app, *flags, env=env, kubeconfig=self.kubeconfig, **options
        )

    @contextmanager
    def leadline(self, operator: OperatorProcess) -> Iterator[Contender]:
        started = time.time()
        with operator:
            yield Contender(psutil.Process(operator.pid), started)

    @contextmanager
    def rival(self, *command: str | Path, **env: str) -> Iterator[Contender]:
        pair = self.plane.authority.client(USER, ["system:masters"])
        env |= {
            "KUBECONFIG": str(self.kubeconfig),
            "BENCH_SERVER": self.plane.url,
            "BENCH_CA": str(self.plane.authority.files.certificate),
            "BENCH_CERTIFICATE": str(pair.certificate),
            "BENCH_KEY": str(pair.key),
        }
        started = time.time()
        with ExitStack() as stack:
            log = stack.enter_context((self.plane.directory / "rival.log").open("w"))
            process = subprocess.Popen(command, env=os.environ | env, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)
            yield Contender(psutil.Process(process.pid), started)

    def kopf(self, file: str, **env: str) -> Any:
        kopf = ROOT / ".venv-kopf" / "bin" / "kopf"
        return self.rival(kopf, "run", "--all-namespaces", "--standalone", RIVALS / file, **env)

    async def floor(self, app: Path | None, resources: Sequence[Object]) -> Any:
        """Send what Leadline would: each resource's rendered children, and a status."""
        rendered = subprocess.run(
            [sys.executable, "-m", "controller.cli", "render", *([app] if app else []), "-f", "-"],
            input=json.dumps(resources[0]).encode(),
            capture_output=True,
            check=True,
        ).stdout
        first, writes = resources[0], []
        owner = {"apiVersion": first["apiVersion"], "kind": first["kind"], "controller": True}
        for child in map(Object, load_documents(rendered, "render")):
            # Put back what `render` leaves out or masks.
            child.annotations[marks.DIGEST] = "0" * 14
            if marks.KEEP not in child.labels:
                child["metadata"]["ownerReferences"] = [
                    {**owner, "name": first.name, "uid": first.uid}
                ]
            if child["kind"] == "Secret":
                child["data"] = dict.fromkeys(child["data"], "c2VjcmV0" * 5)
            path = (await self.cluster.kind_of(child)).path(child.namespace, child.name)
            writes.append(
                (f"{path}?{QUIET}&fieldManager=floor&force=true", APPLY, json.dumps(child))
            )
        path = (await self.cluster.kind_of(first)).path(first.namespace, first.name, "status")
        ready = {"type": "Ready", "status": "True", "reason": "Succeeded", "message": ""}
        ready["lastTransitionTime"] = first["metadata"]["creationTimestamp"]
        status = {"observedGeneration": 1, "conditions": [{**ready, "observedGeneration": 1}]}
        template = json.dumps([*writes, (f"{path}?{QUIET}", MERGE, json.dumps({"status": status}))])
        prepared = self.plane.directory / "writes"
        with prepared.open("w") as file:
            for each in resources:
                line = template.replace(first.uid, each.uid).replace(first.name, each.name)
                print(line.replace(first.namespace, each.namespace), file=file)
        return self.rival(sys.executable, RIVALS / "floor.py", prepared)

    async def namespaces(self, names: Iterable[str]) -> None:
        manifests = [{"metadata": {"name": name}} for name in names]
        await in_parallel(lambda m: self.cluster.client.create(kinds.Namespace, m), manifests)

    async def create(self, manifests: Sequence[Manifest]) -> list[Object]:
        kind, create = await self.cluster.kind_of(manifests[0]), self.cluster.client.create
        return [Object(made) for made in await in_parallel(lambda m: create(kind, m), manifests)]

    def mark(self) -> int:
        return self.plane.audit.mark()

    def writes(self, since: int) -> list[AuditedRequest]:
        return self.plane.audit.writes(since, user=USER)

    async def served(self, since: int, count: int = 1, namespace: str = "") -> float:
        """When the audit log had status writes for that many resources."""
        done: dict[tuple[str, str], float] = {}
        with anyio.fail_after(PATIENCE_SECONDS):
            while len(done) < count:
                # Rarely, as reading the log competes with what is measured.
                await anyio.sleep(0.05 if count == 1 else 1)
                for request in self.plane.audit.writes(
                    since, user=USER, subresource="status", code=200
                ):
                    if namespace in ("", request.namespace):
                        done.setdefault((request.namespace, request.name), request.finished or 0)
        return max(done.values())


@asynccontextmanager
async def fresh_arena(app: Path | None, *flags: str) -> AsyncIterator[Arena]:
    """With that operator's CRDs, and no controller manager to compete for the cores."""
    with ControlPlane(controller_manager=False) as plane:
        async with Cluster(plane) as cluster:
            arena = Arena(plane, cluster)
            await cluster.install_crds(arena.operator(app, *flags).crds())
            yield arena


async def in_parallel(action: Callable[[Any], Awaitable[T]], items: Sequence[Any]) -> list[T]:
    results: dict[int, T] = {}
    remaining = enumerate(items)

    async def work() -> None:
        for position, item in remaining:
            results[position] = await action(item)

    async with anyio.create_task_group() as tasks:
        for _ in range(64):
            tasks.start_soon(work)
    return [results[position] for position in range(len(items))]
