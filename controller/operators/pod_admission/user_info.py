"""The annotation that tells the scheduler whom a pod runs for. Queues and quotas go by it."""

from typing import Any

import msgspec

from controller import Denied, User
from controller.operators.pod_admission.config import Config

USER_INFO = "yunikorn.apache.org/user.info"

_FIELD_TYPES: dict[str, Any] = {"user": str | None, "groups": list[str | None] | None}


def describe(user: User) -> str:
    fields = {"user": user.username, "groups": user.groups}
    return msgspec.json.encode({key: value for key, value in fields.items() if value}).decode()


def check_supplied(text: str, user: User, config: Config) -> None:
    if not (
        (config.trust_controllers and config.system_users.match(user.username))
        or config.external_users.match(user.username)
        or any(map(config.external_groups.match, user.groups))
    ):
        raise Denied(
            f"user {user.username} with groups [{','.join(user.groups)}] is not allowed to set "
            f"the annotation {USER_INFO}"
        )
    try:
        # The scheduler's decoder takes null anywhere, and a key in any case.
        for key, value in (msgspec.json.decode(text, type=dict[str, Any] | None) or {}).items():
            msgspec.convert(value, _FIELD_TYPES.get(key.lower(), Any))
    except (ValueError, RecursionError) as error:
        example = '{"user":"ann","groups":["dev"]}'
        raise Denied(f"the annotation {USER_INFO} is not JSON like {example}: {error}") from None
