import asyncio
import time

import pytest

from controller.kube import kinds
from controller.kube.client import connect
from controller.kube.errors import ApiError, Expired, Forbidden, Unreachable
from controller.testing import eventually


@pytest.fixture
async def client(relay):
    async with connect(relay.kubeconfig) as client:
        yield client


@pytest.fixture
def secret(namespace):
    def build(name):
        metadata = {"name": name, "namespace": namespace}
        return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}

    return build


@pytest.fixture
async def watch(cluster, client, namespace):
    since = {"resourceVersion": await cluster.resource_version(kinds.Secret)}
    return lambda: client.watch(kinds.Secret.path(namespace), since, 30)


async def next_name(events):
    async for event in events:
        if event["type"] == "ADDED":
            return event["object"]["metadata"]["name"]
    return None


async def test_clients_keep_their_identity(
    control_plane, cluster, namespace, relay, client, secret
):
    mark = control_plane.audit.mark()
    await client.create(kinds.Secret, secret("a"))
    token = await cluster.service_account(namespace, "robot")
    async with connect(relay.kubeconfig_for(token=token)) as robot:
        with pytest.raises(Forbidden):
            await robot.create(kinds.Secret, secret("b"))
    writes = control_plane.audit.writes(mark, resource="secrets")
    assert [(write.user, write.code) for write in writes] == [
        (control_plane.user_of(relay.kubeconfig), 201),
        (f"system:serviceaccount:{namespace}:robot", 403),
    ]
    assert [(r.method, r.status) for r in relay.requests] == [("POST", 201), ("POST", 403)]


async def test_answers_go_to_matching_requests_in_turn(relay, client, namespace, watch):
    relay.answer(429, headers={"Retry-After": "7"}, watch=True, times=1)
    relay.answer(410, path="/secrets$", watch=True, times=1)
    relay.answer(200, b'{"type": "ADD<html>\n', watch=True, times=1)
    assert await client.list(kinds.Secret, namespace) == []
    failures = []
    for _ in range(3):
        with pytest.raises((ApiError, Unreachable)) as failure:
            async with watch() as events:
                await next_name(events)
        failures.append(failure.value)
    assert [type(failure) for failure in failures] == [ApiError, Expired, Unreachable]
    assert failures[0].retry_after == 7
    async with watch():
        assert len(relay.open_watches) == 1
    await eventually(lambda: not relay.open_watches)


async def test_a_cut_request_is_lost_but_one_with_a_cut_reply_is_carried_out(
    cluster, namespace, relay, client, secret
):
    relay.cut(method="POST", times=1)
    relay.cut_reply(method="POST", times=1)
    for name in ("lost", "made"):
        with pytest.raises(Unreachable):
            await client.create(kinds.Secret, secret(name))
    assert [found["metadata"]["name"] for found in await client.list(kinds.Secret, namespace)] == [
        "made"
    ]
    assert relay.connections == 1
    relay.cut_connections()
    await eventually(lambda: relay.connections == 0)


async def test_a_stall_holds_requests_and_drops_events(
    cluster, namespace, relay, client, secret, watch
):
    async def first_event():
        async with watch() as events:
            return await next_name(events)

    watching = asyncio.create_task(first_event())
    await eventually(lambda: relay.open_watches)
    with relay.stall() as stall:
        held = asyncio.create_task(client.create(kinds.Secret, secret("held")))
        await cluster.create(secret("unseen"))
        await eventually(lambda: stall.hits == 2)
        finished, _ = await asyncio.wait([watching, held], timeout=0.3)
        assert not finished
        assert await cluster.get(kinds.Secret, "held", namespace) is None
    assert (await held)["metadata"]["name"] == "held"
    with pytest.raises(Unreachable):
        await watching


async def test_a_delay_postpones_events_of_an_open_watch(cluster, relay, secret, watch):
    async with watch() as events:
        relay.delay(0.2, watch=True)
        before = time.monotonic()
        await cluster.create(secret("late"))
        assert await next_name(events) == "late"
        assert time.monotonic() - before > 0.19
