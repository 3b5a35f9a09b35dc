"""An operator with a finalizer and a label filter."""

from controller import Context, Object, Operator, Wait, kinds

app = Operator("janitor")
rooms = app.controller(kinds.ConfigMap, name="room", labels={"room": "yes"})


@rooms.step
async def rent(room: Object, ctx: Context) -> None:
    ctx.log.info("rented")


@rooms.finalize
async def clean(room: Object, ctx: Context) -> None:
    if "occupied" in room.annotations:
        raise Wait("Occupied")
    ctx.log.info("cleaned")
