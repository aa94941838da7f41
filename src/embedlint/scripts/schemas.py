"""This module converts Zod schemas to the JSON Schema that a library hands to the browser."""

from __future__ import annotations

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Scalar, Text, Unknown
from embedlint.interp.js.choices import is_opaque
from embedlint.interp.js.members import entries_of, is_complete
from embedlint.interp.js.objects import Arr, External, Obj, Val, open_object
from embedlint.interp.js.program import Evaluator

_TYPES = {"string": "string", "number": "number", "int": "integer", "boolean": "boolean", "array": "array"}
_OBJECTS = ("object", "strictObject", "looseObject")
_FORMATS = {"email": "email", "url": "uri", "uuid": "uuid", "date": "date", "time": "time", "datetime": "date-time"}
# Methods that change nothing which a rule looks at.
_NEUTRAL = frozenset(
    [
        "optional",
        "nullable",
        "nullish",
        "default",
        "min",
        "nonempty",
        "trim",
        "toLowerCase",
        "toUpperCase",
        "positive",
        "nonnegative",
        "negative",
        "int",
        "gt",
        "gte",
        "lt",
        "lte",
        "finite",
        "refine",
        "superRefine",
        "transform",
        "readonly",
        "partial",
        "required",
        "strip",
    ]
)


def is_zod(value: Val) -> bool:
    return isinstance(value, External) and "zod" in value.package


def json_schema(machine: Evaluator, schema: Val, span: Span) -> Val:
    """Return the JSON Schema of a Zod schema or an object of them. JSON Schema itself is left as it is."""
    if isinstance(schema, Obj) and any(map(is_zod, schema.props.values())):
        return Obj(span, _object(machine, schema, span))
    return _converted(machine, schema, span) if is_zod(schema) else schema


def _converted(machine: Evaluator, schema: Val, span: Span) -> Val:
    machine.spend(1)
    steps: list[tuple[str, list[Val]]] = []
    link = schema if isinstance(schema, External) and is_zod(schema) else None
    while link:
        if link.path[-1:] == ("()",) and link.path[1:]:
            steps.insert(0, (link.path[-2], [*link.args, Unknown(link.span)]))
        link = link.parent
    if not steps or not isinstance(schema, External):
        return Unknown(span)
    span, (kind, (first, *_)) = schema.span, steps[0]
    props: dict[str, Val]
    if kind in _OBJECTS:
        props = _object(machine, first, span)
    elif kind in ("enum", "nativeEnum", "literal"):
        props = {"enum": first if isinstance(first, Arr) else Unknown(span)}
    elif kind in _TYPES or kind in _FORMATS:
        props = {"type": Text(_TYPES.get(kind, "string"), span)}
    else:
        props = {HOLE: Unknown(span)}
    for name, args in steps:
        _apply(machine, props, name, args[0], span, name == kind)
    return Obj(span, props)


def _apply(machine: Evaluator, props: dict[str, Val], name: str, given: Val, span: Span, is_first: bool) -> None:
    if name == "describe":
        props["description"] = given
    elif name == "meta" and isinstance(given, Obj):
        props.update(given.props)
    elif name in ("max", "length"):
        props["maxLength"] = given
    elif name in ("regex", "startsWith", "endsWith"):
        props["pattern"] = Unknown(span)
    elif name in _FORMATS:
        props["format"] = Text(_FORMATS[name], span)
    elif name in ("passthrough", "loose", "looseObject", "strict"):
        props["additionalProperties"] = Scalar(name != "strict", span)
    elif name == "array" and is_first:
        props["items"] = _converted(machine, given, span)
    elif name == "extend" and isinstance(known := props.get("properties"), Obj):
        props["properties"] = Obj(span, {**known.props, **_properties(machine, given, span).props})
    elif name not in _NEUTRAL and not is_first:
        kept = {key: props[key] for key in props.keys() & {"description"}}
        props.clear()
        props.update({**kept, HOLE: Unknown(span)})


def _object(machine: Evaluator, shape: Val, span: Span) -> dict[str, Val]:
    """Return the schema of an object. Zod strips undeclared fields before the handler sees them."""
    return {
        "type": Text("object", span),
        "properties": _properties(machine, shape, span),
        "additionalProperties": Scalar(False, span),
    }


def _properties(machine: Evaluator, shape: Val, span: Span) -> Obj:
    if is_opaque(shape) or not isinstance(shape, Obj):
        return open_object(span)
    converted = {name: _converted(machine, value, span) for name, value in entries_of(shape)}
    return Obj(span, converted) if is_complete(shape) else open_object(span, converted)
