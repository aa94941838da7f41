"""A project may call a modelled function with any arguments, or have one of its own with the same name."""

import contextlib
import os
import random

import pytest
from support import project_of

from embedlint.core.values import HOLE, Text
from embedlint.interp.conditions import Question
from embedlint.interp.generic import builtins
from embedlint.interp.generic.languages.csharp import CSharpEvaluator
from embedlint.interp.generic.languages.go import GoEvaluator, GoSymbols
from embedlint.interp.generic.languages.java import JavaEvaluator
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.languages.python import PythonEvaluator
from embedlint.interp.generic.languages.python_modules import PythonModules
from embedlint.interp.generic.languages.ruby import RubyEvaluator
from embedlint.interp.generic.patterns import CompiledPattern
from embedlint.interp.generic.state import CodeThrew
from embedlint.interp.generic.symbols import Symbols
from embedlint.interp.generic.values import (
    ABSENT,
    Invocation,
    LibraryFunction,
    TableValue,
    UnknownValue,
    UnknownVariable,
    either,
    table_of,
)
from embedlint.parsers.shapes.csharp import CSharp
from embedlint.parsers.shapes.java import Java
from embedlint.parsers.shapes.ruby import Ruby

SEED = int(os.environ.get("EMBEDLINT_SEED", "1"))
EVALUATORS = {
    "python": lambda project, span: PythonEvaluator(PythonModules(project, lambda path: True, ()), span),
    "php": lambda project, span: PhpEvaluator(project, ["main.php"], ""),
    "ruby": lambda project, span: RubyEvaluator(Symbols(project, Ruby, []), span),
    "go": lambda project, span: GoEvaluator(GoSymbols(project, [], ""), span),
    "java": lambda project, span: JavaEvaluator(Symbols(project, Java, []), span),
    "csharp": lambda project, span: CSharpEvaluator(Symbols(project, CSharp, []), span),
}


def sample_values(span):
    texts = [Text(value, span) for value in ("", "a,b", "/a(/", "%s {0} %(k)s", f"a{HOLE}")]
    maybe = either(Question(span), texts[1], ABSENT)
    lists = [table_of(span, items) for items in ([], texts, [maybe, 1, None], [table_of(span, texts[:2])])]
    tables = [*lists, TableValue(span, {"k": maybe, "j": lists[1]}), TableValue(span, {"k": texts[1]}, complete=False)]
    choices = [either(Question(span), texts[1], other) for other in (None, lists[1], UnknownValue(span))]
    others = [
        UnknownValue(span),
        UnknownVariable(span),
        CompiledPattern(texts[1]),
        LibraryFunction(lambda call: call.get(0)),
    ]
    return [*texts, *tables, *choices, *others, None, True, 0, -1, 2]


@pytest.mark.parametrize("language", EVALUATORS)
def test_no_arguments_end_in_an_internal_error(tmp_path, language):
    project = project_of(tmp_path, {"main.php": "<?php\n", "go.mod": "module shop\n"})
    span, chance = project.read("main.php").span(), random.Random(SEED)
    evaluator = EVALUATORS[language](project, span)
    # A name in angle brackets stands for syntax, whose arguments the reader supplies.
    functions = [name for name in evaluator.library.calls if not name.startswith("<")]
    failures = {}
    for name in (*functions, *builtins.METHODS, *evaluator.TABLE_METHODS, "sub", "replaceAll", "matcher", "format"):
        for _ in range(40):
            receiver, *arguments = chance.choices(sample_values(span), k=chance.randint(1, 4))
            call = Invocation(span, arguments, name=name.rpartition(".")[2], receiver=receiver)
            evaluator.allow(10_000, 10_000)
            try:
                with contextlib.suppress(CodeThrew):
                    if name in functions:
                        evaluator.call_external(name, call)
                    else:
                        evaluator.invoke_method(receiver, name, span, *arguments)
            except Exception as error:
                failures[name] = repr(error)
    assert not failures, "\n".join(f"{name}: {error}" for name, error in failures.items())
