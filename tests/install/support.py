"""Running the commands and Helm, and reading what they give."""

import contextlib
import io
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import anyio

from controller.bundled import CHART
from controller.cli import main
from controller.kube import kinds
from controller.tools import find_tool
from controller.yamlio import load_documents

VAULTS = str(Path(__file__).with_name("vaults.py"))


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def manifests(self):
        assert self.status == 0, self.err
        return parse(self.out)


def leadline(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(argument) for argument in arguments])
    return Result(status, out.getvalue(), err.getvalue())


async def attempt(*arguments):
    """Run a command in a thread, so that the node stand-in keeps working."""
    return await anyio.to_thread.run_sync(leadline, *arguments)


async def succeed(*arguments):
    result = await attempt(*arguments)
    assert result.status == 0, result.err
    return result


def helm(*arguments, version="4", values=None):
    result = subprocess.run(
        [find_tool("helm", version), *arguments, *(["--values=-"] if values else [])],
        input=json.dumps(values),
        capture_output=True,
        text=True,
    )
    return Result(result.returncode, result.stdout, result.stderr)


def template(values=None, *, release="leadline", namespace="ops", version="4"):
    return helm("template", release, CHART, "-n", namespace, version=version, values=values)


def parse(text):
    return load_documents(text, "the output")


def of_kind(manifests, *kinds):
    return [manifest for manifest in manifests if manifest["kind"] in kinds]


def pod_of(manifests):
    [deployment] = of_kind(manifests, "Deployment")
    return deployment["spec"]["template"]["spec"]


def environment_of(pod):
    variables = pod["containers"][0]["env"]
    assert len(variables) == len({variable["name"] for variable in variables})
    return {variable["name"]: variable["value"] for variable in variables if "value" in variable}


async def run_as_deployed(cluster, run_operator, namespace, name="leadline", app=None, **options):
    """Start the operator with its pod's settings, holding only its ServiceAccount's token."""
    pod = pod_of([await cluster.get(kinds.Deployment, name, namespace)])
    token = await cluster.service_account(namespace, pod["serviceAccountName"])
    env = {k: v for k, v in environment_of(pod).items() if not k.endswith("_PORT")}
    env |= {"POD_NAMESPACE": namespace, "POD_NAME": name, **options.pop("env", {})}
    kubeconfig = cluster.control_plane.kubeconfig_for(token=token, namespace=namespace)
    return await run_operator(app, env=env, kubeconfig=kubeconfig, install_crds=False, **options)
