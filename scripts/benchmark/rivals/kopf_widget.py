"""examples/widget.py as well as kopf allows: async handlers, one pooled client, no Events."""

import os
import ssl
from typing import Any

import aiohttp
import kopf


@kopf.on.startup()
async def start(settings: kopf.OperatorSettings, memo: kopf.Memo, **_: Any) -> None:
    settings.posting.enabled = False
    tls = ssl.create_default_context(cafile=os.environ["BENCH_CA"])
    tls.load_cert_chain(os.environ["BENCH_CERTIFICATE"], os.environ["BENCH_KEY"])
    connector = aiohttp.TCPConnector(ssl=tls)
    memo.api = aiohttp.ClientSession(os.environ["BENCH_SERVER"], connector=connector)


@kopf.on.create("bench.example.com", "v1", "widgets")
@kopf.on.update("bench.example.com", "v1", "widgets")
async def publish(body: kopf.Body, patch: kopf.Patch, memo: kopf.Memo, **_: Any) -> None:
    config_map = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "data": {"size": str(body.spec["size"]), "message": body.spec["message"]},
    }
    kopf.adopt(config_map, forced=True, strict=True)
    async with memo.api.patch(
        f"/api/v1/namespaces/{body.meta.namespace}/configmaps/{body.meta.name}",
        params={"fieldManager": "kopf", "force": "true"},
        json=config_map,
        headers={"Content-Type": "application/apply-patch+yaml"},
        raise_for_status=True,
    ) as response:
        await response.read()
    patch.status["observedGeneration"] = body.meta["generation"]
