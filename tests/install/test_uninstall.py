"""`leadline uninstall`, on a real API server."""

from controller.kube import kinds
from controller.kube.kind import Kind
from tests.install.support import VAULTS, attempt, helm, run_as_deployed, succeed

VAULT = Kind("install.example.com/v1", "Vault")
APP = ("--app", VAULTS, "--operator-image", "vaults:1")
OURS, THEIRS = "leadline.dev/vaults.vault", "example.com/theirs"


def vault(name, *finalizers):
    metadata = {"name": name, "finalizers": finalizers}
    return {"apiVersion": VAULT.api_version, "kind": "Vault", "metadata": metadata, "spec": {}}


async def finalizers(cluster, name, namespace):
    return (await cluster.get(VAULT, name, namespace))["metadata"].get("finalizers", [])


async def uninstall(namespace, *flags):
    return await succeed("uninstall", "-n", namespace, "--release", "vaults", *flags)


async def test_resources_and_data_stay_until_they_are_asked_to_go(cluster, install, run_operator):
    home, other = [await cluster.new_namespace("ops") for _ in range(2)]
    await install(home, *APP, release="vaults")
    await install(other, *APP, "--wait", release="vaults")
    operator = await run_as_deployed(cluster, run_operator, other, "vaults", VAULTS)
    await cluster.create(vault("served"), other)
    await cluster.wait_ready(VAULT, "served", other)

    # No operator runs in `home`, so these look as a stopped one leaves them.
    await cluster.create(vault("kept", OURS, THEIRS), home)
    await cluster.create(vault("going", OURS), home)
    await cluster.delete(VAULT, "going", home)
    labels = {"leadline.dev/operator": "vaults"}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "data", "labels": labels}}
    await cluster.create(secret, home)

    result = await attempt("uninstall", "-n", home, "--release", "vaults", "--delete-crds")
    assert result.status == 1
    assert f"still used by the release 'vaults' in {other}" in result.err
    assert await cluster.get(kinds.Deployment, "vaults", home)

    # Helm alone leaves the finalizers. The CRD remembers enough to release them afterwards.
    assert helm("uninstall", "vaults", "-n", home).status == 0
    await uninstall(home)
    assert await finalizers(cluster, "kept", home) == [THEIRS]
    assert await cluster.get(VAULT, "going", home) is None
    assert await cluster.get(kinds.Secret, "data", home)
    assert await finalizers(cluster, "served", other) == [OURS]

    await uninstall(other, "--delete-data")
    await operator.wait_log(event="sealed")
    assert await cluster.get(VAULT, "served", other) is None
    assert await cluster.list(kinds.Secret, other) == []
    assert await cluster.list(kinds.Lease, other) == []
    assert await cluster.get(kinds.Secret, "data", home)
    assert await finalizers(cluster, "kept", home) == [THEIRS]

    await cluster.patch(VAULT, "kept", home, {"metadata": {"finalizers": [OURS]}})
    await uninstall(home, "--all")
    assert await cluster.get(kinds.CustomResourceDefinition, VAULT.resource) is None
    assert await cluster.list(kinds.Secret, home) == []


async def test_nothing_of_a_release_is_left(cluster, install, namespace, use_helm):
    use_helm("3")
    await install(namespace, "--enable", "submarine,pod-admission")
    result = await succeed("uninstall", "-n", "default")
    assert "Nothing named 'leadline' is installed in default. There is the release" in result.err

    def present():
        return cluster.control_plane.kubectl(
            *("get", "--all-namespaces", "-o", "name"),
            "deploy,svc,sa,roles,rolebindings,clusterroles,clusterrolebindings,crds,"
            "mutatingwebhookconfigurations,validatingwebhookconfigurations",
            f"--selector=leadline.dev/installed-in={namespace}",
        ).split()

    assert any(name.startswith("mutatingwebhookconfiguration") for name in present())
    await succeed("uninstall", "-n", namespace)
    assert [name.rpartition("/")[2] for name in present()] == ["submarines.submarine.apache.org"]


async def test_delete_data_takes_only_the_volumes_of_its_scope(cluster, install, namespace):
    other = await cluster.new_namespace()
    await install(namespace)
    for owner in (namespace, other):
        metadata = {
            "name": owner,
            "labels": {"leadline.dev/operator": "submarine"},
            "annotations": {"leadline.dev/owned-by": f"submarine/submarine/{owner}/workspace"},
        }
        spec = {
            "capacity": {"storage": "1Gi"},
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": "unused",
            "hostPath": {"path": "/data"},
        }
        volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata}
        await cluster.create(volume | {"spec": spec})
    await succeed("uninstall", "-n", namespace, "--delete-data")
    await cluster.wait_gone(kinds.PersistentVolume, namespace)
    assert "deletionTimestamp" not in (await cluster.get(kinds.PersistentVolume, other))["metadata"]
