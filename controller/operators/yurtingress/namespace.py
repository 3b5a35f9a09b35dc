"""The namespace and the other common objects come with the first pool and go with the last."""

from controller import Context, Kind, Object, Wait, kinds
from controller.operators.yurtingress import common
from controller.operators.yurtingress.pool import ELECTION_PREFIX, POOL_LABEL
from controller.operators.yurtingress.resource import YurtIngress

OWNED_OUTSIDE = (
    kinds.Namespace,
    kinds.ClusterRole,
    kinds.ClusterRoleBinding,
    kinds.IngressClass,
    kinds.ValidatingWebhookConfiguration,
)
OWNED_INSIDE = (
    kinds.Secret,
    kinds.ConfigMap,
    kinds.Deployment,
    kinds.Service,
    kinds.ServiceAccount,
    kinds.Role,
    kinds.RoleBinding,
)
# What else somebody may have put there, and would lose with the namespace.
OTHERS_INSIDE = (
    kinds.PersistentVolumeClaim,
    kinds.Pod,
    kinds.ReplicaSet,
    kinds.StatefulSet,
    kinds.DaemonSet,
    kinds.Job,
    kinds.CronJob,
    kinds.Ingress,
    kinds.NetworkPolicy,
    kinds.HorizontalPodAutoscaler,
    kinds.PodDisruptionBudget,
    kinds.ResourceQuota,
    kinds.LimitRange,
    kinds.Lease,
)
# We never make one of these. Without the right to list them, the namespace would always stay.
RARELY_INSIDE = (
    Kind("v1", "PodTemplate"),
    Kind("v1", "ReplicationController"),
    Kind("resource.k8s.io/v1", "ResourceClaim"),
    Kind("resource.k8s.io/v1", "ResourceClaimTemplate"),
)
# Kubernetes makes these from other objects.
_DERIVED = (
    kinds.Event,
    kinds.EndpointSlice,
    Kind("v1", "Endpoints", "endpoints"),
    Kind("events.k8s.io/v1", "Event"),
    Kind("apps/v1", "ControllerRevision"),
    Kind("storage.k8s.io/v1", "CSIStorageCapacity"),
)
_IN_EVERY_NAMESPACE = {("ConfigMap", "kube-root-ca.crt"), ("ServiceAccount", "default")}


async def provide(ctx: Context, name: str) -> None:
    """A namespace that somebody else made is used as it is."""
    ours = _our_namespace(ctx, name)
    found = ours or ctx.get(kinds.Namespace, name)
    if found and _is_going(found):
        raise Wait(
            "NamespaceTerminating", f"namespace {name!r} is being deleted and will be made anew"
        )
    namespace = [common.namespace_named(name)] if ours or not found else []
    await ctx.apply(*namespace, *common.objects(name), shared=True)


async def release(ingress: YurtIngress, ctx: Context, name: str) -> None:
    """For a resource that runs no pool: remove the common objects unless another needs them."""
    shared = ctx.children(shared=True)
    if all(map(_is_let_go, shared)) or _is_needed_by_others(ingress, ctx):
        return
    ours = _our_namespace(ctx, name)
    if ours and not _is_let_go(ours) and (guest := await _guest(ctx, shared)):
        await ctx.apply(common.namespace_named(name), shared=True, keep=True)
        ctx.event("NamespaceKept", f"namespace {name!r} stays, because it {guest}")
    # After a change of the setting, what an earlier namespace holds cannot be looked at.
    await ctx.retain(*(n for n in ctx.children(kinds.Namespace, shared=True) if n.name != name))
    await ctx.prune(shared=True)


def _our_namespace(ctx: Context, name: str) -> Object | None:
    return next((n for n in ctx.children(kinds.Namespace, shared=True) if n.name == name), None)


def _is_going(found: Object) -> bool:
    return "deletionTimestamp" in found["metadata"]


def _is_let_go(shared: Object) -> bool:
    return _is_going(shared) or shared.labels.get("leadline.dev/keep") == "true"


def _is_needed_by_others(ingress: YurtIngress, ctx: Context) -> bool:
    everyone = ctx.list(YurtIngress)
    # A pool may run though no spec lists it: its resource is suspended, or has yet to have a pass.
    running = ctx.list(kinds.Deployment, labels={POOL_LABEL: None})
    return (
        bool(everyone.invalid)
        or any(o.spec.pools and not o.is_leaving for o in everyone if o.name != ingress.name)
        or not all(map(_is_going, running))
    )


async def _guest(ctx: Context, shared: list[Object]) -> str:
    """Says what the namespace holds that neither we nor our pods nor Kubernetes made."""
    ours = {child.uid for child in shared}
    for kind in (*OWNED_INSIDE, *OTHERS_INSIDE):
        for found in await ctx.fetch_all(kind):
            of_a_pool = POOL_LABEL in found.labels and "ownerReferences" in found["metadata"]
            if not (
                found.uid in ours
                or (of_a_pool and common.LABELS.items() <= found.labels.items())
                or (kind == kinds.Lease and found.name.startswith(ELECTION_PREFIX))
                or (kind.name, found.name) in _IN_EVERY_NAMESPACE
            ):
                return f"holds {kind.name} {found.name!r}"
    other = await ctx.kind_in_use(besides=(*OWNED_INSIDE, *OTHERS_INSIDE, *_DERIVED))
    return f"may hold {other.resource}" if other else ""
