"""What the chart renders, with no cluster."""

import itertools
import json
from dataclasses import replace

import pytest

from controller.bundled import CHART
from controller.manifests.crds import crds_for
from controller.manifests.rbac import rules_for
from controller.manifests.webhooks import webhooks_for
from controller.operators import built_in
from controller.settings import OPTIONS, Settings, load_settings
from controller.version import __version__
from tests.install.support import environment_of, helm, of_kind, pod_of, template

ALL_OPERATORS = {key: {"enabled": True} for key in ("submarine", "yurtingress", "podAdmission")}
ADMISSION = {"operators": {"submarine": {"enabled": False}, "podAdmission": {"enabled": True}}}
GIVEN_SECRET = {"certificates": "secret", "secretName": "tls", "caBundle": "PEM"}
EVERYTHING = {
    "operators": ALL_OPERATORS,
    "replicaCount": 3,
    "monitoring": {"enabled": True, "kind": "ServiceMonitor"},
    "networkPolicy": {"enabled": True, "metricsFrom": [{"podSelector": {}}]},
    "rbac": {"aggregateClusterRoles": True},
    "webhook": {"certificates": "certManager"},
}
CONFIGURATIONS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


def settings_of(manifests):
    return load_settings({}, environment_of(pod_of(manifests)))


def webhooks_of(manifests):
    return [hook for found in of_kind(manifests, *CONFIGURATIONS) for hook in found["webhooks"]]


def rights(place, rules):
    return {
        (place, *right)
        for rule in rules
        for right in itertools.product(
            rule["apiGroups"], rule["resources"], rule["verbs"], rule.get("resourceNames", [None])
        )
    }


def test_the_defaults():
    manifests = template().manifests
    assert sorted((m["kind"], m["metadata"]["name"]) for m in manifests) == [
        ("ClusterRole", "leadline.ops"),
        ("ClusterRoleBinding", "leadline.ops"),
        ("CustomResourceDefinition", "submarines.submarine.apache.org"),
        ("Deployment", "leadline"),
        ("Role", "leadline.ops"),
        ("RoleBinding", "leadline.ops"),
        ("ServiceAccount", "leadline"),
    ]
    pod = pod_of(manifests)
    assert pod["containers"][0]["image"] == f"leadline:{__version__}"
    assert pod["enableServiceLinks"] is False
    expected = Settings(namespaces=("*",), leader_elect=True, log_format="json")
    assert settings_of(manifests) == expected


def test_every_setting_has_a_value():
    values = {
        "watchNamespaces": ["*"],
        "namespaceSelector": "team=ml",
        "operators": {
            "submarine": {
                "hostPaths": ["/a", "/b c"],
                "nfsExports": ["nas:/x"],
                "ingressDomain": "ml.example.com",
                "ingressNamespaces": ["edge"],
                "hostGrants": ["a=a.example.com"],
            },
            "yurtingress": {"enabled": True, "namespace": "nginx", "singleton": True},
            "podAdmission": {"enabled": True, "yunikornNamespace": "yunikorn"},
        },
        "app": {"crd": False},
        "workers": 3,
        "resync": 2000000,
        "watchTimeout": 0.5,
        "crds": {"createAtStart": True},
        "monitoring": {"port": 1},
        "health": {"port": 2},
        "bindAddress": "::",
        "webhook": {"port": 3, **GIVEN_SECRET},
        "leaderElection": {"leaseDuration": 9},
        "shards": 4,
        "log": {"level": "debug", "format": "console"},
    }
    settings = settings_of(template(values, release="blue").manifests)
    by_url = settings_of(template({**ADMISSION, "webhook": {"url": "https://h:1"}}).manifests)
    settings = replace(settings, webhook_url=by_url.webhook_url)
    assert [o.name for o in OPTIONS if getattr(settings, o.name) == o.default] == []
    assert settings == Settings(
        namespaces=("*",),
        namespace_selector="team=ml",
        enable=("submarine", "yurtingress", "pod-admission"),
        workers=3,
        resync=2e6,
        watch_timeout=0.5,
        crd=False,
        create_crds=True,
        monitoring_port=1,
        health_port=2,
        bind_address="::",
        webhook_port=3,
        webhook_url="https://h:1",
        webhook_service="blue-leadline-webhook",
        webhook_cert_dir="/etc/leadline/tls",
        instance="blue-leadline",
        leader_elect=True,
        lease_duration=9,
        shards=4,
        log_level="debug",
        log_format="console",
        submarine_host_path=("/a", "/b c"),
        submarine_nfs_export=("nas:/x",),
        submarine_ingress_domain="ml.example.com",
        submarine_ingress_namespace=("edge",),
        submarine_host_grant=("a=a.example.com",),
        yurtingress_namespace="nginx",
        yurtingress_singleton=True,
        yunikorn_namespace="yunikorn",
    )


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"watchNamespaces": ["~"], "leaderElection": {"enabled": False}},
        {"watchNamespaces": ["a", "~", "ops", "b"], "shards": 7},
        {"namespaceSelector": "team", "crds": {"createAtStart": True}},
        {"watchNamespaces": ["a"], "operators": {"submarine": {"nfsExports": ["nas:/x"]}}},
        {"operators": {"submarine": {"hostPaths": ["/x"], "ingressDomain": "example.com"}}},
        {"shards": 3, "leaderElection": {"enabled": False}, "operators": ALL_OPERATORS},
        {"watchNamespaces": ["a"], **ADMISSION},
        {"watchNamespaces": ["a"], **ADMISSION, "webhook": GIVEN_SECRET},
        {**ADMISSION, "webhook": {"url": "https://h:1"}, "fullnameOverride": "x" * 63},
        {
            "watchNamespaces": ["a"],
            "operators": {
                "yurtingress": {"enabled": True, "namespace": "nginx", "singleton": True},
                "podAdmission": {"enabled": True, "yunikornNamespace": "yunikorn"},
            },
        },
    ],
    ids=json.dumps,
)
def test_rights_crds_and_webhooks_are_just_what_the_code_needs(values):
    manifests = template(values).manifests
    settings = settings_of(manifests)
    operators = built_in(settings)
    rules = rules_for(operators, settings, "ops")
    needed = rights("*", rules.cluster)
    for namespace in settings.namespaces:
        needed |= rights(namespace, rules.scoped)
    for namespace, pinned in rules.pinned.items():
        needed |= rights(namespace.replace("~", "ops"), pinned)

    roles = of_kind(manifests, "Role", "ClusterRole")
    places = [role["metadata"].get("namespace", "*") for role in roles]
    given = set().union(*(rights(p, role["rules"]) for p, role in zip(places, roles, strict=True)))
    assert given == needed
    assert not any("*" in right[1:] for right in given)

    bindings = of_kind(manifests, "RoleBinding", "ClusterRoleBinding")
    account = {"kind": "ServiceAccount", "name": settings.instance, "namespace": "ops"}
    assert all(binding["subjects"] == [account] for binding in bindings)
    assert sorted(
        (b["metadata"].get("namespace", "*"), b["roleRef"]["kind"], b["roleRef"]["name"])
        for b in bindings
    ) == sorted((p, r["kind"], r["metadata"]["name"]) for p, r in zip(places, roles, strict=True))

    def specs(crds):
        return {crd["metadata"]["name"]: crd["spec"] for crd in crds}

    assert specs(of_kind(manifests, "CustomResourceDefinition")) == specs(crds_for(operators))

    def calls(configurations):
        return {
            (found["kind"], found["metadata"]["name"], hook["name"]): (
                hook["rules"],
                hook.get("matchConditions"),
                hook.get("namespaceSelector"),
                {k: v for k, v in hook["clientConfig"].items() if k != "caBundle"},
            )
            for found in configurations
            for hook in found["webhooks"]
        }

    registered = calls(webhooks_for(operators, settings, "ops"))
    assert calls(of_kind(manifests, *CONFIGURATIONS)) == registered


def test_a_list_gets_no_cluster_wide_right():
    manifests = template({"watchNamespaces": ["a", "b"]}).manifests
    assert not of_kind(manifests, "ClusterRole", "ClusterRoleBinding")
    assert {role["metadata"]["namespace"] for role in of_kind(manifests, "Role")} == {
        "a",
        "b",
        "ops",
    }


def test_names_of_two_releases_never_collide():
    def names(release, namespace):
        values = {**EVERYTHING, "crds": {"enabled": False}, "fullnameOverride": release}
        manifests = template(values, release=release, namespace=namespace).manifests
        return {
            (m["kind"], m["metadata"].get("namespace"), m["metadata"]["name"]) for m in manifests
        }

    assert not names("a-b", "c") & names("a", "b-c")


def test_renders_are_identical_and_both_helms_agree():
    first, second, older = (template(EVERYTHING, version=version) for version in "443")
    assert first.out == second.out
    assert sorted(first.manifests, key=str) == sorted(older.manifests, key=str)
    assert not any("caBundle" in hook["clientConfig"] for hook in webhooks_of(first.manifests))


@pytest.mark.parametrize("version", "34")
def test_lint(version):
    result = helm("lint", "--strict", CHART, version=version, values=EVERYTHING)
    assert result.status == 0, result.out + result.err


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"replicas": 2}, "replicas"),
        ({"operators": {"submarine": {"enable": True}}}, "enable"),
        ({"watchNamespaces": ["Team_A"]}, "watchNamespaces"),
        ({"watchNamespaces": []}, "watchNamespaces"),
        ({"watchNamespaces": ["*", "a"]}, "Give it alone"),
        ({"watchNamespaces": ["a"], "namespaceSelector": "x"}, "drop the selector"),
        ({"namespaceSelector": "a=b c"}, '"a=b c" is not one of'),
        ({"operators": {"submarine": {"enabled": False}}}, "no operator is enabled"),
        ({"replicaCount": 2, "leaderElection": {"enabled": False}}, "Set leaderElection.enabled"),
        ({"health": {"port": 8080}}, "must differ"),
        ({"webhook": {"certificates": "secret"}}, "needs webhook.secretName"),
        ({"extraEnv": [{"name": "WATCH_NAMESPACE", "value": "a"}]}, "watchNamespaces"),
        ({"app": {"target": "site.py"}}, "leadline install --app"),
    ],
)
def test_wrong_values_fail_and_name_the_cause(values, message):
    result = template(values)
    assert result.status != 0
    assert message in result.err


def test_several_replicas_get_a_budget_and_spread():
    manifests = template(
        {"replicaCount": 2, "podLabels": {"app.kubernetes.io/name": "x"}}
    ).manifests
    [deployment] = of_kind(manifests, "Deployment")
    [budget] = of_kind(manifests, "PodDisruptionBudget")
    labels = deployment["spec"]["template"]["metadata"]["labels"]
    spreading = pod_of(manifests)["topologySpreadConstraints"]
    assert [c["topologyKey"] for c in spreading] == [
        "kubernetes.io/hostname",
        "topology.kubernetes.io/zone",
    ]
    for selector in (budget["spec"]["selector"], *(c["labelSelector"] for c in spreading)):
        assert selector["matchLabels"].items() <= labels.items()


@pytest.mark.parametrize(
    ("kind", "endpoints"), [("PodMonitor", "podMetricsEndpoints"), ("ServiceMonitor", "endpoints")]
)
def test_one_monitor_that_keeps_the_tenants_namespace_label(kind, endpoints):
    manifests = template({"monitoring": {"enabled": True, "kind": kind}}).manifests
    [monitor] = of_kind(manifests, "PodMonitor", "ServiceMonitor")
    [endpoint] = monitor["spec"][endpoints]
    assert (endpoint["port"], endpoint["honorLabels"]) == ("metrics", True)
    [target] = of_kind(manifests, "Service") or [
        of_kind(manifests, "Deployment")[0]["spec"]["template"]
    ]
    assert (
        monitor["spec"]["selector"]["matchLabels"].items() <= target["metadata"]["labels"].items()
    )


def test_alerts_keep_to_the_releases_job_and_the_dashboard_is_whole():
    manifests = template({"monitoring": {"enabled": True}}).manifests
    [monitor], [rule], [dashboard] = (
        of_kind(manifests, kind) for kind in ("PodMonitor", "PrometheusRule", "ConfigMap")
    )
    assert monitor["spec"]["podMetricsEndpoints"][0]["relabelings"] == [
        {"action": "replace", "targetLabel": "job", "replacement": "ops/leadline"}
    ]
    expressions = [alert["expr"] for group in rule["spec"]["groups"] for alert in group["rules"]]
    assert expressions
    assert all('job="ops/leadline"' in each and "job=~" not in each for each in expressions)
    assert dashboard["metadata"]["labels"]["grafana_dashboard"] == "1"
    shipped = json.loads((CHART / "files" / "dashboard.json").read_bytes())
    assert json.loads(dashboard["data"]["leadline.json"]) == shipped


def expression(key, operator, *values):
    return {"key": key, "operator": operator} | ({"values": list(values)} if values else {})


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (
            {"watchNamespaces": ["b", "~"]},
            [expression("kubernetes.io/metadata.name", "In", "b", "ops")],
        ),
        (
            {"namespaceSelector": "example.com/a in (x, y), !b,c, d!=1,e == 2, f notin(z),in="},
            [
                expression("example.com/a", "In", "x", "y"),
                expression("b", "DoesNotExist"),
                expression("c", "Exists"),
                expression("d", "NotIn", "1"),
                expression("e", "In", "2"),
                expression("f", "NotIn", "z"),
                expression("in", "In", ""),
            ],
        ),
        (
            {
                "namespaceSelector": {
                    "matchLabels": {"a": "x"},
                    "matchExpressions": [expression("b", "NotIn", "y"), expression("c", "Exists")],
                },
                "webhook": {"namespaceSelector": {"matchLabels": {"d": "z"}}},
            },
            [
                expression("a", "In", "x"),
                expression("b", "NotIn", "y"),
                expression("c", "Exists"),
                expression("d", "In", "z"),
            ],
        ),
    ],
)
def test_webhooks_apply_only_inside_the_scope(values, expected):
    hooks = webhooks_of(template(ADMISSION | values).manifests)
    on_pods = [hook for hook in hooks if any("pods" in r["resources"] for r in hook["rules"])]
    assert on_pods
    for hook in on_pods:
        assert hook["namespaceSelector"]["matchExpressions"] == expected


def test_webhook_values_override_each_webhooks_own():
    assert {hook["failurePolicy"] for hook in webhooks_of(template(ADMISSION).manifests)} == {
        "Ignore"
    }
    values = ADMISSION | {"webhook": {"failurePolicy": "Fail", "timeoutSeconds": 3, **GIVEN_SECRET}}
    manifests = template(values).manifests
    assert {
        (hook["failurePolicy"], hook["timeoutSeconds"], hook["clientConfig"]["caBundle"])
        for hook in webhooks_of(manifests)
    } == {("Fail", 3, "UEVN")}
    assert {"name": "tls", "secret": {"secretName": "tls"}} in pod_of(manifests)["volumes"]
