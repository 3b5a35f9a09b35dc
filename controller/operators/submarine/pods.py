"""What the pods of all components have in common."""

from collections.abc import Sequence
from typing import Any

from controller import Manifest, Stalled, parse_toleration
from controller.operators.submarine import scripts
from controller.operators.submarine.components import (
    AGENT,
    DATABASE,
    MINIO,
    MINIO_URL,
    PART_OF,
    SERVER,
    Component,
)
from controller.operators.submarine.credentials import (
    ACCESS_KEY,
    SECRET_KEY,
    Credentials,
    secret_variable,
)
from controller.operators.submarine.resource import Spec, Workload

_BUSYBOX = "busybox:1.28"
_MC = "minio/mc:RELEASE.2021-02-14T04-28-06Z"


class Pods:
    """Builds the pod templates of one workspace."""

    def __init__(self, spec: Spec, credentials: Credentials) -> None:
        self._spec = spec
        self._credentials = credentials
        try:
            self._tolerated = [parse_toleration(taint) for taint in spec.taints]
        except ValueError as error:
            raise Stalled("InvalidSpec", f"spec.taints: {error}") from None

    def template(
        self,
        component: Component,
        workload: Workload,
        *,
        image: str,
        after: Sequence[Manifest] = (),
        restart_on: Sequence[str] = (),
        **container: Any,
    ) -> Manifest:
        """`after` are its init containers. A changed credential in `restart_on` restarts it."""
        spec = self._spec
        shared: Manifest = {"securityContext": {"allowPrivilegeEscalation": False}}
        if resources := workload.resources or spec.resources:
            shared["resources"] = resources
        main = {
            "name": component.container,
            "image": workload.image or image,
            "ports": [{"containerPort": component.container_port}],
            "readinessProbe": {"tcpSocket": {"port": component.container_port}, "periodSeconds": 5},
            **shared,
            **container,
        }
        pull_secrets = dict.fromkeys(filter(None, spec.common.image.pull_secrets))
        optional = {
            "initContainers": [init | shared for init in after],
            "nodeSelector": spec.node_selector | workload.node_selector,
            "tolerations": [*spec.tolerations, *workload.tolerations, *self._tolerated],
            "imagePullSecrets": [{"name": name} for name in pull_secrets],
        }
        pod = {
            "containers": [main],
            # The Service's link would set SUBMARINE_SERVER_PORT to a URL.
            "enableServiceLinks": False,
            "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
            **{name: value for name, value in optional.items() if value},
        }
        if component in (SERVER, AGENT):
            pod["serviceAccountName"] = SERVER.name
        else:
            pod["automountServiceAccountToken"] = False
        if component.data_path:
            mount = {"name": "volume", "mountPath": component.data_path, "subPath": component.name}
            main["volumeMounts"] = [mount]
            claim = {"claimName": component.claim}
            pod["volumes"] = [{"name": "volume", "persistentVolumeClaim": claim}]

        metadata = {"labels": {"app": component.name, **PART_OF}}
        if restart_on:
            fingerprint = self._credentials.fingerprint(restart_on)
            metadata["annotations"] = {"leadline.dev/credentials": fingerprint}
        if component in (DATABASE, MINIO):  # Init containers call them before a sidecar runs.
            metadata.setdefault("annotations", {})["sidecar.istio.io/inject"] = "false"
        return {"metadata": metadata, "spec": pod}

    def database_is_up(self) -> Manifest:
        return {
            "name": "check-database-connection",
            "image": self._spec.common.image.busybox or _BUSYBOX,
            "command": ["sh", "-c", scripts.WAIT_FOR_DATABASE],
        }

    def backends_are_up(self, component: Component, bucket: str) -> list[Manifest]:
        if not self._spec.minio.enabled:
            return [self.database_is_up()]
        make_bucket = {
            "name": f"{component.name}-initcontainer",
            "image": self._spec.common.image.mc or _MC,
            "command": ["sh", "-c", scripts.MAKE_BUCKET],
            "env": [
                *variables(MINIO_URL=MINIO_URL, BUCKET=bucket),
                secret_variable(ACCESS_KEY),
                secret_variable(SECRET_KEY),
            ],
        }
        return [self.database_is_up(), make_bucket]


def variables(**values: str) -> list[Manifest]:
    return [{"name": name, "value": value} for name, value in values.items()]
