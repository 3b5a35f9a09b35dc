"""Plain `def` steps, which run in a thread."""

import inspect
import math
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, ParamSpec, TypeVar, cast

import anyio
from anyio import from_thread

from controller.reconcile.context import Context

P = ParamSpec("P")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


class BlockingContext:
    """`Context` for a plain `def` step: the same methods, without `await`."""

    def __init__(self, ctx: Context) -> None:
        self.log = ctx.log
        self.use = ctx.use
        self.apply = _awaited(ctx.apply)
        self.retain = _awaited(ctx.retain)
        self.prune = _awaited(ctx.prune)
        self.fetch: Callable[..., Any] = _awaited(ctx.fetch)
        self.fetch_all = _awaited(ctx.fetch_all)
        self.kind_in_use = _awaited(ctx.kind_in_use)
        self.patch = _awaited(ctx.patch)
        self.serves = _awaited(ctx.serves)
        self.on_openshift = _awaited(ctx.on_openshift)
        self.get = _on_loop(ctx.get)
        self.list = _on_loop(ctx.list)
        self.find = _on_loop(ctx.find)
        self.children = _on_loop(ctx.children)
        self.event = _on_loop(ctx.event)
        self.requeue_after = _on_loop(ctx.requeue_after)


def _awaited(method: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        from_thread.check_cancelled()
        return from_thread.run(partial(method, *args, **kwargs))

    return call


def _on_loop(method: F) -> F:
    return cast(F, lambda *args, **kwargs: from_thread.run_sync(partial(method, *args, **kwargs)))


async def call(function: Callable[..., Any], *arguments: Any) -> None:
    """Call an operator's function, giving a plain one a thread and a `BlockingContext`."""
    if inspect.iscoroutinefunction(function):
        await function(*arguments)
        return
    blocking = [BlockingContext(a) if isinstance(a, Context) else a for a in arguments]
    # Workers bound the threads already; anyio's shared limit would let tenants block each other.
    # The thread is never abandoned, since a key must not run twice at once.
    unlimited = anyio.CapacityLimiter(math.inf)
    result = await anyio.to_thread.run_sync(function, *blocking, limiter=unlimited)
    if inspect.iscoroutine(result):
        result.close()
        raise TypeError(f"{function!r} returned a coroutine: declare it with `async def`")
