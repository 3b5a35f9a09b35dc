from pathlib import Path

from controller import kinds
from controller.testing import eventually

JANITOR = str(Path(__file__).with_name("janitor.py"))
OURS = "leadline.dev/janitor.room"


def room(name, **metadata):
    metadata = {"name": name, "labels": {"room": "yes"}, **metadata}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}


async def has_finalizers(cluster, namespace, name, expected):
    await cluster.wait_for(
        kinds.ConfigMap, name, namespace, lambda c: c["metadata"].get("finalizers", []) == expected
    )


async def edit(cluster, namespace, name, **metadata):
    await cluster.patch(kinds.ConfigMap, name, namespace, {"metadata": metadata})


async def test_ours_comes_first_goes_last_and_loses_nobody_elses(
    cluster, namespace, run_operator, relay
):
    operator = await run_operator(JANITOR, kubeconfig=relay.kubeconfig, install_crds=False)
    with relay.stall(method="PATCH") as held:
        await cluster.create(
            room("r", finalizers=["a.io/old"], annotations={"occupied": ""}), namespace
        )
        await eventually(lambda: held.hits)
        await edit(cluster, namespace, "r", finalizers=["a.io/new"])
        assert "rented" not in operator.output
    await has_finalizers(cluster, namespace, "r", ["a.io/new", OURS])

    await cluster.delete(kinds.ConfigMap, "r", namespace)
    await operator.wait_log(reason="Occupied")
    await has_finalizers(cluster, namespace, "r", ["a.io/new", OURS])
    await edit(cluster, namespace, "r", annotations=None)
    await has_finalizers(cluster, namespace, "r", ["a.io/new"])
    assert operator.output.count('"cleaned"') == 1


async def test_leaving_the_filter_is_no_deletion_and_strands_nothing(
    cluster, namespace, run_operator
):
    first = await run_operator(JANITOR, install_crds=False)
    for name in ("seen", "unseen"):
        await cluster.create(room(name), namespace)
        await has_finalizers(cluster, namespace, name, [OURS])
    await edit(cluster, namespace, "seen", labels=None)
    await has_finalizers(cluster, namespace, "seen", [])
    await first.stop()
    await edit(cluster, namespace, "unseen", labels=None)
    second = await run_operator(JANITOR, install_crds=False)
    await has_finalizers(cluster, namespace, "unseen", [])
    assert "cleaned" not in first.output + second.output
