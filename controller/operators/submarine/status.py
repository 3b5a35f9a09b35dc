"""From the workloads, as the cache has them, to the status."""

from controller import (
    Context,
    Kind,
    Outcome,
    Stalled,
    State,
    Wait,
    kinds,
    rolled_out,
    rollout_failure,
)
from controller.operators.submarine import volumes
from controller.operators.submarine.components import DATABASE, SERVER
from controller.operators.submarine.resource import Submarine, SubmarineState

# Workloads and claims are watched, so their progress starts a pass without any polling.
_RECHECK_SECONDS = 120


async def count_replicas(submarine: Submarine, ctx: Context) -> None:
    def available(kind: Kind, name: str) -> int:
        workload = ctx.get(kind, name)
        return int(workload.status.get("availableReplicas", 0)) if workload else 0

    submarine.status.available_server_replicas = available(kinds.Deployment, SERVER.name)
    submarine.status.available_database_replicas = available(kinds.StatefulSet, DATABASE.name)


async def await_rollout(submarine: Submarine, ctx: Context) -> None:
    # The first that is late gives the reason. By name, the server follows what it waits for.
    deployments = sorted(ctx.children(kinds.Deployment), key=lambda workload: workload.name)
    late = [
        workload
        for workload in (*ctx.children(kinds.StatefulSet), *deployments)
        if "deletionTimestamp" not in workload["metadata"] and not rolled_out(workload)
    ]
    if not late:
        return
    for workload in late:
        if failure := rollout_failure(workload):
            raise Stalled("RolloutFailed", f"{workload.name}: {failure['message']}")
    message = f"waiting for {', '.join(workload.name for workload in late)}"
    for claim in ctx.children(kinds.PersistentVolumeClaim):
        if claim.name.startswith(late[0].name) and claim.status.get("phase") != "Bound":
            raise Wait(
                "ClaimNotBound",
                f"{message}. The claim {claim.name} has no volume yet",
                after=_RECHECK_SECONDS,
            )
    if submarine.spec.storage.storage_type == "nfs":
        for volume in ctx.children(kinds.PersistentVolume)[:1]:
            message += f". The directory {volumes.location(volume)} must exist"
    raise Wait(
        f"{late[0].name.removeprefix('submarine-').capitalize()}NotReady",
        message,
        after=_RECHECK_SECONDS,
    )


def summarize(submarine: Submarine, outcome: Outcome) -> None:
    if outcome.state == State.STALLED or outcome.failed:
        state = SubmarineState(state="FAILED", error_message=outcome.message)
    elif outcome.reason == "DependencyNotReady":
        state = SubmarineState(state="CREATING", error_message=outcome.message)
    else:
        state = SubmarineState(state="RUNNING" if outcome.state == State.READY else "CREATING")
    submarine.status.submarine_state = state
