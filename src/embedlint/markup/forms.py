"""This module reads form controls, and forms that declare a tool."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from embedlint.core.content import Api, Field, MisplacedTool, Tool
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Fields, Items, Text, Unknown, Value

CONTROLS = frozenset({"input", "select", "textarea"})
# The password fields of component libraries, such as Mantine, Ant Design, PrimeVue and Carbon.
PASSWORD_COMPONENT = r"Password(?:Input|Field)|Input\.?Password|[a-z]{1,3}-(?:input-)?password"

_NO_FORMS = CONTROLS | {
    "a",
    "article",
    "button",
    "dialog",
    "div",
    "fieldset",
    "label",
    "main",
    "nav",
    "search",
    "section",
    "span",
}
_NO_PARAMETER = frozenset({"hidden", "submit", "reset", "button", "image", "file"})
_JSON_TYPES = {"number": "number", "range": "number", "checkbox": "boolean"}
_FIXED_FORMAT = frozenset({"radio", "date", "time", "datetime-local", "month", "week", "color"})
# A submit button, or a component, slot or template expression that may render one.
_MAY_SUBMIT = r"""(?x) (?i: <button\b(?![^<>]*\btype\s*=\s*["']?(?:button|reset)\b) | \b(?:submit|image)\b )
    | <(?:[A-Z]|\w+[-:.]|slot\b|[%?]) | [{@] | \bth: | \bv-html\b"""
_CARD_NAME = r"(?:^|[\W_])(?:(?:credit[_-]?)?card[_-]?(?:number|num|no|cv[vc])|cc[_-]?num(?:ber)?|cv[vc]2?)\]?$"


class AnyElement(ABC):
    """This is an element of a template, of JSX or of a string."""

    tag: str
    span: Span

    @abstractmethod
    def written(self, name: str) -> Text | None:
        """Return an attribute that is written out, with a `HOLE` for each part that a program fills in."""

    @abstractmethod
    def may_add(self, name: str) -> bool:
        """Return whether a spread, or an expression that stands among the attributes, could write this one."""

    def get(self, name: str) -> Text | None:
        """Return an attribute, or `None` when it is surely absent."""
        return self.written(name) or (Text(HOLE, self.span) if self.may_add(name) else None)

    def lower(self, name: str) -> str:
        """Return the keyword that an attribute holds, in lower case, or an empty string."""
        value = self.written(name)
        return value.value.strip().lower() if value else ""


def secret_of(kind: str, autocomplete: str, name: str) -> str | None:
    """Return whether a control takes a "password" or "card" details, by its attributes in lower case."""
    if kind in _NO_PARAMETER or kind in ("checkbox", "radio"):
        return None
    if re.search(r"\bcc-(?:number|csc|exp)", autocomplete) or re.search(_CARD_NAME, name):
        return "card"
    # `new-password` alone proves nothing: people use it to switch off autofill.
    return "password" if kind == "password" or "current-password" in autocomplete else None


def field_of_control(element: AnyElement) -> Field:
    named = (element.written(attribute) for attribute in ("name", "formcontrolname", "asp-for", "id"))
    name = next((text.shown for text in named if text), "")
    kind = element.written("type")
    # A "show password" switch computes the type, and Razor takes it from the model.
    toggled = kind and not kind.known and re.search(r"""["']password["']""", kind.span.text)
    modelled = not kind and element.lower("asp-for").endswith("password")
    is_component = not kind and re.fullmatch(PASSWORD_COMPONENT, element.tag)
    written = "password" if toggled or modelled or is_component else element.lower("type")
    return Field(element.span, name, secret_of(written, element.lower("autocomplete"), name.lower()))


def form_tool(form: AnyElement, name: Text, controls: Sequence[AnyElement], conditional: bool) -> Tool:
    parameters = [(control, field_of_control(control)) for control in controls if _is_parameter(control)]
    properties = Fields({field.name: _schema(control) for control, field in parameters if field.name}, form.span)
    definition: dict[str, Value] = {
        "name": name,
        "inputSchema": Fields({"type": Text("object", form.span), "properties": properties}, form.span),
    }
    if description := form.get("tooldescription"):
        definition["description"] = description
    autosubmit = form.written("toolautosubmit")
    return Tool(
        form.span,
        Api.FORM,
        Fields(definition, form.span),
        conditional=conditional,
        autosubmit=form.span.narrow("toolautosubmit") if autosubmit and autosubmit.known else None,
        fields=tuple(field for _, field in parameters),
        lacks_submit=form.get("toolautosubmit") is None and _lacks_submit_button(form.span),
        unfillable=None if form.get("novalidate") else next(_unfillable(controls), None),
    )


def _lacks_submit_button(start_tag: Span) -> bool:
    """Return whether a form is plain markup with no submit button, so that nothing else could supply one."""
    text = start_tag.source.text
    end = re.compile(r"(?i)</form\b").search(text, start_tag.start)
    if not end or not start_tag.text.startswith("<form") or re.search(r"\sform\s*=", text):
        return False
    return not re.search(_MAY_SUBMIT, text[start_tag.start : end.start()])


def _unfillable(controls: Sequence[AnyElement]) -> Iterator[Span]:
    """Yield the required controls that start empty and have no name by which an agent could fill them."""
    for control in filter(_is_parameter, controls):
        required = control.written("required")
        is_empty = control.tag == "input" and control.get("value") is None and control.get("checked") is None
        if required and required.known and is_empty and control.get("name") is None:
            yield control.span


def misplaced_tool(element: AnyElement) -> MisplacedTool | None:
    """Return the `toolname` of an element that is no form.

    A component or a custom element may hand the attribute on to a form.
    """
    name = element.written("toolname")
    return MisplacedTool(element.span, element.tag, name) if name and element.tag in _NO_FORMS else None


def _is_parameter(control: AnyElement) -> bool:
    disabled = control.written("disabled")
    return control.lower("type") not in _NO_PARAMETER and not (disabled and disabled.known)


def _schema(control: AnyElement) -> Fields:
    kind, span = control.lower("type"), control.span
    schema: dict[str, Value] = {"type": Text(_JSON_TYPES.get(kind, "string"), span)}
    for key, attribute in (("description", "toolparamdescription"), ("maxLength", "maxlength"), ("pattern", "pattern")):
        if value := control.get(attribute):
            schema[key] = value
    if control.tag == "select":
        schema["enum"] = Items((), span, complete=False)
    elif kind in _FIXED_FORMAT:
        schema["pattern"] = Unknown(span)
    return Fields(schema, span)
