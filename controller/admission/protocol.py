"""AdmissionReview on the wire."""

import re

import msgspec

from controller.kube.objects import Manifest
from controller.sdk.admission import User
from controller.sdk.resource import Struct

NULL = msgspec.Raw(b"null")

_UID = re.compile(rb'"request"\s*:\s*\{\s*"uid"\s*:\s*"([\w-]{1,128})"')


class GroupKind(Struct, gc=False):
    group: str = ""
    kind: str = ""


class Request(Struct, gc=False):
    """The objects stay JSON until they are needed."""

    uid: str
    kind: GroupKind
    operation: str = "CREATE"
    sub_resource: str = ""
    namespace: str = ""
    name: str = ""
    user_info: User = User()
    dry_run: bool | None = False
    object: msgspec.Raw = NULL
    old_object: msgspec.Raw = NULL


class Response(Struct, omit_defaults=True, gc=False):
    uid: str
    allowed: bool
    status: Manifest | None = None
    patch: bytes | None = None  # msgspec writes bytes as base64.
    patch_type: str | None = None
    warnings: list[str] | None = None

    @property
    def decision(self) -> str:
        return "denied" if not self.allowed else "patched" if self.patch else "allowed"


class _Envelope(Struct, gc=False):
    request: Request


_decoder = msgspec.json.Decoder(_Envelope)


def decode_request(body: bytes) -> Request:
    """Raises `ValueError` or, if it is nested too deeply, `RecursionError`."""
    return _decoder.decode(body).request


def uid_in(body: bytes) -> str | None:
    """The API server writes the uid first, so even a review that cannot be read can be denied."""
    match = _UID.search(body, 0, 1024)
    return match[1].decode() if match else None


def denial(uid: str, message: str, code: int = 403, warnings: list[str] | None = None) -> Response:
    status = {"code": code, "message": message}
    return Response(uid=uid, allowed=False, status=status, warnings=warnings or None)


def consent(uid: str, patch: list[Manifest], warnings: list[str]) -> Response:
    response = Response(uid=uid, allowed=True, warnings=warnings or None)
    if patch:
        response.patch, response.patch_type = msgspec.json.encode(patch), "JSONPatch"
    return response


def encode_response(response: Response) -> bytes:
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
    return msgspec.json.encode(review)
