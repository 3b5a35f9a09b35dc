"""Routes, and the parts that depend on other projects' CRDs."""

import msgspec
import pytest

from controller import Settings, kinds
from controller.operators.submarine.resource import Submarine
from controller.operators.submarine.routes import ISTIO, TRAEFIK, hosts_for
from tests.foreign import foreign_crd, minimal_crd
from tests.submarine.helpers import DOMAIN, OFF, Workspace, pod_of, submarine, variables_of

ROUTE = "submarine-tensorboard-ingressroute"
OWN = f"a.{DOMAIN}"
SETTINGS = Settings(
    submarine_ingress_domain=DOMAIN,
    submarine_host_grant=("a=ours.example.org", "b=theirs.example.org", f"b=lent.{OWN}"),
)


def hosts_given(host):
    manifest = submarine(ingress={"host": host}, virtualservice={"hosts": [host]})
    manifest["metadata"]["namespace"] = "a"
    return hosts_for(msgspec.convert(manifest, Submarine), SETTINGS)


@pytest.mark.parametrize("host", [OWN, f"x.y.{OWN}", "ours.example.org", OWN.upper()])
def test_a_namespace_may_have_its_own_hosts(host):
    assert hosts_given(host) == (host.lower(), [host.lower()], [])


@pytest.mark.parametrize(
    "host",
    [
        *("*", f"*.{OWN}", DOMAIN, f"b.{DOMAIN}", f"b{OWN}", f"{OWN}.example.net", f"{OWN}\n"),
        *("theirs.example.org", "x.ours.example.org", f"lent.{OWN}", f"x`) || Host(`y.{OWN}"),
    ],
)
def test_and_no_others(host):
    ingress, istio, refusals = hosts_given(host)
    assert (ingress, istio) == ("", [])
    assert [repr(host) in str(refusal) for refusal in refusals] == [True, True]


async def test_routes_and_the_agent_follow_what_the_cluster_serves(
    own_control_plane, run_operator, cluster, node, namespace
):
    flags = ("--submarine-ingress-domain", DOMAIN, "--submarine-ingress-namespace", "edge")
    operator = await run_operator(None, *flags)
    workspace, host = Workspace(cluster, namespace), f"{namespace}.{DOMAIN}"
    made = await workspace.start(virtualservice={"hosts": [f"mesh.{host}"]})
    assert made.status["url"] == f"http://{host}"
    assert [note.partition(",")[0] for note in made.status["omitted"]] == [
        *("the VirtualService", "the agent")
    ]
    [rule] = (await workspace.get(kinds.Ingress, "submarine-server-ingress"))["spec"]["rules"]
    assert rule["host"] == host
    assert [p["path"] for p in rule["http"]["paths"]] == ["/", "/tensorboard", "/mlflow", "/minio"]
    [admitted] = (await workspace.get(kinds.NetworkPolicy, "submarine"))["spec"]["ingress"]
    assert admitted["from"] == [
        {"podSelector": {}},
        {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "edge"}}},
    ]

    operator.kill()
    route = ("IngressRoute", "ingressroutes", ["v1alpha1"])
    service = (ISTIO.group, ISTIO.name, ISTIO.plural, ["v1beta1"])
    await cluster.install_crds(
        [
            foreign_crd("traefik.io_ingressroutes.yaml", "traefik.io", *route),
            minimal_crd("traefik.containo.us", *route),
            foreign_crd("networking.istio.io_virtualservices.yaml", *service),
            *(
                minimal_crd("kubeflow.org", kind, f"{kind.lower()}s")
                for kind in ("TFJob", "PyTorchJob", "XGBoostJob", "Notebook")
            ),
        ]
    )
    await workspace.edit(version="0.8.1", ingress={"className": "nginx", "tlsSecretName": "tls"})
    await run_operator(None, *flags, install_crds=False)
    made = await workspace.ready()
    assert "omitted" not in made.status
    assert made.status["url"] == f"https://{host}"
    ingress = (await workspace.get(kinds.Ingress, "submarine-server-ingress"))["spec"]
    assert (ingress["ingressClassName"], ingress["tls"][0]["hosts"]) == ("nginx", [host])
    for kind in TRAEFIK:
        [rule] = (await workspace.get(kind, ROUTE))["spec"]["routes"]
        assert rule["match"] == f"Host(`{host}`) && PathPrefix(`/tensorboard`)"
    istio = await cluster.kind_of({"apiVersion": f"{ISTIO.group}/v1beta1", "kind": ISTIO.name})
    mesh = (await workspace.get(istio, "submarine-virtual-service"))["spec"]
    assert (mesh["hosts"], mesh["gateways"]) == ([f"mesh.{host}"], ["submarine/submarine-gateway"])
    assert mesh["http"][-1]["route"][0]["destination"]["host"] == "submarine-server"
    agent = await workspace.get(kinds.Deployment, "submarine-agent")
    assert pod_of(agent)["containers"][0]["image"] == "apache/submarine:agent-0.8.1"
    assert variables_of(agent)["JDBC_URL"].startswith("jdbc:mysql://submarine-database:3306/")

    await workspace.edit(tensorboard=OFF, agent=OFF, virtualservice={"hosts": ["*"]})
    assert "wildcard" in await workspace.stalls("HostNotAllowed")
    assert not await workspace.children(*TRAEFIK, istio)
    assert not await workspace.get(kinds.Deployment, "submarine-agent")
    await workspace.edit(virtualservice=None, ingress={"host": f"other.{DOMAIN}"})
    assert "--submarine-host-grant" in await workspace.stalls("HostNotAllowed")
    assert not await workspace.children(kinds.Ingress)
