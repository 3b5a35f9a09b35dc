"""The smallest useful operator: each Widget gets a ConfigMap. The benchmark runs it."""

from controller import Context, Operator, Resource, Struct, kinds


class WidgetSpec(Struct):
    size: int = 1
    message: str = ""


class Widget(Resource, group="bench.example.com", version="v1"):
    spec: WidgetSpec


app = Operator("widgets")
widgets = app.controller(Widget, owns=[kinds.ConfigMap], events=False)


@widgets.step
async def publish(widget: Widget, ctx: Context) -> None:
    await ctx.apply(
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": widget.name},
            "data": {"size": str(widget.spec.size), "message": widget.spec.message},
        }
    )
