"""The Submarine resource: every field that Apache Submarine's releases had, and a few more."""

from typing import Annotated, Any, Literal

from controller import TOLERATION_PATTERN, Column, Meta, Resource, Struct, field, rule

SIZE_PATTERN = r"^([1-9][0-9]*(?:[.][0-9]+)?|0[.]0*[1-9][0-9]*)([KMGTPE]i|[kMGTPE]|)$"
_QUANTITY_PATTERN = r"^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$"

# Where a rule explains a limit, the CRD leaves the bare limit out: one mistake, one message.
Size = Annotated[
    str,
    Meta(pattern=SIZE_PATTERN, max_length=24, extra_json_schema={"pattern": None}),
    rule(f"self.matches('{SIZE_PATTERN}')", "must be a size above zero, such as 10Gi or 500Mi"),
]
OnlyOne = Annotated[
    int,
    Meta(ge=1, le=1, extra_json_schema={"maximum": None}),
    rule("self <= 1", "must be 1: two database servers on one data directory would corrupt it"),
]
Quantity = Annotated[int, Meta(ge=0)] | Annotated[str, Meta(pattern=_QUANTITY_PATTERN)]
Name = Annotated[str, Meta(pattern=r"^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$", max_length=253)]
Version = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_][-A-Za-z0-9_.]*$", max_length=100)]
Image = Annotated[str, Meta(pattern=r"^\S*$", max_length=1024)]
Host = Annotated[str, Meta(max_length=253)]
Path = Annotated[str, Meta(max_length=1024)]
Taint = Annotated[str, Meta(pattern=TOLERATION_PATTERN, max_length=512)]


class Resources(Struct):
    requests: dict[str, Quantity] | None = None
    limits: dict[str, Quantity] | None = None


class Toleration(Struct):
    key: str | None = None
    operator: Literal["Equal", "Exists"] | None = None
    value: str | None = None
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    toleration_seconds: int | None = None


class Variable(Struct):
    name: Annotated[str, Meta(min_length=1)]
    value: str | None = None
    value_from: dict[str, Any] | None = None


class Scheduling(Struct):
    resources: Resources | None = None
    """For each container. A component's replace the workspace's."""
    node_selector: Annotated[dict[str, str], Meta(max_length=64)] = field(default_factory=dict)
    """A component's are added to the workspace's."""
    tolerations: Annotated[list[Toleration], Meta(max_length=64)] = field(default_factory=list)
    """A component's are added to the workspace's."""


class Workload(Scheduling):
    image: Image = ""
    """Empty means the image that goes with `spec.version`."""


class Server(Workload):
    """The web interface and the API."""

    replicas: Annotated[int, Meta(ge=1, le=1000)] = 1
    env: Annotated[list[Variable], Meta(max_length=256)] = field(default_factory=list)
    """Placed after the operator's variables, and replacing those of the same name."""


class Database(Workload):
    """The MariaDB server."""

    replicas: OnlyOne = 1
    storage_size: Size = "1Gi"
    mysql_root_password_secret: Name = ""
    """A Secret with the key MYSQL_ROOT_PASSWORD. Empty means a generated password."""


class Addon(Workload):
    enabled: bool = True
    """False removes the workload and keeps its data."""
    storage_size: Size = "10Gi"


class Minio(Addon):
    """The object store for models and artifacts."""

    access_key: Annotated[str, Meta(pattern=r"^(\S{3,})?$", max_length=128)] = ""
    """Empty means a generated one."""
    secret_key: Annotated[str, Meta(pattern=r"^(\S{8,})?$", max_length=128)] = ""
    """Empty means a generated one. Whoever can read this resource can read a key given here."""


class Agent(Workload):
    """Records the state of jobs and notebooks. It runs where Kubeflow's CRDs are installed."""

    enabled: bool = True


class HelperImages(Struct):
    busybox: Image = ""
    """The image that waits for the database."""
    mc: Image = ""
    """The image that creates the buckets."""
    pull_secrets: Annotated[list[Name], Meta(max_length=64)] = field(default_factory=list)
    """For every pod."""


class Common(Struct):
    image: HelperImages = field(default_factory=HelperImages)


class Storage(Struct):
    """Where the data lives. Without a storageType, a StorageClass provides the volumes."""

    storage_class_name: Name = ""
    """Empty means the cluster's default."""
    storage_type: Literal["host", "nfs"] | None = None
    """Static volumes, in a place that the administrator has allowed."""
    host_path: Path = ""
    node_name: Name = ""
    """The node that holds hostPath. Needed on a cluster of several nodes."""
    nfs_ip: Host = field(default="", name="nfsIP")
    nfs_path: Path = ""
    access_mode: Literal["ReadWriteOnce", "ReadWriteMany"] | None = None
    """Default: ReadWriteOnce from a StorageClass, ReadWriteMany for static volumes."""
    delete_claims: bool = False
    """True deletes the claims, and with them the data, when this resource is deleted."""


def _given(name: str) -> str:
    return f"(has(self.{name}) && self.{name} != '')"


CheckedStorage = Annotated[
    Storage,
    rule(
        f"!has(self.storageType) || self.storageType != 'host' || {_given('hostPath')}",
        "storageType host needs hostPath",
    ),
    rule(
        "!has(self.storageType) || self.storageType != 'nfs' || "
        f"{_given('nfsIP')} && {_given('nfsPath')}",
        "storageType nfs needs nfsIP and nfsPath",
    ),
    rule(
        "has(self.storageType) || "
        f"!({_given('hostPath')} || {_given('nfsIP')} || {_given('nfsPath')})",
        "hostPath needs storageType host, and nfsIP and nfsPath need storageType nfs",
    ),
]


class Ingress(Struct):
    """The Ingress and Traefik's route. They exist once the administrator has set a domain."""

    enabled: bool = True
    host: Host = ""
    """Empty means `<namespace>.<domain>`. Any other must lie under that name, or be granted."""
    class_name: Name = ""
    """Empty means the cluster's default IngressClass."""
    tls_secret_name: Name = ""
    """A Secret with the host's certificate."""


class VirtualService(Struct):
    """Istio's route. It exists when hosts are given."""

    hosts: Annotated[list[Host], Meta(max_length=64)] = field(default_factory=list)
    """Each must be `<namespace>.<domain>`, lie under that name, or be granted."""
    gateways: Annotated[list[Host], Meta(max_length=64)] = field(default_factory=list)
    """Empty means submarine/submarine-gateway."""


class NetworkPolicy(Struct):
    enabled: bool = True
    """Admit only this namespace and the ingress controllers to the workspace's pods."""


class Spec(Scheduling):
    version: Version
    """The release of Apache Submarine, such as "0.8.0". It ends the images' tags."""
    server: Server = field(default_factory=Server)
    database: Database = field(default_factory=Database)
    tensorboard: Addon = field(default_factory=Addon)
    mlflow: Addon = field(default_factory=Addon)
    minio: Minio = field(default_factory=Minio)
    agent: Agent = field(default_factory=Agent)
    common: Common = field(default_factory=Common)
    storage: CheckedStorage = field(default_factory=Storage)
    ingress: Ingress = field(default_factory=Ingress)
    virtualservice: VirtualService = field(default_factory=VirtualService)
    network_policy: NetworkPolicy = field(default_factory=NetworkPolicy)
    taints: Annotated[list[Taint], Meta(max_length=64)] = field(default_factory=list)
    """Taints that every pod tolerates, each as `key[=value]:Effect[:seconds]`."""


class SubmarineState(Struct):
    state: str = ""
    """CREATING, RUNNING or FAILED."""
    error_message: str = ""


class Status(Struct):
    available_server_replicas: int = 0
    available_database_replicas: int = 0
    submarine_state: SubmarineState = field(default_factory=SubmarineState)
    url: str | None = None
    """The route's address or, without a route, the server's inside the cluster."""
    omitted: list[str] | None = None
    """What the workspace goes without, because the cluster lacks a CRD."""
    waiting_for: str | None = None
    """The Submarine that holds this namespace's workspace, if it is another."""


class Submarine(
    Resource,
    group="submarine.apache.org",
    also_served=["v1alpha1"],
    short_names=["sm"],
    categories=["all"],
    columns=[
        Column("Version", ".spec.version"),
        Column("State", ".status.submarineState.state"),
        Column("Servers", ".status.availableServerReplicas", "integer"),
        Column("Databases", ".status.availableDatabaseReplicas", "integer", wide=True),
        Column("URL", ".status.url"),
    ],
):
    """A machine-learning workspace: server, database, TensorBoard, MLflow and MinIO."""

    spec: Spec
    status: Status = field(default_factory=Status)
