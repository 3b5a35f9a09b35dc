import asyncio
import base64
import gzip

import pytest

from controller import kinds
from controller.operators.pod_admission import config, validation
from tests.pod_admission.support import ADDRESS, HOME, Admission, Scheduler, config_map

PROCESS = "admissionController.filtering.processNamespaces"


def zipped(text):
    return base64.b64encode(gzip.compress(text.encode())).decode()


@pytest.fixture
def scheduler():
    with Scheduler() as stand_in:
        yield stand_in


@pytest.fixture
async def admission(scheduler):
    admission = Admission()
    await admission.configure("yunikorn-defaults", **{ADDRESS: scheduler.address})
    return admission


async def test_configs_beat_defaults_key_by_key_and_even_when_empty():
    admission = Admission()
    await admission.configure(processNamespaces="a|c")
    await admission.configure("yunikorn-defaults", processNamespaces="b", bypassNamespaces="c")
    assert await admission.processes("a", "b", "c") == ["a"]
    await admission.configure(processNamespaces="")
    assert await admission.processes("a", "b", "c") == ["a", "b"]
    await admission.unconfigure("yunikorn-configs")
    assert await admission.processes("a", "b", "c") == ["b"]


async def test_a_deletion_that_only_a_relist_shows_counts():
    admission = Admission(processNamespaces="a")
    store = admission.store_of(kinds.ConfigMap, "yunikorn-configs")
    store.replace(HOME, [], 100, list(store.entries()), None)
    await asyncio.sleep(0)
    assert await admission.processes("a", "b") == ["a", "b"]


async def test_the_change_that_ends_hot_refresh_is_the_last():
    admission = Admission()
    await admission.configure(hotRefresh="false", processNamespaces="a")
    await admission.configure(hotRefresh="true", processNamespaces="b")
    assert await admission.processes("a", "b") == ["a"]


async def test_a_bad_pattern_keeps_its_keys_last_good_value():
    admission = Admission(processNamespaces="a|b")
    await admission.configure(processNamespaces="c,(", bypassNamespaces="b")
    assert await admission.processes("a", "b", "c") == ["a"]


async def test_zipped_data_beats_plain_data_unless_it_is_corrupt(monkeypatch):
    monkeypatch.setattr(config, "MAX_UNZIPPED_BYTES", 100)
    admission = Admission()
    for binary, expected in [
        ({f"{PROCESS}.GZ": zipped("b")}, ["b"]),
        ({f"{PROCESS}.gz": zipped("b")[:-8]}, ["a"]),
        ({f"{PROCESS}.gz": "AAAA"}, ["a"]),
        ({f"{PROCESS}.gz": zipped("b," * 51)}, ["a"]),
        ({f"{PROCESS}.bin": zipped("b")}, ["a", "b"]),
    ]:
        await admission.configure(binary=binary, processNamespaces="a")
        assert await admission.processes("a", "b") == expected


@pytest.mark.parametrize("pattern", ["(", "(?=a)", r"(a)\1", "a,[", "a{1001}"])
@pytest.mark.parametrize("key", [key for key, _ in config.PATTERN_KEYS.values()][::3])
async def test_a_bad_pattern_is_refused(admission, scheduler, key, pattern):
    outcome = await admission.review(config_map(**{key: pattern}), namespace=HOME)
    assert not outcome.allowed
    assert key in outcome.message
    assert "is not an RE2 pattern" in outcome.message
    assert scheduler.requests == []


async def test_a_bad_map_that_got_in_can_still_be_labelled(admission):
    stored = config_map(processNamespaces="(")
    assert (await admission.review(stored, old=stored, namespace=HOME)).untouched


async def test_a_switch_that_is_no_boolean_earns_a_warning(admission):
    outcome = await admission.review(config_map(bypassAuth="true\n"), namespace=HOME)
    assert outcome.allowed
    assert "counts as false" in outcome.warnings[0]


async def test_the_scheduler_judges_the_merged_queues(admission, scheduler):
    await admission.configure(**{"service.policyGroup": "night", "queues.yaml": "stale"})
    queues = {"queues.yaml": "day", "night.yaml": "night", ADDRESS: scheduler.address}
    for manifest in [
        config_map("yunikorn-defaults", **queues),
        config_map(**{"queues.yaml": "new"}),
        config_map() | {"binaryData": {"queues.yaml.gz": zipped("größer")}},
        config_map(),
    ]:
        assert (await admission.review(manifest, namespace=HOME)).untouched
    assert scheduler.requests == [
        ("/ws/v1/validate-conf", "application/json", text)
        for text in ("night", "new", "größer", "")
    ]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, {"allowed": False, "reason": "no root queue"}), "no root queue"),
        ((200, {}), "the YuniKorn scheduler refuses this queue configuration"),
        ((500, {"allowed": False}), ""),
        ((200, "nonsense"), ""),
        (None, ""),
    ],
)
async def test_only_a_clear_no_from_the_scheduler_denies(
    admission, scheduler, reply, message, monkeypatch
):
    scheduler.reply = reply
    if reply is None:
        monkeypatch.setattr(validation, "SCHEDULER_SECONDS", 0.05)
    outcome = await admission.review(config_map(), namespace=HOME)
    assert (outcome.allowed, outcome.message) == (not message, message)
    assert bool(outcome.warnings) == outcome.allowed


async def test_a_scheduler_that_is_down_blocks_nothing(admission, scheduler):
    scheduler.__exit__()
    assert (await admission.review(config_map(), namespace=HOME)).allowed


async def test_other_config_maps_are_not_examined(admission, scheduler):
    assert (
        await admission.review(config_map("other", bypassNamespaces="("), namespace=HOME)
    ).allowed
    assert (await admission.review(config_map(bypassNamespaces="("), namespace="dev")).allowed
    assert scheduler.requests == []


@pytest.mark.parametrize(
    ("address", "home", "host"),
    [
        ("yunikorn-service:9080", "", "yunikorn-service:9080"),
        ("yunikorn-service:9080", "batch", "yunikorn-service.batch.svc:9080"),
        *((given, "batch", given) for given in ("a.b:1", "localhost:1", "127.0.0.1:1", "[::1]:1")),
    ],
)
def test_a_bare_service_name_is_looked_up_in_yunikorns_namespace(address, home, host):
    assert validation.validation_url(address, home) == f"http://{host}/ws/v1/validate-conf"
