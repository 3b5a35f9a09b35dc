"""What happens to a pod, and to the pod template of a workload."""

from collections.abc import Mapping
from typing import NamedTuple

from controller import Denied, Kind, Manifest, Object, Review, kinds, shorten
from controller.operators.pod_admission.config import Config
from controller.operators.pod_admission.user_info import USER_INFO, check_supplied, describe

SCHEDULER = "yunikorn"

APP_ID = "yunikorn.apache.org/app-id"
QUEUE = "yunikorn.apache.org/queue"
ALLOW_PREEMPTION = "yunikorn.apache.org/allow-preemption"
ENABLE_NAMESPACE = "yunikorn.apache.org/namespace.enableYuniKorn"
LABEL_NAMESPACE = "yunikorn.apache.org/namespace.generateAppId"

# Where each keeps its pod template.
WORKLOADS: dict[Kind, tuple[str, ...]] = {
    kinds.Deployment: ("spec", "template"),
    kinds.ReplicaSet: ("spec", "template"),
    kinds.StatefulSet: ("spec", "template"),
    kinds.DaemonSet: ("spec", "template"),
    kinds.Job: ("spec", "template"),
    kinds.CronJob: ("spec", "jobTemplate", "spec", "template"),
}

_ID_LABELS = (APP_ID, "applicationId", "spark-app-selector")
_OLDER_LABELS = {APP_ID: "applicationId", QUEUE: "queue"}


class Treatment(NamedTuple):
    """What a namespace's pods get."""

    namespace: str
    processed: bool
    labelled: bool

    def guards(self, labels: Mapping[str, str]) -> bool:
        return self.processed and (self.labelled or _has_id(labels))


def admit(subject: Object, review: Review[Object], config: Config) -> None:
    treatment = _treatment(review, config)
    if review.kind != kinds.Pod:
        _admit_workload(subject, review, config, treatment)
    elif review.operation == "CREATE":
        _admit_new_pod(subject, review, config, treatment)
    elif review.old is not None:
        _check_pod_update(subject, review.old, treatment)


def _treatment(review: Review[Object], config: Config) -> Treatment:
    name = review.namespace or "default"
    namespace = review.get(kinds.Namespace, name)
    annotations = namespace.annotations if namespace else {}
    processed = config.process.admit(name) and not config.bypass.match(name)
    labelled = config.label.admit(name) and not config.no_label.match(name)
    if ENABLE_NAMESPACE in annotations:
        processed = annotations[ENABLE_NAMESPACE] == "true"
    if LABEL_NAMESPACE in annotations:
        labelled = annotations[LABEL_NAMESPACE] == "true"
    return Treatment(name, processed, labelled)


def _admit_new_pod(
    pod: Object, review: Review[Object], config: Config, treatment: Treatment
) -> None:
    supplied = pod.annotations.get(USER_INFO)
    if supplied is not None and not config.bypass_auth:
        check_supplied(supplied, review.user, config)
    if not treatment.processed or pod.labels.get("app") == SCHEDULER:
        return
    if supplied is None and not config.bypass_auth:
        _made(pod, "metadata", "annotations")[USER_INFO] = describe(review.user)
    _made(pod, "spec")["schedulerName"] = SCHEDULER
    if treatment.labelled:
        _label(pod, treatment.namespace, config)
        if pod.annotations.get(ALLOW_PREEMPTION) not in ("true", "false"):
            _made(pod, "metadata", "annotations")[ALLOW_PREEMPTION] = _preemption(pod, review)


def _label(pod: Object, namespace: str, config: Config) -> None:
    """No queue is ever made up: that is for the scheduler's placement rules."""
    for canonical, older in _OLDER_LABELS.items():
        if value := pod.labels.get(canonical):
            pod.labels[older] = value
    if not (_has_id(pod.labels) or pod.annotations.get(APP_ID)):
        labels = _made(pod, "metadata", "labels")
        labels["applicationId"] = (
            f"{namespace[:26]}-uniqueautogen"  # The scheduler swaps the suffix for the pod's UID.
            if config.unique_ids
            else shorten(f"yunikorn-{namespace}-autogen")
        )
        labels.setdefault("disableStateAware", "true")


def _preemption(pod: Object, review: Review[Object]) -> str:
    name = pod["spec"].get("priorityClassName")
    priority = review.get(kinds.PriorityClass, name) if name else None
    return "false" if priority and priority.annotations.get(ALLOW_PREEMPTION) == "false" else "true"


def _check_pod_update(new: Object, old: Object, treatment: Treatment) -> None:
    def is_guarded(pod: Object) -> bool:
        # The scheduler takes any pod that names it, so there the label is no way out.
        is_scheduled = _found(pod, "spec").get("schedulerName") == SCHEDULER
        return treatment.guards(pod.labels) and (is_scheduled or pod.labels.get("app") != SCHEDULER)

    changed = new.annotations.get(USER_INFO, "") != old.annotations.get(USER_INFO, "")
    if changed and (is_guarded(old) or is_guarded(new)):
        raise Denied(f"the annotation {USER_INFO} of a pod cannot be changed")


def _admit_workload(
    workload: Object, review: Review[Object], config: Config, treatment: Treatment
) -> None:
    """Controllers are trusted to pass a template on, so this is where its user is settled."""
    # A Deployment whose ReplicaSet differs from its template makes new ones without end.
    is_copy = review.kind == kinds.ReplicaSet and config.system_users.match(review.user.username)
    if config.bypass_auth or is_copy or not treatment.processed:
        return
    metadata = (*WORKLOADS[review.kind], "metadata")
    supplied = _found(workload, *metadata, "annotations").get(USER_INFO)
    stored = _found(review.old or {}, *metadata, "annotations").get(USER_INFO)
    if supplied is not None:
        if supplied != stored:
            check_supplied(supplied, review.user, config)
    elif stored is not None:
        _made(workload, *metadata, "annotations")[USER_INFO] = stored
    # Not on an update: that would restart the pods, and a Job's template cannot change at all.
    elif review.operation == "CREATE" and treatment.guards(_found(workload, *metadata, "labels")):
        _made(workload, *metadata, "annotations")[USER_INFO] = describe(review.user)


def _has_id(labels: Mapping[str, str]) -> bool:
    return any(map(labels.get, _ID_LABELS))


def _found(manifest: Manifest, *path: str) -> Manifest:
    for key in path:
        manifest = manifest.get(key) or {}
    return manifest


def _made(manifest: Manifest, *path: str) -> Manifest:
    for key in path:
        if manifest.get(key) is None:
            manifest[key] = {}
        manifest = manifest[key]
    return manifest
