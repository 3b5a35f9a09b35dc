"""Permissions for a test's user."""

import uuid
from collections.abc import Sequence

from controller.kube import kinds
from controller.kube.client import Client
from controller.kube.objects import Manifest
from controller.testing.waiting import eventually

_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
_MARKER_GROUP = "grants.leadline.test"


class Grant:
    """A Role and its binding or, without a namespace, a ClusterRole and its binding."""

    def __init__(
        self, client: Client, user: str, rules: Sequence[Manifest], namespace: str
    ) -> None:
        self.name = f"grant-{uuid.uuid4().hex[:8]}"
        self._client, self._user, self._rules, self._namespace = client, user, rules, namespace
        self._role = kinds.Role if namespace else kinds.ClusterRole
        self._binding = kinds.RoleBinding if namespace else kinds.ClusterRoleBinding

    async def give(self) -> None:
        metadata = {"name": self.name, "namespace": self._namespace}
        # A rule that only this role has shows when the authorizer has seen it, or lost it.
        marker = {"apiGroups": [_MARKER_GROUP], "resources": [self.name], "verbs": ["get"]}
        role = {"metadata": metadata, "rules": [*self._rules, marker]}
        binding = {
            "metadata": metadata,
            "roleRef": {"apiGroup": self._role.group, "kind": self._role.name, "name": self.name},
            "subjects": [{"apiGroup": self._role.group, "kind": "User", "name": self._user}],
        }
        await self._client.create(self._role, role)
        await self._client.create(self._binding, binding)
        await self._wait_until(allowed=True)

    async def revoke(self) -> None:
        """Take the rules away and wait until that holds. Open watches go on until they end."""
        for kind in (self._binding, self._role):
            await self._client.request("DELETE", kind.path(self._namespace, self.name))
        await self._wait_until(allowed=False)

    async def _wait_until(self, *, allowed: bool) -> None:
        attributes = {
            "namespace": self._namespace,
            "group": _MARKER_GROUP,
            "resource": self.name,
            "verb": "get",
        }
        review = {"spec": {"user": self._user, "resourceAttributes": attributes}}

        async def holds() -> bool:
            answer = await self._client.request("POST", _REVIEWS, review)
            return answer["status"]["allowed"] is allowed

        await eventually(holds, what=f"the permissions of {self._user} to change")
