import pytest

from controller import ApiError, kinds
from controller.operators.yurtingress.resource import NODE_POOL, YurtIngress
from controller.testing import eventually
from tests.yurtingress.helpers import edit, flags, listed, node_pool, remove, ying


async def refusal(cluster, manifest):
    try:
        path = YurtIngress.KIND.path()
        await cluster.client.request("POST", path, manifest, query={"dryRun": "All"})
    except ApiError as error:
        return str(error)
    return ""


async def test_offenders_are_named_and_nothing_gets_stuck(
    openyurt, cluster, namespace, run_operator
):
    await run_operator(None, *flags(namespace), webhooks=True)
    mutating = await cluster.list(kinds.MutatingWebhookConfiguration)
    assert not [found for found in mutating if "yurtingress" in found.name]
    # Also in a cluster that has no NodePool at all.
    assert "no NodePool" in await eventually(lambda: refusal(cluster, ying("a", "beijing")))

    for name in ("beijing", "hangzhou", "wuhan"):
        await cluster.create(node_pool(name))
    await cluster.create(ying("a", "beijing"))
    addresses = {"name": "wuhan", "ingressIPs": ["192.0.2.1", "nonsense", "127.0.0.1"]}
    message = await refusal(
        cluster, ying("b", "beijing", "hangzhou", "hangzhou", "lost", "1st", addresses)
    )
    for offence in (
        "pool 'beijing': it is held by YurtIngress 'a'",
        "pool 'hangzhou': it is listed more than once",
        "pool 'lost': there is no NodePool",
        "pool '1st': a pool's name",
        "pool 'wuhan': 'nonsense' is not an IP address",
        "pool 'wuhan': '127.0.0.1' cannot be reached",
    ):
        assert offence in message
    assert "192.0.2.1" not in message

    await cluster.delete(NODE_POOL, "beijing")
    await eventually(lambda: refusal(cluster, ying("b", "beijing")))
    await edit(cluster, "a", pools=listed("beijing", "wuhan"), ingressControllerReplicasPerPool=0)
    with pytest.raises(ApiError, match="pool 'lost'") as refused:
        await edit(cluster, "a", pools=listed("beijing", "lost"))
    assert "beijing" not in str(refused.value)
    await remove(cluster, "a")


async def test_only_the_singleton_is_admitted_when_asked(
    openyurt, cluster, namespace, run_operator
):
    await run_operator(None, *flags(namespace), "--yurtingress-singleton", webhooks=True)
    assert "yurtingress-singleton" in await eventually(lambda: refusal(cluster, ying("other")))
    assert await refusal(cluster, ying("yurtingress-singleton")) == ""
