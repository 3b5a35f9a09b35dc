"""The workqueue's promises, as seeded properties and as examples."""

from collections import Counter

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from controller import Key
from controller.queue.backoff import Backoff, TokenBucket
from controller.queue.fair import BACKLOG_TURN, FairQueue, Priority
from controller.queue.schedule import Schedule
from controller.queue.workqueue import RETRIES_PER_SECOND, RETRY_BURST, WorkQueue

keys = st.builds(Key, st.sampled_from("abcd"), st.sampled_from("123456"))
moves = st.lists(
    st.one_of(
        st.tuples(st.just("add"), keys, st.sampled_from(Priority)),
        st.tuples(st.just("take")),
        st.tuples(st.sampled_from(["done", "step aside"]), st.integers(0, 7)),
        st.tuples(st.just("drop"), st.sampled_from("abcd")),
    ),
    min_size=30,
    max_size=120,
)


def quick(test):
    return seed(2027)(settings(max_examples=100, deadline=None, database=None)(test))


def drain(queue):
    order = []
    while turn := queue.take():
        order.append(turn.key)
        queue.done(turn.key)
    return order


@quick
@given(st.integers(1, 8), st.integers(0, 3), moves)
def test_no_key_is_lost_doubled_or_run_twice_and_turns_are_fair(workers, sidings, moves):
    queue, owed, running = FairQueue(workers, sidings), set(), []
    for move, *arguments in moves:
        if move == "add":
            assert queue.add(*arguments, now=0) == (arguments[0] not in owed)
            owed.add(arguments[0])
        elif move == "drop":
            queue.drop(arguments[0])
            owed = {key for key in owed if key.namespace != arguments[0]}
        elif move == "done" and running:
            queue.done(running.pop(arguments[0] % len(running)))
        elif move == "step aside" and running:
            queue.step_aside(running[arguments[0] % len(running)])
        elif move == "take":
            load = Counter(key.namespace for key in running)
            loads = [load[key.namespace] for key in owed - set(running)]
            if turn := queue.take():
                assert turn.key not in running
                assert load[turn.key.namespace] == min(loads)
                owed.remove(turn.key)
                running.append(turn.key)
            else:
                assert queue.working == workers or 0 not in loads
        assert len(running) - sidings <= queue.working <= min(workers, len(running))
        assert len(queue) == len(owed - set(running)) == sum(d for *_, d in queue.depths())
    for key in running:
        queue.done(key)
    assert sorted(drain(queue)) == sorted(owed)


@quick
@given(st.lists(st.tuples(keys, st.none() | st.integers(0, 50)), max_size=200))
def test_a_schedule_delivers_each_key_once_at_its_earliest_time(requests):
    schedule, expected = Schedule(), {}
    for key, due in requests:
        if due is None:
            schedule.cancel(key)
            expected.pop(key, None)
        else:
            schedule.add(key, due)
            expected[key] = min(due, expected.get(key, due))
    delivered = [(key, now) for now in range(51) for key in schedule.pop_due(now)]
    assert sorted(delivered) == sorted(expected.items())


@quick
@given(st.lists(st.floats(0, 1), max_size=100))
def test_a_bucket_never_lets_through_more_than_its_burst_and_rate(gaps):
    bucket, now, starts = TokenBucket(per_second=2, burst=5), 0.0, []
    for gap in gaps:
        now += gap
        starts.append(now + bucket.reserve(now))
    for first, start in enumerate(starts):
        for count, end in enumerate(starts[first:], 1):
            assert count <= 5 + 2 * (end - start) + 1e-6


def test_backoff_doubles_with_jitter_up_to_its_cap():
    backoff = Backoff(first=1, cap=10)
    for attempt, full in [(0, 1), (1, 2), (3, 8), (4, 10), (10_000, 10)]:
        delays = {backoff.delay(attempt) for _ in range(20)}
        assert len(delays) > 1
        assert all(0.75 * full <= delay <= full for delay in delays)


def test_a_flood_does_not_hold_up_another_namespace():
    queue = FairQueue(1)
    for n in range(2000):
        queue.add(Key("flood", str(n)), Priority.CHANGE, 0)
    queue.add(Key("quiet", "q"), Priority.CHANGE, 0)
    assert drain(queue).index(Key("quiet", "q")) == 1


def test_slow_reconciles_leave_workers_for_other_namespaces():
    queue = FairQueue(16)
    for n in range(100):
        queue.add(Key("slow", str(n)), Priority.CHANGE, 0)
    assert len(list(iter(queue.take, None))) == 12
    queue.add(Key("quiet", "q"), Priority.RESYNC, 0)
    assert queue.take().key == Key("quiet", "q")


@pytest.mark.parametrize(("namespaces", "at_once"), [(1, 12), (4, 12 + 16)])
def test_sidings_serve_many_namespaces_but_not_one_flood(namespaces, at_once):
    queue = FairQueue(16, sidings=16)
    for n in range(100):
        queue.add(Key(str(n % namespaces), str(n)), Priority.CHANGE, 0)
    while turns := list(iter(queue.take, None)):
        for turn in turns:
            queue.step_aside(turn.key)
    assert queue.running == at_once
    queue.add(Key("quiet", "q"), Priority.CHANGE, 0)
    assert queue.take().key == Key("quiet", "q")


@pytest.mark.parametrize("namespaces", [1, 500])
def test_a_change_goes_before_the_backlog(namespaces):
    queue = FairQueue(1)
    for n in range(1000):
        queue.add(Key(str(n % namespaces), str(n)), Priority(1 + n % 2), 0)
    last = Key(str(999 % namespaces), "999")
    queue.add(last, Priority.CHANGE, 5)
    assert queue.take() == (last, 0)


@pytest.mark.parametrize("busy", ["quiet", "another"])
def test_endless_changes_do_not_starve_the_backlog(busy):
    queue = FairQueue(1)
    queue.add(Key("quiet", "q"), Priority.RESYNC, 0)
    for n in range(100):
        queue.add(Key(busy, str(n)), Priority.CHANGE, 0)
    assert drain(queue).index(Key("quiet", "q")) < BACKLOG_TURN


async def test_retries_are_limited_for_each_namespace_alone():
    queue, backoff = WorkQueue(1, clock=lambda: 0.0), Backoff(first=0.01, cap=1)
    delays = [queue.retry(Key("a", str(n)), backoff) for n in range(RETRY_BURST + 50)]
    assert max(delays[:RETRY_BURST]) <= 0.01
    assert delays[-1] == pytest.approx(50 / RETRIES_PER_SECOND)
    assert queue.retry(Key("b", "1"), backoff) <= 0.01


async def test_backoff_grows_with_retries_but_not_with_early_passes():
    now, key, backoff = 0.0, Key("a", "1"), Backoff(first=1, cap=100)
    queue = WorkQueue(1, clock=lambda: now)
    (first,) = {queue.retry(key, backoff) for _ in range(1000)}
    now += first
    assert 1.5 <= queue.retry(key, backoff) <= 2
    queue.forget(key)
    assert queue.retry(key, backoff) <= 1
