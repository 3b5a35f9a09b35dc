"""The part of a pass that provides claims and volumes.

No claim is ever pruned. Whatever is wrong with the spec, those that exist are applied on the terms
that they have, so that `deleteClaims: false` always takes effect.
"""

from collections.abc import Iterable, Mapping

from controller import ApiError, Context, Object, Settings, Stalled, Wait, kinds
from controller.operators.submarine import claims, volumes
from controller.operators.submarine.claims import Terms
from controller.operators.submarine.components import (
    DATABASE,
    TENSORBOARD,
    Component,
    enabled_addons,
    with_data,
)
from controller.operators.submarine.resource import Submarine
from controller.operators.submarine.volumes import Place

IMMUTABLE = "ImmutableStorage"

Claims = Mapping[Component, Object]


def stored_claims(submarine: Submarine, ctx: Context) -> Claims:
    return {
        component: claim
        for component in with_data(submarine.spec)
        if (claim := ctx.get(kinds.PersistentVolumeClaim, component.claim))
    }


async def provide_storage(
    submarine: Submarine, ctx: Context, settings: Settings
) -> list[Wait | Stalled]:
    """Return what could not be done. Raise it only if there is no storage to run on."""
    stored = stored_claims(submarine, ctx)
    await ctx.retain(*stored.values())
    # Every experiment's pod mounts TensorBoard's claim, even when TensorBoard is off.
    needed = {DATABASE, TENSORBOARD, *enabled_addons(submarine.spec), *stored}
    components = [component for component in with_data(submarine.spec) if component in needed]
    problems: list[Wait | Stalled] = []
    place = None
    try:
        _refuse_conflicts(claims.conflict(submarine, *item) for item in stored.items())
        if submarine.spec.storage.storage_type:
            volumes.check_allowed(submarine.spec.storage, settings)
            place = await _place(submarine, ctx, components, stored)
    except Stalled as refusal:
        if not stored:
            raise
        problems.append(refusal)
        terms = {c: claims.stored_terms(c, claim) for c, claim in stored.items()}
    else:
        terms = {c: _terms(submarine, c, stored.get(c), problems) for c in components}

    try:
        applied = await _apply_claims(submarine, ctx, terms, stored)
    except ApiError as error:
        if error.code not in (403, 422) or terms.keys() != stored.keys():
            raise
        return [*problems, Stalled(IMMUTABLE, f"a claim cannot be changed: {error}")]
    if place:
        if any(c not in stored or stored[c].uid != claim.uid for c, claim in applied.items()):
            # A volume is about to be bound, and the namespace may have been replaced meanwhile.
            place = await _place(submarine, ctx, components, applied)
        await ctx.apply(*(volumes.volume(place, *item) for item in applied.items()), keep=True)
    return problems


def _terms(
    submarine: Submarine,
    component: Component,
    stored: Object | None,
    problems: list[Wait | Stalled],
) -> Terms:
    wanted = claims.wanted_terms(submarine, component)
    if stored is None:
        return wanted
    has = claims.stored_terms(component, stored)
    growth = claims.in_bytes(wanted.size) - claims.in_bytes(has.size)
    if growth < 0 or (growth and has.static):
        limit = "resize a static volume's claim" if growth > 0 else "shrink a claim"
        message = f"the claim {stored.name} has {has.size}, and Kubernetes cannot {limit}"
        problems.append(Stalled(IMMUTABLE, f"{message}: set storageSize back to {has.size}"))
        return has
    if growth and not _is_held_as_asked(submarine, stored):
        # Growth may be refused, and must not take the claim's takeover or protection with it.
        problems.append(Wait("Progressing", f"the claim {stored.name} is about to grow", after=0.1))
        return has
    return has._replace(size=wanted.size)


def _is_held_as_asked(submarine: Submarine, claim: Object) -> bool:
    owned = any(ref.get("controller") for ref in claim["metadata"].get("ownerReferences", ()))
    held = claim.annotations.get(claims.HOLDER) == submarine.name
    return held and owned == submarine.spec.storage.delete_claims


async def _apply_claims(
    submarine: Submarine, ctx: Context, terms: Mapping[Component, Terms], stored: Claims
) -> Claims:
    manifests = [claims.claim(submarine, *item) for item in terms.items()]
    keep = not submarine.spec.storage.delete_claims
    if holder(stored) != submarine.name:
        # One first: of two Submarines that start together, the loser is left with nothing.
        await ctx.apply(manifests[0], keep=keep)
    return dict(zip(terms, await ctx.apply(*manifests, keep=keep), strict=True))


def holder(stored: Claims) -> str:
    """The name of the Submarine that had these claims last."""
    return next((claim.annotations.get(claims.HOLDER, "") for claim in stored.values()), "")


def _refuse_conflicts(found: Iterable[str]) -> None:
    if conflicts := "; ".join(filter(None, found)):
        raise Stalled(
            IMMUTABLE,
            f"spec.storage cannot be changed in place: {conflicts}. "
            "Change it back, or move the data and then delete those",
        )


async def _place(
    submarine: Submarine, ctx: Context, components: list[Component], stored: Claims
) -> Place:
    namespace, storage = submarine.namespace, submarine.spec.storage
    existing = {
        component: volume
        for component in components
        if (volume := ctx.get(kinds.PersistentVolume, component.volume(namespace)))
    }
    uid = await _namespace_uid(namespace, ctx, existing, stored)
    for volume in existing.values():
        if volume.annotations.get(volumes.NAMESPACE_UID) != uid:
            raise Stalled(
                "VolumeLeftBehind",
                f"the PersistentVolume {volume.name} holds the data of an earlier namespace of "
                "this name. The administrator can delete it, which leaves its files in place",
            )
    hostname = _hostname(storage.node_name, ctx, existing) if storage.storage_type == "host" else ""
    place = Place(storage, namespace, uid, hostname)
    _refuse_conflicts(volumes.conflict(place, *item) for item in existing.items())
    return place


async def _namespace_uid(namespace: str, ctx: Context, existing: Claims, stored: Claims) -> str:
    """Volumes that are bound to the claims at hand vouch for it. Else only the server can."""
    bound = {c: volume["spec"].get("claimRef", {}).get("uid") for c, volume in existing.items()}
    if DATABASE in bound and bound == {c: claim.uid for c, claim in stored.items()}:
        return existing[DATABASE].annotations.get(volumes.NAMESPACE_UID, "")
    found = await ctx.fetch(kinds.Namespace, namespace)
    if found is None:
        raise Wait("DependencyNotReady", f"the namespace {namespace} does not exist")
    return found.uid


def _hostname(node_name: str, ctx: Context, existing: Claims) -> str:
    """The scheduler matches a volume by this label, which may differ from the node's name."""
    if not node_name:
        if len(ctx.list(kinds.Node)) > 1:
            raise Stalled(
                "UnpinnedVolumes",
                "the cluster has several nodes, and a pod that moved would leave its data behind: "
                "set spec.storage.nodeName to the node that holds spec.storage.hostPath",
            )
        return ""
    for volume in existing.values():
        if volumes.NODE in volume.annotations:
            return volumes.pinned_hostname(volume)
    node = ctx.get(kinds.Node, node_name)
    return node.labels.get(volumes.HOSTNAME, node_name) if node else node_name
