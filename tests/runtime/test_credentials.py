"""Credentials that rotate, proxies, and unusual addresses and certificates."""

import asyncio
import datetime
import json
import os
import shutil
import ssl
import sys

import anyio
import psutil
import pycurl
import pytest
import yaml
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from yarl import URL

from controller import kinds
from controller.kube import credentials
from controller.kube.client import connect
from controller.kube.credentials import CredentialsError, proxy_for
from controller.kube.errors import Unreachable
from controller.telemetry.server import listen
from controller.testing import eventually
from controller.testing.pki import Authority

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


@pytest.fixture
def kubeconfig(control_plane, tmp_path):
    def write(user, **cluster):
        authority = str(control_plane.authority.files.certificate)
        cluster = {"server": control_plane.url, "certificate-authority": authority, **cluster}
        config = yaml.safe_load(control_plane.kubeconfig.read_text())
        config["users"][0]["user"], config["clusters"][0]["cluster"] = user, cluster
        path = tmp_path / "kubeconfig"
        path.write_text(yaml.safe_dump(config))
        return path

    return write


async def whoami(client):
    review = await client.request("POST", REVIEWS, {})
    return review["status"]["userInfo"]["username"].rpartition(":")[2]


async def becomes(client, name):
    async def check():
        return await whoami(client) == name

    await eventually(check)


async def test_a_refused_token_is_reread_once_for_all_callers(
    cluster, namespace, kubeconfig, tmp_path
):
    token = tmp_path / "token"
    token.write_text("revoked")
    async with connect(kubeconfig({"tokenFile": str(token)})) as client:
        token.write_text(await cluster.service_account(namespace, "new") + "\n")
        assert all(await asyncio.gather(*(client.request("GET", "/apis") for _ in range(5))))
        assert await whoami(client) == "new"
        assert client.credentials.generation == 1


async def test_a_projected_token_is_reread_early(
    cluster, namespace, control_plane, tmp_path, monkeypatch
):
    token, own = tmp_path / "token", tmp_path / "namespace"
    token.write_text(await cluster.service_account(namespace, "old"))
    own.write_text(namespace)
    in_cluster = credentials.config_package().incluster_config
    monkeypatch.setattr(in_cluster, "SERVICE_TOKEN_FILENAME", str(token))
    monkeypatch.setattr(
        in_cluster, "SERVICE_CERT_FILENAME", str(control_plane.authority.files.certificate)
    )
    monkeypatch.setattr(credentials, "_POD_NAMESPACE_FILE", own)
    monkeypatch.setattr(credentials, "RELOAD_SECONDS", 0.05)
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(URL(control_plane.url).port))
    async with connect() as client:
        assert (await whoami(client), client.credentials.namespace) == ("old", namespace)
        token.write_text(await cluster.service_account(namespace, "new"))
        await becomes(client, "new")


def plugin(script):
    command = {"command": sys.executable, "args": ["-c", script]}
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", **command}}


async def test_a_plugin_is_run_again_before_its_token_expires(
    cluster, namespace, kubeconfig, tmp_path
):
    answer = tmp_path / "answer"

    async def issue(name):
        token = await cluster.service_account(namespace, name)
        expiry = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=1)
        status = {"token": token, "expirationTimestamp": expiry.strftime("%Y-%m-%dT%H:%M:%SZ")}
        identity = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
        answer.write_text(json.dumps({**identity, "status": status}))

    await issue("old")
    async with connect(kubeconfig(plugin(f"print(open({str(answer)!r}).read())"))) as client:
        assert await whoami(client) == "old"
        await issue("new")
        await becomes(client, "new")


async def test_a_plugin_that_hangs_is_given_up_on(kubeconfig, monkeypatch):
    monkeypatch.setattr(credentials, "PLUGIN_TIMEOUT_SECONDS", 0.05)
    before = set(psutil.Process().children())
    with pytest.raises(CredentialsError, match="its plugin did not answer"):
        async with connect(kubeconfig(plugin("import time; time.sleep(0.5)"))):
            pass
    await eventually(lambda: not set(psutil.Process().children()) - before)


async def test_rotated_certificates_are_picked_up(control_plane, kubeconfig, tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "RELOAD_SECONDS", 0.05)
    monkeypatch.setattr(credentials, "RETRY_SECONDS", 0.05)
    authority, certificate, key = (tmp_path / name for name in ("ca", "certificate", "key"))
    old, new = (control_plane.authority.client(name) for name in ("old", "new"))
    shutil.copy(Authority(tmp_path / "retired").files.certificate, authority)
    shutil.copy(old.certificate, certificate)
    shutil.copy(old.key, key)
    user = {"client-certificate": str(certificate), "client-key": str(key)}
    async with connect(kubeconfig(user, **{"certificate-authority": str(authority)})) as client:
        with pytest.raises(Unreachable, match="SSL certificate"):
            await whoami(client)
        shutil.copy(control_plane.authority.files.certificate, authority)
        assert await whoami(client) == "old"
        shutil.copy(new.certificate, certificate)
        await client.credentials.refresh(client.credentials.generation)
        assert await whoami(client) == "old"  # Half a pair is not taken.
        shutil.copy(new.key, key)
        await becomes(client, "new")


async def test_certificates_as_windows_saves_them(control_plane, kubeconfig, tmp_path):
    def resaved(path):
        copy = tmp_path / path.name
        copy.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
        return str(copy)

    pair = control_plane.authority.client("ann")
    user = {"client-certificate": resaved(pair.certificate), "client-key": resaved(pair.key)}
    cluster = {"certificate-authority": resaved(control_plane.authority.files.certificate)}
    async with connect(kubeconfig(user, **cluster)) as client:
        assert await whoami(client) == "ann"


async def test_a_server_without_tls_and_with_a_path(kubeconfig):
    async def echo(request):
        return web.json_response([request.path, request.headers["Authorization"]])

    runner = web.ServerRunner(web.Server(echo))
    await runner.setup()
    listener = listen("127.0.0.1", 0, "")
    await web.SockSite(runner, listener).start()
    server = f"http://127.0.0.1:{listener.getsockname()[1]}/clusters/a/"
    async with connect(kubeconfig({"token": "t"}, server=server)) as client:
        assert await client.request("GET", "/version") == ["/clusters/a/version", "Bearer t"]
    await runner.cleanup()


async def test_only_the_authority_that_is_named_is_trusted(
    control_plane, kubeconfig, tmp_path, monkeypatch
):
    pair = control_plane.authority.client("ann")
    user = {"client-certificate": str(pair.certificate), "client-key": str(pair.key)}

    async def connects(**cluster):
        path = kubeconfig(user, **cluster)
        path.write_text(path.read_text().replace("    certificate-authority: null\n", ""))
        async with connect(path) as client:
            try:
                return await whoami(client) == "ann"
            except Unreachable as error:
                assert "certificate" in str(error)
                return False

    stranger = {"certificate-authority": str(Authority(tmp_path / "other").files.certificate)}
    unnamed = {"certificate-authority": None}
    assert not await connects(**unnamed)
    assert await connects(**unnamed, **{"insecure-skip-tls-verify": True})
    assert not await connects(**{"tls-server-name": "another.example"})
    monkeypatch.setenv("SSL_CERT_FILE", str(control_plane.authority.files.certificate))
    assert await connects(**unnamed)
    assert not await connects(**stranger)


@pytest.mark.parametrize(
    ("token", "server", "problem"),
    [
        ("a\r\nImpersonate-User: root", "https://127.0.0.1:1", "the token has a line break"),
        ("secret", "127.0.0.1:1", "is no URL that begins with https://"),
    ],
)
async def test_what_would_be_sent_wrongly_is_refused(kubeconfig, token, server, problem):
    with pytest.raises(CredentialsError, match=problem):
        async with connect(kubeconfig({"token": token}, server=server)):
            pass


@pytest.mark.parametrize(
    ("server", "no_proxy", "proxied"),
    [
        ("https://192.0.2.7", "", True),
        ("https://192.0.2.7", "example.com, 192.0.2.0/24", False),
        ("https://192.0.2.7", "198.51.100.0/24", True),
        ("https://[2001:db8::1]", "2001:db8::/32", False),
        ("https://api.example.com:6443", ".example.com", False),
        ("https://127.0.0.1:6443", "", False),
    ],
)
def test_no_proxy_is_read_as_go_reads_it(monkeypatch, server, no_proxy, proxied):
    monkeypatch.setattr(os, "environ", {"HTTPS_PROXY": "http://127.0.0.1:1", "NO_PROXY": no_proxy})
    assert proxy_for(URL(server)) == ("http://127.0.0.1:1" if proxied else None)


@pytest.mark.parametrize(
    ("proxy", "port"), [("http://proxy", 80), ("https://proxy", 443), ("http://proxy:3128", 3128)]
)
async def test_a_proxy_without_a_port_has_that_of_its_scheme(kubeconfig, proxy, port):
    async with connect(kubeconfig({"token": "unused"}, **{"proxy-url": proxy})) as client:
        assert client.credentials.route.options[pycurl.PROXYPORT] == port


async def test_a_dead_proxy_is_not_used_for_an_exempt_server(control_plane, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.0/8")
    async with connect(control_plane.kubeconfig) as client:
        assert await client.get(kinds.Namespace, "", "default")


def old_style_pair(directory):
    """A CA and a serving certificate, both without key identifiers."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    issuer, leaf = (x509.Name.from_rfc4514_string(f"CN={name}") for name in ("ca", "server"))
    address = x509.SubjectAlternativeName([x509.DNSName("localhost")])
    day, pem = datetime.timedelta(days=1), serialization.Encoding.PEM
    for name, subject, extension in [
        ("ca", issuer, x509.BasicConstraints(True, None)),
        ("pair", leaf, address),
    ]:
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number()
        )
        builder = builder.not_valid_before(now - day).not_valid_after(now + day)
        signed = builder.add_extension(extension, False).sign(key, hashes.SHA256())
        (directory / name).write_bytes(signed.public_bytes(pem))
    with (directory / "pair").open("ab") as pair:
        pair.write(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )


async def test_ipv6_with_an_old_cluster_ca(control_plane, kubeconfig, tmp_path):
    old_style_pair(tmp_path)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(tmp_path / "pair")
    async with connect(control_plane.kubeconfig) as direct:

        async def forward(request):
            return web.json_response(await direct.request("GET", request.path))

        runner = web.ServerRunner(web.Server(forward))
        await runner.setup()
        listener = listen("::1", 0, "")
        await web.SockSite(runner, listener, ssl_context=tls).start()
        cluster = {
            "server": f"https://[::1]:{listener.getsockname()[1]}",
            "certificate-authority": str(tmp_path / "ca"),
            "tls-server-name": "localhost",
        }
        async with connect(kubeconfig({"token": "unused"}, **cluster)) as client:
            assert await client.get(kinds.Namespace, "", "default")
        await runner.cleanup()


async def test_the_generated_client_is_not_loaded_but_can_be(control_plane):
    script = f"""
import asyncio, sys
from controller.kube.credentials import Credentials
asyncio.run(Credentials({str(control_plane.kubeconfig)!r}).load())
assert not any("kubernetes_asyncio" in name for name in sys.modules)
import kubernetes_asyncio
print(kubernetes_asyncio.client.V1Pod.__name__)
"""
    assert (await anyio.run_process([sys.executable, "-c", script])).stdout.strip() == b"V1Pod"
