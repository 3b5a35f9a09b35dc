"""When a pass that waits may prune."""

import pytest

from controller import Wait
from controller.reconcile.completeness import declared_everything


async def apply():
    pass


def check():
    raise Wait("NotYet")


async def waits_at_the_end():
    await apply()
    if True:
        check()


async def waits_before_a_child():
    await apply()
    check()
    await apply()


async def waits_inside_a_loop():
    for _ in range(2):
        await apply()
        check()


async def waits_and_raises_again():
    try:
        check()
        await apply()
    except Wait as error:
        caught = error
    raise caught


async def only_checks():
    check()


def blocking():
    pass


@pytest.mark.parametrize(
    ("steps", "complete"),
    [
        ([waits_at_the_end], True),
        ([only_checks], True),
        ([waits_at_the_end, only_checks], True),
        ([waits_before_a_child], False),
        ([waits_inside_a_loop], False),
        ([waits_and_raises_again], False),
        ([only_checks, waits_at_the_end], False),
        ([only_checks, blocking], False),
    ],
)
async def test_a_pass_is_complete_only_with_no_await_left(steps, complete):
    with pytest.raises(Wait) as caught:
        await steps[0]()
    assert declared_everything(caught.value, steps) is complete
