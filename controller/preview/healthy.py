"""The status that a child gets when all goes well, so that steps can go on past their waits."""

from controller.kube.objects import Manifest, Object


def healthy_status(child: Object) -> Manifest:
    """Empty for a kind that nobody waits for, or that is not Kubernetes' own."""
    observed = {"observedGeneration": child["metadata"]["generation"]}
    spec = child.get("spec") or {}
    match child["apiVersion"], child["kind"]:
        case "apps/v1", "Deployment" | "StatefulSet" | "ReplicaSet":
            counts = ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"]
            return observed | dict.fromkeys(counts, spec.get("replicas", 1)) | _true("Available")
        case "apps/v1", "DaemonSet":
            counts = ["desiredNumberScheduled", "updatedNumberScheduled"]
            return observed | dict.fromkeys([*counts, "numberReady", "numberAvailable"], 1)
        case "batch/v1", "Job":
            return {"succeeded": spec.get("completions", 1)} | _true("Complete")
        case "v1", "Pod":
            return {"phase": "Running"} | _true("Ready")
        case "v1", "PersistentVolumeClaim" | "PersistentVolume":
            return child.status | {"phase": "Bound"}
    return {}


def _true(condition: str) -> Manifest:
    return {"conditions": [{"type": condition, "status": "True"}]}
