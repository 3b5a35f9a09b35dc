"""The floor: a bare client that sends prepared writes, and watches and decides nothing."""

import asyncio
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import pycurl
import uvloop

AT_ONCE = 32  # As many as Leadline's workers and their status writes.


async def send(pool: pycurl.AsyncCurlMulti, resources: Iterator[str]) -> None:
    curl = pycurl.Curl()
    for option, value in {
        pycurl.CAINFO: os.environ["BENCH_CA"],
        pycurl.SSLCERT: os.environ["BENCH_CERTIFICATE"],
        pycurl.SSLKEY: os.environ["BENCH_KEY"],
        pycurl.PROXY: "",
        pycurl.PIPEWAIT: True,
        pycurl.CUSTOMREQUEST: "PATCH",
        pycurl.FAILONERROR: True,
        pycurl.WRITEFUNCTION: len,
    }.items():
        curl.setopt(option, value)
    for writes in resources:
        for path, content_type, body in json.loads(writes):
            curl.setopt(pycurl.URL, os.environ["BENCH_SERVER"] + path)
            curl.setopt(pycurl.HTTPHEADER, [f"Content-Type: {content_type}"])
            curl.setopt(pycurl.POSTFIELDS, body)
            await pool.perform(curl)


async def main() -> None:
    pool = pycurl.AsyncCurlMulti()
    with Path(sys.argv[1]).open() as resources:
        await asyncio.gather(*(send(pool, resources) for _ in range(AT_ONCE)))
    await asyncio.Event().wait()  # To be measured like the others.


uvloop.run(main())
