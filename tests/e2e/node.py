"""The local control plane with one real node. It runs only inside tests/e2e/isolate."""

import contextlib
import json
import resource
import subprocess
import time

from controller.testing.control_plane import ADMIN_GROUPS, ControlPlane, KubectlError
from controller.testing.processes import ProcessGroup, tail
from controller.tools import find_tool

ADDRESS = "10.244.0.1"
PODS = "10.244.0.0/24"
SERVICES = "10.96.0.0/24"
API_SERVICE_ADDRESS = "10.96.0.1"
NODE = "node1"
SOCKET = "/run/containerd/containerd.sock"
TOOLS = ("etcd", "kube-apiserver", "kubelet", "kubectl", "helm", "prometheus")


class Cluster(ControlPlane):
    """Its API server listens on the bridge too, where pods reach it through its Service."""

    def _flags_of_api_server(self, etcd_port):
        serving = self.authority.server(ADDRESS, API_SERVICE_ADDRESS)
        client = self.authority.client("kube-apiserver", ADMIN_GROUPS)
        return [
            *super()._flags_of_api_server(etcd_port),
            "--bind-address=0.0.0.0",
            f"--advertise-address={ADDRESS}",
            "--endpoint-reconciler-type=lease",
            f"--service-cluster-ip-range={SERVICES}",
            f"--tls-cert-file={serving.certificate}",
            f"--tls-private-key-file={serving.key}",
            f"--kubelet-client-certificate={client.certificate}",
            f"--kubelet-client-key={client.key}",
            "--kubelet-preferred-address-types=InternalIP",
        ]

    def _flags_of_manager(self):
        return [f for f in super()._flags_of_manager() if not f.startswith("--controllers=")] + [
            "--controllers=*,-csrsigning"
        ]


def eventually(check, seconds=60):
    """Return the first true result of `check`, which may fail in kubectl meanwhile."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(KubectlError, OSError):
            if result := check():
                return result
        time.sleep(0.25)
    result = check()
    assert result, f"not true after {seconds} s"
    return result


@contextlib.contextmanager
def cluster_with_node(images):
    with Cluster() as cluster, ProcessGroup() as daemons:
        kubeconfig = cluster.kubeconfig_for("system:control-plane", ADMIN_GROUPS)
        commands = {
            "containerd": _containerd(daemons.directory),
            "kubelet": _kubelet(daemons.directory, cluster.authority, kubeconfig),
            "kube-proxy": _kube_proxy(kubeconfig),
            "kube-scheduler": _scheduler(kubeconfig),
        }
        try:
            daemons.spawn("containerd", commands["containerd"])
            for image in images:
                subprocess.run(
                    ["ctr", "--namespace=k8s.io", "images", "import", image],
                    check=True,
                    stdout=subprocess.DEVNULL,
                )
            for name in ("kubelet", "kube-proxy", "kube-scheduler"):
                daemons.spawn(name, commands[name])
            eventually(lambda: cluster.kubectl("wait", "--for=condition=Ready", f"node/{NODE}"))
            yield cluster
        finally:
            for name in commands:
                if daemons.log(name).exists():
                    print(f"--- {name}\n{tail(daemons.log(name).read_text(), 10)}")


def _containerd(directory):
    bridge = {
        "type": "bridge",
        "bridge": "cni0",
        "isGateway": True,
        "hairpinMode": True,
        "ipam": {"type": "host-local", "subnet": PODS, "routes": [{"dst": "0.0.0.0/0"}]},
    }
    (directory / "cni").mkdir()
    (directory / "cni" / "pods.conflist").write_text(
        json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]})
    )
    config = directory / "containerd.toml"
    config.write_text(f"""
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:e2e"
restrict_oom_score_adj = true
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{directory / "cni"}" }}
""")
    return ["containerd", f"--config={config}"]


def _kubelet(directory, authority, kubeconfig):
    config = directory / "kubelet.json"
    settings = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{SOCKET}",
        "cgroupDriver": "cgroupfs",
        "failSwapOn": False,
        "resolvConf": "",
        "volumePluginDir": str(directory / "volume-plugins"),
        "authentication": {"x509": {"clientCAFile": str(authority.files.certificate)}},
        # These two ask for nothing that would need CAP_SYS_RESOURCE.
        "oomScoreAdj": 0,
        "maxOpenFiles": resource.getrlimit(resource.RLIMIT_NOFILE)[1],
        # A full disk must cost no image, since none can be pulled again.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    }
    config.write_text(json.dumps(settings))
    return [
        find_tool("kubelet"),
        f"--config={config}",
        f"--kubeconfig={kubeconfig}",
        f"--hostname-override={NODE}",
        f"--node-ip={ADDRESS}",
    ]


def _kube_proxy(kubeconfig):
    return [
        find_tool("kube-proxy"),
        f"--kubeconfig={kubeconfig}",
        f"--hostname-override={NODE}",
        f"--cluster-cidr={PODS}",
        "--proxy-mode=iptables",
        "--oom-score-adj=0",
        # Connection tracking belongs to the whole machine, so leave it alone.
        "--conntrack-max-per-core=0",
        "--conntrack-tcp-timeout-established=0",
        "--conntrack-tcp-timeout-close-wait=0",
    ]


def _scheduler(kubeconfig):
    return [
        find_tool("kube-scheduler"),
        f"--kubeconfig={kubeconfig}",
        "--leader-elect=false",
        "--secure-port=0",
    ]


if __name__ == "__main__":
    for tool in TOOLS:
        find_tool(tool)
