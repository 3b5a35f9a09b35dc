"""`leadline run` as a process of its own, the way it runs in production."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import aiohttp
import msgspec
import yaml
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from controller.kube.objects import Manifest
from controller.testing.control_plane import ADMIN_GROUPS, ControlPlane
from controller.testing.processes import LOOPBACK, ProcessGroup, StartError, reserve_port, tail
from controller.testing.waiting import TIMEOUT, eventually

_COMMAND = (sys.executable, "-m", "controller.cli")
_INHERITED = ("HOME", "LANG", "LC_ALL", "PATH", "PYTHONPATH", "TMPDIR")


class OperatorProcess:
    """Starts in `with`, or in `async with`, which also waits for `/readyz`. Leaving kills it.

    It belongs to no event loop, so a fixture of any scope can share it between tests. Without a
    `kubeconfig` it is a cluster administrator called `user`. With `webhooks` it registers its
    webhooks under its loopback URL. To choose a port, set its variable in `env`.
    """

    def __init__(
        self,
        control_plane: ControlPlane,
        app: str | Path | None = None,
        *flags: str,
        env: Mapping[str, str] | None = None,
        kubeconfig: Path | None = None,
        webhooks: bool = False,
    ) -> None:
        if kubeconfig is None:
            user = f"operator-{uuid.uuid4().hex[:8]}"
            kubeconfig = control_plane.kubeconfig_for(user, ADMIN_GROUPS)
        self.kubeconfig = kubeconfig
        self._control_plane = control_plane
        self._arguments = (*([str(app)] if app else []), *flags)
        self._env = dict(env or {})
        self._webhooks = webhooks
        self._final_output: str | None = None

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            env = {"KUBECONFIG": str(self.kubeconfig), "LEADLINE_LOG_FORMAT": "json", **self._env}

            def port(variable: str) -> int:
                return int(env.setdefault(variable, str(stack.enter_context(reserve_port()))))

            self.metrics_port = port("METRICS_PORT")
            self.health_port = port("LEADLINE_HEALTH_PORT")
            self.webhook_port = port("LEADLINE_WEBHOOK_PORT")
            self.webhook_url = f"https://{LOOPBACK}:{self.webhook_port}"
            if self._webhooks:
                env["LEADLINE_WEBHOOK_URL"] = self.webhook_url
            group = stack.enter_context(ProcessGroup())
            command = [*_COMMAND, "run", *self._arguments]
            self._process = group.spawn("operator", command, _environment(env))
            self._log = group.log("operator")
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self.kill()
            self._final_output = self.output

    async def __aenter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            await stack.enter_context(self).wait_ready()
            stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()

    @property
    def user(self) -> str:
        """Its name in the audit log."""
        return self._control_plane.user_of(self.kubeconfig)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def returncode(self) -> int | None:
        """None while it runs."""
        return self._process.poll()

    @property
    def output(self) -> str:
        """All that it has printed, on either stream."""
        if self._final_output is not None:
            return self._final_output
        return self._log.read_text(encoding="utf-8", errors="replace")

    @property
    def logs(self) -> list[dict[str, Any]]:
        """The lines of `output` that are JSON objects."""
        records = []
        for line in self.output.split("\n"):
            with contextlib.suppress(msgspec.DecodeError):
                records.append(msgspec.json.decode(line, type=dict[str, Any]))
        return records

    def crds(self) -> list[Manifest]:
        """The CRDs that `leadline manifests` prints for the same app and settings."""
        env = frozenset(item for item in self._env.items() if item[0] != "WATCH_NAMESPACE")
        app = Path(*self._arguments[:1])
        edited = app.stat().st_mtime_ns if app.suffix == ".py" and app.is_file() else 0
        return list(_printed_crds(self._arguments, env, Path.cwd(), edited))

    async def wait_ready(self, *, timeout: float = TIMEOUT) -> None:
        __tracebackhide__ = True

        async def is_ready() -> bool:
            if self.returncode is not None:
                raise StartError(
                    f"the operator ended with status {self.returncode}:\n{self.output}"
                )
            if (status := await self.probe("/readyz")) != 200:
                raise AssertionError(f"/readyz gave {status}, after:\n{tail(self.output)}")
            return True

        await eventually(is_ready, timeout=timeout, what="the operator to be ready")

    async def wait_log(self, *, timeout: float = TIMEOUT, **fields: object) -> dict[str, Any]:
        """Return the first log record, past or future, that has these fields with these values."""
        __tracebackhide__ = True

        def find() -> dict[str, Any]:
            for record in self.logs:
                if all(record.get(key) == value for key, value in fields.items()):
                    return record
            raise AssertionError(f"the output ends with:\n{tail(self.output)}")

        return await eventually(find, timeout=timeout, what=f"a log record with {fields}")

    async def probe(self, path: str) -> int | None:
        """The status code of `/healthz` or `/readyz`, or None if nothing answers."""
        try:
            async with _get(self.health_port, path) as response:
                return response.status
        except (aiohttp.ClientError, TimeoutError):
            return None

    async def metrics(self) -> list[Sample]:
        """Every sample of `/metrics`, each with `name`, `labels` and `value`."""
        async with _get(self.metrics_port, "/metrics") as response:
            response.raise_for_status()
            families = text_string_to_metric_families(await response.text())
        return [sample for family in families for sample in family.samples]

    async def metric(self, name: str, /, **labels: str) -> float | None:
        """The sum of the samples with this name and these labels, or None if there are none."""
        values = [
            sample.value
            for sample in await self.metrics()
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    async def stop(self, *, timeout: float = TIMEOUT) -> int:
        """Send SIGTERM and return the exit status."""
        self._process.terminate()
        self.thaw()
        return await self.wait_exit(timeout=timeout)

    async def wait_exit(self, *, timeout: float = TIMEOUT) -> int:
        __tracebackhide__ = True
        await eventually(
            lambda: self.returncode is not None, timeout=timeout, what="the operator to end"
        )
        return self._process.returncode

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def freeze(self) -> None:
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._process.send_signal(signal.SIGCONT)


def _get(port: int, path: str) -> contextlib.AbstractAsyncContextManager[aiohttp.ClientResponse]:
    url = f"http://{LOOPBACK}:{port}{path}"
    return aiohttp.request("GET", url, timeout=aiohttp.ClientTimeout(total=5))


def _environment(given: Mapping[str, str]) -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return {**inherited, "PYTHONUNBUFFERED": "1", **given}


@functools.cache
def _printed_crds(
    arguments: tuple[str, ...], env: frozenset[tuple[str, str]], directory: Path, _edited: int
) -> tuple[Manifest, ...]:
    result = subprocess.run(
        [*_COMMAND, "manifests", *arguments, "--only", "crds"],
        cwd=directory,
        env=_environment(dict(env)),
        capture_output=True,
        encoding="utf-8",
    )
    if result.returncode:
        raise StartError(f"`leadline manifests` failed:\n{result.stderr}")
    return tuple(filter(None, yaml.safe_load_all(result.stdout)))
