"""What goes wrong. Each fault gets the stage, a replica and how long to last."""

import anyio

EXTRA_SECONDS = 4


async def _restart_api_server(stage, replica, seconds):
    async with stage.restarting:
        await anyio.to_thread.run_sync(stage.control_plane.restart_api_server)
        # Left alone, its watches back off for up to a minute, and nothing collects garbage.
        stage.control_plane.restart_controller_manager()


def _in_relay(add_rule, reopen_watches=False):
    async def inject(stage, replica, seconds):
        # If it hits nothing, as when that replica is dead just now, it moves on to the others.
        for step, length in enumerate((seconds, *[1] * EXTRA_SECONDS)):
            user = stage.replicas[(replica.number + step) % len(stage.replicas)].process.user
            with add_rule(stage.relay, user) as rule:
                if reopen_watches:
                    stage.relay.cut(only_open=True, watch=True, user=user)
                await anyio.sleep(length)
            if rule.hits:
                break
        return rule.hits

    return inject


def _answer(status, headers=None, **match):
    return _in_relay(
        lambda relay, user: relay.answer(status, headers=headers, user=user, **match),
        reopen_watches=True,
    )


FAULTS = {
    "SIGKILL": lambda stage, replica, seconds: replica.kill(seconds),
    "SIGTERM": lambda stage, replica, seconds: replica.terminate(seconds),
    "SIGSTOP": lambda stage, replica, seconds: replica.freeze(seconds),
    "API server restart": _restart_api_server,
    "410": _answer(410, watch=True),
    "429": _answer(429, {"Retry-After": "1"}),
    "500": _answer(500),
    "silence": _in_relay(lambda relay, user: relay.stall(user=user)),
    "silent watches": _in_relay(lambda relay, user: relay.stall(user=user, watch=True)),
    "silent Leases": _in_relay(lambda relay, user: relay.stall(user=user, path="/leases")),
    "late events": _in_relay(lambda relay, user: relay.delay(2, user=user, watch=True)),
    "lost replies": _in_relay(lambda relay, _: relay.cut_reply(method="PATCH")),
}
