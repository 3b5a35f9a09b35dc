"""What needs no cluster."""

import base64

import msgspec
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from controller import ApiError, Object, Stalled, Wait
from controller.operators.yurtingress import certificate, checks, common, report
from controller.operators.yurtingress.pool import PoolObjects
from controller.operators.yurtingress.resource import Pool, Spec, Trouble, YurtIngress
from tests.yurtingress.helpers import ying

BEIJING = PoolObjects("beijing", "ingress-nginx", Spec().image)
HANGZHOU = PoolObjects("hangzhou", "ingress-nginx", Spec().image)


def pod_of(deployment):
    return deployment["spec"]["template"]["spec"]


def options_of(deployment):
    return dict(a.partition("=")[::2] for a in pod_of(deployment)["containers"][0]["args"][1:])


def resource(name, *pools, born="2027-01-01T00:00:00Z", **spec):
    manifest = {**ying(name, *pools, **spec), "status": {}}
    manifest["metadata"]["creationTimestamp"] = born
    return msgspec.convert(manifest, YurtIngress)


def reasons(*pools):
    return [trouble.reason for _, trouble in checks.mistakes(list(pools))]


def test_each_pool_has_its_own_class_and_election():
    ours, theirs = (options_of(pool.controller(1, [])) for pool in (BEIJING, HANGZHOU))
    for option in ("--controller-class", "--ingress-class", "--election-id"):
        assert ours[option] != theirs[option]
    ingress_class, admission = BEIJING.ingress_class(), options_of(BEIJING.admission(""))
    assert ingress_class["spec"]["controller"] == ours["--controller-class"]
    assert admission["--controller-class"] == ours["--controller-class"]
    assert ingress_class["metadata"]["name"] == ours["--ingress-class"] == "beijing"
    assert BEIJING.election_rights()[0]["rules"][0]["resourceNames"] == [ours["--election-id"]]
    assert admission["--update-status"] == "false"


def test_nginx_gets_its_last_release_and_the_rights_that_it_needs():
    assert ":v1.15.1@sha256:" in pod_of(BEIJING.controller(1, []))["containers"][0]["image"]
    rights = {
        (role["kind"], resource, verb)
        for role in common.objects("ingress-nginx")
        for rule in role.get("rules", ())
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }
    assert {
        ("ClusterRole", "endpointslices", "watch"),
        ("ClusterRole", "ingressclasses", "watch"),
        ("Role", "leases", "create"),
    } <= rights
    assert {(what, verb) for _, what, verb in rights if verb not in ("get", "list", "watch")} == {
        ("ingresses/status", "update"),
        ("events", "create"),
        ("events", "patch"),
        ("leases", "create"),
    }


def test_a_stock_service_does_not_select_our_pods():
    labels = BEIJING.controller(1, [])["spec"]["template"]["metadata"]["labels"]
    assert labels["app.kubernetes.io/instance"] != "ingress-nginx"


def test_no_architecture_is_required_and_the_control_plane_is_tolerated():
    for deployment in (BEIJING.controller(1, []), BEIJING.admission("")):
        pod = pod_of(deployment)
        assert "kubernetes.io/arch" not in pod["nodeSelector"]
        assert "node-role.kubernetes.io/control-plane" in [t["key"] for t in pod["tolerations"]]


def test_snippets_are_off_and_the_cluster_chooses_the_address_family():
    [config] = [m for m in common.objects("ingress-nginx") if m["kind"] == "ConfigMap"]
    assert "data" not in config
    assert not {"ipFamilies", "ipFamilyPolicy"} & BEIJING.service([])["spec"].keys()


def test_the_longest_name_fits_a_service():
    longest = PoolObjects("p" * checks.MAX_NAME_LENGTH, "n" * 63, "image")
    assert len(longest.admission_service_name) == 63
    keys = {k: base64.b64decode(v) for k, v in certificate.issue(longest.admission_host).items()}
    served = x509.load_pem_x509_certificate(keys["cert"])
    served.verify_directly_issued_by(x509.load_pem_x509_certificate(keys["ca"]))
    assert served.public_key() == load_pem_private_key(keys["key"], None).public_key()
    names = served.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert names.get_values_for_type(x509.DNSName) == [longest.admission_host]


@pytest.mark.parametrize("name", ["", "1a", "a.b", "a-", "A", "a\n", "a' || true || '", "p" * 29])
def test_unusable_names(name):
    assert reasons(Pool(name=name)) == ["InvalidName"]


@pytest.mark.parametrize(
    "address",
    [
        *("", "host", "192.0.2.1/24", " 192.0.2.1", "192.0.2.01", "2001:db8::1%eth0"),
        *("0.0.0.0", "::", "127.0.0.1", "169.254.1.1", "fe80::1", "224.0.0.1", "::ffff:192.0.2.1"),
    ],
)
def test_bad_addresses(address):
    assert reasons(Pool(name="a", old_ips=[address])) == ["InvalidAddress"]


def test_good_pools():
    assert reasons(Pool(name="a-1", ips=["10.0.0.1", "2001:db8::1"]), Pool(name="p" * 28)) == []


def test_the_oldest_wins_and_a_tie_moves_nothing():
    old, new = resource("z"), resource("a", born="2027-01-01T00:00:01Z")
    assert checks.winner([new, old], "a", False) is old
    twin = resource("y")
    assert checks.winner([old, twin], "z", False) is old
    assert checks.winner([old, twin], "", False) is twin


def deployment(*conditions, **status):
    done = {"observedGeneration": 2, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}
    return Object(
        kind="Deployment",
        metadata={"name": "d", "generation": 2},
        spec={"replicas": 1},
        status={**done, "conditions": list(conditions), **status},
    )


QUOTA = {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate"}
LATE = {"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}
NO_REPLICA_SET = {"type": "Progressing", "status": "False", "reason": "ReplicaSetCreateError"}
AVAILABLE = {"type": "Available", "status": "True"}


@pytest.mark.parametrize(
    ("live", "expected"),
    [
        (deployment(), None),
        (deployment(availableReplicas=0), ("Pending", "RollingOut")),
        (deployment(AVAILABLE, updatedReplicas=0), ("Pending", "RollingOut")),
        (deployment(LATE, observedGeneration=1), ("Pending", "RollingOut")),
        (deployment(NO_REPLICA_SET, observedGeneration=1), ("Failure", "ReplicaSetCreateError")),
        (deployment(QUOTA, AVAILABLE, replicas=0), ("Failure", "FailedCreate")),
        (deployment(LATE, AVAILABLE, replicas=2), ("Failure", "ProgressDeadlineExceeded")),
    ],
)
def test_readiness(live, expected):
    trouble = report.trouble_with(live, "RollingOut")
    assert (trouble and trouble[:2]) == expected


def test_a_transition_time_moves_only_with_the_type():
    ingress, long_ago = resource("a", "p"), "2020-01-01T00:00:00Z"

    def info(type, reason):
        ingress.status = report.status_of(ingress, {"p": Trouble(type, reason, "")})
        return ingress.status.conditions.ingress_not_ready_pools[0].unready_info

    info("Pending", "One").last_transition_time = long_ago
    assert info("Pending", "Other").last_transition_time == long_ago
    assert info("Failure", "Other").last_transition_time != long_ago


def test_the_outcome_is_that_of_the_worst_pool():
    troubles = {f"p{n}": Trouble("Pending", "RollingOut", "soon") for n in range(7)}
    assert isinstance(report.outcome_of(troubles), Wait)
    assert str(report.outcome_of(troubles)).endswith("and 2 more in status.conditions")
    troubles["y"] = report.trouble_from(ApiError(403, "no"))
    assert isinstance(report.outcome_of(troubles), Stalled)
    troubles["z"] = report.trouble_from(ApiError(503, "later"))
    assert isinstance(report.outcome_of(troubles), ApiError)
    assert str(report.outcome_of(troubles)).startswith("pool 'z': later; pool 'y': no")


@pytest.mark.parametrize(
    ("image", "version"), [("host:5000/nginx:v1.2@sha256:0", "1.2"), ("host:5000/nginx", None)]
)
def test_the_version_is_the_tag(image, version):
    assert report.status_of(resource("a", ingressControllerImage=image), {}).version == version
