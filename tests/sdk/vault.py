"""An operator with Secrets, a wait between two applies and a child namespace, to preview."""

import hashlib
import os
import secrets

from controller import Operator, Resource, Stalled, Struct, Wait, field, kinds, rolled_out


class VaultSpec(Struct):
    password: str = "correct horse"
    drawers: list[str] = field(default_factory=list)
    ending: str = ""


class Vault(Resource, group="preview.test.example.com"):
    spec: VaultSpec


class Branch(Resource, group="preview.test.example.com", namespaced=False):
    pass


app = Operator("vaults")
vaults = app.controller(Vault, owns=[kinds.Secret, kinds.Deployment, kinds.ConfigMap])
branches = app.controller(Branch, owns=[kinds.Namespace, kinds.ConfigMap])


@app.lifespan
async def clerk():
    yield "on duty"


def child(kind, name, namespace=None, **body):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **body}


@vaults.step
async def lock(vault, ctx):
    name, password = vault.name, vault.spec.password
    token = child(kinds.Secret, f"{name}-token", stringData={"token": secrets.token_hex()})
    await ctx.apply(token, preserve_data=True)
    container = {
        "name": "door",
        "image": os.environ.get("VAULT_IMAGE", "door:1"),
        "args": [f"--password={password}"],
    }
    checksum = {"checksum": hashlib.sha256(password.encode()).hexdigest()}
    template = {
        "metadata": {"labels": {"vault": name}, "annotations": checksum},
        "spec": {"containers": [container]},
    }
    pods = {"selector": {"matchLabels": {"vault": name}}, "template": template}
    _, door = await ctx.apply(
        child(kinds.Secret, name, stringData={"password": password, "user": name}),
        child(kinds.Deployment, name, spec=pods),
    )
    if not rolled_out(door):
        raise Wait("RollingOut")
    await ctx.apply(*(child(kinds.ConfigMap, drawer) for drawer in vault.spec.drawers))
    match vault.spec.ending:
        case "wait":
            raise Wait("NoClerk", "nobody is in")
        case "stall":
            raise Stalled("Jammed", f"{password} does not fit \x1b[31m")
        case "fail":
            raise KeyError(password)
        case "clerk":
            await ctx.apply(child(kinds.ConfigMap, "clerk", data={"is": ctx.use(clerk)}))


@branches.step
async def open_branch(branch, ctx):
    await ctx.apply(
        child(kinds.Namespace, branch.name), child(kinds.ConfigMap, "hours", branch.name)
    )
