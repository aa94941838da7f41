"""The Python interpreter as a web application needs it: responses, views, and what is not worth following."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property, partial

from embedlint.core.headers import POLICY_HEADERS, Header
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.header_writes import (
    possible_writes,
)
from embedlint.hosting.frameworks.python.request import RequestObject
from embedlint.hosting.frameworks.python.response_object import ResponseObject
from embedlint.interp.python import methods
from embedlint.interp.python.interpreter import Interpreter
from embedlint.interp.python.modules import PythonModule
from embedlint.interp.python.objects import (
    UNKNOWN,
    Arguments,
    DictValue,
    Either,
    ExternalObject,
    ListValue,
    ModelledObject,
    PythonClass,
    PythonFunction,
    PythonScope,
    Value,
    class_of,
    unwrap,
)
from embedlint.project.files import Project

MAX_PLAIN_MODULE_BYTES = 8_000  # a larger module is read only if it has one of the words below
_WEB_WORDS = (b"render", b"esponse", b"emplate", b"olicy", b"OLICY", b"rlpatterns", b"oute", b"MIDDLEWARE", b"CSP")
_DATA_LAYER = re.compile(
    r"(?:^|/)(?:models|forms|tables|filters|filtersets|serializers_?|schemas|tasks|signals)(?:/|\.py)"
)
_HEADER_WORDS = ("eaders", "olicy", "OLICY", "-Options")


class WebInterpreter(Interpreter):
    def __init__(self, project: Project, eager_words: tuple[bytes, ...] = ()) -> None:
        super().__init__(project, eager_words)
        self.written: dict[Header, None] = {}
        self.unplaced: list[Header] = []  # set on something that was not recognised as a response
        self.is_in_view = False
        self.is_cut_short = False  # loading the application passed the limits
        self.run_class_view: Callable[[ExternalObject, Arguments], Value] = lambda view, call: UNKNOWN

    @cached_property
    def template_names(self) -> set[str]:
        return {path.partition("templates/")[2] for path in self.project.paths}

    def new_response(self, span: Span, is_page: bool | None = None) -> ResponseObject:
        return ResponseObject(span, self.guards, self.written, is_page)

    def attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, RequestObject) and (value := owner.input(name)) is not None:
            return value
        return super().attribute(owner, name)

    def should_load(self, path: str) -> bool:
        mentions = partial(self.project.mentions, path, *self.eager_words)
        if _DATA_LAYER.search(path):
            return mentions(b"-Policy", b"-Options", b"urlpatterns", b"Blueprint(", b"APIRouter(")
        is_small = len(self.project.data(path)) <= MAX_PLAIN_MODULE_BYTES
        return is_small or path.endswith("__init__.py") or mentions(*_WEB_WORDS)

    def should_follow_call(self, function: PythonFunction, call: Arguments, caller: PythonFunction) -> bool:
        """Most of what a view calls is business logic, which would cost time and tell nothing."""
        return (
            not self.is_in_view
            or _has_any(function, "render", "esponse", "emplate", *_HEADER_WORDS)
            or _has_any(caller, *_HEADER_WORDS)
            or any(isinstance(value, ResponseObject) for value in call.positional)
            or function.scope.parent is not None
        )

    def inherited(self, owner: Value, name: str) -> Value:
        if name == "as_view" and isinstance(owner, PythonClass):
            return lambda call: ExternalObject(
                "as_view()", None, Arguments(call.span, call.positional, {**call.named, "": owner})
            )
        return super().inherited(owner, name)

    def call(self, callee: Value, call: Arguments) -> Value:
        if isinstance(callee, ExternalObject) and not callee.wrapped:
            if callee.last_name == "as_view()":
                return self.run_class_view(callee, call)
            if callee.name.startswith("secure.") and isinstance(response := call.get(0), ResponseObject):
                response.writes += possible_writes(call.span, "the `secure` library is not modelled")
        return super().call(callee, call)

    def call_method(self, owner: Value, name: str, call: Arguments) -> Value:
        if isinstance(owner, ExternalObject) and owner.last_name == "config":
            return self._configure(owner, name, call)
        if name in ("set", "add", "setdefault", "append") and not isinstance(
            owner, Text | ListValue | DictValue | ModelledObject | Either
        ):
            self.store_elsewhere(UNKNOWN, call.get(0), call.get(1), call.span)
        return super().call_method(owner, name, call)

    def _configure(self, config: ExternalObject, method: str, call: Arguments) -> Value:
        """Call a method of Flask's `app.config`. A key that the project does not set may be set elsewhere."""
        if config.items is None:
            config.items = DictValue(call.span, config.guards)
        items, source = config.items, call.get(0)
        if method == "from_object":
            source = (
                self.dotted(source.value, PythonModule(self.project, call.span.path))
                if isinstance(source, Text)
                else source
            )
            owners = [source] if isinstance(source, PythonScope) else self.lineage(class_of(source))
            for name in (name for owner in owners for name in getattr(owner, "names", getattr(owner, "members", ()))):
                items.put(name, self.attribute(source, name) if name.isupper() else UNKNOWN, self.guards)
            if owners:
                return None
        if method in ("update", "from_mapping"):
            return methods.update(items, call, self.guards)
        if method.startswith("from_"):
            items.clear()
        return items.read(source) if method == "get" else UNKNOWN

    def store_elsewhere(self, owner: Value, key: Value, value: Value, span: Span) -> None:
        if isinstance(owner, ExternalObject) and owner.last_name == "config":
            self._configure(owner, "update", Arguments(span, [ListValue([ListValue([key, value])])]))
        elif isinstance(key, Text) and key.value.lower() in POLICY_HEADERS:
            self.unplaced.append(Header(key.value, value if isinstance(value, Text) else Text(HOLE, span), span))
            self.written[self.unplaced[-1]] = None

    def decorate(self, decorator: Value, function: Value, span: Span) -> Value:
        """A project's own decorator is followed only if its module has to do with headers or templates."""
        text = decorator.scope.module.source.text if isinstance(decorator, PythonFunction) else None
        if text and not any(word in text for word in ("route", *_HEADER_WORDS)):
            return function
        result = super().decorate(decorator, function, span)
        is_view = isinstance(unwrap(result)[0], PythonFunction) or (
            isinstance(result, ExternalObject) and result.wrapped
        )
        return result if is_view else function


def _has_any(function: PythonFunction, *words: str) -> bool:
    text = function.span.text
    return any(word in text for word in words)
