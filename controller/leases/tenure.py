"""Which namespaces this replica answers for."""

import os
import random
import secrets
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

import anyio
import structlog
from anyio.abc import TaskGroup

from controller.kube.errors import ApiError, Conflict, Unreachable
from controller.leases.board import Board
from controller.leases.layout import Layout

log = structlog.get_logger()

# Fractions of the Lease's duration. Others wait for all of it, so the rest is a safety margin.
VALID_FOR = 2 / 3
RENEW_AFTER = 1 / 5
RETRY_SECONDS = 0.25


@dataclass
class _Term:
    """It ends at `valid_until`. A later renewal cannot revive it."""

    valid_until: float
    leaving: bool = False
    renewals: anyio.CancelScope = field(default_factory=anyio.CancelScope)


class Tenure:
    """Takes a fair share of an election's shards, keeps them, and gives them back."""

    def __init__(self, board: Board, layout: Layout, duration: int) -> None:
        self.layout = layout
        self.terms: dict[int, _Term] = {}
        self.on_gain: list[Callable[[], None]] = []
        self.on_loss: list[Callable[[], None]] = []
        # Each returns once no pass runs in the namespaces that its argument accepts.
        self.drains: list[Callable[[Callable[[str], bool]], Awaitable[None]]] = []
        self._board = board
        self._duration = duration
        replica = secrets.token_hex(4)
        self._identity = f"{os.environ.get('POD_NAME') or socket.gethostname()}_{replica}"
        self._membership = layout.membership(replica)
        self._campaign = anyio.CancelScope()
        self._last_error = ""

    def holds(self, namespace: str) -> bool:
        return self.layout.shard_of(namespace) in self.terms

    def may_write(self, namespace: str) -> bool:
        term = self.terms.get(self.layout.shard_of(namespace))
        return term is not None and time.monotonic() < term.valid_until

    def may_start(self, namespace: str) -> bool:
        return self.may_write(namespace) and not self.terms[self.layout.shard_of(namespace)].leaving

    async def run(self) -> None:
        async with anyio.create_task_group() as terms:
            with self._campaign:
                async with anyio.create_task_group() as tasks:
                    if self.layout.shards > 1:
                        tasks.start_soon(self._stay_a_member)
                    while True:
                        await self._campaign_once(terms)

    def withdraw(self) -> None:
        """Take no further Lease, and keep those that we have."""
        self._campaign.cancel()

    async def resign(self) -> None:
        """Hand everything back, so that no successor has to wait for a Lease to lapse."""
        self.withdraw()
        self._end(*self.terms)
        with anyio.move_on_after(self._duration * RENEW_AFTER), suppress(ApiError, Unreachable):
            await self._release_all()
            await self._board.refresh()  # A write that we cancelled may have won a Lease.
            await self._release_all()

    async def _release_all(self) -> None:
        async with anyio.create_task_group() as tasks:
            for name in filter(self._is_ours, self._board.leases):
                tasks.start_soon(self._release, name)

    async def _campaign_once(self, terms: TaskGroup) -> None:
        board = self._board
        board.changed = anyio.Event()
        if board.is_known:
            try:
                await self._rebalance(terms)
            except (ApiError, Unreachable, TimeoutError) as error:
                self._report(error)
                await anyio.sleep(RETRY_SECONDS * random.uniform(1, 2))
                return
        lapses = [seen.lapses_at for seen in board.leases.values() if seen.is_held]
        # Capped, as a Lease may have lapsed while we were deciding.
        with anyio.move_on_after(min([*(at - time.monotonic() for at in lapses), 1])):
            await board.changed.wait()

    async def _rebalance(self, terms: TaskGroup) -> None:
        layout, leases = self.layout, self._board.leases
        self._end(*(shard for shard in self.terms if not self._is_ours(layout.lease(shard))))
        members = [
            name
            for name, seen in leases.items()
            if seen.is_held and layout.is_membership(name) and not layout.is_foreign(name)
        ]
        spare = layout.quota(self._membership, members) - len(self.terms)
        if spare < 0:
            await self._give_up(sorted(self.terms)[spare:])
        with anyio.fail_after(self._duration * VALID_FOR):
            if spare > 0 and self._vacancies():
                await self._board.refresh()  # Perhaps it is we who were away.
                if vacant := self._vacancies():
                    await self._take(vacant[:spare], terms)
            for name in list(leases) if self.terms else ():
                leftover = layout.is_membership(name) or layout.is_foreign(name)
                if leftover and name in leases and not leases[name].is_held:
                    await self._board.remove(name)

    def _vacancies(self) -> list[int]:
        """First those that already name us, as nobody else can have them until they lapse."""
        shards = () if self._other_layout_rules() else range(self.layout.shards)
        vacant = [shard for shard in shards if shard not in self.terms and self._is_free(shard)]
        random.shuffle(vacant)  # So that contenders try different ones.
        return sorted(vacant, key=lambda shard: not self._is_ours(self.layout.lease(shard)))

    def _is_ours(self, name: str) -> bool:
        seen = self._board.leases.get(name)
        return seen is not None and seen.holder == self._identity

    def _is_free(self, shard: int) -> bool:
        name = self.layout.lease(shard)
        seen = self._board.leases.get(name)
        return seen is None or not seen.is_held or self._is_ours(name)

    def _other_layout_rules(self) -> bool:
        return any(
            seen.is_held and self.layout.is_foreign(name) and not self.layout.is_membership(name)
            for name, seen in self._board.leases.items()
        )

    async def _take(self, shards: list[int], terms: TaskGroup) -> None:
        won: dict[int, _Term] = {}
        for shard in shards:
            term = _Term(time.monotonic() + self._duration * VALID_FOR)
            if self._is_free(shard):
                with suppress(Conflict):
                    await self._board.write(self.layout.lease(shard), self._identity)
                    won[shard] = term
        # Replicas with another number of shards write other Leases, so no conflict warns of them.
        # Both sides write first and look second: at least one sees the other, and steps back.
        await self._board.refresh()
        if self._other_layout_rules():
            for shard in won:
                await self._release(self.layout.lease(shard))
            await anyio.sleep(random.uniform(0, RETRY_SECONDS))
        elif won:
            self.terms |= won
            self._last_error = ""
            log.info("took the Lease", leases=[self.layout.lease(s) for s in sorted(won)])
            for shard, term in won.items():
                terms.start_soon(self._keep, shard, term)
            for listener in self.on_gain:
                listener()

    async def _keep(self, shard: int, term: _Term) -> None:
        name, pause = self.layout.lease(shard), self._duration * RENEW_AFTER
        delay = pause
        with term.renewals:
            while True:
                with anyio.move_on_after(term.valid_until - time.monotonic()):
                    await anyio.sleep(delay)
                    sent = time.monotonic()
                    if sent < term.valid_until and self._is_ours(name):
                        renewed = await self._renew(name)
                        if renewed and time.monotonic() < term.valid_until:
                            term.valid_until = sent + self._duration * VALID_FOR
                        delay = pause if renewed else RETRY_SECONDS
                if time.monotonic() >= term.valid_until:
                    log.warning("lost the Lease", lease=name)
                    self._end(shard)
                    return

    async def _stay_a_member(self) -> None:
        while True:
            renewed = self._board.is_known and await self._renew(self._membership)
            await anyio.sleep(self._duration * RENEW_AFTER if renewed else RETRY_SECONDS)

    async def _renew(self, name: str) -> bool:
        try:
            # Short, so that a silent connection leaves time to try another.
            with anyio.fail_after(max(1, self._duration * RENEW_AFTER)):
                await self._board.write(name, self._identity)
        except (ApiError, Unreachable, TimeoutError) as error:
            self._report(error)
            return False
        return True

    async def _give_up(self, shards: list[int]) -> None:
        for shard in shards:
            self.terms[shard].leaving = True
        for drain in self.drains:
            await drain(lambda namespace: self.layout.shard_of(namespace) in shards)
        self._end(*shards)
        log.info("handed the Lease on", leases=[self.layout.lease(shard) for shard in shards])
        with anyio.move_on_after(self._duration * RENEW_AFTER):
            for shard in shards:
                await self._release(self.layout.lease(shard))

    async def _release(self, name: str) -> None:
        """If this fails, the Lease lapses by itself."""
        for _ in range(2):  # A renewal that we cancelled may land first.
            with suppress(ApiError, Unreachable):
                if self._is_ours(name):
                    is_membership = self.layout.is_membership(name)
                    await (
                        self._board.remove(name) if is_membership else self._board.write(name, "")
                    )

    def _end(self, *shards: int) -> None:
        ended = [self.terms.pop(shard) for shard in shards if shard in self.terms]
        for term in ended:
            term.renewals.cancel()
        if ended:
            self._board.changed.set()
            for listener in self.on_loss:
                listener()

    def _report(self, error: Exception) -> None:
        text = str(error) or "no answer in time"
        if text != self._last_error and not isinstance(error, Conflict):
            log.warning("cannot write a Lease", election=self.layout.election, error=text)
        self._last_error = text
