"""What passes would change in a cluster, as a unified diff."""

import difflib
import sys
from collections import Counter

from controller.errors import LeadlineError
from controller.kube.client import Client
from controller.kube.errors import ApiError
from controller.kube.objects import Manifest, Object
from controller.preview.dry_run import DryRun
from controller.preview.masking import Masker
from controller.preview.rehearsal import Rehearsal, note, title_of
from controller.preview.sandbox import Write, without_metadata
from controller.settings import ALL_NAMESPACES, OWN_NAMESPACE, Settings
from controller.terminal import printable
from controller.watch.scope import Scope
from controller.yamlio import dump_all

_BOOKKEEPING = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")


async def compare(
    rehearsal: Rehearsal, client: Client, settings: Settings, *, lifespans: bool
) -> int:
    """Prints the differences and returns the exit status."""
    cluster = DryRun(client, _scope_for(rehearsal, settings))
    rehearsal.wire(cluster)
    for refusal in dict.fromkeys(map(str, await cluster.fill_stores())):
        note(f"what would be pruned may be incomplete: {refusal}")
    for given in rehearsal.given:
        kind = rehearsal.declarations.kind_of(given)
        assert kind
        if not await cluster.served(kind):
            note(f"the cluster lacks the CRD {kind.resource}, so {title_of(given)} is unchecked")
        take = cluster.propose if rehearsal.declarations.reconciling(given) else cluster.assume
        try:
            await take(kind, given)
        except ApiError as error:
            raise LeadlineError(printable(f"{title_of(given)} is refused: {error}")) from None
    went_well = await rehearsal.run(cluster, lifespans=lifespans)

    masker, counts = Masker(cluster.history), Counter[str]()
    for _, write in sorted(cluster.writes.items()):
        if text := _difference(write, masker):
            sys.stdout.buffer.write(text.encode())
            counts["prune" if not write.after else "change" if write.before else "create"] += 1
    sys.stdout.flush()
    if counts:
        note(", ".join(f"{counts[verb]} to {verb}" for verb in ("create", "change", "prune")))
    return int(bool(counts)) if went_well else 2


def _scope_for(rehearsal: Rehearsal, settings: Settings) -> Scope:
    """No wider than needed, so that a tenant's own rights are enough."""
    listed = {given.namespace for _, given in rehearsal.passes} | {*settings.namespaces}
    if listed & {"", ALL_NAMESPACES}:
        return Scope()
    return Scope(tuple(sorted(listed - {OWN_NAMESPACE})))


def _difference(write: Write, masker: Masker) -> str:
    subject = write.after or write.before
    assert subject
    sides = masker.mask_both(_shown(write.before), _shown(write.after))
    old, new = (dump_all([side] if side else [], sort_keys=True) for side in sides)
    name = printable(title_of(subject).replace(" ", "/", 1))
    return "".join(
        difflib.unified_diff(
            old.splitlines(keepends=True),
            new.splitlines(keepends=True),
            f"live/{name}" if write.before else "/dev/null",
            f"wanted/{name}" if write.after else "/dev/null",
        )
    )


def _shown(stored: Object | None) -> Manifest | None:
    if stored is None:
        return None
    shown = without_metadata(stored, *_BOOKKEEPING)
    shown.pop("status", None)
    return shown
