"""Whether a pass that ended in `Wait` or `Stalled` had declared all of its children.

Pruning after an incomplete pass would delete children that are still wanted. Declaring one takes
an `await`, so a pass is complete if none is left in the step that raised or in a later one.
"""

import ast
import inspect
import math
import textwrap
import traceback
from collections.abc import Callable, Sequence
from functools import cache
from types import CodeType
from typing import Any

_AWAITS = (ast.Await, ast.AsyncWith, ast.AsyncFor)


def declared_everything(error: BaseException, remaining: Sequence[Callable[..., Any]]) -> bool:
    """`remaining` are the step that raised `error` and those after it."""
    raiser, *later = (getattr(step, "__code__", None) for step in remaining)
    # An error that was caught and raised again has several lines; the first may have skipped more.
    lines = [n for frame, n in traceback.walk_tb(error.__traceback__) if frame.f_code is raiser]
    left_at = min(lines, default=0)
    return left_at > _last_await(raiser) and all(_last_await(code) == 0 for code in later)


@cache
def _last_await(code: CodeType | None) -> float:
    """The last line of the last statement that awaits: 0 for none, infinity when unknown."""
    if code is None or not code.co_flags & inspect.CO_COROUTINE:
        return math.inf
    try:
        function = ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]
    except (OSError, SyntaxError):
        return math.inf
    if not isinstance(function, ast.AsyncFunctionDef) or function.name != code.co_name:
        return math.inf
    # Whole statements, so that a raise inside a loop counts as before that loop's awaits.
    ends = [
        code.co_firstlineno - 1 + (statement.end_lineno or math.inf)
        for statement in function.body
        if any(isinstance(node, _AWAITS) for node in ast.walk(statement))
    ]
    return max(ends, default=0)
