"""The evaluator may leave a value unknown, but what it calls known must be what the real language computes.

Each line of snippets/python.txt is a program whose last statement is an expression, with `⏎` for a line break. The
evaluator does not know `FLAG`, so its answer must allow for both values. `snippet_programs.py` describes the snippets
of the other languages. A line that starts with `~` records a known approximation, whose answer is wrong.
"""

import ast
import json
import os
import re
import sys
from types import ModuleType
from unittest import mock

import pytest
import snippet_programs

from embedlint.core.values import HOLE, Text
from embedlint.interp.generic.languages.csharp import CSharpEvaluator
from embedlint.interp.generic.languages.go import GoEvaluator, GoSymbols
from embedlint.interp.generic.languages.java import JavaEvaluator
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.languages.python import PythonEvaluator
from embedlint.interp.generic.languages.python_modules import PythonModules
from embedlint.interp.generic.languages.ruby import RubyEvaluator
from embedlint.interp.generic.symbols import Symbols
from embedlint.interp.generic.values import ABSENT, ChoiceValue, Invocation, TableValue, UnknownValue
from embedlint.parsers.shapes.csharp import CSharp
from embedlint.parsers.shapes.java import Java
from embedlint.parsers.shapes.ruby import Ruby
from embedlint.project.files import Project
from embedlint.project.folder import Folder

APPROXIMATED = pytest.mark.xfail(strict=True, raises=pytest.fail.Exception)
IMPORTS = "import contextlib, copy, dataclasses, enum, json, os, re, textwrap\n"
BASE = '__all__ = ["ITEMS", "NAME"]\nITEMS = ["x"]\nNAME = HIDDEN = "x"\n'
EVALUATORS = {
    "php": lambda project, paths, span: PhpEvaluator(project, paths, ""),
    "ruby": lambda project, paths, span: RubyEvaluator(Symbols(project, Ruby, paths), span),
    "go": lambda project, paths, span: GoEvaluator(GoSymbols(project, paths, ""), span),
    "java": lambda project, paths, span: JavaEvaluator(Symbols(project, Java, paths), span),
    "csharp": lambda project, paths, span: CSharpEvaluator(Symbols(project, CSharp, paths), span),
}


def cases(name):
    for line in snippet_programs.lines_of(name):
        yield pytest.param(name, line.removeprefix("~ "), marks=[APPROXIMATED] if line.startswith("~") else [])


def program(snippet):
    *statements, last = ast.parse(IMPORTS + snippet.replace("⏎", "\n")).body
    return "\n".join([*map(ast.unparse, statements), f"result = {ast.unparse(last)}"])


def real_value(source, flag):
    base, names = ModuleType("base"), {"FLAG": flag}
    exec(BASE, vars(base))
    with mock.patch.dict(sys.modules, base=base), mock.patch.dict(os.environ):
        exec(source, names)
    return names["result"]


def modelled_value(source, folder):
    (folder / "main.py").write_text(source)
    (folder / "base.py").write_text(BASE)
    modules = PythonModules(Project(Folder(str(folder))), lambda path: True, ())
    PythonEvaluator(modules, modules.unit("main.py").body.span).allow(100_000, 100_000)
    return modules.load("main.py").entries.get("result", ABSENT)


def allows(value, real):
    if isinstance(value, ChoiceValue):
        return allows(value.yes, real) or allows(value.no, real)
    if isinstance(value, UnknownValue):
        return True
    if isinstance(value, Text):
        pattern = ".*".join(map(re.escape, value.value.split(HOLE)))
        return isinstance(real, str) and bool(re.fullmatch(pattern, real, re.DOTALL))
    if not isinstance(value, TableValue):
        return type(value) is type(real) and value == real
    if isinstance(real, dict):
        known = {key: entry for key, entry in value.entries.items() if isinstance(key, str | int)}
        has_all = not value.complete or real.keys() <= known.keys()
        return has_all and all(allows(entry, real.get(key, ABSENT)) for key, entry in known.items())
    return isinstance(real, list | tuple) and allows_items(list(value.entries.values()), list(real), value.complete)


def allows_items(entries, real, complete):
    if not entries:
        return not (real and complete)
    if allows(entries[0], ABSENT) and allows_items(entries[1:], real, complete):
        return True
    if real and allows(entries[0], real[0]) and allows_items(entries[1:], real[1:], complete):
        return True
    return bool(real) and not complete and allows_items(entries, real[1:], complete)


def shown(value):
    if isinstance(value, ChoiceValue):
        return f"({shown(value.yes)} or {shown(value.no)})"
    if isinstance(value, TableValue):
        entries = (
            shown(entry) if isinstance(key, int) else f"{key!s:.9}: {shown(entry)}"
            for key, entry in value.entries.items()
        )
        return f"[{', '.join(entries)}{'' if value.complete else ', …'}]"
    if isinstance(value, Text):
        return repr(value.value)
    return "absent" if value is ABSENT else "?" if isinstance(value, UnknownValue) else f"{value!r:.40}"


def assert_allows(value, results):
    for real in results:
        if not allows(value, real):
            pytest.fail(f"{shown(value)} is not {real!r}")


@pytest.mark.parametrize(("name", "snippet"), list(cases("python")))
def test_a_known_value_is_what_python_computes(name, snippet, tmp_path):
    source = program(snippet)
    assert_allows(modelled_value(source, tmp_path), [real_value(source, flag) for flag in (True, False)])


def result_of(name, snippet, folder):
    language = snippet_programs.LANGUAGES[name]
    (folder / language.file).write_text(snippet_programs.program(language, [snippet]))
    (folder / "go.mod").write_text("module snippets")
    project = Project(Folder(str(folder)))
    span = project.read(language.file).span()
    evaluator = EVALUATORS[name](project, [language.file], span)
    evaluator.allow(100_000, 100_000)
    unit = evaluator.symbols.unit(language.file)
    holder, function = next(pair for pair in unit.declarations if pair[1].name == "snippet0")
    declared = evaluator.symbols.with_owner(holder, function, unit)
    return evaluator.call_declared(declared, None, Invocation(span, [UnknownValue(span)]))


@pytest.mark.parametrize(("name", "snippet"), [case for name in EVALUATORS for case in cases(name)])
def test_a_known_value_is_what_was_recorded(name, snippet, tmp_path):
    recorded = json.loads((snippet_programs.SNIPPETS / f"{name}.json").read_text(encoding="utf-8"))
    assert_allows(result_of(name, snippet, tmp_path), recorded[snippet])
