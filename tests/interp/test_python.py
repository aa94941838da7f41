"""The evaluator may leave a value unknown, but what it calls known must be what Python computes.

Each line of python_snippets.txt is a program whose last statement is an expression, with `⏎` for a line break. The
evaluator does not know `FLAG`, so its answer must allow for both values. A line that starts with `~` records a known
approximation, whose answer is wrong.
"""

import ast
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from unittest import mock

import pytest

from embedlint.core.values import HOLE, Text
from embedlint.interp.generic.languages.python import PythonEvaluator
from embedlint.interp.generic.languages.python_modules import PythonModules
from embedlint.interp.generic.values import ABSENT, ChoiceValue, TableValue, UnknownValue
from embedlint.project.files import Project
from embedlint.project.folder import Folder

LINES = Path(__file__).with_name("python_snippets.txt").read_text(encoding="utf-8").splitlines()
APPROXIMATED = pytest.mark.xfail(strict=True, raises=pytest.fail.Exception)
SNIPPETS = [pytest.param(line[2:], marks=APPROXIMATED) if line.startswith("~") else line for line in LINES]
IMPORTS = "import contextlib, copy, dataclasses, enum, json, os, re, textwrap\n"
BASE = '__all__ = ["ITEMS", "NAME"]\nITEMS = ["x"]\nNAME = HIDDEN = "x"\n'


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


@pytest.mark.parametrize("snippet", SNIPPETS)
def test_a_known_value_is_the_real_one(snippet, tmp_path):
    source = program(snippet)
    value = modelled_value(source, tmp_path)
    for flag in (True, False):
        real = real_value(source, flag)
        if not allows(value, real):
            pytest.fail(f"{shown(value)} is not {real!r}")
