"""Lists, events and replies reach the cache in any order."""

import pytest

from controller import Key, kinds
from controller.watch.entry import entry_from
from controller.watch.scope import Scope
from controller.watch.store import EVERYWHERE, Source, Store

KEY = Key("a", "c")


def stored(version, name="c", namespace="a"):
    metadata = {"name": name, "namespace": namespace, "resourceVersion": str(version)}
    return {"metadata": metadata}


def entry(*arguments):
    return entry_from(stored(*arguments))


@pytest.fixture
def store():
    store = Store(Source(kinds.ConfigMap), Scope())
    store.seen = []
    store.subscribers.append(
        lambda old, new, cause: store.seen.append((new and new.version, cause))
    )
    return store


def test_events_older_than_our_write_are_passed_over(store):
    store.put(entry(10), "us")
    for version, deleted in [(7, False), (8, True), (10, False), (11, False)]:
        store.observe(stored(version), deleted)
    assert store.seen == [(10, "us"), (11, None)]


def test_an_echo_cannot_overtake_its_reply(store):
    with store.hold(KEY):
        store.observe(stored(10), False)
        store.observe(stored(11), True)
        store.put(entry(10), "us")
    assert store.seen == [(10, "us"), (None, None)]


def test_a_late_event_does_not_bring_back_what_we_deleted(store):
    store.put(entry(10))
    store.remove(KEY, "us")
    store.observe(stored(11), False)
    assert store.get(KEY) is None
    store.observe(stored(12), True)
    store.observe(stored(13), False)
    assert store.get(KEY).version == 13


def test_a_list_replaces_all_but_what_we_wrote_meanwhile(store):
    store.put(entry(5, "vanished"))
    store.put(entry(900, "before-a-restore"))
    before = list(store.entries())
    store.put(entry(21, "written"))
    store.replace(EVERYWHERE, [entry(6, "listed"), entry(7, "before-a-restore")], 20, before, None)
    versions = {e.key.name: e.version for e in store.entries()}
    assert versions == {"written": 21, "listed": 6, "before-a-restore": 7}
    store.put(entry(15, "deleted-before-the-list"))
    assert store.get(Key("a", "deleted-before-the-list")) is None


@pytest.mark.parametrize("listed", ["b", EVERYWHERE])
def test_what_was_read_does_not_cover_a_namespace_that_is_listed_later(store, listed):
    store.replace(EVERYWHERE, [entry(5)], 5, [], None)
    store.unlisted.add("b")
    covered = store.coverage()
    assert (covered("a"), covered("b")) == (True, False)
    store.replace(listed, [entry(5), entry(4, "c", "b")], 5, [], None)
    store.unlisted.clear()
    assert not covered("b")
    assert store.coverage()("b")
