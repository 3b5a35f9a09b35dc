"""The table and the chart."""

import os
import platform
import statistics
from collections.abc import Mapping, Sequence
from html import escape

import psutil

Samples = Mapping[tuple[str, str], Sequence[float]]

COLUMNS = {"leadline": "Leadline", "kopf": "kopf", "floor": "Floor"}
_COLOURS = {"leadline": "#0b7285", "kopf": "#e8590c", "floor": "#868e96"}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def machine() -> str:
    memory = psutil.virtual_memory().total / 2**30
    cores = f"{os.cpu_count()} {platform.machine()} cores"
    return f"{cores}, {memory:.0f} GiB, Python {platform.python_version()}"


def table(samples: Samples) -> str:
    """Markdown. Each cell is a median, with the range where runs differed."""
    present = [name for name in COLUMNS if any(key[1] == name for key in samples)]
    rivals = present[1:]
    lines = [["", *(COLUMNS[name] for name in present), *(f"To {name}" for name in rivals)]]
    lines.append(["---"] * len(lines[0]))
    for row in dict.fromkeys(row for row, _ in samples):
        ours = samples.get((row, "leadline"), ())
        cells = [_cell(samples.get((row, name), ())) for name in present]
        lines.append([row, *cells, *(_ratio(ours, samples.get((row, r), ())) for r in rivals)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(values: Sequence[float]) -> str:
    if not values:
        return ""
    low, middle, high = map(number, (min(values), statistics.median(values), max(values)))
    return middle if low == high else f"{middle} ({low} to {high})"


def _ratio(ours: Sequence[float], theirs: Sequence[float]) -> str:
    if not ours or not theirs or not statistics.median(theirs):
        return ""
    return f"{statistics.median(ours) / statistics.median(theirs):.3g}"


def chart(samples: Samples, rows: Sequence[str]) -> str:
    """SVG: a group of bars for each row, scaled to its longest."""
    shapes, y = [], 28
    for row in rows:
        medians = {n: statistics.median(samples[row, n]) for n in COLUMNS if (row, n) in samples}
        shapes.append(f'<text x="16" y="{y}" font-weight="bold">{escape(row)}</text>')
        for name, median in medians.items():
            y += 20
            width = max(1, round(480 * median / max(medians.values())))
            shapes += [
                f'<text x="16" y="{y}">{COLUMNS[name]}</text>',
                f'<rect x="90" y="{y - 12}" width="{width}" height="15" fill="{_COLOURS[name]}"/>',
                f'<text x="{96 + width}" y="{y}">{number(median)}</text>',
            ]
        y += 32
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{y - 12}" '
            'font-family="sans-serif" font-size="13">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
