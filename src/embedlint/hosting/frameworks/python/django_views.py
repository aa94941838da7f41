"""Run Django's class-based views."""

from __future__ import annotations

import re

from embedlint.hosting.frameworks.python.application import PythonApplication
from embedlint.hosting.frameworks.python.django_nonce import templates_by_name
from embedlint.hosting.frameworks.python.responses import ResponseObject, responses_in, template_names
from embedlint.interp.generic.languages.python import BASE
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import Invocation, LexicalScope, LibraryFunction, ObjectValue, Value

# Generic views that render a page, with the template that each uses unless it is told another.
_RENDERING = {
    "LoginView": "registration/login.html",
    "PasswordChangeView": "registration/password_change_form.html",
    "PasswordResetView": "registration/password_reset_form.html",
    "PasswordResetConfirmView": "registration/password_reset_confirm.html",
    "ListView": "{}_list.html",
    "DetailView": "{}_detail.html",
    "CreateView": "{}_form.html",
    "UpdateView": "{}_form.html",
    "DeleteView": "{}_confirm_delete.html",
    "TemplateView": "",
    "FormView": "",
}


def stock_page(app: PythonApplication, template: str, call: Invocation) -> ResponseObject:
    """Return a page whose template may be the library's own."""
    response = ResponseObject(app.exchange, call.span, True)
    response.templates = [template] if template in templates_by_name(app.project) else []
    return response


class ClassViewRun:
    """This runs a view for one request. The methods that its class inherits from Django lead to `_render`."""

    def __init__(self, app: PythonApplication, view: Invocation, call: Invocation) -> None:
        self.app, self.evaluator, self.kind, self.call = app, app.evaluator, view.receiver, call
        render = LibraryFunction(self._render)
        get = LibraryFunction(lambda _: self.evaluator.invoke_method(self.instance, "get", call.span, *call.arguments))
        base = app.holding(get=render, render_to_response=render, dispatch=get)
        entries = {"request": call.get(0), **view.named}
        self.instance: Value = base
        if isinstance(self.kind, Type):
            self.instance = ObjectValue(self.kind, call.span, {BASE: base}, self.evaluator.guards)
        self.instance.entries |= entries

    def result(self) -> Value:
        view = self.evaluator.member(self.instance, "dispatch", self.call.span)
        for ancestor in reversed(self.kind.lineage) if isinstance(self.kind, Type) else ():
            shape, unit = ancestor.parts[0]
            view = self.evaluator.decorated(view, shape.marks("method_decorator"), LexicalScope(unit))
        result = self.evaluator.apply(view, self.call)
        return result if responses_in(result) else self._render(self.call)

    def _attribute(self, name: str) -> list[str]:
        return template_names(self.evaluator.member(self.instance, name, self.call.span))

    def _render(self, call: Invocation) -> ResponseObject:
        kinds = [base.name.rpartition(".")[2] for base in self.evaluator.library_bases(self.kind)]
        default = next((_RENDERING[kind] for kind in kinds if kind in _RENDERING), None)
        response = stock_page(self.app, self._for_model(default or ""), self.call)
        if stated := self._attribute("template_name")[:1]:
            response.templates = stated
        is_page = stated[0].endswith((".html", ".htm", ".jinja", ".j2")) if stated else default is not None
        response.is_page = is_page or None
        return response

    def _for_model(self, template: str) -> str:
        """Fill in a default template's name. The model is taken as it is written, since its module is not run."""
        if "{}" not in template or not isinstance(self.kind, Type):
            return template
        if suffixes := self._attribute("template_name_suffix"):
            template = "{}" + suffixes[0] + ".html"
        written = "".join(found.shape.span.text for found in self.kind.find("model")[:1])
        folder = self.kind.unit.path.removesuffix("/__init__.py").partition("/views")[0]
        return template.replace("{}", f"{folder.rpartition('/')[2]}/{re.split(r'[ .=]', written)[-1].lower()}")
