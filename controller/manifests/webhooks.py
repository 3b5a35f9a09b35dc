"""Webhook configurations, and the rights that serving them takes."""

from collections.abc import Sequence

from controller.kube.objects import Manifest
from controller.manifests.rules import Rules
from controller.sdk.operator import Operator
from controller.settings import Settings


def webhooks_for(
    operators: Sequence[Operator], settings: Settings, namespace: str
) -> list[Manifest]:
    return []


def allow_admission(rules: Rules, operators: Sequence[Operator], settings: Settings) -> None:
    pass
