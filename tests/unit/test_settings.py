import pytest

from controller.errors import UsageError
from controller.settings import load_settings


@pytest.mark.parametrize(
    ("text", "scope"),
    [
        ("", ("~",)),
        ("  ", ("~",)),
        (",", ("~",)),
        ("~", ("~",)),
        ("*", ("*",)),
        ('"*"', ("*",)),
        ("a", ("a",)),
        (" a , b,,a,", ("a", "b")),
        ("\"a\",'b'", ("a", "b")),
        ("a,~", ("a", "~")),
    ],
)
def test_scopes(text, scope):
    assert load_settings({}, {"WATCH_NAMESPACE": text}).namespaces == scope


@pytest.mark.parametrize(
    ("environment", "words"),
    [
        ({"WATCH_NAMESPACE": "a,*"}, "WATCH_NAMESPACE: '*' means every namespace"),
        ({"WATCH_NAMESPACE": "a,Team_B"}, "'Team_B' is not a namespace name"),
        ({"WATCH_NAMESPACE": '"a,b"'}, "'\"a' is not a namespace name"),
        ({"WATCH_NAMESPACE": "a b"}, "'a b'"),
        ({"WATCH_NAMESPACE": "a", "LEADLINE_NAMESPACE_SELECTOR": "x=y"}, "with the list 'a'"),
        ({"FULL_RECONCILIATION_INTERVAL_S": "0"}, "FULL_RECONCILIATION_INTERVAL_S: '0'"),
        ({"LEADLINE_WORKERS": "many"}, "LEADLINE_WORKERS: 'many'"),
        ({"LEADLINE_ENABLE": "submarine,yurt"}, "'yurt' is not one of submarine, yurtingress"),
    ],
)
def test_a_bad_setting_is_named(environment, words):
    with pytest.raises(UsageError) as caught:
        load_settings({}, environment)
    assert words in str(caught.value)


def test_a_flag_beats_olm_which_beats_the_variable():
    environment = {"WATCH_NAMESPACE": "a", "OLM_TARGET_NAMESPACES": ""}
    assert load_settings({}, environment).namespaces == ("*",)
    assert load_settings({"namespaces": "b"}, environment).namespaces == ("b",)


def test_a_selector_implies_every_namespace():
    assert load_settings({"namespace_selector": "x=y"}, {}).namespaces == ("*",)
