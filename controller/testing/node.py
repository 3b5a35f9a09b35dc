"""A stand-in for the scheduler, the kubelet and a storage driver. No container really runs."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Mapping
from typing import Self

import anyio

from controller.kube import kinds
from controller.kube.client import MERGE, Client, connect
from controller.kube.errors import ApiError, Conflict, Invalid, NotFound, Unreachable
from controller.kube.kind import Kind
from controller.kube.objects import Manifest, Object, timestamp
from controller.testing import pods
from controller.testing.control_plane import ADMIN_GROUPS, INTERNAL_USER, ControlPlane

PROVISIONER = "stand-in.leadline.test"

_PROVISIONER_ANNOTATION = "volume.kubernetes.io/storage-provisioner"
_CAPACITY = {"cpu": "64", "memory": "256Gi", "pods": "10000"}


class NodeStandIn:
    """Inside `async with`, pods get a node and become Ready, and claims get a volume.

    A Job's pod succeeds. A pod with `unpullable` in an image stays Pending, as does one whose
    node selector or affinity fits none of the nodes. Taints and resources are not considered.
    Leaving the block removes the nodes and the StorageClass.
    """

    def __init__(
        self, control_plane: ControlPlane, name: str = "stand-in", storage_class: str = "standard"
    ) -> None:
        self.name = name
        self.storage_class = storage_class
        self._kubeconfig = control_plane.kubeconfig_for(INTERNAL_USER, ADMIN_GROUPS)
        self._nodes: dict[str, dict[str, str]] = {}

    async def __aenter__(self) -> Self:
        async with contextlib.AsyncExitStack() as stack:
            self._client: Client = await stack.enter_async_context(connect(self._kubeconfig))
            await self._register(self.name, {})
            await self._apply(kinds.StorageClass, _storage_class(self.storage_class))
            self._stack = stack.pop_all()
        # Not a task group: pytest enters and leaves a fixture in different tasks.
        self._task = asyncio.create_task(self._run())
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._stack:
            self._task.cancel()
            await asyncio.wait([self._task])
            with contextlib.suppress(Unreachable):
                for name in list(self._nodes):
                    await self.remove_node(name)
                await self._delete(kinds.StorageClass.path("", self.storage_class))
            if not self._task.cancelled():
                self._task.result()

    async def add_node(self, name: str, labels: Mapping[str, str] | None = None) -> None:
        """Register a further node, or change the labels of one."""
        await self._register(name, labels or {})
        for pod in await self._client.list(kinds.Pod):
            await _attempt(self._tend_pod, pod)

    async def remove_node(self, name: str) -> None:
        del self._nodes[name]
        await self._delete(kinds.Node.path("", name))

    async def _register(self, name: str, labels: Mapping[str, str]) -> None:
        labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **labels}
        node = await self._apply(kinds.Node, {"metadata": {"name": name, "labels": labels}})
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": timestamp()}
        status = {"conditions": [ready], "capacity": _CAPACITY, "allocatable": _CAPACITY}
        path = kinds.Node.path("", node.name, "status")
        await self._client.request("PATCH", path, {"status": status}, content_type=MERGE)
        self._nodes[name] = labels

    async def _run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._follow, kinds.Pod, self._tend_pod)
            tasks.start_soon(self._follow, kinds.PersistentVolumeClaim, self._tend_claim)
            tasks.start_soon(self._follow, kinds.PersistentVolume, self._tend_volume)

    async def _follow(self, kind: Kind, tend: Callable[[Object], Awaitable[None]]) -> None:
        while True:
            with contextlib.suppress(ApiError, Unreachable):
                listing = await self._client.request("GET", kind.path())
                for manifest in listing["items"] or ():
                    await _attempt(tend, manifest)
                since = {"resourceVersion": listing["metadata"]["resourceVersion"]}
                async with self._client.watch(kind.path(), since, 300) as events:
                    async for event in events:
                        if event["type"] in ("ADDED", "MODIFIED"):
                            await _attempt(tend, event["object"])
            await anyio.sleep(0.2)

    async def _tend_pod(self, pod: Object) -> None:
        path = kinds.Pod.path(pod.namespace, pod.name)
        node = pod["spec"].get("nodeName")
        if "deletionTimestamp" in pod["metadata"]:
            if node in self._nodes and pod["metadata"].get("deletionGracePeriodSeconds"):
                await self._delete(path, gracePeriodSeconds=0, preconditions={"uid": pod.uid})
        elif node in self._nodes:
            if status := pods.next_status(pod):
                await self._set_status(kinds.Pod, pod, status)
        elif not node and not pod["spec"].get("schedulingGates"):
            fitting = [name for name, labels in self._nodes.items() if pods.fits(pod, name, labels)]
            if fitting:
                metadata = {"name": pod.name, "uid": pod.uid}
                binding = {"metadata": metadata, "target": {"name": fitting[0]}}
                await self._client.request("POST", f"{path}/binding", binding)
            elif not pod.condition("PodScheduled"):
                await self._set_status(kinds.Pod, pod, pods.UNSCHEDULABLE)

    async def _tend_claim(self, claim: Object) -> None:
        ours = claim.annotations.get(_PROVISIONER_ANNOTATION) == PROVISIONER
        if not ours or "deletionTimestamp" in claim["metadata"]:
            return
        size = {"storage": claim["spec"]["resources"]["requests"]["storage"]}
        volume = claim["spec"].get("volumeName")
        if not volume:
            await self._client.create(kinds.PersistentVolume, _volume_for(claim, size))
        elif claim.status.get("phase") == "Bound" and claim.status.get("capacity") != size:
            path = kinds.PersistentVolume.path("", volume)
            patch = {"spec": {"capacity": size}}
            await self._client.request("PATCH", path, patch, content_type=MERGE)
            await self._set_status(kinds.PersistentVolumeClaim, claim, {"capacity": size})

    async def _tend_volume(self, volume: Object) -> None:
        if (
            volume["spec"].get("csi", {}).get("driver") == PROVISIONER
            and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
            and volume.status.get("phase") == "Released"
        ):
            await self._delete(kinds.PersistentVolume.path("", volume.name))

    async def _apply(self, kind: Kind, fields: Manifest) -> Object:
        manifest = {"apiVersion": kind.api_version, "kind": kind.name, **fields}
        return Object(await self._client.apply(kind, manifest, "node-stand-in"))

    async def _set_status(self, kind: Kind, seen: Object, status: Manifest) -> None:
        version = {"resourceVersion": seen["metadata"]["resourceVersion"]}
        path = kind.path(seen.namespace, seen.name, "status")
        patch = {"metadata": version, "status": status}
        await self._client.request("PATCH", path, patch, content_type=MERGE)

    async def _delete(self, path: str, **options: object) -> None:
        with contextlib.suppress(NotFound):
            await self._client.request("DELETE", path, options)


async def _attempt(tend: Callable[[Object], Awaitable[None]], manifest: Manifest) -> None:
    # After a conflict, the newer state is already on its way through the watch. An object that
    # the server will not let us serve must not keep us from the others.
    with contextlib.suppress(Conflict, NotFound, Invalid):
        await tend(Object(manifest))


def _storage_class(name: str) -> Manifest:
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    return {
        "metadata": {"name": name, "annotations": default},
        "provisioner": PROVISIONER,
        "allowVolumeExpansion": True,
    }


def _volume_for(claim: Object, size: Manifest) -> Manifest:
    name, spec = f"pvc-{claim.uid}", claim["spec"]
    return {
        "metadata": {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": PROVISIONER}},
        "spec": {
            "capacity": size,
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "storageClassName": spec["storageClassName"],
            "persistentVolumeReclaimPolicy": "Delete",
            "claimRef": {"namespace": claim.namespace, "name": claim.name, "uid": claim.uid},
            "csi": {"driver": PROVISIONER, "volumeHandle": name},
        },
    }
