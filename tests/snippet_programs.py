"""Make programs of the snippets in `interp/snippets/`, and record what the real languages make of them.

A snippet is the body of a function that takes the boolean `flag` and returns a string. `⏎` is a line break. Run this
file with the names of languages to write `LANGUAGE.json` there, which has each result for true and for false.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

SNIPPETS = Path(__file__).parent / "interp" / "snippets"


class Language(NamedTuple):
    file: str
    command: str
    function: str  # with a name and a body
    printing: str  # with the call whose result it writes, before a NUL character
    program: str  # with the functions and then the statements that print


LANGUAGES = {
    "php": Language("main.php", "php", "function %s($flag) {\n%s\n}\n", 'echo %s, "\\0";', "<?php\n%s%s"),
    "ruby": Language("main.rb", "ruby", "def %s(flag)\n%s\nend\n", 'print %s, "\\0"\n', 'require "json"\n%s%s'),
    "go": Language(
        "main.go",
        "go run",
        "func %s(flag bool) string {\n%s\n}\n",
        'fmt.Print(%s, "\\x00");',
        'package main\nimport ("bytes"; "encoding/json"; "fmt"; "maps"; "net/http"; "os"; "regexp")\n'
        'import ("slices"; "sort"; "strconv"; "strings")\n'
        "%sfunc main() { %s }",
    ),
    "java": Language(
        "Main.java",
        "java",
        "static String %s(boolean flag) {\n%s\n}\n",
        'System.out.print(%s + "\\0");',
        "import java.util.*; import java.util.stream.*;\nclass Main {\n%spublic static void main(String[] a) { %s } }",
    ),
    "csharp": Language(
        "main.cs",
        "dotnet run --verbosity quiet --property WarningLevel=0 --property PublishAot=false --file",
        "static string %s(bool flag) {\n%s\n}\n",
        'Console.Write(%s + "\\0");',
        "using System.Text; using System.Text.RegularExpressions;\nclass Program {\n%sstatic void Main() { %s } }",
    ),
}


def lines_of(name):
    return (SNIPPETS / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def program(language, snippets):
    """Return a program with a function for each snippet. The first is `snippet0`."""
    bodies = {f"snippet{number}": snippet.replace("⏎", "\n") for number, snippet in enumerate(snippets)}
    functions = (language.function % pair for pair in bodies.items())
    calls = (language.printing % f"{name}({flag})" for name in bodies for flag in ("true", "false"))
    return language.program % ("".join(functions), "".join(calls))


def record(name):
    language, snippets = LANGUAGES[name], [line.removeprefix("~ ") for line in lines_of(name)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, language.file).write_text(program(language, snippets), encoding="utf-8")
        printed = subprocess.check_output([*language.command.split(), language.file], cwd=folder, text=True)
    values = printed.split("\0")[:-1]
    results = dict(zip(snippets, zip(values[::2], values[1::2], strict=True), strict=True))
    entries = ",\n".join(f"{json.dumps(snippet)}: {json.dumps(pair)}" for snippet, pair in results.items())
    (SNIPPETS / f"{name}.json").write_text(f"{{\n{entries}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    for requested in sys.argv[1:]:
        record(requested)
