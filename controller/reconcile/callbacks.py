"""`on_add`, `on_modify` and `on_delete`, derived from passes so that they are retried."""

from collections.abc import Callable
from typing import Any

from controller.kube.objects import Key, Object
from controller.reconcile.blocking import call
from controller.reconcile.context import Context
from controller.sdk.controller import Controller
from controller.watch.entry import Entry


class Callbacks:
    """Remembers what was last delivered. It moves on only when a callback has succeeded."""

    def __init__(self, controller: Controller[Any]) -> None:
        self._controller = controller
        self.delivered: dict[Key, Entry] = {}

    async def present(self, entry: Entry, entity: Any, ctx: Context) -> None:
        controller = self._controller
        last = self.delivered.get(entry.key)
        if last and last is not entry:
            old = controller.decode(last.decode())
            replaced = _uid(old) != _uid(entity)
            changed = _body(old) != _body(entity)
            if changed and not replaced and controller.modified:
                await call(controller.modified, old, entity, ctx)
            elif changed or replaced:
                await self.gone(entry.key, ctx)
        if entry.key not in self.delivered and controller.added:
            await call(controller.added, entity, ctx)
        self.delivered[entry.key] = entry

    async def gone(self, key: Key, ctx: Context) -> None:
        if key in self.delivered and self._controller.deleted:
            old = self._controller.decode(self.delivered[key].decode())
            await call(self._controller.deleted, old, ctx)
        self.delivered.pop(key, None)

    def drop(self, gone: Callable[[str], bool]) -> None:
        self.delivered = {k: v for k, v in self.delivered.items() if not gone(k.namespace)}


def _uid(entity: Any) -> str:
    return str(entity.uid if isinstance(entity, Object) else entity.metadata.uid)


def _body(entity: Any) -> Any:
    if isinstance(entity, Object):
        return {name: value for name, value in entity.items() if name not in ("metadata", "status")}
    return getattr(entity, "spec", None)
