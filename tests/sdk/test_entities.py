"""The callback style, with entities from ConfigMaps and from custom resources."""

import json
import re
import socket
from unittest.mock import Mock

import pytest

from controller import Kind, kinds, yamlio
from controller.sdk import decoding
from controller.testing import eventually
from tests.sdk.ledger import Entry
from tests.sdk.support import INVENTORY, LEDGER, manifest, sample, warning

ITEM = Kind("example.com/v1", "Item")


def in_config_map(kind, name, text):
    kind = getattr(kind, "KIND", kind)
    return manifest(kinds.ConfigMap, name, {f"{kind.group}/kind": kind.name}, data={"config": text})


def entity(kind, name, crd, **spec):
    return manifest(kind, name, spec=spec) if crd else in_config_map(kind, name, json.dumps(spec))


def calls(operator, name, *fields):
    return [
        (record["event"], *(record.get(field) for field in fields))
        for record in operator.logs
        if record.get("name") == name and record["event"] in ("added", "modified", "deleted")
    ]


async def next_stock_taking(operator, namespaces):
    """What a full reconciliation desires that begins from now on."""

    def ends(logs):
        return [at for at, record in enumerate(logs) if record["event"] == "stock taken"]

    done = len(ends(operator.logs))
    await eventually(lambda: len(ends(operator.logs)) > done + 1)
    logs = operator.logs
    *_, start, end = ends(logs)
    desired = [r for r in logs[start:end] if r["event"] == "desired"]
    found = [(r["namespace"], r["name"], r["quantity"]) for r in desired]
    return sorted(item for item in found if item[0] in namespaces), logs[end]


@pytest.mark.parametrize("crd", [False, True], ids=["ConfigMaps", "custom resources"])
@pytest.mark.parametrize("everywhere", [False, True], ids=["a list", "*"])
async def test_equal_names_in_two_namespaces_are_two_entities(
    crd, everywhere, cluster, run_operator
):
    a, b, c = spaces = [await cluster.new_namespace(prefix) for prefix in "abc"]
    env = {"WATCH_NAMESPACE": "*" if everywhere else f"{a},{b}", "CRD": str(crd)}
    inventory = await run_operator(INVENTORY, env=env | {"FULL_RECONCILIATION_INTERVAL_S": "0.1"})
    for quantity, namespace in enumerate(spaces):
        await cluster.create(entity(ITEM, "nut", crd, quantity=quantity), namespace)
    expected = [(a, "nut", 0), (b, "nut", 1), (c, "nut", 2)][: 3 if everywhere else 2]
    for namespace, name, quantity in expected:
        await inventory.wait_log(event="added", namespace=namespace, name=name, quantity=quantity)
    assert (await next_stock_taking(inventory, spaces))[0] == expected

    await cluster.apply(entity(ITEM, "nut", crd, quantity=7), a)
    await inventory.wait_log(event="modified", namespace=a, was=0, quantity=7)
    await cluster.delete(ITEM if crd else kinds.ConfigMap, "nut", a)
    await inventory.wait_log(event="deleted", namespace=a, quantity=7)
    assert (await next_stock_taking(inventory, spaces))[0] == expected[1:]


async def test_config_maps_as_people_write_them(cluster, namespace, run_operator):
    await cluster.create(sample("inventory"), namespace)
    bodies = {
        "empty": "# Nothing yet.\n",
        "windows": "\ufeff---\r\ndescription: 12:30\r\nquantity: 3 # Boxes.\r\n",
        "blank": "description:\nquantity: 4\n",
        "impostor": "name: other\nnamespace: kube-system\nquantity: 5\n",
    }
    for name, text in bodies.items():
        await cluster.create(in_config_map(ITEM, name, text), namespace)
    await cluster.create(manifest(kinds.ConfigMap, "unlabelled", data={"config": ""}), namespace)
    inventory = await run_operator(INVENTORY, "--resync", "0.1")
    quantities = {"blank": 4, "bolts": 250, "empty": 0, "impostor": 5, "windows": 3}
    desired, _ = await next_stock_taking(inventory, [namespace, "kube-system"])
    assert desired == [(namespace, *item) for item in quantities.items()]

    # What cannot be read is present but invalid, and its owner is told which field is at fault.
    faults = {
        "bolts": ("quantity: many", "data.config: Expected `int`, got `str` - at `quantity`"),
        "blank": ("quantitty: 1", "data.config: Unknown field `quantitty`"),
        "empty": ("a: 1\nb: [", "data.config, line 3: "),
        "windows": ("quantity: 1\n---\nquantity: 2", "data.config holds 2 YAML documents"),
        "impostor": (None, "the ConfigMap has no key `config`"),
    }
    for name, (text, message) in faults.items():
        await cluster.patch(kinds.ConfigMap, name, namespace, {"data": {"config": text}})
        assert (await warning(cluster, namespace, name)).startswith(message)
    desired, summary = await next_stock_taking(inventory, [namespace])
    assert (desired, summary["invalid"], summary["items"]) == ([], 5, 5)

    await cluster.apply(in_config_map(ITEM, "bolts", "quantity: 9"), namespace)
    await inventory.wait_log(event="modified", name="bolts", was=250, quantity=9)
    assert calls(inventory, "bolts") == [("added",), ("modified",)]


def test_a_long_config_is_parsed_once_and_a_longer_one_never(monkeypatch):
    parse = Mock(wraps=yamlio.load_documents)
    monkeypatch.setattr(yamlio, "load_documents", parse)
    monkeypatch.setattr(decoding, "_REMEMBERED_BYTES", 5000)

    def read(text):
        return decoding.decode_config_map(Entry, in_config_map(Entry, "a", text)).spec.text

    for _ in range(3):
        assert read(f"text: {'a' * 2000}") == "a" * 2000
        with pytest.raises(decoding.Unreadable, match="Unknown field `txet`"):
            read(f"txet: {'a' * 2000}")
        with pytest.raises(decoding.Unreadable, match="limit of 256 KiB"):
            read(f"text: {'é' * 2**17}")
    assert parse.call_count == 2
    for letter in "bca":  # Three do not fit, so the first is forgotten.
        read(f"text: {letter * 2000}")
    assert parse.call_count == 5


async def test_callbacks_are_retried_and_never_overlap_a_full_reconciliation(
    cluster, namespace, run_operator
):
    await cluster.create(entity(Entry, "early", False, text="old", failures=2), namespace)
    ledger = await run_operator(LEDGER, "--resync", "0.05")
    await ledger.wait_log(event="added", name="early")  # Though no audit ever succeeds.
    await cluster.apply(entity(Entry, "early", False, text="new", seconds=0.3), namespace)
    await ledger.wait_log(event="added", text="new")
    assert calls(ledger, "early", "text", "attempt") == [
        ("added", "old", 3),
        ("deleted", "old", 3),  # Without on_modify: the old entity goes and the new one comes.
        ("added", "new", 1),
    ]
    await ledger.wait_log(event="full reconciliation failed")
    assert {record["busy"] for record in ledger.logs if record["event"] == "audited"} == {0}


async def test_a_lost_watch_replays_nothing_and_misses_no_deletion(
    cluster, namespace, relay, run_operator
):
    for name in ("stays", "goes"):
        await cluster.create(entity(Entry, name, False), namespace)
    ledger = await run_operator(LEDGER, kubeconfig=relay.kubeconfig)
    await eventually(lambda: calls(ledger, "stays") and calls(ledger, "goes"))
    with relay.answer(410, path="configmaps", watch=True) as expired:
        relay.cut_connections()
        await eventually(lambda: expired.hits)
        await cluster.delete(kinds.ConfigMap, "goes", namespace)
        await ledger.wait_log(event="deleted", name="goes")
    await cluster.create(entity(Entry, "later", False), namespace)
    await ledger.wait_log(event="added", name="later")
    assert await ledger.stop() == 0
    assert calls(ledger, "stays") == [("added",)]


async def test_status_and_metadata_are_no_modification(cluster, namespace, run_operator):
    ledger = await run_operator(LEDGER, env={"CRD": "true"})
    await cluster.create(entity(Entry, "a", True), namespace)
    status = (await cluster.wait_ready(Entry, "a", namespace)).status
    assert status["state"] == "added"
    since = status["conditions"][0]["lastTransitionTime"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT([01]\d|2[0-3]):\d\d:\d\dZ", since)

    long_ago = {**status["conditions"][0], "lastTransitionTime": "2020-01-01T00:30:00Z"}
    await cluster.patch_status(Entry, "a", namespace, {"conditions": [long_ago]})
    await cluster.patch(Entry, "a", namespace, {"metadata": {"labels": {"a": "b"}}})
    await cluster.patch(Entry, "a", namespace, {"spec": {"text": "edited"}})
    ready = (await cluster.wait_ready(Entry, "a", namespace)).condition("Ready")
    assert ready["lastTransitionTime"] == long_ago["lastTransitionTime"]
    assert calls(ledger, "a", "text") == [("added", ""), ("deleted", ""), ("added", "edited")]


async def test_a_metrics_port_in_use_stops_the_start(run_operator):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        ledger = await run_operator(LEDGER, env={"METRICS_PORT": port}, wait=False)
        assert await ledger.wait_exit() != 0
    assert "--monitoring-port" in ledger.output
    assert "Traceback" not in ledger.output
