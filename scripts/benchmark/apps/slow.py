"""Widgets whose reconciles take as many seconds as their size exceeds 1."""

import anyio

from controller import Context, Operator
from examples.widget import Widget

app = Operator("slow")
widgets = app.controller(Widget, events=False)


@widgets.step
async def linger(widget: Widget, ctx: Context) -> None:
    await anyio.sleep(widget.spec.size - 1)
