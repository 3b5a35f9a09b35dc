"""Refuses at once what the controller would otherwise report in the status."""

import anyio

from controller import Denied, Reader, Review
from controller.operators.yurtingress import checks, report
from controller.operators.yurtingress.resource import NODE_POOL, Trouble, YurtIngress

# One `kubectl apply` may bring a NodePool, or free a pool, just ahead of this request.
_CACHE_LAG_SECONDS = 0.25


async def validate(ingress: YurtIngress, review: Review[YurtIngress], singleton: bool) -> None:
    """Only new offences count, so no resource is ever stuck with what has since gone wrong."""
    old = review.old
    if ingress.is_leaving or (old and old.spec == ingress.spec):
        return
    if review.operation == "CREATE" and not checks.is_accepted(ingress, singleton):
        raise Denied(checks.NOT_THE_SINGLETON.message)
    if ingress.spec.certgen_image and not (old and old.spec.certgen_image):
        review.warn("the certgen image has no effect: the operator makes the certificates itself")

    known = set(checks.mistakes(old.spec.pools)) if old else set()
    offences = [found for found in checks.mistakes(ingress.spec.pools) if found not in known]
    added = ingress.pool_names - (old.pool_names if old else set())
    if _unavailable(added, ingress, review, singleton):
        await anyio.sleep(_CACHE_LAG_SECONDS)
        offences += _unavailable(added, ingress, review, singleton)
    if offences:
        lines = (report.describe(*offence) for offence in sorted(set(offences)))
        raise Denied(f"spec.pools: {'; '.join(lines)}")


def _unavailable(
    pools: set[str], ingress: YurtIngress, cache: Reader, singleton: bool
) -> list[tuple[str, Trouble]]:
    claims = checks.claims(
        other
        for other in cache.list(YurtIngress)
        if other.name != ingress.name and checks.is_accepted(other, singleton)
    )
    missing = [(name, checks.NO_NODE_POOL) for name in pools if not cache.get(NODE_POOL, name)]
    return missing + [
        (name, checks.held_by(checks.winner(claims[name], "", singleton).name))
        for name in pools & claims.keys()
    ]
