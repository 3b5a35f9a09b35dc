"""A workspace under the default settings."""

import os
from pathlib import Path

import pytest
import yaml

from controller import ApiError, kinds
from controller.operators.submarine.resource import Submarine
from controller.testing import eventually
from tests.submarine.helpers import (
    LEAN,
    NAME,
    OFF,
    PVC,
    pod_of,
    secret,
    submarine,
    values_of,
    variables_of,
)

SERVER, DATABASE = "submarine-server", "submarine-database"
WORKLOADS = (kinds.Deployment, kinds.StatefulSet)


async def test_a_version_is_enough(workspace, control_plane):
    made = await workspace.start()
    namespace, children = workspace.namespace, await workspace.children()

    def names(kind):
        return {name.removeprefix("submarine-") for of, name in children if of == kind}

    assert names("Deployment") == {"server", "tensorboard", "mlflow", "minio"}
    assert names("StatefulSet") == {"database"}
    assert names("Service") == {
        *("server", "database", "tensorboard-service", "mlflow-service", "minio-service")
    }
    assert names(PVC.name) == {"database-pvc", "tensorboard-pvc", "mlflow-pvc", "minio-pvc"}
    assert names("ServiceAccount") == names("Role") == names("RoleBinding") == {"server"}
    assert names("Ingress") == set()
    assert "finalizers" not in made["metadata"]
    assert made.status["submarineState"] == {"state": "RUNNING", "errorMessage": ""}
    assert made.status["availableServerReplicas"] == made.status["availableDatabaseReplicas"] == 1
    assert made.status["url"] == f"http://submarine-server.{namespace}.svc:8080"
    [synced] = await workspace.events("Synced")
    assert (synced["message"], synced["count"]) == ("Submarine synced successfully", 1)

    server = children["Deployment", SERVER]
    variables = variables_of(server)
    assert (variables["SUBMARINE_SERVER_PORT"], variables["ENV_NAMESPACE"]) == ("8080", namespace)
    assert variables["SUBMARINE_UID"] == made.uid
    database_is_up, make_bucket = pod_of(server)["initContainers"]
    assert "submarine-database 3306" in database_is_up["command"][-1]
    assert make_bucket["image"].startswith("minio/mc:RELEASE.")
    assert "alias set" in make_bucket["command"][-1]

    pods = await workspace.cluster.list(kinds.Pod, namespace)
    policy = children["NetworkPolicy", "submarine"]["spec"]
    assert policy["ingress"] == [{"from": [{"podSelector": {}}]}]
    assert all(policy["podSelector"]["matchLabels"].items() <= p.labels.items() for p in pods)
    for pod in pods:
        for container in (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]):
            for variable in container.get("env", ()):
                if source := variable.get("valueFrom", {}).get("secretKeyRef"):
                    assert source["key"] in children["Secret", source["name"]]["data"]

    header, row = control_plane.kubectl("get", "sm", "-n", namespace).splitlines()
    shown = dict(zip(header.split(), row.split(), strict=True))
    assert (shown["STATE"], shown["READY"], shown["VERSION"]) == ("RUNNING", "True", "0.8.0")


async def test_the_server_has_only_the_rights_that_it_uses(workspace):
    await workspace.start(**LEAN)
    here = workspace.namespace

    async def may(verb, resource, group="", namespace=here):
        asked = {"verb": verb, "resource": resource, "group": group, "namespace": namespace}
        spec = {"user": f"system:serviceaccount:{here}:{SERVER}", "resourceAttributes": asked}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        review = await workspace.cluster.client.request("POST", path, {"spec": spec})
        return review["status"]["allowed"]

    await eventually(lambda: may("create", "tfjobs", "kubeflow.org"))
    assert await may("list", "pods")
    assert not await may("list", "pods", namespace="default")
    assert not await may("create", "pods")
    assert not await may("get", "secrets")
    assert not await may("patch", "deployments", "apps")
    assert not await may("create", "persistentvolumes", namespace="")
    assert not await may("create", "virtualservices", "networking.istio.io")


async def test_edits_reach_the_pods(workspace):
    await workspace.start()
    await workspace.edit(
        version="0.9.0",
        resources={"limits": {"memory": "1Gi"}},
        nodeSelector={"kubernetes.io/os": "linux"},
        tolerations=[{"key": "all", "operator": "Exists"}],
        taints=["dedicated=ml:NoExecute:30"],
        common={"image": {"busybox": "own/busybox", "mc": "own/mc", "pullSecrets": ["pull"]}},
        server={
            "replicas": 2,
            "resources": {"requests": {"cpu": 1}},
            "env": [{"name": "JDBC_USERNAME", "value": "other"}, {"name": "A", "value": "b"}],
        },
        database={"nodeSelector": {"kubernetes.io/hostname": "stand-in"}},
        tensorboard={"image": "own/tensorboard", "tolerations": [{"key": "own", "value": "x"}]},
        minio={"image": "own/minio"},
        networkPolicy=OFF,
    )
    assert (await workspace.ready()).status["availableServerReplicas"] == 2
    pods = {name: pod_of(w) for (_, name), w in (await workspace.children(*WORKLOADS)).items()}
    assert {pod["containers"][0]["image"] for pod in pods.values()} == {
        *(f"apache/submarine:{part}-0.9.0" for part in ("server", "database", "mlflow")),
        *("own/tensorboard", "own/minio"),
    }
    for name, pod in pods.items():
        own = {"requests": {"cpu": "1"}} if name == SERVER else {"limits": {"memory": "1Gi"}}
        containers = (*pod.get("initContainers", ()), *pod["containers"])
        assert all(container["resources"] == own for container in containers)
        assert len(pod["nodeSelector"]) == (2 if name == DATABASE else 1)
        keys = ["all", *["own"] * (name == "submarine-tensorboard"), "dedicated"]
        assert [toleration["key"] for toleration in pod["tolerations"]] == keys
        assert pod["tolerations"][-1]["tolerationSeconds"] == 30
        assert pod["imagePullSecrets"] == [{"name": "pull"}]
    assert [init["image"] for init in pods[SERVER]["initContainers"]] == ["own/busybox", "own/mc"]
    variables = variables_of(await workspace.get(kinds.Deployment, SERVER))
    assert (variables["JDBC_USERNAME"], variables["A"]) == ("other", "b")
    assert not await workspace.children(kinds.NetworkPolicy)


async def test_a_disabled_component_keeps_its_data_even_with_delete_claims(workspace):
    await workspace.start(storage={"deleteClaims": True})
    kept = await workspace.uids(PVC, kinds.Secret)
    await workspace.edit(**LEAN)
    await workspace.ready()
    left = await workspace.children(*WORKLOADS, kinds.Service)
    assert {name for _, name in left} == {SERVER, DATABASE}
    assert len(pod_of(left["Deployment", SERVER])["initContainers"]) == 1
    assert await workspace.uids(PVC, kinds.Secret) == kept
    for claim in (await workspace.children(PVC)).values():
        assert "deletionTimestamp" not in claim["metadata"]


async def test_children_are_repaired(workspace):
    await workspace.start(**LEAN)
    cluster, namespace = workspace.cluster, workspace.namespace
    before = await workspace.children()
    # Well under any backoff or resync, so it is the watch that brings each repair.
    soon = {"timeout": 5}
    for kind in (kinds.Service, kinds.RoleBinding, kinds.Deployment):
        await cluster.delete(kind, SERVER, namespace)
        await cluster.wait_for(kind, SERVER, namespace, **soon)
    await cluster.patch(kinds.Role, SERVER, namespace, {"rules": []})
    rules = before["Role", SERVER]["rules"]
    await cluster.wait_for(kinds.Role, SERVER, namespace, lambda r: r["rules"] == rules, **soon)
    await cluster.patch(kinds.StatefulSet, DATABASE, namespace, {"spec": {"replicas": 0}})
    await cluster.wait_for(
        kinds.StatefulSet, DATABASE, namespace, lambda s: s["spec"]["replicas"] == 1, **soon
    )
    await workspace.ready()


async def test_running_ends_when_a_pod_cannot_run(workspace):
    await workspace.start(**LEAN)
    await workspace.edit(database={"image": "unpullable"})
    await workspace.cluster.wait_for(
        Submarine, NAME, workspace.namespace, lambda s: s.status["availableDatabaseReplicas"] == 0
    )
    broken = await workspace.reports("DatabaseNotReady")
    assert broken.status["submarineState"]["state"] == "CREATING"
    await workspace.edit(database={"image": None})
    assert (await workspace.ready()).status["availableDatabaseReplicas"] == 1


async def test_a_claim_without_a_volume_is_named(workspace):
    await workspace.create(**LEAN, storage={"storageClassName": "none"}, nodeSelector={"a": "b"})
    waiting = await workspace.reports("ClaimNotBound")
    assert f"{DATABASE}-pvc" in waiting.condition("Ready")["message"]


async def test_an_unreadable_submarine_says_why_and_harms_nothing(workspace, operator):
    await workspace.start(**LEAN)
    before = await workspace.uids()
    # A no-break space gets past the API server's pattern, and not past Python's.
    await workspace.edit(server={"image": "pasted\N{NO-BREAK SPACE}"})
    found = await workspace.cluster.wait_for(
        Submarine, NAME, workspace.namespace, lambda s: s.condition("Stalled")
    )
    assert "spec.server.image" in found.condition("Stalled")["message"]
    assert await workspace.uids() == before
    assert "Traceback" not in operator.output


async def test_pods_that_are_refused_fail_the_workspace(workspace):
    strict = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    await workspace.cluster.patch(kinds.Namespace, workspace.namespace, "", strict)
    await workspace.create(**LEAN)
    assert "is forbidden" in await workspace.stalls("RolloutFailed")


async def test_credentials_are_generated_once_and_outlive_the_resource(new_workspace, operator):
    workspace, neighbour = await new_workspace(), await new_workspace()
    await neighbour.create(**LEAN)
    await workspace.start(**LEAN)
    await neighbour.ready()

    async def passwords(of):
        stored = await of.children(kinds.Secret)
        del stored["Secret", "submarine-serve-secret"]
        return {key: value for one in stored.values() for key, value in values_of(one).items()}

    first, claims = await passwords(workspace), await workspace.uids(PVC)
    assert len({*first.values(), *(await passwords(neighbour)).values()}) == 14
    assert all(value.isalnum() and value not in operator.output for value in first.values())
    assert len(first["TOKEN_KEY"]) >= 32

    before = await workspace.get(kinds.Deployment, SERVER)
    edit = {"stringData": {"TOKEN_KEY": "chosen" * 6}}
    await workspace.cluster.patch(kinds.Secret, f"{SERVER}-secret", workspace.namespace, edit)
    await workspace.cluster.wait_for(
        kinds.Deployment, SERVER, workspace.namespace, lambda d: d["spec"] != before["spec"]
    )
    await workspace.delete()
    await workspace.cluster.wait_gone(kinds.StatefulSet, DATABASE, workspace.namespace)
    await workspace.start("successor", **LEAN)
    assert await passwords(workspace) == first | edit["stringData"]
    assert await workspace.uids(PVC) == claims


async def test_minio_keys_from_the_spec_reach_every_user(workspace):
    await workspace.start()
    generated = values_of(await workspace.get(kinds.Secret, "submarine-minio-secret"))
    await workspace.edit(minio={"secretKey": "from-the-spec"})
    await workspace.ready()
    children = await workspace.children()
    assert values_of(children["Secret", "submarine-minio-secret"]) == {
        "MINIO_ACCESS_KEY": generated["MINIO_ACCESS_KEY"],
        "MINIO_SECRET_KEY": "from-the-spec",
    }
    served = values_of(children["Secret", "submarine-serve-secret"])
    assert served["RCLONE_CONFIG_S3_SECRET_ACCESS_KEY"] == "from-the-spec"
    for name, variable in {
        SERVER: "SUBMARINE_S3_SECRET_ACCESS_KEY",
        "submarine-mlflow": "AWS_SECRET_ACCESS_KEY",
        "submarine-minio": "MINIO_SECRET_KEY",
    }.items():
        workload = children["Deployment", name]
        assert variables_of(workload)[variable]["key"] == "MINIO_SECRET_KEY"
        assert workload["spec"]["template"]["metadata"]["annotations"]["leadline.dev/credentials"]
        assert workload["metadata"]["generation"] == 2


async def test_a_named_secret_is_waited_for_and_used(workspace):
    await workspace.create(**LEAN, database={"mysqlRootPasswordSecret": "root"})
    message = (await workspace.reports("DependencyNotReady")).condition("Ready")["message"]
    assert f"kubectl create secret generic root -n {workspace.namespace} --from-literal" in message
    await workspace.cluster.apply(secret("root", MYSQL_ROOT_PASSWORD="abc\n"), workspace.namespace)
    assert "line break" in await workspace.stalls("InvalidSecret")
    await workspace.cluster.apply(secret("root", MYSQL_ROOT_PASSWORD="abc"), workspace.namespace)
    await workspace.edit(version="0.8.1")
    await workspace.ready()
    database = await workspace.get(kinds.StatefulSet, DATABASE)
    assert variables_of(database)["MYSQL_ROOT_PASSWORD"]["name"] == "root"
    assert ("Secret", "root") not in await workspace.children(kinds.Secret)


async def test_a_second_submarine_waits_for_the_first(workspace):
    await workspace.create("first", **LEAN)
    await workspace.reports("Succeeded", "first")
    # Its name sorts first, and it may be as old to the second.
    await workspace.create("a-second", **LEAN, version="0.9.0")
    assert "'first'" in await workspace.stalls("NamespaceTaken", "a-second")
    claims = await workspace.uids(PVC)
    await workspace.delete("first")
    successor = await workspace.ready("a-second")
    assert "waitingFor" not in successor.status
    assert await workspace.uids(PVC) == claims
    server = await workspace.get(kinds.Deployment, SERVER)
    assert server["metadata"]["ownerReferences"][0]["uid"] == successor.uid
    assert pod_of(server)["containers"][0]["image"].endswith("0.9.0")


async def test_of_submarines_made_together_one_gets_everything(workspace):
    for name in "cba":
        await workspace.create(name, **LEAN)

    async def settled():
        found = await workspace.cluster.list(Submarine, workspace.namespace)
        reasons = sorted(one.condition("Ready")["reason"] for one in found)
        return reasons == ["NamespaceTaken", "NamespaceTaken", "Succeeded"]

    await eventually(settled)
    children = (await workspace.children()).values()
    assert len({child.labels["leadline.dev/owner"] for child in children}) == 1


async def test_foreign_objects_are_left_alone_until_handed_over(workspace):
    cluster, namespace = workspace.cluster, workspace.namespace
    claim = {
        "apiVersion": "v1",
        "kind": PVC.name,
        "metadata": {"name": f"{DATABASE}-pvc"},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": "standard",
            "resources": {"requests": {"storage": "1Gi"}},
        },
    }
    claim = await cluster.create(claim, namespace)
    theirs = await cluster.create(secret(f"{DATABASE}-secret", MYSQL_ROOT_PASSWORD="x"), namespace)
    await workspace.create(**LEAN)
    assert f'"{claim.name}" already exists' in await workspace.stalls("ErrResourceExists")
    assert (await workspace.events("ErrResourceExists"))[0]["type"] == "Warning"
    assert await workspace.get(kinds.Secret, theirs.name) == theirs
    assert not await workspace.children()

    adopt = {"metadata": {"annotations": {"leadline.dev/adopt": NAME}}}
    await cluster.patch(PVC, claim.name, namespace, adopt)
    await cluster.patch(kinds.Secret, theirs.name, namespace, adopt)
    await workspace.ready()
    assert (await workspace.get(PVC, claim.name)).uid == claim.uid
    assert (await workspace.get(kinds.Secret, theirs.name))["data"] == theirs["data"]


async def test_no_database_starts_beside_an_older_operators(workspace):
    labels = {"app": DATABASE}
    template = {
        "metadata": {"labels": labels},
        "spec": {"containers": [{"name": "a", "image": "a"}]},
    }
    older = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": DATABASE},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    }
    await workspace.cluster.create(older, workspace.namespace)
    await workspace.create(**LEAN)
    assert "second database server" in await workspace.stalls("ErrResourceExists")
    assert not await workspace.children(kinds.StatefulSet)


async def test_nothing_is_routed_or_put_on_a_host_unless_allowed(workspace):
    await workspace.create(**LEAN, storage={"storageType": "host", "hostPath": "/etc"})
    assert "--submarine-host-path" in await workspace.stalls("StorageNotAllowed")
    assert not await workspace.children()
    await workspace.edit(storage=None, ingress={"host": "ml.example.com"})
    assert "--submarine-ingress-domain" in await workspace.stalls("HostNotAllowed")
    assert not await workspace.children(kinds.Ingress)


async def test_the_api_server_refuses_a_mistake_with_one_message(operator, cluster, namespace):
    mistakes = [
        ({"database": {"storageSize": "1GB"}}, "such as 10Gi"),
        ({"minio": {"storageSize": "0"}}, "such as 10Gi"),
        ({"mlflow": {"storageSize": "-1Gi"}}, "such as 10Gi"),
        ({"database": {"replicas": 2}}, "two database servers"),
        ({"server": {"replicas": 0}}, "greater than or equal to 1"),
        ({"storage": {"storageType": "s3"}}, '"host", "nfs"'),
        ({"storage": {"storageType": ""}}, '"host", "nfs"'),
        ({"storage": {"storageType": "host"}}, "needs hostPath"),
        ({"storage": {"storageType": "nfs", "nfsPath": "/"}}, "needs nfsIP"),
        ({"storage": {"hostPath": "/srv"}}, "needs storageType"),
        ({"taints": ["dedicated"]}, "spec.taints[0]"),
        ({"version": "0.8 "}, "spec.version"),
        ({"resources": {"limits": {"memory": "1GB"}}}, "spec.resources.limits.memory"),
    ]
    for spec, hint in mistakes:
        with pytest.raises(ApiError) as refusal:
            await cluster.create(submarine(**spec), namespace)
        assert hint in str(refusal.value), spec
        assert str(refusal.value).count('Invalid value: "') <= 1, spec


def _samples():
    if folder := os.environ.get("LEADLINE_TEST_MANIFESTS"):
        paths = sorted(Path(folder).glob("submarine-*.yaml"))
        return [yaml.safe_load(path.read_bytes()) for path in paths]
    return list(yaml.safe_load_all(Path(__file__).with_name("releases.yaml").read_bytes()))


async def test_the_manifests_of_every_release_apply(new_workspace, control_plane):
    samples, started = _samples(), []
    assert len(samples) == 4
    for sample in samples:
        workspace = await new_workspace()
        started.append((workspace, sample["metadata"]["name"], "storage" in sample["spec"]))
        root = secret("root-pass-secret", MYSQL_ROOT_PASSWORD="chosen")
        await workspace.cluster.create(root, workspace.namespace)
        sample["apiVersion"] = sample["apiVersion"].replace(".k8s.io", ".apache.org")
        # kubectl refuses a field that the CRD lacks.
        control_plane.kubectl("apply", "-n", workspace.namespace, "-f-", input=yaml.dump(sample))
    for workspace, name, on_host in started:
        await workspace.reports("StorageNotAllowed" if on_host else "Succeeded", name)
