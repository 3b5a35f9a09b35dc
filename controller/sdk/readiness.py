"""Whether a workload has become what its spec says."""

from controller.kube.objects import Object


def rolled_out(workload: Object) -> bool:
    """Whether every pod of a Deployment, StatefulSet or DaemonSet is current and available."""
    status = workload.status
    if status.get("observedGeneration", -1) < workload["metadata"].get("generation", 0):
        return False
    if workload["kind"] == "DaemonSet":
        wanted = status.get("desiredNumberScheduled", 0)
        counts = ["updatedNumberScheduled", "numberAvailable"]
    else:
        wanted = workload["spec"].get("replicas", 1)
        counts = ["replicas", "updatedReplicas", "availableReplicas"]
    return all(status.get(count, 0) == wanted for count in counts)
