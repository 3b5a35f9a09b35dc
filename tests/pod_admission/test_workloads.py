import pytest

from controller import kinds
from controller.operators.pod_admission.mutation import WORKLOADS
from tests.pod_admission.support import ANN, BOB, CONTROLLER, Admission, template_user, workload

every_kind = pytest.mark.parametrize("kind", WORKLOADS, ids=lambda kind: kind.name)


@every_kind
async def test_a_new_workload_gets_its_creator_and_nothing_else(kind):
    outcome = await Admission().review(workload(kind))
    assert len(outcome.patch) == 1
    assert outcome.object == workload(kind, ANN)


@every_kind
async def test_only_trusted_callers_supply_a_templates_user(kind):
    assert not (await Admission().review(workload(kind, BOB))).allowed
    assert not (await Admission(noLabelNamespaces="dev").review(workload(kind, BOB))).allowed
    assert (await Admission(externalUsers="ann").review(workload(kind, BOB))).untouched
    assert not (await Admission(externalUsers="ann").review(workload(kind, "{"))).allowed


@every_kind
async def test_an_update_neither_changes_nor_drops_the_user(kind):
    old, admission = workload(kind, BOB), Admission()
    assert (await admission.review(workload(kind, BOB), old=old)).untouched
    assert not (await admission.review(workload(kind, ANN), old=old)).allowed
    assert not (await admission.review(workload(kind, BOB), old=workload(kind))).allowed
    assert template_user((await admission.review(workload(kind), old=old)).object) == BOB
    assert (await Admission(externalUsers="ann").review(workload(kind, ANN), old=old)).untouched


@every_kind
async def test_an_update_does_not_restart_a_workload_from_before(kind):
    assert (await Admission().review(workload(kind), old=workload(kind))).untouched


@pytest.mark.parametrize("user_info", [None, BOB])
async def test_a_controllers_replica_set_is_untouched_even_without_trust(user_info):
    admission, manifest = Admission(trustControllers="false"), workload(kinds.ReplicaSet, user_info)
    assert (await admission.review(manifest, user=CONTROLLER)).untouched


async def test_without_labelling_only_a_template_with_an_id_is_patched():
    admission = Admission(noLabelNamespaces="dev")
    assert (await admission.review(workload(kinds.Deployment))).untouched
    outcome = await admission.review(workload(kinds.Deployment, labels={"applicationId": "a"}))
    assert template_user(outcome.object) == ANN


@pytest.mark.parametrize("settings", [{"bypassAuth": "true"}, {"bypassNamespaces": "dev"}])
@pytest.mark.parametrize("user_info", [None, BOB])
async def test_a_bypass_leaves_workloads_alone(settings, user_info):
    assert (await Admission(**settings).review(workload(kinds.Job, user_info))).untouched
