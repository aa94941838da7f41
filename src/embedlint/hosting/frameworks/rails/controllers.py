"""A request's way through a controller: its filters, its action, and the view with its layout."""

from __future__ import annotations

from functools import cached_property, partial
from typing import ClassVar

from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.exchange import ending
from embedlint.hosting.frameworks.rails.policies import HEADERS, RailsPolicy
from embedlint.hosting.frameworks.rails.routes import RailsAction
from embedlint.interp.conditions import Test, all_of, negated
from embedlint.interp.generic.languages.ruby import SELF, RubyEvaluator
from embedlint.interp.generic.library import CallTable, expand_names
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import (
    FunctionValue,
    Invocation,
    LexicalScope,
    LibraryFunction,
    ObjectValue,
    TableValue,
    Value,
    items,
    string,
)
from embedlint.parsers.shapes import tree
from embedlint.project.paths import join

_STAGES = ("before", "around", "after")
_MACROS = (
    *(
        f"{how}{stage}_{word}"
        for how in ("", "prepend_", "append_", "skip_")
        for stage in _STAGES
        for word in ("action", "filter")
    ),
    *("layout", *HEADERS),
)
_NOT_PAGES = ("json", "plain", "xml", "js", "body", "partial", "turbo_stream", "file")
_VIEW_ENDINGS = (".html.erb", ".html.haml", ".html.slim", ".erb", ".haml", ".slim", ".html")


class RailsControllers(FrameworkPart[RubyEvaluator]):
    """The part that runs a controller's filters and action, and finds its view."""

    def __init__(self, app: FrameworkApplication[RubyEvaluator]) -> None:
        super().__init__(app)
        # These describe the request that is being followed.
        self.policies: dict[str, RailsPolicy | None] = {}  # by the name of their macro
        self.action = RailsAction("", "")
        self.controller: ObjectValue | None = None
        self.is_devise: Value = False
        self._layout: Value = None

    @cached_property
    def _controllers(self) -> dict[str, str]:
        parts = (path.rpartition("app/controllers/") for path in self.symbols.paths if "app/controllers/" in path)
        return {name.removesuffix("_controller.rb"): "".join((above, folder, name)) for above, folder, name in parts}

    def class_of(self, controller: str) -> Type | None:
        found = self.symbols.types_in([self._controllers[controller]]) if controller in self._controllers else []
        return next((kind for kind in found if kind.name.endswith("Controller")), None)

    @kept_on_owner
    def _macros(self, kind: Type) -> list[Invocation]:
        """The calls in the bodies of a class, of its parents and of its concerns, in the order in which they ran."""
        found = []
        with self.evaluator.isolated():
            for owner, part, unit in ((each, *part) for each in reversed(kind.lineage) for part in each.parts):
                self.evaluator.ran.add(part.span)
                for call in _calls_in(part.members):
                    it = self.evaluator.invocation(call.span, call.arguments, LexicalScope(unit, owner=owner))
                    it.name = getattr(call.callee, "name", "")
                    found.append(it)
        return found

    def dispatch(self, action: RailsAction, span: Span) -> None:
        """Devise's controllers, like most that a gem supplies, inherit from the application's."""
        own = self.class_of(action.controller)
        is_devise = action.controller.startswith("devise/") or (own and "Devise" in own.span.text.partition("\n")[0])
        self.is_devise = bool(is_devise) or (HOLE in self.exchange.path and self.evaluator.external("", span))
        kinds = [kind for kind in (is_devise and self.class_of("application"), own) if kind]
        self.action, self.controller = action, ObjectValue(kinds[-1], span) if kinds else None
        macros = [(ObjectValue(kind, span), it) for kind in kinds for it in self._macros(kind)]
        self._layout = next((it.get(0) for _, it in reversed(macros) if it.name == "layout" and self._lists(it)), None)
        self._filters(macros, ("before", "around"))
        count = len(self.exchange.endings)
        if own and own.find(action.name):
            self.evaluator.invoke_method(self.controller, action.name, span)
        if not any(it.test is True for it in self.exchange.endings[count:]):
            if files := self._view(action.name):
                self.exchange.end("page", span, files=files)
            elif is_devise:
                self.exchange.end("page", span)
        self._filters(macros[::-1], ("after",))

    def _filters(self, macros: list[tuple[ObjectValue, Invocation]], stages: tuple[str, ...]) -> None:
        skips = [it for _, it in macros if it.name.startswith("skip_") and self._lists(it)]
        for this, it in ((this, it) for this, it in macros if self._lists(it)):
            if it.name in HEADERS and "before" in stages:
                self.evaluator.branch(self._holds(this, it), partial(self._change_policy, this, it))
            elif not it.name.startswith("skip_") and any(stage in it.name for stage in stages):
                for step in filter(partial(self._may_write, this), it.arguments):
                    skipped = (self._holds(this, each) for each in skips if string(step) in map(string, each.arguments))
                    test = all_of((self._holds(this, it), *map(negated, skipped)))
                    self.evaluator.branch(test, partial(self._run, this, step, it.span))

    def _may_write(self, this: ObjectValue, step: Value) -> bool:
        """The others mostly load records, or turn visitors away."""
        spans = (
            [step.function.span]
            if isinstance(step, FunctionValue)
            else [it.shape.span for it in this.type.find(string(step))]
        )
        return any(span.path in self.coverage.sources or "header" in span.text for span in spans)

    def _run(self, this: ObjectValue, step: Value, span: Span, *given: Value) -> Value:
        if isinstance(step, FunctionValue):
            scope = LexicalScope(step.scope.unit, step.scope, this, step.scope.owner)
            return self.evaluator.invoke(FunctionValue(step.function, scope), span, *(given or [this]))
        return self.evaluator.own_call(this, Invocation(span, [LibraryFunction(lambda _: None)], name=string(step)))

    def _lists(self, it: Invocation) -> bool:
        only, excepted = ([string(name) for name in items(it.named.get(key))] for key in ("only", "except"))
        return self.action.name not in excepted and (self.action.name in only or not only)

    def _holds(self, this: ObjectValue, it: Invocation) -> Test:
        def answers(key: str) -> list[Test]:
            return [self.evaluator.truth(self._run(this, each, it.span), it.span) for each in items(it.named.get(key))]

        return all_of((*answers("if"), *map(negated, answers("unless"))))

    def _change_policy(self, this: ObjectValue, it: Invocation) -> None:
        if block := self.evaluator.block_of(it):
            earlier = self.policies.get(it.name)
            self.policies[it.name] = earlier.copy() if earlier else RailsPolicy(self.app, TableValue(it.span))
            self._run(this, block, it.span, self.policies[it.name])
        elif it.get(0) is False:
            self.policies[it.name] = None

    def _view(self, name: str, layout: Value = None) -> list[str]:
        """The layout, if there is one, and then the template."""
        lineage = self.controller.type.lineage if self.controller else []
        paths = {path: name for name, path in self._controllers.items()}
        folders = [self.action.controller, *(paths[kind.span.path] for kind in lineage if kind.span.path in paths)]
        folders.append(f"devise/{self.action.controller.rpartition('/')[2]}")
        template = self._file([name] if "/" in name else [f"{folder}/{name}" for folder in folders])
        layout = self._layout if layout is None else layout
        is_method = isinstance(layout, Text) and self.controller and self.controller.type.find(layout.value)
        names = [layout.value] if isinstance(layout, Text) and not is_method else [*folders, "application"]
        around = [] if layout is False else self._file([f"layouts/{each}" for each in names])
        return [*around, *template] if template else []

    def _file(self, names: list[str]) -> list[str]:
        paths = (
            join(self.app.folder, f"app/views/{name.lstrip('/')}{ending}") for name in names for ending in _VIEW_ENDINGS
        )
        return [path for path in paths if path in self.project.files][:1]

    def _render(self, it: Invocation) -> None:
        name = it.get(0) or it.named.get("template") or it.named.get("action") or self.app.text(self.action.name)
        status = string(it.named.get("status"))
        if not it.named.keys().isdisjoint(_NOT_PAGES):
            self.exchange.end("data", it.span)
        elif status not in ("", "ok", "200"):
            self.exchange.end("redirect", it.span)
        else:
            layout = it.named.get("layout")
            self.evaluator.for_each_option(
                name, lambda one: self.exchange.end("page", it.span, files=self._view(string(one), layout))
            )

    def _respond_to(self, it: Invocation) -> None:
        self.evaluator.run_block(
            it,
            LibraryFunction(
                lambda call: self.evaluator.run_block(call) if call.name in ("html", "any", "all") else None
            ),
        )

    CALLS: ClassVar[CallTable[RailsControllers]] = expand_names(
        {
            "render": _render,
            "respond_to": _respond_to,
            "redirect_to redirect_back redirect_back_or_to": ending("redirect"),
            "head send_data send_file": ending("data"),
            "controller_path": lambda controllers, it: controllers.app.text(controllers.action.controller),
            "controller_name": lambda controllers, it: controllers.app.text(
                controllers.action.controller.rpartition("/")[2]
            ),
            "action_name": lambda controllers, it: controllers.app.text(controllers.action.name),
            "devise_controller?": lambda controllers, it: controllers.is_devise,
        },
        f"{SELF}.",
    )


def _calls_in(members: tuple[tree.Shape, ...]) -> list[tree.CallExpression]:
    found = []
    for call in (it for it in members if isinstance(it, tree.CallExpression)):
        name, last = getattr(call.callee, "name", ""), call.arguments[-1].value if call.arguments else None
        if (
            name == "included"
            and isinstance(last, tree.FunctionDefinition)
            and isinstance(last.body, tree.StatementBlock)
        ):
            found += _calls_in(last.body.items)
        elif name in _MACROS:
            found.append(call)
    return found
