"""From a request to a response, through one webhook's handler."""

from collections.abc import Mapping
from typing import Any

import anyio
import msgspec

import controller.marks as marks
from controller.admission.edits import Edits
from controller.admission.patch import json_patch
from controller.admission.protocol import NULL, Request, Response, consent, denial
from controller.kube.kind import Kind
from controller.kube.objects import Object
from controller.manifests.webhooks import EXEMPT_KINDS
from controller.reconcile.reader import Catalog, Subject
from controller.sdk.admission import Denied, Review, Webhook
from controller.sdk.decoding import Unreadable, decode_resource
from controller.sdk.resource import kind_of
from controller.settings import OWN_NAMESPACE
from controller.telemetry.logs import LogContext, current_pass
from controller.telemetry.redaction import Redactor
from controller.watch.scope import Scope

CACHE_POLL_SECONDS = 0.01

_decode = msgspec.json.Decoder(dict[str, Any]).decode


class _Metadata(msgspec.Struct, gc=False):
    """What every handler may take for granted."""

    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None


class Reviewer:
    """`values` are the lifespan and derived values, and `home` is the operator's namespace."""

    def __init__(
        self,
        webhook: Webhook,
        catalog: Catalog,
        values: Mapping[Any, Any],
        scope: Scope,
        home: str,
        instance: str,
    ) -> None:
        self.webhook = webhook
        self._catalog, self._values, self._home, self._instance = catalog, values, home, instance
        pinned = home if webhook.namespace == OWN_NAMESPACE else webhook.namespace
        self._listed = (pinned,) if pinned else scope.listed
        # A selector's namespace can join at any time, and the API server may know it first.
        self._joining = [s for s in catalog.all_stores if s.scope is scope and self._listed is None]
        self._subjects: dict[str, list[Subject]] = {}
        for subject in webhook.subjects:
            self._subjects.setdefault(kind_of(subject).name, []).append(subject)

    async def review(self, request: Request) -> Response:
        """Any exception is the handler's."""
        subject = self._subject_of(request)
        if subject is None:
            return consent(request.uid, [], [])
        kind = kind_of(subject)
        raw = request.old_object if request.operation == "DELETE" else request.object
        redactor = Redactor()
        # Each request has a task of its own, so this lasts until the answer and no longer.
        fields = {
            "webhook": self.webhook.name,
            "namespace": request.namespace,
            "name": request.name,
        }
        current_pass.set(LogContext(fields, redactor))
        try:
            document = _document(raw)
            redactor.note(document)
            stored = None if request.old_object == NULL else _document(request.old_object)
            if request.namespace == self._home and self._is_ours(kind, document, stored):
                return consent(request.uid, [], [])
            entity = _entity(subject, document, request)
        except (ValueError, RecursionError) as error:
            return denial(request.uid, f"the object cannot be read: {error}", 400)
        except Unreadable as error:
            if stored is not None and stored.get("spec") == document.get("spec"):
                return consent(request.uid, [], [])  # It must be able to lose its finalizers.
            return denial(request.uid, str(error), 400)

        namespace = request.namespace if kind.namespaced else ""
        while namespace and not self._is_cached(namespace):
            await anyio.sleep(CACHE_POLL_SECONDS)
        review: Review[Any] = Review(
            self._catalog,
            self._values,
            redactor,
            kind,
            request.operation,  # type: ignore[arg-type]
            namespace,
            request.user_info,
            bool(request.dry_run),
            _old_entity(subject, stored, request),
        )
        mutating = self.webhook.mutating
        edits = Edits(entity, _decode(raw)) if mutating and not isinstance(subject, Kind) else None
        try:
            await self.webhook.handler(entity, review)
        except Denied as reason:
            return denial(request.uid, redactor.scrub(str(reason)), warnings=review.warnings)
        # Decoding again is several times faster than a deep copy.
        patch = json_patch(_decode(raw), edits.document() if edits else entity) if mutating else []
        return consent(request.uid, patch, review.warnings)

    def _subject_of(self, request: Request) -> Subject | None:
        """None for what was not asked for: a configuration can be stale, or written by OLM."""
        webhook, namespace = self.webhook, request.namespace
        if (
            request.operation not in webhook.operations
            or request.sub_resource
            or (webhook.names and request.name not in webhook.names)
            or (namespace and self._listed is not None and namespace not in self._listed)
        ):
            return None
        alike = self._subjects.get(request.kind.kind, [])
        if len(alike) > 1:
            alike = [subject for subject in alike if kind_of(subject).group == request.kind.group]
        return alike[0] if alike else None

    def _is_ours(self, kind: Kind, *documents: Object | None) -> bool:
        return kind in EXEMPT_KINDS and all(
            document.labels.get(marks.INSTANCE) == self._instance
            for document in documents
            if document is not None
        )

    def _is_cached(self, namespace: str) -> bool:
        return all(namespace in s.scope and s.is_listed(namespace) for s in self._joining)


def _document(raw: msgspec.Raw) -> Object:
    document = Object(_decode(raw))
    msgspec.convert(document.setdefault("metadata", {}), _Metadata)
    return document


def _entity(subject: Subject, document: Object, request: Request) -> Any:
    if isinstance(subject, Kind):
        return document
    # The server fills these in only after mutation.
    metadata = {"name": "", "namespace": request.namespace} | document["metadata"]
    return decode_resource(subject, document | {"metadata": metadata})


def _old_entity(subject: Subject, stored: Object | None, request: Request) -> Any:
    try:
        return None if stored is None else _entity(subject, stored, request)
    except Unreadable:
        return None
