"""The callback style: keeps a stock list of the ConfigMaps labelled `example.com/kind=Item`."""

import structlog

from controller import Context, Entities, Key, Operator, Resource, Struct

log = structlog.get_logger()


class ItemSpec(Struct):
    description: str = ""
    quantity: int = 0


class Item(Resource, group="example.com", version="v1"):
    spec: ItemSpec


app = Operator("inventory")
items = app.controller(Item, source="configmap")  # CRD=true makes them custom resources.

stock: dict[Key, int] = {}  # Stands for a system outside the cluster.


@items.on_add
async def add(item: Item, ctx: Context) -> None:
    stock[item.key] = item.spec.quantity
    ctx.log.info("added", quantity=item.spec.quantity)


@items.on_modify
async def modify(old: Item, new: Item, ctx: Context) -> None:
    stock[new.key] = new.spec.quantity
    ctx.log.info("modified", was=old.spec.quantity, quantity=new.spec.quantity)


@items.on_delete
async def delete(item: Item, ctx: Context) -> None:
    stock.pop(item.key, None)
    ctx.log.info("deleted", quantity=item.spec.quantity)


@items.on_resync
def take_stock(desired: Entities[Item]) -> None:
    """A plain function gets a thread, so a long one does not hold up the process."""
    for item in desired:
        stock[item.key] = item.spec.quantity
        log.info("desired", namespace=item.namespace, name=item.name, quantity=item.spec.quantity)
    # An Item that cannot be read, or whose namespace cannot, is not an Item that is gone.
    present = {item.key for item in desired} | {item.key for item in desired.invalid}
    for key in stock.keys() - present:
        if desired.covers(key.namespace):
            del stock[key]
    log.info("stock taken", items=len(stock), invalid=len(desired.invalid))
