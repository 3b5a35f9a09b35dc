"""A real Kubernetes control plane on loopback: etcd, the API server and the controller manager."""

import base64
import contextlib
import http.client
import json
import os
import subprocess
import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import yaml

from controller.errors import LeadlineError
from controller.testing.audit import AuditLog, audit_policy
from controller.testing.pki import Authority
from controller.testing.processes import LOOPBACK, ProcessGroup, StartError, reserve_port, tail
from controller.tools import find_tool

ADMIN = "admin"
ADMIN_GROUPS = ("system:masters",)
# Named like a real cluster's controllers, which admission rules tend to trust.
INTERNAL_USER = "system:serviceaccount:kube-system:control-plane"
"""The user of the control plane's own parts, which the audit log leaves out."""

_ETCD = "etcd"
_API_SERVER = "kube-apiserver"
_MANAGER = "kube-controller-manager"
_START_TIMEOUT = 90.0

# The node lifecycle controller is not among these, so a Node without heartbeats keeps its pods.
_CONTROLLERS = (
    "clusterrole-aggregation,cronjob,daemonset,deployment,disruption,endpoint,endpointslice,"
    "garbagecollector,job,namespace,persistentvolume-binder,podgc,pv-protection,pvc-protection,"
    "replicaset,resourcequota,root-ca-cert-publisher,serviceaccount,serviceaccount-token,"
    "statefulset,ttl-after-finished"
)


class KubectlError(LeadlineError):
    """kubectl ended with a failure."""


class ControlPlane:
    """Runs while its `with` block does, and leaves neither a process nor a file behind.

    Without `controller_manager` nothing collects garbage, deletes namespaces or makes pods.
    `api_server_flags` come last, so they override the defaults.
    """

    url: str
    directory: Path
    authority: Authority
    kubeconfig: Path
    """The administrator's."""

    def __init__(
        self,
        *,
        controller_manager: bool = True,
        audit: bool = True,
        api_server_flags: Sequence[str] = (),
    ) -> None:
        self.has_controller_manager = controller_manager
        self._audited = audit
        self._api_server_flags = api_server_flags
        self._users: dict[Path, str] = {}
        self._commands: dict[str, list[str]] = {}
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        names = [_ETCD, _API_SERVER, *([_MANAGER] if self.has_controller_manager else [])]
        programs = {name: str(find_tool(name)) for name in names}
        with contextlib.ExitStack() as stack:
            self._port, etcd_port, peer_port = (stack.enter_context(reserve_port()) for _ in "123")
            self._group = stack.enter_context(ProcessGroup())
            self.url = f"https://{LOOPBACK}:{self._port}"
            self.directory = self._group.directory
            self.authority = Authority(self.directory / "pki")
            self.kubeconfig = self.kubeconfig_for(ADMIN, ADMIN_GROUPS)
            self._audit = AuditLog(self.directory / "audit.log")
            self._token_key = self.authority.client("service-account-tokens").key
            flags = {
                _ETCD: self._flags_of_etcd(etcd_port, peer_port),
                _API_SERVER: self._flags_of_api_server(etcd_port),
                _MANAGER: self._flags_of_manager(),
            }
            self._commands = {name: [programs[name], *flags[name]] for name in names}
            self._spawn(_ETCD)
            self.start_api_server()
            if self.has_controller_manager:
                self._spawn(_MANAGER)
                self._wait_until_served("/api/v1/namespaces/default/serviceaccounts/default")
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def pids(self) -> dict[str, int]:
        """The process ids, by program name."""
        return {name: process.pid for name, process in self._processes.items()}

    @property
    def audit(self) -> AuditLog:
        if not self._audited:
            raise LeadlineError("this control plane was started with audit=False")
        return self._audit

    def kubeconfig_for(
        self,
        user: str = "",
        groups: Sequence[str] = (),
        *,
        token: str = "",
        server: str = "",
        namespace: str = "default",
    ) -> Path:
        """Write a kubeconfig with a client certificate for `user`, or with `token`."""
        if bool(user) == bool(token):
            raise TypeError("give either a user or a token")
        if token:
            credentials = {"token": token}
        else:
            pair = self.authority.client(user, groups)
            credentials = {
                "client-certificate-data": _base64(pair.certificate),
                "client-key-data": _base64(pair.key),
            }
        cluster = {
            "server": server or self.url,
            "certificate-authority-data": _base64(self.authority.files.certificate),
        }
        context = {"cluster": "local", "user": "local", "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": credentials}],
            "contexts": [{"name": "local", "context": context}],
        }
        path = self.directory / f"kubeconfig-{uuid.uuid4().hex[:8]}"
        path.touch(mode=0o600)
        path.write_text(yaml.safe_dump(config))
        if user:
            self._users[path] = user
        return path

    def user_of(self, kubeconfig: Path) -> str:
        """The user that `kubeconfig_for` wrote this file for."""
        if kubeconfig not in self._users:
            raise LeadlineError(f"{kubeconfig} was not made for a named user of this control plane")
        return self._users[kubeconfig]

    def kubectl(self, *arguments: str | Path, input: str = "") -> str:
        """Run kubectl as the administrator and return what it printed."""
        result = subprocess.run(
            [find_tool("kubectl"), *arguments],
            input=input,
            capture_output=True,
            encoding="utf-8",
            env={
                **os.environ,
                "KUBECONFIG": str(self.kubeconfig),
                "KUBECACHEDIR": str(self.directory / "kubectl-cache"),
                "KUBERC": "off",
            },
        )
        if result.returncode:
            raise KubectlError(f"kubectl {' '.join(map(str, arguments))}: {result.stderr.strip()}")
        return result.stdout

    def stop_api_server(self) -> None:
        """Kill the API server, as a crash would. etcd keeps the data."""
        self._kill(_API_SERVER)
        if self._audited:
            self._audit.drop_torn_line()

    def start_api_server(self) -> None:
        """Start the API server, at the same address as before, and wait until it is ready."""
        self._spawn(_API_SERVER)
        self._wait_until_served("/readyz")
        self._wait_until_served("/api/v1/namespaces/default")

    def restart_api_server(self) -> None:
        self.stop_api_server()
        self.start_api_server()

    def restart_controller_manager(self) -> None:
        """Make garbage collection notice new CRDs now. Left alone, it looks every 30 seconds."""
        self._kill(_MANAGER)
        self._spawn(_MANAGER)

    def _spawn(self, name: str) -> None:
        # An empty environment: etcd takes ETCD_* for flags, and Go would obey a proxy setting.
        self._processes[name] = self._group.spawn(name, self._commands[name], env={})

    def _kill(self, name: str) -> None:
        process = self._processes.pop(name)
        process.kill()
        process.wait()

    def _wait_until_served(self, path: str) -> None:
        context = self.authority.client_context(INTERNAL_USER, ADMIN_GROUPS)
        deadline = time.monotonic() + _START_TIMEOUT
        while time.monotonic() < deadline:
            for name, process in self._processes.items():
                if process.poll() is not None:
                    raise self._failure(name, f"ended with status {process.returncode}")
            connection = http.client.HTTPSConnection(
                LOOPBACK, self._port, timeout=5, context=context
            )
            with contextlib.closing(connection), contextlib.suppress(OSError):
                connection.request("GET", path)
                if connection.getresponse().status == 200:
                    return
            time.sleep(0.05)
        newest = next(reversed(self._processes))
        raise self._failure(newest, f"was not ready after {_START_TIMEOUT:.0f} s")

    def _failure(self, name: str, problem: str) -> StartError:
        log = self._group.log(name).read_text(errors="replace")
        return StartError(f"{name} {problem}. The end of its log:\n{tail(log)}")

    def _flags_of_etcd(self, port: int, peer_port: int) -> list[str]:
        url, peer_url = f"http://{LOOPBACK}:{port}", f"http://{LOOPBACK}:{peer_port}"
        return [
            f"--data-dir={self.directory / 'etcd'}",
            f"--listen-client-urls={url}",
            f"--advertise-client-urls={url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
            # A lone member still waits out an election before it serves.
            "--heartbeat-interval=20",
            "--election-timeout=100",
        ]

    def _flags_of_api_server(self, etcd_port: int) -> list[str]:
        serving = self.authority.server()
        # Nothing would lift a new Node's taint, and only the manager makes service accounts.
        disabled = "TaintNodesByCondition" + (
            "" if self.has_controller_manager else ",ServiceAccount"
        )
        flags = [
            f"--etcd-servers=http://{LOOPBACK}:{etcd_port}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self._port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=127.100.0.0/16",
            f"--tls-cert-file={serving.certificate}",
            f"--tls-private-key-file={serving.key}",
            f"--client-ca-file={self.authority.files.certificate}",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self._token_key}",
            f"--service-account-signing-key-file={self._token_key}",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            f"--disable-admission-plugins={disabled}",
        ]
        if self._audited:
            policy = self.directory / "audit-policy.json"
            policy.write_text(json.dumps(audit_policy(["system:apiserver", INTERNAL_USER])))
            flags += [
                f"--audit-policy-file={policy}",
                f"--audit-log-path={self._audit.path}",
                "--audit-log-mode=blocking",
                # On in 1.30, where it logs each watch as ended at once, and then as begun again.
                "--feature-gates=APIServingWithRoutine=false",
                "--audit-log-maxsize=1000000",  # In MB: never rotate under the reader.
            ]
        return [*flags, *self._api_server_flags]

    def _flags_of_manager(self) -> list[str]:
        return [
            f"--kubeconfig={self.kubeconfig_for(INTERNAL_USER, ADMIN_GROUPS)}",
            f"--controllers={_CONTROLLERS}",
            f"--root-ca-file={self.authority.files.certificate}",
            f"--service-account-private-key-file={self._token_key}",
            f"--flex-volume-plugin-dir={self.directory / 'volume-plugins'}",
            "--secure-port=0",
            "--leader-elect=false",
            "--feature-gates=WatchListClient=false",  # This etcd cannot stream lists.
            "--kube-api-qps=1000",
            "--kube-api-burst=2000",
            # A claim that was seen before its volume is bound only by the periodic pass.
            "--pvclaimbinder-sync-period=1s",
        ]


def _base64(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()
