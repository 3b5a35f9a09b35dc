"""The cluster's users, who remember what they asked for."""

import contextlib
from collections import Counter

import anyio

from controller import ApiError, kinds
from controller.kube.errors import NotFound, Unreachable
from controller.operators.submarine.resource import Submarine
from examples.widget import Widget
from tests.faults.fleet import PATIENCE

KINDS = {"Widget": Widget.KIND, "Submarine": Submarine.KIND}


class Users:
    def __init__(self, cluster):
        self.wanted = {}  # Specs, by kind, namespace and name.
        self.done = Counter()
        self._cluster = cluster

    async def make(self, change):
        """Every change can be repeated, so it is, until an API server has taken it."""
        key = change.kind, change.namespace, change.name
        with anyio.fail_after(PATIENCE):
            while True:
                try:
                    await self._send(change)
                    break
                except (ApiError, Unreachable) as error:
                    if isinstance(error, ApiError) and error.code in (400, 422):
                        raise
                    await anyio.sleep(0.2)
        action = change.action
        if action == "apply":
            action = "edit" if key in self.wanted else "create"
            self.wanted[key] = change.spec
        elif action == "delete":
            del self.wanted[key]
        self.done[f"{change.kind} {action}"] += 1

    async def _send(self, change):
        cluster, kind = self._cluster, KINDS[change.kind]
        if change.action == "apply":
            identity = {"apiVersion": kind.api_version, "kind": kind.name}
            manifest = {**identity, "metadata": {"name": change.name}, "spec": change.spec}
            await cluster.apply(manifest, change.namespace)
            return
        with contextlib.suppress(NotFound):
            if change.action == "delete":
                await cluster.delete(kind, change.name, change.namespace)
            elif change.kind == "Widget":
                damage = {"data": {"size": "damaged"}}
                await cluster.patch(kinds.ConfigMap, change.name, change.namespace, damage)
            else:
                await cluster.delete(kinds.Service, "submarine-server", change.namespace)
