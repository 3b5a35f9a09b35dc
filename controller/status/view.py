"""A report as text. Whatever came from the cluster passes through `one_line`."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from rich.text import Text

from controller.reconcile.outcome import State
from controller.status.report import Child, Item, Report
from controller.terminal import printable

MAX_TABLE_MESSAGE = 400  # The view of one resource, and JSON, give all of it.
MAX_CELL = 64  # So that one long reason cannot push every row's cause off the screen.
MAX_NAMED_NAMESPACES = 5

_STYLES = {
    State.READY: "green",
    State.RECONCILING: "yellow",
    State.STALLED: "bold red",
    State.SUSPENDED: "blue",
}


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def table(report: Report, now: datetime, width: int | None, unready_only: bool) -> Iterator[Text]:
    """On a terminal of `width`, a cause that does not fit goes beneath its row."""
    items = [item for item in report.items if not (unready_only and item.state == State.READY)]
    header = [Text(name, "bold") for name in ("NAMESPACE", "RESOURCE", "STATE", "REASON", "AGE")]
    rows = [
        [
            _text(item.namespace or "-"),
            _text(f"{item.kind}/{item.name}"),
            _text(item.state, _STYLES[item.state]),
            _text(item.reason, limit=MAX_CELL),
            _text(age(item.created, now)),
        ]
        for item in items
    ]
    causes = [Text("CAUSE", "bold"), *map(_cause, items)]
    for line, cause in zip(_aligned([header, *rows]) if rows else (), causes, strict=False):
        if width and line.cell_len + cause.cell_len > width:
            yield line
            if cause and cause is not causes[0]:
                yield Text.assemble("  └ ", cause)
        else:
            yield line + cause
    if rows:
        yield Text()
    yield _summary(report)


def details(item: Item, now: datetime) -> Iterator[Text]:
    where = f" in {item.namespace}" if item.namespace else ""
    yield Text.assemble(
        _text(f"{item.kind}/{item.name}{where}", "bold"),
        ": ",
        _text(item.state, _STYLES[item.state]),
        " (",
        _text(item.reason),
        f"), age {age(item.created, now)}",
    )
    if item.message:
        yield Text.assemble(("Message: ", "bold"), _text(item.message))
    if cause := item.cause:
        explained = _joined(f"{cause.kind}/{cause.name}", cause.reason, cause.message)
        yield Text.assemble(("Cause: ", "bold"), _text(explained))
    yield Text()
    yield Text("Children:" if item.children else "No children.", "bold")
    yield from _branches(item.children or [], "")
    yield Text()
    yield Text("Events:" if item.events else "No recent Events.", "bold")
    events = item.events or []
    rows = [
        [
            _text(f"{age(event.time, now)} ago"),
            _text(event.type, "yellow" if event.type == "Warning" else "", limit=MAX_CELL),
            _text(event.object),
            _text(event.reason, limit=MAX_CELL) + (f" (x{event.count})" if event.count > 1 else ""),
        ]
        for event in events
    ]
    for line, event in zip(_aligned(rows), events, strict=True):
        yield line + _text(event.message)


def age(timestamp: str, now: datetime) -> str:
    seconds = max(0, int((now - datetime.fromisoformat(timestamp)).total_seconds()))
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length}{unit}"
    return f"{seconds}s"


def _branches(children: list[Child], indent: str) -> Iterator[Text]:
    for child in children:
        is_last = child is children[-1]
        yield Text.assemble(
            (indent + ("└─ " if is_last else "├─ "), "dim"),
            _text(f"{child.kind}/{child.name}"),
            "  ",
            "" if child.ready else ("unready  ", "yellow"),
            _text(_joined(child.reason, child.message), "dim" if child.ready else ""),
        )
        yield from _branches(child.children, indent + ("   " if is_last else "│  "))


def _cause(item: Item) -> Text:
    parts = [item.message] if item.message not in ("", item.reason) else []
    if cause := item.cause:
        said = cause.message in item.message and cause.reason in item.message
        explained = _joined(f"{cause.kind}/{cause.name}", cause.reason, cause.message)
        if not said:
            parts.append(explained)
    return Text("; ").join(_text(part, limit=MAX_TABLE_MESSAGE) for part in parts)


def _summary(report: Report) -> Text:
    """It names the namespaces again, as the top of a long table has scrolled away."""
    parts = []
    for state, style in _STYLES.items():
        if items := list(report.in_state(state)):
            names = list(dict.fromkeys(item.namespace or item.name for item in items))
            named = ", ".join(names[:MAX_NAMED_NAMESPACES])
            more = ", ..." if len(names) > MAX_NAMED_NAMESPACES else ""
            where = "" if state == State.READY else f" ({named}{more})"
            parts.append(_text(f"{len(items)} {state}{where}", style))
    return Text(", ").join(parts)


def _aligned(rows: Sequence[Sequence[Text]]) -> list[Text]:
    widths = [max(cell.cell_len for cell in column) + 2 for column in zip(*rows, strict=True)]
    return [
        Text().join(
            Text.assemble(cell, " " * (width - cell.cell_len))
            for cell, width in zip(row, widths, strict=True)
        )
        for row in rows
    ]


def _text(text: str, style: str = "", limit: int | None = None) -> Text:
    if limit and len(text) > limit:
        text = f"{text[: limit - 3]}..."
    return Text(one_line(text), style)


def _joined(*parts: str) -> str:
    return ": ".join(filter(None, parts))
