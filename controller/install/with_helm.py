"""Installing as a Helm release. Whatever can refuse does so before the first write."""

from collections.abc import Sequence
from functools import partial

from controller.install import cluster
from controller.install.flags import Flags
from controller.install.helm import Helm, Release
from controller.install.installations import Installation, Refused, refuse_overlap, report
from controller.kube import kinds
from controller.kube.client import MERGE, Client
from controller.kube.discovery import served_kinds
from controller.kube.errors import Conflict, Forbidden, Invalid, NotFound
from controller.kube.kind import Kind
from controller.kube.objects import Manifest, Object
from controller.marks import MANAGED_BY

_CRD = kinds.CustomResourceDefinition


async def install(
    client: Client, helm: Helm, release: Release, manifests: list[Manifest], flags: Flags
) -> None:
    deployment = next((m for m in manifests if _is_operator(m)), None)
    if deployment and (wanted := Installation.recorded_in(deployment)):
        await refuse_overlap(client, wanted)
    homes = {Object(manifest).namespace for manifest in manifests}
    await cluster.require_namespaces(client, homes - {"", release.namespace})
    is_new = await cluster.is_missing(client, release.namespace)

    crds = [manifest for manifest in manifests if manifest["kind"] == _CRD.name]
    left, adopted = await _divide_crds(client, helm, release, crds, flags.force)
    if left:
        release = release.with_values({"crds": {"skip": left}})
        manifests = helm.render(release)
    await _rehearse(client, manifests, release.namespace if is_new else "")

    if is_new:
        await cluster.create_namespace(client, release.namespace)
    for name in adopted:
        await _adopt(client, name, release)
    report(helm.install(release, force=flags.force))

    await cluster.wait_while(partial(_unserved, client, crds), flags.timeout)
    if flags.wait and deployment:
        await cluster.wait_while(partial(_unready, client, Object(deployment)), flags.timeout)
        report("The operator is ready.")


def _is_operator(manifest: Manifest) -> bool:
    return manifest["kind"] == kinds.Deployment.name and bool(Installation.recorded_in(manifest))


async def _divide_crds(
    client: Client, helm: Helm, release: Release, crds: Sequence[Manifest], force: bool
) -> tuple[list[str], list[str]]:
    """The names of the CRDs to leave to their owners, and of those to take over."""
    left, adopted = [], []
    for crd in crds:
        name = crd["metadata"]["name"]
        try:
            found = await client.get(_CRD, "", name)
        except Forbidden:
            if not await cluster.is_served(client, crd):
                raise Refused(
                    f"the CRD {name} is missing, and you may not install it. Ask an administrator "
                    "to run this command with --cluster-setup"
                ) from None
            left.append(name)
            continue
        if found is None:
            continue
        existing = Object(found)
        owner = cluster.owner_of(existing)
        if owner == (release.name, release.namespace):
            continue
        if owner and cluster.has_living_owner(helm, existing) and cluster.is_ours(existing):
            report(f"The CRD {name} is left to the release {owner[0]!r} in {owner[1]}.")
            left.append(name)
        elif force or (owner and cluster.is_ours(existing)):
            adopted.append(name)
        elif cluster.is_ours(existing):
            report(f"The CRD {name} is left as it is: it was installed without Helm.")
            left.append(name)
        else:
            raise Refused(
                f"the CRD {name} exists and is not Leadline's. Stop the operator that uses it, "
                "then pass --force to replace it. Its resources are kept"
            )
    return left, adopted


async def _adopt(client: Client, name: str, release: Release) -> None:
    owner = {cluster.RELEASE_NAME: release.name, cluster.RELEASE_NAMESPACE: release.namespace}
    patch = {"metadata": {"labels": {MANAGED_BY: "Helm"}, "annotations": owner}}
    await client.request("PATCH", _CRD.path(name=name), patch, content_type=MERGE)


async def _rehearse(client: Client, manifests: Sequence[Manifest], new_namespace: str) -> None:
    """Have the API server judge each object in a dry run, since Helm would stop halfway."""
    served: dict[str, dict[str, Kind]] = {}
    coming = {m["spec"]["names"]["kind"] for m in manifests if m["kind"] == _CRD.name}
    for manifest in manifests:
        api_version, found = manifest["apiVersion"], Object(manifest)
        if api_version not in served:
            served[api_version] = await served_kinds(client, api_version)
        kind = served[api_version].get(manifest["kind"])
        if kind is None:
            if manifest["kind"] in coming:
                continue
            raise Refused(
                f"the cluster does not serve {manifest['kind']} ({api_version}). Install its CRD "
                "first, or leave out what asks for it"
            )
        borrowed = bool(new_namespace) and found.namespace == new_namespace
        namespace = "default" if borrowed else found.namespace
        body = manifest | {"metadata": manifest["metadata"] | {"namespace": namespace}}
        try:
            await client.request("POST", kind.path(namespace), body, query={"dryRun": "All"})
        except (Conflict, NotFound):  # It exists already, or names a Role that does not yet.
            continue
        except (Forbidden, Invalid) as error:
            if isinstance(error, Invalid) or not borrowed:
                raise Refused(f"the cluster refuses {kind.name} {found.name}: {error}") from None


async def _unserved(client: Client, crds: Sequence[Manifest]) -> str:
    for crd in crds:
        if not await cluster.is_served(client, crd):
            return f"the CRD {crd['metadata']['name']} is not served"
    return ""


async def _unready(client: Client, wanted: Object) -> str:
    found = await client.get(kinds.Deployment, wanted.namespace, wanted.name)
    if found is None:
        return f"the Deployment {wanted.name} is gone"
    deployment, replicas = Object(found), found["spec"]["replicas"]
    status = deployment.status
    counts = {status.get(key, 0) for key in ("replicas", "updatedReplicas", "availableReplicas")}
    if status.get("observedGeneration") == found["metadata"]["generation"] and counts == {replicas}:
        return ""
    selector = ",".join(f"{k}={v}" for k, v in found["spec"]["selector"]["matchLabels"].items())
    causes = [deployment.condition("ReplicaFailure").get("message")]
    for pod in map(Object, await client.list(kinds.Pod, wanted.namespace, labelSelector=selector)):
        causes.append(pod.condition("PodScheduled").get("message"))
        for container in pod.status.get("containerStatuses", ()):
            waiting = container["state"].get("waiting", {})
            ended = container.get("lastState", {}).get("terminated", {})
            last_words = ended.get("message", "").strip().rpartition("\n")[2]
            if not container["ready"]:
                causes += [last_words and f"it ended with {last_words!r}"]
            causes.append(waiting.get("message") or waiting.get("reason"))
    cause = next(
        filter(None, causes),
        f"{status.get('availableReplicas', 0)} of {replicas} pods are available",
    )
    return f"the Deployment {wanted.name} is not ready: {cause}"
