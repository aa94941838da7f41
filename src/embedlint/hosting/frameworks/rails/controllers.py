"""A request's way through a controller: its filters, its action, and the view with its layout."""

from __future__ import annotations

from functools import cached_property, partial
from typing import ClassVar

from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkApplication, FrameworkPart
from embedlint.hosting.frameworks.base.response_calls import ending
from embedlint.hosting.frameworks.rails.policies import (
    CSP_SETTING,
    PERMISSIONS_SETTING,
    REPORT_ONLY_SETTING,
    RailsPolicies,
)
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
    Value,
    items,
    string,
)
from embedlint.parsers.shapes import tree
from embedlint.project.paths import join

_STAGES = ("before", "around", "after")
_POLICY_MACROS = (CSP_SETTING, PERMISSIONS_SETTING, REPORT_ONLY_SETTING)
_MACROS = (
    *(
        f"{how}{stage}_{word}"
        for how in ("", "prepend_", "append_", "skip_")
        for stage in _STAGES
        for word in ("action", "filter")
    ),
    "layout",
    *_POLICY_MACROS,
)
# A file with one of these may change a policy without naming its header.
POLICY_WORDS = (b"security_policy", b"permissions_policy", b"secure_headers", b"opt_out_of_", b"x_frame_options")
_NOT_PAGES = ("json", "plain", "xml", "js", "body", "partial", "turbo_stream", "file")
_VIEW_ENDINGS = (".html.erb", ".html.haml", ".html.slim", ".erb", ".haml", ".slim", ".html")


class RailsControllers(FrameworkPart[RubyEvaluator]):
    """The part that runs a controller's filters and action, and finds its view."""

    def __init__(self, app: FrameworkApplication[RubyEvaluator], policies: RailsPolicies) -> None:
        super().__init__(app)
        self.policies = policies
        # These describe the request that is being followed.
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
        """Return the calls in the bodies of a class, of its parents and of its concerns, in their order."""
        found = []
        with self.evaluator.isolated():
            for owner, part, unit in (
                (ancestor, *part) for ancestor in reversed(kind.lineage) for part in ancestor.parts
            ):
                self.evaluator.ran.add(part.span)
                for call in _calls_in(part.members):
                    macro = self.evaluator.invocation(call.span, call.arguments, LexicalScope(unit, owner=owner))
                    macro.name = getattr(call.callee, "name", "")
                    found.append(macro)
        return found

    def dispatch(self, action: RailsAction, span: Span) -> None:
        """Devise's controllers, like most that a gem supplies, inherit from the application's."""
        own = self.class_of(action.controller)
        is_devise = action.gem == "devise" or action.controller.startswith("devise/")
        is_devise |= own is not None and "Devise" in own.span.text.partition("\n")[0]
        self.is_devise = is_devise or (HOLE in self.exchange.path and self.evaluator.external("", span))
        kinds = [kind for kind in (self.class_of("application") if is_devise or action.inherits else None, own) if kind]
        self.action, self.controller = action, ObjectValue(kinds[-1], span) if kinds else None
        macros = [(ObjectValue(kind, span), macro) for kind in kinds for macro in self._macros(kind)]
        self._layout = next(
            (macro.get(0) for _, macro in reversed(macros) if macro.name == "layout" and self._lists(macro)), None
        )
        self._filters(macros, ("before", "around"))
        count = len(self.exchange.endings)
        if own and own.find(action.name):
            self.evaluator.invoke_method(self.controller, action.name, span)
        if not any(ending.test is True for ending in self.exchange.endings[count:]):
            if files := self._view(action.name):
                self.exchange.end("page", span, files=files)
            elif is_devise or action.gem:
                self.exchange.end("page", span)
        self._filters(macros[::-1], ("after",))

    def _filters(self, macros: list[tuple[ObjectValue, Invocation]], stages: tuple[str, ...]) -> None:
        skips = [macro for _, macro in macros if macro.name.startswith("skip_") and self._lists(macro)]
        for this, macro in ((this, macro) for this, macro in macros if self._lists(macro)):
            if macro.name in _POLICY_MACROS and "before" in stages:
                self.evaluator.branch(self._holds(this, macro), partial(self._change_policy, this, macro))
            elif not macro.name.startswith("skip_") and any(stage in macro.name for stage in stages):
                for step in filter(partial(self._may_write, this), macro.arguments):
                    skipped = (self._holds(this, skip) for skip in skips if string(step) in map(string, skip.arguments))
                    test = all_of((self._holds(this, macro), *map(negated, skipped)))
                    self.evaluator.branch(test, partial(self._run, this, step, macro.span))

    def _may_write(self, this: ObjectValue, step: Value) -> bool:
        """Return whether a filter may write a header. The others mostly load records or turn visitors away."""
        spans = (
            [step.function.span]
            if isinstance(step, FunctionValue)
            else [method.shape.span for method in this.type.find(string(step))]
        )
        return any(self._is_about_headers(span) for span in spans)

    def _is_about_headers(self, span: Span) -> bool:
        is_in_source = span.path in self.coverage.sources or self.project.mentions(span.path, *POLICY_WORDS)
        return is_in_source or "header" in span.text

    def _run(self, this: ObjectValue, step: Value, span: Span, *given: Value) -> Value:
        if isinstance(step, FunctionValue):
            scope = LexicalScope(step.scope.unit, step.scope, this, step.scope.owner)
            return self.evaluator.invoke(FunctionValue(step.function, scope), span, *(given or [this]))
        return self.evaluator.own_call(this, Invocation(span, [LibraryFunction(lambda _: None)], name=string(step)))

    def _lists(self, call: Invocation) -> bool:
        only, excepted = ([string(name) for name in items(call.named.get(key))] for key in ("only", "except"))
        return self.action.name not in excepted and (self.action.name in only or not only)

    def _holds(self, this: ObjectValue, call: Invocation) -> Test:
        def answers(key: str) -> list[Test]:
            return [
                self.evaluator.truth(self._run(this, condition, call.span), call.span)
                for condition in items(call.named.get(key))
            ]

        return all_of((*answers("if"), *map(negated, answers("unless"))))

    def _change_policy(self, this: ObjectValue, macro: Invocation) -> None:
        if macro.name == REPORT_ONLY_SETTING:
            self.policies.set(macro.name, macro.get(0) if macro.arguments else True)
        elif macro.get(0) is False:
            self.policies.set(macro.name, None)
        elif block := self.evaluator.block_of(macro):
            changed = self.policies.copy_of(macro.name, macro.span)
            self._run(this, block, macro.span, changed)
            self.policies.set(macro.name, changed)

    def _view(self, name: str, layout: Value = None) -> list[str]:
        """Return the layout, if there is one, and then the template."""
        lineage = self.controller.type.lineage if self.controller else []
        paths = {path: name for name, path in self._controllers.items()}
        folders = [self.action.controller, *(paths[kind.span.path] for kind in lineage if kind.span.path in paths)]
        folders.append(f"devise/{self.action.controller.rpartition('/')[2]}")
        template = self._file([name] if "/" in name else [f"{folder}/{name}" for folder in folders])
        layout = self._layout if layout is None else layout
        is_method = isinstance(layout, Text) and self.controller and self.controller.type.find(layout.value)
        names = [layout.value] if isinstance(layout, Text) and not is_method else [*folders, "application"]
        around = [] if layout is False else self._file([f"layouts/{layout_name}" for layout_name in names])
        return [*around, *template] if template else []

    def _file(self, names: list[str]) -> list[str]:
        paths = (
            join(self.app.folder, f"app/views/{name.lstrip('/')}{ending}") for name in names for ending in _VIEW_ENDINGS
        )
        return [path for path in paths if path in self.project.files][:1]

    def _render(self, call: Invocation) -> None:
        name = call.get(0) or call.named.get("template") or call.named.get("action") or self.app.text(self.action.name)
        status = string(call.named.get("status"))
        if not call.named.keys().isdisjoint(_NOT_PAGES):
            self.exchange.end("data", call.span)
        elif status not in ("", "ok", "200"):
            self.exchange.end("redirect", call.span)
        else:
            layout = call.named.get("layout")
            self.evaluator.for_each_option(
                name, lambda one: self.exchange.end("page", call.span, files=self._view(string(one), layout))
            )

    def _respond_to(self, responder: Invocation) -> None:
        self.evaluator.run_block(
            responder,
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
            "controller_path": lambda controllers, call: controllers.app.text(controllers.action.controller),
            "controller_name": lambda controllers, call: controllers.app.text(
                controllers.action.controller.rpartition("/")[2]
            ),
            "action_name": lambda controllers, call: controllers.app.text(controllers.action.name),
            "devise_controller?": lambda controllers, call: controllers.is_devise,
        },
        f"{SELF}.",
    )


def _calls_in(members: tuple[tree.Shape, ...]) -> list[tree.CallExpression]:
    found = []
    for call in (member for member in members if isinstance(member, tree.CallExpression)):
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
