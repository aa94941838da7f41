"""Built-in functions, and those of the standard library that configuration is written with."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from embedlint.core.values import HOLE, Text
from embedlint.interp.environment import Environment
from embedlint.interp.python.methods import copied, update
from embedlint.interp.python.objects import (
    UNKNOWN,
    Arguments,
    DictValue,
    Guards,
    ListValue,
    Maybe,
    ModelledObject,
    PythonInstance,
    Value,
    all_of,
    any_of,
    as_value,
    certain_part,
    either,
    items_of,
    string_of,
    text,
    truth,
)
from embedlint.interp.regex import PatternError, compile_pattern

_READS_ENVIRONMENT = ("os.getenv", "os.environ.get", "decouple.config", "environ.Env()", "environ.Env().str")


def library(environment: Environment, guards: Callable[[], Guards]) -> dict[str, Value]:
    """Return the functions by dotted name. `guards` gives the conditions that hold at the time of a call."""

    def variable(call: Arguments) -> Value:
        """Read a variable. If it is not given, it may have any value, or the call's default."""
        cast = call.named.get("cast")
        if cast is not None:
            return flag(call) if getattr(cast, "name", "") == "bool" else UNKNOWN
        value = environment.variable(string_of(call.get(0)), call.span)
        default = call.get(1, "default")
        if value == HOLE:
            return either([UNKNOWN, default]) if isinstance(default, Text) else UNKNOWN
        return Text(value, call.span)

    def flag(call: Arguments) -> Value:
        value = environment.variable(string_of(call.get(0)), call.span)
        return UNKNOWN if value == HOLE else value.lower() in ("true", "on", "yes", "y", "1")

    def sequence(call: Arguments) -> Value:
        source = call.get(0, default=ListValue())
        return source if isinstance(source, ModelledObject) else ListValue(items_of(source), guards())

    def mapping(call: Arguments) -> Value:
        source = call.get(0)
        return source if isinstance(source, ModelledObject) else update(DictValue(call.span, guards()), call, guards())

    return {
        **dict.fromkeys(_READS_ENVIRONMENT, variable),
        "environ.Env().bool": flag,
        **dict.fromkeys(("list", "tuple", "set", "frozenset"), sequence),
        **dict.fromkeys(("dict", "collections.OrderedDict", "types.MappingProxyType"), mapping),
        **dict.fromkeys(("copy.copy", "copy.deepcopy"), lambda call: _deep_copy(call.get(0), guards())),
        **dict.fromkeys(("os.path.join", "pathlib.Path"), _path),
        **dict.fromkeys(("textwrap.dedent", "django.utils.translation.gettext_lazy"), lambda call: call.get(0)),
        **{f"re.{method}": partial(_match, method) for method in ("match", "fullmatch", "search")},
        "re.compile": _compile,
        "typing.cast": lambda call: call.get(1),
        "str": lambda call: call.get(0) if isinstance(call.get(0), Text) else Text(string_of(call.get(0)), call.span),
        "bool": lambda call: as_value(truth(call.get(0))),
        "any": lambda call: as_value(any_of(_truths(call))),
        "all": lambda call: as_value(all_of(_truths(call))),
        "len": _length,
        "sorted": _sorted,
        "isinstance": _isinstance,
    }


def _truths(call: Arguments) -> list[bool | None]:
    return [truth(item) for item in items_of(call.get(0))]


def _length(call: Arguments) -> Value:
    items = items_of(call.get(0))
    return UNKNOWN if any(isinstance(item, Maybe) for item in items) else len(items)


def _sorted(call: Arguments) -> Value:
    def name(item: Value) -> str:
        inner = certain_part(item)
        return string_of(inner[0] if isinstance(inner, ListValue) and inner else inner)

    return UNKNOWN if call.named else ListValue(sorted(items_of(call.get(0)), key=name))


def _isinstance(call: Arguments) -> Value:
    """Answer only whether something is a string, which is how a policy's builder separates one source from a list."""
    is_plain = isinstance(call.get(0), Text | ListValue | DictValue)
    return isinstance(call.get(0), Text) if is_plain and call.span.text.rstrip(") ").endswith(" str") else UNKNOWN


def _deep_copy(value: Value, guards: Guards) -> Value:
    if isinstance(value, DictValue):
        copy = copied(value, guards)
        copy.update({key: ListValue(item, guards) for key, item in value.items() if isinstance(item, ListValue)})
        return copy
    return ListValue(value, guards) if isinstance(value, ListValue) else value


def _path(call: Arguments) -> Text:
    return text("/".join(map(string_of, call.positional)), call.span)


def _compile(call: Arguments) -> Value:
    def method(name: str, later: Arguments) -> Value:
        return _match(name, Arguments(later.span, [call.get(0), later.get(0), *call.positional[1:]], call.named))

    return PythonInstance(**{name: partial(method, name) for name in ("match", "fullmatch", "search")})


def _match(method: str, call: Arguments) -> Value:
    pattern, subject, flags = string_of(call.get(0)), string_of(call.get(1)), call.get(2, "flags")
    ignores_case = getattr(flags, "name", "") in ("re.I", "re.IGNORECASE")
    if HOLE in pattern + subject or (flags and not ignores_case):
        return UNKNOWN
    try:
        compiled = compile_pattern(pattern, ignores_case)
        found = compiled.fullmatch(subject) if method == "fullmatch" else compiled.search(subject)
    except PatternError:
        return UNKNOWN
    return PythonInstance() if found and (method == "search" or found.start() == 0) else None
