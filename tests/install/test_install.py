"""`leadline install` and the chart, on a real API server."""

import shutil

import pytest
import yaml

from controller.bundled import CHART, EXAMPLES
from controller.kube import kinds
from controller.kube.kind import Kind
from controller.testing import eventually, free_port
from controller.testing.control_plane import ADMIN
from tests.foreign import foreign_crd, minimal_crd
from tests.install.support import (
    VAULTS,
    attempt,
    helm,
    of_kind,
    pod_of,
    run_as_deployed,
    succeed,
    template,
)
from tests.install.test_chart import EVERYTHING
from tests.install.test_flags import POD_FLAGS, TOLERATIONS

CRD = kinds.CustomResourceDefinition
SUBMARINES = "submarines.submarine.apache.org"
SUBMARINE = Kind("submarine.apache.org/v1", "Submarine")
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
WIDGETS = ("--app", EXAMPLES / "widget.py", "--operator-image", "widgets:1")


def submarine():
    return yaml.safe_load((EXAMPLES / "submarine.yaml").read_bytes())


def real_writes(cluster, mark, user=ADMIN):
    writes = cluster.control_plane.audit.writes(mark, user=user)
    return [write for write in writes if "dryRun" not in write.uri]


async def refused(cluster, *arguments):
    """Run an install that must fail and write nothing, and return its message."""
    mark = cluster.control_plane.audit.mark()
    result = await attempt("install", *arguments)
    assert result.status != 0
    assert real_writes(cluster, mark) == []
    return result.err


@pytest.mark.parametrize(
    ("scope", "helm_version"), [("own", "4"), ("list", "3"), ("global", "4"), ("selector", "3")]
)
async def test_the_charts_rights_take_a_submarine_to_ready(
    scope, helm_version, cluster, install, run_operator, use_helm
):
    use_helm(helm_version)
    home = await cluster.new_namespace("ops", RESTRICTED if scope != "own" else {})
    team = home if scope == "own" else await cluster.new_namespace("team", {"served": home})
    flags = {
        "own": [],
        "list": ["--watch-namespaces", team],
        "global": ["--global"],
        "selector": ["--namespace-selector", f"served={home}"],
    }
    await install(home, *flags[scope], "--wait", "--timeout=30s")
    mark = cluster.control_plane.audit.mark()
    await run_as_deployed(cluster, run_operator, home)

    created = await cluster.create(submarine(), team)
    await cluster.wait_ready(SUBMARINE, created.name, team)
    user = f"system:serviceaccount:{home}:leadline"
    assert cluster.control_plane.audit.writes(mark, user=user)
    assert cluster.control_plane.audit.requests(mark, user=user, code=403) == []


async def test_a_second_install_is_an_upgrade_and_helm_can_go_on(cluster, install, tmp_path):
    home = f"{await cluster.new_namespace()}-new"
    result = await install(home)
    assert "docker build" in result.err
    assert result.out == ""
    await install(home, *POD_FLAGS, "--health-port=9000")
    pod = pod_of([await cluster.get(kinds.Deployment, "leadline", home)])
    assert pod["tolerations"] == TOLERATIONS

    newer = shutil.copytree(CHART, tmp_path / "chart")
    file = newer / "generated" / "submarine-crds.yaml"
    profile = yaml.safe_load(file.read_bytes())
    profile["crds"][0]["spec"]["names"]["shortNames"] = ["newer"]
    file.write_text(yaml.safe_dump(profile))
    upgrade = helm("upgrade", "leadline", newer, "-n", home, "--reuse-values", "--set=shards=2")
    assert upgrade.status == 0, upgrade.err
    assert (
        pod_of([await cluster.get(kinds.Deployment, "leadline", home)])["tolerations"]
        == TOLERATIONS
    )
    assert (await cluster.get(CRD, SUBMARINES))["spec"]["names"]["shortNames"] == ["newer"]


@pytest.mark.parametrize("helm_version", "34")
async def test_an_upgrade_keeps_the_certificates_that_the_operator_made(
    helm_version, cluster, install, namespace, run_operator, use_helm
):
    use_helm(helm_version)
    port = free_port()
    flags = ("--enable=pod-admission", f"--set=webhook.url=https://127.0.0.1:{port}")
    await install(namespace, *flags)
    mark = cluster.control_plane.audit.mark()
    await run_as_deployed(
        cluster, run_operator, namespace, env={"LEADLINE_WEBHOOK_PORT": str(port)}
    )

    async def is_admitted(where):
        pod = {"metadata": {"name": "p"}, "spec": {"containers": [{"name": "c", "image": "i"}]}}
        path, query = kinds.Pod.path(where), {"dryRun": "All"}
        answer = await cluster.client.request("POST", path, pod, query=query)
        return answer["spec"]["schedulerName"] == "yunikorn"

    async def certificates():
        name = f"pod-admission.leadline.{namespace}"
        hooks = (await cluster.get(kinds.MutatingWebhookConfiguration, name))["webhooks"]
        secret = await cluster.get(kinds.Secret, "leadline-webhook-ca", namespace)
        return secret["data"], [hook["clientConfig"]["caBundle"] for hook in hooks]

    await eventually(lambda: is_admitted(namespace))
    assert not await is_admitted("default")
    before = await certificates()
    await install(namespace, *flags, "--set=webhook.timeoutSeconds=3")
    assert await certificates() == before
    user = f"system:serviceaccount:{namespace}:leadline"
    assert cluster.control_plane.audit.requests(mark, user=user, code=403) == []


async def test_separate_scopes_share_a_cluster_and_overlapping_ones_are_refused(cluster, install):
    first, second, third = [await cluster.new_namespace("ops") for _ in range(3)]
    team = await cluster.new_namespace("team", {"tier": "gold"})
    await install(first, "--watch-namespaces", f"~,{team}")
    result = await install(second, "--namespace-selector", "tier=silver")
    assert f"left to the release 'leadline' in {first}" in result.err
    crd = await cluster.get(CRD, SUBMARINES)
    assert crd.annotations["meta.helm.sh/release-namespace"] == first

    for flags, other, where in [
        (["--watch-namespaces", team], first, team),
        (["--namespace-selector", "tier in (gold)"], first, team),
        (["--namespace-selector", "tier!=gold,zone"], second, "namespaces that match both"),
    ]:
        message = await refused(cluster, "-n", third, *flags)
        assert f"'leadline' in {other}, which already runs submarine in {where}" in message
    assert "overlaps" in await refused(cluster, "-n", third, "--global", "--force")
    await install(third, *WIDGETS, "--global", release="widgets")


async def test_what_cannot_succeed_leaves_the_cluster_untouched(cluster, namespace):
    new = f"{namespace}-new"
    assert "kubectl create namespace absent" in await refused(
        cluster, "-n", new, "--watch-namespaces", "absent"
    )
    assert "topologyKey" in await refused(
        cluster, "-n", new, "--set", "topologySpreadConstraints[0].maxSkew=1"
    )
    unknown = (
        "extraObjects[0].apiVersion=x.io/v1,extraObjects[0].kind=X,extraObjects[0].metadata.name=x"
    )
    assert "does not serve X" in await refused(cluster, "-n", new, "--set", unknown)
    assert "OLM is not installed" in await refused(cluster, "-n", new, "--olm")


async def test_a_foreign_crd_is_replaced_only_by_force(cluster, install, namespace):
    flags = ("--app", VAULTS, "--operator-image", "vaults:1")
    foreign = minimal_crd("install.example.com", "Vault", "vaults")
    await cluster.apply(foreign)
    assert "is not Leadline's" in await refused(cluster, "-n", namespace, *flags)
    await install(namespace, *flags, "--force", release="vaults")
    crd = await cluster.get(CRD, foreign["metadata"]["name"])
    assert "spec" in crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    await succeed("uninstall", "-n", namespace, "--release", "vaults", "--delete-crds")


async def test_wait_fails_in_time_and_says_why(cluster, install, namespace):
    await install(namespace, "--operator-image", "unpullable")
    flags = ("-n", namespace, "--operator-image", "unpullable", "--wait", "--timeout", "0.5")
    result = await attempt("install", *flags)
    assert result.status == 1
    assert "after 0.5 s, the Deployment leadline is not ready" in result.err
    assert "unpullable" in result.err


async def test_a_namespaces_owner_installs_after_cluster_setup(cluster, install, namespace):
    everything = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
    await cluster.grant("owner", [everything], namespace)
    as_owner = ("--kubeconfig", cluster.control_plane.kubeconfig_for("owner", namespace=namespace))
    flags = ("--app", VAULTS, "--operator-image", "vaults:1")
    assert "--cluster-setup" in (await attempt("install", *as_owner, *flags)).err

    await install(namespace, *flags, "--cluster-setup", release="vaults-crds")
    assert await cluster.list(kinds.Deployment, namespace) == []
    await succeed("install", *as_owner, *flags)
    assert await cluster.get(kinds.Deployment, "vaults", namespace)
    await succeed("uninstall", *as_owner, "--app", VAULTS)
    assert await cluster.list(kinds.Deployment, namespace) == []
    await succeed("uninstall", "-n", namespace, "--app", VAULTS, "--cluster-setup", "--delete-crds")
    assert await cluster.get(CRD, "vaults.install.example.com") is None


async def test_every_object_is_valid_and_goes_with_the_release(cluster, namespace):
    prometheus = ("PodMonitor", "ServiceMonitor", "PrometheusRule")
    groups = {"monitoring.coreos.com": prometheus, "cert-manager.io": ("Issuer", "Certificate")}
    for group, names in groups.items():
        for name in names:
            plural = f"{name.lower()}s"
            await cluster.apply(foreign_crd(f"{group}_{plural}.yaml", group, name, plural))
            await cluster.wait_for(
                CRD,
                f"{plural}.{group}",
                predicate=lambda crd: crd.condition("Established")["status"] == "True",
            )
    values = EVERYTHING | {"crds": {"enabled": False}, "watchNamespaces": ["~"]}
    rendered = template(values, namespace=namespace)
    pod_monitor = template({"monitoring": {"enabled": True}}, namespace=namespace).manifests
    kubectl = cluster.control_plane.kubectl
    strictly = ("apply", "--server-side", "--validate=strict", "--warnings-as-errors", "-f", "-")
    kubectl(
        *strictly, "--dry-run=server", input=yaml.safe_dump_all(of_kind(pod_monitor, "PodMonitor"))
    )
    kubectl(*strictly, input=rendered.out)

    await succeed("uninstall", "-n", namespace)
    assert kubectl("get", "--ignore-not-found", "-o", "name", "-f", "-", input=rendered.out) == ""
