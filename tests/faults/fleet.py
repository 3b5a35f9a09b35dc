"""The replicas, which are started again when they end, as a Deployment's are."""

import asyncio
import json
import time
from pathlib import Path

import aiohttp
import anyio

from controller.testing import OperatorProcess, eventually, free_port
from controller.testing.control_plane import ADMIN_GROUPS

REPLICAS = SHARDS = 3
LEASE_DURATION = 4
ELECTIONS = ("leadline.submarine", "leadline.widgets")
PATIENCE = 120

_FLAGS = (
    "--namespaces=*",
    f"--shards={SHARDS}",
    f"--lease-duration={LEASE_DURATION}",
    "--watch-timeout=10",
    "--resync=86400",  # A periodic pass would cover up a lost event.
)


class Replica:
    """One place in the fleet. Each process in it has its own name in the audit log."""

    def __init__(self, number, control_plane, relay, bugs):
        self.number = number
        self.processes = []
        self.freezes = []  # User, from, until.
        self.crashes = []
        self._control_plane, self._relay = control_plane, relay
        self._port = free_port()
        self._busy = anyio.Lock()
        self._env = {
            "LEVELS_PORT": str(self._port),
            "PLANTED_BUGS": " ".join(bugs),
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }

    @property
    def process(self):
        return self.processes[-1]

    def new_process(self):
        user = f"replica-{self.number}.{len(self.processes)}"
        kubeconfig = self._relay.kubeconfig_for(user, ADMIN_GROUPS)
        return OperatorProcess(
            self._control_plane, "tests.faults.app", *_FLAGS, env=self._env, kubeconfig=kubeconfig
        )

    async def run(self):
        while True:
            with self.new_process() as process:
                self.processes.append(process)
                while process.returncode is None or self._busy.locked():
                    await anyio.sleep(0.1)
                # Ending is the right answer to an API server that is away at start.
                if process.returncode not in (0, -9) and self._has_started():
                    self.crashes.append(f"{process.user} ended with status {process.returncode}")

    async def kill(self, seconds):
        async with self._busy:
            self.process.kill()
            await anyio.sleep(seconds)

    async def terminate(self, seconds):
        await eventually(self._is_up, timeout=PATIENCE, what="a replica to start")
        async with self._busy:
            if self._is_up():
                await self.process.stop(timeout=PATIENCE)
            await anyio.sleep(seconds)

    async def freeze(self, seconds):
        async with self._busy:
            since = time.time()
            self.process.freeze()
            await anyio.sleep(seconds)
            self.process.thaw()
            self.freezes.append((self.process.user, since, time.time()))

    async def levels(self):
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        try:
            return json.loads(await reader.read())
        finally:
            writer.close()

    async def shards(self):
        """How many it says it holds, of each operator."""
        samples = await self._metrics()
        return [sample.value for sample in samples if sample.name == "leadline_shards_owned"]

    async def is_watching(self):
        samples = await self._metrics()
        states = {s.labels["state"] for s in samples if s.name == "leadline_watches" and s.value}
        return states - {"not_served"} == {"watching"}

    def failures(self):
        yield from self.crashes
        for process in self.processes:
            if "Traceback" in (output := process.output):
                yield f"{process.user} logged {output[output.index('Traceback') :][:2000]}"

    async def _metrics(self):
        try:
            return await self.process.metrics()
        except (aiohttp.ClientError, TimeoutError):  # It is starting, or short of CPU.
            return []

    def _is_up(self):
        return self.process.returncode is None and self._has_started()

    def _has_started(self):
        return '"starting"' in self.process.output
