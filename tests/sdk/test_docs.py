import inspect
import re
import subprocess
import sys

import pytest

import controller
from controller import BlockingContext, Context, Controller, Operator, testing
from controller.sdk.controller import ControllerOptions
from controller.version import __version__
from tests.sdk.support import ROOT, manifest

TUTORIAL, SDK, TESTING = (
    (ROOT / "docs" / f"{page}.md").read_text() for page in ("tutorial", "sdk", "testing")
)
SAVED = dict(re.findall(r"Save this as `(\S+)`.*?```\w+\n(.*?)```", TUTORIAL, re.DOTALL))
RUNTIME_ONLY = {"decode"}


def section(title):
    return SDK.split(f"### {title}\n")[1].split("\n#")[0]


def listed(text):
    """What the first column of the tables names, with the parameters if it gives any."""
    cells = re.findall(r"^\| (.*?) \|", text, re.MULTILINE)
    return dict(re.findall(r"`(?:await )?(\w+)=?(?:\((.*?)\))?`", " ".join(cells)))


def methods(cls):
    found = inspect.getmembers(cls, inspect.isfunction)
    return {name for name, _ in found if not name.startswith("_")} - RUNTIME_ONLY


def test_the_tutorials_files_are_the_examples():
    assert SAVED["site.py"] == (ROOT / "examples" / "site.py").read_text()
    assert SAVED["hello.yaml"] == (ROOT / "examples" / "site.yaml").read_text()
    assert SAVED["Dockerfile"].startswith(f"FROM leadline:{__version__}\n")


def test_the_tutorials_tests_pass_in_a_folder_of_their_own(tmp_path):
    for name, text in SAVED.items():
        (tmp_path / name).write_text(text)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "2 passed" in done.stdout, done.stdout


async def test_the_guides_code_is_one_working_operator(tmp_path):
    app = tmp_path / "caches.py"
    app.write_text("\n".join(re.findall(r"```python\n(.*?)```", SDK, re.DOTALL)))
    cache = manifest(controller.Kind("example.com/v1", "Cache"), "a", spec={"profile": "p"})
    result = await testing.Recording(app).reconcile(cache)
    assert (result.reason, result.status["url"]) == ("Succeeded", "redis://a.default")


def test_the_reference_has_every_public_name_and_no_other():
    with_a_section = {"Operator", "Controller", "Context", "BlockingContext", "Reader"}
    assert {*listed(section("Other names")), *with_a_section} == set(controller.__all__)
    assert set(listed(section("`Operator`"))) == {*methods(Operator), "admission"}
    assert set(listed(section("`Context`"))) == {*methods(Context), "log"}
    options = ControllerOptions.__annotations__
    assert set(listed(section("`Controller`"))) == {*methods(Controller), *options}
    assert methods(testing.Recording) <= set(listed(TESTING))
    assert [name for name in testing.__all__ if not re.search(f"`(await )?{name}", TESTING)] == []


@pytest.mark.parametrize(
    ("title", "owner"),
    [
        ("`Operator`", Operator),
        ("`Controller`", Controller),
        ("`Context`", Context),
        ("Other names", controller),
    ],
)
def test_the_reference_has_the_right_parameters(title, owner):
    for name, given in listed(section(title)).items():
        if given:
            actual = [p for p in inspect.signature(getattr(owner, name)).parameters if p != "self"]
            assert given.replace("*", "").split(", ") == actual, name


def test_a_blocking_context_has_all_that_a_context_has():
    assert set(vars(BlockingContext(Context))) == {*methods(Context), "log"}
