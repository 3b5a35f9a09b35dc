import asyncio
import base64
import copy
import json
import ssl
import uuid
from pathlib import Path

import aiohttp

from controller import kinds
from controller.admission.derived import Derivation
from controller.admission.protocol import decode_request, encode_response
from controller.admission.reviewer import Reviewer
from controller.admission.service import catalog_of
from controller.watch.entry import entry_from
from controller.watch.scope import Scope
from controller.watch.store import Store
from tests.admission.sites import Site

SITES = Path(__file__).with_name("sites.py")
VALIDATING, MUTATING = kinds.ValidatingWebhookConfiguration, kinds.MutatingWebhookConfiguration


def site(name="site", **spec):
    return {
        "apiVersion": Site.KIND.api_version,
        "kind": "Site",
        "metadata": {"name": name},
        "spec": {"image": "nginx", **spec},
    }


def pod(name="pod", labels=None, annotations=None, **spec):
    metadata = {"name": name, "labels": labels, "annotations": annotations}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {key: value for key, value in metadata.items() if value is not None},
        "spec": {"containers": [{"name": "main", "image": "busybox"}], **spec},
    }


def review_of(manifest, namespace="dev", old=None, user="ann", groups=("team",), **fields):
    request = {
        "uid": str(uuid.uuid4()),
        "kind": {"group": manifest["apiVersion"].rpartition("/")[0], "kind": manifest["kind"]},
        "name": manifest["metadata"].get("name", ""),
        "namespace": namespace,
        "operation": "UPDATE" if old else "CREATE",
        "userInfo": {"username": user, "groups": list(groups)},
        "object": manifest,
        "oldObject": old,
        **fields,
    }
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


def patched(document, operations):
    document = copy.deepcopy(document)
    for operation in operations:
        *steps, last = (
            step.replace("~1", "/").replace("~0", "~") for step in operation["path"].split("/")[1:]
        )
        parent = document
        for step in steps:
            parent = parent[int(step) if isinstance(parent, list) else step]
        key = int(last) if isinstance(parent, list) else last
        if operation["op"] != "add":
            del parent[key]
        if operation["op"] != "remove":
            if isinstance(parent, list):
                assert key <= len(parent)
                parent.insert(key, operation["value"])
            else:
                parent[key] = operation["value"]
    return document


class Outcome:
    def __init__(self, manifest, response):
        self.allowed = response["allowed"]
        self.message = response.get("status", {}).get("message", "")
        self.warnings = response.get("warnings", [])
        self.patch = (
            json.loads(base64.b64decode(response["patch"])) if "patch" in response else None
        )
        self.object = patched(manifest, self.patch or [])
        self.untouched = self.allowed and self.patch is None


class Bench:
    """An operator's handlers without a server, over caches that the test fills."""

    def __init__(self, operator, home="leadline", scope=None):
        self._stores, self._version, self.scope = {}, 0, scope or Scope()
        self._home, values = home, {}
        self._derivations = [
            Derivation(derived, catalog_of(derived.reads, self._store_for), values)
            for derived in operator.admission.derived
        ]
        self._reviewers = [
            Reviewer(w, catalog_of(w.reads, self._store_for), values, self.scope, home, "leadline")
            for w in operator.admission.webhooks
        ]

    def _store_for(self, source, namespace):
        pinned = Scope((self._home if namespace == "~" else namespace,))
        scope = Scope() if not source.kind.namespaced else pinned if namespace else self.scope
        return self._stores.setdefault(source, Store(source, scope))

    def start(self):
        for derivation in self._derivations:
            derivation.start()
        return self

    def store_of(self, kind, name):
        fields = ("", f"metadata.name={name}")
        return next(s for k, s in self._stores.items() if k.kind == kind and k.fields in fields)

    def put(self, kind, name, namespace="", annotations=None, **body):
        self._version += 1
        metadata = {"name": name, "namespace": namespace, "annotations": annotations}
        entry = entry_from({"metadata": metadata | {"resourceVersion": self._version}, **body})
        self.store_of(kind, name).put(entry)

    async def review(self, manifest, **fields):
        reviewer = next(
            each
            for each in self._reviewers
            if manifest["kind"] in (kind.name for kind in each.webhook.kinds)
        )
        request = decode_request(json.dumps(review_of(manifest, **fields)).encode())
        answer = json.loads(encode_response(await asyncio.create_task(reviewer.review(request))))[
            "response"
        ]
        assert answer["uid"] == request.uid
        return Outcome(manifest, answer)


def trusting(bundle):
    context = ssl.create_default_context(cadata=bundle)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return context


async def bundle_of(cluster, name, kind=VALIDATING):
    bundles = {w["clientConfig"]["caBundle"] for w in (await cluster.get(kind, name))["webhooks"]}
    assert len(bundles) == 1
    return base64.b64decode(bundles.pop()).decode()


async def call(operator, path, tls=False, method="POST", **options):
    """One request on a connection of its own: the status and the body."""
    async with (
        aiohttp.ClientSession() as session,
        session.request(method, operator.webhook_url + path, ssl=tls, **options) as response,
    ):
        return response.status, await response.text()
