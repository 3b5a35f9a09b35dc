"""What a newcomer gets wrong is answered with the fix."""

import sys
from pathlib import Path

import pytest

from controller import Column, Kind, Operator, Resource, Select, Settings, Struct, kinds
from controller.errors import UsageError
from controller.loader import load_operators
from controller.testing import Recording
from tests.foreign import minimal_crd
from tests.sdk.ledger import Entry
from tests.sdk.support import LEDGER, SITE, WIDGET, ZOO, leadline, manifest, sample, warning
from tests.sdk.zoo import Animal, AnimalSpec, Park, by_menu


def resource(**options):
    return type(Resource)("Thing", (Resource,), {}, **options)


def controller(kind=Animal, **options):
    return Operator("a").controller(kind, **options)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Operator("My Operator"), "lower-case letters"),
        (lambda: resource(), 'group="example.com"'),
        (lambda: resource(group="a.b", shortnames=["t"]), "takes .*short_names"),
        (lambda: resource(group="a.b", short_names="th"), "short_names must be a list"),
        (lambda: resource(group="a.b", version="1.0"), "'1.0' must be a letter"),
        (lambda: Column("Size", "spec.size"), "path such as"),
        (lambda: Column("Size", ".spec.size", "int"), "integer"),
        (lambda: controller(AnimalSpec), "takes a Resource class or a Kind"),
        (lambda: controller(own=[]), "no option 'own'; it has .*owns"),
        (lambda: controller(owns=kinds.Pod), r"such as \[kinds.Deployment\]"),
        (lambda: controller(owns=["Pod"]), "list of kinds"),
        (lambda: controller(source="configmaps"), "'crd' or 'configmap'"),
        (lambda: controller(Park, source="configmap"), "only a namespaced Resource"),
        (lambda: controller(labels={"a": "b,c=d"}), "not a valid label"),
        (lambda: Select(kinds.Pod, labels={"a": True}), "not a valid label"),
        (lambda: Operator("a").lifespan(lambda: None), "`async def` with one `yield`"),
        (lambda: (c := controller()).step(print) and c.on_add(print), "use one style"),
    ],
)
def test_a_wrong_declaration_fails_at_once(mistake, message):
    with pytest.raises(UsageError, match=message):
        mistake()


def test_a_status_field_needs_a_default():
    class Status(Struct):
        url: str

    class Thing(Resource, group="example.com"):
        status: Status

    with pytest.raises(UsageError, match=r"Thing\.status\.url needs a default"):
        controller(Thing)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda ctx: ctx.apply(manifest(kinds.Pod, "a")), r"add kinds\.Pod to its `owns=\[...\]`"),
        (lambda ctx: ctx.apply([manifest(kinds.Secret, "a")]), r"unpack a list with \*"),
        (lambda ctx: ctx.get(kinds.Pod, "a"), r"add it to `reads=\[...\]`"),
        (lambda ctx: ctx.fetch(kinds.Pod, "a"), r"`fetches=\[...\]`"),
        (lambda ctx: ctx.get(kinds.Secret, "a"), "pass namespace="),
        (lambda ctx: ctx.find(by_menu, "a"), "controller that declares it"),
    ],
)
async def test_a_step_that_oversteps_its_declaration(act, message):
    app = Operator("a")
    app.controller(Park, owns=[kinds.Secret]).step(lambda park, ctx: act(ctx))
    with pytest.raises(UsageError, match=message):
        await Recording(app).reconcile(manifest(Park, "p", spec={"namespace": "a"}))


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
async def test_a_forgotten_await_prunes_nothing():
    app = Operator("a")

    @app.controller(kinds.Service, owns=[kinds.Secret]).step
    async def forgetful(service, ctx):
        applying = ctx.apply(manifest(kinds.Secret, "s"))
        if not service.labels:
            await applying

    recording = Recording(app)
    await recording.reconcile(manifest(kinds.Service, "a"))
    with pytest.raises(UsageError, match="`await`"):
        await recording.reconcile(manifest(kinds.Service, "a", {"forget": "it"}))
    assert recording.get(kinds.Secret, "s")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\nimport no_such_thing", r"No module named 'no_such_thing' .*line 2\).*pip install"),
        ("from controller import Operater", r"cannot import name 'Operater'.*has .*Operator"),
        ("def broken(:", r"SyntaxError: .*app\.py, line 1"),
        ("from controller import Operator\nOperator('A')", r"cannot name .*app\.py, line 2"),
        ("import controller", r'add `app = Operator\("name"\)`'),
    ],
)
def test_an_app_that_does_not_load(tmp_path, monkeypatch, source, message):
    monkeypatch.setattr("sys.path", list(sys.path))
    (tmp_path / "app.py").write_text(source)
    with pytest.raises(UsageError, match=message):
        load_operators(str(tmp_path / "app.py"), Settings())


def test_entities_in_config_maps_cannot_be_read_as_custom_resources():
    with pytest.raises(UsageError, match=r"'park' uses Animal as a custom resource.*CRD=true"):
        load_operators(ZOO, Settings(crd=False))


def test_the_command_shows_no_traceback_and_finds_a_module_called_site(tmp_path):
    done = leadline("run", "missing.py", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (2, "leadline: missing.py: there is no such file\n")
    (tmp_path / "site.py").write_text(Path(SITE).read_text())
    assert "sites.example.com" in leadline("manifests", "site:app", cwd=tmp_path).stdout


async def test_a_crd_that_the_server_refuses_stops_the_start(tmp_path, run_operator):
    source = Path(SITE).read_text().replace("example.com", "refused.test.example.com")
    source = source.replace("Meta(ge=0, le=20)", 'rule("self.nope > 0", "never")')
    (tmp_path / "app.py").write_text(f"from controller import rule\n{source}")
    sites = await run_operator(tmp_path / "app.py", "--create-crds", install_crds=False, wait=False)
    assert await sites.wait_exit() == 1
    assert "does not support field selection" in sites.output
    assert "Traceback" not in sites.output


async def test_a_missing_permission_names_verb_kind_and_namespace(
    cluster, namespace, control_plane, run_operator
):
    user, read = f"user-{namespace}", ["get", "list", "watch"]
    rules = [
        {"apiGroups": ["bench.example.com"], "resources": ["*"], "verbs": [*read, "patch"]},
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": read},
    ]
    await cluster.grant(user, rules, namespace)
    await run_operator(WIDGET, kubeconfig=control_plane.kubeconfig_for(user))
    await cluster.create(sample("widget"), namespace)
    kind = Kind("bench.example.com/v1", "Widget")
    widget = await cluster.wait_for(kind, "small", namespace, lambda w: w.condition("Stalled"))
    message = widget.condition("Stalled")["message"]
    assert (
        f'cannot patch resource "configmaps" in API group "" in the namespace "{namespace}"'
        in message
    )
    assert "leadline manifests --only rbac" in message


async def test_a_resource_that_an_older_crd_let_in_is_invalid(cluster, namespace, run_operator):
    await cluster.install_crds([minimal_crd(Entry.KIND.group, "Entry", "entries")])
    await cluster.create(manifest(Entry, "bad", spec={"failures": "two"}), namespace)
    await cluster.create(manifest(Entry, "good", spec={}), namespace)
    await run_operator(LEDGER, env={"CRD": "true"})
    assert "`spec.failures`" in await warning(cluster, namespace, "bad")
    await cluster.wait_ready(Entry, "good", namespace)
