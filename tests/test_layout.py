import ast
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A module imports only from its own folder and from those before it.
FOLDERS = [
    *("hmg.arrays", "hmg.cleaning", "hmg.text", "hmg"),
    *("hmg.models", "hmg.models.detectors"),
    *(f"hmg.pipeline.{name}" for name in ("writers", "readers", "names", "events", "storage", "streaming")),
    *("hmg.pipeline", "hmg.graphs", "hmg.cli"),
]
SHARED = ("hmg.errors", "hmg.posts", "hmg.blocks")


def imports():
    """What each module imports from the package when it runs."""
    found = {}
    for folder, prefix in (("hmg", "hmg"), ("models", "hmg.models"), ("pipeline", "hmg.pipeline")):
        for path in (ROOT / folder).rglob("*.py"):
            name = ".".join([prefix, *path.relative_to(ROOT / folder).with_suffix("").parts])
            tree = ast.parse(path.read_text())
            tree.body = [node for node in tree.body if "TYPE_CHECKING:" not in ast.unparse(node)]
            nodes = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
            found[name] = {node.module for node in nodes if node.module.startswith("hmg.")}
    return found


def rank(module):
    return FOLDERS.index(max((each for each in FOLDERS if f"{module}.".startswith(f"{each}.")), key=len))


def test_imports_run_one_way():
    found = imports()
    upward = [
        (module, other)
        for module, others in found.items()
        for other in others
        if rank(other) > rank(module) and other not in SHARED
    ]

    assert upward == []
    assert len(list(TopologicalSorter(found).static_order())) >= len(found) > 100


@pytest.mark.parametrize(
    "name",
    [
        "attention",
        "encoder",
        "paper_encoder",
        "losses",
        "trainer",
        "groups",
        "similarity",
        "svm",
        "sampling",
        "single_pass",
    ],
)
def test_the_parts_that_the_manual_names_stay_where_they_are(name):
    assert import_module(f"hmg.models.{name}").__doc__
