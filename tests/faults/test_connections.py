"""Only a long fault run can wait for idle connections to time out. This is why they do."""

import time

import anyio


async def test_steady_requests_leave_the_connections_of_a_burst_unused(cluster):
    client = cluster.client
    async with anyio.create_task_group() as burst:
        for _ in range(5):
            burst.start_soon(client.request, "GET", "/version")
    since = time.monotonic()
    for _ in range(5):
        await client.request("GET", "/version")
    [idle] = client._session.connector._conns.values()
    assert [last_used > since for _, last_used in idle] == [False] * 4 + [True]
