"""Callbacks that log what they get, and fail or dawdle when their entity says so."""

from collections import Counter

import anyio
import structlog

from controller import Operator, Resource, Struct

log = structlog.get_logger()


class EntrySpec(Struct):
    text: str = ""
    failures: int = 0
    seconds: float = 0


class EntryStatus(Struct):
    state: str = ""


class Entry(Resource, group="ledger.test.example.com"):
    spec: EntrySpec
    status: EntryStatus


app = Operator("ledger")
entries = app.controller(Entry, source="configmap")
attempts = Counter()
busy = set()


async def handle(event, entry, ctx):
    attempt = event, entry.key, entry.spec.text
    attempts[attempt] += 1
    if attempts[attempt] <= entry.spec.failures:
        raise RuntimeError(f"{event} is not possible yet")
    busy.add(entry.key)
    await anyio.sleep(entry.spec.seconds)
    busy.remove(entry.key)
    entry.status.state = event
    ctx.log.info(event, text=entry.spec.text, attempt=attempts[attempt])


@entries.on_add
async def add(entry, ctx):
    await handle("added", entry, ctx)


@entries.on_delete
async def delete(entry, ctx):
    await handle("deleted", entry, ctx)


@entries.on_resync
async def audit(desired):
    before = len(busy)
    await anyio.sleep(0.03)
    log.info("audited", busy=before + len(busy))
    raise RuntimeError("an audit never succeeds")
