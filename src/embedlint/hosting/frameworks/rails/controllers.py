"""Follow a request through a controller: its filters, its action, and the view with its layout."""

from __future__ import annotations

import re
from functools import cached_property, partial

from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.base.application import FrameworkPart
from embedlint.hosting.frameworks.base.response_calls import ending
from embedlint.hosting.frameworks.base.routes import is_selected
from embedlint.hosting.frameworks.rails.policies import (
    CSP_SETTING,
    PERMISSIONS_SETTING,
    REPORT_ONLY_SETTING,
    RailsPolicies,
)
from embedlint.hosting.frameworks.rails.routes import RailsAction
from embedlint.interp.conditions import Test, all_of, negated
from embedlint.interp.generic.languages.ruby import RubyEvaluator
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

_POLICY_MACROS = (CSP_SETTING, PERMISSIONS_SETTING, REPORT_ONLY_SETTING)
_FILTER_MACRO = re.compile(r"(?:prepend_|append_|skip_)?(?:before|around|after)_(?:action|filter)")
# A file with one of these may change a policy without naming its header.
POLICY_WORDS = (b"security_policy", b"permissions_policy", b"secure_headers", b"opt_out_of_", b"x_frame_options")
_NOT_PAGES = ("json", "plain", "xml", "js", "body", "partial", "turbo_stream", "file")
_VIEW_ENDINGS = (".html.erb", ".html.haml", ".html.slim", ".erb", ".haml", ".slim", ".html")


class RailsControllers(FrameworkPart[RubyEvaluator]):
    """This part runs a controller's filters and action, and finds its view."""

    def __init__(self, policies: RailsPolicies) -> None:
        super().__init__(policies.app)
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
        parts = [(ancestor, *part) for ancestor in reversed(kind.lineage) for part in ancestor.parts]
        with self.evaluator.isolated():
            for owner, part, unit in parts:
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
        macros = [(this, macro) for this, macro in macros if self._lists(macro)]
        self._layout = next((macro.get(0) for _, macro in reversed(macros) if macro.name == "layout"), None)
        self._filters(macros, ("before", "around"))
        count = len(self.exchange.endings)
        if own and own.find(action.name):
            self.evaluator.invoke_method(self.controller, action.name, span)
        if not any(ending.test is True for ending in self.exchange.endings[count:]):
            if files := self._view(action.name):
                self.exchange.end("page", span, files=files)
            elif action.gem or (is_devise and action.name in ("new", "edit", "show")):
                self.exchange.end("page", span)
        self._filters(macros[::-1], ("after",))

    def _filters(self, macros: list[tuple[ObjectValue, Invocation]], stages: tuple[str, ...]) -> None:
        skips = [macro for _, macro in macros if macro.name.startswith("skip_")]
        for this, macro in macros:
            if macro.name in _POLICY_MACROS and "before" in stages:
                self.evaluator.branch(self._holds(this, macro), partial(self._change_policy, this, macro))
            elif not macro.name.startswith("skip_") and any(stage in macro.name for stage in stages):
                for step in filter(partial(self._may_write, this), macro.arguments):
                    skipped = (self._holds(this, skip) for skip in skips if string(step) in map(string, skip.arguments))
                    test = all_of((self._holds(this, macro), *map(negated, skipped)))
                    self.evaluator.branch(test, partial(self._run, this, step, macro.span))

    def _may_write(self, this: ObjectValue, step: Value) -> bool:
        """Return whether a filter may write a header. The others mostly load records or turn visitors away."""
        if isinstance(step, FunctionValue):
            return self._is_about_headers(step.function.span)
        return any(self._is_about_headers(method.shape.span) for method in this.find(string(step)))

    def _is_about_headers(self, span: Span) -> bool:
        is_in_source = span.path in self.coverage.sources or self.project.mentions(span.path, *POLICY_WORDS)
        return is_in_source or "header" in span.text

    def _run(self, this: ObjectValue, step: Value, span: Span, *given: Value) -> Value:
        if isinstance(step, FunctionValue):
            scope = LexicalScope(step.scope.unit, step.scope, this, step.scope.owner)
            return self.evaluator.invoke(FunctionValue(step.function, scope), span, *(given or [this]))
        return self.evaluator.own_call(this, Invocation(span, [LibraryFunction(lambda _: None)], name=string(step)))

    def _lists(self, call: Invocation) -> bool:
        return is_selected(self.action.name, call.named.get("only"), call.named.get("except"))

    def _holds(self, this: ObjectValue, call: Invocation) -> Test:
        def answers(key: str) -> list[Test]:
            results = (self._run(this, condition, call.span) for condition in items(call.named.get(key)))
            return [self.evaluator.truth(result, call.span) for result in results]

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
        return self.app.first_file(f"app/views/{name}{ending}" for name in names for ending in _VIEW_ENDINGS)

    def _render(self, call: Invocation) -> None:
        name = call.get(0) or call.named.get("template") or call.named.get("action") or self.app.text(self.action.name)
        status = string(call.named.get("status"))
        if not call.named.keys().isdisjoint(_NOT_PAGES):
            self.exchange.end("data", call.span)
        elif status not in ("", "ok", "200"):
            self.exchange.end("redirect", call.span)
        else:
            self.evaluator.for_each_option(name, partial(self._show, call))

    def _show(self, call: Invocation, name: Value) -> None:
        self.exchange.end("page", call.span, files=self._view(string(name), call.named.get("layout")))

    def _respond_to(self, responder: Invocation) -> None:
        def for_format(call: Invocation) -> Value:
            return self.evaluator.run_block(call) if call.name in ("html", "any", "all") else None

        self.evaluator.run_block(responder, LibraryFunction(for_format))

    CALLS = {
        "self.render": _render,
        "self.respond_to": _respond_to,
        "self.redirect_to self.redirect_back self.redirect_back_or_to": ending("redirect"),
        "self.head self.send_data self.send_file": ending("data"),
        "self.controller_path": lambda self, _: self.app.text(self.action.controller),
        "self.controller_name": lambda self, _: self.app.text(self.action.controller.rpartition("/")[2]),
        "self.action_name": lambda self, _: self.app.text(self.action.name),
        "self.devise_controller?": lambda self, _: self.is_devise,
    }


def _calls_in(members: tuple[tree.Shape, ...]) -> list[tree.CallExpression]:
    found = []
    for call in (member for member in members if isinstance(member, tree.CallExpression)):
        name, last = getattr(call.callee, "name", ""), call.arguments[-1].value if call.arguments else None
        if name == "included" and isinstance(last, tree.FunctionDefinition):
            found += _calls_in(getattr(last.body, "items", ()))
        elif name in ("layout", *_POLICY_MACROS) or _FILTER_MACRO.fullmatch(name):
            found.append(call)
    return found
