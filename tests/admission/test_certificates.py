import asyncio
import base64
import contextlib
import itertools
import ssl
import time
from datetime import timedelta
from types import SimpleNamespace

import anyio

from controller import ApiError, Settings, kinds
from controller.admission import keeper
from controller.admission.authority import new_authority, time_left, to_pem, unexpired_in
from controller.kube.client import APPLY
from controller.manifests.rules import Rules
from controller.manifests.webhooks import allow_admission, webhooks_for
from controller.testing import eventually, free_port
from controller.testing.pki import Authority
from tests.admission import sites
from tests.admission.helpers import (
    MUTATING,
    SITES,
    VALIDATING,
    bundle_of,
    call,
    review_of,
    site,
    trusting,
)
from tests.admission.sites import Site

SECRET = "leadline-webhook-ca"
EXPIRY = "leadline_certificate_expiry_timestamp_seconds"


@contextlib.asynccontextmanager
async def balancer(port, replicas):
    """Hands connections to the replicas in turn, as a Service does."""
    turns = itertools.count()

    async def pipe(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while chunk := await reader.read(65536):
                writer.write(chunk)

    async def connect(reader, writer):
        replica = replicas[next(turns) % len(replicas)]
        back_reader, back_writer = await asyncio.open_connection("127.0.0.1", replica.webhook_port)
        tasks.start_soon(pipe, reader, back_writer)
        tasks.start_soon(pipe, back_reader, writer)

    async with anyio.create_task_group() as tasks:
        with contextlib.closing(await asyncio.start_server(connect, "127.0.0.1", port)):
            yield
        tasks.cancel_scope.cancel()


async def served_by(replica, bundle):
    """The certificate that a new connection gets, which must be one that `bundle` trusts."""
    address = ("127.0.0.1", replica.webhook_port)
    _, writer = await asyncio.open_connection(*address, ssl=trusting(bundle))
    with contextlib.closing(writer):
        return writer.get_extra_info("peercert")


async def test_the_ca_rotates_under_traffic_to_two_replicas_with_no_failure(
    run_operator, cluster, namespace, request
):
    port, name = free_port(), f"sites.leadline.{namespace}"
    url = f"https://127.0.0.1:{port}"
    kinds_ = f"{MUTATING.plural},{VALIDATING.plural}"
    request.addfinalizer(lambda: cluster.control_plane.kubectl("delete", kinds_, name))
    env = {"POD_NAMESPACE": namespace, "LEADLINE_WEBHOOK_URL": url, "TEST_IN_A_HURRY": "1"}
    replicas = [await run_operator(SITES, env=env, wait=False) for _ in range(2)]
    for replica in replicas:
        await replica.wait_ready()
    signed, admitted = {}, []

    async def admit():
        while True:
            path, query = Site.KIND.path(namespace), {"dryRun": "All"}
            created = await cluster.client.request("POST", path, site(), query=query)
            admitted.append(created["spec"]["image"])
            await anyio.sleep(0.01)

    async def shake_hands(replica):
        # The API server keeps its connections, so these are what notices a wrong certificate.
        while True:
            bundle = await bundle_of(cluster, name)
            await anyio.sleep(0.05)
            certificate = await served_by(replica, bundle)
            signed[replica] = certificate["issuer"][0][0][1]

    async def both_use_a_ca_other_than(*known):
        data = (await cluster.get(kinds.Secret, SECRET, namespace) or {})["data"]
        [authority] = unexpired_in(base64.b64decode(data["ca.crt"]))
        assert authority not in known
        assert {f"CN={signed[each]}" for each in replicas} == {authority.subject.rfc4514_string()}
        return authority

    async def bundle_has_shrunk():
        return (await bundle_of(cluster, name)).count("BEGIN") == 1

    async with balancer(port, replicas), anyio.create_task_group() as traffic:
        for replica in replicas:
            traffic.start_soon(admit)
            traffic.start_soon(shake_hands, replica)
        first = await eventually(both_use_a_ca_other_than)
        aging = new_authority(keeper.AUTHORITY_LIFETIME / 3 + timedelta(seconds=3))
        data = {"ca.crt": to_pem(aging.certificate), "ca.key": aging.key_pem}
        await cluster.patch(kinds.Secret, SECRET, namespace, {"data": data})
        renewed = await eventually(lambda: both_use_a_ca_other_than(first, aging.certificate))
        assert to_pem(aging.certificate).decode() in await bundle_of(cluster, name)
        await cluster.delete(kinds.Secret, SECRET, namespace)
        await eventually(lambda: both_use_a_ca_other_than(renewed))
        await eventually(bundle_has_shrunk)
        traffic.cancel_scope.cancel()

    assert set(admitted) == {"registry.example.com/nginx"}
    for replica in replicas:
        assert await replica.metric("leadline_admission_decisions_total", decision="patched")
        assert [record for record in replica.logs if record["level"] == "error"] == []


def test_the_serving_certificate_is_renewed_with_a_third_of_its_life_left(monkeypatch):
    loaded, days = [], 0
    monkeypatch.setattr(keeper, "time_left", lambda each: time_left(each) - timedelta(days=days))
    signer = keeper.Signer(SimpleNamespace(load=lambda *pair: loaded.append(days)), ["localhost"])
    signer.sign_with(new_authority(keeper.AUTHORITY_LIFETIME))
    for days in (59, 61, 120, 122):  # noqa: B007
        signer.renew_if_due()
    assert loaded == [0, 61, 122]


async def test_behind_a_service_only_the_bundle_is_kept_and_with_the_least_rights(
    run_operator, cluster, namespace, control_plane
):
    settings = Settings(namespaces=(namespace,), webhook_service="hooks")
    rules, user, name = Rules(), f"hooks-{namespace}", f"sites.leadline.{namespace}"
    allow_admission(rules, [sites.app], settings, namespace)
    await cluster.grant(user, rules.cluster)
    await cluster.grant(user, rules.scoped + rules.pinned["~"], namespace)
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": SECRET}}
    await cluster.apply(secret, namespace, manager="helm")
    # The one kind of Service that leads somewhere without a cluster network.
    spec = {"type": "ExternalName", "externalName": "localhost"}
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "hooks"}, "spec": spec}
    await cluster.create(service, namespace)
    env = {"POD_NAMESPACE": namespace, "KUBERNETES_SERVICE_HOST": "127.0.0.1"}
    operator = await run_operator(
        SITES,
        *("--webhook-service", "hooks", "--bind-address", "127.0.0.1"),
        env=env | {"TEST_IN_A_HURRY": "1"},
        kubeconfig=control_plane.kubeconfig_for(user),
    )
    assert await cluster.get(MUTATING, name) is None

    async def helm(configuration):
        path = (MUTATING if configuration["kind"] == MUTATING.name else VALIDATING).path(name=name)
        query = {"fieldManager": "helm"}  # Not forced, so a conflict would fail.
        return await cluster.client.request(
            "PATCH", path, configuration, query=query, content_type=APPLY
        )

    mutating, validating = webhooks_for([sites.app], settings, namespace)
    try:
        for configuration in (mutating, validating):
            for webhook in configuration["webhooks"]:
                webhook["clientConfig"]["service"]["port"] = operator.webhook_port
            await helm(configuration)
        bundle = await eventually(lambda: bundle_of(cluster, name))

        async def is_mutated():
            with contextlib.suppress(ApiError):
                path, query = Site.KIND.path(namespace), {"dryRun": "All"}
                created = await cluster.client.request("POST", path, site(), query=query)
                return created["spec"]["image"] != "nginx"

        await eventually(is_mutated)
        # An upgrade changes one webhook and drops another.
        validating["webhooks"] = [validating["webhooks"][0] | {"timeoutSeconds": 7}]
        [kept] = (await helm(validating))["webhooks"]
        assert base64.b64decode(kept["clientConfig"]["caBundle"]).decode() == bundle
        assert (await cluster.apply(secret, namespace, manager="helm"))["data"]["ca.key"]

        await cluster.patch(kinds.Secret, SECRET, namespace, {"data": {"ca.key": "AAAA"}})
        await operator.wait_log(event="updated caBundle", kind=VALIDATING.name, authorities=2)
        assert (await cluster.get(VALIDATING, name))["webhooks"][0]["timeoutSeconds"] == 7
        assert await operator.metric(EXPIRY, certificate="ca") > time.time() + 1000 * 86400
    finally:
        for kind in (MUTATING, VALIDATING):
            await cluster.delete(kind, name)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(operator.stop)
        await operator.wait_log(event="stopping")
        await cluster.delete(kinds.Secret, SECRET, namespace)
        assert (await call(operator, "/sites/check", json=review_of(site(), namespace)))[0] == 200
    assert operator.returncode == 0
    assert await cluster.get(VALIDATING, name) is None
    assert await cluster.get(kinds.Secret, SECRET, namespace) is None
    assert [record for record in operator.logs if record["level"] == "error"] == []


async def test_given_certificates_are_reloaded_and_a_broken_pair_is_not(
    run_operator, cluster, tmp_path
):
    authority, folder = Authority(tmp_path / "ca"), tmp_path / "tls"
    bundle, versions = authority.files.certificate.read_text(), itertools.count()

    def mount(certificate, key):
        """Swap a link to the folder, as the kubelet does."""
        version = tmp_path / f"version-{next(versions)}"
        version.mkdir()
        (version / "tls.crt").write_bytes(certificate.read_bytes())
        (version / "tls.key").write_bytes(key.read_bytes())
        (tmp_path / "link").symlink_to(version)
        (tmp_path / "link").replace(folder)

    async def serial():
        return (await served_by(operator, bundle))["serialNumber"]

    async def has_changed():
        return await serial() != first

    old, new = authority.server(), authority.server()
    mount(old.certificate, old.key)
    mark = cluster.control_plane.audit.mark()
    operator = await run_operator(SITES, "--webhook-cert-dir", str(folder))
    first = await serial()
    mount(new.certificate, old.key)
    await operator.wait_log(event="keeping the last webhook certificate")
    assert await serial() == first
    mount(new.certificate, new.key)
    await eventually(has_changed)
    assert await operator.metric("certwatcher_read_certificate_errors_total") >= 1
    expires = ssl.cert_time_to_seconds((await served_by(operator, bundle))["notAfter"])
    assert await operator.metric(EXPIRY) == expires
    assert cluster.control_plane.audit.writes(mark, user=operator.user) == []


async def test_a_folder_without_certificates_stops_the_start(run_operator, tmp_path):
    operator = await run_operator(SITES, "--webhook-cert-dir", str(tmp_path), wait=False)
    assert await operator.wait_exit() == 1
    assert "--webhook-cert-dir" in operator.output
    assert "Traceback" not in operator.output
