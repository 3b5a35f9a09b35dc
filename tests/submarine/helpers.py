import base64

from controller import kinds
from controller.operators.submarine.resource import Submarine
from controller.testing import eventually

NAME = "workspace"
DOMAIN = "ml.example.com"
HOST_PATH = "/srv/submarine"
PVC = kinds.PersistentVolumeClaim
CHILD_KINDS = (
    *(PVC, kinds.Secret, kinds.ServiceAccount, kinds.Role, kinds.RoleBinding),
    *(kinds.NetworkPolicy, kinds.Deployment, kinds.StatefulSet, kinds.Service, kinds.Ingress),
)
OFF = {"enabled": False}
LEAN = {"tensorboard": OFF, "mlflow": OFF, "minio": OFF}


def submarine(name=NAME, **spec):
    return {
        "apiVersion": "submarine.apache.org/v1",
        "kind": "Submarine",
        "metadata": {"name": name},
        "spec": {"version": "0.8.0", **spec},
    }


def secret(name, **values):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values}


def values_of(stored):
    return {key: base64.b64decode(value).decode() for key, value in stored["data"].items()}


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


def variables_of(workload):
    [container] = pod_of(workload)["containers"]
    return {v["name"]: v.get("value") or v["valueFrom"]["secretKeyRef"] for v in container["env"]}


class Workspace:
    """One namespace's Submarine."""

    def __init__(self, cluster, namespace):
        self.cluster, self.namespace = cluster, namespace

    async def create(self, name=NAME, **spec):
        return await self.cluster.create(submarine(name, **spec), self.namespace)

    async def start(self, name=NAME, **spec):
        await self.create(name, **spec)
        return await self.ready(name)

    async def edit(self, name=NAME, **spec):
        await self.cluster.patch(Submarine, name, self.namespace, {"spec": spec})

    async def delete(self, name=NAME):
        await self.cluster.delete(Submarine, name, self.namespace)

    async def ready(self, name=NAME):
        return await self.cluster.wait_ready(Submarine, name, self.namespace)

    async def reports(self, reason, name=NAME):
        """The resource, once it gives that reason for its current generation."""

        def has_reason(found):
            current = found.status["observedGeneration"] == found["metadata"]["generation"]
            return current and found.condition("Ready")["reason"] == reason

        return await self.cluster.wait_for(Submarine, name, self.namespace, has_reason)

    async def stalls(self, reason, name=NAME):
        """The message with which it is stalled."""
        found = await self.reports(reason, name)
        message = found.condition("Stalled")["message"]
        assert found.status["submarineState"] == {"state": "FAILED", "errorMessage": message}
        return message

    async def get(self, kind, name):
        return await self.cluster.get(kind, name, self.namespace)

    async def children(self, *of_kinds):
        """By kind and name."""
        ours = "app.kubernetes.io/managed-by=leadline"
        return {
            (kind.name, child.name): child
            for kind in of_kinds or CHILD_KINDS
            for child in await self.cluster.list(kind, self.namespace, labels=ours)
        }

    async def uids(self, *of_kinds):
        return {key: child.uid for key, child in (await self.children(*of_kinds)).items()}

    async def events(self, reason):
        return await eventually(
            lambda: self.cluster.list(kinds.Event, self.namespace, fields=f"reason={reason}")
        )
