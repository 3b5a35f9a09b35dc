"""How to reach the API server, in libcurl's terms."""

import ssl
from dataclasses import dataclass, field
from functools import cached_property

import pycurl
from yarl import URL

from controller.version import __version__

CONNECT_SECONDS = 30
IDLE_SECONDS = 30


@dataclass(frozen=True)
class Route:
    server: URL
    server_name: str | None  # What its certificate says, if not its address.
    proxy: str | None
    verify: bool
    authority: bytes | None  # PEM, like the next two. None means the system's authorities.
    certificate: bytes | None
    key: bytes | None = field(repr=False)
    authorization: str | None = field(repr=False)

    @cached_property
    def url(self) -> str:
        named = self.server.with_host(self.server_name) if self.server_name else self.server
        return str(named).rstrip("/")

    @cached_property
    def headers(self) -> tuple[str, ...]:
        # An empty `Expect` saves a round trip before a large body.
        headers = (f"Host: {self.server.host_port_subcomponent}", "Expect:")
        return (*headers, f"Authorization: {self.authorization}") if self.authorization else headers

    def handle(self) -> pycurl.Curl:
        curl = pycurl.Curl()
        for option, value in self.options.items():
            curl.setopt(option, value)
        return curl

    @cached_property
    def options(self) -> dict[int, object]:
        system = ssl.get_default_verify_paths()
        # Nothing asks for compression: it costs the server more time than a cluster's network.
        options: dict[int, object] = {
            pycurl.USERAGENT: f"leadline/{__version__}",
            pycurl.PATH_AS_IS: True,
            pycurl.NOSIGNAL: True,
            pycurl.CONNECTTIMEOUT: CONNECT_SECONDS,
            pycurl.MAXAGE_CONN: IDLE_SECONDS,
            # Empty rather than unset, or libcurl would read the environment in its own way.
            pycurl.PROXY: self.proxy or "",
            pycurl.NOPROXY: "",
            pycurl.PROXY_CAINFO: system.cafile,
            pycurl.PROXY_CAPATH: system.capath,
            pycurl.SSL_VERIFYPEER: self.verify,
            pycurl.SSL_VERIFYHOST: 2 if self.verify else 0,
            pycurl.CAINFO: None if self.authority else system.cafile,
            pycurl.CAPATH: None if self.authority else system.capath,
        }
        if self.proxy and (port := URL(self.proxy).port):
            options[pycurl.PROXYPORT] = port  # Where the URL names none, libcurl would take 1080.
        if self.authority:
            options[pycurl.CAINFO_BLOB] = self.authority
        if self.certificate:
            options[pycurl.SSLCERT_BLOB] = self.certificate
            options[pycurl.SSLKEY_BLOB] = self.key or self.certificate
        if self.server_name:
            options[pycurl.CONNECT_TO] = [f"::{self.server.host_subcomponent}:"]
        return options
