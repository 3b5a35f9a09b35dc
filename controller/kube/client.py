"""Requests to the API server, as raw JSON."""

import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urlencode

import aiohttp
import anyio
import msgspec
from aiohttp.connector import Connection
from yarl import URL

from controller.kube.credentials import Credentials
from controller.kube.errors import ApiError, NotFound, Unreachable, error_from_response
from controller.kube.kind import Kind
from controller.kube.nesting import decode_reply
from controller.kube.objects import Manifest
from controller.version import __version__

JSON = "application/json"
APPLY = "application/apply-patch+yaml"
MERGE = "application/merge-patch+json"

# Nobody reads the server's warnings, and it parses each body a second time to find them.
NO_WARNINGS = {"fieldValidation": "Ignore"}

PAGE_SIZE = 500
REQUEST_TIMEOUT = aiohttp.ClientTimeout(total=35)  # Above the 30 s that a webhook may take.
MAX_THROTTLED_ATTEMPTS = 4

# Called before each attempt to write; it raises to forbid it.
Guard: TypeAlias = Callable[[], None]

_TRANSPORT_ERRORS = (aiohttp.ClientError, TimeoutError, OSError)
# The server reads an apply as YAML, which refuses these characters or folds them as line breaks.
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def encode_for_apply(manifest: Manifest) -> bytes:
    body = msgspec.json.encode(manifest)
    if body.isascii() and b"\x7f" not in body:
        return body
    return _UNSAFE_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", body.decode()).encode()


class _Pool(aiohttp.TCPConnector):
    """Reuses the newest idle connection. Taken in turn, those of a burst would never time out."""

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **kwargs: Any) -> Connection:
        if idle := self._conns.get(req.connection_key):
            idle.rotate()
        return await super().connect(req, *args, **kwargs)


@asynccontextmanager
async def connect(
    kubeconfig: str | Path | None = None, context: str | None = None
) -> AsyncIterator["Client"]:
    credentials = Credentials(kubeconfig, context)
    await credentials.load()
    async with aiohttp.ClientSession(
        # No limit: every watch keeps a connection, and none may make a write or a Lease wait.
        connector=_Pool(limit=0, keepalive_timeout=30),
        cookie_jar=aiohttp.DummyCookieJar(),
        # Compressing a list costs the server more time than sending it over a cluster's network.
        headers={"User-Agent": f"leadline/{__version__}", "Accept-Encoding": "identity"},
    ) as session:
        yield Client(credentials, session)


class Client:
    """Failures are `ApiError` or `Unreachable`. Only 401 and 429 are retried here."""

    def __init__(self, credentials: Credentials, session: aiohttp.ClientSession) -> None:
        self.credentials = credentials
        self.answers: Counter[tuple[str, str]] = Counter()  # By method and status code.
        self._session = session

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
        return [item | identity async for page in pages for item in page["items"] or ()]

    async def pages(
        self, path: str, query: Mapping[str, str], accept: str = JSON
    ) -> AsyncIterator[Manifest]:
        """The pages of one snapshot. Only an empty token ends it: a page may have no items."""
        query = {**query, "limit": str(PAGE_SIZE)}
        while True:
            page = await self.request("GET", path, query=query, accept=accept)
            query["continue"] = page["metadata"].get("continue", "")
            yield page
            if not query["continue"]:
                return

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
    ) -> Any:
        data = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        headers = {"Accept": accept, "Content-Type": content_type}
        attempt = 1
        while True:
            try:
                response = await self._send(method, path, query, data, headers, guard=guard)
                async with response:
                    return decode_reply(await response.read())
            except (*_TRANSPORT_ERRORS, msgspec.DecodeError) as error:
                raise self._unreachable(method, error) from None
            except ApiError as error:
                if error.code != 429 or attempt == MAX_THROTTLED_ATTEMPTS:
                    raise
                await anyio.sleep(min(error.retry_after or 1, 10))
                attempt += 1

    @asynccontextmanager
    async def watch(
        self, path: str, query: Mapping[str, str], seconds: int, accept: str = JSON
    ) -> AsyncIterator[AsyncIterator[Manifest]]:
        """The events of one watch. The server ends it after `seconds`; a silent one fails later."""
        query = {**query, "watch": "1", "allowWatchBookmarks": "1", "timeoutSeconds": str(seconds)}
        timeout = aiohttp.ClientTimeout(total=seconds + min(seconds, 5), connect=30)
        try:
            headers = {"Accept": accept}
            async with await self._send("GET", path, query, None, headers, timeout) as response:
                yield _events(response.content)
        except (*_TRANSPORT_ERRORS, msgspec.DecodeError) as error:
            raise self._unreachable("GET", error) from None

    async def _send(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None,
        data: bytes | None,
        headers: dict[str, str],
        timeout: aiohttp.ClientTimeout = REQUEST_TIMEOUT,
        guard: Guard | None = None,
        reauthenticate: bool = True,
    ) -> aiohttp.ClientResponse:
        credentials = self.credentials
        if time.monotonic() > credentials.refresh_at:
            await credentials.refresh(credentials.generation)
        generation = credentials.generation
        if credentials.authorization:
            headers["Authorization"] = credentials.authorization
        server = _parsed(credentials.server)
        url = URL.build(
            scheme=server.scheme,
            authority=server.raw_authority,
            path=server.raw_path.rstrip("/") + path,
            query_string=_encoded(*query.items()) if query else "",
            encoded=True,
        )
        if guard:
            guard()
        try:
            response = await self._session.request(
                method,
                url,
                data=data,
                headers=headers,
                timeout=timeout,
                ssl=credentials.tls,
                server_hostname=credentials.tls_server_name,
                proxy=credentials.proxy,
                allow_redirects=False,
            )
        except aiohttp.ClientSSLError:
            credentials.refresh_at = 0  # The CA may have rotated.
            raise
        self.answers[method, str(response.status)] += 1
        if response.status < 300:
            return response
        async with response:
            body = await response.read()
        if response.status == 401 and reauthenticate:
            await credentials.refresh(generation)
            return await self._send(method, path, query, data, headers, timeout, guard, False)
        raise error_from_response(response.status, body, response.headers.get("Retry-After", ""))

    def _unreachable(self, method: str, error: Exception) -> Unreachable:
        self.answers[method, "<error>"] += 1
        cause = "no answer in time" if isinstance(error, TimeoutError) else error
        return Unreachable(f"cannot reach the API server at {self.credentials.server}: {cause}")


_parsed = lru_cache(maxsize=4)(URL)


@lru_cache(maxsize=64)
def _encoded(*query: tuple[str, str]) -> str:
    return urlencode(query)


def _path_of(kind: Kind, manifest: Manifest) -> str:
    return kind.path(manifest["metadata"].get("namespace", ""), manifest["metadata"]["name"])


async def _events(stream: aiohttp.StreamReader) -> AsyncIterator[Manifest]:
    # aiohttp's own line reader has a cap that a legal ConfigMap exceeds.
    unfinished: list[bytes] = []
    while chunk := await stream.readany():
        *lines, rest = chunk.split(b"\n")
        for line in lines:
            if unfinished:
                line = b"".join((*unfinished, line))
                unfinished.clear()
            yield decode_reply(line)
        if rest:
            unfinished.append(rest)
