"""One page of a list."""

from collections.abc import AsyncIterator

import anyio.lowlevel
import msgspec

from controller.kube.nesting import cut_deep_values, decode_reply
from controller.kube.objects import Manifest

# The first page shows how large the objects are. It is also the one that the server must read from
# etcd, where it may have the others in its cache.
FIRST_PAGE_SIZE = 50
MAX_PAGE_SIZE = 1000
PAGE_BYTES = 4 * 2**20
ITEMS_PER_TURN = 32  # About a millisecond, after which reviews and other lists get the loop.


class _Position(msgspec.Struct, rename={"version": "resourceVersion", "token": "continue"}):
    version: str = ""
    token: str = ""


class Page(msgspec.Struct):
    """Items are decoded one by one: all at once, they would take five times the page's memory."""

    metadata: _Position
    items: list[msgspec.Raw] | None

    def next_size(self) -> int:
        if not self.items:
            return MAX_PAGE_SIZE
        fitting = PAGE_BYTES * len(self.items) // sum(map(len, self.items))
        return min(max(fitting, 1), MAX_PAGE_SIZE)

    async def __aiter__(self) -> AsyncIterator[Manifest]:
        for position, item in enumerate(self.items or ()):
            if position % ITEMS_PER_TURN == 0:
                await anyio.lowlevel.checkpoint()
            yield decode_reply(bytes(item))


def decode_page(data: bytes) -> Page:
    try:
        return msgspec.json.decode(data, type=Page)
    except RecursionError:
        return msgspec.json.decode(cut_deep_values(data), type=Page)
