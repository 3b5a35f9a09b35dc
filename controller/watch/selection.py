"""A scope that follows the namespaces with given labels."""

from controller.kube import kinds
from controller.kube.objects import Key
from controller.watch.entry import Entry
from controller.watch.scope import Scope
from controller.watch.store import EVERYWHERE, Source
from controller.watch.watches import Watches


def selected_namespaces(watches: Watches, selector: str) -> Scope:
    store = watches.store(Source(kinds.Namespace, selector, metadata_only=True), EVERYWHERE)
    scope = Scope(admits=lambda namespace: store.get(Key("", namespace)) is not None)

    def follow(old: Entry | None, new: Entry | None, cause: object) -> None:
        if new and not old:
            scope.joined(new.key.name)
        elif old and not new:
            scope.left(old.key.name)

    def listed(_: str) -> None:
        if not store.refusal(EVERYWHERE):
            scope.become_known()

    scope.known = False
    store.subscribers.append(follow)
    store.on_listed.append(listed)
    return scope
