"""Imports point one way: glue to networks to numerics."""

import ast
from pathlib import Path

import pytest

import lightning_app

FORBIDDEN = {
    "numerics": ("torch", "pytorch_lightning", "lightning_app.networks", "lightning_app.glue"),
    "networks": ("pytorch_lightning", "torchmetrics", "lightning_app.glue"),
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_a_layer_imports_nothing_from_above(layer):
    paths = list((Path(lightning_app.__file__).parent / layer).rglob("*.py"))
    assert paths
    assert not [(path.name, name) for path in paths for name in imports(path) if name.startswith(FORBIDDEN[layer])]


@pytest.mark.parametrize("name", lightning_app.__all__)
def test_every_public_name_loads(name):
    assert getattr(lightning_app, name).__doc__
