"""kubernetes_asyncio's configuration loaders, without its generated client.

Importing any part of that package loads every generated model, which costs about as much time and
memory as the rest of Leadline. The loaders use none of them, so they are imported under a bare
parent package, which is then withdrawn so that an operator can still import the real one.
"""

import importlib
import importlib.util
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType

_PACKAGE = "kubernetes_asyncio"


@contextmanager
def scratch_folder() -> Iterator[str]:
    """For a kubeconfig's inline keys. The loader would leave them on disk until a clean exit."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            yield folder
        finally:
            written = config_package().kube_config._temp_files
            for content in [c for c, path in written.items() if path.startswith(folder)]:
                del written[content]


@cache
def config_package() -> ModuleType:
    spec = None if _PACKAGE in sys.modules else importlib.util.find_spec(_PACKAGE)
    if spec is None:
        return importlib.import_module(f"{_PACKAGE}.config")
    client = ModuleType(f"{_PACKAGE}.client")
    vars(client).update(ApiClient=object, Configuration=object)
    sys.modules.update({_PACKAGE: importlib.util.module_from_spec(spec), client.__name__: client})
    try:
        return importlib.import_module(f"{_PACKAGE}.config")
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == _PACKAGE]:
            del sys.modules[name]
