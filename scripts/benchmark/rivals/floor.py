"""The floor: a bare client that sends prepared writes, and watches and decides nothing."""

import asyncio
import json
import os
import ssl
import sys
from collections.abc import Iterator
from pathlib import Path

import aiohttp
import uvloop

CONNECTIONS = 16


async def send(api: aiohttp.ClientSession, resources: Iterator[str]) -> None:
    for writes in resources:
        for path, content_type, body in json.loads(writes):
            headers = {"Content-Type": content_type}
            async with api.patch(path, data=body, headers=headers, raise_for_status=True) as reply:
                await reply.read()


async def main() -> None:
    tls = ssl.create_default_context(cafile=os.environ["BENCH_CA"])
    tls.load_cert_chain(os.environ["BENCH_CERTIFICATE"], os.environ["BENCH_KEY"])
    connector = aiohttp.TCPConnector(ssl=tls)
    async with aiohttp.ClientSession(os.environ["BENCH_SERVER"], connector=connector) as api:
        with Path(sys.argv[1]).open() as resources:
            await asyncio.gather(*(send(api, resources) for _ in range(CONNECTIONS)))
    await asyncio.Event().wait()  # To be measured like the others.


uvloop.run(main())
