"""Imports run one way, in the order of docs/architecture.md, and the folders hold what it says."""

import ast
import re
import tomllib
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions

import pytest
from support import REPOSITORY

from embedlint.cli.main import COMMANDS

SOURCE = REPOSITORY / "src" / "embedlint"
WORDS = {"core", "data"}
FILES = {*WORDS, "project", "parsers"}
READERS = {*FILES, "interp", "markup", "scripts", "scan", "hosting"}
MODEL = {*READERS, "browser", "crawl", "pages"}
MAY_IMPORT = {
    "core": set(),
    "data": {"core"},
    "browser": WORDS,
    "parsers": WORDS,
    "project": {*WORDS, "parsers"},
    "interp": FILES,
    "markup": FILES,
    "scripts": {*FILES, "interp", "markup"},
    "scan": {*FILES, "interp", "markup", "scripts"},
    "hosting": {*FILES, "interp"},
    "crawl": {*FILES, "markup"},
    "pages": MODEL,
    "rules": {*FILES, "markup", "browser", "hosting", "pages"},
    "suppress": {*FILES, "markup", "pages", "rules"},
    "inventory": {*FILES, "browser", "hosting", "pages", "rules", "suppress"},
    "report": {*WORDS, "hosting", "browser", "pages", "rules", "inventory", "suppress"},
    "fix": {*MODEL, "rules", "suppress"},
    "cli": {*MODEL, "rules", "inventory", "suppress", "report", "fix"},
}


def module_at(path):
    return ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")


@cache
def syntax_trees():
    return {module_at(path): ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")}


@cache
def imports():
    """Each module's imports of the package's own modules, wherever in the file they stand."""
    trees = syntax_trees()
    graph = {module: set() for module in trees}
    for module, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module in trees:
                named = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[module] |= {name if name in trees else node.module for name in named} - {module}
    return graph


def imported_by(package):
    own = (targets for module, targets in imports().items() if f"{module}.".startswith(f"embedlint.{package}."))
    return {target.removeprefix("embedlint.") for targets in own for target in targets if "." in target}


@pytest.mark.parametrize("folder", sorted(path.parent.name for path in SOURCE.glob("*/__init__.py")))
def test_a_folder_imports_only_from_those_before_it(folder):
    assert {target.partition(".")[0] for target in imported_by(folder)} - {folder} - MAY_IMPORT[folder] == set()


def test_no_modules_import_each_other():
    assert len(list(TopologicalSorter(imports()).static_order())) == len(imports())


def test_parsers_and_interpreters_know_nothing_of_headers():
    assert "core.headers" not in imported_by("interp") | imported_by("parsers")


def test_no_two_public_classes_have_the_same_name():
    modules_by_name = defaultdict(list)
    for module, tree in syntax_trees().items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                modules_by_name[node.name].append(module)
    assert {name: modules for name, modules in modules_by_name.items() if len(modules) > 1} == {}


def test_nothing_lies_loose():
    assert {path.name for path in SOURCE.iterdir() if path.is_file()} == {"__init__.py", "__main__.py", "py.typed"}


def test_the_commands_folder_holds_the_commands():
    assert {path.stem for path in (SOURCE / "cli" / "commands").glob("[!_]*.py")} == set(COMMANDS)


def test_every_dependency_is_imported():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    declared = [*project["dependencies"], *project["optional-dependencies"]["browser"]]
    code = "\n".join(path.read_text("utf-8") for path in SOURCE.rglob("*.py"))
    modules = {*re.findall(r"(?m)^\s*(?:from|import) (\w+)", code), *re.findall(r"tree_sitter_\w+", code)}
    owners = packages_distributions()
    imported = {name.lower().replace("_", "-") for module in modules for name in owners.get(module, [module])}
    assert {re.match(r"[\w-]+", line)[0] for line in declared} - imported == set()
