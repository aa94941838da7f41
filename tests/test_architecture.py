"""Imports run one way, in the order of docs/architecture.md."""

import ast
from graphlib import TopologicalSorter

from support import REPOSITORY

SOURCE = REPOSITORY / "src" / "embedlint"


def part_of(module):
    return module.split(".")[1] if module.startswith("embedlint.") else None


def imports():
    graph = {}
    for path in SOURCE.rglob("*.py"):
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                named = {part_of(f"{node.module}.{alias.name}") for alias in node.names}
                graph.setdefault(own, set()).update(named - {own, None})
    return graph


def test_no_two_parts_depend_on_each_other():
    order = list(TopologicalSorter(imports()).static_order())
    assert order.index("markup") < order.index("pages") < order.index("rules") < order.index("commands")


def test_the_browser_model_knows_no_files():
    assert imports()["browser"] <= {"content", "data", "headers", "source", "urls", "values"}
