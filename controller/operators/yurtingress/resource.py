"""The YurtIngress API, with both of the spellings that OpenYurt has given it."""

from typing import Annotated, Literal, NamedTuple

from controller import Column, Kind, Meta, Resource, Struct, field

FINALIZER = "ingress.operator.openyurt.io"
SINGLETON = "yurtingress-singleton"
DEFAULT_IMAGE = (
    "registry.k8s.io/ingress-nginx/controller:v1.15.1"
    "@sha256:594ceea76b01c592858f803f9ff4d2cb40542cae2060410b2c95f75907d659e1"
)

NODE_POOL = Kind(
    "apps.openyurt.io/v1beta2", "NodePool", namespaced=False, other_versions=("v1beta1", "v1alpha1")
)


def _agreeing(*pairs: tuple[str, str]) -> Meta:
    rules = [
        {
            "rule": f"!has(self.{new}) || !has(self.{old}) || self.{new} == self.{old}",
            "message": f"{new} and {old} are one setting and disagree: remove one of them",
        }
        for new, old in pairs
    ]
    return Meta(extra_json_schema={"x-kubernetes-validations": rules})


# Only the server holds a value to these bounds: one stored under OpenYurt's CRD must stay readable.
Replicas = Annotated[int, Meta(extra_json_schema={"minimum": 0, "format": "int32"})]
Image = Annotated[str, Meta(extra_json_schema={"maxLength": 1024, "pattern": r"^\S*$"})]
Addresses = Annotated[list[Annotated[str, Meta(max_length=64)]], Meta(max_length=64)]


class Pool(Struct):
    name: Annotated[str, Meta(max_length=253)]
    """The NodePool, and the IngressClass that selects its controller."""
    ips: Addresses | None = field(default=None, name="ingressIPs")
    """The `externalIPs` of the pool's Service."""
    old_ips: Addresses | None = field(default=None, name="ingress_ips")
    """The older spelling of ingressIPs."""

    @property
    def addresses(self) -> list[str]:
        return self.ips or self.old_ips or []


class Spec(Struct):
    pools: Annotated[
        list[Annotated[Pool, _agreeing(("ingressIPs", "ingress_ips"))]], Meta(max_length=1000)
    ] = field(default_factory=list)
    """The node pools that get an ingress controller."""
    new_replicas: Replicas | None = field(default=None, name="ingressControllerReplicasPerPool")
    """Controller pods in each pool. Default: 1."""
    old_replicas: Replicas | None = field(default=None, name="ingress_controller_replicas_per_pool")
    """The older spelling of ingressControllerReplicasPerPool."""
    new_image: Image | None = field(default=None, name="ingressControllerImage")
    """The ingress-nginx image. Default: its last release, v1.15.1."""
    old_image: Image | None = field(default=None, name="ingress_controller_image")
    """The older spelling of ingressControllerImage."""
    new_certgen_image: Image | None = field(default=None, name="ingressWebhookCertGenImage")
    """Has no effect: the operator makes the certificates itself."""
    old_certgen_image: Image | None = field(default=None, name="ingress_webhook_certgen_image")
    """The older spelling of ingressWebhookCertGenImage."""

    @property
    def replicas(self) -> int:
        # A default in the schema would fill in one spelling and contradict the other.
        return next(n for n in (self.new_replicas, self.old_replicas, 1) if n is not None)

    @property
    def image(self) -> str:
        return self.new_image or self.old_image or DEFAULT_IMAGE

    @property
    def certgen_image(self) -> str | None:
        return self.new_certgen_image or self.old_certgen_image or None


class UnreadyInfo(Struct):
    type: Literal["Pending", "Failure"]
    reason: str
    message: str
    last_transition_time: Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
    """When the type last changed."""


class UnreadyPool(Struct):
    pool: Pool
    unready_info: UnreadyInfo


class Pools(Struct):
    ingress_ready_pools: list[Pool] | None = None
    ingress_not_ready_pools: list[UnreadyPool] | None = None


class Status(Struct):
    conditions: Pools | None = None
    """The pools by readiness. The usual list of conditions is in readyConditions."""
    ready_num: int | None = None
    unready_num: int | None = None
    replicas: int | None = field(default=None, name="ingressControllerReplicasPerPool")
    old_replicas: int | None = field(default=None, name="ingress_controller_replicas_per_pool")
    image: str | None = field(default=None, name="ingressControllerImage")
    certgen_image: str | None = field(default=None, name="ingressWebhookCertGenImage")
    version: str | None = field(default=None, name="nginx_ingress_controller_version")
    """The tag of the image."""


class YurtIngress(
    Resource,
    group="apps.openyurt.io",
    version="v1alpha1",
    namespaced=False,
    short_names=["ying"],
    categories=["all"],
    conditions_field="readyConditions",
    columns=[
        Column("Nginx-Ingress-Version", ".status.nginx_ingress_controller_version"),
        Column("Replicas-Per-Pool", ".status.ingressControllerReplicasPerPool", "integer"),
        Column("ReadyNum", ".status.readyNum", "integer"),
        Column("NotReadyNum", ".status.unreadyNum", "integer"),
    ],
):
    """Runs an nginx ingress controller in each of the listed node pools."""

    spec: Annotated[
        Spec,
        _agreeing(
            ("ingressControllerReplicasPerPool", "ingress_controller_replicas_per_pool"),
            ("ingressControllerImage", "ingress_controller_image"),
            ("ingressWebhookCertGenImage", "ingress_webhook_certgen_image"),
        ),
    ]
    status: Status

    @property
    def pool_names(self) -> set[str]:
        return {pool.name for pool in self.spec.pools}

    @property
    def is_leaving(self) -> bool:
        return self.metadata.deletion_timestamp is not None


class Trouble(NamedTuple):
    """Why a pool is not ready."""

    type: Literal["Pending", "Failure"]
    reason: str
    message: str
