"""Unless stated: `ann` creates a pod in `dev`, under the default configuration."""

import pytest

from controller import kinds
from controller.names import is_label_value
from tests.admission.helpers import pod
from tests.pod_admission.support import ANN, BOB, CONTROLLER, PREEMPTION, USER_INFO, Admission, Y

GENERATED = {"applicationId": "yunikorn-dev-autogen", "disableStateAware": "true"}
ANNOTATIONS = {USER_INFO: ANN, PREEMPTION: "true"}
STANDARD = pod(labels=GENERATED, annotations=ANNOTATIONS, schedulerName="yunikorn")


async def admitted(manifest, admission=None, **request):
    outcome = await (admission or Admission()).review(manifest, **request)
    assert outcome.allowed, outcome.message
    return outcome.object


async def id_in(namespace, **settings):
    manifest = await admitted(pod(), Admission(**settings), namespace=namespace)
    return manifest["metadata"]["labels"]["applicationId"]


@pytest.mark.parametrize("settings", [{}, {"defaultQueue": "root.x"}, {"bypassAuth": "yes"}])
async def test_a_bare_pod_goes_to_the_scheduler_with_no_queue(settings):
    assert await admitted(pod(), Admission(**settings)) == STANDARD


@pytest.mark.parametrize(
    "metadata", [{"generateName": "job-"}, {"name": "p", "labels": None, "annotations": None}]
)
async def test_a_pod_needs_no_name_and_no_labels(metadata):
    result = (await admitted(pod() | {"metadata": metadata}))["metadata"]
    assert result == metadata | {"labels": GENERATED, "annotations": ANNOTATIONS}


async def test_other_labels_and_annotations_stay_and_another_scheduler_does_not():
    assert await admitted(pod("pod", {"a": "1"}, {"b": "2"}, schedulerName="other")) == pod(
        "pod", {"a": "1"} | GENERATED, {"b": "2"} | ANNOTATIONS, schedulerName="yunikorn"
    )


@pytest.mark.parametrize(
    ("labels", "annotations", "added"),
    [
        ({"applicationId": "a1"}, {}, {}),
        ({"spark-app-selector": "s1"}, {}, {}),
        ({f"{Y}app-id": "c", "applicationId": "old"}, {}, {"applicationId": "c"}),
        ({f"{Y}app-id": "c"}, {}, {"applicationId": "c"}),
        ({}, {f"{Y}app-id": "x"}, {}),
        ({"applicationId": ""}, {}, GENERATED),
        ({"disableStateAware": "false"}, {}, {"applicationId": "yunikorn-dev-autogen"}),
        ({f"{Y}queue": "root.a", "queue": "root.b"}, {}, GENERATED | {"queue": "root.a"}),
        ({f"{Y}queue": "", "queue": "root.b"}, {}, GENERATED),
        ({"queue": "root.b"}, {f"{Y}queue": "root.c"}, GENERATED),
    ],
)
async def test_a_pods_own_id_and_queue_are_honoured(labels, annotations, added):
    metadata = (await admitted(pod("pod", labels, annotations)))["metadata"]
    assert metadata["labels"] == labels | added
    assert metadata["annotations"] == annotations | ANNOTATIONS


async def test_unique_ids_leave_room_for_the_pods_uid():
    assert await id_in("dev", generateUniqueAppId="true") == "dev-uniqueautogen"
    assert await id_in("n" * 30, generateUniqueAppId="T") == "n" * 26 + "-uniqueautogen"


async def test_an_id_that_is_too_long_is_shortened_with_a_hash():
    assert await id_in("n" * 46) == f"yunikorn-{'n' * 46}-autogen"
    namespaces = ["n" * 47, "n" * 53, "n" * 53 + "-a", "n" * 53 + "-b", "n" * 42 + "-" + "n" * 20]
    ids = [await id_in(namespace) for namespace in namespaces]
    assert all(map(is_label_value, ids))
    assert len(set(ids)) == len(ids)


async def test_no_namespace_means_default():
    assert await id_in("") == "yunikorn-default-autogen"


async def test_yunikorns_own_pods_are_left_alone():
    assert (await Admission().review(pod(labels={"app": "yunikorn"}))).untouched


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["dev", "my-dev-1", "prod"]),
        ({"bypassNamespaces": ""}, ["dev", "my-dev-1", "prod", "kube-system"]),
        ({"processNamespaces": "dev"}, ["dev", "my-dev-1"]),
        ({"processNamespaces": " ^dev$ ,, ^prod$\n"}, ["dev", "prod"]),
        ({"processNamespaces": "dev", "bypassNamespaces": "^dev$"}, ["my-dev-1"]),
        ({"processNamespaces": r"^[[:alpha:]]\pL+$"}, ["dev", "prod"]),
        ({"processNamespaces": "DEV"}, []),
        ({"bypassNamespaces": "^dev$,("}, ["dev", "my-dev-1", "prod"]),
        ({"processNamespaces": "^dev$,("}, ["dev"]),
        ({"processNamespaces": "("}, []),
    ],
)
async def test_the_lists_choose_the_namespaces(settings, expected):
    namespaces = ("dev", "my-dev-1", "prod", "kube-system")
    assert await Admission(**settings).processes(*namespaces) == expected


@pytest.mark.parametrize("value", ["true", "True", "false", ""])
async def test_a_namespaces_annotation_beats_the_lists(value):
    admission, namespaces = Admission(), ["dev", "kube-system"]
    for name in namespaces:
        admission.put(kinds.Namespace, name, annotations={f"{Y}namespace.enableYuniKorn": value})
    assert await admission.processes(*namespaces) == (namespaces if value == "true" else [])


@pytest.mark.parametrize("settings", [{"noLabelNamespaces": "dev"}, {"labelNamespaces": "prod"}])
async def test_without_labelling_a_pod_gets_only_the_scheduler_and_its_user(settings):
    admission = Admission(**settings)
    unlabelled = pod(annotations={USER_INFO: ANN}, schedulerName="yunikorn")
    assert await admitted(pod(), admission) == unlabelled
    admission.put(kinds.Namespace, "dev", annotations={f"{Y}namespace.generateAppId": "true"})
    assert await admitted(pod(), admission) == STANDARD
    admission = Admission()
    admission.put(kinds.Namespace, "dev", annotations={f"{Y}namespace.generateAppId": "false"})
    assert await admitted(pod(), admission) == unlabelled


@pytest.mark.parametrize(
    ("priority_class", "own", "expected"),
    [
        ("firm", None, "false"),
        ("firm", "maybe", "false"),
        ("firm", "true", "true"),
        ("unknown", None, "true"),
        ("unknown", "false", "false"),
        ("vague", None, "true"),
    ],
)
async def test_preemption_follows_the_pod_and_then_its_class(priority_class, own, expected):
    admission = Admission()
    admission.put(kinds.PriorityClass, "firm", annotations={PREEMPTION: "false"})
    admission.put(kinds.PriorityClass, "vague", annotations={PREEMPTION: "False"})
    manifest = pod(annotations=own and {PREEMPTION: own}, priorityClassName=priority_class)
    assert (await admitted(manifest, admission))["metadata"]["annotations"][PREEMPTION] == expected


@pytest.mark.parametrize(
    ("namespace", "labels", "value"),
    [
        ("dev", {}, BOB),
        ("dev", {}, ""),
        ("kube-system", {}, BOB),
        ("dev", {"app": "yunikorn"}, BOB),
        ("dev", {"leadline.dev/instance": "leadline"}, BOB),
    ],
)
async def test_an_ordinary_user_may_not_supply_user_info(namespace, labels, value):
    manifest = pod("pod", labels, {USER_INFO: value})
    outcome = await Admission().review(manifest, namespace=namespace, groups=["system:masters"])
    assert not outcome.allowed
    assert "user ann with groups [system:masters]" in outcome.message


@pytest.mark.parametrize(
    ("settings", "user", "allowed"),
    [
        ({}, CONTROLLER, True),
        ({"trustControllers": "false"}, CONTROLLER, False),
        ({"systemUsers": "^other$"}, CONTROLLER, False),
        ({"externalUsers": "^ann$"}, "ann", True),
        ({"externalUsers": "^ann$"}, "ann\n", False),
        ({"externalGroups": "^team$"}, "ann", True),
        ({"externalGroups": "^ann$"}, "ann", False),
    ],
)
async def test_trusted_callers_may(settings, user, allowed):
    outcome = await Admission(**settings).review(pod(annotations={USER_INFO: BOB}), user=user)
    assert outcome.allowed == allowed
    assert outcome.object["metadata"]["annotations"][USER_INFO] == BOB


@pytest.mark.parametrize(
    ("value", "valid"),
    [
        *((value, True) for value in ("{}", "null", '{"user":null,"more":1}')),
        *((value, False) for value in ("", "{", "[]", '{"user":1}', '{"Groups":"a"}')),
    ],
)
async def test_supplied_user_info_must_be_what_the_scheduler_can_read(value, valid):
    outcome = await Admission(externalGroups="team").review(pod(annotations={USER_INFO: value}))
    assert outcome.allowed == valid


@pytest.mark.parametrize("annotations", [{}, {USER_INFO: "anything"}])
async def test_with_bypass_auth_user_info_is_neither_checked_nor_added(annotations):
    assert await admitted(pod(annotations=annotations), Admission(bypassAuth="true")) == pod(
        "pod", GENERATED, annotations | {PREEMPTION: "true"}, schedulerName="yunikorn"
    )


@pytest.mark.parametrize(("before", "after"), [(ANN, BOB), (None, BOB), (ANN, None)])
async def test_nobody_changes_a_pods_user_info(before, after):
    old, new = (pod(annotations=value and {USER_INFO: value}) for value in (before, after))
    admission = Admission(bypassAuth="true")
    assert not (await admission.review(new, old=old, user=CONTROLLER)).allowed
    assert (await admission.review(new, old=old, namespace="kube-system")).untouched


async def test_other_updates_of_a_pod_pass_unpatched():
    new = pod(labels={"a": "b"}, annotations={USER_INFO: ""})
    assert (await Admission().review(new, old=pod())).untouched


@pytest.mark.parametrize(
    ("settings", "before", "after", "scheduler", "allowed"),
    [
        ({}, {}, {"app": "yunikorn"}, "other", False),
        ({}, {"app": "yunikorn"}, {}, "other", False),
        ({}, {"app": "yunikorn"}, {"app": "yunikorn"}, "other", True),
        ({}, {"app": "yunikorn"}, {"app": "yunikorn"}, "yunikorn", False),
        ({"noLabelNamespaces": "dev"}, {"applicationId": "a"}, {}, "yunikorn", False),
        ({"noLabelNamespaces": "dev"}, {}, {}, "yunikorn", True),
    ],
)
async def test_labels_are_no_way_round_the_guard(settings, before, after, scheduler, allowed):
    old = pod("pod", before, {USER_INFO: ANN}, schedulerName=scheduler)
    new = pod("pod", after, {USER_INFO: BOB}, schedulerName=scheduler)
    assert (await Admission(**settings).review(new, old=old)).allowed == allowed
