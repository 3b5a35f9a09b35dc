"""Programs that Leadline drives, fetched from conda-forge on first use and cached per user."""

import asyncio
import fcntl
import os
import re
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from controller.errors import LeadlineError, UsageError

CHANNEL = "conda-forge"


class ToolError(LeadlineError):
    """A program is not on this machine and could not be fetched."""


@dataclass(frozen=True)
class _Package:
    name: str
    pins: tuple[str, ...]
    """The default comes first."""
    variable: str = ""

    def pin(self, wanted: str | None) -> str:
        """Complete a short version such as `1.30`. One that no pin starts with stays as it is."""
        origin = "version" if wanted else self.variable
        wanted = (wanted or os.environ.get(self.variable, "")).strip().removeprefix("v")
        if not wanted:
            return self.pins[0]
        if not re.fullmatch(r"[0-9]+(\.[0-9]+){0,2}", wanted):
            raise UsageError(f"{origin}: {wanted!r} is not a version like {self.pins[0]}")
        return next((pin for pin in self.pins if f"{pin}.".startswith(f"{wanted}.")), wanted)


_KUBERNETES = ("1.34.3", "1.33.4", "1.32.3", "1.31.4", "1.30.3"), "LEADLINE_KUBERNETES_VERSION"
_PACKAGES = {
    "etcd": _Package("etcd", ("3.4.16",)),
    "kube-apiserver": _Package("kubernetes-server", *_KUBERNETES),
    "kube-controller-manager": _Package("kubernetes-server", *_KUBERNETES),
    "kube-scheduler": _Package("kubernetes-server", *_KUBERNETES),
    "kubelet": _Package("kubernetes-node", *_KUBERNETES),
    "kube-proxy": _Package("kubernetes-node", *_KUBERNETES),
    "kubectl": _Package("kubernetes-client", *_KUBERNETES),
    "helm": _Package("kubernetes-helm", ("4.2.0", "3.19.0")),
    "prometheus": _Package("prometheus", ("2.34.0",)),
}


def find_tool(name: str, version: str | None = None) -> Path:
    """Return the path of a program, fetching it first if need be.

    `version` may be short, as in `find_tool("helm", "3")`. Kubernetes' programs default to
    `LEADLINE_KUBERNETES_VERSION`. A program in the folder `KUBEBUILDER_ASSETS` wins over both.
    """
    if name not in _PACKAGES:
        raise UsageError(f"{name!r} is not one of the tools {', '.join(_PACKAGES)}")
    assets = os.environ.get("KUBEBUILDER_ASSETS")
    if assets and Path(assets, name).is_file():
        return Path(assets, name).absolute()
    package = _PACKAGES[name]
    version = package.pin(version)
    prefix = _cache_directory() / f"{package.name}-{version}"
    try:
        _ensure(package.name, version, prefix)
    except Exception as error:  # rattler's exceptions share no narrower base.
        raise ToolError(
            f"cannot fetch {name} {version} from {CHANNEL}: {str(error).strip()}\n"
            f"To use your own {name}, put it in a folder and set KUBEBUILDER_ASSETS to that."
        ) from error
    return prefix / "bin" / name


def _cache_directory() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base, "leadline", "tools").absolute()


def _ensure(package: str, version: str, prefix: Path) -> None:
    complete = prefix / ".complete"
    if complete.exists():
        return
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if complete.exists():
            return
        shutil.rmtree(prefix, ignore_errors=True)
        print(f"Fetching {package} {version} from {CHANNEL}...", file=sys.stderr, flush=True)
        started = time.monotonic()
        _run_install(f"{package}={version}", prefix)
        complete.touch()
        print(f"  done in {time.monotonic() - started:.1f} s", file=sys.stderr, flush=True)


def _run_install(spec: str, prefix: Path) -> None:
    # The caller may be inside an event loop already, so this one gets a thread of its own.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, _install(spec, prefix)).result()


async def _install(spec: str, prefix: Path) -> None:
    try:
        import rattler
    except ImportError:
        raise ToolError('py-rattler is missing; run: pip install "leadline[tools]"') from None
    records = await rattler.solve(
        [CHANNEL], [spec], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())
