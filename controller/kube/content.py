"""What deleting a namespace would take along."""

from collections.abc import Collection

from controller.kube.client import Client
from controller.kube.discovery import stored_kinds
from controller.kube.errors import ApiError
from controller.kube.kind import Kind

_ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


async def kind_in_use(client: Client, namespace: str, besides: Collection[Kind]) -> Kind | None:
    ignored = {kind.resource for kind in besides}
    for kind in await stored_kinds(client):
        is_unchecked = kind.namespaced and kind.resource not in ignored
        if is_unchecked and not await _is_known_to_be_absent(client, kind, namespace):
            return kind
    return None


async def _is_known_to_be_absent(client: Client, kind: Kind, namespace: str) -> bool:
    # Asked first, as a refused list would look like an intrusion in the audit log.
    right = {"verb": "list", "group": kind.group, "resource": kind.plural, "namespace": namespace}
    review = await client.request("POST", _ACCESS_REVIEWS, {"spec": {"resourceAttributes": right}})
    if not review["status"]["allowed"]:
        return False
    try:
        page = await client.request("GET", kind.path(namespace), query={"limit": "1"})
    except ApiError:  # Another operator's broken conversion webhook, say.
        return False
    return not page["items"] and not page["metadata"].get("continue")
