"""The parts of a workspace. Their names are compiled into the images, so they take no prefix."""

from typing import Any, NamedTuple

from controller import Kind, Manifest
from controller.operators.submarine.resource import Addon, Database, Spec

PART_OF = {"app.kubernetes.io/part-of": "submarine"}


class Component(NamedTuple):
    name: str
    container: str
    container_port: int
    service: str = ""
    port: int = 0
    route: str = ""
    data_path: str = ""

    @property
    def claim(self) -> str:
        return f"{self.name}-pvc"

    def volume(self, namespace: str) -> str:
        return f"{self.name}-pv--{namespace}"


SERVER = Component("submarine-server", "submarine-server", 8080, "submarine-server", 8080, "/")
AGENT = Component("submarine-agent", "submarine-agent", 8080)
DATABASE = Component(
    "submarine-database",
    container="submarine-database",
    container_port=3306,
    service="submarine-database",
    port=3306,
    data_path="/var/lib/mysql",
)
TENSORBOARD = Component(
    "submarine-tensorboard",
    container="submarine-tensorboard-container",
    container_port=6006,
    service="submarine-tensorboard-service",
    port=8080,
    route="/tensorboard",
    data_path="/logs",
)
MLFLOW = Component(
    "submarine-mlflow",
    container="submarine-mlflow-container",
    container_port=5000,
    service="submarine-mlflow-service",
    port=5000,
    route="/mlflow",
    data_path="/logs",
)
MINIO = Component(
    "submarine-minio",
    container="submarine-minio-container",
    container_port=9000,
    service="submarine-minio-service",
    port=9000,
    route="/minio",
    data_path="/data",
)
MINIO_URL = f"http://{MINIO.service}:{MINIO.port}"


def addons(spec: Spec) -> dict[Component, Addon]:
    return {TENSORBOARD: spec.tensorboard, MLFLOW: spec.mlflow, MINIO: spec.minio}


def enabled_addons(spec: Spec) -> list[Component]:
    return [component for component, addon in addons(spec).items() if addon.enabled]


def with_data(spec: Spec) -> dict[Component, Database | Addon]:
    return {DATABASE: spec.database, **addons(spec)}


def manifest(
    kind: Kind, name: str, annotations: dict[str, str] | None = None, **body: Any
) -> Manifest:
    metadata: Manifest = {"name": name, "labels": PART_OF}
    if annotations:
        metadata["annotations"] = annotations
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **body}
