"""Helm 3 or 4, run on the chart that ships with this package."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from controller.bundled import CHART
from controller.errors import LeadlineError, UsageError
from controller.kube.client import encode_for_apply
from controller.kube.objects import Manifest
from controller.tools import find_tool
from controller.yamlio import load_documents


class HelmError(LeadlineError):
    """Helm ended with a failure."""


@dataclass(frozen=True)
class Release:
    name: str
    namespace: str
    """Empty means the kubeconfig context's."""
    layers: tuple[Manifest | Path, ...] = ()
    """Values, or files of them. Later ones win."""
    assignments: tuple[str, ...] = ()
    """Helm's `--set`, which wins over all layers."""

    def with_values(self, values: Manifest) -> "Release":
        return replace(self, layers=(*self.layers, values))


@dataclass(frozen=True)
class Helm:
    kubeconfig: str = ""
    context: str = ""

    def render(self, release: Release) -> list[Manifest]:
        """The release's manifests. This needs no cluster, so a failure is the values' fault."""
        try:
            # An older Helm would assume a Kubernetes version that the chart refuses.
            text = self._run_with_values(release, "template", "--kube-version=1.30.0")
        except HelmError as error:
            raise UsageError(str(error)) from None
        return load_documents(text, "the chart")

    def install(self, release: Release, *, force: bool) -> str:
        """Install or upgrade, and return the chart's notes."""
        options = ["--install", "--output=json"]
        if force:
            options.append("--take-ownership")
            if not self._run("version", "--short").startswith("v3."):
                options.append("--force-conflicts")
        result = json.loads(self._run_with_values(release, "upgrade", *options))
        return str(result["info"].get("notes", "")).strip()

    def has(self, name: str, namespace: str) -> bool:
        try:
            self._run("history", "--max=1", f"--namespace={namespace}", "--", name)
        except HelmError as error:
            if "release: not found" in str(error):
                return False
            raise
        return True

    def uninstall(self, name: str, namespace: str) -> None:
        self._run("uninstall", f"--namespace={namespace}", name)

    @cached_property
    def _program(self) -> str:
        return shutil.which("helm") or str(find_tool("helm"))

    def _run_with_values(self, release: Release, command: str, *options: str) -> str:
        arguments = [command, release.name, str(CHART), *options]
        if release.namespace:
            arguments.append(f"--namespace={release.namespace}")
        with tempfile.TemporaryDirectory() as folder:
            for position, layer in enumerate(release.layers):
                file = layer if isinstance(layer, Path) else Path(folder, f"{position}.json")
                if not isinstance(layer, Path):
                    file.write_bytes(encode_for_apply(layer))  # JSON that is also sound YAML.
                arguments.append(f"--values={file}")
            return self._run(*arguments, *(f"--set={item}" for item in release.assignments))

    def _run(self, *arguments: str) -> str:
        # Helm must reach the cluster and the namespace that were checked, whatever its own
        # variables say.
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("HELM_KUBE", "HELM_NAMESPACE"))
        }
        chosen = {"KUBECONFIG": self.kubeconfig, "HELM_KUBECONTEXT": self.context}
        result = subprocess.run(
            [self._program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            env=environment | {name: value for name, value in chosen.items() if value},
        )
        if result.returncode:
            noise = r"Error: (execution error at \(.*?\): )?|Use --debug flag.*"
            raise HelmError(re.sub(noise, "", result.stderr).strip())
        return result.stdout
