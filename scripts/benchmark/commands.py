"""How long the commands that need no cluster take."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from scripts.benchmark.arena import ROOT, Figures


def seconds_for(*arguments: str, input: str = "", kubeconfig: Path | None = None) -> float:
    command = [str(Path(sys.executable).with_name("leadline")), *arguments]
    env = os.environ | {"KUBECONFIG": str(kubeconfig or os.devnull)}
    began = time.perf_counter()
    subprocess.run(
        command, input=input.encode(), env=env, cwd=ROOT, capture_output=True, check=True
    )
    return time.perf_counter() - began


async def commands() -> Figures:
    lines = ["--help", "manifests", "render -f examples/submarine.yaml", "install -o yaml"]
    rows = {f"`leadline {line}`, s": seconds_for(*line.split()) for line in lines}
    hundred = [
        {
            "apiVersion": "submarine.apache.org/v1",
            "kind": "Submarine",
            "metadata": {"name": "workspace", "namespace": f"team-{n}"},
            "spec": {"version": "0.8.0"},
        }
        for n in range(100)
    ]
    listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": hundred})
    rows["`leadline render` of 100 Submarines, s"] = seconds_for("render", "-f", "-", input=listing)
    return {(row, "leadline"): value for row, value in rows.items()}
