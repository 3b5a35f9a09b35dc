"""Where the chart and the examples are: inside a wheel, or beside the package in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

CHART = _ROOT / "charts" / "leadline"
EXAMPLES = _ROOT / "examples"
