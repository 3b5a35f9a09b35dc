"""Links a resource to its children, their pods and the pods' claims, and picks the cause."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import controller.marks as marks
from controller.kube import kinds
from controller.kube.kind import Kind
from controller.kube.objects import Key, Object
from controller.status.health import Verdict, judge
from controller.status.report import Blame, Cause, Child, Event

MAX_EVENTS = 12


@dataclass
class Node:
    found: Object
    verdict: Verdict
    children: list["Node"]

    def as_child(self) -> Child:
        return Child(
            kind=self.found["kind"],
            namespace=self.found.namespace,
            name=self.found.name,
            ready=not self.verdict.blame,
            reason=self.verdict.reason,
            message=self.verdict.message,
            children=[node.as_child() for node in self.children],
        )


class Inventory:
    """The objects that were read, indexed by what they belong to."""

    def __init__(self) -> None:
        self._children: dict[str, dict[str, tuple[Kind, Object]]] = defaultdict(dict)
        self._pods: dict[tuple[str, Key], list[Object]] = defaultdict(list)
        self._claims: dict[Key, Object] = {}
        self._events: dict[tuple[str, str], list[Event]] = defaultdict(list)  # Namespace, UID.

    def add_child(self, kind: Kind, child: Object) -> None:
        mark = child.annotations.get(marks.OWNED_BY, "")
        # Anybody can write a mark, but children stay in their owner's namespace, if both have one.
        if not child.namespace or mark.split("/")[2:3] in ([""], [child.namespace]):
            self._children[mark][child.uid] = kind, child

    def add_pod(self, pod: Object) -> None:
        for owner in pod["metadata"].get("ownerReferences", ()):
            kind, name = owner["kind"], owner["name"]
            # A ReplicaSet is named after its Deployment, which saves listing ReplicaSets.
            if kind == "ReplicaSet" and "pod-template-hash" in pod.labels:
                kind, name = "Deployment", name.rpartition("-")[0]
            self._pods[kind, Key(pod.namespace, name)].append(pod)

    def add_claim(self, claim: Object) -> None:
        self._claims[Key(claim.namespace, claim.name)] = claim

    def add_event(self, event: Object) -> None:
        about, series = event["involvedObject"], event.get("series") or {}
        times = series.get("lastObservedTime"), event.get("lastTimestamp"), event.get("eventTime")
        self._events[about.get("namespace", ""), about.get("uid", "")].append(
            Event(
                time=next(filter(None, times), event["metadata"]["creationTimestamp"]),
                type=event.get("type", ""),
                object=f"{about.get('kind')}/{about.get('name')}",
                reason=event.get("reason", ""),
                message=event.get("message", ""),
                count=series.get("count") or event.get("count") or 1,
            )
        )

    def children(self, owner_marks: Iterable[str]) -> list[tuple[Kind, Object]]:
        found = (child for mark in owner_marks for child in self._children[mark].values())
        return sorted(found, key=lambda child: (child[0].name, child[1].name))

    def tree(self, owner_marks: Iterable[str]) -> list[Node]:
        return [self._node(kind, child) for kind, child in self.children(owner_marks)]

    def recent_events(self, resource: Object, tree: list[Node]) -> list[Event]:
        """Those of the resource and of whatever is unready beneath it, the latest last."""
        subjects = (resource, *(node.found for node in _unready(tree)))
        keys = dict.fromkeys((found.namespace, found.uid) for found in subjects)
        events = (event for key in keys for event in self._events[key])
        return sorted(events, key=lambda event: event.time)[-MAX_EVENTS:]

    def _node(self, kind: Kind, found: Object) -> Node:
        pods = self._pods[kind.name, Key(found.namespace, found.name)]
        beneath = [self._node(kinds.Pod, pod) for pod in pods]
        warnings = [e for e in self._events[found.namespace, found.uid] if e.type == "Warning"]
        # An Event outlives its trouble by an hour. An unready pod is trouble now.
        if any(_unready(beneath)):
            warnings.clear()
        latest = max(warnings, key=lambda event: event.time, default=None)
        node = Node(found, judge(kind, found, latest), beneath)
        return self._with_claims(node) if kind == kinds.Pod else node

    def _with_claims(self, pod: Node) -> Node:
        for volume in pod.found["spec"].get("volumes", ()):
            name = volume.get("persistentVolumeClaim", {}).get("claimName", "")
            if found := self._claims.get(Key(pod.found.namespace, name)):
                claim = self._node(kinds.PersistentVolumeClaim, found)
                if claim.verdict.blame:
                    # Otherwise it may be the claim that waits, for its pod to get a node.
                    if "unbound" in pod.verdict.message:
                        claim.verdict = claim.verdict._replace(blame=Blame.BLOCKED)
                    pod.children.append(claim)
        return pod


def root_cause(tree: list[Node]) -> Cause | None:
    worst = max(_unready(tree), key=lambda node: node.verdict.blame, default=None)
    if worst is None:
        return None
    found, (_, reason, message) = worst.found, worst.verdict
    return Cause(
        kind=found["kind"],
        namespace=found.namespace,
        name=found.name,
        reason=reason,
        message=message,
    )


def _unready(tree: list[Node]) -> Iterator[Node]:
    """The deepest first. An evicted pod of a workload that has recovered is no trouble."""
    for node in tree:
        if node.verdict.blame:
            yield from _unready(node.children)
            yield node
