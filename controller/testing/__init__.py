"""A real control plane on loopback, and what tests need around it."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from controller.testing.audit import AuditedRequest, AuditLog
    from controller.testing.cluster import Cluster
    from controller.testing.control_plane import ControlPlane, KubectlError
    from controller.testing.node import NodeStandIn
    from controller.testing.operator import OperatorProcess
    from controller.testing.processes import StartError, free_port
    from controller.testing.recording import RecordedPass, Recording
    from controller.testing.relay import Relay
    from controller.testing.waiting import eventually

__all__ = [
    "AuditLog",
    "AuditedRequest",
    "Cluster",
    "ControlPlane",
    "KubectlError",
    "NodeStandIn",
    "OperatorProcess",
    "RecordedPass",
    "Recording",
    "Relay",
    "StartError",
    "eventually",
    "free_port",
]

_MODULES = {
    "AuditLog": "audit",
    "AuditedRequest": "audit",
    "Cluster": "cluster",
    "ControlPlane": "control_plane",
    "KubectlError": "control_plane",
    "NodeStandIn": "node",
    "OperatorProcess": "operator",
    "RecordedPass": "recording",
    "Recording": "recording",
    "Relay": "relay",
    "StartError": "processes",
    "eventually": "waiting",
    "free_port": "processes",
}

if not TYPE_CHECKING:
    # On demand, because pytest imports this package at every start, for the plugin.
    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
