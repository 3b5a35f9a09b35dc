"""Keeps one webhook configuration trusting our certificates."""

import base64
from collections.abc import Sequence

import structlog
from cryptography import x509

from controller.admission.authority import to_pem, unexpired_in
from controller.admission.watched import WatchedObject
from controller.kube.objects import Manifest

log = structlog.get_logger()


class Registration:
    """Sets `caBundle` alone or, if the configuration is `ours`, makes all of it as `wanted`."""

    def __init__(self, watched: WatchedObject, wanted: Manifest | None, ours: bool) -> None:
        self.watched, self._wanted, self._ours = watched, wanted, ours

    async def ensure(self, trusted: Sequence[x509.Certificate], keep_others: bool) -> bool:
        """Whether that took a write."""
        stored = self.watched.read()
        if self._wanted is None:
            if stored:
                await self.watched.delete()
            return False
        if stored is None and not self._ours:
            return False
        present = [_without_empty(webhook) for webhook in (stored or {}).get("webhooks", ())]
        known = [each for webhook in present for each in unexpired_in(_bundle_of(webhook))]
        # Sorted, so that all replicas write the same bytes.
        certificates = sorted(
            {to_pem(each) for each in (*trusted, *(known if keep_others else ()))}
        )
        bundle = base64.b64encode(b"".join(certificates)).decode()
        webhooks = [
            webhook | {"clientConfig": webhook["clientConfig"] | {"caBundle": bundle}}
            for webhook in (self._wanted["webhooks"] if self._ours else present)
        ]
        if webhooks == present:
            return False
        await self.watched.write((stored or self._wanted) | {"webhooks": webhooks})
        log.info(
            "registered webhooks" if self._ours else "updated caBundle",
            kind=self.watched.kind.name,
            name=self.watched.key.name,
            authorities=len(certificates),
        )
        return True


def _bundle_of(webhook: Manifest) -> bytes:
    return base64.b64decode(webhook["clientConfig"].get("caBundle", ""))


def _without_empty(webhook: Manifest) -> Manifest:
    """The server writes a selector that was left out as `{}`."""
    return {key: value for key, value in webhook.items() if value != {}}
