import base64
import re

import pytest

from controller import kinds
from controller.manifests.crds import crds_for
from controller.testing import free_port
from tests.sdk import vault
from tests.sdk.support import VAULT, leadline, manifest
from tests.sdk.vault import Branch, Vault


@pytest.fixture
async def diff(cluster, namespace, control_plane):
    """Runs `leadline diff`, and fails the test if any request of it could have written."""
    await cluster.install_crds(crds_for([vault.app]))
    user, mark = f"differ-{namespace}", control_plane.audit.mark()
    kubeconfig = control_plane.kubeconfig_for(user, ["system:masters"], namespace=namespace)

    def run(*given, **env):
        return leadline("diff", VAULT, "-f-", given=given, **{"KUBECONFIG": str(kubeconfig), **env})

    run.user = user
    yield run
    requests = control_plane.audit.requests(mark, user=user)
    attempts = [request for request in requests if request.verb not in ("get", "list")]
    assert attempts
    assert all("dryRun=All" in request.uri for request in attempts)


def changed_lines(done):
    return [line for line in done.stdout.splitlines() if re.match(r"[-+](?![-+]{2})", line)]


def headers(done):
    return re.findall(r"^--- (\S+)\n\+\+\+ (\S+)$", done.stdout, re.MULTILINE)


async def test_it_shows_what_a_resource_or_a_new_version_would_change(
    diff, cluster, namespace, node, run_operator
):
    operator = await run_operator(VAULT)
    stored = manifest(Vault, "v", spec={"drawers": ["top", "middle"]})
    await cluster.create(stored, namespace)
    await cluster.wait_ready(Vault, "v", namespace)
    operator.kill()

    fetched = await cluster.get(Vault, "v", namespace)
    same = diff(fetched)
    assert (same.returncode, same.stdout, same.stderr) == (0, "", "")

    upgrade = diff(stored, VAULT_IMAGE="door:2")
    assert upgrade.returncode == 1
    assert changed_lines(upgrade) == ["-        image: door:1", "+        image: door:2"]

    edit = diff(
        manifest(Vault, "v", spec={"password": "battery staple", "drawers": ["top", "low"]})
    )
    assert (edit.returncode, edit.stderr) == (1, "leadline: 1 to create, 2 to change, 1 to prune\n")
    assert headers(edit) == [
        ("/dev/null", f"wanted/ConfigMap/{namespace}/low"),
        (f"live/ConfigMap/{namespace}/middle", "/dev/null"),
        (f"live/Secret/{namespace}/v", f"wanted/Secret/{namespace}/v"),
        (f"live/Deployment/{namespace}/v", f"wanted/Deployment/{namespace}/v"),
    ]
    assert [line for line in changed_lines(edit) if line.endswith(("(after)", "(after)'"))] == [
        "+  password: '*** (after)'",
        "+        checksum: '*** (after)'",
        "+        - --password=[redacted] (after)",
    ]
    for password in ("correct horse", "battery staple"):
        assert password not in edit.stdout
        assert base64.b64encode(password.encode()).decode() not in edit.stdout


async def test_what_is_new_is_shown_with_the_servers_defaults(diff, cluster, namespace):
    new = diff(manifest(Vault, "v"), manifest(Branch, f"{namespace}-east"))
    assert (new.returncode, new.stderr) == (1, "leadline: 5 to create, 0 to change, 0 to prune\n")
    assert "+  revisionHistoryLimit: 10" in changed_lines(new)
    assert ("/dev/null", f"wanted/ConfigMap/{namespace}-east/hours") in headers(new)
    assert not await cluster.get(kinds.Namespace, f"{namespace}-east")


async def test_a_tenant_can_preview_an_adoption(diff, cluster, namespace, control_plane):
    former = await cluster.create(manifest(kinds.Secret, "former"), namespace)
    reference = {"apiVersion": "v1", "kind": "Secret", "name": "former", "uid": former.uid}
    drawer = manifest(kinds.ConfigMap, "old", data={"kept": "yes"})
    drawer["metadata"]["ownerReferences"] = [{**reference, "controller": True}]
    drawer["metadata"]["annotations"] = {"leadline.dev/adopt": "v"}
    await cluster.create(drawer, namespace)
    everything = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
    await cluster.grant(diff.user, [everything], namespace)
    tenant = control_plane.kubeconfig_for(diff.user, namespace=namespace)
    done = diff(manifest(Vault, "v", spec={"drawers": ["old"]}), KUBECONFIG=str(tenant))
    assert (done.returncode, done.stderr) == (1, "leadline: 3 to create, 1 to change, 0 to prune\n")
    assert {"-    name: former", "+    name: v"} <= set(changed_lines(done))
    assert "kept" not in "".join(changed_lines(done))


async def test_trouble_is_status_2(diff, cluster, namespace):
    await cluster.create(manifest(kinds.ConfigMap, "taken"), namespace)
    done = diff(
        manifest(Vault, "a", spec={"drawers": ["taken"]}),
        manifest(Vault, "b", spec={"drawers": ["No Name"]}),
    )
    assert done.returncode == 2
    assert f"Vault {namespace}/a is stalled (ErrResourceExists)" in done.stderr
    assert f"Vault {namespace}/b is stalled (Refused)" in done.stderr
    refused = diff(manifest(Vault, "c", spec={"drawers": [1]}))
    assert (refused.returncode, refused.stdout) == (2, "")
    assert re.match(r"leadline: Vault \S+ is refused: .*spec.drawers\[0\]", refused.stderr)


def test_an_unreachable_cluster_is_status_2(control_plane):
    kubeconfig = control_plane.kubeconfig_for("nobody", server=f"https://127.0.0.1:{free_port()}")
    done = leadline("diff", VAULT, "-f-", "--kubeconfig", kubeconfig, given=[manifest(Vault, "v")])
    assert done.returncode == 2
    assert done.stderr.startswith("leadline: cannot reach the API server")
