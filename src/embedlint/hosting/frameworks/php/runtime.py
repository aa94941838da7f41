"""What PHP does for every request: names, classes, `include`, constants and `header()`."""

from __future__ import annotations

import fnmatch
import re
from dataclasses import replace
from functools import cached_property, partial
from posixpath import commonpath

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.samples import has_parameters, route_pattern
from embedlint.hosting.frameworks.php.functions import FUNCTIONS
from embedlint.hosting.frameworks.shaped.application import Application
from embedlint.hosting.frameworks.shaped.conditions import Question
from embedlint.hosting.frameworks.shaped.objects import giving, spread
from embedlint.hosting.frameworks.shaped.state import Thrown, Tired
from embedlint.hosting.frameworks.shaped.symbols import Symbols, Type
from embedlint.hosting.frameworks.shaped.values import (
    ABSENT,
    SETTING,
    Instance,
    Invocation,
    Scope,
    Table,
    Unknown,
    Value,
    either,
    key_of,
    lifted,
    listed,
    string,
)
from embedlint.parsers.shapes import tree
from embedlint.parsers.shapes.php import OUTPUT, Php
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join

MAX_INCLUDE_DEPTH = 20
MAX_GUESSES = 8  # files that an include of an unknown name may stand for

_CONSTANTS = {"DIRECTORY_SEPARATOR": "/", "PHP_EOL": "\n", "PHP_SAPI": "fpm-fcgi"}
_PRODUCTION = {"APP_ENV": "production"}


class PhpApplication(Application):
    FALSY = (None, False, "", "0", 0, ())
    HAS_IMPLICIT_THIS = False

    def __init__(self, project: Project, paths: list[str], folder: str, declared_in: str = "") -> None:
        super().__init__(Symbols(project, Php, paths), project.refer_to(declared_in or paths[0]).span(0, 0), folder)
        self.globals = Table(self.span, complete=False)  # the variables of the top level, with their `$`
        self.memory = Table(self.span)  # constants, the files that were included, and what a framework keeps
        self.working_folder = folder
        self.including: list[str] = []

    def recall(self, *key: object) -> Value:
        return lifted(lambda it: None if it is ABSENT else it, self.memory.entries.get(key))

    def remember(self, *key: object, value: Value = True) -> None:
        self.store(self.memory, key, value, None)

    def file(self, relative: str) -> str:
        return join(self.folder, relative)

    def global_name(self, name: str, scope: Scope, span: Span) -> Value:
        if name == "$_SERVER":
            return self._server(span)
        if name.startswith("$"):
            return self.outside(name, span)
        if name in ("self", "static"):
            own = scope.this.type if isinstance(scope.this, Instance) else scope.this
            return (own if name == "static" and isinstance(own, Type) else scope.owner) or Unknown(span)
        if name in _CONSTANTS or ("constant", name) in self.memory.entries:
            return Text(_CONSTANTS[name], span) if name in _CONSTANTS else self.recall("constant", name)
        short = scope.unit.imports.get(name, name).rpartition(".")[2]
        is_function = short[:1].islower() or span.source.text[span.end : span.end + 1] == "("
        if kind := None if is_function else self.type_named(name, scope):
            return kind
        found = None if short in FUNCTIONS else self.symbols.loose(short, scope.unit)
        return (
            self.value_of(found, None, span) if found else self.outside(short.lower() if is_function else short, span)
        )

    def _server(self, span: Span) -> Table:
        """For a visitor who asks for a page over HTTPS."""
        script = self.recall("script") or Text(HOLE, span)
        given = {"REQUEST_URI": self.path or HOLE, "REQUEST_METHOD": "GET", "HTTPS": "on"}
        given["DOCUMENT_ROOT"] = "".join(f"/{it.folder}" for it in self.mounts[:1])
        texts = {name: Text(value, span) for name, value in (given | _PRODUCTION).items()}
        return Table(span, texts | dict.fromkeys(("PHP_SELF", "SCRIPT_NAME"), script), complete=False)

    def assign(self, target: tree.Shape, value: Value, scope: Scope, declares: bool, span: Span) -> None:
        """An array is a value, so it is copied."""

        def copy(it: Value) -> Value:
            return replace(it, entries=dict(it.entries), guards=self.guards) if isinstance(it, Table) else it

        if isinstance(target, tree.Index) and target.key and getattr(target.of, "name", "") == "$GLOBALS":
            self.store(self.globals, f"${string(self.fold(target.key, scope))}", lifted(copy, value))
            return
        is_new = isinstance(target, tree.Index) and isinstance(target.of, tree.Name) and target.of.name[1] != "_"
        if is_new and isinstance(target, tree.Index) and not self.holder_of(getattr(target.of, "name", ""), scope):
            super().assign(target.of, Table(span, guards=self.guards), scope, False, span)
        super().assign(target, lifted(copy, value), scope, declares and isinstance(target, tree.Name), span)

    def fold_call(self, shape: tree.Call, scope: Scope) -> Value:
        if getattr(shape.callee, "name", "") != "unset":
            return super().fold_call(shape, scope)
        for target in (it.value for it in shape.arguments if isinstance(it.value, tree.Index)):
            self.header(self.fold(target.key, scope) if target.key else None)  # its name is thereby accounted for
            super().assign(target, ABSENT, scope, False, shape.span)
        return None

    def class_of(self, value: Value) -> Type | None:
        """The project's class that an object, `Name::class` or a string stands for."""
        if isinstance(value, Text):
            name = value.value.strip("\\").replace("\\", ".")
            return self.symbols.type(name, self.symbols.unit(self.symbols.paths[0]), ".")
        return value.type if isinstance(value, Instance) else value if isinstance(value, Type) else None

    def make(self, value: Value, span: Span) -> Value:
        """As a container does."""
        kind = None if isinstance(value, Instance) else self.class_of(value)
        return self.instantiate(kind, Invocation(span)) if kind else value

    def blank(self, variable: tree.Variable, scope: Scope, holder: Instance | None = None) -> Value:
        """Only services that may have a part in a policy are built."""
        value = super().blank(variable, scope, holder)
        if isinstance(value, Instance) and not self.sources.keys().isdisjoint((value.type.span.path, scope.unit.path)):
            return self.instantiate(value.type, Invocation(variable.span))
        return value

    def apply(self, callee: Value, it: Invocation) -> Value:
        """Also a function's name, and a pair of an object and a method's name."""
        if isinstance(callee, Table) and list(callee.entries) == [0, 1]:
            owner, method = callee.entries.values()
            return self.send(
                self.class_of(owner) if isinstance(owner, Text) else owner, replace(it, name=string(method))
            )
        if isinstance(callee, Text):
            owner, _, name = callee.value.rpartition("::")
            if owner:
                return self.send(self.class_of(Text(owner, it.span)), replace(it, name=name))
            found = self.symbols.loose(name.rpartition("\\")[2])
            callee = self.value_of(found, None, it.span) if found else self.outside(name, it.span)
        return (
            self.invoke_method(callee, "__invoke", it.span, *it.arguments)
            if isinstance(callee, Instance)
            else super().apply(callee, it)
        )

    def new(self, it: Invocation) -> Value:
        named, given = it.get(0), replace(it, arguments=it.arguments[1:])
        if kind := self.class_of(named):
            return self.instantiate(kind, given)
        return self.new_outside(named.name, given) if isinstance(named, Unknown) else Unknown(it.span)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.symbols.paths:
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    def locate(self, written: str, holder: str) -> str | None:
        """Where the start of a path is not known, or is that of a server, the nearest file with its end."""
        for folder in ("",) if written.startswith("/") else (self.working_folder, folder_of(holder)):
            if (path := join(folder, written)) in self.project.files:
                return path
        tail = [it for it in written.rpartition(HOLE)[2].split("/") if it not in ("", ".", "..")]
        namesakes = self._by_name.get("".join(tail[-1:]), [])
        fitting = [
            it for it in namesakes if f"/{it}".endswith("/".join(["", *tail])) or f"/{written}".endswith(f"/{it}")
        ]
        return max(fitting, key=lambda it: len(commonpath([it, holder])), default=None)

    def include(self, it: Invocation) -> Value:
        def one(name: Value) -> Value:
            if path := self.locate(string(name), it.span.path):
                return self.load(path, it.scope, it.name.endswith("once"))
            if HOLE in string(name).removesuffix(".php").rpartition("/")[2]:
                self._guess(string(name), it)
            return Unknown(it.span)

        return self.for_each_option(it.get(0), one)

    def _guess(self, written: str, it: Invocation) -> None:
        """An unknown file may be one that sets the headers, or one that includes it."""
        if not self.writes and not self.recall("guessed"):
            self.remember("guessed")
            for path in list(self.sources)[:MAX_GUESSES]:
                self.branch(Question(it.span), partial(self.load, path, it.scope, True))

    def load(self, path: str, around: Scope | None = None, once: bool = False) -> Value:
        """Runs a file with the variables of the code that includes it, and with a share of steps of its own."""

        def run() -> Value:
            unit, share = self.symbols.unit(path), self.share
            self.share = self.steps_left if self.matters(unit) or not self.calls else self.errand
            self.remember("included", path)
            self.including.append(path)
            try:
                return self.run_file(
                    unit, replace(around, unit=unit) if around else Scope(unit, entries=self.globals.entries)
                )
            except Tired:
                self.cut_short.add(unit.body.span)
                return Unknown(unit.body.span)
            finally:
                self.including.pop()
                self.share = share

        if path in self.including or len(self.including) > MAX_INCLUDE_DEPTH or path not in self.project.files:
            return Unknown(self.span)
        result = self.branch(once and self.truth(self.recall("included", path), self.span), lambda: None, run)
        return None if result is ABSENT else result

    def send_header(self, it: Invocation) -> Value:
        """After markup, it works only if the server buffers its output."""

        def one(line: Value) -> None:
            name, colon, value = string(line).partition(":")
            if name.lower() == "location" and self.guards:
                raise Thrown
            if colon:
                place = (
                    line.span.narrow(value.strip()) if line.span.text.lower().startswith(name.lower()) else line.span
                )
                is_added = it.get(1, "$replace") is False or key_of(it.get(1)) == 0
                self.write(
                    "add" if is_added else "set", Text(name.strip(), line.span), Text(value.strip(), place), it.span
                )

        is_in_time = self.recall("output") is not True or bool(self.recall("buffered")) or Question(it.span)
        return self.branch(is_in_time, lambda: self.for_each_option(it.get(0), one))

    def remove_header(self, it: Invocation) -> None:
        for name in it.arguments or [Text(each.header.name, it.span) for each in self.writes]:
            self.write("remove", name, None, it.span)

    def exit(self, it: Invocation) -> Value:
        """Under a condition that cannot be decided, or with a message, it turns a visitor away."""
        if self.branches or isinstance(it.get(0), Text):
            raise Thrown
        return self.depart("exit")

    def environment(self, it: Invocation) -> Value:
        """A variable that the repository does not set has its default."""
        if string(it.get(0)) in _PRODUCTION:
            return Text(_PRODUCTION[string(it.get(0))], it.span)
        return it.get(1) if len(it.arguments) > 1 else Unknown(it.span, SETTING)

    def _define(self, it: Invocation) -> None:
        key = ("constant", string(it.get(0)))
        self.branch(
            self.truth(self._is_defined(it), it.span), lambda: None, lambda: self.remember(*key, value=it.get(1))
        )
        self.remember("defined", key[1])

    def _is_defined(self, it: Invocation) -> Value:
        return self.recall("defined", string(it.get(0))) or (self.symbols.loose(string(it.get(0))) is not None)

    def _exists(self, it: Invocation) -> Value:
        """A file that the repository lacks may still be deployed."""
        return lifted(lambda name: bool(self.locate(string(name), it.span.path)) or Unknown(it.span), it.get(0))

    def _glob(self, it: Invocation) -> Value:
        pattern = join("", string(it.get(0)))
        found = [path for path in fnmatch.filter(self.symbols.paths, pattern) if path.count("/") == pattern.count("/")]
        return listed(it.span, (Text(f"/{path}", it.span) for path in found)) if found else Unknown(it.span)

    def _is_folder(self, it: Invocation) -> Value:
        return join("", string(it.get(0))) in self.project.folders or Unknown(it.span)

    def _is_declared(self, it: Invocation) -> Value:
        name = string(it.get(0)).rpartition("\\")[2]
        is_own = isinstance(it.get(0), Type) or self.symbols.declared(name)
        return True if is_own or name in self.CALLS else Unknown(it.span)

    def _global(self, it: Invocation) -> Value:
        return self.index(self.globals, Text(f"${string(it.get(0))}", it.span), it.span)

    CALLS = FUNCTIONS | spread(
        {
            "include include_once": include,
            "new": new,
            "header": send_header,
            "header_remove": remove_header,
            "exit die": exit,
            "getenv env": environment,
            "define": _define,
            "defined": _is_defined,
            "file_exists is_file is_readable": _exists,
            "is_dir": _is_folder,
            "glob": _glob,
            "function_exists class_exists": _is_declared,
            "$GLOBALS.[]": _global,
            "$_ENV.[]": environment,
            OUTPUT: lambda app, it: app.remember("output"),
            "ob_start": lambda app, it: app.remember("buffered"),
            "headers_sent": lambda app, it: either(app.recall("output") is True and Question(it.span), True, False),
            "session_status": giving(ABSENT),
        }
    )


def path_test(route: str, path: str) -> str:
    """PHP's test for whether the expression `path` is on a route."""
    if has_parameters(route):
        return f"preg_match({quoted(f'#^{route_pattern(route)}$#')}, {path})"
    return f"{path} === {quoted(route)}"


def quoted(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"
