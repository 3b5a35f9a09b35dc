"""Whether an object that has a child's name is ours to write."""

import controller.marks as marks
from controller.kube.kind import Kind
from controller.kube.objects import Key, Manifest, Object
from controller.reconcile.api import Api
from controller.reconcile.child import SHARED, Child, Owner
from controller.sdk.outcomes import Stalled

RESOURCE_EXISTS = "ErrResourceExists"


def field_manager(owner: Owner) -> str:
    return f"{marks.FIELD_MANAGER_PREFIX}{owner.wiring.controller.operator}"


async def claim(api: Api, kind: Kind, owner: Owner, child: Child, live: Object) -> Manifest:
    """Return `live` if it may be written over, adopting it if a person asked for that."""
    holder = live.annotations.get(marks.OWNED_BY, "")
    if holder == child.owner_mark:
        return live
    if not holder and _was_applied_by(field_manager(owner), live):
        return live  # Somebody stripped our marks.
    if await _is_left_over(api, owner, holder):
        return live
    # A cluster-scoped object is handed to one namespace's resource, not to all of that name.
    adopter = owner.key.name if child.key.namespace else str(owner.key)
    if live.annotations.get(marks.ADOPT) == adopter:
        return await _release_from_controller(api, kind, child.key, live)
    where = f" -n {child.key.namespace}" if child.key.namespace else ""
    raise Stalled(
        RESOURCE_EXISTS,
        f'Resource "{child.key.name}" already exists and is not managed by '
        f"{owner.wiring.controller.stored_kind.name} {owner.key.name!r}. "
        "Delete it, or hand it over: "
        f"kubectl annotate{where} {kind.resource}/{child.key.name} {marks.ADOPT}={adopter}",
    )


async def use_up_adoption(api: Api, kind: Kind, key: Key, adopted: Manifest) -> Manifest:
    """Or another controller's resource of the same name would take the object in turn."""
    version = adopted["metadata"]["resourceVersion"]
    patch = {"resourceVersion": version, "annotations": {marks.ADOPT: None}}
    return await api.patch(kind, key, {"metadata": patch})


def _was_applied_by(manager: str, live: Object) -> bool:
    return any(
        entry.get("manager") == manager for entry in live["metadata"].get("managedFields", ())
    )


async def _is_left_over(api: Api, owner: Owner, holder: str) -> bool:
    """Whether a resource of the same controller and namespace made it, and is gone."""
    siblings, _, name = holder.rpartition("/")
    if siblings != owner.mark().rpartition("/")[0]:
        return False
    if name in (SHARED, owner.key.name):
        return True
    predecessor = Key(owner.key.namespace, name)
    primary = owner.wiring.primary
    return not primary.get(predecessor) and not await api.get(primary.kind, predecessor)


async def _release_from_controller(api: Api, kind: Kind, key: Key, live: Object) -> Manifest:
    """Its former owner must not take it along when deleted."""
    metadata = live["metadata"]
    others = [ref for ref in metadata.get("ownerReferences", ()) if not ref.get("controller")]
    if others == metadata.get("ownerReferences", []):
        return live
    patch = {"resourceVersion": metadata["resourceVersion"], "ownerReferences": others or None}
    return await api.patch(kind, key, {"metadata": patch})
