"""From live objects and errors to the status."""

from collections.abc import Mapping

from controller import ApiError, Object, Stalled, Wait, rolled_out, rollout_failure, timestamp
from controller.operators.yurtingress.resource import (
    Pool,
    Pools,
    Status,
    Trouble,
    UnreadyInfo,
    UnreadyPool,
    YurtIngress,
)

# With a thousand failing pools the resource must still fit into etcd.
_MAX_MESSAGE_LENGTH = 500
_POOLS_IN_SUMMARY = 5
_REFUSALS = (400, 403, 413, 422)
_RETRYING = "ReconciliationFailed"


def trouble_with(deployment: Object, waiting_reason: str) -> Trouble | None:
    if rolled_out(deployment):
        return None
    name = deployment.name
    if failure := rollout_failure(deployment):
        return Trouble("Failure", failure["reason"], f"Deployment {name}: {failure['message']}")
    return Trouble("Pending", waiting_reason, f"waiting for the pods of Deployment {name}")


def trouble_from(error: Wait | Stalled | ApiError) -> Trouble:
    if isinstance(error, Wait):
        return Trouble("Pending", error.reason, str(error))
    if isinstance(error, Stalled):
        return Trouble("Failure", error.reason, str(error))
    if "NamespaceTerminating" in error.causes:
        return Trouble("Pending", "NamespaceTerminating", str(error))
    return Trouble("Failure", "Refused" if error.code in _REFUSALS else _RETRYING, str(error))


def status_of(ingress: YurtIngress, troubles: Mapping[str, Trouble]) -> Status:
    """Lists each pool once: those of the spec, and any whose removal is in trouble."""
    spec, now = ingress.spec, timestamp()
    pools = {pool.name: Pool(name=pool.name, ips=pool.addresses or None) for pool in spec.pools}
    pools |= {name: Pool(name=name) for name in sorted(troubles.keys() - pools.keys())}
    since = {
        (before.pool.name, before.unready_info.type): before.unready_info.last_transition_time
        for before in (ingress.status.conditions or Pools()).ingress_not_ready_pools or ()
    }

    def unready_pool(pool: Pool) -> UnreadyPool:
        type, reason, message = troubles[pool.name]
        info = UnreadyInfo(
            type=type,
            reason=reason,
            message=message[:_MAX_MESSAGE_LENGTH],
            last_transition_time=since.get((pool.name, type), now),
        )
        return UnreadyPool(pool=pool, unready_info=info)

    ready = [pool for name, pool in pools.items() if name not in troubles]
    unready = [unready_pool(pool) for name, pool in pools.items() if name in troubles]
    tag = spec.image.partition("@")[0].rpartition("/")[2].partition(":")[2]
    return Status(
        conditions=Pools(
            ingress_ready_pools=ready or None, ingress_not_ready_pools=unready or None
        ),
        ready_num=len(ready),
        unready_num=len(unready),
        replicas=spec.replicas,
        old_replicas=spec.replicas,
        image=spec.image,
        certgen_image=spec.certgen_image,
        version=tag.removeprefix("v") or None,
    )


def outcome_of(troubles: Mapping[str, Trouble]) -> Wait | Stalled | ApiError:
    """The resource's own outcome is that of the pool that most needs attention."""
    ranked = sorted(
        troubles.items(),
        key=lambda item: (item[1].reason != _RETRYING, item[1].type != "Failure", item[0]),
    )
    parts = [describe(*item) for item in ranked[:_POOLS_IN_SUMMARY]]
    if more := len(ranked) - len(parts):
        parts.append(f"and {more} more in status.conditions")
    worst, message = ranked[0][1], "; ".join(parts)
    if worst.reason == _RETRYING:
        return ApiError(500, message)
    return (Stalled if worst.type == "Failure" else Wait)(worst.reason, message)


def describe(pool: str, trouble: Trouble) -> str:
    return f"pool {pool!r}: {trouble.message}"
