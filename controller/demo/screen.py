"""How the demo looks."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from controller.errors import LeadlineError


class DemoError(LeadlineError):
    """Something did not happen as the demo says it does."""


class Screen:
    def __init__(self, console: Console) -> None:
        self._console = console

    def heading(self, text: str) -> None:
        self._console.print()
        self._console.print(Text(text, "bold cyan"))

    def note(self, text: str) -> None:
        self._console.print(Padding.indent(Text(text, "dim"), 2))

    def command(self, text: str) -> None:
        self._console.print(Text(f"  {text}", "yellow"), soft_wrap=True)  # Whole, to be copied.

    @contextlib.contextmanager
    def task(self, doing: str, done: str) -> Iterator[None]:
        """A spinner while the block runs, and then a line with the time that it took."""
        started = time.monotonic()
        try:
            with self._console.status(Text(doing)):
                yield
        except AssertionError as error:  # The test kit's way to say that a wait ran out.
            raise DemoError(f"{doing} failed: {error}") from None
        seconds = time.monotonic() - started
        took = f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
        self._console.print(Text.assemble(("  ✓ ", "green"), done, (f"  {took}", "dim")))

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        table = Table(*columns, box=None, header_style="dim", pad_edge=False)
        for row in rows:
            table.add_row(*(Text(str(cell), "green" if cell == "Ready" else "") for cell in row))
        self._console.print(Padding.indent(table, 4))
