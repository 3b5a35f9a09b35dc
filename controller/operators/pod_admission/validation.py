"""Admission of YuniKorn's ConfigMaps: patterns are checked here, and queues by the scheduler."""

import msgspec
import structlog

from controller import Denied, Object, Review, Struct
from controller.operators.pod_admission.config import PATTERN_KEYS, Config, content_of, merged
from controller.operators.pod_admission.patterns import Patterns

log = structlog.get_logger()

SCHEDULER_SECONDS = 2


class Verdict(Struct):
    allowed: bool | None = None
    reason: str | None = None


async def check(config_map: Object, review: Review[Object], config: Config, home: str) -> None:
    """`home` is YuniKorn's namespace, or empty if it is ours."""
    content = content_of(config_map)
    if review.old is not None and content_of(review.old) == content:
        return
    for key, _ in PATTERN_KEYS.values():
        if errors := Patterns(content.values.get(key, "")).errors:
            raise Denied(f"{key}: {errors[0]}")
    for warning in content.warnings:
        review.warn(warning)
    values = merged({**config.contents, config_map.name: content})
    queues = values.get(f"{values.get('service.policyGroup', 'queues')}.yaml", "")
    verdict = await _ask(validation_url(config.scheduler_address, home), queues)
    if verdict is None:
        # The scheduler needs these ConfigMaps to start, so they cannot wait for it.
        review.warn("the queues were not checked: the YuniKorn scheduler gave no verdict")
    elif not verdict.allowed:
        raise Denied(verdict.reason or "the YuniKorn scheduler refuses this queue configuration")


def validation_url(address: str, home: str) -> str:
    host, colon, port = address.partition(":")
    # A bare name means a Service beside the ConfigMaps, and DNS would look for it beside us.
    if home and host.replace("-", "").isalnum() and host != "localhost":
        address = f"{host}.{home}.svc{colon}{port}"
    return f"http://{address}/ws/v1/validate-conf"


async def _ask(url: str, queues: str) -> Verdict | None:
    import aiohttp  # The offline commands load this module too.

    try:
        async with aiohttp.request(
            "POST",
            url,
            data=queues.encode(),
            headers={"Content-Type": "application/json"},
            timeout=aiohttp.ClientTimeout(total=SCHEDULER_SECONDS),
            allow_redirects=False,
        ) as response:
            if response.status // 100 == 2:
                return msgspec.json.decode(await response.read(), type=Verdict)
            problem = f"it answered with status {response.status}"
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        problem = str(error) or "no answer in time"
    log.warning("the scheduler gave no verdict", url=url, error=problem)
    return None
