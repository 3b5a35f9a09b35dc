"""What each replica of the fault run serves: Submarines, Widgets, and a report on itself."""

import asyncio
import gc
import json
import os
import sys

import aiohttp
import psutil

from controller import Settings
from controller.operators.submarine import build
from examples.widget import app as widgets
from tests.faults.bugs import BUGS

submarine = build(Settings())

for name in os.environ.get("PLANTED_BUGS", "").split():
    BUGS[name]()


@widgets.lifespan
async def report_levels():
    """Answer every connection to LEVELS_PORT with what the process holds."""
    [pool] = (each for each in gc.get_objects() if issubclass(type(each), aiohttp.TCPConnector))
    process = psutil.Process()

    async def report(_, writer):
        gc.collect()
        idle = sum(waiting.is_connected() for kept in pool._conns.values() for waiting, _ in kept)
        connected = sum(bool(each.raddr) for each in process.net_connections("tcp"))
        levels = {
            "tasks": len(asyncio.all_tasks()),
            "connections in use": connected - idle,
            "idle connections": idle,
            "heap blocks": sys.getallocatedblocks(),
            "resident MiB": process.memory_info().rss >> 20,
        }
        writer.write(json.dumps(levels).encode())
        writer.close()

    async with await asyncio.start_server(report, "127.0.0.1", int(os.environ["LEVELS_PORT"])):
        yield
