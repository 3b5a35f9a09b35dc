"""Requests to the API server, as raw JSON."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import anyio
import msgspec

from controller.kube.credentials import Credentials
from controller.kube.errors import ApiError, NotFound, Unreachable, error_from_response
from controller.kube.kind import Kind
from controller.kube.nesting import decode_reply
from controller.kube.objects import Manifest
from controller.kube.page import FIRST_PAGE_SIZE, Page, decode_page
from controller.kube.transport import Guard, Reply, Request, Stream, Transport, TransportError
from controller.turnstile import Turnstile

JSON = "application/json"
APPLY = "application/apply-patch+yaml"
MERGE = "application/merge-patch+json"

# Nobody reads the server's warnings, and it parses each body a second time to find them.
NO_WARNINGS = {"fieldValidation": "Ignore"}

REQUEST_SECONDS = 35  # Above the 30 s that a webhook may take.
MAX_THROTTLED_ATTEMPTS = 4

# The server reads an apply as YAML, which refuses these characters or folds them as line breaks.
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def encode_for_apply(manifest: Manifest) -> bytes:
    body = msgspec.json.encode(manifest)
    if body.isascii() and b"\x7f" not in body:
        return body
    return _UNSAFE_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", body.decode()).encode()


@asynccontextmanager
async def connect(
    kubeconfig: str | Path | None = None, context: str | None = None
) -> AsyncIterator["Client"]:
    credentials = Credentials(kubeconfig, context)
    await credentials.load()
    async with aclosing(Transport()) as transport:
        yield Client(credentials, transport)


class Client:
    """Failures are `ApiError` or `Unreachable`. Of refusals, only 401 and 429 are retried."""

    def __init__(self, credentials: Credentials, transport: Transport) -> None:
        self.credentials = credentials
        self.answers: Counter[tuple[str, str]] = Counter()  # By method and status code.
        self.turnstile = Turnstile()
        self._transport = transport

    async def get(self, kind: Kind, namespace: str, name: str) -> Manifest | None:
        if not name:  # That path would be the list's.
            return None
        try:
            found: Manifest = await self.request("GET", kind.path(namespace, name))
        except NotFound:
            return None
        return found

    async def list(self, kind: Kind, namespace: str = "", **query: str) -> list[Manifest]:
        pages = self.pages(kind.path(namespace), query)
        identity = {"apiVersion": kind.api_version, "kind": kind.name}
        return [item | identity async for page in pages async for item in page]

    async def pages(
        self, path: str, query: Mapping[str, str], accept: str = JSON
    ) -> AsyncIterator[Page]:
        """The pages of one snapshot. The server makes the next while the caller reads one."""

        async def fetch(limit: int, token: str = "") -> Page:
            paged = {**query, "limit": str(limit)} | ({"continue": token} if token else {})
            page: Page = await self.request(
                "GET", path, query=paged, accept=accept, decode=decode_page
            )
            return page

        page = await fetch(FIRST_PAGE_SIZE)
        while token := page.metadata.token:  # Only that ends it: a page may have no items.
            following = asyncio.create_task(fetch(page.next_size(), token))
            try:
                yield page
                page = await following
            finally:
                if not following.cancel() and not following.cancelled():
                    following.exception()  # Or asyncio logs that nobody asked.
        yield page

    async def create(self, kind: Kind, manifest: Manifest) -> Manifest:
        path = kind.path(manifest["metadata"].get("namespace", ""))
        created: Manifest = await self.request("POST", path, manifest)
        return created

    async def replace(self, kind: Kind, manifest: Manifest) -> Manifest:
        replaced: Manifest = await self.request("PUT", _path_of(kind, manifest), manifest)
        return replaced

    async def apply(
        self,
        kind: Kind,
        manifest: Manifest,
        manager: str,
        *,
        dry_run: bool = False,
        guard: Guard | None = None,
    ) -> Manifest:
        """A forced server-side apply."""
        query = {**NO_WARNINGS, "fieldManager": manager, "force": "true"}
        if dry_run:
            query["dryRun"] = "All"
        applied: Manifest = await self.request(
            "PATCH",
            _path_of(kind, manifest),
            encode_for_apply(manifest),
            query=query,
            content_type=APPLY,
            guard=guard,
        )
        return applied

    async def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, str] | None = None,
        content_type: str = JSON,
        accept: str = JSON,
        guard: Guard | None = None,
        decode: Callable[[bytes], Any] = decode_reply,
    ) -> Any:
        if not isinstance(body, bytes):
            body = b"" if body is None else msgspec.json.encode(body)
        headers = (f"Accept: {accept}", f"Content-Type: {content_type}")
        request = Request(method, _target(path, query), headers, REQUEST_SECONDS, body, guard)
        throttled, reauthenticated = 0, False
        while True:
            generation = await self.credentials.current()
            try:
                reply = await self._transport.send(self.credentials.route, request)
                self.answers[method, str(reply.status)] += 1
                await self.turnstile.wait()
                if reply.status < 300:
                    return decode(reply.body)
            except (TransportError, msgspec.DecodeError) as error:
                raise self._unreachable(method, error) from None
            refusal = _refusal(reply)
            if reply.status == 401 and not reauthenticated:
                reauthenticated = True
                await self.credentials.refresh(generation)
            elif reply.status == 429 and (throttled := throttled + 1) < MAX_THROTTLED_ATTEMPTS:
                await anyio.sleep(min(refusal.retry_after or 1, 10))
            else:
                raise refusal

    @asynccontextmanager
    async def watch(
        self, path: str, query: Mapping[str, str], seconds: int, accept: str = JSON
    ) -> AsyncIterator[AsyncIterator[Manifest]]:
        """The events of one watch. The server ends it after `seconds`; a silent one fails later."""
        query = {**query, "watch": "1", "allowWatchBookmarks": "1", "timeoutSeconds": str(seconds)}
        deadline = seconds + min(seconds, 5)
        request = Request("GET", _target(path, query), (f"Accept: {accept}",), deadline)
        for reauthenticated in (False, True):
            generation = await self.credentials.current()
            try:
                async with self._transport.stream(self.credentials.route, request) as stream:
                    self.answers["GET", str(stream.status)] += 1
                    if stream.status < 300:
                        yield _events(stream)
                        return
                    reply = await stream.whole()
            except (TransportError, msgspec.DecodeError) as error:
                raise self._unreachable("GET", error) from None
            if reply.status != 401 or reauthenticated:
                raise _refusal(reply)
            await self.credentials.refresh(generation)

    def _unreachable(self, method: str, error: Exception) -> Unreachable:
        self.answers[method, "<error>"] += 1
        if isinstance(error, TransportError) and error.in_tls:
            self.credentials.refresh_at = 0  # The CA may have rotated.
        return Unreachable(f"cannot reach the API server at {self.credentials.server}: {error}")


def _refusal(reply: Reply) -> ApiError:
    return error_from_response(reply.status, reply.body, reply.retry_after)


def _target(path: str, query: Mapping[str, str] | None) -> str:
    return f"{path}?{_encoded(*query.items())}" if query else path


@lru_cache(maxsize=64)
def _encoded(*query: tuple[str, str]) -> str:
    return urlencode(query)


def _path_of(kind: Kind, manifest: Manifest) -> str:
    return kind.path(manifest["metadata"].get("namespace", ""), manifest["metadata"]["name"])


async def _events(stream: Stream) -> AsyncIterator[Manifest]:
    unfinished: list[bytes] = []
    while chunk := await stream.read():
        *lines, rest = chunk.split(b"\n")
        for line in lines:
            if unfinished:
                line = b"".join((*unfinished, line))
                unfinished.clear()
            yield decode_reply(line)
        if rest:
            unfinished.append(rest)
