"""Which pools may run. The webhook and the controller ask the same questions."""

import ipaddress
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from controller.operators.yurtingress.resource import SINGLETON, Pool, Trouble, YurtIngress

# A Service's name has at most 63 characters, and the longest suffix takes 35.
MAX_NAME_LENGTH = 28

NO_NODE_POOL = Trouble("Failure", "NodePoolNotFound", "there is no NodePool of that name")
NO_NODE_POOL_CRD = Trouble(
    "Pending",
    "NodePoolCRDMissing",
    "the cluster has no NodePools: install OpenYurt's CRD nodepools.apps.openyurt.io",
)
NOT_THE_SINGLETON = Trouble(
    "Failure", "NotTheSingleton", f"this cluster accepts only the YurtIngress named {SINGLETON!r}"
)
_UNUSABLE_NAME = Trouble(
    "Failure",
    "InvalidName",
    f"a pool's name becomes part of Service names, so it needs up to {MAX_NAME_LENGTH} lower-case "
    "letters, digits and '-', starting with a letter and not ending in '-'",
)


def held_by(holder: str) -> Trouble:
    return Trouble("Failure", "PoolTaken", f"it is held by YurtIngress {holder!r}")


def is_usable_name(name: str) -> bool:
    return len(name) <= MAX_NAME_LENGTH and bool(re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", name))


def mistakes(pools: list[Pool]) -> Iterator[tuple[str, Trouble]]:
    """What is wrong with the list itself, by pool name."""
    for name, times in Counter(pool.name for pool in pools).items():
        if not is_usable_name(name):
            yield name, _UNUSABLE_NAME
        if times > 1:
            yield name, Trouble("Failure", "DuplicatePool", "it is listed more than once")
    for pool in pools:
        for address, times in Counter(pool.addresses).items():
            if flaw := _flaw_of(address) or ("is listed more than once" if times > 1 else ""):
                yield pool.name, Trouble("Failure", "InvalidAddress", f"{address!r} {flaw}")


def _flaw_of(text: str) -> str:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return "is not an IP address"
    if isinstance(address, ipaddress.IPv6Address) and (address.scope_id or address.ipv4_mapped):
        return "is not a plain IPv4 or IPv6 address"
    if address.is_unspecified or address.is_loopback or address.is_link_local:
        return "cannot be reached from another network"
    return "is a multicast address" if address.is_multicast else ""


def is_accepted(ingress: YurtIngress, singleton: bool) -> bool:
    return not singleton or ingress.name == SINGLETON


def claims(ingresses: Iterable[YurtIngress]) -> dict[str, list[YurtIngress]]:
    """The resources that list each pool. One that is being deleted has given its pools up."""
    found: dict[str, list[YurtIngress]] = {}
    for ingress in ingresses:
        for name in () if ingress.is_leaving else ingress.pool_names:
            found.setdefault(name, []).append(ingress)
    return found


def winner(claimants: list[YurtIngress], incumbent: str, singleton: bool) -> YurtIngress:
    """The oldest. Age is known only to the second, so among equals whoever runs the pool stays."""
    return min(
        claimants,
        key=lambda ingress: (
            not is_accepted(ingress, singleton),
            ingress.metadata.creation_timestamp,
            ingress.name != incumbent,
            ingress.name,
        ),
    )
