"""Applies and prunes the children of one resource during one pass."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from itertools import groupby

import anyio

import controller.marks as marks
from controller.errors import LeadlineError, UsageError
from controller.kube.errors import Conflict
from controller.kube.kind import Kind
from controller.kube.objects import Key, Manifest, Object
from controller.reconcile.api import Api
from controller.reconcile.child import Child, Owner, wave_of
from controller.reconcile.outcome import Superseded
from controller.reconcile.ownership import claim, field_manager, use_up_adoption
from controller.sdk.outcomes import Wait
from controller.watch.entry import Entry, entry_from
from controller.watch.store import Cause, Store

MAX_WRITES_AT_ONCE = 8
MAX_CONFLICTS = 4
# An apply with this version creates a missing object, and conflicts with any that exists.
ONLY_CREATE = "1"


class Children:
    def __init__(self, owner: Owner, api: Api) -> None:
        self.owner = owner
        self.writes = 0
        # Set when a name was found taken before: looking costs less than a refused write.
        self.look_before_creating = False
        self.unawaited = 0  # Declarations that a step began and never ran.
        self.retained: set[str] = set()  # UIDs.
        self._api = api
        self._cause = (owner.wiring, owner.key)
        self._declared: dict[tuple[Store, Key], Manifest] = {}

    async def apply(self, children: Sequence[Child]) -> list[Object]:
        results: dict[int, Object] = {}
        unsettled = []
        for position, child in enumerate(children):
            earlier = self._declared.setdefault((child.store, child.key), child.manifest)
            if earlier != child.manifest:
                raise UsageError(f"{child} is applied twice in one pass, with different content")
            entry = child.store.get(child.key)
            if entry and entry.owner == child.owner_mark and not child.store.refusal(child.key[0]):
                live = results[position] = child.store.object(entry)
                if "deletionTimestamp" not in live["metadata"] and child.is_settled(entry, live):
                    continue
            unsettled.append((position, child))

        async def converge(position: int, child: Child) -> None:
            results[position] = await self._converge(child)

        errors: list[LeadlineError] = []
        unsettled.sort(key=lambda item: wave_of(item[1].store))
        for _, wave in groupby(unsettled, lambda item: wave_of(item[1].store)):
            # After a failure, repair what exists but start nothing that may depend on what failed.
            errors += await _together(
                [partial(converge, *item) for item in wave if not errors or item[0] in results]
            )
        if errors:
            raise errors[0]
        return [results[position] for position in range(len(children))]

    def existing(self, shared: bool = False) -> Iterator[tuple[Store, Entry]]:
        mark, namespace = self.owner.mark(shared), self.owner.key.namespace
        for store in self.owner.wiring.children.values():
            for key in store.by_owner[mark]:
                # Anyone can write our marks on an object in a namespace of their own.
                if (entry := store.get(key)) and (
                    not namespace or key.namespace in ("", namespace)
                ):
                    yield store, entry

    def unwanted(
        self, shared: bool = False, only_unreferenced: bool = False
    ) -> list[tuple[Store, Object]]:
        return [
            (store, live)
            for store, entry in self.existing(shared)
            if (store, entry.key) not in self._declared
            and entry.our_fields  # A copy of a child has our marks, but we did not make it.
            and _may_delete(live := store.object(entry), only_unreferenced)
            and live.uid not in self.retained
        ]

    async def prune(self, shared: bool = False, only_unreferenced: bool = False) -> None:
        if self.unawaited:
            raise UsageError("a step calls ctx.apply or ctx.retain without `await`")
        unwanted = self.unwanted(shared, only_unreferenced)
        unwanted.sort(key=lambda item: -wave_of(item[0]))
        errors: list[LeadlineError] = []
        for _, wave in groupby(unwanted, lambda item: wave_of(item[0])):
            errors += await _together([partial(self._delete, *item) for item in wave])
        if errors:
            raise errors[0]

    async def _served(self, store: Store) -> Kind:
        kind = await self._api.served(store.kind)
        if kind is None:
            raise Wait(
                "DependencyNotReady",
                f"the cluster does not serve {store.kind.name} in {store.kind.api_version}: "
                f"install the CRD {store.kind.resource}",
            )
        return kind

    async def _converge(self, child: Child) -> Object:
        store, key = child.store, child.key
        kind = await self._served(store)
        store.check_access(key.namespace)
        with store.hold(key):
            entry = store.get(key)
            live = store.object(entry) if entry and entry.owner == child.owner_mark else None
            look = live is None and (entry is not None or self.look_before_creating)
            for _ in range(MAX_CONFLICTS):
                try:
                    if look:
                        live = await self._read_and_claim(kind, child)
                    if live and "deletionTimestamp" in live["metadata"]:
                        raise Wait("Progressing", f"{child} is being deleted and will be made anew")
                    if look and live and self._is_in_order(child, live):
                        return live
                    # What the cache had not seen may matter to steps that ran before: no echo.
                    return await self._write(kind, child, live, None if look else self._cause)
                except Conflict:
                    look = True
        raise Superseded(f"{child} keeps changing")

    async def _read_and_claim(self, kind: Kind, child: Child) -> Object | None:
        found = await self._api.get(kind, child.key)
        return (
            Object(await claim(self._api, kind, self.owner, child, Object(found)))
            if found
            else None
        )

    def _is_in_order(self, child: Child, live: Object) -> bool:
        """The cache was merely behind, as after a lost reply."""
        entry = entry_from(live)
        if entry.owner != child.owner_mark or not child.is_settled(entry, live):
            return False
        child.store.put(entry)
        return True

    async def _write(self, kind: Kind, child: Child, live: Object | None, cause: Cause) -> Object:
        if live and child.lacks_reference(live):
            await self._confirm_owner()
        body, digest = child.body(live)
        body["apiVersion"] = kind.api_version
        body["metadata"]["resourceVersion"] = ONLY_CREATE
        if live:
            body["metadata"].update(
                resourceVersion=live["metadata"]["resourceVersion"], uid=live.uid
            )
        written = await self._api.apply(kind, body, field_manager(self.owner))
        self.writes += 1
        if marks.ADOPT in written["metadata"]["annotations"]:
            written = await use_up_adoption(self._api, kind, child.key, written)
        entry = entry_from(written)
        entry.verified = digest
        child.store.put(entry, cause)
        written["metadata"].pop("managedFields", None)
        return Object(written)

    async def _confirm_owner(self) -> None:
        """`kubectl delete --cascade=orphan` strips references, and they must stay stripped."""
        found = await self._api.get(self.owner.wiring.primary.kind, self.owner.key)
        metadata = found["metadata"] if found else {}
        if metadata.get("uid") != self.owner.uid or "deletionTimestamp" in metadata:
            raise Superseded("the resource is being deleted")

    async def _delete(self, store: Store, live: Object) -> None:
        key, version = Key(live.namespace, live.name), live["metadata"]["resourceVersion"]
        kind = await self._served(store)
        with store.hold(key):
            try:
                lingering = await self._api.delete(kind, key, live.uid, version)
            except Conflict:
                raise Superseded(f"{kind.name} {key.name!r} changed before it was pruned") from None
            self.writes += 1
            if lingering:
                store.put(entry_from(lingering), self._cause)
            else:
                store.remove(key, self._cause)


def _may_delete(live: Object, only_unreferenced: bool) -> bool:
    """It takes a mark to be deleted, so stripping marks can never cost data."""
    keep, metadata = live.labels.get(marks.KEEP), live["metadata"]
    referenced = "ownerReferences" in metadata and not only_unreferenced
    return "deletionTimestamp" not in metadata and (keep == "false" or (not keep and referenced))


async def _together(jobs: Sequence[Callable[[], Awaitable[None]]]) -> list[LeadlineError]:
    """Run every job, even when some fail. Errors come in the jobs' order, so status is stable."""
    errors: dict[int, LeadlineError] = {}
    remaining = enumerate(jobs)

    async def work() -> None:
        for position, job in remaining:
            try:
                await job()
            except LeadlineError as error:
                errors[position] = error

    if len(jobs) == 1:
        await work()
    else:
        async with anyio.create_task_group() as tasks:
            for _ in range(min(len(jobs), MAX_WRITES_AT_ONCE)):
                tasks.start_soon(work)
    return [errors[position] for position in sorted(errors)]
