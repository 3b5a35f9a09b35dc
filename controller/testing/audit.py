"""The API server's audit log, read as a list of requests."""

import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

WRITE_VERBS = frozenset({"create", "update", "patch", "delete", "deletecollection"})

_OUTCOME_PATIENCE = 2.0


class AuditedRequest(msgspec.Struct, gc=False):
    user: str
    verb: str
    group: str
    resource: str
    subresource: str
    namespace: str
    name: str
    uri: str
    code: int | None
    """None while the server has not answered."""
    received: float
    """Seconds since the epoch, like `finished`."""
    finished: float | None
    """None while the request is open, as a watch is."""

    def __repr__(self) -> str:
        return f"<{self.user} {self.verb} {self.uri} -> {self.code}>"


class _User(msgspec.Struct, frozen=True):
    username: str = ""


class _Target(msgspec.Struct, frozen=True, rename="camel"):
    api_group: str = ""
    resource: str = ""
    subresource: str = ""
    namespace: str = ""
    name: str = ""


class _Response(msgspec.Struct, frozen=True):
    code: int | None = None


class _Entry(msgspec.Struct, rename="camel"):
    stage: str
    verb: str
    user: _User
    request_received_timestamp: datetime
    stage_timestamp: datetime
    id: str = msgspec.field(name="auditID")
    uri: str = msgspec.field(name="requestURI")
    impersonated_user: _User | None = None
    object_ref: _Target = _Target()
    response_status: _Response = _Response()

    def as_request(self) -> AuditedRequest:
        is_open = self.stage == "RequestReceived" or (
            self.stage == "ResponseStarted" and self.response_status.code != 401
        )
        return AuditedRequest(
            user=(self.impersonated_user or self.user).username,
            verb=self.verb,
            group=self.object_ref.api_group,
            resource=self.object_ref.resource,
            subresource=self.object_ref.subresource,
            namespace=self.object_ref.namespace,
            name=self.object_ref.name,
            uri=self.uri,
            code=self.response_status.code,
            received=self.request_received_timestamp.timestamp(),
            finished=None if is_open else self.stage_timestamp.timestamp(),
        )


_decoder = msgspec.json.Decoder(_Entry)


def audit_policy(unlogged_users: Sequence[str]) -> dict[str, Any]:
    return {
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "rules": [{"level": "None", "users": list(unlogged_users)}, {"level": "Metadata"}],
    }


class AuditLog:
    """Requests in the order of their arrival.

    The server logs a request before it handles it, so one that was answered is never missing.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = 0
        self._requests: list[AuditedRequest] = []
        self._open: dict[str, int] = {}
        self._unanswered: set[str] = set()

    def mark(self) -> int:
        """Return the present position, to pass as `since`."""
        self._read_on()
        return len(self._requests)

    def requests(self, since: int = 0, **fields: object) -> list[AuditedRequest]:
        """List the requests since a mark whose fields have the given values."""
        self._await_outcomes()
        found = self._requests[since:]
        for name, value in fields.items():
            if name not in AuditedRequest.__struct_fields__:
                raise TypeError(f"an audited request has no field {name!r}")
            found = [request for request in found if getattr(request, name) == value]
        return found

    def writes(self, since: int = 0, **fields: object) -> list[AuditedRequest]:
        """Like `requests`, for the verbs that write, whether or not the write succeeded."""
        return [r for r in self.requests(since, **fields) if r.verb in WRITE_VERBS]

    def _await_outcomes(self) -> None:
        # The outcome is logged just after the reply is sent, so a client can be ahead of it.
        self._read_on()
        awaited = set(self._unanswered)
        deadline = time.monotonic() + _OUTCOME_PATIENCE
        while awaited & self._unanswered and time.monotonic() < deadline:
            time.sleep(0.002)
            self._read_on()
        self._unanswered -= awaited

    def _read_on(self) -> None:
        with self.path.open("rb") as log:
            log.seek(self._offset)
            for line in log:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                self._record(_decoder.decode(line))

    def _record(self, entry: _Entry) -> None:
        request = entry.as_request()
        position = self._open.pop(entry.id, len(self._requests))
        self._requests[position : position + 1] = [request]
        if request.finished is None:
            self._open[entry.id] = position
        if entry.stage == "RequestReceived":
            self._unanswered.add(entry.id)
        else:
            self._unanswered.discard(entry.id)

    def drop_torn_line(self) -> None:
        """Cut off what a killed server left half written, before its successor appends."""
        self._read_on()
        self._unanswered.clear()
        with self.path.open("r+b") as log:
            log.truncate(self._offset)
