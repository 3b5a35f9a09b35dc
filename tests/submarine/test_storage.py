"""Claims and volumes: no data is lost, and none reaches another tenant."""

import pytest

from controller import kinds
from controller.operators.submarine.claims import HOLDER, in_bytes
from controller.operators.submarine.resource import Submarine
from controller.testing import eventually
from tests.submarine.helpers import HOST_PATH, LEAN, NAME, PVC

FLAGS = ("--submarine-host-path", HOST_PATH, "--submarine-nfs-export", "192.0.2.1:/export")
ON_HOST = {"storageType": "host", "hostPath": HOST_PATH}
ON_NFS = {"storageType": "nfs", "nfsIP": "192.0.2.1", "nfsPath": "/export"}
CLAIM = "submarine-database-pvc"
PV = kinds.PersistentVolume


def volume_name(workspace, part="database"):
    return f"submarine-{part}-pv--{workspace.namespace}"


async def bound_volume(workspace, part="database"):
    cluster = workspace.cluster
    claim = await cluster.wait_for(
        PVC, f"submarine-{part}-pvc", workspace.namespace, lambda c: c.status["phase"] == "Bound"
    )
    volume = await cluster.get(PV, volume_name(workspace, part))
    assert claim["spec"]["volumeName"] == volume.name
    assert volume["spec"]["claimRef"]["uid"] == claim.uid
    return volume


async def directory_of(workspace):
    namespace = await workspace.cluster.get(kinds.Namespace, workspace.namespace)
    return f"{namespace.name}-{namespace.uid}"


async def is_empty(workspace):
    return not await workspace.children()


async def replace_namespace(workspace):
    cluster, name = workspace.cluster, workspace.namespace
    metadata = {"name": name, "labels": (await cluster.get(kinds.Namespace, name)).labels}
    # By hand, as the namespace controller takes ten seconds or more.
    await workspace.delete()
    for kind in (PVC, kinds.Secret):
        await cluster.client.request("DELETE", kind.path(name))
    await eventually(lambda: is_empty(workspace))
    await cluster.delete(kinds.Namespace, name)
    leaving = await cluster.get(kinds.Namespace, name)
    path = kinds.Namespace.path("", name, "finalize")
    del leaving["metadata"]["resourceVersion"]
    await cluster.client.request("PUT", path, leaving | {"spec": {"finalizers": []}})
    await cluster.wait_gone(kinds.Namespace, name)
    await cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})


async def protected(workspace):
    claims = (await workspace.children(PVC)).values()
    return {"ownerReferences" not in claim["metadata"] for claim in claims}


async def size(workspace):
    return (await workspace.get(PVC, CLAIM))["spec"]["resources"]["requests"]["storage"]


async def test_each_namespace_gets_host_directories_of_its_own(new_workspace):
    workspaces = [await new_workspace(), await new_workspace()]
    for workspace in workspaces:
        await workspace.create(**LEAN, storage=ON_HOST)
    for workspace in workspaces:
        await workspace.ready()
        for part in ("database", "tensorboard"):
            volume = await bound_volume(workspace, part)
            path = f"{HOST_PATH}/{await directory_of(workspace)}/submarine-{part}"
            assert volume["spec"]["hostPath"]["path"] == path
            assert volume["spec"]["persistentVolumeReclaimPolicy"] == "Retain"
            assert "ownerReferences" not in volume["metadata"]


async def test_an_nfs_volume_is_never_the_whole_export(workspace):
    await workspace.start(**LEAN, storage=ON_NFS)
    path = f"/export/{await directory_of(workspace)}"
    assert (await bound_volume(workspace))["spec"]["nfs"] == {"server": "192.0.2.1", "path": path}


async def test_only_the_very_place_that_is_allowed_will_do(workspace):
    await workspace.create(**LEAN, storage=ON_HOST | {"hostPath": "/"})
    for storage, flag in [
        (ON_HOST | {"hostPath": f"{HOST_PATH}/inside"}, "host-path"),
        (ON_HOST | {"hostPath": f"{HOST_PATH}/.."}, "host-path"),
        (ON_HOST | {"hostPath": f"{HOST_PATH}2"}, "host-path"),
        (ON_NFS | {"nfsIP": "192.0.2.2"}, "nfs-export"),
        (ON_NFS | {"nfsPath": "/export/inside"}, "nfs-export"),
    ]:
        await workspace.edit(storage=storage)
        assert f"--submarine-{flag}" in await workspace.stalls("StorageNotAllowed")
    assert not await workspace.children()
    assert not await workspace.cluster.get(PV, volume_name(workspace))


async def test_host_volumes_must_be_pinned_once_there_are_several_nodes(workspace, node):
    await workspace.start(**LEAN, storage=ON_HOST)
    assert "nodeAffinity" not in (await bound_volume(workspace))["spec"]
    await node.add_node("second.internal", {"kubernetes.io/hostname": "second"})
    assert "spec.storage.nodeName" in await workspace.stalls("UnpinnedVolumes")

    await workspace.edit(storage={"nodeName": "second.internal"})
    await workspace.ready()
    affinity = (await bound_volume(workspace))["spec"]["nodeAffinity"]
    assert affinity["required"]["nodeSelectorTerms"][0]["matchExpressions"] == [
        {"key": "kubernetes.io/hostname", "operator": "In", "values": ["second"]}
    ]
    await workspace.edit(storage={"nodeName": node.name})
    assert "pinned to the node 'second.internal'" in await workspace.stalls("ImmutableStorage")


async def test_a_volume_returns_to_its_namespace_but_not_to_a_namesake(workspace):
    await workspace.start(**LEAN, storage=ON_HOST | {"deleteClaims": True})
    first = await bound_volume(workspace)
    await workspace.delete()
    for part in ("database", "tensorboard"):
        await workspace.cluster.wait_gone(PVC, f"submarine-{part}-pvc", workspace.namespace)
    await workspace.start(**LEAN, storage=ON_HOST)
    second = await bound_volume(workspace)
    assert (second.uid, second["spec"]["hostPath"]) == (first.uid, first["spec"]["hostPath"])

    await replace_namespace(workspace)
    await workspace.create(**LEAN, storage=ON_HOST)
    assert first.name in await workspace.stalls("VolumeLeftBehind")
    assert not await workspace.children()
    assert (await workspace.cluster.get(PV, first.name))["spec"] == second["spec"]

    for part in ("database", "tensorboard"):
        await workspace.cluster.delete(PV, volume_name(workspace, part))
    await workspace.ready()
    assert (await bound_volume(workspace))["spec"]["hostPath"] != first["spec"]["hostPath"]


async def test_what_cannot_change_in_place_is_reported(workspace):
    await workspace.start(**LEAN, storage={"storageClassName": "standard"})
    await workspace.cluster.wait_for(
        PVC, CLAIM, workspace.namespace, lambda c: c.status["phase"] == "Bound"
    )
    claims = await workspace.uids(PVC)
    await workspace.edit(database={"storageSize": "2048Mi"}, storage={"storageClassName": None})
    await workspace.ready()
    assert await size(workspace) == "2Gi"

    await workspace.edit(database={"storageSize": "1Gi"}, server={"replicas": 2})
    assert "cannot shrink" in await workspace.stalls("ImmutableStorage")
    assert (await workspace.get(kinds.Deployment, "submarine-server"))["spec"]["replicas"] == 2
    for storage, hint in [
        ({"accessMode": "ReadWriteMany"}, "access mode ReadWriteOnce"),
        ({"storageClassName": "fast"}, "StorageClass 'standard'"),
        (ON_HOST, "from a StorageClass"),
    ]:
        await workspace.edit(database={"storageSize": "2Gi"}, storage=storage)
        assert hint in await workspace.stalls("ImmutableStorage")
    assert not await workspace.cluster.get(PV, volume_name(workspace))
    await workspace.edit(storage=None)
    await workspace.ready()
    assert await workspace.uids(PVC) == claims


@pytest.mark.parametrize(
    "also",
    [{"storage": ON_HOST | {"hostPath": "/etc"}}, {"database": {"storageSize": "5Gi"}}],
    ids=["another storage type", "growth that is refused"],
)
async def test_claims_are_protected_again_whatever_else_is_wrong(workspace, also):
    # Nothing provides this class, and a claim that is not bound cannot grow.
    storage = {"deleteClaims": True, "storageClassName": "none", "accessMode": "ReadWriteMany"}
    await workspace.start(**LEAN, storage=storage)
    assert (await workspace.get(PVC, CLAIM))["spec"]["accessModes"] == ["ReadWriteMany"]
    assert await protected(workspace) == {False}
    await workspace.edit(**also | {"storage": also.get("storage", {}) | {"deleteClaims": False}})
    await workspace.stalls("ImmutableStorage")
    assert await protected(workspace) == {True}
    assert await size(workspace) == "1Gi"


async def test_a_refused_write_to_one_claim_costs_none_of_the_others(workspace):
    cluster, namespace = workspace.cluster, workspace.namespace
    await workspace.start(**LEAN, storage={"deleteClaims": True})
    claims = await workspace.uids(PVC)
    policy = {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingAdmissionPolicy",
        "metadata": {"name": namespace},
        "spec": {
            "matchConstraints": {
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
                "resourceRules": [
                    {
                        "apiGroups": [""],
                        "apiVersions": ["v1"],
                        "resources": [PVC.plural],
                        "operations": ["UPDATE"],
                    }
                ],
            },
            "validations": [{"expression": f"!('{HOLDER}' in object.metadata.annotations)"}],
        },
    }
    bound = {"policyName": namespace, "validationActions": ["Deny"]}
    binding = policy | {"kind": "ValidatingAdmissionPolicyBinding", "spec": bound}
    await cluster.create(policy)
    await cluster.create(binding)

    async def is_refused():
        # Without its holder's name, the database's claim is applied first and alone.
        await cluster.patch(PVC, CLAIM, namespace, {"metadata": {"annotations": {HOLDER: None}}})
        return (await workspace.get(Submarine, NAME)).condition("Stalled")

    await eventually(is_refused)
    assert await workspace.uids(PVC) == claims
    for claim in (await workspace.children(PVC)).values():
        assert "deletionTimestamp" not in claim["metadata"]
    for made in (binding, policy):
        await cluster.delete(await cluster.kind_of(made), namespace)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1.5Gi", 3 * 2**29), ("1500k", 1_500_000), ("1E", 10**18), ("1e3", 1000), ("2500m", 2)],
)
def test_sizes(text, expected):
    assert in_bytes(text) == expected
