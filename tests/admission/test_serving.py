"""One operator, called by the real API server."""

import io
import json

import anyio
import pytest

from controller import ApiError, kinds
from controller.admission.server import MAX_REVIEW_BYTES
from controller.testing import OperatorProcess, eventually
from tests.admission.helpers import (
    MUTATING,
    SITES,
    VALIDATING,
    bundle_of,
    call,
    pod,
    review_of,
    site,
    trusting,
)
from tests.admission.sites import Site

HOME = "sites-home"
CONFIGURATION = f"sites.leadline.{HOME}"
SERVED = {"sites": "served"}
CHECK = "/sites/check"
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def _process(control_plane):
    control_plane.kubectl("create", "namespace", HOME)
    control_plane.kubectl("label", "namespace", HOME, "sites=served")
    flags, env = ("--namespace-selector", "sites=served"), {"POD_NAMESPACE": HOME}
    with OperatorProcess(control_plane, SITES, *flags, env=env, webhooks=True) as process:
        yield process
    control_plane.kubectl("delete", f"{MUTATING.plural},{VALIDATING.plural}", CONFIGURATION)
    control_plane.kubectl("delete", "namespace", HOME, "--wait=false")


@pytest.fixture
async def operator(_process, cluster):
    await cluster.install_crds(_process.crds())
    await _process.wait_ready()
    return _process


@pytest.fixture
async def served(cluster):
    return await cluster.new_namespace("sites", SERVED)


async def test_a_resource_is_mutated_and_then_validated(operator, cluster, served):
    created = await cluster.create(site(replicas=2), served)
    assert created["spec"]["image"] == "registry.example.com/nginx"
    with pytest.raises(ApiError, match=r"check\.sites\.leadline\.dev.* denied .*sites only grow"):
        await cluster.patch(Site, "site", served, {"spec": {"replicas": 1}})
    for path, decision in (("/sites/qualify-image", "patched"), (CHECK, "denied")):
        name = "leadline_admission_decisions_total"
        assert await operator.metric(name, webhook=path, decision=decision) >= 1
    assert await operator.metric("controller_runtime_webhook_latency_seconds_count") >= 4
    assert await operator.metric("controller_runtime_webhook_requests_in_flight") == 0


async def test_a_handler_reads_the_cache_and_sees_deletions(operator, cluster, served):
    await cluster.create(site("first", note="unique"), served)

    async def a_second_is_refused():
        path, body = Site.KIND.path(served), site("second", note="unique")
        try:
            await cluster.client.request("POST", path, body, query={"dryRun": "All"})
        except ApiError as error:
            return "first is unique already" in str(error)

    await eventually(a_second_is_refused)
    await cluster.patch(Site, "first", served, {"spec": {"note": "precious"}})
    with pytest.raises(ApiError, match="first is precious"):
        await cluster.delete(Site, "first", served)
    await cluster.patch(Site, "first", served, {"spec": {"note": None}})


async def test_a_handler_knows_the_user_and_a_dry_run_and_can_warn(operator, served, control_plane):
    command = ("create", "-n", served, "--dry-run=server", "--warnings-as-errors", "-f", "-")
    with pytest.raises(Exception, match=r"Warning: \S+ asks, dry run True"):
        control_plane.kubectl(*command, input=json.dumps(site(note="tell")))


async def test_nothing_outside_the_scope_is_reviewed(operator, cluster, namespace):
    assert (await cluster.create(site(note="crash"), namespace))["spec"]["image"] == "nginx"


async def test_a_failing_handler_is_logged_and_the_process_lives_on(operator, cluster, served):
    with pytest.raises(ApiError, match="the operator's log says why") as refusal:
        await cluster.create(site(note="crash"), served)
    assert "bug" not in str(refusal.value)
    record = await operator.wait_log(event="a webhook failed", webhook="check", namespace=served)
    assert "the handler has a bug" in record["exception"]
    assert await operator.metric("controller_runtime_webhook_panics_total") == 1
    status, _ = await call(operator, CHECK, json=review_of(site(note="hang"), served))
    assert status == 500
    await operator.wait_log(event="a webhook failed", error="no answer in time")
    assert await operator.metric("controller_runtime_webhook_requests_total", code="500") == 2
    await cluster.create(site(), served)


async def test_a_secret_under_review_stays_out_of_the_log(operator, cluster, served):
    secret = {"apiVersion": "v1", "kind": "Secret", "data": {"key": "c3dvcmRmaXNo"}}
    await cluster.create(secret | {"metadata": {"generateName": "other-"}}, served)
    with pytest.raises(ApiError, match="webhook careless failed"):
        await cluster.create(secret | {"metadata": {"name": "token"}}, served)
    await operator.wait_log(event="a webhook failed", webhook="careless", name="token")
    assert "c3dvcmRmaXNo" not in operator.output


async def test_only_the_operators_own_pods_pass_while_it_is_down(operator, cluster, served):
    ours = {"leadline.dev/instance": "leadline"}
    await cluster.service_account(HOME, "default")
    await cluster.service_account(served, "default")
    for manifest, namespace in ((pod(labels=ours), served), (pod(), HOME)):
        with pytest.raises(ApiError, match="no pods here"):
            await cluster.create(manifest, namespace)
    operator.freeze()
    try:
        with anyio.fail_after(5):
            await cluster.create(pod(labels=ours), HOME)
            await cluster.patch(kinds.Pod, "pod", HOME, {"metadata": {"labels": {"a": "b"}}})
    finally:
        operator.thaw()
    with pytest.raises(ApiError, match="no pods here"):
        await cluster.patch(kinds.Pod, "pod", HOME, {"metadata": {"labels": dict.fromkeys(ours)}})


@pytest.mark.parametrize(
    ("path", "options", "expected"),
    [
        (CHECK, {"data": b"", "headers": JSON}, 400),
        (CHECK, {"data": b"{}", "headers": {"Content-Type": "text/plain"}}, 415),
        (CHECK, {"method": "GET"}, 405),
        ("/nowhere", {"json": {}}, 404),
        ("/health", {"method": "GET"}, 200),
    ],
)
async def test_a_malformed_request_is_refused(operator, path, options, expected):
    assert (await call(operator, path, **options))[0] == expected


@pytest.mark.parametrize(
    ("body", "uid"),
    [
        (b"not json", "invalid-body"),
        (b"{}", "invalid-body"),
        (b'{"request": {"uid": "\xff"}}', "invalid-body"),
        (b'{"request": {"uid": "u", "object": ' + b"[" * 100_000, "u"),
        (b'{"request": {"uid": "u", "kind": {"kind": "Site"}, "object": 5}}', "u"),
        (b'{"request": {"uid": "u", "kind": {"kind": "Site"}, "object": {"metadata": 5}}}', "u"),
    ],
    ids=["text", "no request", "not UTF-8", "too deep", "no object", "no metadata"],
)
async def test_an_unreadable_review_is_denied(operator, body, uid):
    status, text = await call(operator, CHECK, data=body, headers=JSON)
    response = json.loads(text)["response"]
    assert (status, response["uid"], response["allowed"]) == (200, uid, False)


async def test_a_large_review_is_served_and_an_oversized_one_refused(operator, cluster, served):
    tls = trusting(await bundle_of(cluster, CONFIGURATION))

    async def send(size, query="", **options):
        body = json.dumps(review_of(site(note="x" * size), served)).encode()
        path = CHECK + query
        return await call(operator, path, tls, data=io.BytesIO(body), headers=JSON, **options)

    assert json.loads((await send(6 * 2**20))[1])["response"]["allowed"]
    assert (await send(MAX_REVIEW_BYTES))[0] == 413
    assert (await send(MAX_REVIEW_BYTES, chunked=True))[0] == 413
    response = json.loads((await send(MAX_REVIEW_BYTES, "?timeout=10s"))[1])["response"]
    assert (response["allowed"], response["status"]["code"]) == (False, 413)


async def test_a_configuration_is_repaired_and_otherwise_left_alone(operator, cluster):
    wanted = (await cluster.get(VALIDATING, CONFIGURATION))["webhooks"]
    mark = cluster.control_plane.audit.mark()

    async def is_as_wanted():
        return (await cluster.get(VALIDATING, CONFIGURATION) or {})["webhooks"] == wanted

    broken = [wanted[0] | {"failurePolicy": "Ignore"}]
    await cluster.patch(VALIDATING, CONFIGURATION, "", {"webhooks": broken})
    await eventually(is_as_wanted)
    await cluster.delete(VALIDATING, CONFIGURATION)
    await eventually(is_as_wanted)
    writes = cluster.control_plane.audit.writes(mark, user=operator.user)
    assert [write.verb for write in writes] == ["update", "create"]


async def test_a_configuration_that_an_app_no_longer_needs_is_removed(
    run_operator, cluster, namespace, tmp_path
):
    name, app = f"lean.leadline.{namespace}", tmp_path / "lean.py"
    app.write_text(
        "from controller import Operator, kinds\n"
        "app = Operator('lean')\n"
        "@app.admission.validate(kinds.LimitRange)\n"
        "async def check(limits, review): pass\n"
    )
    identity = {"apiVersion": MUTATING.api_version, "kind": MUTATING.name}
    await cluster.create(identity | {"metadata": {"name": name}})
    await run_operator(app, env={"POD_NAMESPACE": namespace}, webhooks=True, install_crds=False)
    assert await cluster.get(MUTATING, name) is None
    assert await cluster.get(VALIDATING, name)
