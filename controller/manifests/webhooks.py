"""Webhook configurations, and the rights that serving them takes."""

import json
import re
from collections.abc import Sequence

import controller.marks as marks
from controller.errors import UsageError
from controller.kube import kinds
from controller.kube.kind import Kind
from controller.kube.objects import Manifest
from controller.manifests.rules import Rules
from controller.sdk.admission import Webhook
from controller.sdk.operator import Operator
from controller.sdk.select import as_select
from controller.settings import ALL_NAMESPACES, OWN_NAMESPACE, Settings

# By whether their webhooks mutate.
CONFIGURATION_KINDS = {
    True: kinds.MutatingWebhookConfiguration,
    False: kinds.ValidatingWebhookConfiguration,
}
# What it takes to start the operator, which therefore cannot wait for the operator's consent.
EXEMPT_KINDS = frozenset({kinds.Pod, kinds.ReplicaSet, kinds.Deployment, kinds.Secret})

_REQUIREMENT = re.compile(
    r"!\s*(?P<absent>[\w./-]+)"
    r"|(?P<key>[\w./-]+)(\s*(?P<sign>!=|==?)\s*(?P<value>[\w.-]*)"
    r"|\s+(?P<word>in|notin)\s*\((?P<values>[\w.,\s-]*)\))?"
)


def configuration_name(operator: Operator, settings: Settings, namespace: str) -> str:
    return f"{operator.name}.{settings.instance}.{namespace}"


def authority_secret_name(settings: Settings) -> str:
    return f"{settings.instance}-webhook-ca"


def service_name(settings: Settings) -> str:
    return settings.webhook_service or f"{settings.instance}-webhook"


def own_labels(settings: Settings) -> dict[str, str]:
    return {marks.MANAGED_BY: "leadline", marks.INSTANCE: settings.instance}


def registers_itself(settings: Settings) -> bool:
    """Whoever made a Service made the configurations too, and may remove them for good."""
    return bool(settings.webhook_url) and not settings.webhook_service


def webhooks_for(
    operators: Sequence[Operator], settings: Settings, namespace: str
) -> list[Manifest]:
    """Without `caBundle`. `namespace` is the operator's own."""
    configurations = []
    for operator in operators:
        name = configuration_name(operator, settings, namespace)
        for mutating, kind in CONFIGURATION_KINDS.items():
            if declared := [w for w in operator.admission.webhooks if w.mutating == mutating]:
                configurations.append(
                    {
                        "apiVersion": kind.api_version,
                        "kind": kind.name,
                        "metadata": {"name": name, "labels": own_labels(settings)},
                        "webhooks": [_entry(operator, w, settings, namespace) for w in declared],
                    }
                )
    return configurations


def allow_admission(
    rules: Rules, operators: Sequence[Operator], settings: Settings, namespace: str
) -> None:
    for operator in operators:
        admission = operator.admission
        if not admission.webhooks:
            continue
        for reads in (
            *(w.reads for w in admission.webhooks),
            *(d.reads for d in admission.derived),
        ):
            for readable in reads:
                rules.allow_caching(as_select(readable))
        if settings.webhook_cert_dir:
            continue
        keep = ("list", "watch", "update")
        rules.allow(kinds.Secret, keep, OWN_NAMESPACE, names=[authority_secret_name(settings)])
        rules.allow(kinds.Secret, ("create",), OWN_NAMESPACE)  # RBAC cannot limit this by name.
        name = configuration_name(operator, settings, namespace)
        for kind in kept_kinds(operator, settings):
            rules.allow(kind, keep, names=[name])
            if registers_itself(settings):
                rules.allow(kind, ("delete",), names=[name])
                rules.allow(kind, ("create",))


def kept_kinds(operator: Operator, settings: Settings) -> list[Kind]:
    """The kinds of configuration to look after. One that it registered may be obsolete now."""
    declared = {webhook.mutating for webhook in operator.admission.webhooks}
    return [
        kind
        for mutating, kind in CONFIGURATION_KINDS.items()
        if mutating in declared or (declared and registers_itself(settings))
    ]


def _entry(operator: Operator, webhook: Webhook, settings: Settings, namespace: str) -> Manifest:
    """The server's defaults are spelled out, so that a stored entry compares equal."""
    service = {"name": service_name(settings), "namespace": namespace, "port": 443}
    entry = {
        "name": f"{webhook.name}.{operator.name}.leadline.dev",
        "clientConfig": (
            {"url": settings.webhook_url.rstrip("/") + webhook.path}
            if settings.webhook_url
            else {"service": {**service, "path": webhook.path}}
        ),
        "rules": [
            {
                "apiGroups": [kind.group],
                "apiVersions": [kind.version, *(v.rpartition("/")[2] for v in kind.other_versions)],
                "resources": [kind.plural],
                "operations": list(webhook.operations),
                "scope": "Namespaced" if kind.namespaced else "Cluster",
            }
            for kind in webhook.kinds
        ],
        "namespaceSelector": _namespace_selector(webhook, settings, namespace),
        "matchConditions": _match_conditions(webhook, settings, namespace),
        "matchPolicy": "Equivalent",
        "reinvocationPolicy": "Never" if webhook.mutating else None,
        "failurePolicy": webhook.failure_policy,
        "timeoutSeconds": webhook.timeout,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    return {key: value for key, value in entry.items() if value}


def _namespace_selector(webhook: Webhook, settings: Settings, own: str) -> Manifest:
    listed = (webhook.namespace,) if webhook.namespace else settings.namespaces or (OWN_NAMESPACE,)
    if listed != (ALL_NAMESPACES,):
        names = sorted({own if name == OWN_NAMESPACE else name for name in listed})
        by_name = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": names}
        return {"matchExpressions": [by_name]}
    if settings.namespace_selector:
        requirements = re.split(r",(?![^(]*\))", settings.namespace_selector)
        return {"matchExpressions": [_expression(text.strip()) for text in requirements]}
    return {}


def _expression(requirement: str) -> Manifest:
    match = _REQUIREMENT.fullmatch(requirement)
    if not match:
        raise UsageError(f"--namespace-selector: a webhook cannot select by {requirement!r}")
    if match["absent"]:
        return {"key": match["absent"], "operator": "DoesNotExist"}
    if not (comparison := match["sign"] or match["word"]):
        return {"key": match["key"], "operator": "Exists"}
    values = match["value"] if match["sign"] else match["values"]
    return {
        "key": match["key"],
        "operator": "NotIn" if comparison in ("!=", "notin") else "In",
        "values": [value.strip() for value in values.split(",")],
    }


def _match_conditions(webhook: Webhook, settings: Settings, own: str) -> list[Manifest]:
    conditions = {}
    if webhook.names:
        names = json.dumps(list(webhook.names))
        conditions["named"] = f"has(request.name) && request.name in {names}"
    if exempt := [kind.name for kind in webhook.kinds if kind in EXEMPT_KINDS]:
        # Anybody can set a label, so it counts only in our namespace, and not when just added.
        label, instance = json.dumps(marks.INSTANCE), json.dumps(settings.instance)
        conditions["not-the-operator-itself"] = (
            f"!(has(request.namespace) && request.namespace == {json.dumps(own)}"
            f" && request.kind.kind in {json.dumps(exempt)}"
            " && [object, oldObject].all(o, o == null || has(o.metadata.labels)"
            f" && {label} in o.metadata.labels && o.metadata.labels[{label}] == {instance}))"
        )
    return [{"name": name, "expression": expression} for name, expression in conditions.items()]
