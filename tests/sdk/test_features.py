"""One process serves these tests, with no rights but those that `leadline manifests` prints."""

import json
import subprocess
import sys

import pytest

from controller import kinds
from controller.testing import ControlPlane, OperatorProcess, eventually
from controller.yamlio import dump_all
from tests.foreign import minimal_crd
from tests.sdk.support import ROOT, ZOO, leadline, manifest, printed
from tests.sdk.zoo import Animal, Park

HOME, USER = "sdk-zoo", "zoo-keeper"
FLAGS = ("--namespaces", HOME, "--instance", "sdk-zoo")


def binding_for(role):
    return {
        **{name: role[name] for name in ("apiVersion", "metadata")},
        "kind": f"{role['kind']}Binding",
        "roleRef": {"kind": role["kind"], "name": role["metadata"]["name"]},
        "subjects": [{"kind": "User", "name": USER}],
    }


@pytest.fixture(scope="module")
def manifests():
    return printed(leadline("manifests", ZOO, *FLAGS))


@pytest.fixture(scope="module")
def _process(control_plane, manifests):
    bindings = [binding_for(m) for m in manifests if m["kind"].endswith("Role")]
    everything = dump_all([manifest(kinds.Namespace, HOME), *manifests, *bindings])
    control_plane.kubectl("apply", "--server-side", "-f", "-", input=everything)
    crds = [f"crd/{resource.KIND.resource}" for resource in (Animal, Park)]
    control_plane.kubectl("wait", "--for=condition=Established", *crds)
    mark = control_plane.audit.mark()
    kubeconfig = control_plane.kubeconfig_for(USER)
    with OperatorProcess(control_plane, ZOO, *FLAGS, kubeconfig=kubeconfig) as process:
        yield process, mark
    animals = control_plane.kubectl("get", "animals", "-n", HOME, "-o", "json")
    release = ("--type=merge", "-p", '{"metadata": {"finalizers": null}}')
    if json.loads(animals)["items"]:
        control_plane.kubectl("patch", "-f", "-", *release, input=animals)
    control_plane.kubectl("delete", "namespace", HOME, "--wait=false")
    assert not control_plane.audit.requests(mark, user=USER, code=403)


@pytest.fixture
async def zoo(_process):
    await _process[0].wait_ready()
    return _process[0]


@pytest.fixture
def own_control_plane():
    with ControlPlane(controller_manager=False) as plane:
        yield plane


def service(name, labels=None, port=80):
    return manifest(kinds.Service, name, labels, spec={"ports": [{"port": port}]})


async def test_a_related_object_reaches_the_resources_that_an_index_finds(zoo, cluster):
    await cluster.create(manifest(Animal, "panda", spec={"menu": "greens"}), HOME)
    await cluster.wait_for(
        Animal, "panda", HOME, lambda a: a.condition("Ready")["reason"] == "NoMenu"
    )
    for food in ("bamboo", "leaves"):
        menu = manifest(kinds.ConfigMap, "greens", {"zoo": "menu"}, data={"food": food})
        await cluster.apply(menu, HOME)
        await cluster.wait_for(Animal, "panda", HOME, lambda a, food=food: a.status["food"] == food)

    header, row = cluster.control_plane.kubectl("get", "ani", "panda", "-n", HOME).splitlines()
    assert header.split() == ["NAME", "FOOD", "READY", "REASON", "AGE"]
    assert row.split()[:4] == ["panda", "leaves", "True", "Succeeded"]


async def test_a_built_in_kind_is_reconciled_if_it_has_the_label(zoo, cluster):
    await cluster.create(service("plain"), HOME)
    made = await cluster.create(service("ices", {"kiosk": "any"}, 81), HOME)
    sign = await cluster.wait_for(kinds.ConfigMap, "ices-sign", HOME)
    assert sign["data"] == {"port": "81"}
    assert sign["metadata"]["ownerReferences"][0]["uid"] == made.uid
    assert not await cluster.get(kinds.ConfigMap, "plain-sign", HOME)
    assert (await cluster.get(kinds.Service, "ices", HOME)).status == made.status


async def test_a_cluster_scoped_resource_follows_namespaced_ones(zoo, cluster):
    await cluster.create(manifest(Park, "north", spec={"namespace": HOME}))
    await cluster.wait_ready(Park, "north")
    await cluster.create(manifest(Animal, "otter"), HOME)
    await cluster.wait_for(
        kinds.ConfigMap, "north", HOME, lambda m: "otter" in m["data"]["animals"]
    )
    await eventually(
        lambda: cluster.list(kinds.Event, "default", fields="involvedObject.name=north")
    )


async def test_a_requeue_repeats_a_pass_that_stays_ready(zoo, cluster):
    await cluster.create(manifest(Animal, "shrew", spec={"feedEvery": 0.05}), HOME)
    await eventually(lambda: sum(r["event"] == "fed" for r in zoo.logs) >= 4)
    await cluster.wait_ready(Animal, "shrew", HOME)
    await cluster.delete(Animal, "shrew", HOME)
    await cluster.wait_gone(Animal, "shrew", HOME)
    await eventually(lambda: cluster.list(kinds.Event, HOME, fields="reason=Released"))


async def test_steps_fetch_patch_and_use_a_lifespan_value(zoo, cluster):
    await cluster.create(manifest(kinds.Secret, "gate"), HOME)
    await cluster.create(service("cafe"), HOME)
    spec = {"keySecret": "gate", "tagService": "cafe"}
    await cluster.create(manifest(Animal, "ape", spec=spec), HOME)
    status = (await cluster.wait_ready(Animal, "ape", HOME)).status
    assert (status["keeper"], status["hasKey"], status["onOpenshift"]) == ("Robin", True, False)
    assert (await cluster.get(kinds.Service, "cafe", HOME)).labels == {"visitor": "ape"}


async def test_a_plain_step_blocks_nobody_else(zoo, cluster):
    await cluster.create(manifest(Animal, "sloth", spec={"napSeconds": 600}), HOME)
    await zoo.wait_log(event="napping", namespace=HOME, name="sloth")
    await cluster.create(manifest(Animal, "hare"), HOME)
    assert (await cluster.wait_ready(Animal, "hare", HOME)).status["inThread"]
    assert (await cluster.get(kinds.ConfigMap, "hare-pen", HOME))["data"] == {"seen": "True"}


async def test_controllers_share_their_watches(zoo, _process, control_plane):
    def lists(resource):
        return control_plane.audit.requests(_process[1], user=USER, verb="list", resource=resource)

    assert len(lists("animals")) == 1  # Two controllers use them.
    assert len(lists("configmaps")) == 2  # The children of three controllers, and the menus.


async def test_operator_info_says_what_runs(zoo):
    [info] = [sample for sample in await zoo.metrics() if sample.name == "operator_info"]
    assert info.value == 1
    assert info.labels["version"] == leadline("--version").stdout.split()[1]
    assert HOME in info.labels.values()


def test_the_rights_go_no_further_than_the_declarations(manifests):
    rights = {
        (role["metadata"].get("namespace"), resource): ",".join(rule["verbs"])
        for role in manifests
        for rule in role.get("rules", ())
        for resource in rule["resources"]
    }
    assert rights == {
        (None, "parks"): "get,list,watch",
        (None, "parks/status"): "patch",
        ("default", "events"): "create,get,patch",
        (HOME, "animals"): "get,list,patch,watch",
        (HOME, "animals/status"): "patch",
        (HOME, "configmaps"): "create,delete,get,list,patch,watch",
        (HOME, "events"): "create,get,patch",
        (HOME, "secrets"): "get,list",
        (HOME, "services"): "get,list,patch,watch",
    }


async def test_an_operator_starts_on_a_bare_cluster_and_stops_in_order(
    own_control_plane, cluster, namespace, run_operator
):
    waiting = await run_operator(ZOO, install_crds=False)
    missing = await waiting.wait_log(event="waiting for a CRD", resource=Animal.KIND.resource)
    assert "leadline manifests" in missing["fix"]
    waiting.kill()

    zoo = await run_operator(ZOO, "--create-crds", install_crds=False)
    assert "waiting for a CRD" not in zoo.output
    await cluster.wait_for(
        kinds.CustomResourceDefinition,
        Animal.KIND.resource,
        predicate=lambda crd: crd.condition("Established")["status"] == "True",
    )
    await cluster.install_crds([minimal_crd("route.openshift.io", "Route", "routes")])
    await cluster.client.create(
        Animal.KIND, {**manifest(Animal, ""), "metadata": {"name": "fox", "namespace": namespace}}
    )
    await cluster.wait_for(Animal, "fox", namespace, lambda fox: fox.status["onOpenshift"])

    await cluster.patch(Animal, "fox", namespace, {"spec": {"napSeconds": 0.5}})
    await zoo.wait_log(event="napping")
    assert await zoo.stop() == 0
    order = ["keeper arrives", "started", "stopping", "awake", "keeper leaves", "stopped"]
    assert [record["event"] for record in zoo.logs if record["event"] in order] == order


def test_an_operator_on_the_public_surface_passes_strict_mypy():
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", ZOO], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
