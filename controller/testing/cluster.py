"""An administrator's client for tests."""

import builtins
import contextlib
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, Self, TypeAlias

import yaml

from controller.errors import UsageError
from controller.kube import kinds
from controller.kube.client import MERGE, Client, connect
from controller.kube.discovery import served_kinds
from controller.kube.errors import NotFound
from controller.kube.kind import Kind
from controller.kube.objects import Manifest, Object
from controller.reconcile.status import conditions_in
from controller.sdk.resource import Definition
from controller.testing import crds, rbac
from controller.testing.control_plane import ControlPlane
from controller.testing.waiting import TIMEOUT, eventually

FIELD_MANAGER = "leadline-test"


class HasKind(Protocol):
    @property
    def KIND(self) -> Kind: ...


KindLike: TypeAlias = Kind | HasKind


class Cluster:
    """Use it in `async with`. Leave `namespace` out for a cluster-scoped object."""

    client: Client
    """For any request that has no method here."""

    def __init__(self, control_plane: ControlPlane) -> None:
        self.control_plane = control_plane
        self._stack = contextlib.AsyncExitStack()
        self._kinds = {(kind.api_version, kind.name): kind for kind in kinds.BUILT_IN}
        self._namespaces: builtins.list[str] = []
        self._cluster_scoped: set[tuple[Kind, str]] = set()

    async def __aenter__(self) -> Self:
        self.client = await self._stack.enter_async_context(connect(self.control_plane.kubeconfig))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def kind_of(self, manifest: Manifest) -> Kind:
        api_version, name = key = manifest["apiVersion"], manifest["kind"]
        if key not in self._kinds:
            served = await served_kinds(self.client, api_version)
            if name not in served:
                raise UsageError(f"the cluster does not serve {name} in {api_version}")
            self._kinds[key] = served[name]
        return self._kinds[key]

    async def create(self, manifest: Manifest, namespace: str = "") -> Object:
        """Create an object. `namespace` overrides the manifest's."""
        kind, manifest = await self._place(manifest, namespace)
        return self._remember(kind, await self.client.create(kind, manifest))

    async def apply(
        self, manifest: Manifest, namespace: str = "", *, manager: str = FIELD_MANAGER
    ) -> Object:
        """Create or update an object with a forced server-side apply."""
        kind, manifest = await self._place(manifest, namespace)
        return self._remember(kind, await self.client.apply(kind, manifest, manager))

    async def get(self, kind: KindLike, name: str, namespace: str = "") -> Object | None:
        found = await self.client.get(_addressable(kind, namespace), namespace, name)
        return None if found is None else Object(found)

    async def list(
        self, kind: KindLike, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> builtins.list[Object]:
        """List one namespace, or all. `labels` and `fields` are selectors, such as `app=web`."""
        found = await self.client.list(
            _kind(kind), namespace, labelSelector=labels, fieldSelector=fields
        )
        return [Object(item) for item in found]

    async def patch(
        self, kind: KindLike, name: str, namespace: str, patch: Manifest, *, subresource: str = ""
    ) -> Object:
        """Send a JSON merge patch: None removes a field, and a list is replaced whole."""
        path = _addressable(kind, namespace).path(namespace, name, subresource)
        query = {"fieldManager": FIELD_MANAGER}
        return Object(
            await self.client.request("PATCH", path, patch, query=query, content_type=MERGE)
        )

    async def patch_status(
        self, kind: KindLike, name: str, namespace: str, status: Manifest
    ) -> Object:
        return await self.patch(kind, name, namespace, {"status": status}, subresource="status")

    async def delete(
        self, kind: KindLike, name: str, namespace: str = "", *, propagation: str = "Background"
    ) -> None:
        """Ask for an object's deletion. `wait_gone` waits for it."""
        path = _addressable(kind, namespace).path(namespace, name)
        await self.client.request("DELETE", path, {"propagationPolicy": propagation})

    async def wait_for(
        self,
        kind: KindLike,
        name: str,
        namespace: str = "",
        predicate: Callable[[Object], object] = bool,
        *,
        timeout: float = TIMEOUT,
    ) -> Object:
        """Return the object once it exists and fits. A missing key in `predicate` is not yet."""
        __tracebackhide__ = True

        async def check() -> Object:
            found = await self.get(kind, name, namespace)
            if found is None:
                raise AssertionError("it does not exist")
            try:
                if predicate(found):
                    return found
                detail = ""
            except (AssertionError, LookupError) as error:
                detail = f"{error!r}; "
            raise _Unfit(detail, found)

        return await eventually(check, timeout=timeout, what=_title(kind, name, namespace))

    async def wait_ready(
        self, kind: KindLike, name: str, namespace: str = "", *, timeout: float = TIMEOUT
    ) -> Object:
        """Wait for the condition Ready=True at the object's current generation."""
        __tracebackhide__ = True
        field = getattr(kind, "DEFINITION", Definition()).conditions_field
        return await self.wait_for(
            kind, name, namespace, lambda found: _is_ready(found, field), timeout=timeout
        )

    async def wait_gone(
        self, kind: KindLike, name: str, namespace: str = "", *, timeout: float = TIMEOUT
    ) -> None:
        __tracebackhide__ = True

        async def check() -> bool:
            if found := await self.get(kind, name, namespace):
                raise _Unfit("", found)
            return True

        await eventually(check, timeout=timeout, what=f"{_title(kind, name, namespace)} to go")

    async def new_namespace(
        self, prefix: str = "test", labels: Mapping[str, str] | None = None
    ) -> str:
        """Create a namespace whose name starts with `prefix`, and return that name."""
        metadata = {"name": f"{prefix}-{uuid.uuid4().hex[:8]}", "labels": labels or {}}
        return (
            await self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        ).name

    async def install_crds(self, manifests: Iterable[Manifest]) -> None:
        """Apply CRDs and wait until their kinds can be discovered and watched."""
        are_new = [await crds.install(self.client, crd, FIELD_MANAGER) for crd in manifests]
        if any(are_new) and self.control_plane.has_controller_manager:
            self.control_plane.restart_controller_manager()

    async def resource_version(self, kind: KindLike) -> str:
        """The version from which a watch shows only what happens from now on."""
        listing = await self.client.request("GET", _kind(kind).path(), query={"limit": "1"})
        return str(listing["metadata"]["resourceVersion"])

    async def service_account(self, namespace: str, name: str) -> str:
        """Make sure of a ServiceAccount and return a new token for it.

        Its user name is `system:serviceaccount:NAMESPACE:NAME`.
        """
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}
        await self.apply(account, namespace)
        path = kinds.ServiceAccount.path(namespace, name, "token")
        answer = await self.client.request("POST", path, {"spec": {"expirationSeconds": 86400}})
        return str(answer["status"]["token"])

    async def grant(self, user: str, rules: Sequence[Manifest], namespace: str = "") -> rbac.Grant:
        """Give a user RBAC rules in a namespace, or everywhere, and wait until they hold."""
        grant = rbac.Grant(self.client, user, rules, namespace)
        await grant.give()
        return grant

    async def remove_webhooks(self, url: str) -> None:
        """Delete the configurations that lead to a server which is gone and would block writes."""
        for kind in (kinds.MutatingWebhookConfiguration, kinds.ValidatingWebhookConfiguration):
            for found in await self.list(kind):
                urls = (hook["clientConfig"].get("url", "") for hook in found.get("webhooks", ()))
                if any(f"{other}/".startswith(f"{url}/") for other in urls):
                    await self.delete(kind, found.name)

    async def clean_up(self) -> None:
        """Remove the namespaces and cluster-scoped custom resources that this client made.

        Custom resources go at once, finalizers or not. The rest of a namespace follows later.
        """
        for namespace in self._namespaces:
            with contextlib.suppress(NotFound):
                await self.delete(kinds.Namespace, namespace)
        if self._namespaces or self._cluster_scoped:
            custom = await crds.custom_kinds(self.client)
            # An operator may take its entities from ConfigMaps.
            for kind in (kinds.ConfigMap, *(kind for kind in custom if kind.namespaced)):
                for namespace in self._namespaces:
                    await self._purge(kind, namespace)
            resources = {kind.resource for kind in custom}
            for kind, name in self._cluster_scoped:
                if kind.resource in resources:
                    await self._purge(kind, "", fieldSelector=f"metadata.name={name}")
        self._namespaces.clear()
        self._cluster_scoped.clear()

    async def _purge(self, kind: Kind, namespace: str, **query: str) -> None:
        with contextlib.suppress(NotFound):
            deleted = await self.client.request("DELETE", kind.path(namespace), query=query)
            for item in map(Object, deleted.get("items") or ()):
                if item["metadata"].get("finalizers"):
                    with contextlib.suppress(NotFound):
                        patch = {"metadata": {"finalizers": None}}
                        await self.patch(kind, item.name, namespace, patch)

    async def _place(self, manifest: Manifest, namespace: str) -> tuple[Kind, Manifest]:
        kind = await self.kind_of(manifest)
        if namespace and kind.namespaced:
            manifest = {**manifest, "metadata": {**manifest["metadata"], "namespace": namespace}}
        return _addressable(kind, manifest["metadata"].get("namespace", "")), manifest

    def _remember(self, kind: Kind, manifest: Manifest) -> Object:
        made = Object(manifest)
        if kind == kinds.Namespace:
            if made.name not in (*self._namespaces, "default", "kube-public", "kube-system"):
                self._namespaces.append(made.name)
        elif not kind.namespaced and kind not in kinds.BUILT_IN:
            self._cluster_scoped.add((kind, made.name))
        return made


class _Unfit(AssertionError):
    def __init__(self, detail: str, found: Object) -> None:
        self._detail, self._found = detail, found

    def __str__(self) -> str:
        metadata = {k: v for k, v in self._found["metadata"].items() if k != "managedFields"}
        shown: dict[str, Any] = {**self._found, "metadata": metadata}
        return f"{self._detail}last seen as:\n{yaml.safe_dump(shown, sort_keys=False)}"


def _kind(kind: KindLike) -> Kind:
    return kind if isinstance(kind, Kind) else kind.KIND


def _addressable(kind_like: KindLike, namespace: str) -> Kind:
    # Without this check the server would answer 404, which reads as "the object is gone".
    kind = _kind(kind_like)
    if kind.namespaced and not namespace:
        raise UsageError(f"a {kind.name} lives in a namespace, and none was given")
    return kind


def _title(kind: KindLike, name: str, namespace: str) -> str:
    return f"{_kind(kind).name} {namespace}/{name}" if namespace else f"{_kind(kind).name} {name}"


def _is_ready(found: Object, field: str) -> bool:
    ready = conditions_in(found.status, field).get("Ready", {})
    generation = found["metadata"].get("generation")
    observed = ready.get("observedGeneration", found.status.get("observedGeneration", generation))
    return ready.get("status") == "True" and observed == generation
