"""The public names. `controller` hands them out."""

from msgspec import Meta, field

from controller.kube import kinds
from controller.kube.errors import ApiError
from controller.kube.kind import Kind
from controller.kube.objects import Key, Manifest, Object, timestamp
from controller.names import shorten
from controller.reconcile.blocking import BlockingContext
from controller.reconcile.context import Context
from controller.reconcile.outcome import Outcome, State
from controller.reconcile.reader import Entities, Reader
from controller.sdk.admission import Denied, Derived, Review, User
from controller.sdk.controller import Controller
from controller.sdk.operator import Operator
from controller.sdk.outcomes import Stalled, Wait
from controller.sdk.readiness import rolled_out, rollout_failure
from controller.sdk.resource import Column, Resource, Struct, rule
from controller.sdk.select import Select
from controller.settings import Settings
from controller.tolerations import TOLERATION_PATTERN, parse_toleration

__all__ = [
    "TOLERATION_PATTERN",
    "ApiError",
    "BlockingContext",
    "Column",
    "Context",
    "Controller",
    "Denied",
    "Derived",
    "Entities",
    "Key",
    "Kind",
    "Manifest",
    "Meta",
    "Object",
    "Operator",
    "Outcome",
    "Reader",
    "Resource",
    "Review",
    "Select",
    "Settings",
    "Stalled",
    "State",
    "Struct",
    "User",
    "Wait",
    "field",
    "kinds",
    "parse_toleration",
    "rolled_out",
    "rollout_failure",
    "rule",
    "shorten",
    "timestamp",
]
