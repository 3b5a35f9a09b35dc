"""Did a shard ever have two owners? The audit log says, whatever the replicas believed.

Every write to a Lease names the version before it, so the successful ones are in a strict order.
A replica owns a shard from its write until another replica's.
"""

import bisect
import json
import math
from collections import defaultdict
from datetime import datetime
from itertools import pairwise

from controller.leases.layout import Layout
from controller.testing.audit import audit_policy
from controller.testing.control_plane import ADMIN, INTERNAL_USER
from tests.faults.fleet import ELECTIONS, LEASE_DURATION, SHARDS

# From a replica's last look at its Lease to the relay, not counting time spent frozen.
TRANSIT_SECONDS = 0.5


def policy_with_lease_bodies():
    policy = audit_policy(["system:apiserver", INTERNAL_USER, ADMIN])
    leases = {"group": "coordination.k8s.io", "resources": ["leases"]}
    policy["rules"].insert(1, {"level": "Request", "verbs": ["update"], "resources": [leases]})
    return policy


class Ownership:
    def __init__(self, audit, relayed, freezes):
        writes = [write for write in audit.writes() if write.user.startswith("replica-")]
        self.writes = [write for write in writes if write.resource != "leases"]
        self._leases = defaultdict(list)
        for write in sorted(writes, key=lambda write: write.received):
            if write.resource == "leases" and ".shard-" in write.name:
                self._leases[write.name].append(write)
        self._releases = _releases(audit.path)
        self._freezes = freezes
        self._relayed = defaultdict(list)
        for request in relayed:
            if request.method != "GET":
                self._relayed[request.user, request.path].append(request.received)

    def handovers(self):
        for lease, writes in self._leases.items():
            for last, first in pairwise(filter(_succeeded, writes)):
                if last.user != first.user:
                    yield lease, last, first

    def problems(self):
        for lease, last, first in self.handovers():
            waited = first.received - last.received
            if waited < LEASE_DURATION and not self._was_released(lease, last, first):
                yield f"taken early: {lease} by {first.user}, {waited:.2f} s after {last.user}"
        terms = {lease: _terms(writes) for lease, writes in self._leases.items()}
        for write in self.writes:
            layout = Layout(ELECTIONS[write.resource in ("widgets", "configmaps")], SHARDS)
            lease = layout.lease(layout.shard_of(write.namespace))
            earliest, latest = self._began(write)
            if not any(
                user == write.user and since <= latest and earliest <= until
                for user, since, until in terms.get(lease, ())
            ):
                yield f"two owners: {write} at {write.received:.3f}, without {lease}"

    def _was_released(self, lease, last, first):
        return any(
            (write.user, write.received) in self._releases or write.code is None
            for write in self._leases[lease]
            if write.user == last.user and last.received <= write.received < first.received
        )

    def _began(self, write):
        """When the replica can have begun it. The relay may have held it back since."""
        arrivals = self._relayed[write.user, write.uri.partition("?")[0]]
        latest = arrivals[bisect.bisect(arrivals, write.received) - 1]
        earliest = latest - TRANSIT_SECONDS
        for user, since, until in reversed(self._freezes):
            if user == write.user and since < latest and earliest < until:
                earliest -= min(until, latest) - since
        return earliest, latest


def _succeeded(write):
    return write.code in (200, 201)


def _terms(writes):
    """Who, from when, until when. A write that a killed server never logged may have begun one."""
    terms, running = [], {}
    for write in writes:
        if _succeeded(write):
            for user in running.keys() - {write.user}:
                terms.append((user, running.pop(user), write.finished))
        if _succeeded(write) or write.code is None:
            running.setdefault(write.user, write.received)
    return terms + [(user, since, math.inf) for user, since in running.items()]


def _releases(path):
    with path.open() as log:
        entries = [json.loads(line) for line in log if '"holderIdentity":""' in line]
    return {
        (e["user"]["username"], datetime.fromisoformat(e["requestReceivedTimestamp"]).timestamp())
        for e in entries
    }
