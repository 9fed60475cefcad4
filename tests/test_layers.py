"""Imports point one way, and nothing forms a circle. Imports inside functions and for typing count too."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import lightning_app

ROOT = Path(lightning_app.__file__).parent
FILES = {".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path for path in ROOT.rglob("*.py")}
FLOORS = ["records", "numerics", "networks", "reading", "analysis", "writing", "glue"]
FIRST_FLOOR = {"torch": "networks", "matplotlib": "writing", "pytorch_lightning": "glue", "torchmetrics": "glue"}


def imports(module):
    """The files of this package, and the other packages, that a file imports."""
    for node in ast.walk(ast.parse(FILES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0)
            for alias in node.names:
                name = alias.name if isinstance(node, ast.Import) else f"{node.module}.{alias.name}"
                parent = name.rpartition(".")[0]
                homes = (name, f"{name}.__init__", parent, f"{parent}.__init__")
                yield next((home for home in homes if home in FILES), name.split(".")[0])


GRAPH = {module: set(imports(module)) for module in FILES}


def floor(name):
    return FIRST_FLOOR.get(name) or (name.split(".")[1] if name in FILES else None)


def test_every_folder_is_a_floor():
    assert {module.split(".")[1] for module in FILES} == {*FLOORS, "__init__", "__main__"}


@pytest.mark.parametrize("own", FLOORS)
def test_a_floor_imports_nothing_from_those_after_it(own):
    later = FLOORS[FLOORS.index(own) + 1 :]
    modules = [module for module in GRAPH if floor(module) == own]
    assert not [(module, name) for module in modules for name in GRAPH[module] if floor(name) in later]


def test_no_files_form_a_circle():
    assert set(TopologicalSorter(GRAPH).static_order()) >= FILES.keys()


def test_no_packages_form_a_circle():
    """Within each folder, its files and subfolders can be put in one order."""
    graph = defaultdict(set)
    for module, names in GRAPH.items():
        for name in names & FILES.keys():
            ours, theirs = module.split("."), name.split(".")
            depth = next(depth for depth, pair in enumerate(zip(ours, theirs, strict=False), 1) if len(set(pair)) > 1)
            graph[".".join(ours[:depth])].add(".".join(theirs[:depth]))
    assert "lightning_app.glue" in list(TopologicalSorter(graph).static_order())


def test_glue_is_under_two_fifths_of_the_source():
    lines = {module: path.read_text(encoding="utf-8").count("\n") for module, path in FILES.items()}
    assert sum(count for module, count in lines.items() if floor(module) == "glue") < 0.4 * sum(lines.values())
