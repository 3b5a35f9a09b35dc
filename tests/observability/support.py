from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from controller.testing.processes import LOOPBACK
from tests.observability.yard import GROUP

ROOT = Path(__file__).parents[2]
CHART_FILES = ROOT / "charts" / "leadline" / "files"
YARD = f"{Path(__file__).with_name('yard.py')}:app"
GUARDED_YARD = f"{Path(__file__).with_name('yard.py')}:guarded"


def boat(name, *children, kind="Boat", **spec):
    return {
        "apiVersion": f"{GROUP}/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": {"children": list(children), **spec},
    }


def deployment(name, image, **metadata):
    labels = {"app": name}
    pod = {"containers": [{"name": "main", "image": image}]}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, **metadata},
        "spec": {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }


def claim(name, storage_class):
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": name},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": storage_class,
            "resources": {"requests": {"storage": "1Gi"}},
        },
    }


def secret(name, **values):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values}


def reading(*resources):
    return [{"apiGroups": ["*"], "resources": list(resources), "verbs": ["get", "list"]}]


def fetch(port, path):
    with build_opener(ProxyHandler({})).open(f"http://{LOOPBACK}:{port}{path}") as response:
        return response.read().decode()
