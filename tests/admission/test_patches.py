import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from controller import Operator
from controller.admission.patch import json_patch
from tests.admission.helpers import Bench, patched, site
from tests.admission.sites import Port, Site

keys = st.sampled_from(["a", "b", "", "a/b", "~", "~1", "0", "-"])
values = st.recursive(
    st.sampled_from([None, 2, 3, "x"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(values, values)
def test_a_patch_leads_from_one_document_to_the_other(before, after):
    before, after = {"spec": before}, {"spec": after}
    assert patched(before, json_patch(before, after)) == after


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([1, 2], [1, 2], []),
        ([1, 2], [1, 2, 3], [{"op": "add", "path": "/2", "value": 3}]),
        ([1, 2], [0, 1, 2], [{"op": "add", "path": "/0", "value": 0}]),
        ([1, 2, 3], [1, 3], [{"op": "remove", "path": "/1"}]),
        ({"a": {}}, {"a": {"x/y~": 1}}, [{"op": "add", "path": "/a/x~1y~0", "value": 1}]),
    ],
)
def test_a_patch_touches_only_what_changed(before, after, expected):
    assert json_patch(before, after) == expected


async def mutated(edit, manifest):
    app = Operator("test")

    @app.admission.mutate(Site)
    async def handler(entity, review):
        edit(entity)

    return await Bench(app).review(manifest)


def stranger():
    ports = [{"number": 80, "name": "http"}, {"number": 443, "name": "https"}]
    return site(note="old", future={"a": 1}, ports=ports) | {"status": {"seen": True}}


async def test_an_untouched_resource_gets_no_patch():
    assert (await mutated(lambda _: None, stranger())).untouched


async def test_a_typed_edit_drops_no_unknown_field_and_adds_no_default():
    def edit(entity):
        entity.spec.image = "httpd"
        entity.spec.note = None
        entity.spec.ports[1].number = 8443
        entity.metadata.labels["a"] = "b"

    assert (await mutated(edit, stranger())).patch == [
        {"op": "add", "path": "/metadata/labels", "value": {"a": "b"}},
        {"op": "remove", "path": "/spec/note"},
        {"op": "replace", "path": "/spec/image", "value": "httpd"},
        {"op": "replace", "path": "/spec/ports/1/number", "value": 8443},
    ]


async def test_an_item_that_moves_takes_its_unknown_fields_along():
    def edit(entity):
        http, https = entity.spec.ports
        http.number = 8080
        entity.spec.ports = [Port(number=22), https, http]

    assert (await mutated(edit, stranger())).object["spec"]["ports"] == [
        {"number": 22},
        {"number": 443, "name": "https"},
        {"number": 8080, "name": "http"},
    ]


async def test_a_copy_keeps_the_unknown_fields_of_what_it_replaces():
    def edit(entity):
        ports = [replace(port, number=port.number + 1) for port in entity.spec.ports]
        entity.spec = replace(entity.spec, replicas=2, ports=ports)

    expected = stranger()
    expected["spec"] |= {
        "replicas": 2,
        "ports": [{"number": 81, "name": "http"}, {"number": 444, "name": "https"}],
    }
    assert (await mutated(edit, stranger())).object == expected


async def test_a_resource_needs_neither_name_nor_namespace_in_its_body():
    def edit(entity):
        entity.spec.note = entity.namespace

    outcome = await mutated(edit, site() | {"metadata": {"generateName": "site-"}})
    assert outcome.patch == [{"op": "add", "path": "/spec/note", "value": "dev"}]
