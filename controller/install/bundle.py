"""An OLM bundle, made from what the chart renders."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from controller.bundled import CHART
from controller.errors import UsageError
from controller.install.flags import Flags
from controller.install.helm import Helm, Release
from controller.install.installations import INSTALLED_IN, OLM_TARGETS, RECORD, Installation, report
from controller.install.olm import CSV, DEFAULT_CHANNEL
from controller.kube.objects import Manifest, Object
from controller.marks import MANAGED_BY
from controller.yamlio import dump_all, load_documents

_PREFIX = "operators.operatorframework.io.bundle"
_CERTIFICATES = "/tmp/k8s-webhook-server/serving-certs"  # Where OLM mounts them.
_NAMESPACE = "namespace-chosen-by-olm"

# OLM makes these itself, from the ClusterServiceVersion.
_IN_THE_CSV = {
    *("Deployment", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"),
    *("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"),
}
_BESIDE_THE_CSV = {
    *("CustomResourceDefinition", "ConfigMap", "Service", "PodDisruptionBudget", "NetworkPolicy"),
    *("PodMonitor", "ServiceMonitor", "PrometheusRule"),
}
_WEBHOOK_FIELDS = (
    *("admissionReviewVersions", "failurePolicy", "matchPolicy", "objectSelector"),
    *("reinvocationPolicy", "rules", "sideEffects", "timeoutSeconds"),
)


def write_bundle(helm: Helm, release: Release, flags: Flags, folder: Path) -> None:
    if flags.global_ or flags.watch_namespaces or flags.namespace_selector or flags.cluster_setup:
        raise UsageError("a bundle has no scope: whoever subscribes to it chooses one")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"--olm-bundle: {folder} is not an empty folder")
    package, channel = flags.olm_package or release.name, flags.olm_channel or DEFAULT_CHANNEL
    annotations = {
        f"{_PREFIX}.mediatype.v1": "registry+v1",
        f"{_PREFIX}.manifests.v1": "manifests/",
        f"{_PREFIX}.metadata.v1": "metadata/",
        f"{_PREFIX}.package.v1": package,
        f"{_PREFIX}.channels.v1": channel,
        f"{_PREFIX}.channel.default.v1": channel,
    }
    labels = "".join(f"LABEL {key}={value}\n" for key, value in annotations.items())
    files = {
        "bundle.Dockerfile": f"FROM scratch\n{labels}COPY manifests /manifests/\n"
        "COPY metadata /metadata/\n",
        "metadata/annotations.yaml": dump_all([{"annotations": annotations}]),
    }
    for manifest in _manifests(helm, release, package):
        name = f"{Object(manifest).name}.{manifest['kind'].lower()}.yaml"
        files[f"manifests/{name}"] = dump_all([manifest])
    try:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"--olm-bundle: cannot write {error.filename}: {error.strerror}") from None


def _manifests(helm: Helm, release: Release, package: str) -> list[Manifest]:
    values = {
        "watchNamespaces": ["~"],
        "crds": {"keep": False},
        # With a given certificate, the operator gets no right to make or register its own.
        "webhook": {"certificates": "secret", "secretName": "olm", "caBundle": "olm"},
        # OpenShift assigns the user, and the image's own is not root.
        "podSecurityContext": {"runAsUser": None, "runAsGroup": None},
    }
    rendered = helm.render(replace(release, namespace=_NAMESPACE).with_values(values))
    for manifest in rendered:
        kind, home = manifest["kind"], manifest["metadata"].pop("namespace", _NAMESPACE)
        if home != _NAMESPACE and kind == "Role":
            report(f"OLM cannot grant rights in {home} alone, so the bundle asks cluster-wide.")
            manifest["kind"] = "ClusterRole"
        elif kind not in _IN_THE_CSV and (kind not in _BESIDE_THE_CSV or home != _NAMESPACE):
            raise UsageError(f"a bundle cannot hold the {kind} {Object(manifest).name}")
        _unbind(manifest["metadata"])
    beside = [
        manifest
        for manifest in rendered
        if manifest["kind"] in _BESIDE_THE_CSV
        and not (manifest["kind"] == "Service" and Object(manifest).name.endswith("-webhook"))
    ]
    return [_service_version(rendered, package), *beside]


def _unbind(metadata: Manifest) -> None:
    """Remove what ties an object to Helm and to one namespace."""
    annotations = metadata.get("annotations", {})
    if RECORD in annotations:
        annotations[RECORD] = json.dumps(json.loads(annotations[RECORD]) | {"scope": None})
    labels = metadata.get("labels", {})
    kept = {key: value for key, value in labels.items() if key not in (MANAGED_BY, "helm.sh/chart")}
    metadata["labels"] = kept | {INSTALLED_IN: ""}


def _service_version(rendered: Sequence[Manifest], package: str) -> Manifest:
    def of_kind(suffix: str) -> list[Manifest]:
        return [manifest for manifest in rendered if manifest["kind"].endswith(suffix)]

    [chart] = load_documents((CHART / "Chart.yaml").read_bytes(), "Chart.yaml")
    deployment = Object(of_kind("Deployment")[0])
    installation = Installation.recorded_in(deployment)
    assert installation
    served = [r for duties in installation.operators.values() for r in duties.resources]
    pod = _pod_for_olm(deployment["spec"]["template"])

    def permissions(kind: str) -> list[Manifest]:
        rules = [rule for role in of_kind(kind) if role["kind"] == kind for rule in role["rules"]]
        return [{"serviceAccountName": pod["serviceAccountName"], "rules": rules}] if rules else []

    # Each installation would reconcile every cluster-scoped resource, so there can be only one.
    may_share = all(resource.namespaced for resource in served)
    modes = dict.fromkeys(("OwnNamespace", "SingleNamespace", "MultiNamespace"), may_share)
    modes["AllNamespaces"] = True
    spec = {
        "displayName": package,
        "description": chart["description"],
        "version": chart["version"],
        "minKubeVersion": chart["kubeVersion"].removeprefix(">=").removesuffix("-0"),
        "keywords": chart["keywords"],
        "provider": {"name": package},
        "installModes": [{"type": mode, "supported": on} for mode, on in modes.items()],
        "customresourcedefinitions": {
            "owned": [_owned(crd) for crd in of_kind("CustomResourceDefinition")]
        },
        "relatedImages": [{"name": "operator", "image": pod["containers"][0]["image"]}],
        "install": {
            "strategy": "deployment",
            "spec": {
                "deployments": [
                    {
                        "name": deployment.name,
                        "label": deployment.labels,
                        "spec": deployment["spec"],
                    }
                ],
                "permissions": permissions("Role"),
                "clusterPermissions": permissions("ClusterRole"),
            },
        },
        "webhookdefinitions": [
            _webhook_definition(configuration["kind"], webhook, deployment)
            for configuration in of_kind("WebhookConfiguration")
            for webhook in configuration["webhooks"]
        ],
    }
    return {
        "apiVersion": CSV.api_version,
        "kind": CSV.name,
        "metadata": {"name": f"{package}.v{chart['version']}"},
        "spec": spec,
    }


def _pod_for_olm(template: Manifest) -> Manifest:
    """Change the template in place: OLM chooses the scope and mounts the certificate."""
    _unbind(template["metadata"])
    pod: Manifest = template["spec"]
    container = pod["containers"][0]
    container["env"] = [
        variable for variable in container["env"] if variable["name"] != "WATCH_NAMESPACE"
    ]
    for variable in container["env"]:
        if variable["name"] == "LEADLINE_WEBHOOK_CERT_DIR":
            variable["value"] = _CERTIFICATES
    targets = {"fieldRef": {"fieldPath": f"metadata.annotations['{OLM_TARGETS}']"}}
    container["env"].append({"name": "OLM_TARGET_NAMESPACES", "valueFrom": targets})
    container["volumeMounts"] = [m for m in container["volumeMounts"] if m["name"] != "tls"]
    pod["volumes"] = [volume for volume in pod["volumes"] if volume["name"] != "tls"]
    return pod


def _owned(crd: Manifest) -> Manifest:
    [version] = (version for version in crd["spec"]["versions"] if version["storage"])
    kind = crd["spec"]["names"]["kind"]
    return {
        "name": crd["metadata"]["name"],
        "kind": kind,
        "version": version["name"],
        "displayName": kind,
        "description": version["schema"]["openAPIV3Schema"].get("description", kind),
    }


def _webhook_definition(kind: str, webhook: Manifest, deployment: Object) -> Manifest:
    if webhook.get("matchConditions") and webhook["failurePolicy"] == "Fail":
        raise UsageError(
            f"OLM drops the match conditions of {webhook['name']}, so an outage would block more "
            "than it should, even the operator's own pods. Pass --set webhook.failurePolicy=Ignore"
        )
    ports = deployment["spec"]["template"]["spec"]["containers"][0]["ports"]
    return {
        "generateName": webhook["name"],
        "type": kind.replace("WebhookConfiguration", "AdmissionWebhook"),
        "deploymentName": deployment.name,
        "containerPort": 443,
        "targetPort": next(port["containerPort"] for port in ports if port["name"] == "webhook"),
        "webhookPath": webhook["clientConfig"]["service"]["path"],
        **{field: webhook[field] for field in _WEBHOOK_FIELDS if field in webhook},
    }
