"""OLM's objects, against its CRDs. OLM itself does not run: the tests write its statuses."""

from pathlib import Path

import anyio
import pytest
import yaml

from controller.install.olm import CSV, OPERATOR_GROUP, SUBSCRIPTION
from controller.kube import kinds
from controller.settings import load_settings
from controller.testing import Cluster, ControlPlane
from controller.version import __version__
from tests.foreign import foreign_crd, minimal_crd
from tests.install.support import attempt, environment_of, leadline, of_kind, succeed
from tests.install.test_flags import NODE_SELECTOR, POD_FLAGS, RESOURCES, TOLERATIONS, VARIABLES

CONFIG = {
    "tolerations": TOLERATIONS,
    "nodeSelector": NODE_SELECTOR,
    "resources": RESOURCES,
    "env": [{"name": name, "value": value} for name, value in VARIABLES.items()],
}


@pytest.fixture(scope="module")
def control_plane():
    crds = [
        foreign_crd(f"{k.group}_{k.plural}.yaml", k.group, k.name, k.plural, (k.version,))
        for k in (SUBSCRIPTION, CSV, OPERATOR_GROUP)
    ]
    crds.append(minimal_crd("packages.operators.coreos.com", "PackageManifest", "packagemanifests"))

    async def prepare():
        async with Cluster(plane) as cluster:
            await cluster.install_crds(crds)

    with ControlPlane(controller_manager=False) as plane:
        anyio.run(prepare)
        yield plane


def manifest(kind, name, **fields):
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name}, **fields}


async def pretend_installed(cluster, namespace, name, phase):
    spec = {"displayName": name, "install": {"strategy": "deployment"}}
    await cluster.apply(manifest(CSV, name, spec=spec), namespace)
    await cluster.patch_status(CSV, name, namespace, {"phase": phase, "message": "as OLM says"})


def test_printing_needs_no_cluster():
    flags = ("--olm-channel", "fast", "--olm-starting-csv", "leadline.v1", *POD_FLAGS)
    group, subscription = leadline("install", "-o", "yaml", "-n", "ops", *flags).manifests
    assert (group["metadata"]["namespace"], group["spec"]) == ("ops", {"targetNamespaces": ["ops"]})
    assert subscription["spec"] == {
        "name": "leadline",
        "channel": "fast",
        "source": "operatorhubio-catalog",
        "sourceNamespace": "olm",
        "startingCSV": "leadline.v1",
        "installPlanApproval": "Automatic",
        "config": CONFIG,
    }
    [subscription] = leadline("install", "-o", "yaml", "--olm", "--global").manifests
    assert subscription["metadata"]["namespace"] == "operators"


@pytest.mark.parametrize(
    "flag",
    [
        *("--operator-image=x:1", "--operator-image-pull-policy=Never", "--monitoring"),
        *("--monitoring-port=1", "--health-port=2", "--enable=yurtingress", "--cluster-setup"),
        *("--namespace-selector=a", "--set=workers=1", "--app=x.py", "--release=x"),
    ],
)
def test_what_olm_cannot_carry_is_refused(flag):
    result = leadline("install", "--olm", flag)
    assert result.status == 2
    assert f"OLM cannot carry {flag.partition('=')[0]}:" in result.err


async def test_subscribe_update_wait_and_uninstall(cluster, namespace):
    team = await cluster.new_namespace("team")
    await succeed("install", "-n", namespace, "--olm", "--olm-channel", "fast")
    added = {"config": {"annotations": {"a": "b"}}, "installPlanApproval": "Manual"}
    await cluster.patch(SUBSCRIPTION, "leadline", namespace, {"spec": added})

    flags = ("-n", namespace, "--olm", "--watch-namespaces", f"~,{team}", *POD_FLAGS)
    await succeed("install", *flags)
    spec = (await cluster.get(SUBSCRIPTION, "leadline", namespace))["spec"]
    assert spec["config"] == CONFIG | added["config"]
    assert (spec["channel"], spec["installPlanApproval"]) == ("fast", "Manual")
    [group] = await cluster.list(OPERATOR_GROUP, namespace)
    assert group["spec"]["targetNamespaces"] == sorted([namespace, team])

    waiting = ("install", *flags, "--wait", "--timeout=0.1")
    assert "OLM has installed nothing" in (await attempt(*waiting)).err
    status = {"installedCSV": "leadline.v1", "lastUpdated": "2026-01-01T00:00:00Z"}
    await cluster.patch_status(SUBSCRIPTION, "leadline", namespace, status)
    await pretend_installed(cluster, namespace, "leadline.v1", "Failed")
    await pretend_installed(cluster, namespace, "leadline-other.v1", "Succeeded")
    assert "leadline.v1 failed: as OLM says" in (await attempt(*waiting)).err
    await pretend_installed(cluster, namespace, "leadline.v1", "Succeeded")
    await succeed(*waiting)

    await succeed("uninstall", "-n", namespace)
    assert [csv.name for csv in await cluster.list(CSV, namespace)] == ["leadline-other.v1"]
    assert await cluster.list(SUBSCRIPTION, namespace) == []
    assert await cluster.list(OPERATOR_GROUP, namespace) == []


async def test_a_global_subscription_uses_the_group_that_is_there(cluster, namespace):
    await cluster.create(manifest(OPERATOR_GROUP, "global-operators", spec={}), namespace)
    result = await attempt("install", "-n", namespace, "--olm")
    assert f"global-operators in {namespace} targets every namespace" in result.err
    assert await cluster.list(SUBSCRIPTION, namespace) == []

    # Rights in that one namespace are enough.
    rule = {"apiGroups": [SUBSCRIPTION.group, "apps", ""], "resources": ["*"], "verbs": ["*"]}
    await cluster.grant("subscriber", [rule], namespace)
    flags = ("--global", "--olm-global-namespace", namespace)
    as_user = ("--kubeconfig", cluster.control_plane.kubeconfig_for("subscriber"))
    await succeed("install", *flags, *as_user)
    status = {"installedCSV": "leadline.v1", "lastUpdated": "2026-01-01T00:00:00Z"}
    await cluster.patch_status(SUBSCRIPTION, "leadline", namespace, status)
    await pretend_installed(cluster, namespace, "leadline.v1", "Succeeded")

    await succeed("uninstall", *flags)
    assert await cluster.list(CSV, namespace) == []
    assert [group.name for group in await cluster.list(OPERATOR_GROUP, namespace)] == [
        "global-operators"
    ]


async def test_a_missing_right_is_named_and_nothing_falls_back(cluster, namespace):
    rule = {"apiGroups": [SUBSCRIPTION.group], "resources": ["*"], "verbs": ["list", "get"]}
    await cluster.grant("reader", [rule], namespace)
    kubeconfig = cluster.control_plane.kubeconfig_for("reader", namespace=namespace)
    result = await attempt("install", "--olm", "--kubeconfig", kubeconfig)
    assert result.status == 1
    assert f"may not create subscriptions.operators.coreos.com in {namespace}" in result.err


async def test_olm_is_chosen_only_when_a_catalog_has_the_package(cluster, namespace):
    await succeed("install", "-n", namespace)
    assert await cluster.get(kinds.Deployment, "leadline", namespace)
    assert await cluster.list(SUBSCRIPTION, namespace) == []
    assert "overlaps" in (await attempt("install", "-n", namespace, "--olm")).err
    await succeed("uninstall", "-n", namespace)
    assert await cluster.get(kinds.Deployment, "leadline", namespace) is None

    package = {"apiVersion": "packages.operators.coreos.com/v1", "kind": "PackageManifest"}
    await cluster.create(package | {"metadata": {"name": "leadline"}}, namespace)
    status = {"catalogSource": "ours", "catalogSourceNamespace": "c", "defaultChannel": "beta"}
    await cluster.patch_status(await cluster.kind_of(package), "leadline", namespace, status)
    assert "--olm=false" in (await attempt("install", "-n", namespace, "--monitoring-port=1")).err
    await succeed("install", "-n", namespace)
    spec = (await cluster.get(SUBSCRIPTION, "leadline", namespace))["spec"]
    assert (spec["source"], spec["sourceNamespace"], spec["channel"]) == ("ours", "c", "beta")
    assert await cluster.get(kinds.Deployment, "leadline", namespace) is None


async def test_the_bundle(cluster, namespace):
    flags = ("--enable", "submarine,pod-admission", "--operator-image", "example.com/leadline:1")
    await succeed("install", "--olm-bundle", "bundle", *flags)
    files = sorted(Path("bundle/manifests").iterdir())
    manifests = [yaml.safe_load(file.read_bytes()) for file in files]
    assert sorted(m["kind"] for m in manifests) == [CSV.name, "CustomResourceDefinition"]
    [csv], [crd] = of_kind(manifests, CSV.name), of_kind(manifests, "CustomResourceDefinition")
    strictly = ("create", "--dry-run=server", "--validate=strict", "-n", namespace, "-f", "-")
    cluster.control_plane.kubectl(*strictly, input=yaml.safe_dump(csv))

    spec = csv["spec"]
    assert csv["metadata"]["name"] == f"leadline.v{__version__}"
    assert [owned["name"] for owned in spec["customresourcedefinitions"]["owned"]] == [
        crd["metadata"]["name"]
    ]
    assert {hook["webhookPath"] for hook in spec["webhookdefinitions"]} >= {"/mutate"}
    strategy = spec["install"]["spec"]
    granted = [*strategy["permissions"], *strategy["clusterPermissions"]]
    resources = {r for grant in granted for rule in grant["rules"] for r in rule["resources"]}
    assert "submarines" in resources
    assert not any("webhookconfigurations" in resource for resource in resources)

    [deployment] = strategy["deployments"]
    as_olm_would = manifest(kinds.Deployment, deployment["name"], spec=deployment["spec"])
    cluster.control_plane.kubectl(*strictly, input=yaml.safe_dump(as_olm_would))
    pod = deployment["spec"]["template"]["spec"]
    targets = {"fieldRef": {"fieldPath": "metadata.annotations['olm.targetNamespaces']"}}
    assert {"name": "OLM_TARGET_NAMESPACES", "valueFrom": targets} in pod["containers"][0]["env"]
    settings = load_settings({}, environment_of(pod) | {"OLM_TARGET_NAMESPACES": ""})
    assert settings.namespaces == ("*",)
    assert settings.webhook_cert_dir == "/tmp/k8s-webhook-server/serving-certs"

    annotations = yaml.safe_load(Path("bundle/metadata/annotations.yaml").read_bytes())
    assert len(annotations["annotations"]) == 6
    for key, value in annotations["annotations"].items():
        assert f"LABEL {key}={value}\n" in Path("bundle/bundle.Dockerfile").read_text()
    assert not any("chosen-by-olm" in file.read_text() for file in files)
    assert "not an empty folder" in (await attempt("install", "--olm-bundle", "bundle")).err


def test_a_bundle_with_a_cluster_scoped_kind_installs_only_globally():
    result = leadline("install", "--olm-bundle", "bundle", "--enable", "yurtingress")
    assert "cannot grant rights in default alone" in result.err
    [file] = Path("bundle/manifests").glob("*.clusterserviceversion.yaml")
    spec = yaml.safe_load(file.read_bytes())["spec"]
    assert [mode["type"] for mode in spec["installModes"] if mode["supported"]] == ["AllNamespaces"]
    [granted] = spec["install"]["spec"]["clusterPermissions"]
    assert any("events" in rule["resources"] for rule in granted["rules"])
