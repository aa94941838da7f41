"""The evaluator's top layer: modules, attributes, classes and calls."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from embedlint.headers import ANY_HEADER, POLICY_HEADERS, Header
from embedlint.hosting.python import methods
from embedlint.hosting.python.expressions import MAX_STEPS
from embedlint.hosting.python.library import library
from embedlint.hosting.python.modules import Module, locate
from embedlint.hosting.python.objects import (
    UNKNOWN,
    Arguments,
    Class,
    Either,
    Function,
    Import,
    Instance,
    LimitError,
    Maybe,
    Row,
    Scope,
    Symbol,
    Table,
    certain_part,
    either,
    string_of,
    unwrap,
)
from embedlint.hosting.python.reply import Reply
from embedlint.hosting.python.statements import Statements
from embedlint.project import Project, folder_of, join
from embedlint.source import Span
from embedlint.values import HOLE, Text

MAX_CALL_DEPTH = 24
MAX_PLAIN_MODULE_BYTES = 8_000  # a larger module is read only if it has one of the words below
_WEB_WORDS = (b"render", b"esponse", b"emplate", b"olicy", b"OLICY", b"rlpatterns", b"oute", b"MIDDLEWARE", b"CSP")
_HEADER_WORDS = ("eaders", "olicy", "OLICY", "-Options")


class Interpreter(Statements):
    def __init__(self, project: Project, eager_words: tuple[bytes, ...] = ()) -> None:
        """Importing a module that has one of `eager_words` runs it at once, as it may register something."""
        super().__init__()
        self.project, self.eager_words = project, eager_words
        self.known: dict[str, Any] = library(project.settings.variables, lambda: self.guards)  # by dotted name
        self.made: list[Symbol] = []  # the results of calling libraries' classes and functions
        self.written: dict[Header, None] = {}
        self.unplaced: list[Header] = []  # set on something that was not recognised as a response
        self.called: set[ast.AST] = set()
        self.is_in_view = False
        self._scopes: dict[str, Scope] = {}
        self._located: dict[tuple[str, str], str | None] = {}
        self._stack: list[Function] = []

    def attempt(self, work: Callable[[], Any]) -> Any:
        """Runs a piece of work within the limits. `LimitError` itself is the result when it passes them."""
        self.steps_left = MAX_STEPS
        try:
            return work()
        except (LimitError, RecursionError):
            return LimitError
        finally:
            self.guards, self._stack, self.is_in_view = (), [], False

    def reply(self, span: Span, is_page: bool | None = None) -> Reply:
        return Reply(span, self.guards, self.written, is_page)

    def load(self, path: str, keep_guards: bool = False) -> Scope:
        if path not in self._scopes:
            module = Module(self.project, path if path.endswith(".py") else join(path, "__init__.py"))
            scope = self._scopes[path] = Scope(module, names={"__name__": Text(path, module.source.span(0, 0))})
            outer, self.guards = self.guards, self.guards if keep_guards else ()
            self.run(module.body, scope)
            self.guards = outer
        return self._scopes[path]

    def _locate(self, name: str, importer: Module) -> str | None:
        key = (name, folder_of(importer.path))
        if key not in self._located:
            self._located[key] = locate(self.project, name, importer.path)
        return self._located[key]

    def import_names(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        origin = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            if alias.name == "*":
                module = self.resolve(Import(scope.module, origin, None))
                names = module.names if isinstance(module, Scope) else {}
                scope.names.update({name: value for name, value in names.items() if not name.startswith("_")})
                continue
            first = alias.name if alias.asname else alias.name.partition(".")[0]
            imported = Import(scope.module, origin, first) if origin else Import(scope.module, first, None)
            scope.names[alias.asname or first] = imported
            submodule = f"{origin}.{alias.name}" if origin.strip(".") else origin + alias.name
            for name in filter(None, (origin, submodule) if self.eager_words else ()):
                if (path := self._locate(name, scope.module)) and self.project.mentions(path, *self.eager_words):
                    self.load(path, keep_guards=True)

    def resolve(self, value: Any) -> Any:
        if not isinstance(value, Import):
            return value
        self.step()
        if (path := self._locate(value.module, value.importer)) is not None:
            module = self._module(path)
        else:
            module = UNKNOWN if value.module.startswith(".") else Symbol(value.module)
        return self.attribute(module, value.name) if value.name else module

    def _module(self, path: str) -> Any:
        is_plain = len(self.project.data(path)) > MAX_PLAIN_MODULE_BYTES and not path.endswith("__init__.py")
        if is_plain and path not in self._scopes and not self.project.mentions(path, *_WEB_WORDS, *self.eager_words):
            return UNKNOWN
        return self.load(path)

    def dotted(self, name: str, importer: Module) -> Any:
        """What a string such as "shop.middleware.Policy" names."""
        module, _, last = name.rpartition(".")
        return self.resolve(Import(importer, module, last) if module else Import(importer, name, None))

    def lookup(self, name: str, scope: Scope) -> Any:
        holder: Scope | None = scope
        while holder and name not in holder.names:
            holder = holder.parent
        if holder:
            return self.resolve(certain_part(holder.names[name]))
        if name in ("getattr", "hasattr", "super"):
            return lambda call: self._reflect(name, call)
        return self.known.get(name, Symbol(name))

    def _reflect(self, function: str, call: Arguments) -> Any:
        if function == "super":
            method = next((method for method in reversed(self._stack) if method.owner and method.bound), None)
            return Either([]) if method is None else _Super(method)
        owner, name = call.get(0), string_of(call.get(1))
        if isinstance(owner, Scope) and name != HOLE and not isinstance(owner.names.get(name), Maybe):
            is_there = name in owner.names
            return is_there if function == "hasattr" else self.attribute(owner, name) if is_there else call.get(2)
        is_open = function == "hasattr" or HOLE in name or isinstance(owner, Scope)
        return UNKNOWN if is_open else self.attribute(owner, name)

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Symbol):
            dotted = f"{owner.name}.{name}"
            if dotted in self.known and name not in owner.attributes:
                return self.known[dotted]
            return owner.attributes.setdefault(name, Symbol(dotted[-200:], owner, guards=owner.guards))
        if isinstance(owner, Scope):
            value = owner.names.get(name)
            # In a package, `from . import views` names a submodule.
            is_own = name in owner.names and not (isinstance(value, Import) and self._names_itself(value, owner, name))
            if is_own:
                return self.resolve(certain_part(value))
            path = self._locate(f".{name}", owner.module) if owner.module.path.endswith("__init__.py") else None
            return UNKNOWN if path is None else self._module(path)
        if isinstance(owner, Instance) and name in owner.attributes:
            return owner.attributes[name]
        if isinstance(owner, Instance | Class):
            return self._member(owner, name, self.lineage(owner.of if isinstance(owner, Instance) else owner))
        if isinstance(owner, _Super):
            instance = owner.method.bound[0]
            lineage = self.lineage(getattr(instance, "of", instance))
            at = lineage.index(owner.method.owner) if owner.method.owner in lineage else len(lineage)
            return self._member(instance, name, lineage[at + 1 :])
        if isinstance(owner, Either):
            return either(self.attribute(option, name) for option in owner.options)
        return owner.attribute(name) if isinstance(owner, Reply) else UNKNOWN

    def _names_itself(self, imported: Import, package: Scope, name: str) -> bool:
        return imported.name == name and self._locate(imported.module, imported.importer) == package.module.path

    def lineage(self, of: Any) -> list[Any]:
        """A class and its bases. A library's base is a `Symbol`."""
        if not isinstance(of, Class):
            return [of] if isinstance(of, Symbol) else []
        if of.members is None:
            of.members, body = {}, Scope(of.scope.module, of.scope)
            bases = [base for node in of.node.bases for base in self.lineage(self.evaluate(node, of.scope))]
            of.lineage = [of, *reversed(dict.fromkeys(reversed(bases)))]
            outer, self.guards = self.guards, ()
            self.run(of.node.body, body)
            of.members, self.guards = body.names, outer
        return of.lineage

    def _member(self, owner: Any, name: str, lineage: list[Any]) -> Any:
        holder = next((base for base in lineage if isinstance(base, Class) and name in (base.members or ())), None)
        if holder is None:
            if name == "as_view" and isinstance(owner, Class):
                return lambda call: Symbol("as_view()", None, Arguments(call.span, [], {**call.named, "": owner}))
            return self.attribute(owner.outside, name) if isinstance(owner, Instance) and owner.outside else UNKNOWN
        value = self.resolve(certain_part((holder.members or {})[name]))
        function, decorators = unwrap(value)
        kinds = {decorator.last_name for decorator in decorators}
        if not isinstance(function, Function) or "staticmethod" in kinds:
            return value
        is_bound = isinstance(owner, Instance) or "classmethod" in kinds
        method = Function(function.node, function.scope, *([owner] if is_bound else []))
        method.owner = holder
        is_property = not kinds.isdisjoint(("property", "cached_property"))
        return self.call(method, Arguments(function.span)) if is_property else method

    def call_method(self, owner: Any, name: str, call: Arguments) -> Any:
        if isinstance(owner, Text):
            return methods.string_method(owner, name, call)
        if isinstance(owner, Row | Table):
            self.step(len(owner) // 20)
        if isinstance(owner, Row):
            return methods.list_method(owner, name, call, self.guards)
        if isinstance(owner, Table):
            return methods.dict_method(owner, name, call, self.guards)
        if isinstance(owner, Reply):
            return owner.call(name, call, self.guards)
        if isinstance(owner, Either):
            return either([self.call_method(option, name, call) for option in owner.options])
        if isinstance(owner, Symbol) and owner.last_name == "config":
            return self._configure(owner, name, call)
        if name in ("set", "add", "setdefault", "append"):
            self.store_elsewhere(UNKNOWN if isinstance(owner, Symbol) else owner, call.get(0), call.get(1), call.span)
        return self.call(self.attribute(owner, name), call)

    def _configure(self, config: Symbol, method: str, call: Arguments) -> Any:
        """Flask's `app.config`. A key that the project does not set may be set elsewhere."""
        if config.items is None:
            config.items = Table(call.span, config.guards)
        items, source = config.items, call.get(0)
        if method == "from_object":
            source = (
                self.dotted(source.value, Module(self.project, call.span.path)) if isinstance(source, Text) else source
            )
            owners = [source] if isinstance(source, Scope) else self.lineage(getattr(source, "of", source))
            for name in (name for each in owners for name in getattr(each, "names", getattr(each, "members", ()))):
                items.put(name, self.attribute(source, name) if name.isupper() else UNKNOWN, self.guards)
            if owners:
                return None
        if method in ("update", "from_mapping"):
            return methods.update(items, call, self.guards)
        if method.startswith("from_"):
            items.clear()
        return items.read(source) if method == "get" else UNKNOWN

    def store_elsewhere(self, owner: Any, key: Any, value: Any, span: Span) -> None:
        if isinstance(owner, Symbol) and owner.last_name == "config":
            self._configure(owner, "update", Arguments(span, [Row([Row([key, value])])]))
        elif string_of(key).lower() in POLICY_HEADERS:
            self.unplaced.append(Header(key.value, value if isinstance(value, Text) else Text(HOLE, span), span))
            self.written[self.unplaced[-1]] = None

    def decorate(self, decorator: Any, function: Any, span: Span) -> Any:
        """A project's own decorator is followed only if its module has to do with headers or templates."""
        if isinstance(decorator, Function) and not _has_any(
            decorator.scope.module.source.text, ("route", *_HEADER_WORDS)
        ):
            return function
        result = self.call(decorator, Arguments(span, [function]))
        return result if isinstance(unwrap(result)[0], Function) else function

    def call(self, callee: Any, call: Arguments) -> Any:
        if isinstance(callee, Function):
            return self._call_function(callee, call)
        if isinstance(callee, Symbol):
            return self._call_symbol(callee, call)
        if isinstance(callee, Class):
            instance = Instance(callee, self.guards)
            if bases := [base for base in self.lineage(callee) if isinstance(base, Symbol)]:
                if isinstance(made := self._call_symbol(bases[-1], call), Reply):
                    return made
                instance.outside = made if isinstance(made, Symbol) else None
            self.call(self.attribute(instance, "__init__"), call)
            return instance
        if isinstance(callee, Instance):
            return self.call(self.attribute(callee, "__call__"), call) if callee.of else UNKNOWN
        if isinstance(callee, Either):
            return either([self.call(option, call) for option in callee.options])
        return callee(call) if callable(callee) else UNKNOWN

    def _call_symbol(self, callee: Symbol, call: Arguments) -> Any:
        if (
            callee.wrapped
            and isinstance(function := unwrap(callee)[0], Function)
            and "wraps" not in callee.last_name[:6]
        ):
            return self.call(function, call)
        if callable(native := self.known.get(callee.name)):
            return native(call)
        if callee.name.startswith("secure.") and isinstance(reply := call.get(0), Reply):
            reply.ledger.doubt(ANY_HEADER, call.span, "the `secure` library is not modelled")
        result = Symbol(f"{callee.name}()", callee, call, self.guards)
        holder = callee.parent
        while holder and not (holder.call and holder.last_name[:1].isupper()):
            holder = holder.parent
        (holder.uses if holder else self.made).append(result)
        return result

    def _call_function(self, function: Function, call: Arguments) -> Any:
        if len(self._stack) >= MAX_CALL_DEPTH:
            raise LimitError
        is_recursive = sum(outer.node is function.node for outer in self._stack) > 2
        if is_recursive or (self.is_in_view and self._stack and not self._matters_to_view(function, call)):
            return UNKNOWN
        self.called.add(function.node)
        scope = Scope(function.scope.module, function.scope, self._bind(function, call))
        body, guards = function.node.body, self.guards
        self._stack.append(function)
        if isinstance(body, ast.expr):
            scope.returns.append(self.evaluate(body, scope))
        elif self.run(body, scope) is None:
            scope.returns.append(None)
        self._stack.pop()
        self.guards = guards
        return either(scope.returns)

    def _matters_to_view(self, function: Function, call: Arguments) -> bool:
        """Most of what a view calls is business logic, which would cost time and tell nothing."""
        return (
            _has_any(function.span.text, ("render", "esponse", "emplate", *_HEADER_WORDS))
            or _has_any(self._stack[-1].span.text, _HEADER_WORDS)
            or any(isinstance(value, Reply) for value in call.positional)
            or function.scope.parent is not None
        )

    def _bind(self, function: Function, call: Arguments) -> dict[str, Any]:
        signature = function.node.args
        given = Arguments(call.span, [*function.bound, *call.positional], call.named)
        ordered = [*signature.posonlyargs, *signature.args]
        defaults = [*[None] * (len(ordered) - len(signature.defaults)), *signature.defaults, *signature.kw_defaults]
        names = {}
        for index, (parameter, default) in enumerate(zip([*ordered, *signature.kwonlyargs], defaults, strict=True)):
            value = given.get(index if index < len(ordered) else None, parameter.arg, default=given)
            if value is given:
                value = self.evaluate(default, function.scope) if default else UNKNOWN
            names[parameter.arg] = value
        if signature.vararg:
            names[signature.vararg.arg] = Row(given.positional[len(ordered) :])
        if signature.kwarg:
            rest = {name: value for name, value in call.named.items() if name not in names}
            names[signature.kwarg.arg] = methods.update(Table(call.span), Arguments(call.span, [], rest), ())
        return names


class _Super:
    def __init__(self, method: Function) -> None:
        self.method = method


def _has_any(text: str, words: tuple[str, ...]) -> bool:
    return any(word in text for word in words)
