"""The image and the chart under a real kubelet. scripts/e2e runs these, in order."""

import contextlib
import json
import os
import subprocess
import threading
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from controller.bundled import EXAMPLES
from controller.demo.tour import NODE_POOL_CRD
from controller.operators.yurtingress.resource import NODE_POOL
from controller.testing.control_plane import KubectlError
from controller.testing.processes import ProcessGroup, free_port
from controller.tools import find_tool
from tests.e2e.node import cluster_with_node, eventually

HOME, TEAM, JOBS = "leadline", "team-a", "batch"
OURS = "app.kubernetes.io/instance=leadline"


@pytest.fixture(scope="module")
def cluster():
    images = sorted(Path(os.environ["LEADLINE_E2E_WORK"], "images").glob("*.tar"))
    with cluster_with_node(images) as cluster:
        for namespace in (HOME, TEAM, JOBS):
            cluster.kubectl("create", "namespace", namespace)
        cluster.kubectl("label", "namespace", HOME, "pod-security.kubernetes.io/enforce=restricted")
        yield cluster


@pytest.fixture(autouse=True)
def show_the_operators(cluster):
    """pytest prints this only after a failure."""
    yield
    print(cluster.kubectl("get", "pods", "--all-namespaces"))
    for pod in get(cluster, "pods", "-n", HOME):
        name = pod["metadata"]["name"]
        print(
            name, run(cluster, find_tool("kubectl"), "logs", "--tail=20", "-n", HOME, name).stdout
        )


def run(cluster, *command):
    environment = os.environ | {"KUBECONFIG": str(cluster.kubeconfig)}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def leadline(cluster, *arguments):
    result = run(cluster, "leadline", *arguments, "-n", HOME, "--timeout=90s")
    assert result.returncode == 0, result.stderr


def install(cluster, image, *flags):
    pulling = (f"--operator-image=localhost/{image}:e2e", "--operator-image-pull-policy=Never")
    leadline(cluster, "install", "--wait", *pulling, *flags)


def get(cluster, *arguments):
    found = json.loads(cluster.kubectl("get", *arguments, "-o", "json"))
    return found.get("items", found)


def operator_pods(cluster):
    return {p["metadata"]["name"]: p for p in get(cluster, "pods", "-n", HOME, "-l", OURS)}


def scheduler_for_a_pod(cluster, namespace):
    command = ("run", "probe", "--image=probe", "--dry-run=server", "-n", namespace, "-o", "json")
    return json.loads(cluster.kubectl(*command))["spec"]["schedulerName"]


def test_two_replicas_become_ready_under_pod_security_restricted(cluster):
    cluster.kubectl("taint", "nodes", "--all", "dedicated=operators:NoSchedule")
    install(
        cluster,
        "leadline",
        f"--watch-namespaces={TEAM},{JOBS}",
        "--enable=submarine,yurtingress,pod-admission",
        "--toleration=dedicated=operators:NoSchedule",
        "--set=replicaCount=2,webhook.failurePolicy=Fail",
    )
    cluster.kubectl("taint", "nodes", "--all", "dedicated-")
    assert len(operator_pods(cluster)) == 2


def test_the_image_holds_bytecode_and_no_tools(cluster):
    script = """
import importlib.util as u, json, os, aiohttp, controller
print(json.dumps({
    "user": [os.getuid(), os.getgid()],
    "tools": [m for m in ("pip", "setuptools", "hatchling", "rattler", "pytest") if u.find_spec(m)],
    "compiled": [os.path.exists(m.__cached__) for m in (json, aiohttp, controller)],
}))"""
    printed = cluster.kubectl("exec", "-n", HOME, "deploy/leadline", "--", "python3", "-c", script)
    assert json.loads(printed) == {"user": [65532, 65532], "tools": [], "compiled": [True] * 3}


def test_a_submarine_gets_its_children(cluster):
    cluster.kubectl("apply", "-n", TEAM, "-f", EXAMPLES / "submarine.yaml")

    def kinds_of_children():
        listed = "deployments,statefulsets,services,secrets,persistentvolumeclaims"
        children = get(cluster, listed, "-n", TEAM, "-l", "app.kubernetes.io/managed-by=leadline")
        return {child["kind"] for child in children}

    # No image of theirs can be pulled here, so the workspace gets as far as its database.
    eventually(lambda: kinds_of_children() >= {"Service", "Secret", "PersistentVolumeClaim"})
    eventually(lambda: kinds_of_children() & {"Deployment", "StatefulSet"})


def test_prometheus_finds_and_scrapes_both_pods(cluster):
    port = free_port()
    discovery = {
        "role": "pod",
        "kubeconfig_file": str(cluster.kubeconfig),
        "selectors": [{"role": "pod", "label": OURS}],
    }
    port_name = "__meta_kubernetes_pod_container_port_name"
    job = {
        "job_name": "leadline",
        "scrape_interval": "1s",
        "honor_labels": True,
        "kubernetes_sd_configs": [discovery],
        "relabel_configs": [
            {"source_labels": [port_name], "regex": "metrics", "action": "keep"},
            {"source_labels": ["__meta_kubernetes_namespace"], "target_label": "namespace"},
        ],
    }

    def value_of(query):
        url = f"http://127.0.0.1:{port}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        with urllib.request.urlopen(url) as response:
            return sum(float(s["value"][1]) for s in json.load(response)["data"]["result"])

    with ProcessGroup() as group:
        config = group.directory / "prometheus.json"
        config.write_text(json.dumps({"scrape_configs": [job]}))
        flags = (f"--config.file={config}", f"--storage.tsdb.path={group.directory / 'data'}")
        listen = f"--web.listen-address=127.0.0.1:{port}"
        group.spawn("prometheus", [find_tool("prometheus"), *flags, listen])
        eventually(lambda: value_of("up") == 2)
        eventually(lambda: value_of(f'leadline_reconcile_total{{namespace="{TEAM}"}}') > 0)
        leaders = "sum by (name) (leader_election_master_status)"
        eventually(lambda: value_of(f"count({leaders} == 1)") == 2)  # One for each operator.


def test_pod_admission_answers_through_its_service_inside_the_scope(cluster):
    eventually(lambda: scheduler_for_a_pod(cluster, JOBS) == "yunikorn")
    assert scheduler_for_a_pod(cluster, "default") == "default-scheduler"


def test_a_rolling_restart_fails_no_admission_and_hands_the_work_over(cluster):
    before, done = operator_pods(cluster), threading.Event()

    def admit_pods():
        schedulers = []
        while not done.is_set():
            schedulers.append(scheduler_for_a_pod(cluster, JOBS))  # A failed call raises.
        return schedulers

    with ThreadPoolExecutor(1) as thread:
        admitted = thread.submit(admit_pods)
        try:
            cluster.kubectl("rollout", "restart", "-n", HOME, "deploy/leadline")
            cluster.kubectl("rollout", "status", "-n", HOME, "deploy/leadline", "--timeout=90s")
            eventually(lambda: not before.keys() & operator_pods(cluster).keys())
        finally:
            done.set()
    assert set(admitted.result()) == {"yunikorn"}

    service = get(cluster, "services", "-n", TEAM)[0]["metadata"]
    cluster.kubectl("delete", "service", "-n", TEAM, service["name"])
    eventually(lambda: get(cluster, "service", "-n", TEAM, service["name"]), seconds=10)
    statuses = [pod["status"]["containerStatuses"][0] for pod in operator_pods(cluster).values()]
    assert [(status["ready"], status["restartCount"]) for status in statuses] == [(True, 0)] * 2


def test_a_yurtingress_is_checked_through_the_service_and_gets_its_children(cluster):
    def create(manifest):
        return cluster.kubectl("create", "-f", "-", input=json.dumps(manifest))

    def accepts(example):
        with contextlib.suppress(KubectlError):  # The NodePools take a moment to be noticed.
            return cluster.kubectl("apply", "-f", example)

    example = EXAMPLES / "yurtingress.yaml"
    create(NODE_POOL_CRD)
    cluster.kubectl("wait", "--for=condition=Established", f"crd/{NODE_POOL.resource}")
    create(
        {"apiVersion": NODE_POOL.api_version, "kind": "NodePool", "metadata": {"name": "beijing"}}
    )

    def refusal():
        try:
            cluster.kubectl("apply", "--dry-run=server", "-f", example)
        except KubectlError as error:
            return str(error)

    eventually(lambda: "hangzhou" in (refusal() or ""))
    create(
        {"apiVersion": NODE_POOL.api_version, "kind": "NodePool", "metadata": {"name": "hangzhou"}}
    )
    eventually(lambda: accepts(example))
    eventually(lambda: len(get(cluster, "deployments", "-n", "ingress-nginx")) == 4)
    cluster.kubectl("delete", "-f", example, "--timeout=60s")
    eventually(lambda: get(cluster, "ingressclasses") == [])


def test_the_operator_was_never_forbidden(cluster):
    user = f"system:serviceaccount:{HOME}:leadline"
    assert cluster.audit.writes(0, user=user)
    assert cluster.audit.requests(0, user=user, code=403) == []


def test_a_users_own_operator_runs_from_an_image_built_on_ours(cluster):
    install(cluster, "widgets", f"--app={EXAMPLES / 'widget.py'}", f"--watch-namespaces={TEAM}")
    widget = {
        "apiVersion": "bench.example.com/v1",
        "kind": "Widget",
        "metadata": {"name": "one"},
        "spec": {"message": "hello"},
    }
    cluster.kubectl("create", "-n", TEAM, "-f", "-", input=json.dumps(widget))
    cluster.kubectl("wait", "-n", TEAM, "--for=condition=Ready", "widget/one")
    assert get(cluster, "configmap", "one", "-n", TEAM)["data"]["message"] == "hello"


def test_uninstall_leaves_resources_and_data_but_no_webhook(cluster):
    leadline(cluster, "uninstall")
    leadline(cluster, "uninstall", "--release=widgets", "--all")
    assert get(cluster, "pods,secrets,leases,services", "-n", HOME) == []
    assert get(cluster, "mutatingwebhookconfigurations,validatingwebhookconfigurations") == []
    assert get(cluster, "submarines", "-n", TEAM)
    assert get(cluster, "persistentvolumeclaims", "-n", TEAM)
    assert scheduler_for_a_pod(cluster, JOBS) == "default-scheduler"
