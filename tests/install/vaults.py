"""A user's operator with a finalizer and a child that outlives its owner."""

from controller import Context, Operator, Resource, Struct, kinds


class VaultSpec(Struct):
    size: int = 1


class Vault(Resource, group="install.example.com"):
    spec: VaultSpec


app = Operator("vaults")
vaults = app.controller(Vault, owns=[kinds.Secret])


@vaults.step
async def store(vault: Vault, ctx: Context) -> None:
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": vault.name}}
    await ctx.apply(secret, keep=True)


@vaults.finalize
async def seal(vault: Vault, ctx: Context) -> None:
    ctx.log.info("sealed")
