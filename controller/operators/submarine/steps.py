"""What a pass over a Submarine does."""

from controller import (
    Context,
    Controller,
    Kind,
    Manifest,
    Object,
    Operator,
    Reader,
    Select,
    Settings,
    Stalled,
    Wait,
    kinds,
)
from controller.operators.submarine import access, credentials, routes, status, workloads
from controller.operators.submarine.components import DATABASE, enabled_addons
from controller.operators.submarine.credentials import Credentials
from controller.operators.submarine.pods import Pods
from controller.operators.submarine.resource import Spec, Status, Submarine
from controller.operators.submarine.storage import holder, provide_storage, stored_claims

_CHILDREN = (
    *(kinds.PersistentVolumeClaim, kinds.Secret),
    *(kinds.ServiceAccount, kinds.Role, kinds.RoleBinding, kinds.NetworkPolicy),
    *(kinds.Deployment, kinds.StatefulSet, kinds.Service),
    *(kinds.Ingress, *routes.TRAEFIK, routes.ISTIO),
)


def build(settings: Settings) -> Operator:
    # Only static volumes need rights beyond a namespace, so the default runs under Roles alone.
    static = bool(settings.submarine_host_path or settings.submarine_nfs_export)
    operator = Operator("submarine")
    submarines = operator.controller(
        Submarine,
        owns=[*_CHILDREN, kinds.PersistentVolume] if static else _CHILDREN,
        fetches=[kinds.Secret, kinds.Namespace] if static else [kinds.Secret],
        grants=[*access.SERVER_RULES, access.ISTIO_RULE],
    )

    async def deploy_as_allowed(submarine: Submarine, ctx: Context) -> None:
        problems = await deploy(submarine, ctx, settings)
        if problems:
            raise next((p for p in problems if isinstance(p, Stalled)), problems[0])

    submarines.step(take_turn)
    submarines.step(status.count_replicas)
    submarines.step(deploy_as_allowed)
    submarines.step(status.await_rollout)
    submarines.summarize(status.summarize)
    _wake_successors(submarines)
    if settings.submarine_host_path:
        _follow_nodes(submarines)
    return operator


async def take_turn(submarine: Submarine, ctx: Context) -> None:
    """The children's names are fixed, so a namespace has one workspace."""
    first = holder(stored_claims(submarine, ctx))
    if first != submarine.name and not (first and ctx.get(Submarine, first)):
        everyone = ctx.list(Submarine) or [submarine]
        first = min(everyone, key=lambda other: other.metadata.creation_timestamp).name
    if first != submarine.name:
        submarine.status = Status(waiting_for=first)
        raise Stalled(
            "NamespaceTaken",
            f"a namespace has one workspace, and this one's belongs to the Submarine {first!r}. "
            "This Submarine takes over when that one is deleted",
        )
    submarine.status.waiting_for = None


async def deploy(submarine: Submarine, ctx: Context, settings: Settings) -> list[Wait | Stalled]:
    """Apply every child, and return the problems that need not keep the rest from running."""
    spec = submarine.spec
    submarine.status.omitted = None
    problems = await provide_storage(submarine, ctx, settings)
    stored = await _provide_credentials(spec, ctx)
    pods = Pods(spec, stored)
    hosts = routes.hosts_for(submarine, settings)
    if hosts.istio and not await _serves(submarine, ctx, "the VirtualService", routes.ISTIO):
        hosts = hosts._replace(istio=[])
    submarine.status.url = routes.url(submarine, hosts)

    children = [
        stored.serve_secret(),
        *access.server_account(submarine.namespace, routed_by_istio=bool(hosts.istio)),
        *workloads.database(spec, pods, await _existing_database(ctx)),
        *workloads.server(submarine, pods),
        *(child for addon in enabled_addons(spec) for child in workloads.ADDONS[addon](spec, pods)),
        *await _routes(spec, ctx, hosts),
    ]
    if spec.network_policy.enabled:
        children.append(access.network_policy(settings.submarine_ingress_namespace))
    if spec.agent.enabled and await _serves(submarine, ctx, "the agent", *access.KUBEFLOW):
        children += workloads.agent(submarine, pods)
    await ctx.apply(*children)
    await ctx.prune()

    if name := spec.database.mysql_root_password_secret:
        problems += credentials.root_secret_problems(submarine, await ctx.fetch(kinds.Secret, name))
    return [*problems, *hosts.refusals]


async def _provide_credentials(spec: Spec, ctx: Context) -> Credentials:
    names, stored = [credentials.SERVER_SECRET], []
    if not spec.database.mysql_root_password_secret:
        names.append(credentials.DATABASE_SECRET)
    if given := credentials.keys_in(spec):
        before = ctx.get(kinds.Secret, credentials.MINIO_SECRET)
        before = before or await ctx.fetch(kinds.Secret, credentials.MINIO_SECRET)
        stored += await ctx.apply(credentials.minio_secret(given, before), keep=True)
    else:
        names.append(credentials.MINIO_SECRET)
    stored += await ctx.apply(*map(credentials.generated, names), keep=True, preserve_data=True)
    return Credentials(stored)


async def _existing_database(ctx: Context) -> Object | None:
    if ours := ctx.get(kinds.StatefulSet, DATABASE.name):
        return ours
    if rival := await ctx.fetch(kinds.Deployment, DATABASE.name):  # As Submarine 0.6 made it.
        raise Stalled(
            "ErrResourceExists",
            f'Resource "{rival.name}" already exists and is not managed by Submarine. It would be '
            "a second database server on the same data. Delete it: "
            f"kubectl delete -n {rival.namespace} deployment/{rival.name} --cascade=foreground",
        )
    return await ctx.fetch(kinds.StatefulSet, DATABASE.name)


async def _routes(spec: Spec, ctx: Context, hosts: routes.Hosts) -> list[Manifest]:
    children = [routes.virtual_service(spec, hosts.istio)] if hosts.istio else []
    if hosts.ingress:
        children.append(routes.ingress(spec, hosts.ingress))
        for kind in routes.TRAEFIK:
            if spec.tensorboard.enabled and await ctx.serves(kind):
                children.append(routes.traefik_route(kind, spec, hosts.ingress))
    return children


async def _serves(submarine: Submarine, ctx: Context, part: str, *needed: Kind) -> bool:
    """Whether the cluster has the kinds that a part needs. If not, the status says so."""
    missing = [kind.resource for kind in needed if not await ctx.serves(kind)]
    if missing:
        note = f"{part}, for lack of {', '.join(missing)}"
        submarine.status.omitted = [*(submarine.status.omitted or ()), note]
    return not missing


def _wake_successors(submarines: Controller[Submarine]) -> None:
    @submarines.index
    def waiting_for(submarine: Submarine) -> list[str]:
        return [submarine.status.waiting_for] if submarine.status.waiting_for else []

    @submarines.watch(Submarine)
    def successors(first: Submarine, cache: Reader) -> list[Submarine]:
        return cache.find(waiting_for, first.name)


def _follow_nodes(submarines: Controller[Submarine]) -> None:
    @submarines.index
    def pinned_to(submarine: Submarine) -> list[str]:
        storage = submarine.spec.storage
        return [storage.node_name] if storage.storage_type == "host" else []

    @submarines.watch(Select(kinds.Node, metadata_only=True))
    def unpinned(_: Object, cache: Reader) -> list[Submarine]:
        return cache.find(pinned_to, "", namespace="*")
