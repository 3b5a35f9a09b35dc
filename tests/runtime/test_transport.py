"""HTTP/2 to the real API server, through a proxy that counts its connections and can mute them."""

import asyncio
from contextlib import AsyncExitStack, suppress
from functools import partial

import anyio
import pytest
import yaml

from controller import kinds
from controller.kube import transport
from controller.kube.client import connect
from controller.kube.errors import Unreachable
from controller.kube.page import FIRST_PAGE_SIZE, PAGE_BYTES
from controller.kube.transport import STREAMS_PER_CONNECTION
from controller.testing import eventually


class Proxy:
    def __init__(self, api_server_port):
        self.tunnels = []
        self.muted = set()
        self.swallowed = 0
        self.ended = 0
        self.admitting = asyncio.Event()
        self.admitting.set()
        self._port = api_server_port

    def mute_open_tunnels(self):
        self.muted.update(self.tunnels)

    def cut_open_tunnels(self):
        for tunnel in self.tunnels:
            tunnel.transport.abort()

    async def tunnel(self, from_client, to_client):
        assert (await from_client.readuntil(b"\r\n\r\n")).startswith(b"CONNECT ")
        self.tunnels.append(to_client)
        await self.admitting.wait()
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        to_client.write(b"HTTP/1.1 200 OK\r\n\r\n")

        async def copy(source, sink):
            with suppress(OSError):
                while data := await source.read(2**16):
                    if to_client in self.muted:
                        self.swallowed += len(data)
                    else:
                        sink.write(data)
            sink.close()

        await asyncio.gather(copy(from_client, to_server), copy(from_server, to_client))
        self.ended += 1


@pytest.fixture
async def proxy(control_plane, tmp_path):
    proxy = Proxy(int(control_plane.url.rpartition(":")[2]))
    async with await asyncio.start_server(proxy.tunnel, "127.0.0.1") as server:
        config = yaml.safe_load(control_plane.kubeconfig.read_text())
        port = server.sockets[0].getsockname()[1]
        config["clusters"][0]["cluster"]["proxy-url"] = f"http://127.0.0.1:{port}"
        proxy.kubeconfig = tmp_path / "kubeconfig"
        proxy.kubeconfig.write_text(yaml.safe_dump(config))
        yield proxy
        await eventually(lambda: proxy.ended == len(proxy.tunnels))


@pytest.fixture
async def client(proxy):
    async with connect(proxy.kubeconfig) as client:
        yield client


def config_map(namespace, name, text=""):
    metadata = {"namespace": namespace, "name": name, "labels": {"made-by": "test"}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"text": text}}


@pytest.fixture
async def watch(client, cluster, namespace):
    path = kinds.ConfigMap.path(namespace)
    version = (await cluster.client.request("GET", path))["metadata"]["resourceVersion"]
    return partial(client.watch, path, {"labelSelector": "made-by", "resourceVersion": version})


async def next_name(events):
    async for event in events:
        if event["type"] != "BOOKMARK":
            return event["object"]["metadata"]["name"]
    raise AssertionError("the watch has ended")


async def test_watches_and_writes_share_connections(client, proxy, namespace, watch):
    async with AsyncExitStack() as stack:
        await client.request("GET", "/version")
        opening = (stack.enter_async_context(watch(60)) for _ in range(3 * STREAMS_PER_CONNECTION))
        watches = await asyncio.gather(*opening)
        made = [config_map(namespace, f"c{n}") for n in range(20)]
        await asyncio.gather(*(client.create(kinds.ConfigMap, each) for each in made))
        for events in watches:
            assert len({await next_name(events) for _ in made}) == 20
    assert len(proxy.tunnels) == 3 + 1


async def test_without_http2_no_watch_waits_for_another_to_end(relay, cluster, namespace):
    path = kinds.ConfigMap.path(namespace)
    async with connect(relay.kubeconfig) as client, AsyncExitStack() as stack:
        version = (await client.request("GET", path))["metadata"]["resourceVersion"]
        watches = (client.watch(path, {"resourceVersion": version}, 600) for _ in range(5))
        with anyio.fail_after(30):
            await asyncio.gather(*map(stack.enter_async_context, watches))
        assert len(relay.open_watches) == 5


async def test_a_watch_is_not_reopened_on_a_silent_connection(client, proxy, namespace, watch):
    async with watch(60):  # It keeps that connection open.
        with pytest.raises(Unreachable, match="no answer in time"):
            async with watch(1) as events:
                proxy.mute_open_tunnels()
                async for _ in events:
                    pass
        await client.create(kinds.ConfigMap, config_map(namespace, "missed"))
        async with watch(5) as events:
            assert await next_name(events) == "missed"


async def test_a_request_that_is_given_up_takes_its_silent_connection_along(
    client, proxy, monkeypatch
):
    monkeypatch.setattr(transport, "LOOKUP_SECONDS", 0)
    await client.request("GET", "/version")
    proxy.mute_open_tunnels()
    with pytest.raises(TimeoutError), anyio.fail_after(0.1):
        await client.request("GET", "/version")
    assert await client.request("GET", "/version")
    await eventually(proxy.tunnels[0].is_closing)


async def test_an_apply_outlives_its_connection_but_a_create_is_not_repeated(
    client, proxy, namespace
):
    await client.request("GET", "/version")
    proxy.mute_open_tunnels()
    created, applied = (config_map(namespace, name, "x" * 5000) for name in ("created", "applied"))
    create = asyncio.create_task(client.create(kinds.ConfigMap, created))
    apply = asyncio.create_task(client.apply(kinds.ConfigMap, applied, "test"))
    await eventually(lambda: proxy.swallowed > 2 * 5000)
    proxy.cut_open_tunnels()
    with pytest.raises(Unreachable):
        await create
    assert [await apply] == await client.list(kinds.ConfigMap, namespace, labelSelector="made-by")


async def test_a_guard_is_asked_after_the_wait_for_a_connection(client, proxy, namespace):
    def guard():
        if proxy.admitting.is_set():
            raise PermissionError

    proxy.admitting.clear()
    late = config_map(namespace, "late")
    write = asyncio.create_task(client.apply(kinds.ConfigMap, late, "test", guard=guard))
    await eventually(lambda: proxy.tunnels)
    proxy.admitting.set()
    with pytest.raises(PermissionError):
        await write
    assert not await client.get(kinds.ConfigMap, namespace, "late")


async def test_pages_are_sized_by_their_bytes(cluster, namespace):
    count, text = FIRST_PAGE_SIZE + 45, "x" * (PAGE_BYTES // 21)
    for n in range(count):
        await cluster.client.create(kinds.ConfigMap, config_map(namespace, f"c{n:03}", text))
    pages = cluster.client.pages(kinds.ConfigMap.path(namespace), {"labelSelector": "made-by"})
    names = [[item["metadata"]["name"] async for item in page] async for page in pages]
    assert [len(page) for page in names] == [FIRST_PAGE_SIZE, 20, 20, 5]
    assert [name for page in names for name in page] == [f"c{n:03}" for n in range(count)]
