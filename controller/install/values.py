"""From the flags to a release of the chart."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from controller.errors import UsageError
from controller.install.entries import resource_requirements
from controller.install.flags import Flags
from controller.install.helm import Release
from controller.kube.objects import Manifest
from controller.settings import ALL_NAMESPACES, OWN_NAMESPACE, Settings

if TYPE_CHECKING:
    from controller.sdk.operator import Operator

_OPERATOR_KEYS = {
    "submarine": "submarine",
    "yurtingress": "yurtingress",
    "pod-admission": "podAdmission",
}
_LARGEST_EXACT_FLOAT = 2**53


def release_for(flags: Flags) -> Release:
    values = _scope(flags) | _pod(flags)
    if flags.app:
        values["app"] = _app(flags)
        values["nameOverride"] = next(iter(values["app"]["operators"]))
    elif flags.app_in_image or flags.crd is not None:
        raise UsageError("--app-in-image and --crd describe your own operator, so they need --app")
    if flags.enable:
        values["operators"] = {
            key: {"enabled": operator in flags.enable} for operator, key in _OPERATOR_KEYS.items()
        }
    # Unlike the chart, the command grants nothing cluster-wide unless it is asked to.
    defaults: Manifest = {"watchNamespaces": [OWN_NAMESPACE]}
    if flags.cluster_setup:
        values["clusterSetupOnly"] = True
        defaults["rbac"] = {"aggregateClusterRoles": True}
    return Release(
        name=release_name(flags),
        namespace=flags.namespace,
        layers=(defaults, *map(Path, flags.values), values),
        assignments=flags.set,
    )


def release_name(flags: Flags) -> str:
    name = flags.release or (_operators(flags.app, flags.crd)[0].name if flags.app else "leadline")
    # Cluster setup is a release of its own, so that it never replaces a running operator.
    return f"{name}-crds" if flags.cluster_setup else name


def is_global(flags: Flags) -> bool:
    return flags.global_ or flags.watch_namespaces == (ALL_NAMESPACES,)


def pod_config(flags: Flags) -> Manifest:
    """What a Subscription's `spec.config` can say of the pod."""
    config = {
        "tolerations": list(flags.toleration),
        "nodeSelector": dict(flags.node_selector),
        "resources": resource_requirements(flags.operator_resources),
        "env": [{"name": k, "value": v} for k, v in dict(flags.operator_env_vars).items()],
    }
    return {key: value for key, value in config.items() if value}


def _scope(flags: Flags) -> Manifest:
    if flags.watch_namespaces in ((), (ALL_NAMESPACES,)):
        if flags.namespace_selector:
            return {"watchNamespaces": ["*"], "namespaceSelector": flags.namespace_selector}
        return {"watchNamespaces": ["*"]} if is_global(flags) else {}
    if flags.global_ or flags.namespace_selector:
        other = "--global" if flags.global_ else "--namespace-selector"
        raise UsageError(f"--watch-namespaces and {other} both choose the scope; give one of them")
    return {"watchNamespaces": list(flags.watch_namespaces)}


def _pod(flags: Flags) -> Manifest:
    values = pod_config(flags)
    if "env" in values:
        values["extraEnv"] = values.pop("env")
    if flags.toleration:
        values["tolerations"] = [_exactly(toleration) for toleration in flags.toleration]
    if flags.operator_image:
        values["image"] = dict(flags.operator_image)
    if flags.operator_image_pull_policy:
        values.setdefault("image", {})["pullPolicy"] = flags.operator_image_pull_policy
    if flags.monitoring is not None:
        values["monitoring"] = {"enabled": flags.monitoring}
    if flags.monitoring_port:
        values.setdefault("monitoring", {})["port"] = flags.monitoring_port
    if flags.health_port:
        values["health"] = {"port": flags.health_port}
    return values


def _exactly(toleration: Manifest) -> Manifest:
    """Helm reads every number as a float, so a large one travels as text."""
    seconds = toleration.get("tolerationSeconds", 0)
    large = seconds > _LARGEST_EXACT_FLOAT
    return toleration | {"tolerationSeconds": str(seconds)} if large else toleration


@cache
def _operators(app: str, crd: bool | None) -> "list[Operator]":
    from controller.loader import load_operators  # Only --app needs the SDK.

    return load_operators(app, Settings(crd=crd))


def _app(flags: Flags) -> Manifest:
    from controller.install.profiles import profile_of

    if flags.enable:
        raise UsageError("--app replaces the built-in operators, so it cannot go with --enable")
    if not (flags.operator_image or flags.cluster_setup or flags.values):
        raise UsageError("--app needs --operator-image: the image that holds your operator")

    def profile(operator: "Operator") -> Manifest:
        return profile_of(lambda _: operator, flags.crd)

    return {
        "target": flags.app_in_image or Path(flags.app).name,
        "crd": flags.crd,
        "operators": {each.name: profile(each) for each in _operators(flags.app, flags.crd)},
    }
