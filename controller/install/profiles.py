"""An operator's profile: all that the chart must know of its code, in a form that Helm can read.

Rights depend on settings, and Helm cannot run Python. So the rules are derived here under every
combination of features, and each is stored with the features that bring it.
"""

import itertools
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from controller.kube.kind import Kind
from controller.kube.objects import Manifest
from controller.manifests.crds import crds_for
from controller.manifests.rbac import rules_for
from controller.manifests.webhooks import webhooks_for
from controller.sdk.operator import Operator
from controller.sdk.resource import kind_of
from controller.settings import ALL_NAMESPACES, OWN_NAMESPACE, Settings

# The template "leadline.features" says which of these a release has.
FEATURES: dict[str, dict[str, Any]] = {
    "allNamespaces": {"namespaces": (ALL_NAMESPACES,)},
    "namespaceSelector": {"namespaces": (ALL_NAMESPACES,), "namespace_selector": "served"},
    "leaderElection": {"leader_elect": True},
    "shards": {"shards": 2},
    "createCrds": {"create_crds": True},
    "hostPaths": {"submarine_host_path": ("/data",)},
    "nfsExports": {"submarine_nfs_export": ("server:/data",)},
    "givenCertificates": {"webhook_cert_dir": "/tls"},
}

# Valid names that stand in for those that values choose, and what the chart knows them as.
_STAND_INS = {
    name: f"stand-in-for-{name}-here"
    for name in ("instance", "namespace", "yunikorn-namespace", "yurtingress-namespace")
}
_PLAIN = Settings(
    namespaces=(OWN_NAMESPACE,),
    instance=_STAND_INS["instance"],
    webhook_service=f"{_STAND_INS['instance']}-webhook",
    yunikorn_namespace=_STAND_INS["yunikorn-namespace"],
    yurtingress_namespace=_STAND_INS["yurtingress-namespace"],
)
_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete")

Combination: TypeAlias = frozenset[str]


class _Right(NamedTuple):
    group: str
    resource: str
    names: tuple[str, ...]
    verb: str


class _Condition(NamedTuple):
    when: tuple[str, ...]
    unless: tuple[str, ...]

    def holds(self, features: Combination) -> bool:
        return features.issuperset(self.when) and features.isdisjoint(self.unless)


_COMBINATIONS = [
    frozenset(features)
    for size in range(len(FEATURES) + 1)
    for features in itertools.combinations(FEATURES, size)
]


def profile_of(declare: Callable[[Settings], Operator], crd: bool | None = None) -> Manifest:
    """Describe the operator that `declare` returns for given settings."""
    plain = replace(_PLAIN, crd=crd)
    everywhere = replace(plain, namespaces=(ALL_NAMESPACES,))
    operator = declare(everywhere)
    crds = crds_for([operator])
    defined = {crd["metadata"]["name"] for crd in crds}
    text = json.dumps(
        {
            # Children may be left from a feature that has been turned off since.
            "serves": _served_by(declare(_with(plain, FEATURES)), defined),
            "grants": _grants(declare, plain),
            "webhooks": webhooks_for([operator], everywhere, _STAND_INS["namespace"]),
            "crds": crds,
        }
    )
    for name, stand_in in _STAND_INS.items():
        text = text.replace(stand_in, f"$({name})")
    profile: Manifest = json.loads(text)
    return profile


def _with(settings: Settings, features: Iterable[str]) -> Settings:
    return replace(settings, **{k: v for name in features for k, v in FEATURES[name].items()})


def _served_by(operator: Operator, defined: set[str]) -> Manifest:
    def described(kind: Kind) -> Manifest:
        return {
            "apiVersion": kind.api_version,
            "kind": kind.name,
            "plural": kind.plural,
            "namespaced": kind.namespaced,
        }

    resources = [
        described(c.stored_kind)
        | {"finalizer": c.finalizer, "defined": c.stored_kind.resource in defined}
        for c in operator.controllers
    ]
    children = dict.fromkeys(kind_of(kind) for c in operator.controllers for kind in c.owns)
    return {"resources": resources, "children": [described(kind) for kind in children]}


def _grants(declare: Callable[[Settings], Operator], plain: Settings) -> list[Manifest]:
    needed_in: dict[tuple[str, _Right], set[Combination]] = defaultdict(set)
    for features in _COMBINATIONS:
        settings = _with(plain, features)
        rules = rules_for([declare(settings)], settings, _STAND_INS["namespace"])
        pinned = {
            "$(namespace)" if namespace == OWN_NAMESPACE else namespace: rules_there
            for namespace, rules_there in rules.pinned.items()
        }
        for place, rules_there in {"$(scope)": rules.scoped, "*": rules.cluster, **pinned}.items():
            for right in _rights_in(rules_there):
                needed_in[place, right].add(features)

    grants: dict[tuple[_Condition, str], list[_Right]] = defaultdict(list)
    conditions: dict[frozenset[Combination], list[_Condition]] = {}
    for (place, right), combinations in needed_in.items():
        key = frozenset(combinations)
        if key not in conditions:
            conditions[key] = _conditions_for(key)
        for condition in conditions[key]:
            grants[condition, place].append(right)
    return [
        {
            "in": place,
            **{k: v for k, v in condition._asdict().items() if v},
            "rules": _rules(rights),
        }
        for (condition, place), rights in sorted(grants.items())
    ]


def _conditions_for(wanted: frozenset[Combination]) -> list[_Condition]:
    """A few conditions, of which one or more hold in just the wanted combinations."""
    conditions: list[_Condition] = []
    for features in _COMBINATIONS:
        if features in wanted and not any(c.holds(features) for c in conditions):
            states = {name: name in features for name in FEATURES}
            for name in FEATURES:
                fewer = {other: on for other, on in states.items() if other != name}
                wider = _condition(fewer)
                if all(other in wanted for other in _COMBINATIONS if wider.holds(other)):
                    states = fewer
            conditions.append(_condition(states))
    return conditions


def _condition(states: Mapping[str, bool]) -> _Condition:
    return _Condition(
        when=tuple(name for name, on in states.items() if on),
        unless=tuple(name for name, on in states.items() if not on),
    )


def _rights_in(rules: Iterable[Manifest]) -> Iterator[_Right]:
    for rule in rules:
        names = tuple(rule.get("resourceNames", ()))
        for group, resource, verb in itertools.product(
            rule["apiGroups"], rule["resources"], rule["verbs"]
        ):
            yield _Right(group, resource, names, verb)


def _rules(rights: Iterable[_Right]) -> list[Manifest]:
    verbs: dict[tuple[str, str, tuple[str, ...]], set[str]] = defaultdict(set)
    for right in sorted(rights):
        verbs[right.group, right.resource, right.names].add(right.verb)
    resources: dict[tuple[str, tuple[str, ...], tuple[str, ...]], list[str]] = defaultdict(list)
    for (group, resource, names), given in verbs.items():
        ordered = (*(verb for verb in _VERBS if verb in given), *sorted(given.difference(_VERBS)))
        resources[group, names, ordered].append(resource)
    return [
        {"apiGroups": [group], "resources": listed}
        | ({"resourceNames": names} if names else {})
        | {"verbs": ordered}
        for (group, names, ordered), listed in resources.items()
    ]
