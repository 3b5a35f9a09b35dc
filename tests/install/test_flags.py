"""`leadline install` with no cluster: its flags, `-o` and `--save`."""

import json
from pathlib import Path

import pytest

from controller.install.flags import FLAGS, SAVED_FILE, load_saved, parse_flags, save
from tests.install.support import VAULTS, environment_of, leadline, of_kind, pod_of

POD_FLAGS = [
    *("--toleration", "gpu=a100:NoSchedule"),
    *("--toleration", "down:NoExecute:0"),
    *("--toleration", "far:NoExecute:9223372036854775807"),
    *("--node-selector", "zone=a", "--node-selector", "zone=007"),
    *("--node-selector", "node-role.kubernetes.io/infra="),
    *("--operator-resources", "limits.memory=64Mi", "--operator-resources", "requests.cpu=1"),
    *("--operator-env-vars", "LEADLINE_LOG_LEVEL=debug"),
    *("--operator-env-vars", "ODD=a=b,c: {{ .Release }}\n# \u2028 😀"),
    *("--operator-env-vars", "ANSWER=no", "--operator-env-vars", "SHORT=y"),
    *("--operator-env-vars", "SIGN==", "--operator-env-vars", "POWER=1e3"),
]
TOLERATIONS = [
    {"key": "gpu", "operator": "Equal", "value": "a100", "effect": "NoSchedule"},
    {"key": "down", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0},
    {"key": "far", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 2**63 - 1},
]
NODE_SELECTOR = {"zone": "007", "node-role.kubernetes.io/infra": ""}
RESOURCES = {"limits": {"memory": "64Mi"}, "requests": {"cpu": "1"}}
VARIABLES = {
    "LEADLINE_LOG_LEVEL": "debug",
    "ODD": "a=b,c: {{ .Release }}\n# \u2028 😀",
    "ANSWER": "no",
    "SHORT": "y",
    "SIGN": "=",
    "POWER": "1e3",
}


def test_every_flag_reaches_the_pod():
    result = leadline(
        *("install", "-o", "yaml", "-n", "ops", *POD_FLAGS),
        *("--operator-image", "registry.example.com:5000/team/leadline:1.10"),
        *("--operator-image-pull-policy", "Always", "--monitoring-port", "9090"),
        *("--health-port", "9091", "--enable", "submarine,pod-admission", "--monitoring"),
    )
    manifests = result.manifests
    assert result.err == ""
    pod = pod_of(manifests)
    [container] = pod["containers"]
    assert (pod["tolerations"], pod["nodeSelector"]) == (TOLERATIONS, NODE_SELECTOR)
    assert container["resources"] == RESOURCES
    assert container["image"] == "registry.example.com:5000/team/leadline:1.10"
    assert container["imagePullPolicy"] == "Always"
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert ports == {"metrics": 9090, "health": 9091, "webhook": 9443}
    expected = VARIABLES | {
        "METRICS_PORT": "9090",
        "LEADLINE_HEALTH_PORT": "9091",
        "LEADLINE_ENABLE": "submarine,pod-admission",
        "WATCH_NAMESPACE": "ops",
    }
    assert expected.items() <= environment_of(pod).items()
    assert of_kind(manifests, "PodMonitor")
    unplaced = {m["kind"] for m in manifests if m["metadata"].get("namespace") != "ops"}
    assert all(k.startswith(("Cluster", "Custom")) or "Webhook" in k for k in unplaced)


def test_the_default_scope_is_the_own_namespace():
    manifests = leadline("install", "-o", "yaml").manifests
    assert environment_of(pod_of(manifests))["WATCH_NAMESPACE"] == "default"
    assert not of_kind(manifests, "ClusterRole", "ClusterRoleBinding")


def test_global_gives_cluster_rights_to_the_right_subject():
    printed = json.loads(leadline("install", "--global", "-n", "ops", "-o", "json").out)
    assert printed["kind"] == "List"
    [role] = of_kind(printed["items"], "ClusterRole")
    [binding] = of_kind(printed["items"], "ClusterRoleBinding")
    assert any("submarines" in rule["resources"] for rule in role["rules"])
    assert (binding["roleRef"]["kind"], binding["roleRef"]["name"]) == (
        "ClusterRole",
        role["metadata"]["name"],
    )
    assert binding["subjects"] == [
        {"kind": "ServiceAccount", "name": "leadline", "namespace": "ops"}
    ]
    assert environment_of(pod_of(printed["items"]))["WATCH_NAMESPACE"] == "*"


def test_cluster_setup_has_no_operator():
    manifests = leadline("install", "--cluster-setup", "-o", "yaml").manifests
    assert {m["kind"] for m in manifests} == {"CustomResourceDefinition", "ClusterRole"}


def test_flags_win_over_a_values_file_which_wins_over_the_defaults():
    Path("v.yaml").write_text("watchNamespaces: [a]\nhealth: {port: 1}\nworkers: 2\n")
    flags = ("-f", "v.yaml", "--health-port", "2", "--set", "workers=3")
    variables = environment_of(pod_of(leadline("install", "-o", "yaml", *flags).manifests))
    names = ("WATCH_NAMESPACE", "LEADLINE_HEALTH_PORT", "LEADLINE_WORKERS")
    assert [variables[name] for name in names] == ["a", "2", "3"]


def test_an_own_operator_goes_through_the_same_chart():
    flags = ("--app", VAULTS, "--operator-image", "vaults:1", "-n", "ops")
    manifests = leadline("install", "-o", "yaml", *flags).manifests
    [deployment] = of_kind(manifests, "Deployment")
    [crd] = of_kind(manifests, "CustomResourceDefinition")
    [role] = of_kind(manifests, "Role")
    assert deployment["metadata"]["name"] == "vaults"
    assert pod_of(manifests)["containers"][0]["args"] == ["run", "vaults.py"]
    assert crd["metadata"]["name"] == "vaults.install.example.com"
    resources = {resource for rule in role["rules"] for resource in rule["resources"]}
    assert {"vaults", "secrets", "leases"} <= resources
    assert "submarines" not in resources


@pytest.mark.parametrize("path", [[], ["--olm"]], ids=["helm", "olm"])
@pytest.mark.parametrize(
    ("flag", "entry"),
    [
        ("--toleration", "k:NoSchedule:30"),
        ("--toleration", "a:NoSchedule,b:NoSchedule"),
        ("--node-selector", "zone"),
        ("--node-selector", "zone=a/b"),
        ("--operator-resources", "limits.memory=256MB"),
        ("--operator-resources", "limit.cpu=1"),
        ("--operator-resources", "limits.cpu=-1"),
        ("--operator-env-vars", "1X=y"),
        ("--operator-env-vars", "X"),
        ("--operator-image", "Leadline:1"),
        ("--operator-image-pull-policy", "always"),
        ("--monitoring-port", "65536"),
        ("--namespace", "Team"),
        ("--enable", "submarin"),
        ("--timeout", "soon"),
    ],
)
def test_a_bad_entry_is_quoted_before_any_cluster_is_looked_for(flag, entry, path):
    result = leadline("install", *path, "--toleration", "fine:NoSchedule", f"{flag}={entry}")
    assert (result.status, result.out) == (2, "")
    assert f"{flag}: {entry!r}" in result.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--global --watch-namespaces a", "both choose the scope"),
        ("--watch-namespaces ,", "the list is empty"),
        ("--operator-resources requests.cpu=1.5 --operator-resources limits.cpu=900m", "more than"),
        ("--health-port 8080", "must differ"),
        ("--operator-env-vars WATCH_NAMESPACE=*", "watchNamespaces"),
        (f"--app {VAULTS}", "--operator-image"),
        ("--app-in-image x.py", "need --app"),
        ("--olm=false --olm-channel fast", "--olm-channel cannot go with"),
        ("--values missing.yaml", "missing.yaml"),
    ],
)
def test_contradictions_are_refused(flags, message):
    result = leadline("install", "-o", "yaml", *flags.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_every_flag_survives_the_file():
    samples = ["false", "pod-admission", "Never", "007", "k=1:NoSchedule", "limits.cpu=1", "a=no"]

    def is_valid(name, text):
        try:
            FLAGS[name].metadata["parse"](text)
        except ValueError:
            return False
        return True

    given = {name: [next(t for t in samples if is_valid(name, t))] for name in FLAGS}
    save(given, SAVED_FILE)
    assert load_saved(SAVED_FILE) == given
    assert parse_flags(load_saved(SAVED_FILE)).olm is False
    assert SAVED_FILE.stat().st_mode & 0o077 == 0


def test_saved_flags_give_the_same_install_and_yield_to_given_ones():
    first = leadline("install", "-o", "yaml", "--save", "--watch-namespaces", "a,b", *POD_FLAGS)
    again = leadline("install", "-o", "yaml")
    assert again.manifests == first.manifests
    assert str(SAVED_FILE) in again.err
    pod = pod_of(leadline("install", "-o", "yaml", "--global", "--node-selector", "a=b").manifests)
    assert environment_of(pod)["WATCH_NAMESPACE"] == "*"
    assert (pod["nodeSelector"], pod["tolerations"]) == ({"a": "b"}, TOLERATIONS)


def test_a_failure_saves_nothing():
    assert leadline("install", "--save", "--global").status == 1
    assert not SAVED_FILE.exists()


def test_a_file_as_a_person_types_it():
    text = (
        "\ufeff# ours\r\nglobal: yes\r\nhealth-port: 9000\r\ntoleration: k:NoSchedule\r\nset:\r\n"
    )
    SAVED_FILE.write_bytes(text.encode())
    flags = parse_flags(load_saved(SAVED_FILE))
    assert (flags.global_, flags.health_port, len(flags.toleration)) == (True, 9000, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tolerations: []", "'tolerations' is not a flag"),
        ("toleration: [k]", "toleration: 'k' is not a toleration"),
        ("node-selector: {a: b}", "the text that the flag takes"),
        ("- global", "one mapping"),
    ],
)
def test_a_wrong_file_is_named(text, message):
    SAVED_FILE.write_text(text)
    result = leadline("install", "-o", "yaml")
    assert result.status == 2
    assert str(SAVED_FILE) in result.err
    assert message in result.err
