"""The objects of one pool. Those that OpenYurt's operator also makes have its names."""

import hashlib
from dataclasses import dataclass

from controller import Manifest, kinds
from controller.operators.yurtingress import common
from controller.operators.yurtingress.common import manifest

POOL_LABEL = "yurtingress.io/nodepool"
ELECTION_PREFIX = "ingress-nginx-leader-"

_CERTIFICATES = "/usr/local/certificates"
_CONTROL_PLANE = [
    {"key": f"node-role.kubernetes.io/{role}", "operator": "Exists", "effect": "NoSchedule"}
    for role in ("control-plane", "master")
]
# The API server often has no route to an edge node.
_OFF_THE_EDGE = {"key": "openyurt.io/is-edge-worker", "operator": "NotIn", "values": ["true"]}
# As nginx decides it: the field, else the old annotation.
_CLASS_OF_INGRESS = (
    "object.?spec.?ingressClassName"
    ".orValue(object.metadata.?annotations[?'kubernetes.io/ingress.class'].orValue(''))"
)


@dataclass(frozen=True)
class PoolObjects:
    name: str
    namespace: str
    image: str

    @property
    def controller_name(self) -> str:
        return f"{self.name}-ingress-nginx-controller"

    @property
    def admission_name(self) -> str:
        """Of the Secret and the webhook configuration."""
        return f"{self.name}-ingress-nginx-admission"

    @property
    def admission_deployment_name(self) -> str:
        return f"{self.admission_name}-webhook"

    @property
    def admission_service_name(self) -> str:
        return f"{self.controller_name}-admission"

    @property
    def admission_host(self) -> str:
        return f"{self.admission_service_name}.{self.namespace}.svc"

    @property
    def _controller_class(self) -> str:
        return f"k8s.io/ingress-nginx-{self.name}"

    @property
    def _election_id(self) -> str:
        return f"{ELECTION_PREFIX}{self.name}"

    def ingress_class(self) -> Manifest:
        spec = {"controller": self._controller_class}
        return manifest(kinds.IngressClass, self.name, self._labels("controller"), spec=spec)

    def election_rights(self) -> list[Manifest]:
        rules = [{**common.LEASE_RULE, "resourceNames": [self._election_id]}]
        return common.role_and_binding(
            kinds.Role, self._election_id, self._labels("controller"), rules, self.namespace
        )

    def controller(self, replicas: int, taints: list[Manifest]) -> Manifest:
        tolerations = [
            {"key": taint["key"], "operator": "Exists", "effect": taint["effect"]}
            for taint in taints
        ]
        pod = {
            "containers": [
                self._nginx({"http": 80, "https": 443}, f"--election-id={self._election_id}")
            ],
            "nodeSelector": {"kubernetes.io/os": "linux", "apps.openyurt.io/nodepool": self.name},
            "tolerations": _CONTROL_PLANE + [t for t in tolerations if t not in _CONTROL_PLANE],
        }
        return self._deployment(self.controller_name, "controller", replicas, pod)

    def service(self, addresses: list[str]) -> Manifest:
        labels = self._labels("controller")
        spec = {
            "type": "NodePort",
            "selector": labels,
            "externalIPs": addresses or None,
            "ports": [
                {"name": name, "port": port, "targetPort": name, "appProtocol": name}
                for name, port in (("http", 80), ("https", 443))
            ],
        }
        return manifest(kinds.Service, self.controller_name, labels, spec=spec)

    def admission_secret(self, data: dict[str, str]) -> Manifest:
        return manifest(kinds.Secret, self.admission_name, self._labels("admission"), data=data)

    def admission(self, certificate: str) -> Manifest:
        container = self._nginx(
            {"webhook": 8443},
            "--disable-leader-election",
            "--update-status=false",
            "--validating-webhook=:8443",
            f"--validating-webhook-certificate={_CERTIFICATES}/cert",
            f"--validating-webhook-key={_CERTIFICATES}/key",
        )
        mount = {"name": "webhook-cert", "mountPath": _CERTIFICATES, "readOnly": True}
        terms = {"nodeSelectorTerms": [{"matchExpressions": [_OFF_THE_EDGE]}]}
        pod = {
            "containers": [{**container, "volumeMounts": [mount]}],
            "volumes": [{"name": "webhook-cert", "secret": {"secretName": self.admission_name}}],
            "nodeSelector": {"kubernetes.io/os": "linux"},
            "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
            "tolerations": _CONTROL_PLANE,
        }
        deployment = self._deployment(self.admission_deployment_name, "admission", 1, pod)
        # A new certificate gets a new pod at once; the kubelet takes its time with a volume.
        deployment["spec"]["template"]["metadata"]["annotations"] = {
            "yurtingress.io/certificate": hashlib.sha256(certificate.encode()).hexdigest()[:16]
        }
        return deployment

    def admission_service(self) -> Manifest:
        labels = self._labels("admission")
        port = {"name": "https-webhook", "port": 443, "targetPort": "webhook"}
        spec = {"selector": labels, "ports": [{**port, "appProtocol": "https"}]}
        return manifest(kinds.Service, self.admission_service_name, labels, spec=spec)

    def webhook_configuration(self, authority: str) -> Manifest:
        webhook = {
            "name": "validate.nginx.ingress.kubernetes.io",
            "admissionReviewVersions": ["v1"],
            "failurePolicy": "Fail",
            "matchPolicy": "Equivalent",
            "sideEffects": "None",
            "rules": [
                {
                    "apiGroups": [kinds.Ingress.group],
                    "apiVersions": [kinds.Ingress.version],
                    "resources": [kinds.Ingress.plural],
                    "operations": ["CREATE", "UPDATE"],
                }
            ],
            "matchConditions": [
                {"name": "class", "expression": f"{_CLASS_OF_INGRESS} == '{self.name}'"}
            ],
            "clientConfig": {
                "caBundle": authority,
                "service": {
                    "namespace": self.namespace,
                    "name": self.admission_service_name,
                    "port": 443,
                    "path": "/networking/v1/ingresses",
                },
            },
        }
        kind, labels = kinds.ValidatingWebhookConfiguration, self._labels("admission")
        return manifest(kind, self.admission_name, labels, webhooks=[webhook])

    def _labels(self, component: str) -> dict[str, str]:
        return {**common.LABELS, "app.kubernetes.io/component": component, POOL_LABEL: self.name}

    def _deployment(self, name: str, component: str, replicas: int, pod: Manifest) -> Manifest:
        labels = self._labels(component)
        spec = {
            "replicas": replicas,
            "selector": {"matchLabels": labels},
            "strategy": {
                "type": "RollingUpdate",
                # An only pod must outlive the start of its successor.
                "rollingUpdate": {"maxUnavailable": 1 if replicas > 1 else 0, "maxSurge": 1},
            },
            "template": {
                "metadata": {"labels": labels},
                "spec": {
                    "serviceAccountName": common.NAME,
                    "automountServiceAccountToken": True,
                    "terminationGracePeriodSeconds": 300,
                    **pod,
                },
            },
        }
        return manifest(kinds.Deployment, name, labels, spec=spec)

    def _nginx(self, ports: dict[str, int], *arguments: str) -> Manifest:
        probe = {
            "httpGet": {"path": "/healthz", "port": 10254},
            "initialDelaySeconds": 10,
            "periodSeconds": 10,
            "timeoutSeconds": 1,
        }
        return {
            "name": "controller",
            "image": self.image,
            "imagePullPolicy": "IfNotPresent",
            "args": [
                "/nginx-ingress-controller",
                f"--controller-class={self._controller_class}",
                f"--ingress-class={self.name}",
                f"--configmap=$(POD_NAMESPACE)/{common.NAME}",
                *arguments,
            ],
            "env": [
                {"name": "POD_NAME", "valueFrom": _pod_field("metadata.name")},
                {"name": "POD_NAMESPACE", "valueFrom": _pod_field("metadata.namespace")},
                {"name": "LD_PRELOAD", "value": "/usr/local/lib/libmimalloc.so"},
            ],
            "ports": [{"name": name, "containerPort": port} for name, port in ports.items()],
            "livenessProbe": {**probe, "failureThreshold": 5},
            "readinessProbe": {**probe, "failureThreshold": 3},
            "lifecycle": {"preStop": {"exec": {"command": ["/wait-shutdown"]}}},
            "resources": {"requests": {"cpu": "100m", "memory": "90Mi"}},
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": 101,
                "runAsGroup": 82,
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]},
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        }


def _pod_field(path: str) -> Manifest:
    return {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}
