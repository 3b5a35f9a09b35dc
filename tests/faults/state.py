"""Does the cluster equal what its users asked for? What that means is spelled out anew here."""

from controller import kinds
from tests.faults.plan import NAMESPACES
from tests.faults.users import KINDS

KEPT_SECRETS = ("submarine-server-secret", "submarine-database-secret", "submarine-minio-secret")

_CHILD_KINDS = (
    *(kinds.ConfigMap, kinds.Secret, kinds.PersistentVolumeClaim, kinds.Service, kinds.Ingress),
    *(kinds.Deployment, kinds.StatefulSet, kinds.NetworkPolicy),
    *(kinds.ServiceAccount, kinds.Role, kinds.RoleBinding),
)
_IN_EVERY_NAMESPACE = {("ConfigMap", "kube-root-ca.crt"), ("ServiceAccount", "default")}


async def differences(cluster, wanted):
    found = {
        (kind.name, each.namespace, each.name): each
        for kind in (*KINDS.values(), *_CHILD_KINDS)
        for each in await cluster.list(kind)
        if each.namespace in NAMESPACES and (kind.name, each.name) not in _IN_EVERY_NAMESPACE
    }
    problems = []
    for key, spec in wanted.items():
        problems += _compare(key, spec, found)
    for key, each in found.items():
        kind, namespace, name = key
        if kind != "PersistentVolumeClaim" and name not in KEPT_SECRETS:
            owner = each.labels.get("leadline.dev/owner")
            of = "Widget" if kind == "ConfigMap" else "Submarine"
            trouble = "surplus" if (of, namespace, owner) in wanted else "orphaned"
            problems.append(f"{trouble}: {_title(key)}")
    return problems


def _compare(key, spec, found):
    """Takes the resource and the children that it should have out of `found`."""
    kind, namespace, name = key
    resource = found.pop(key, None)
    if resource is None:
        yield f"missing: {_title(key)}"
        return
    ready, generation = resource.condition("Ready"), resource["metadata"]["generation"]
    if (ready.get("status"), ready.get("observedGeneration")) != ("True", generation):
        yield f"not ready: {_title(key)} at generation {generation}: {ready}"
    minio = found.get(("Secret", namespace, "submarine-minio-secret"), {}).get("data", {})
    children = _of_widget(name, spec) if kind == "Widget" else _of_submarine(spec, minio)
    for child_kind, child_name, fits in children:
        child_key = child_kind, namespace, child_name
        child = found.pop(child_key, None)
        kept = child_kind == "PersistentVolumeClaim" or child_name in KEPT_SECRETS
        if child is None:
            yield f"missing: {_title(child_key)}"
        elif not fits(child):
            yield f"wrong content: {_title(child_key)}"
        elif _owners(child) != ([] if kept else [resource.uid]):
            yield f"wrong owner: {_title(child_key)}"


def _of_widget(name, spec):
    data = {"size": str(spec["size"]), "message": spec["message"]}
    yield "ConfigMap", name, lambda child: child.get("data") == data


def _of_submarine(spec, minio):
    def has_version(workload):
        image = workload["spec"]["template"]["spec"]["containers"][0]["image"]
        return image.endswith(spec["version"])

    def is_the_server(workload):
        return has_version(workload) and workload["spec"]["replicas"] == spec["server"]["replicas"]

    def has_minios_key(secret):
        return minio.get("MINIO_SECRET_KEY") in secret["data"].values()

    yield "Deployment", "submarine-server", is_the_server
    yield "StatefulSet", "submarine-database", has_version
    yield "Secret", "submarine-serve-secret", has_minios_key
    addons = ["minio", *(addon for addon in ("mlflow", "tensorboard") if spec[addon]["enabled"])]
    plain = {
        "Deployment": addons,
        "Service": ["server", "database", *(f"{addon}-service" for addon in addons)],
        "PersistentVolumeClaim": [f"{part}-pvc" for part in {"database", "tensorboard", *addons}],
        "Secret": ["server-secret", "database-secret", "minio-secret"],
        "ServiceAccount": ["server"],
        "Role": ["server"],
        "RoleBinding": ["server"],
    }
    for kind, names in plain.items():
        for name in names:
            yield kind, f"submarine-{name}", bool
    if spec["networkPolicy"]["enabled"]:
        yield "NetworkPolicy", "submarine", bool


def _owners(child):
    return [reference["uid"] for reference in child["metadata"].get("ownerReferences", ())]


def _title(key):
    return "{} {}/{}".format(*key)
