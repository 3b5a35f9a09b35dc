"""What each replica of the fault run serves: Submarines, Widgets, and a report on itself."""

import asyncio
import gc
import json
import os
import sys

import psutil

from controller import Settings
from controller.kube.transport import Transport
from controller.operators.submarine import build
from examples.widget import app as widgets
from tests.faults.bugs import BUGS

submarine = build(Settings())

for name in os.environ.get("PLANTED_BUGS", "").split():
    BUGS[name]()


@widgets.lifespan
async def report_levels():
    """Answer every connection to LEVELS_PORT with what the process holds."""
    [transport] = (each for each in gc.get_objects() if type(each) is Transport)
    process = psutil.Process()

    async def report(_, writer):
        gc.collect()
        # The relay has no HTTP/2, so each transfer has a connection.
        in_use = transport._requests._users.total() + transport._streams._users.total()
        connected = sum(bool(each.raddr) for each in process.net_connections("tcp"))
        levels = {
            "tasks": len(asyncio.all_tasks()),
            "connections in use": in_use,
            "idle connections": connected - in_use,
            "heap blocks": sys.getallocatedblocks(),
            "resident MiB": process.memory_info().rss >> 20,
        }
        writer.write(json.dumps(levels).encode())
        writer.close()

    async with await asyncio.start_server(report, "127.0.0.1", int(os.environ["LEVELS_PORT"])):
        yield
