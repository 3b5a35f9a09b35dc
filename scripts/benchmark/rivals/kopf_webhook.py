"""The changes that pod admission makes to a plain pod, as a kopf webhook, without its checks."""

import json
import os
from typing import Any

import kopf


@kopf.on.startup()
async def start(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.posting.enabled = False
    settings.admission.server = kopf.WebhookServer(
        addr="127.0.0.1",
        port=int(os.environ["BENCH_PORT"]),
        certfile=os.environ["BENCH_SERVING_CERTIFICATE"],
        pkeyfile=os.environ["BENCH_SERVING_KEY"],
    )


@kopf.on.mutate("v1", "pods", id="mutate")
async def mutate(patch: kopf.Patch, namespace: str | None, userinfo: Any, **_: Any) -> None:
    user = {"user": userinfo["username"], "groups": userinfo["groups"]}
    patch.spec["schedulerName"] = "yunikorn"
    patch.meta.labels["applicationId"] = f"yunikorn-{namespace}-autogen"
    patch.meta.labels["disableStateAware"] = "true"
    patch.meta.annotations["yunikorn.apache.org/user.info"] = json.dumps(user)
    patch.meta.annotations["yunikorn.apache.org/allow-preemption"] = "true"
