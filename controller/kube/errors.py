"""What a request can fail with."""

from typing import Any

import msgspec

from controller.errors import LeadlineError


class Unreachable(LeadlineError):
    """No answer came. A write may or may not have happened."""


class ApiError(LeadlineError):
    """The API server refused a request."""

    def __init__(self, code: int, message: str, causes: tuple[str, ...] = (), after: float = 0):
        super().__init__(message)
        self.code = code
        self.causes = causes
        self.retry_after = after


class Forbidden(ApiError):
    """403: RBAC, a quota, an admission rule or a terminating namespace."""


class NotFound(ApiError):
    """404: no such object, namespace or kind."""


class Conflict(ApiError):
    """409: the object exists already, or has changed since it was read."""


class Expired(ApiError):
    """410: a resource version or a page token is too old."""


class Invalid(ApiError):
    """400, 413 or 422: the same request can never succeed."""


_BY_CODE = {
    400: Invalid,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    410: Expired,
    413: Invalid,
    422: Invalid,
}


def error_from_status(status: dict[str, Any], retry_after: int = 0) -> ApiError:
    code, message = status.get("code", 500), status.get("message", "")
    details = status.get("details") or {}
    causes = tuple(cause.get("reason", "") for cause in details.get("causes") or ())
    after = float(retry_after or details.get("retryAfterSeconds", 0))
    # An apply that does not fit the schema is answered with 500, though it is the sender's fault.
    does_not_fit = code == 500 and message.startswith("failed to create typed patch object")
    return (Invalid if does_not_fit else _BY_CODE.get(code, ApiError))(code, message, causes, after)


def error_from_response(code: int, body: bytes, retry_after: int = 0) -> ApiError:
    try:
        status = msgspec.json.decode(body, type=dict[str, Any])
    except ValueError:  # Proxies, and the server for an unknown path, answer in text or HTML.
        status = {}
    text = f"HTTP {code}: {body[:200].decode(errors='replace').strip()}"
    return error_from_status({"message": text, **status, "code": code}, retry_after)
