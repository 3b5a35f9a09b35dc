import json
import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from controller import yamlio
from controller.errors import UsageError
from controller.tools import find_tool
from controller.yamlio import dump_all, load_documents

CLEAN = "kind: Site\nspec:\n  image: café\n  notes: |\n    one\n    two\n"
VALUE = {"kind": "Site", "spec": {"image": "café", "notes": "one\ntwo\n"}}
_SPELLINGS = """
    y Y n N yes No ON off yEs true True ~ null NULL = 12:30 1:2:3 190:20:30.15 2024-01-02
    2024-01-02T03:04:05Z 1e3 1E-2 1.0 1.10 .5 5. +1 -0 017 089 0o17 0x1F 0b11 1_000 _1 1.2.3
    1e999 0x 500m 1Gi 0.0.0.0 + . 1e 00 123456789012
"""
SPELLINGS = _SPELLINGS.split()


def read_by_kubectl(text):
    command = [find_tool("kubectl"), "annotate", "--local", "-f", "-", "-o", "json", "a=b"]
    done = subprocess.run(
        command, input=text.encode(), capture_output=True, check=True, env={"HOME": "/nonexistent"}
    )
    return json.loads(done.stdout)["spec"]


HEAD = "apiVersion: example.com/v1\nkind: Site\nmetadata: {name: a}\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        f"\ufeff{CLEAN}",
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        f"# A site.\n---\n{CLEAN}# The end.\n---\n---\n# Nothing.\n",
        f"---\n\ufeff{CLEAN}...\n",
        json.dumps(VALUE),
        json.dumps(VALUE, indent="\t").encode("utf-8-sig"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert load_documents(saved, "f") == [VALUE]


def test_json_may_hold_several_objects_and_any_character():
    values = [{"a": "😀 \u2028 \x85"}, {"b": 1}]
    assert load_documents("\n".join(map(json.dumps, values)), "f") == values
    assert load_documents(json.dumps(values[0], ensure_ascii=False), "f") == values[:1]


def test_values_keys_and_merges_mean_what_they_mean_to_kubectl():
    text = HEAD + "spec:\n  values:\n" + "".join(f"  - {word}\n" for word in SPELLINGS)
    text += """\
  keys: {80: a, on: b, 1.5: c, 2024-01-02: d}
  tagged: [!!str 1, !!int "2", !!binary aGk=, "3", '~']
  base: &base {a: 1, b: 2}
  other: &other {a: 5, c: 6}
  overridden: {<<: *base, a: 3}
  merged_last: {a: 3, <<: *base}
  several: {<<: [*base, *other]}
"""
    ours = load_documents(text, "f")[0]["spec"]
    assert json.dumps(ours, sort_keys=True) == json.dumps(read_by_kubectl(text), sort_keys=True)


def test_kubectl_and_pyyaml_read_back_what_is_dumped():
    awkward = ["", " a", "a\n", "a \nb", "\n a", "---\na", "a\u2028b", "\x85", "\ufeff", "😀", "<<"]
    texts = [*SPELLINGS, *awkward, ".inf", "a\r\nb", "\ta\n", "word " * 50]
    spec = {"texts": texts, "keys": dict.fromkeys(SPELLINGS, 1), "others": [1e-7, 2.5, True, None]}
    text = HEAD + dump_all([{"spec": spec}])
    assert read_by_kubectl(text) == yaml.safe_load(text)["spec"] == spec


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.text() | st.text("01789_.:+-exoby \n") | st.integers()))
def test_dumping_and_loading_changes_nothing(values):
    assert load_documents(dump_all([{"a": values}]), "f") == [{"a": values}]


def test_an_alias_gives_a_copy():
    [document] = load_documents("a: &x [1]\nb: *x", "f")
    document["a"].append(2)
    assert document["b"] == [1]


LAUGHS = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)
STACKED = f"a: &a {'[' * 60}{']' * 60}\nb: {'[' * 60}*a{']' * 60}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: hunter2\nb: 2\na: hunter2", "line 3: the key 'a' is already on line 1"),
        ('{"a": "hunter2",\n"a": 2}', "line 2: the key 'a' is already on line 1"),
        ("a:\n\tb: hunter2", "line 2: .*not tabs"),
        ("a:\n\xa0\xa0b: hunter2", "line 2: .*no-break spaces"),
        ("a:\xa0hunter2\nb: 1", "line 2: .*no-break spaces"),
        ("```yaml\na: hunter2\n```", "line 1: .*Markdown fence"),
        ('// Mine.\n{\n"a": "hunter2"}', "line 3: .*a comment starts with #"),
        ("a: 1\nb: hunter2: x", "line 2: mapping values are not allowed"),
        ('a: "hunter2\nb: 1\n', "line 3: .* from line 1"),
        ("a: *hunter2", "line 1: an alias has no anchor"),
        ("a: &hunter2 [*hunter2]", "line 1: an alias has no anchor"),
        ("a: !hunter2", "line 1: .*unknown tag"),
        ("a: {{ hunter2 }}", "line 1: .*template"),
        ("a: 1\nb: hunter2\x00", "line 2: control characters"),
        ("a: .inf", "line 1: .*infinite"),
        ('{"a": "\\ud83d"}', "line 1: .*escape"),
        (b"a: 1\nb: hunter2\xe9", "line 2: this is not UTF-8"),
        (LAUGHS, "line 6: aliases expand past the limit of 100,000 values"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a,' * 50}]", "line 2: .*4 MiB"),
        ("[" * 500_000, "line 1: .*nest"),
        ('{"a":' * 200 + "1" + "}" * 200, "line 1: .*100 levels"),
        (STACKED, "line 2: .*100 levels"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_an_error_names_the_line_and_quotes_no_value(text, message):
    with pytest.raises(UsageError, match=f"^site.yaml, {message}") as raised:
        load_documents(text, "site.yaml")
    assert "hunter2" not in str(raised.value)


def test_a_huge_file_is_refused_unread():
    with pytest.raises(UsageError, match="limit of 64 MiB"):
        load_documents(bytes(yamlio.MAX_BYTES + 1), "f")
