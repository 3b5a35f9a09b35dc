import re

import pytest

from controller.tolerations import TOLERATION_PATTERN, parse_toleration

ACCEPTED = {
    "key1=value1:NoSchedule": ("key1", "Equal", "value1", "NoSchedule", None),
    "example.com/master:NoSchedule": ("example.com/master", "Exists", None, "NoSchedule", None),
    "disktype=ssd:PreferNoSchedule": ("disktype", "Equal", "ssd", "PreferNoSchedule", None),
    "k:NoExecute:300": ("k", "Exists", None, "NoExecute", 300),
    "k=v:NoExecute:300": ("k", "Equal", "v", "NoExecute", 300),
    "k:NoExecute:0": ("k", "Exists", None, "NoExecute", 0),
    "k:NoExecute:007": ("k", "Exists", None, "NoExecute", 7),
    "k:NoExecute:9223372036854775807": ("k", "Exists", None, "NoExecute", 2**63 - 1),
    "k=:NoSchedule": ("k", "Equal", None, "NoSchedule", None),
}
MALFORMED = [
    *("k:NoExecute:", "k:NoExecute300", "k:NoSchedule:30", "k=v:PreferNoSchedule:30"),
    *("a/b/c:NoSchedule", "-k:NoSchedule", "Example.com/k:NoSchedule", "/k:NoSchedule"),
    *("k=v.:NoSchedule", f"{'k' * 64}:NoSchedule", f"k={'v' * 64}:NoSchedule"),
    *("k", "k=v", ":NoSchedule", "k:NoExecute:-1", "k:noschedule", "k:Never", "k:NoExecute:5s"),
    *("k==v:NoSchedule", "k=a/b:NoSchedule", "", " k:NoSchedule", "k:NoSchedule\n"),
    *("a:NoSchedule,b:NoSchedule", "k:NoExecute:٣", "é:NoSchedule"),
]
TOO_LARGE = ["k:NoExecute:9223372036854775808", f"{'a' * 254}/k:NoSchedule"]


@pytest.mark.parametrize(("text", "fields"), ACCEPTED.items())
def test_accepted(text, fields):
    names = ("key", "operator", "value", "effect", "tolerationSeconds")
    expected = {n: v for n, v in zip(names, fields, strict=True) if v is not None}
    assert parse_toleration(text) == expected
    assert re.fullmatch(TOLERATION_PATTERN, text)


@pytest.mark.parametrize("text", MALFORMED + TOO_LARGE)
def test_refused_and_quoted(text):
    with pytest.raises(ValueError, match=re.escape(repr(text))):
        parse_toleration(text)


@pytest.mark.parametrize("text", MALFORMED)
def test_the_schema_pattern_refuses_it_too(text):
    assert not re.fullmatch(TOLERATION_PATTERN, text)
