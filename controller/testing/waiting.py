"""Waiting for a condition, with a failure that shows what was there instead."""

import inspect
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar, overload

import anyio

T = TypeVar("T")

TIMEOUT = 30.0


@overload
async def eventually(
    check: Callable[[], Awaitable[T | None]], *, timeout: float = ..., what: str = ...
) -> T: ...
@overload
async def eventually(
    check: Callable[[], T | None], *, timeout: float = ..., what: str = ...
) -> T: ...
async def eventually(
    check: Callable[[], object], *, timeout: float = TIMEOUT, what: str = "the condition"
) -> object:
    """Call `check`, plain or async, until it returns something true, and return that.

    An `AssertionError` or a `LookupError` from it means not yet, so a check may consist of
    assertions, followed by `return True`.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.005
    while True:
        cause = None
        try:
            result = check()
            if inspect.isawaitable(result):
                result = await result
            if result:
                return result
            last = f"the check returned {result!r}"
        except (AssertionError, LookupError) as error:
            cause, last = error, str(error) if isinstance(error, AssertionError) else repr(error)
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}; {last}") from cause
        await anyio.sleep(pause)
        pause = min(pause * 1.5, 0.1)
