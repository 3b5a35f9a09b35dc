"""The Leases of one election, as this replica sees them."""

import time
from datetime import UTC, datetime
from typing import NamedTuple

import anyio

import controller.marks as marks
from controller.kube import kinds
from controller.kube.client import Client
from controller.kube.errors import Conflict, NotFound
from controller.kube.objects import Key, Manifest
from controller.names import shorten
from controller.watch.entry import Entry, entry_from
from controller.watch.store import Source
from controller.watch.watches import Watches


class Sighting(NamedTuple):
    holder: str
    # By our own clock, from when we saw it change: the holder's clock may be anywhere.
    lapses_at: float
    entry: Entry

    @property
    def is_held(self) -> bool:
        return bool(self.holder) and time.monotonic() < self.lapses_at


class Board:
    """Every write names the version that was seen, so of two contenders one gets `Conflict`."""

    def __init__(
        self, client: Client, watches: Watches, instance: str, election: str, duration: int
    ) -> None:
        self.leases: dict[str, Sighting] = {}
        self.changed = anyio.Event()
        self._client = client
        self._duration = duration
        self._namespace = client.credentials.namespace
        self._labels = {marks.INSTANCE: instance, marks.ELECTION: shorten(election)}
        self._selector = f"{marks.ELECTION}={shorten(election)}"
        self._store = watches.store(Source(kinds.Lease, self._selector), self._namespace)
        self._store.subscribers.append(self._sight)
        self._store.on_listed.append(lambda _: self.changed.set())

    @property
    def is_known(self) -> bool:
        return self._store.covers(self._namespace)

    async def refresh(self) -> None:
        """Read the server's present state, which the watch may lag behind."""
        before = {name: sighting.entry for name, sighting in self.leases.items()}
        for lease in await self._client.list(
            kinds.Lease, self._namespace, labelSelector=self._selector
        ):
            name, uid = lease["metadata"]["name"], lease["metadata"]["uid"]
            known = before.pop(name, None)
            # The watch can report a deletion while the list is on its way.
            if not known or name in self.leases or known.decode()["metadata"]["uid"] != uid:
                self._store.put(entry_from(lease))
        for vanished in before.values():
            self._store.observe(vanished.decode(), deleted=True)

    async def write(self, name: str, holder: str) -> None:
        """Take, renew or, with no holder, release a Lease."""
        seen = self.leases.get(name)
        lease: Manifest = seen.entry.decode() if seen else {"metadata": self._key(name)._asdict()}
        lease["metadata"].setdefault("labels", {}).update(self._labels)
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = lease.setdefault("spec", {})
        if holder and spec.get("holderIdentity") != holder:
            spec.update(acquireTime=now, leaseTransitions=spec.get("leaseTransitions", -1) + 1)
        spec.update(holderIdentity=holder, renewTime=now, leaseDurationSeconds=self._duration)
        with self._store.hold(self._key(name)):
            try:
                send = self._client.replace if seen else self._client.create
                self._store.put(entry_from(await send(kinds.Lease, lease)))
            except (Conflict, NotFound):
                await self.refresh()
                raise

    async def remove(self, name: str) -> None:
        options = {"preconditions": {"resourceVersion": str(self.leases[name].entry.version)}}
        with self._store.hold(self._key(name)):
            try:
                await self._client.request("DELETE", kinds.Lease.path(*self._key(name)), options)
            except (Conflict, NotFound):
                await self.refresh()
            else:
                self._store.remove(self._key(name), None)

    def _key(self, name: str) -> Key:
        return Key(self._namespace, name)

    def _sight(self, old: Entry | None, new: Entry | None, cause: object) -> None:
        if new:
            spec = new.decode().get("spec", {})
            lapses_at = time.monotonic() + spec.get("leaseDurationSeconds", self._duration)
            self.leases[new.key.name] = Sighting(spec.get("holderIdentity", ""), lapses_at, new)
        elif old:
            del self.leases[old.key.name]
        self.changed.set()
