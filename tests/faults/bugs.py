"""Bugs to plant in a replica, so that each check is seen to fail."""

import asyncio
import time
from contextlib import suppress

from controller import Context, kinds
from controller.errors import LeadlineError
from controller.leases import tenure
from controller.leases.board import Sighting
from controller.reconcile.child import Child
from controller.reconcile.children import Children
from examples.widget import Widget, widgets

BUGS = {}


def bug(plant):
    BUGS[plant.__name__.replace("_", "-")] = plant


@bug
def missed_edits():
    is_settled = Child.is_settled
    Child.is_settled = lambda child, *found: (
        child.store.kind.name == "ConfigMap" or is_settled(child, *found)
    )


@bug
def no_pruning():
    async def prune(*_, **__):
        pass

    Children.prune = prune


@bug
def stray_children():
    @widgets.step
    async def copy(widget, ctx):
        manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "copy-"}}
        await ctx.apply(manifest, keep=True)


@bug
def owned_claims():
    apply = Context.apply

    async def apply_without_keeping(ctx, *manifests, keep=False, **options):
        keep = keep and manifests[0]["kind"] != "PersistentVolumeClaim"
        return await apply(ctx, *manifests, keep=keep, **options)

    Context.apply = apply_without_keeping


@bug
def new_passwords():
    apply, seen = Context.apply, set()

    async def apply_anew_once(ctx, *manifests, preserve_data=False, **options):
        owner = ctx._owner.key
        if preserve_data and owner not in seen and ctx.children(kinds.Secret):
            seen.add(owner)
            preserve_data = False
        return await apply(ctx, *manifests, preserve_data=preserve_data, **options)

    Context.apply = apply_anew_once


@bug
def endless_terms():
    """A replica that cannot renew its Lease goes on writing."""
    tenure.VALID_FOR = 100


@bug
def early_takeover():
    Sighting.is_held = property(
        lambda seen: bool(seen.holder) and time.monotonic() < seen.lapses_at - 2
    )


@bug
def leaks():
    leaked = []

    async def keep_watching(client):
        while True:
            with suppress(LeadlineError):
                listed = await client.request("GET", Widget.KIND.path())
                async with client.watch(Widget.KIND.path(), listed["metadata"], 600) as events:
                    async for _ in events:
                        pass
            await asyncio.sleep(0.1)

    @widgets.step
    async def leak(widget, ctx):
        if widget.metadata.generation > 1 and len(leaked) < 2:
            task = asyncio.create_task(keep_watching(ctx._api.client))
            leaked.append((task, [b"%400d" % n for n in range(100_000)]))
