import asyncio

import pytest

from controller.turnstile import Turnstile


@pytest.mark.parametrize(("engaged", "most_in_a_round"), [(True, 1), (False, 20)])
async def test_an_engaged_turnstile_spreads_tasks_over_rounds_in_order(engaged, most_in_a_round):
    turnstile, rounds = Turnstile(), [[]]
    turnstile.engaged = engaged

    async def enter(number):
        await turnstile.wait()
        rounds[-1].append(number)

    everyone = asyncio.gather(*map(enter, range(20)))
    while not everyone.done():
        rounds.append([])
        await asyncio.sleep(0)
    assert max(map(len, rounds)) == most_in_a_round
    assert [number for entered in rounds for number in entered] == list(range(20))
