"""Installing through the Operator Lifecycle Manager: a Subscription and an OperatorGroup."""

from dataclasses import dataclass, replace
from functools import partial

from controller.errors import LeadlineError, UsageError
from controller.install import cluster
from controller.install.flags import FLAGS, Flags, helm_only
from controller.install.installations import (
    INSTALLED_IN,
    Installation,
    Refused,
    olm_scope,
    refuse_overlap,
    report,
)
from controller.install.values import is_global, pod_config
from controller.kube.client import Client
from controller.kube.discovery import served_kinds
from controller.kube.errors import ApiError, Forbidden
from controller.kube.kind import Kind
from controller.kube.objects import Manifest, Object
from controller.settings import OWN_NAMESPACE

SUBSCRIPTION = Kind("operators.coreos.com/v1alpha1", "Subscription")
CSV = Kind("operators.coreos.com/v1alpha1", "ClusterServiceVersion")
OPERATOR_GROUP = Kind("operators.coreos.com/v1", "OperatorGroup")
_PACKAGE = Kind("packages.operators.coreos.com/v1", "PackageManifest")
_ACCESS_REVIEW = Kind("authorization.k8s.io/v1", "SelfSubjectAccessReview", namespaced=False)

DEFAULT_PACKAGE = "leadline"
DEFAULT_CHANNEL = "stable"


@dataclass(frozen=True)
class Defaults:
    source: str = "operatorhubio-catalog"
    source_namespace: str = "olm"
    global_namespace: str = "operators"
    channel: str = DEFAULT_CHANNEL


_ON_OPENSHIFT = Defaults("community-operators", "openshift-marketplace", "openshift-operators")


def is_asked_for(flags: Flags) -> bool:
    used = [f"--{n}" for n, f in FLAGS.items() if n.startswith("olm-") and getattr(flags, f.name)]
    if used and flags.olm is False:
        raise UsageError(f"{used[0]} cannot go with --olm=false")
    return bool(flags.olm or used)


def check_flags(flags: Flags) -> None:
    if refused := helm_only(flags):
        raise UsageError(
            f"OLM cannot carry {', '.join(refused)}: the bundle fixes the image, the ports and "
            "the rights. Build one with --olm-bundle, or install with Helm: --olm=false"
        )
    if flags.olm_global_namespace and not is_global(flags):
        raise UsageError("--olm-global-namespace needs --global")
    if flags.olm_global_namespace and flags.namespace not in ("", flags.olm_global_namespace):
        raise UsageError("--namespace and --olm-global-namespace name different namespaces")


async def is_present(client: Client) -> bool:
    return SUBSCRIPTION.name in await served_kinds(client, SUBSCRIPTION.api_version)


async def in_catalog(client: Client, flags: Flags, namespace: str) -> Manifest | None:
    """What the catalogs say of the package, if OLM runs and one of them has it."""
    try:
        found = await client.get(_PACKAGE, namespace, flags.olm_package or DEFAULT_PACKAGE)
    except Forbidden:
        return None
    except ApiError as error:
        raise Refused(f"OLM's catalogs do not answer ({error}). Pass --olm=false") from None
    return Object(found).status if found else None


async def platform_defaults(client: Client) -> Defaults:
    return _ON_OPENSHIFT if await served_kinds(client, "image.openshift.io/v1") else Defaults()


def manifests_for(flags: Flags, namespace: str, defaults: Defaults) -> tuple[Manifest, Manifest]:
    """The OperatorGroup and the Subscription. `namespace` is the flag's, else the context's."""
    package = flags.olm_package or DEFAULT_PACKAGE
    if is_global(flags):
        namespace = flags.olm_global_namespace or flags.namespace or defaults.global_namespace
    listed = (namespace if n == OWN_NAMESPACE else n for n in flags.watch_namespaces)
    group = {} if is_global(flags) else {"targetNamespaces": sorted(set(listed)) or [namespace]}
    subscription = {
        "name": package,
        "channel": flags.olm_channel or defaults.channel,
        "source": flags.olm_source or defaults.source,
        "sourceNamespace": flags.olm_source_namespace or defaults.source_namespace,
        "startingCSV": flags.olm_starting_csv,
        "installPlanApproval": "Automatic",
        "config": pod_config(flags),
    }

    def manifest(kind: Kind, spec: Manifest) -> Manifest:
        return {
            "apiVersion": kind.api_version,
            "kind": kind.name,
            "metadata": {
                "name": package,
                "namespace": namespace,
                "labels": {INSTALLED_IN: namespace},
            },
            "spec": {key: value for key, value in spec.items() if value},
        }

    return manifest(OPERATOR_GROUP, group), manifest(SUBSCRIPTION, subscription)


async def find_subscription(client: Client, package: str, namespace: str) -> Object | None:
    subscriptions = await client.list(SUBSCRIPTION, namespace)
    return next((Object(s) for s in subscriptions if s["spec"]["name"] == package), None)


async def install(client: Client, flags: Flags, planned: Installation) -> None:
    """`planned` is what the chart would install, which is what the bundle holds."""
    if not await is_present(client):
        raise Refused("OLM is not installed in this cluster. Leave out --olm to install with Helm")
    defaults = await platform_defaults(client)
    if package := await in_catalog(client, flags, planned.namespace):
        defaults = replace(
            defaults,
            source=package["catalogSource"],
            source_namespace=package["catalogSourceNamespace"],
            channel=package.get("defaultChannel") or defaults.channel,
        )
    group, subscription = manifests_for(flags, planned.namespace, defaults)
    namespace, targets = Object(group).namespace, group["spec"].get("targetNamespaces", [])

    await _require_rights(client, namespace, ("list", SUBSCRIPTION), ("list", OPERATOR_GROUP))
    existing = await find_subscription(client, subscription["spec"]["name"], namespace)
    group_write = await _plan_group(client, group)
    rights = [("update" if existing else "create", SUBSCRIPTION), ("get", CSV)]
    if group_write:
        rights.append(("update" if Object(group_write).uid else "create", OPERATOR_GROUP))
    await _require_rights(client, namespace, *rights)
    await refuse_overlap(
        client, replace(planned, namespace=namespace, scope=olm_scope(targets), by_olm=True)
    )
    await cluster.require_namespaces(client, set(targets) - {namespace})

    if await cluster.is_missing(client, namespace):
        await cluster.create_namespace(client, namespace)
    if group_write:
        write = client.replace if Object(group_write).uid else client.create
        await write(OPERATOR_GROUP, group_write)
    if existing:
        written = await client.replace(SUBSCRIPTION, _updated(existing, subscription, flags))
    else:
        written = await client.create(SUBSCRIPTION, subscription)
    spec = written["spec"]
    report(f"Subscribed to {spec['name']} from {spec['source']} in {namespace}.")
    if flags.wait:
        await cluster.wait_while(partial(_unready, client, Object(written)), flags.timeout)
        report("The operator is ready.")


def _updated(existing: Object, wanted: Manifest, flags: Flags) -> Manifest:
    """The flags decide what they can say. An administrator's other choices stay."""
    chosen = {
        "channel": flags.olm_channel,
        "source": flags.olm_source,
        "sourceNamespace": flags.olm_source_namespace,
        "startingCSV": flags.olm_starting_csv,
    }
    ours = ("tolerations", "nodeSelector", "resources", "env")
    config = {k: v for k, v in existing["spec"].get("config", {}).items() if k not in ours}
    spec = existing["spec"] | {key: value for key, value in chosen.items() if value}
    return existing | {"spec": spec | {"config": config | wanted["spec"].get("config", {})}}


async def _plan_group(client: Client, wanted: Manifest) -> Manifest | None:
    """The OperatorGroup to write, or None if the namespace has the right one."""
    namespace = Object(wanted).namespace
    groups = [Object(group) for group in await client.list(OPERATOR_GROUP, namespace)]
    if not groups:
        return wanted
    if len(groups) > 1:
        raise Refused(f"{namespace} has {len(groups)} OperatorGroups, and OLM accepts only one")
    group, spec = groups[0], groups[0].get("spec", {})
    targets = sorted(spec.get("targetNamespaces", []))
    if targets == wanted["spec"].get("targetNamespaces", []) and (
        targets or "selector" not in spec
    ):
        return None
    subscribed = {s["spec"]["name"] for s in await client.list(SUBSCRIPTION, namespace)}
    if INSTALLED_IN in group.labels and subscribed <= {Object(wanted).name}:
        return group | {"spec": wanted["spec"]}
    serves = ", ".join(targets) or ("a selector" if "selector" in spec else "every namespace")
    raise Refused(
        f"the OperatorGroup {group.name} in {namespace} targets {serves}, which is not the scope "
        "that you asked for. Ask for that scope, or install in another namespace"
    )


async def _require_rights(client: Client, namespace: str, *rights: tuple[str, Kind]) -> None:
    for verb, kind in rights:
        asked = {"namespace": namespace, "verb": verb, "group": kind.group, "resource": kind.plural}
        review = {"metadata": {}, "spec": {"resourceAttributes": asked}}
        if not (await client.create(_ACCESS_REVIEW, review))["status"]["allowed"]:
            raise Refused(f"you may not {verb} {kind.resource} in {namespace}, which OLM needs")


async def _unready(client: Client, written: Object) -> str:
    subscription = await client.get(SUBSCRIPTION, written.namespace, written.name)
    status = Object(subscription or {}).status
    if not (name := status.get("installedCSV")):
        causes = (c.get("message") for c in status.get("conditions", ()) if c["status"] == "True")
        return f"OLM has installed nothing: {next(filter(None, causes), 'it gives no reason')}"
    status = Object(await client.get(CSV, written.namespace, name) or {}).status
    if status.get("phase") == "Failed":
        raise LeadlineError(f"{name} failed: {status.get('message', status.get('reason'))}")
    return "" if status.get("phase") == "Succeeded" else f"{name} is {status.get('phase', 'new')}"
