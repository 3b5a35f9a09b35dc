from pathlib import Path

from controller import kinds
from controller.testing import eventually
from tests.runtime.toy import Toy

TOY = str(Path(__file__).with_name("toy.py"))
WIDGET = str(Path(__file__).parents[2] / "examples" / "widget.py")


async def ready(cluster, name, namespace, reason, kind=Toy):
    """The Ready condition, once it gives that reason for the current generation."""

    def has_reason(found):
        current = found.status["observedGeneration"] == found["metadata"]["generation"]
        return current and found.condition("Ready")["reason"] == reason

    return (await cluster.wait_for(kind, name, namespace, has_reason)).condition("Ready")


async def passes(operator, at_least=0, **labels):
    """How many passes the operator has made, once there are that many."""

    async def counted():
        count = await operator.metric("controller_runtime_reconcile_total", **labels)
        return [count] if count >= at_least else None

    return (await eventually(counted))[0]


async def settle(cluster, operator, namespace, name="t"):
    """Wait until the toy is Ready, has its Event and has been through further resyncs."""
    await cluster.wait_ready(Toy, name, namespace)
    await eventually(lambda: cluster.list(kinds.Event, namespace, fields="reason=Synced"))
    await passes(operator, await passes(operator) + 3)


def a_widget(name, **spec):
    return {
        "apiVersion": "bench.example.com/v1",
        "kind": "Widget",
        "metadata": {"name": name},
        "spec": spec,
    }
