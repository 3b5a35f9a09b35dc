"""The HTTPS side of the webhooks."""

import asyncio
import socket
import ssl
import time
from collections.abc import Iterable
from typing import NamedTuple

import structlog
from aiohttp import web
from aiohttp.http import HttpProcessingError

from controller.admission.metrics import AdmissionMetrics, WebhookMetrics
from controller.admission.protocol import Response, decode_request, denial, encode_response, uid_in
from controller.admission.reviewer import Reviewer
from controller.errors import LeadlineError

log = structlog.get_logger()

# The API server takes objects of up to 3 MiB. A review holds two, and escapes make them longer.
MAX_REVIEW_BYTES = 16 * 2**20
FINISH_SECONDS = 10

_JSON = "application/json"
_JSON_HEADERS = {"Content-Type": _JSON}


class _Answer(NamedTuple):
    http: web.Response
    decision: str


class WebhookServer:
    def __init__(self, reviewers: Iterable[Reviewer], metrics: AdmissionMetrics) -> None:
        self._routes = {
            reviewer.webhook.path: (reviewer, WebhookMetrics(metrics, reviewer.webhook.path))
            for reviewer in reviewers
        }
        self._runner: web.ServerRunner | None = None
        self.leaving = False
        """Close each connection after its answer, so that callers move to another replica."""

    async def start(self, listener: socket.socket, tls: ssl.SSLContext) -> None:
        server = web.Server(
            self._handle, access_log=None, handler_cancellation=True, auto_decompress=False
        )
        self._runner = web.ServerRunner(server, shutdown_timeout=FINISH_SECONDS)
        await self._runner.setup()
        await web.SockSite(self._runner, listener, ssl_context=tls, backlog=1024).start()

    async def stop(self) -> None:
        """Finishes the reviews that have begun."""
        runner, self._runner = self._runner, None
        if runner:
            await runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        if request.path not in self._routes:
            if request.path == "/health":
                return web.Response(text="OK\r\n")
            return _refusal(404, "there is no webhook at this path").http
        reviewer, metrics = self._routes[request.path]
        began = time.perf_counter()
        status, decision = 499, "error"  # Unless the caller waits for the answer.
        metrics.in_flight.inc()
        try:
            response, decision = await _answer(request, reviewer, metrics)
            status = response.status
        finally:
            metrics.in_flight.dec()
            metrics.record(status, decision, time.perf_counter() - began)
        if self.leaving:
            response.force_close()
        return response


async def _answer(request: web.BaseRequest, reviewer: Reviewer, metrics: WebhookMetrics) -> _Answer:
    if request.method != "POST":
        return _refusal(405, "send an AdmissionReview with POST")
    if request.headers.get("Content-Type") != _JSON and request.content_type != _JSON:
        return _refusal(415, f"the content type must be {_JSON}")
    webhook = reviewer.webhook
    deadline = asyncio.get_running_loop().time() + webhook.timeout
    try:
        body, complete = await _read(request, deadline)
    except (TimeoutError, HttpProcessingError, web.RequestPayloadError):
        return _refusal(400, "the body did not arrive whole")
    if not complete:
        return _too_large(request, body)
    if not body:
        return _refusal(400, "the body is empty")
    try:
        review = decode_request(body)
    except (ValueError, RecursionError) as error:
        message = f"this is no readable AdmissionReview: {error}"
        return _reply(denial(uid_in(body) or "invalid-body", message, 400))

    try:
        # Not anyio's, which would add a tenth to the cost of a review.
        async with asyncio.timeout_at(deadline) as timeout:
            return _reply(await reviewer.review(review))
    except Exception as error:
        is_bug = not (timeout.expired() or isinstance(error, LeadlineError))
        metrics.panics.inc(is_bug)
        log.error(
            "a webhook failed",
            kind=review.kind.kind,
            error="no answer in time" if timeout.expired() else str(error),
            exc_info=is_bug,
        )
        # The text goes to a tenant, and an exception may quote what another one stored.
        return _refusal(500, f"webhook {webhook.name} failed; the operator's log says why")


async def _read(request: web.BaseRequest, deadline: float) -> tuple[bytes, bool]:
    """The body and True or, if it is too large, its start and False."""
    stream, size = request.content, request.content_length or 0
    if stream.is_eof() and size:
        return stream.read_nowait(), True
    body = bytearray()
    async with asyncio.timeout_at(deadline):
        while chunk := await stream.readany():
            body += chunk
            if max(size, len(body)) > MAX_REVIEW_BYTES:
                return bytes(body[:1024]), False
    return bytes(body), True


def _too_large(request: web.BaseRequest, start: bytes) -> _Answer:
    message = f"the review is larger than {MAX_REVIEW_BYTES // 2**20} MiB"
    # To the API server, which names its timeout, 413 is a failure that `Ignore` would wave through.
    if "timeout" in request.query and (uid := uid_in(start)):
        return _reply(denial(uid, message, 413))
    return _refusal(413, message)


def _reply(response: Response) -> _Answer:
    http = web.Response(body=encode_response(response), headers=_JSON_HEADERS)
    return _Answer(http, response.decision)


def _refusal(status: int, message: str) -> _Answer:
    return _Answer(web.Response(status=status, text=f"{message}\n"), "error")
