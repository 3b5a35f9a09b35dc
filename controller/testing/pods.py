"""What the node stand-in decides about a pod: where it fits, and which status it gets."""

from collections.abc import Mapping

from controller.kube.objects import Manifest, Object, timestamp

UNPULLABLE = "unpullable"

UNSCHEDULABLE = {
    "conditions": [
        {
            "type": "PodScheduled",
            "status": "False",
            "reason": "Unschedulable",
            "message": "no node matches the pod's node selector and affinity",
        }
    ]
}


def fits(pod: Object, node: str, labels: Mapping[str, str]) -> bool:
    affinity = pod["spec"].get("affinity", {}).get("nodeAffinity", {})
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {})
    return pod["spec"].get("nodeSelector", {}).items() <= labels.items() and any(
        all(_holds(rule, labels) for rule in term.get("matchExpressions", ()))
        and all(_holds(rule, {"metadata.name": node}) for rule in term.get("matchFields", ()))
        for term in required.get("nodeSelectorTerms", [{}])
    )


def next_status(pod: Object) -> Manifest | None:
    """The status that a kubelet would report next, or None if the pod has it already."""
    spec = pod["spec"]
    init, main = spec.get("initContainers", []), spec["containers"]
    reported = (
        *pod.status.get("initContainerStatuses", ()),
        *pod.status.get("containerStatuses", ()),
    )
    images = [container["image"] for container in (*init, *main)]
    if pod.status.get("phase") in ("Succeeded", "Failed") or images == [
        c["image"] for c in reported
    ]:
        return None
    if any(UNPULLABLE in image for image in images):
        phase = "Pending"
    elif any(owner["kind"] == "Job" for owner in pod["metadata"].get("ownerReferences", ())):
        phase = "Succeeded"
    else:
        phase = "Running"
    conditions = {
        "PodScheduled": True,
        "Initialized": phase != "Pending" or not init,
        "ContainersReady": phase == "Running",
        "Ready": phase == "Running",
    }
    init_phase = "Pending" if phase == "Pending" else "Succeeded"
    return {
        "phase": phase,
        "startTime": pod.status.get("startTime", timestamp()),
        "conditions": [
            {"type": name, "status": str(holds), "lastTransitionTime": timestamp()}
            for name, holds in conditions.items()
        ],
        "initContainerStatuses": [_container_status(c, init_phase) for c in init],
        "containerStatuses": [_container_status(c, phase) for c in main],
    }


def _container_status(container: Manifest, phase: str) -> Manifest:
    image, now = container["image"], timestamp()
    state: Manifest
    if UNPULLABLE in image:
        message = f'Back-off pulling image "{image}"'
        state = {"waiting": {"reason": "ImagePullBackOff", "message": message}}
    elif phase == "Pending":
        state = {"waiting": {"reason": "PodInitializing"}}
    elif phase == "Succeeded":
        state = {"terminated": {"reason": "Completed", "exitCode": 0, "finishedAt": now}}
    else:
        state = {"running": {"startedAt": now}}
    running = "running" in state
    return {
        "name": container["name"],
        "image": image,
        "ready": running,
        "started": running,
        "state": state,
    }


def _holds(rule: Manifest, values: Mapping[str, str]) -> bool:
    value, listed = values.get(rule["key"]), rule.get("values", ())
    match rule["operator"]:
        case "In":
            return value in listed
        case "NotIn":
            return value not in listed
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case operator:
            if value is None or not (value.isdecimal() and listed[0].isdecimal()):
                return False
            return int(value) > int(listed[0]) if operator == "Gt" else int(value) < int(listed[0])
