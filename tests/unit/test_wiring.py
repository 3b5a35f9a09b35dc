import anyio

from controller import Key, Operator, kinds
from controller.queue.backoff import Backoff
from controller.queue.workqueue import WorkQueue
from controller.reconcile import full
from controller.reconcile.reader import Reader
from controller.reconcile.wiring import wire
from controller.watch.entry import entry_from
from controller.watch.scope import Scope
from controller.watch.store import Store


def wired(controller):
    return wire(controller, [controller], lambda source, _: Store(source, Scope()))


async def test_a_slow_pass_postpones_it_without_holding_up_other_namespaces(monkeypatch):
    monkeypatch.setattr(full, "PATIENCE", Backoff(0.01, 0.01))
    controller, queue, ran = Operator("o").controller(kinds.Secret), WorkQueue(4), anyio.Event()

    @controller.on_resync
    async def take_stock(entities):
        assert queue.ready.running == 0
        ran.set()

    queue.add(Key("slow", "s"))
    slow = await queue.get()
    with anyio.fail_after(10):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(
                full.FullReconciliation(wired(controller), queue, lambda: True, 0.05).run
            )
            await anyio.wait_all_tasks_blocked()
            queue.add(Key("quiet", "q"))
            queue.done((await queue.get()).key)
            assert not ran.is_set()
            queue.done(slow.key)
            await ran.wait()
            tasks.cancel_scope.cancel()


def test_an_index_of_a_related_kind_stays_in_its_namespace():
    controller = Operator("o").controller(kinds.Secret, reads=[kinds.ConfigMap])
    by_colour = controller.index_of(kinds.ConfigMap, lambda found: [found["data"]["colour"]])
    catalog = wired(controller).catalog
    for namespace, name, colour in [("a", "1", "red"), ("a", "2", "blue"), ("b", "3", "red")]:
        metadata = {"namespace": namespace, "name": name, "resourceVersion": name}
        catalog.stores[kinds.ConfigMap][0].put(
            entry_from({"metadata": metadata, "data": {"colour": colour}})
        )
    reader = Reader(catalog, "a")
    assert [found.name for found in reader.find(by_colour, "red")] == ["1"]
    assert [found.name for found in reader.find(by_colour, "red", namespace="*")] == ["1", "3"]
