"""Keeps the values of `Admission.derive` current."""

import asyncio
from typing import Any

import structlog

from controller.errors import LeadlineError
from controller.reconcile.reader import Catalog, Reader
from controller.sdk.admission import Derived

log = structlog.get_logger()


class Derivation:
    def __init__(self, derived: Derived[Any], catalog: Catalog, values: dict[Any, Any]) -> None:
        self._derived, self._catalog, self._values = derived, catalog, values
        self._due = False

    def start(self) -> None:
        """Call it once the caches are listed."""
        self._compute()
        for store in self._catalog.all_stores:
            store.subscribers.append(self._schedule)
            store.on_listed.append(self._schedule)
            store.scope.on_leave.append(self._schedule)

    def _schedule(self, *_: object) -> None:
        # Not at once: a relist reports its changes one by one, and only the sum is a real state.
        if not self._due:
            self._due = True
            asyncio.get_running_loop().call_soon(self._compute)

    def _compute(self) -> None:
        self._due = False
        derived, reader = self._derived, Reader(self._catalog, "")
        try:
            self._values[derived] = derived.compute(reader, self._values.get(derived))
        except Exception as error:
            log.error(
                "cannot derive a value",
                value=derived.compute.__name__,
                kept_last=derived in self._values,
                error=str(error),
                exc_info=not isinstance(error, LeadlineError),
            )
