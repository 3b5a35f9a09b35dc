"""Claims and generated passwords must stay as they first were."""

import contextlib

import anyio

from controller import ApiError, Object, kinds
from controller.kube.errors import Unreachable
from tests.faults.state import KEPT_SECRETS


class Ledger:
    """It watches, so that a value that was there for a moment counts too."""

    def __init__(self, client):
        self.first = {}
        self.problems = set()
        self._client = client

    async def run(self):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._follow, kinds.Secret)
            tasks.start_soon(self._follow, kinds.PersistentVolumeClaim)

    async def check(self):
        await self._list(kinds.Secret)
        await self._list(kinds.PersistentVolumeClaim)
        return sorted(self.problems)

    async def _follow(self, kind):
        while True:
            with contextlib.suppress(ApiError, Unreachable):
                since = {"resourceVersion": await self._list(kind)}
                async with self._client.watch(kind.path(), since, 300) as events:
                    async for event in events:
                        if event["type"] in ("ADDED", "MODIFIED", "DELETED"):
                            self._see(kind, Object(event["object"]), event["type"] == "DELETED")
            await anyio.sleep(0.2)

    async def _list(self, kind):
        known = {title for title in self.first if title.startswith(f"{kind.name} ")}
        listing = await self._client.request("GET", kind.path())
        present = {self._see(kind, Object(item)) for item in listing["items"] or ()}
        self.problems.update(f"lost: {title}" for title in known - present)
        return listing["metadata"]["resourceVersion"]

    def _see(self, kind, found, deleted=False):
        title = f"{kind.name} {found.namespace}/{found.name}"
        if kind != kinds.Secret or found.name in KEPT_SECRETS:
            uid, data = self.first.setdefault(title, (found.uid, found.get("data")))
            if deleted or uid != found.uid or "deletionTimestamp" in found["metadata"]:
                self.problems.add(f"lost: {title}")
            elif data != found.get("data"):
                self.problems.add(f"changed: {title}")
        return title
