"""Child processes that cannot outlive their parent, and ports for them to listen on."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from shutil import rmtree
from typing import Self

from controller.errors import LeadlineError

LOOPBACK = "127.0.0.1"

# Below the ephemeral range, so that no outgoing connection takes a port before its server binds.
_PORTS = range(20000, 30000)

# `read` returns when the parent's end of the pipe closes, however the parent ended.
_WATCHDOG = 'trap "" HUP INT TERM; read _; rm -rf "$1"; kill -s KILL 0'

_lifelong_ports = contextlib.ExitStack()


class StartError(LeadlineError):
    """A process did not come up."""


@contextlib.contextmanager
def reserve_port() -> Iterator[int]:
    """Yield a free TCP port that no other caller, in any process, gets meanwhile."""
    # The system's generator, because parallel test workers may seed the shared one alike.
    for port in random.SystemRandom().sample(_PORTS, 500):
        # The UDP port of the same number is the lock: the kernel frees it if its holder dies.
        with socket.socket(type=socket.SOCK_DGRAM) as lock:
            try:
                lock.bind((LOOPBACK, port))
                with socket.socket() as trial:
                    trial.bind((LOOPBACK, port))
            except OSError:
                continue
            yield port
            return
    raise StartError(f"no port from {_PORTS[0]} to {_PORTS[-1]} is free on {LOOPBACK}")


def free_port() -> int:
    """Reserve a port until this process ends."""
    return _lifelong_ports.enter_context(reserve_port())


class ProcessGroup:
    """Processes and a private directory, all gone on exit and also if this process is killed."""

    def __init__(self) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="leadline-"))
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "watchdog", self.directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._members: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self._watchdog.pid, signal.SIGKILL)
        for member in self._members:
            member.wait()
        self._watchdog.communicate()
        rmtree(self.directory, ignore_errors=True)

    def spawn(
        self, name: str, command: Sequence[str | Path], env: Mapping[str, str] | None = None
    ) -> subprocess.Popen[bytes]:
        """Start a process whose output is appended to the log called `name`."""
        with self.log(name).open("ab") as log:
            process = subprocess.Popen(
                command,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self._watchdog.pid,
            )
        self._members.append(process)
        return process

    def log(self, name: str) -> Path:
        return self.directory / f"{name}.log"


def tail(text: str, lines: int = 25) -> str:
    return "\n".join(text.splitlines()[-lines:])
