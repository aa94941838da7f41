"""Django's class-based views."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from embedlint.hosting.frameworks.python.response_makers import template_names
from embedlint.hosting.frameworks.python.response_object import ResponseObject, responses_in
from embedlint.hosting.frameworks.python.web_interpreter import WebInterpreter
from embedlint.interp.python.interpreter import definer
from embedlint.interp.python.objects import (
    Arguments,
    ExternalObject,
    ListValue,
    PythonClass,
    PythonFunction,
    PythonInstance,
    Value,
    certain_part,
    unwrap,
)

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


def stock_page(python: WebInterpreter, template: str, call: Arguments) -> ResponseObject:
    """Return a page whose template may be the library's own."""
    response = python.new_response(call.span, True)
    response.templates = [template] if template in python.template_names else []
    return response


def run_class_view(python: WebInterpreter, view: ExternalObject, call: Arguments) -> Value:
    """Run a class-based view. `view` is what `as_view()` returned."""
    options = dict(view.call.named) if view.call else {}
    of = named if isinstance(named := options.pop("", None), PythonClass) else None
    lineage = python.lineage(of) if of else [view.parent.parent] if view.parent else []
    instance = PythonInstance(of, python.guards, **{"request": call.get(0), **options})
    instance.outside = outside = ExternalObject("django.views.View()")

    def render(inner: Arguments) -> ResponseObject:
        stated = template_names(python.attribute(instance, "template_name") if of else options.get("template_name"))
        kinds = [base.last_name for base in lineage if isinstance(base, ExternalObject)]
        default = next((_RENDERING[kind] for kind in kinds if kind in _RENDERING), None)
        response = stock_page(python, _for_model(default or "", python, instance), call)
        response.templates = stated[:1] or response.templates
        response.is_page = (
            stated[0].endswith((".html", ".htm", ".jinja", ".j2")) if stated else default is not None
        ) or None
        return response

    def get(inner: Arguments) -> Value:
        return _call_member(python, instance, "get", call, render)

    outside.attributes |= {"get": render, "render_to_response": render, "dispatch": get}
    result = _call_member(python, instance, "dispatch", call, get, _class_decorators(python, lineage))
    return result if responses_in(result) else render(call)


def _call_member(
    python: WebInterpreter,
    instance: PythonInstance,
    name: str,
    call: Arguments,
    inherited: Value,
    outer: Iterable[Value] = (),
) -> Value:
    """Call a view's method, inside the decorators that `method_decorator` puts on it."""
    holder = definer(python.lineage(instance.of), name)
    method = python.attribute(instance, name) if holder else None
    own = unwrap(certain_part((holder.members or {})[name]))[1] if holder else []
    view = method if isinstance(method, PythonFunction) else inherited
    for decorator in (*own, *outer):
        if isinstance(decorator, ExternalObject) and decorator.last_name == "method_decorator()" and decorator.call:
            given = decorator.call.get(0, "decorator")
            for value in reversed(given) if isinstance(given, ListValue) else [given]:
                view = python.decorate(value, view, decorator.call.span)
    return python.call(view, call)


def _class_decorators(python: WebInterpreter, lineage: Sequence[Value]) -> list[Value]:
    return [
        python.evaluate(node, base.scope)
        for base in reversed(lineage)
        if isinstance(base, PythonClass)
        for node in reversed(base.node.decorator_list)
        if "method_decorator" in base.scope.module.span(node).text
    ]


def _for_model(template: str, python: WebInterpreter, instance: PythonInstance) -> str:
    if "{}" not in template:
        return template
    if suffixes := template_names(python.attribute(instance, "template_name_suffix")):
        template = "{}" + suffixes[0] + ".html"
    name = python.member_source(instance.of, "model").rpartition(".")[2].lower()
    app = instance.of.scope.module.path.removesuffix("/__init__.py").partition("/views")[0] if instance.of else ""
    return template.replace("{}", f"{app.rpartition('/')[2]}/{name}")
