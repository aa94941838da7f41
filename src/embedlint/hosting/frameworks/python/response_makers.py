"""The libraries' functions and classes that make a response."""

from __future__ import annotations

from collections.abc import Callable

from embedlint.core.values import HOLE, Text
from embedlint.hosting.frameworks.python.response_object import ResponseObject
from embedlint.hosting.frameworks.python.web_interpreter import WebInterpreter
from embedlint.interp.python.objects import Arguments, ListValue, Native, Value, options_of, string_of, truth


def finished(
    python: WebInterpreter, response: ResponseObject, status: Value, headers: Value, call: Arguments
) -> ResponseObject:
    if isinstance(status, int) and status >= 300:
        response.is_page = False
    if headers is not None:
        response.write_all(headers, call.span, python.guards)
    return response


def _with_options(python: WebInterpreter, response: ResponseObject, call: Arguments) -> ResponseObject:
    kinds = [call.named.get(name) for name in ("content_type", "mimetype", "media_type")]
    if any(isinstance(kind, Text) and "html" not in kind.value for kind in kinds):
        response.is_page = False
    return finished(
        python, response, call.named.get("status", call.named.get("status_code")), call.named.get("headers"), call
    )


def template_names(value: Value) -> list[str]:
    options = [item for option in options_of(value) for item in (option if isinstance(option, ListValue) else [option])]
    return [option.value for option in options if isinstance(option, Text) and option.known]


def renders(python: WebInterpreter, *positions: int) -> Native:
    """Model a function that takes a template's name, at one of these positions or by keyword."""

    def render(call: Arguments) -> ResponseObject:
        named = [call.named.get(name) for name in ("template_name", "template", "name", "template_name_or_list")]
        given = (*(call.get(position) for position in positions), *named)
        response = python.new_response(call.span, True)
        response.templates = next(filter(None, map(template_names, given)), [])
        if response.templates and response.templates[0].endswith(
            (".txt", ".xml", ".json", ".js", ".css", ".csv", ".svg")
        ):
            response.is_page = False
        return _with_options(python, response, call)

    return render


def wraps_body(python: WebInterpreter, is_html: bool | None = None) -> Callable[[Arguments], ResponseObject]:
    """Model a response class whose first argument is the body."""

    def make(call: Arguments) -> ResponseObject:
        body = call.get(0, "content")
        has_markup = "<" in string_of(body) or (is_html and truth(body) is not False)
        is_page = True if has_markup else False if body is None or (isinstance(body, Text) and body.known) else None
        return _with_options(
            python, body if isinstance(body, ResponseObject) else python.new_response(call.span, is_page), call
        )

    return make


def sends_file(python: WebInterpreter) -> Native:
    def send(call: Arguments) -> ResponseObject:
        name = "/".join(map(string_of, call.positional or [call.get(None, "path")])).rpartition(HOLE)[2]
        response = python.new_response(call.span, name.endswith((".html", ".htm")) or (None if not name else False))
        response.templates = [name.lstrip("/")] if response.is_page else []
        return _with_options(python, response, call)

    return send


def sends_no_page(python: WebInterpreter) -> Native:
    return lambda call: _with_options(python, python.new_response(call.span, False), call)


def named(modules: str, names: str, native: Native) -> dict[str, Native]:
    """Return a table that lists one model under each of the names in each of the modules."""
    return {f"{module}.{name}": native for module in modules.split() for name in names.split()}
