"""CRDs of other projects, which Leadline's operators work with."""

import os
from pathlib import Path

import yaml


def foreign_crd(filename, group, kind, plural, versions=("v1",), namespaced=True):
    """The real CRD from the folder that LEADLINE_TEST_CRDS names, else a minimal one."""
    if folder := os.environ.get("LEADLINE_TEST_CRDS"):
        return yaml.safe_load(Path(folder, filename).read_bytes())
    return minimal_crd(group, kind, plural, versions, namespaced)


def minimal_crd(group, kind, plural, versions=("v1",), namespaced=True):
    """A CRD that takes any fields. The first version is the stored one."""
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced" if namespaced else "Cluster",
            "names": {"kind": kind, "plural": plural},
            "versions": [
                {
                    "name": version,
                    "served": True,
                    "storage": version == versions[0],
                    "schema": {"openAPIV3Schema": schema},
                    "subresources": {"status": {}},
                }
                for version in versions
            ],
        },
    }
