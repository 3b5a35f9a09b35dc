import os
import subprocess
import sys
from pathlib import Path

from controller import kinds
from controller.testing import eventually
from controller.yamlio import dump_all, load_documents

ROOT = Path(__file__).parents[2]
SITE, WIDGET, INVENTORY = (
    str(ROOT / "examples" / f"{name}.py") for name in ("site", "widget", "inventory")
)
ZOO, LEDGER, VAULT = (
    str(Path(__file__).with_name(f"{name}.py")) for name in ("zoo", "ledger", "vault")
)


def leadline(*arguments, given=(), cwd=None, **env):
    """Run the command. `given` are objects, or bytes, for its standard input."""
    text = given if isinstance(given, bytes) else dump_all(given).encode()
    done = subprocess.run(
        [sys.executable, "-m", "controller.cli", *map(str, arguments)],
        input=text,
        capture_output=True,
        cwd=cwd,
        env={"PATH": os.environ["PATH"], "KUBECONFIG": os.devnull, **env},
        timeout=60,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def printed(done):
    assert done.returncode == 0, done.stderr
    return load_documents(done.stdout, "the output")


def sample(name):
    return load_documents((ROOT / "examples" / f"{name}.yaml").read_bytes(), name)[0]


def manifest(kind, name, labels=None, **body):
    kind = getattr(kind, "KIND", kind)
    metadata = {"name": name, **({"labels": labels} if labels else {})}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **body}


async def warning(cluster, namespace, name):
    """The message of the first Warning Event about an object."""
    fields = f"type=Warning,involvedObject.name={name}"
    events = await eventually(lambda: cluster.list(kinds.Event, namespace, fields=fields))
    return events[0]["message"]
