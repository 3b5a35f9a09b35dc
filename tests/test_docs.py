"""The manual agrees with the code."""

import re
from pathlib import Path

import pytest

from controller.settings import OPTIONS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_settings_table_has_every_option_as_declared():
    rows = re.findall(r"^\| `--.*", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)

    def row(option):
        default = ",".join(option.default) if option.is_list else option.default
        text = "" if default in ("", None) else f"`{str(default).lower().removesuffix('.0')}`"
        return f"| `{option.flag}` | `{option.variable}` | {text} | {option.help} |"

    assert rows == [row(option) for option in OPTIONS]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_readme_shows_the_widget_example():
    (shown,) = re.findall(r"```python\n(.*?)```", PAGES[0].read_text(), re.DOTALL)
    assert (ROOT / "examples/widget.py").read_text().endswith(f'"""\n\n{shown}')
