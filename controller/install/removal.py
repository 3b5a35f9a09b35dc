"""Uninstalling: the operator goes, and what users made stays unless they say otherwise."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

import controller.marks as marks
from controller.install import cluster, olm
from controller.install.flags import Flags
from controller.install.helm import Helm
from controller.install.installations import (
    INSTALLED_IN,
    RELEASE,
    Installation,
    Refused,
    Scope,
    find_installations,
    report,
)
from controller.kube import kinds
from controller.kube.client import MERGE, Client
from controller.kube.errors import Conflict, Forbidden, NotFound
from controller.kube.kind import Kind
from controller.kube.objects import Manifest, Object

_CRD = kinds.CustomResourceDefinition

# What the chart can render. The webhooks come first, so that none is left without its server.
CHART_KINDS = (
    kinds.MutatingWebhookConfiguration,
    kinds.ValidatingWebhookConfiguration,
    *(kinds.Deployment, kinds.Service, kinds.ServiceAccount, kinds.ConfigMap, kinds.Secret),
    *(kinds.ClusterRoleBinding, kinds.ClusterRole, kinds.RoleBinding, kinds.Role),
    *(kinds.PodDisruptionBudget, kinds.NetworkPolicy),
    *(Kind("cert-manager.io/v1", name) for name in ("Certificate", "Issuer")),
    *(
        Kind("monitoring.coreos.com/v1", name)
        for name in ("PodMonitor", "ServiceMonitor", "PrometheusRule")
    ),
)


@dataclass
class Removal:
    client: Client
    helm: Helm
    flags: Flags
    delete_crds: bool
    delete_data: bool

    async def run(self, name: str) -> None:
        namespace = self.flags.namespace or self.client.credentials.namespace
        subscription = await self._find_subscription(namespace)
        namespace = subscription.namespace if subscription else namespace
        in_helm = self.helm.has(name, namespace)
        everyone = await find_installations(self.client, [namespace])
        running = [
            found
            for found in everyone
            if (found.release, found.namespace) == (name, namespace)
            and (subscription or not found.by_olm)
        ]
        others = [found for found in everyone if found not in running]
        # After `helm uninstall`, only the CRDs still know what was served.
        recorded = [] if running else await self._recorded_in_crds(name)
        known = running or [found for found in recorded if found.namespace == namespace]
        if not (in_helm or subscription or known):
            for installation in recorded:  # A release that shared its CRDs leaves no record.
                await self._release_finalizers(installation, others)
            elsewhere = f" There is {', '.join(map(str, others))}." if others else ""
            report(f"Nothing named {name!r} is installed in {namespace}.{elsewhere}")
            return
        doomed = await self._crds_to_delete(known, others) if self.delete_crds else []

        for installation in known:
            await self._delete_resources(installation, others)
            if running:
                await self._let_cleanups_finish(installation, others)
        if subscription:
            await self._unsubscribe(subscription)
        if in_helm:
            self.helm.uninstall(name, namespace)
        elif running and not running[0].by_olm:
            await self._delete_manifests(name, namespace)
        await self._give_time(partial(self._pods_left, name, namespace))
        for installation in known:
            await self._release_finalizers(installation, others)
            await self._delete_leases(installation)
            if self.delete_data:
                await self._delete_children(installation, others)
        for crd in doomed:
            await self._delete(_CRD, crd)
        await cluster.wait_while(partial(self._crds_left, doomed), self.flags.timeout)
        kept = [] if self.delete_crds else ["CRDs"]
        kept += [] if self.delete_crds or self.delete_data else ["resources"]
        kept += [] if self.delete_data else ["data"]
        report(f"{name!r} is gone from {namespace}. Kept: {', '.join(kept) or 'nothing'}.")

    async def _find_subscription(self, namespace: str) -> Object | None:
        flags = self.flags
        if flags.olm is False or flags.cluster_setup or not await olm.is_present(self.client):
            return None
        if flags.olm_global_namespace or (flags.global_ and not flags.namespace):
            defaults = await olm.platform_defaults(self.client)
            namespace = flags.olm_global_namespace or defaults.global_namespace
        package = flags.olm_package or flags.release or olm.DEFAULT_PACKAGE
        try:
            return await olm.find_subscription(self.client, package, namespace)
        except Forbidden:
            if flags.olm:
                raise
            return None

    async def _recorded_in_crds(self, name: str) -> list[Installation]:
        with contextlib.suppress(Forbidden):
            crds = await self.client.list(_CRD, labelSelector=_selector(name))
            return [found for found in map(Installation.recorded_in, crds) if found]
        return []

    async def _crds_to_delete(
        self, known: Sequence[Installation], others: Sequence[Installation]
    ) -> list[Object]:
        doomed = []
        for name, installation in {n: found for found in known for n in found.crds}.items():
            if user := next((other for other in others if name in other.crds), None):
                raise Refused(f"the CRD {name} is still used by {user}. Uninstall that first")
            if not (found := await self.client.get(_CRD, "", name)):
                continue
            crd, owner = Object(found), cluster.owner_of(Object(found))
            if not cluster.is_ours(crd):
                raise Refused(f"the CRD {name} was not installed by Leadline, so it stays")
            is_foreign = owner != (installation.release, installation.namespace)
            if owner and is_foreign and cluster.has_living_owner(self.helm, crd):
                raise Refused(f"the CRD {name} belongs to the release {owner[0]!r} in {owner[1]}")
            doomed.append(crd)
        return doomed

    async def _delete_resources(
        self, installation: Installation, others: Sequence[Installation]
    ) -> None:
        """This comes while the operator still runs, so that it can clean up after each."""
        if not (self.delete_crds or self.delete_data):
            return
        for operator, duties in installation.operators.items():
            for kind in (served.as_kind for served in duties.resources if served.defined):
                async for found in self._objects(kind, operator, installation.scope, others):
                    await self._delete(kind, found)

    async def _let_cleanups_finish(
        self, installation: Installation, others: Sequence[Installation]
    ) -> None:
        async def unfinished() -> str:
            async for kind, found, _ in self._held(installation, installation.scope, others):
                if "deletionTimestamp" in found["metadata"]:
                    return f"the operator has not cleaned up after {kind.name} {found.name}"
            return ""

        if await self._has_ready_pod(installation):
            await self._give_time(unfinished)

    async def _give_time(self, obstacle: Callable[[], Awaitable[str]]) -> None:
        """A broken operator or a dead node must not keep an uninstall from finishing."""
        try:
            await cluster.wait_while(obstacle, self.flags.timeout)
        except cluster.NotInTime as error:
            report(f"Going on, although {error}.")

    async def _has_ready_pod(self, installation: Installation) -> bool:
        selector = _selector(installation.release)
        deployments = await self._list(kinds.Deployment, installation.namespace, selector)
        return any(found.status.get("readyReplicas") for found in deployments)

    async def _unsubscribe(self, subscription: Object) -> None:
        namespace, status = subscription.namespace, subscription.status
        await self._delete(olm.SUBSCRIPTION, subscription)
        # The CSV beside the Subscription is the real one. Other namespaces hold copies.
        for name in {status.get("installedCSV"), status.get("currentCSV")} - {None, ""}:
            if csv := await self.client.get(olm.CSV, namespace, str(name)):
                await self._delete(olm.CSV, Object(csv))
        if not await self.client.list(olm.SUBSCRIPTION, namespace):
            for group in await self._list(olm.OPERATOR_GROUP, namespace, INSTALLED_IN):
                await self._delete(olm.OPERATOR_GROUP, group)

    async def _delete_manifests(self, name: str, namespace: str) -> None:
        """For an installation that was applied from `leadline install -o yaml`."""
        for kind in CHART_KINDS:
            for found in await self._list(kind, "", f"{INSTALLED_IN}={namespace},{RELEASE}={name}"):
                await self._delete(kind, found)

    async def _pods_left(self, name: str, namespace: str) -> str:
        pods = await self._list(kinds.Pod, namespace, _selector(name))
        return f"the pod {pods[0].name} still runs" if pods else ""

    async def _delete_leases(self, installation: Installation) -> None:
        selector = f"{marks.INSTANCE}={installation.instance}"
        for lease in await self._list(kinds.Lease, installation.namespace, selector):
            await self._delete(kinds.Lease, lease)

    async def _crds_left(self, crds: Sequence[Object]) -> str:
        for crd in crds:
            if await self.client.get(_CRD, "", crd.name):
                return f"the CRD {crd.name} is still there: another's finalizer holds a resource"
        return ""

    async def _release_finalizers(
        self, installation: Installation, others: Sequence[Installation]
    ) -> None:
        """A namespace that once was in the scope may hold our finalizers too, so look in all."""
        try:
            held = [each async for each in self._held(installation, Scope(), others)]
        except Forbidden:
            held = [each async for each in self._held(installation, installation.scope, others)]
        for kind, found, finalizer in held:
            await self._release(kind, found, finalizer)
        if held:
            report(f"Resources released from the operator's finalizers: {len(held)}.")

    async def _release(self, kind: Kind, listed: Object, finalizer: str) -> None:
        found: Manifest | None = listed
        while found:
            metadata = found["metadata"]
            rest = [other for other in metadata.get("finalizers", ()) if other != finalizer]
            patch = {
                "metadata": {"finalizers": rest, "resourceVersion": metadata["resourceVersion"]}
            }
            with contextlib.suppress(Conflict, NotFound):
                path = kind.path(listed.namespace, listed.name)
                await self.client.request("PATCH", path, patch, content_type=MERGE)
                return
            found = await self.client.get(kind, listed.namespace, listed.name)

    async def _delete_children(
        self, installation: Installation, others: Sequence[Installation]
    ) -> None:
        """Garbage collection takes most of them. The kept and the cluster-scoped have no owner."""
        for operator, duties in installation.operators.items():
            anywhere = any(not served.namespaced for served in duties.resources)
            scope = Scope() if anywhere else installation.scope
            for kind in (served.as_kind for served in duties.children):
                if kind == kinds.Namespace:  # It would take along whatever others put there.
                    continue
                selector = f"{marks.OPERATOR}={operator}"
                try:
                    async for child in self._objects(kind, operator, scope, others, selector):
                        await self._delete(kind, child)
                except Forbidden:
                    if kind.namespaced:
                        raise
                    report(f"You may not remove {kind.resource}, so any that there are stay.")

    async def _held(
        self, installation: Installation, scope: Scope, others: Sequence[Installation]
    ) -> AsyncIterator[tuple[Kind, Object, str]]:
        for operator, duties in installation.operators.items():
            for served in (served for served in duties.resources if served.finalizer):
                async for found in self._objects(served.as_kind, operator, scope, others):
                    if served.finalizer in found["metadata"].get("finalizers", ()):
                        yield served.as_kind, found, served.finalizer

    async def _objects(
        self,
        kind: Kind,
        operator: str,
        scope: Scope,
        others: Sequence[Installation],
        selector: str = "",
    ) -> AsyncIterator[Object]:
        """The objects in the scope, less those that another installation of the operator serves."""
        rivals = [other.scope for other in others if operator in other.operators]
        verdicts = {"": not rivals}
        for namespace in scope.names if scope.names is not None and kind.namespaced else [""]:
            for found in await self._list(kind, namespace, selector):
                home = found.namespace or _owners_namespace(found)
                if home not in verdicts:
                    taken = [await rival.holds(self.client, home) for rival in rivals]
                    verdicts[home] = await scope.holds(self.client, home) and not any(taken)
                if verdicts[home]:
                    yield found

    async def _list(self, kind: Kind, namespace: str, selector: str) -> list[Object]:
        try:
            found = await self.client.list(kind, namespace, labelSelector=selector)
        except NotFound:  # The kind's CRD is not installed.
            return []
        return [Object(each) for each in found]

    async def _delete(self, kind: Kind, found: Object) -> None:
        options = {"propagationPolicy": "Background", "preconditions": {"uid": found.uid}}
        with contextlib.suppress(NotFound, Conflict):
            await self.client.request("DELETE", kind.path(found.namespace, found.name), options)


def _selector(name: str) -> str:
    return f"{INSTALLED_IN},{RELEASE}={name}"


def _owners_namespace(child: Object) -> str:
    parts = child.annotations.get(marks.OWNED_BY, "").split("/")
    return parts[2] if len(parts) == 4 else ""
