"""What a seed decides: the users' changes and the faults, each with its time."""

import random
from typing import NamedTuple

from tests.faults.faults import FAULTS
from tests.faults.fleet import LEASE_DURATION, REPLICAS

NAMESPACES = [f"team-{number:02}" for number in range(50)]
ROUND_SECONDS = 60
WIDGET_CHANGES_PER_SECOND = 6
SUBMARINE_CHANGES_PER_SECOND = 0.8
SECONDS_BETWEEN_FAULTS = 4


class Change(NamedTuple):
    at: float
    action: str  # "apply", "delete", or "damage" to one of its children.
    kind: str
    namespace: str
    name: str
    spec: dict | None = None


class Fault(NamedTuple):
    at: float
    name: str
    replica: int
    seconds: float


def rounds(seed, seconds):
    """Each round's changes and faults. The cluster is checked after each."""
    rng, existing = random.Random(seed), {"Widget": [], "Submarine": []}
    count = max(1, round(seconds / ROUND_SECONDS))
    for _ in range(count):
        length = seconds / count
        changes = [
            _change(rng, at, kind, existing[kind])
            for kind, rate in (
                ("Widget", WIDGET_CHANGES_PER_SECOND),
                ("Submarine", SUBMARINE_CHANGES_PER_SECOND),
            )
            for at in _times(rng, round(length * rate), length)
        ]
        yield sorted(changes, key=lambda change: change.at), _faults(rng, length)


def submarine_spec(version="0.8.0", servers=1, mlflow=True, tensorboard=True, policy=True):
    return {
        "version": version,
        "server": {"replicas": servers},
        "mlflow": {"enabled": mlflow},
        "tensorboard": {"enabled": tensorboard},
        "networkPolicy": {"enabled": policy},
    }


def _times(rng, count, length):
    return sorted(rng.uniform(0, length) for _ in range(count))


def _change(rng, at, kind, existing):
    what = rng.choices(["create", "edit", "delete", "damage"], [4, 4, 2, 1])[0]
    if what == "create" or not existing:
        name = "workspace" if kind == "Submarine" else rng.choice("abcd")
        key = rng.choice(NAMESPACES), name
        if key not in existing:
            existing.append(key)
        return Change(at, "apply", kind, *key, _spec(rng, kind))
    # Often the newest, so that changes to one resource overtake its passes.
    key = existing[-1] if rng.random() < 0.3 else rng.choice(existing)
    if what == "edit":
        return Change(at, "apply", kind, *key, _spec(rng, kind))
    if what == "delete":
        existing.remove(key)
    return Change(at, what, kind, *key)


def _spec(rng, kind):
    if kind == "Widget":
        return {"size": rng.randrange(1000), "message": f"{rng.getrandbits(32):x}"}
    switches = (rng.random() < 0.5 for _ in range(3))
    return submarine_spec(rng.choice(["0.8.0", "0.8.1"]), rng.randint(1, 2), *switches)


def _faults(rng, length):
    """Every kind once, and more as time allows. They may overlap."""
    more = round(length / SECONDS_BETWEEN_FAULTS) - len(FAULTS)
    names = [*FAULTS, *rng.choices(list(FAULTS), k=max(0, more))]
    rng.shuffle(names)
    faults = []
    for at, name in zip(_times(rng, len(names), length * 0.8), names, strict=True):
        # Replica 0 lives through the whole run, or a leak would end with its process.
        replica = rng.randrange(name in ("SIGKILL", "SIGTERM"), REPLICAS)
        seconds = min(rng.uniform(0.2, 2) * LEASE_DURATION, length - at)
        if name == "SIGSTOP" and all(fault.name != name for fault in faults):
            seconds = 1.5 * LEASE_DURATION  # At least one thaws to find a successor.
        faults.append(Fault(at, name, replica, seconds))
    return faults
