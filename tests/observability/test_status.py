"""`leadline status` against a cluster in which a real operator's resources are broken."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import sys
import uuid
from typing import NamedTuple

import anyio
import pytest

from controller.cli import main
from controller.status.survey import MAX_SEPARATE_NAMESPACES
from controller.testing import OperatorProcess, eventually
from controller.testing.control_plane import ADMIN_GROUPS
from tests.observability.support import YARD, boat, claim, deployment, reading, secret
from tests.observability.yard import Boat, Dock

SERVED = {"yard": "status"}
HOSTILE = "[bold red]x[/] :smile: \x1b[2J\x1b]0;title\x07 \x9b31m \u202eevil\r\nsecond line"


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def row(self, *words):
        [row] = [line for line in self.out.splitlines() if all(word in line for word in words)]
        return row


@pytest.fixture(scope="module")
def _operator(control_plane):
    with OperatorProcess(control_plane, YARD, "--namespace-selector", "yard=status") as operator:
        yield operator


@pytest.fixture
async def team(_operator, cluster):
    """A namespace that the operator serves."""
    await cluster.install_crds(_operator.crds())
    await _operator.wait_ready()
    return await cluster.new_namespace("team", SERVED)


@pytest.fixture
def status(control_plane, capsys):
    async def run(*arguments, kubeconfig=control_plane.kubeconfig, app=("--app", YARD)):
        argv = ["status", *app, "--kubeconfig", str(kubeconfig), *arguments]
        return Result(await anyio.to_thread.run_sync(main, argv), *capsys.readouterr())

    return run


async def showing(status, *arguments, words, **options):
    """The result, once one line of it has all the words."""

    async def look():
        result = await status(*arguments, **options)
        lines = result.out.splitlines()
        assert any(all(word in line for word in words) for line in lines), result
        return result

    return await eventually(look)


async def test_the_table_gives_the_namespace_and_the_root_cause(cluster, node, team, status):
    healthy, starved = [await cluster.new_namespace(p, SERVED) for p in ("healthy", "starved")]
    await cluster.create(boat("b", deployment("db", "db:1")), healthy)
    await cluster.create(boat("b", deployment("db", "db:1"), deployment("web", "unpullable")), team)
    await cluster.create(boat("b", claim("data", "no-such-class")), starved)
    await cluster.wait_ready(Boat, "b", healthy)
    await showing(status, "-A", words=[starved, "ProvisioningFailed"])
    result = await showing(status, "-A", words=[team, "RollingOut", "ImagePullBackOff"])

    assert (result.code, result.err) == (0, "")
    assert re.fullmatch(
        rf"{team} +Boat/b +reconciling +RollingOut +\d+s +Pod/web-\S+: ImagePullBackOff: "
        'Back-off pulling image "unpullable"',
        result.row(team, "Boat/b"),
    )
    assert result.row(starved, "PersistentVolumeClaim/data", '"no-such-class" not found')
    assert result.row(healthy).split()[:4] == [healthy, "Boat/b", "ready", "Succeeded"]
    assert result.out.index(team) < result.out.index(healthy)
    assert healthy not in (await status("-A", "--unready")).out
    assert team not in (await status("-n", healthy)).out

    [item] = json.loads((await status("-n", team, "-o", "json")).out)["items"]
    assert (item["namespace"], item["state"]) == (team, "reconciling")
    assert (item["cause"]["kind"], item["cause"]["reason"]) == ("Pod", "ImagePullBackOff")


async def test_one_resource_shows_its_tree_and_events_but_no_secret(
    control_plane, cluster, node, team, status
):
    children = secret("login", password="hunter2"), deployment("web", "unpullable")
    await cluster.create(boat("b", *children), team)
    await cluster.create(boat("neighbour", deployment("web-2", "web:1")), team)
    await cluster.wait_ready(Boat, "neighbour", team)
    user = f"admin-{uuid.uuid4().hex[:8]}"
    kubeconfig = control_plane.kubeconfig_for(user, ADMIN_GROUPS, namespace=team)
    mark = control_plane.audit.mark()

    await showing(status, "b", words=["Deployment/web", "ScalingReplicaSet"], kubeconfig=kubeconfig)
    result = await showing(status, "bt/b", words=["Cause:", "ImagePull"], kubeconfig=kubeconfig)

    assert re.search(
        r"└─ Deployment/web  unready  RollingOut: 0 of 1 available\n"
        r"   └─ Pod/web-\S+  unready  ImagePullBackOff: .*\n\nEvents:",
        result.out,
    )
    assert "web-2" not in result.out
    requests = control_plane.audit.requests(mark, user=user)
    assert {request.verb for request in requests} == {"get", "list"}
    assert "secrets" not in {request.resource for request in requests}
    await showing(status, "-A", "Boats/neighbour", words=["Boat/neighbour", "Synced"])


async def test_a_stalled_resource_fails_the_command_and_its_text_stays_text(cluster, team, status):
    await cluster.create(boat("b", stall="NeedsPerson", message=HOSTILE), team)
    shown = r"[bold red]x[/] :smile: \x1b[2J\x1b]0;title\x07 \x9b31m \u202eevil second line"

    table = await showing(status, "-n", team, words=["stalled", "NeedsPerson", shown])
    details = await showing(status, "-n", team, "b", words=["Warning", "NeedsPerson", shown])
    as_json = await status("-n", team, "-o", "json")

    assert json.loads(as_json.out)["items"][0]["message"] == HOSTILE
    for result in (table, details, as_json):
        assert result.code == 1
        assert result.out.replace("\n", "").isprintable()


async def test_a_cluster_scoped_resource_with_its_own_conditions_field(cluster, node, team, status):
    child = deployment("crane", "unpullable", namespace=team)
    await cluster.create(boat("east", child, kind="Dock"))

    await showing(status, "-A", words=["Dock/east", "RollingOut", "Pod/crane-", "ImagePullBackOff"])
    await showing(status, "dock/east", words=["Cause:", "ImagePullBackOff"])
    assert "Dock" not in (await status("-n", team)).out
    await cluster.patch(Dock, "east", "", {"spec": {"children": []}})
    await showing(status, "-A", words=["Dock/east", "ready", "Succeeded"])


async def test_a_user_with_few_rights_sees_what_they_may(control_plane, cluster, team, status):
    other = await cluster.new_namespace("other", SERVED)
    for namespace in (team, other):
        await cluster.create(boat("b", deployment("web", "unpullable")), namespace)
    user = f"tenant-{uuid.uuid4().hex[:8]}"
    kubeconfig = control_plane.kubeconfig_for(user, namespace=team)
    await cluster.grant(user, reading("boats", "deployments"), team)

    result = await showing(
        status, "-A", words=[team, "Deployment/web", "0 of 1 available"], kubeconfig=kubeconfig
    )
    assert result.code == 0
    assert other not in result.out
    assert f"showing only {team}" in result.err
    assert 'cannot list resource "docks"' in result.err
    assert "could not list events, persistentvolumeclaims, pods" in result.err

    refused = await status("-n", other, kubeconfig=kubeconfig)
    assert (refused.code, refused.out) == (2, "")
    assert 'cannot list resource "boats"' in refused.err


async def test_requests_do_not_grow_with_namespaces(control_plane, cluster, node, team, status):
    broken = [await cluster.new_namespace("n", SERVED) for _ in range(MAX_SEPARATE_NAMESPACES + 2)]
    for namespace in broken:
        await cluster.create(boat("b", deployment("web", f"unpullable:{namespace}")), namespace)
    for namespace in broken:
        await showing(status, "-A", words=[f"{namespace}  ", f'"unpullable:{namespace}"'])
    user = f"admin-{uuid.uuid4().hex[:8]}"
    mark = control_plane.audit.mark()

    await status("-A", kubeconfig=control_plane.kubeconfig_for(user, ADMIN_GROUPS))

    lists = control_plane.audit.requests(mark, user=user, verb="list")
    assert not any(request.namespace for request in lists)
    assert {request.resource for request in lists} == {
        *("boats", "docks", "deployments", "persistentvolumeclaims", "pods", "events")
    }


async def test_a_resource_that_nobody_serves_or_that_cannot_go(cluster, team, namespace, status):
    await cluster.create(boat("unserved"), namespace)
    held = boat("held")
    held["metadata"]["finalizers"] = ["example.com/anchor"]
    await cluster.create(held, team)
    await cluster.wait_ready(Boat, "held", team)
    await cluster.delete(Boat, "held", team)

    result = await status("-A")

    assert result.row("Boat/unserved", "reconciling", "NotObserved", "no operator has reported")
    assert result.row("Boat/held", "reconciling", "Terminating", "example.com/anchor")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["absent"], "found no Boat or Dock called absent in namespace default"),
        (["raft/b"], "'raft' is not one of the kinds Boat, Dock"),
        (["boat/"], "'boat/' is not NAME or KIND/NAME"),
        (["-A", "a,metadata.namespace=b"], "is not NAME or KIND/NAME"),
        (["-n", "../x"], "'../x' is not a namespace name"),
        (["-n", ""], "'' is not a namespace name"),
    ],
)
async def test_a_wrong_question_gets_a_clear_error(team, status, arguments, said):
    result = await status(*arguments)
    assert (result.code, result.out) == (2, "")
    assert said in result.err


async def test_the_built_in_kinds_are_the_default(status):
    assert "not one of the kinds Submarine, YurtIngress" in (await status("raft/b", app=())).err


async def test_a_missing_crd_is_named(status, tmp_path):
    app = tmp_path / "rafts.py"
    app.write_text(
        "from controller import Operator, Resource\n"
        "class Raft(Resource, group='nowhere.example.com'): spec: dict\n"
        "app = Operator('rafts')\n"
        "app.controller(Raft)\n"
    )
    result = await status("-A", app=("--app", str(app)))
    assert result.code == 2
    assert "does not serve rafts.nowhere.example.com" in result.err


async def test_watch_follows_changes_through_an_outage(cluster, relay, team, tmp_path):
    await cluster.create(boat("b", stall="NeedsPerson", message=HOSTILE), team)
    command = [sys.executable, "-m", "controller.cli", "status", "--app", YARD, "-n", team, "-w"]
    env = {**os.environ, "KUBECONFIG": str(relay.kubeconfig), "TERM": "xterm", "COLUMNS": "200"}
    piped, drawn = tmp_path / "piped", bytearray()
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    with piped.open("w") as pipe:
        watchers = [
            subprocess.Popen([*command, "-o", "json"], stdout=pipe, env=env),
            subprocess.Popen(command, stdout=terminal, env=env),
        ]

    async def both_show(text):
        def check():
            with contextlib.suppress(BlockingIOError):
                drawn.extend(os.read(screen, 1 << 16))
            return text in piped.read_text() and text.encode() in drawn

        await eventually(check, what=text)

    try:
        await both_show("NeedsPerson")
        with relay.answer(503):
            await both_show("out of date")
            await cluster.patch(Boat, "b", team, {"spec": {"stall": ""}})
        await both_show("Succeeded")
        for watcher in watchers:
            watcher.send_signal(signal.SIGINT)
        assert [watcher.wait(30) for watcher in watchers] == [130, 130]
    finally:
        for watcher in watchers:
            watcher.kill()
        os.close(screen)
        os.close(terminal)
    reports = [json.loads(line) for line in piped.read_text().splitlines()]
    assert reports[-1]["items"][0]["state"] == "ready"
    assert b"\x1b]" not in drawn
    assert rb"\x1b]0;title" in drawn
