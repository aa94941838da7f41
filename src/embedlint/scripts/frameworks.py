"""This module stands in for React, Vue, Nuxt, Svelte and Angular, as far as values and elements pass through them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from embedlint.core.content import Api
from embedlint.core.urls import is_remote
from embedlint.core.values import Scalar, Text, Unknown
from embedlint.data.libraries import ArgumentShape
from embedlint.interp.js.choices import either, is_nullish
from embedlint.interp.js.coercion import known, truth
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.members import iterate
from embedlint.interp.js.objects import ABSENT, Arr, Closure, Element, External, More, Obj, Val, open_object, options_of
from embedlint.markup.forms import misplaced_tool
from embedlint.parsers.templates.languages import TAG_PROPERTIES
from embedlint.scripts.elements import Attributes, record_element, record_html
from embedlint.scripts.explorer import Explorer
from embedlint.scripts.schemas import is_zod, json_schema
from embedlint.scripts.state import addresses_set_by_setter
from embedlint.scripts.syntax.places import is_in_noscript
from embedlint.scripts.webmcp import library_export, register

_SCRIPT_COMPONENTS = ("next/script", "gatsby")
_KEEPS_REFS = r"\(\) ?=> ?\{(?:\s*+[\w$]++\.current ?= ?[\w$.]++[;,]?)+\s*\}"
_COMPILED_CALL = r"(?:\(0, ?)?[\w$.]*?(?:jsxs?|jsxDEV|createElement|\b[\w$]{1,2})\)?\("
# Each with the properties that make it worth a look.
_COMPILED_TAGS = {
    "iframe": ("src", "allow"),
    "script": ("src", "dangerouslySetInnerHTML"),
    "form": ("toolname",),
    **dict.fromkeys(("input", "select", "textarea"), ("name",)),
}


class Ref(Obj):
    """This is a Vue ref, which a template reads without `.value`."""


def jsx_element(explorer: Explorer, element: Element) -> None:
    tag, name, machine = element.tag, element.name, explorer.machine
    if explorer.is_muted:
        return
    export = library_export(tag, name)
    if isinstance(tag, External) and tag.package in _SCRIPT_COMPONENTS and tag.path in ((), ("Script",)):
        is_early = getattr(element.props.get("strategy"), "value", "") == "beforeInteractive"
        record_element(explorer, "script", element, explorer.trail(), deferred=not is_early)
        return
    if isinstance(tag, Closure) and explorer.wants(tag.scope.code, tag.node):
        made = machine.call(tag, [element], element.span)
        if tag.is_class and isinstance(made, Obj):
            machine.write(made, "props", element)
            machine.call(machine.get(made, "render", element.span), [], element.span, made)
    elif export and export.shape is ArgumentShape.COMPONENT:
        register(explorer, element.span, Api.LIBRARY, open_object(element.span, element.props), ABSENT)
    elif misplaced := misplaced_tool(Attributes(name, element)) if "toolname" in element.props else None:
        explorer.record(misplaced, explorer.trail())
    elif "toolname" in element.props or (export and export.shape is ArgumentShape.FORM) or name.endswith(".form"):
        name = "form"
    elif _renders_frame(element):
        name, element.props = "iframe", {**_fixed_attributes(tag), **element.props}
        if "url" in element.props:
            element.props.setdefault("src", element.props["url"])
    if not (name == "iframe" and _is_without_scripts(explorer, element)):
        record_element(explorer, name, element, explorer.trail())
    if name != "script" and "dangerouslySetInnerHTML" in element.props:
        record_html(explorer, machine.get(element.props["dangerouslySetInnerHTML"], "__html", element.span))


def _is_without_scripts(explorer: Explorer, element: Element) -> bool:
    source = element.span.source
    if "<noscript" not in source.text:
        return False
    code = explorer.machine.files.code(source)
    return is_in_noscript(code, element.span.start - code.offset)


def _renders_frame(element: Element) -> bool:
    """Return whether a component whose code is not run is an `iframe`, by its making or by its properties."""
    if element.name[:1].islower() and "." not in element.name:
        return False
    named = (option for name in TAG_PROPERTIES for option in options_of(element.props.get(name, ABSENT)))
    if any(map(_is_made_of_frame, (*options_of(element.tag), *named))) or element.name.endswith(".iframe"):
        return True
    is_from_package = isinstance(element.tag, External) and "iframe" in element.tag.package
    has_frame_properties = "allow" in element.props and not isinstance(element.tag, Closure)
    return (is_from_package or has_frame_properties) and not element.props.keys().isdisjoint(("src", "url"))


def _is_made_of_frame(value: Val) -> bool:
    """Return whether a value is "iframe", or what a library made of it: `styled.iframe`, `styled(Frame)`."""
    if not isinstance(value, External):
        return known(value) == "iframe"
    steps = _steps_to(value)
    return "iframe" in value.path or any(_is_made_of_frame(given) for step in steps for given in step.args[:1])


def _fixed_attributes(component: Val) -> dict[str, Val]:
    """Return what `styled.iframe.attrs({…})` gives every element."""
    calls = (step for step in _steps_to(component) if step.path[-2:] == ("attrs", "()"))
    return {
        name: value
        for step in calls
        for given in step.args
        if isinstance(given, Obj)
        for name, value in given.props.items()
    }


def _steps_to(value: Val | None) -> Iterator[External]:
    while isinstance(value, External):
        yield value
        value = value.parent


def call(explorer: Explorer, call: Call) -> Val | None:
    callee = call.callee
    if not isinstance(callee, External) or "()" in callee.path:
        return None
    name = callee.path[-1] if callee.path else call.name
    if name in ("toJSONSchema", "zodToJsonSchema") and is_zod(call.arg(0)):
        return json_schema(explorer.machine, call.arg(0), call.span)
    answer = _FUNCTIONS.get(".".join(callee.path) if name == "by" else name)
    return answer(explorer, call) if answer else None


def compiled_element(explorer: Explorer, call: Call) -> Val | None:
    """Record `jsx("iframe", props)`, `createElement` and `h`, known by their arguments since a bundler renames them."""
    tag, props = call.args[:2] if len(call.args) > 1 else (ABSENT, ABSENT)
    if not (isinstance(tag, Text) and tag.value in _COMPILED_TAGS and isinstance(props, Obj)):
        return None
    if props.props.keys().isdisjoint(_COMPILED_TAGS[tag.value]) or not re.match(_COMPILED_CALL, call.span.text):
        return None
    element = Element(call.span, props.props)
    element.name = tag.value
    if call.args[2:] and "children" not in element.props:
        element.props["children"] = Arr(call.span, call.args[2:])
    record_element(explorer, tag.value, element, explorer.trail())
    return element


def _first(explorer: Explorer, call: Call) -> Val:
    return call.arg(0)


def _result(explorer: Explorer, call: Call) -> Val:
    given = call.arg(0)
    return call.machine.call(given, [], call.span) if isinstance(given, Closure) else given


def _initial(call: Call) -> Val:
    """Return the first value of some state. An empty start says only that the real value comes later."""
    given = call.arg(0)
    is_empty = is_nullish(given) or getattr(given, "value", None) in ("", False) or getattr(given, "props", None) == {}
    return Unknown(call.span) if is_empty else given


def _unwrapped(explorer: Explorer, call: Call) -> Val:
    given = call.arg(0)
    return call.machine.get(given, "value", call.span) if isinstance(given, Ref) else _result(explorer, call)


def _effect(explorer: Explorer, call: Call) -> Val | None:
    """Run at once an effect that only keeps a ref up to date, so that later effects find the value."""
    effect = call.arg(0)
    if isinstance(effect, Closure) and re.fullmatch(_KEEPS_REFS, effect.span.text):
        call.machine.call(effect, [], call.span)
    return None


def _glob(explorer: Explorer, call: Call) -> Val | None:
    """Return the modules of Vite's `import.meta.glob`."""
    machine, span = explorer.machine, call.span
    specifiers = machine.files.matching(call.string(0) or "", span.source)
    if specifiers is None or not span.text.startswith("import.meta"):
        return None
    is_eager, picked = (
        call.args[1:] and truth(machine.get(call.arg(1), "eager", span)),
        machine.get(call.arg(1), "import", span),
    )

    def load(specifier: str, _: Call) -> Val:
        module = machine.load(specifier, span)
        return machine.get(module, picked.value, span) if isinstance(picked, Text) else module

    return Obj(
        span, {option: load(option, call) if is_eager else Native(span, partial(load, option)) for option in specifiers}
    )


def _state(explorer: Explorer, call: Call) -> Val:
    first = _result(explorer, call) if isinstance(call.arg(0), Closure) else _initial(call)
    code = explorer.code if explorer.code.holds(call.span) else explorer.surroundings.files.code(call.span.source)
    later = addresses_set_by_setter(code, call.span, explorer.surroundings.files)
    is_empty = is_nullish(call.arg(0)) or known(call.arg(0)) == ""
    value = either(Scalar(None, call.span) if later and is_empty else first, *(later or [Unknown(call.span)]))
    return call.machine.array(call.span, [value, Unknown(call.span)])


def _injected(explorer: Explorer, call: Call) -> Val | None:
    service = call.arg(0)
    if not (isinstance(service, Closure) and service.is_class):
        return None
    if "ɵinstance" not in service.props:
        service.props["ɵinstance"] = Unknown(call.span)  # what a cycle sees
        with explorer.muted():
            service.props["ɵinstance"] = call.machine.call(service, [More(call.span)], call.span, new=True)
    return service.props["ɵinstance"]


def head_scripts(explorer: Explorer, literal: Obj | Arr) -> None:
    """Record the scripts that are data in `useHead` and in Nuxt, TanStack, Docusaurus, Starlight and VitePress."""
    machine, span, props = explorer.machine, literal.span, literal.props
    entries: list[Val] = []
    if isinstance(literal, Arr):
        if (
            literal.items[1:]
            and known(literal.items[0]) == "script"
            and isinstance(attributes := literal.items[1], Obj)
        ):
            entries = [Obj(span, {**attributes.props, "children": [*literal.items, ABSENT][2]})]
    elif known(props.get("tag", props.get("tagName", ABSENT))) == "script":
        given = props.get("attrs", props.get("attributes"))
        code = props.get("content", props.get("innerHTML", ABSENT))
        entries = [Obj(span, {**(given.props if isinstance(given, Obj) else {}), "children": code})]
    else:
        lists = [
            option
            for key in ("script", "scripts")
            for option in options_of(props.get(key, ABSENT))
            if isinstance(option, Arr)
        ]
        entries = [entry for listed in lists for entry in iterate(machine, listed, span)]
    for script in (option for entry in entries for option in options_of(entry)):
        if isinstance(script, Text) and is_remote(script.value) and ".config." in span.path:
            record_element(explorer, "script", Obj(script.span, {"src": script}), explorer.trail())
        elif isinstance(script, Obj):
            record_element(explorer, "script", script, explorer.trail())


def _use_script(explorer: Explorer, call: Call) -> Val | None:
    given = call.arg(0)
    script = given if isinstance(given, Obj) else Obj(call.span, {"src": given})
    record_element(explorer, "script", script, explorer.trail(), deferred=True)
    return None


def _template(explorer: Explorer, call: Call) -> Val | None:
    given = call.arg(0)
    record_html(explorer, given.props.get("template", ABSENT) if isinstance(given, Obj) else given)
    return None


def _query(explorer: Explorer, call: Call) -> Val:
    return call.machine.taint.source("query", call.span)


def _route(explorer: Explorer, call: Call) -> Val:
    return open_object(call.span, dict.fromkeys(("query", "search", "hash"), _query(explorer, call)))


def _getter(explorer: Explorer, call: Call) -> Val:
    return Native(call.span, lambda later: either(Unknown(later.span), _initial(call)))


_FUNCTIONS: dict[str, Callable[[Explorer, Call], Val | None]] = {
    **dict.fromkeys(("useCallback", "useEffectEvent", "memo", "forwardRef", "observer"), _first),
    **dict.fromkeys(("markRaw", "readonly", "reactive", "$derived"), _first),
    **dict.fromkeys(("useMemo", "$derived.by"), _result),
    **dict.fromkeys(("unref", "toValue"), _unwrapped),
    **dict.fromkeys(("useRoute", "useRouter", "useLocation"), _route),
    **dict.fromkeys(("Component", "html"), _template),
    **dict.fromkeys(
        ("ref", "shallowRef"), lambda _, call: Ref(call.span, {"value": _initial(call)}, call.machine.branch)
    ),
    "computed": lambda explorer, call: Ref(call.span, {"value": _result(explorer, call)}),
    "useRef": lambda _, call: call.machine.object(call.span, {"current": _initial(call)}),
    "$state": lambda _, call: _initial(call),
    **dict.fromkeys(("useEffect", "useLayoutEffect"), _effect),
    "useState": _state,
    "glob": _glob,
    "signal": _getter,
    "inject": _injected,
    "useSearchParams": _query,
    "useScript": _use_script,
}
