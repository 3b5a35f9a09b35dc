import ast
from pathlib import Path

import controller.operators

OPERATORS = Path(controller.operators.__file__).parent


def test_the_built_in_operators_import_only_the_public_surface():
    files = list(OPERATORS.glob("*/*.py"))
    assert len(files) > 20
    for file in files:
        own = f"controller.operators.{file.parent.name}"
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                assert not any(alias.name.startswith("controller") for alias in node.names), file
            elif isinstance(node, ast.ImportFrom) and node.module == "controller":
                assert {alias.name for alias in node.names} <= set(controller.__all__), file
            elif isinstance(node, ast.ImportFrom) and node.module.startswith("controller."):
                assert node.module.startswith(own), file
