"""Keeps each round of the event loop short, however many passes can go on."""

import asyncio


class Turnstile:
    """While engaged, lets one task through at a time, with a round of the loop between any two.

    The loop runs all that is ready before it looks at a socket again, so each step of a review
    would wait for all passes. The further rounds add an eighth to the CPU of a pass.
    """

    def __init__(self) -> None:
        self.engaged = False
        self._lock = asyncio.Lock()  # anyio's takes a further round.

    async def wait(self) -> None:
        if self.engaged:
            async with self._lock:
                await asyncio.sleep(0)
