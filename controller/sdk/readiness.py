"""Whether a workload has become what its spec says."""

from controller.kube.objects import Manifest, Object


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


def rollout_failure(deployment: Object) -> Manifest:
    """The condition that says why a Deployment's current spec cannot roll out, or an empty dict."""
    generation = deployment["metadata"].get("generation")
    current = deployment.status.get("observedGeneration") == generation
    for type, failing in (("ReplicaFailure", "True"), ("Progressing", "False")):
        condition = deployment.condition(type)
        # A Deployment that cannot create its ReplicaSet never reports the generation as observed.
        applies = current or condition.get("reason") == "ReplicaSetCreateError"
        if applies and condition.get("status") == failing:
            return {"reason": type, "message": type, **condition}
    return {}
