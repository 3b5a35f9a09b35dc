import sys

import pytest

from controller import Kind, Operator, State, kinds
from controller.sdk.resource import Metadata
from controller.testing import Recording
from tests.sdk import vault, zoo
from tests.sdk.support import INVENTORY, WIDGET, manifest, sample
from tests.sdk.vault import Vault, VaultSpec


def names(objects):
    return [found.name for found in objects]


async def test_a_widget_gets_its_config_map():
    result = await Recording(WIDGET).reconcile(sample("widget"))
    assert [child["data"] for child in result.applied] == [{"size": "3", "message": "hello"}]
    assert (result.state, result.status["observedGeneration"], result.events) == (
        State.READY,
        1,
        [],
    )


async def test_passes_build_on_each_other():
    recording = Recording(vault.app, namespace="bank")

    def with_drawers(*drawers):
        return Vault(metadata=Metadata(name="v"), spec=VaultSpec(drawers=list(drawers)))

    first = await recording.reconcile(with_drawers("a", "b"))
    assert (first.reason, names(first.applied)) == ("RollingOut", ["v-token", "v", "v"])
    token = recording.get(kinds.Secret, "v-token")["data"]

    recording.roll_out()
    second = await recording.reconcile(with_drawers("a", "b"))
    assert (second.state, [event.reason for event in second.events]) == (State.READY, ["Synced"])

    third = await recording.reconcile(with_drawers("a"))
    assert (names(third.pruned), third.status["observedGeneration"]) == (["b"], 2)
    assert recording.get(kinds.ConfigMap, "b", "bank") is None
    assert recording.get(kinds.Secret, "v-token")["data"] == token


async def test_a_foreign_object_stalls_until_it_is_handed_over():
    recording, foreign = Recording(WIDGET), manifest(kinds.ConfigMap, "small")
    recording.put(foreign)
    assert (await recording.reconcile(sample("widget"))).reason == "ErrResourceExists"
    foreign["metadata"]["annotations"] = {"leadline.dev/adopt": "small"}
    recording.put(foreign)
    assert (await recording.reconcile(sample("widget"))).state == State.READY


async def test_a_bug_in_a_step_fails_the_test():
    recording = Recording(vault.app)
    await recording.reconcile(manifest(Vault, "v"))
    recording.roll_out()
    with pytest.raises(KeyError):
        await recording.reconcile(manifest(Vault, "v", spec={"ending": "fail"}))


async def test_stand_ins_patches_requeues_and_the_finalizer():
    recording = Recording(zoo.app, values={zoo.keeper: "Sam"}, with_groups=["route.openshift.io"])
    recording.put(manifest(kinds.Service, "cafe"))
    ape = manifest(zoo.Animal, "ape", spec={"tagService": "cafe", "feedEvery": 60})
    result = await recording.reconcile(ape)
    assert (result.status["keeper"], result.status["onOpenshift"]) == ("Sam", True)
    assert ([p.labels for p in result.patched], result.requeue_after) == ([{"visitor": "ape"}], 60)
    assert (await recording.delete(ape)).events == [("Normal", "Released", "ape is free")]
    assert recording.get(zoo.Animal, "ape") is None


async def test_a_group_can_be_taken_away():
    route = Kind("traefik.io/v1alpha1", "IngressRoute")
    app = Operator("a")
    app.controller(kinds.Service, owns=[route]).step(
        lambda service, ctx: ctx.apply(manifest(route, service.name))
    )
    service = manifest(kinds.Service, "s")
    assert names((await Recording(app).reconcile(service)).applied) == ["s"]
    lacking = await Recording(app, without_groups=["traefik.io"]).reconcile(service)
    assert "install the CRD ingressroutes.traefik.io" in lacking.message


async def test_callbacks_run_in_a_recording():
    recording, item = Recording(INVENTORY), sample("inventory")
    stock = sys.modules["leadline_app_inventory"].stock
    await recording.reconcile(item)
    await recording.reconcile({**item, "data": {"config": "quantity: 2"}})
    assert stock == {("default", "bolts"): 2}
    await recording.delete(item)
    assert stock == {}
