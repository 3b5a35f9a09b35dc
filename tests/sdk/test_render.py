import base64
import hashlib
import json

import pytest

from controller import Kind, kinds
from controller.errors import UsageError
from controller.preview.inputs import read_objects
from controller.preview.rehearsal import Rehearsal
from controller.yamlio import dump_all, load_documents
from tests.sdk import vault, zoo
from tests.sdk.support import ROOT, SITE, VAULT, WIDGET, ZOO, leadline, manifest, printed, sample
from tests.sdk.vault import Vault


def names(children):
    return [f"{child['kind']} {child['metadata']['name']}" for child in children]


def test_children_are_printed_with_no_cluster_and_no_http_client():
    arguments = ("render", SITE, "-f", ROOT / "examples" / "site.yaml", "-n", "web")
    done = leadline(*arguments, PYTHONPROFILEIMPORTTIME="1")
    deployment, service = printed(done)
    assert (deployment["spec"]["replicas"], service["metadata"]["namespace"]) == (2, "web")
    assert " msgspec" in done.stderr
    assert "aiohttp" not in done.stderr
    assert "leadline: " not in done.stderr


def test_steps_go_on_past_a_rollout_and_no_secret_shows():
    done = leadline(
        "render", VAULT, "-f-", given=[manifest(Vault, "strongbox", spec={"drawers": ["a"]})]
    )
    _, secret, deployment, _ = children = printed(done)
    assert names(children) == [
        "Secret strongbox-token",
        "Secret strongbox",
        "Deployment strongbox",
        "ConfigMap a",
    ]
    assert secret["data"] == {"password": "***", "user": "***"}
    assert deployment["spec"]["template"]["spec"]["containers"][0]["args"] == [
        "--password=[redacted]"
    ]
    password = b"correct horse"
    for derived in (base64.b64encode(password).decode(), hashlib.sha256(password).hexdigest()):
        assert derived not in done.stdout
    assert "leadline.dev/digest" not in done.stdout


def test_each_resource_that_is_not_ready_is_reported():
    endings = ("wait", "stall", "fail", "clerk")
    given = [manifest(Vault, ending, spec={"ending": ending}) for ending in endings]
    given += [manifest(Vault, "typo", spec={"drawers": 1}), manifest(kinds.Pod, "stray")]
    done = leadline("render", VAULT, "-f-", given=given)
    assert done.returncode == 1
    notes = [line[10:] for line in done.stderr.splitlines() if line.startswith("leadline: ")]
    assert notes[:4] == [
        "skipping Pod (v1), which no controller uses",
        "Vault default/wait is waiting (NoClerk): nobody is in",
        "Vault default/stall is stalled (Jammed): [redacted] does not fit \\x1b[31m",
        "Vault default/fail has failed (ReconciliationFailed): KeyError: '[redacted]'",
    ]
    assert "pass --lifespans" in notes[5]
    assert notes[6].endswith("(InvalidSpec): Expected `array`, got `int` - at `spec.drawers`")
    assert "correct horse" not in done.stderr
    assert "Deployment stall" in names(load_documents(done.stdout, "the output"))


def test_other_objects_in_the_files_are_the_cluster_and_a_wait_is_no_failure():
    given = [
        manifest(zoo.Animal, "panda", spec={"menu": "greens", "tagService": "cafe"}),
        manifest(zoo.Animal, "koala", spec={"menu": "gum"}),
        manifest(kinds.ConfigMap, "greens", {"zoo": "menu"}, data={"food": "bamboo"}),
        manifest(kinds.Service, "cafe"),
    ]
    done = leadline("render", ZOO, "-f-", "--lifespans", given=given)
    assert names(printed(done)) == ["ConfigMap panda-pen"]
    assert done.stderr.splitlines() == [
        "leadline: Animal default/koala is waiting (NoMenu)",
        "leadline: Service default/cafe would be patched",
    ]


def test_the_output_is_utf_8_in_any_locale():
    widget = {**sample("widget"), "spec": {"message": "größer"}}
    done = leadline("render", WIDGET, "-f-", given=[widget], PYTHONIOENCODING="ascii")
    assert printed(done)[0]["data"]["message"] == "größer"


def test_the_files_say_which_built_in_operator_is_meant_and_settings_apply():
    pool = Kind("apps.openyurt.io/v1beta1", "NodePool")
    given = [sample("submarine"), sample("yurtingress")]
    given += [manifest(pool, name) for name in ("beijing", "hangzhou")]
    flags = ("--submarine-ingress-domain", "ml.example.com", "--without", "traefik.io")
    done = leadline("render", "-f-", *flags, given=given, PYTHONPROFILEIMPORTTIME="1")
    children = printed(done)
    assert {
        "Deployment submarine-server",
        "Ingress submarine-server-ingress",
        "Deployment beijing-ingress-nginx-controller",
    } <= set(names(children))
    assert "host: default.ml.example.com" in done.stdout
    assert "apiVersion: traefik.io/" not in done.stdout
    secrets = [child for child in children if child["kind"] == "Secret"]
    assert {value for secret in secrets for value in secret["data"].values()} == {"***"}
    assert "aiohttp" not in done.stderr


def test_a_file_can_be_a_list_a_folder_or_what_kubectl_prints(tmp_path):
    site = sample("site")
    bare = {name: site[name] for name in ("metadata", "spec")}
    fetched = {"resourceVersion": "7", "managedFields": [{}], "labels": None, **site["metadata"]}
    files = {
        "a.yaml": dump_all([{"apiVersion": "v1", "kind": "List", "items": [site]}]),
        "b.json": json.dumps(
            {"apiVersion": site["apiVersion"], "kind": "SiteList", "items": [bare]}
        ),
        "c.yml": dump_all([{**site, "metadata": fetched}, {"kind": "List", "items": []}]),
        "notes.txt": "no manifest",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert read_objects(str(tmp_path)) == [site] * 3


V = manifest(Vault, "v")


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        (
            [{**V, "spec": {"drawer": [], "x\x1b": 1}}],
            r"'spec.drawer', unknown field 'spec.x\\x1b'",
        ),
        ([{**V, "sepc": {}}], "Vault 'v': unknown field 'sepc'"),
        ([{**V, "metadata": {"name": "v", "namspace": "a"}}], "unknown field 'metadata.namspace'"),
        ([{**V, "apiVersion": f"{Vault.KIND.group}/v2"}], "is not served; use .*/v1"),
        ([V, {**V, "metadata": {}}], "f.yaml, object 2: .*`name` - at `metadata`"),
        ([{**V, "metadata": {"name": "v", "labels": {"a": 1}}}], "at `metadata.labels"),
        ([{**V, "metadata": {"name": "a/b"}}], "'a/b' cannot be the name"),
        ([V, V], "Vault default/v is given 2 times"),
        ([V, manifest(kinds.Secret, "s", data={"a": "hunter2!"})], "object 2: .*base64"),
        (["hunter2"], "this is no Kubernetes object"),
        ([], r"nothing to reconcile: expected Vault \(preview.test.example.com/v1\)"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, documents, message):
    (tmp_path / "f.yaml").write_text(dump_all(documents))
    with pytest.raises(UsageError, match=message) as raised:
        Rehearsal([vault.app], [str(tmp_path / "f.yaml")], "default")
    assert "hunter2" not in str(raised.value)
