"""This module evaluates the expressions in a Vue, Svelte or Astro component's markup, with its script's variables."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from embedlint.core.source import Span
from embedlint.core.values import Items, Scalar, Unknown, Value
from embedlint.interp.js.choices import either, is_nullish
from embedlint.interp.js.members import iterate
from embedlint.interp.js.objects import Arr, Scope, Val, options_of
from embedlint.parsers.javascript import Code, parts, unwrapped
from embedlint.scripts.explorer import SPARE_STEPS
from embedlint.scripts.frameworks import Ref
from embedlint.scripts.run import Reading
from embedlint.scripts.state import addresses_assigned_to
from embedlint.scripts.surroundings import Surroundings

# What the markup binds or assigns, what the script assigns through `.value`, and Svelte's properties.
_CHANGED = r"""(?x) (?: v-model[\w:.]*=["'] | bind:\w+=\{ | bind: | export\s+let\s+ ) ([\w$]+)
    | (?: ["{(] | => ) \s* ([\w$]+) \s*=[^=>] | (?<![\w$]) ([\w$]++)\.value\s*=[^=]"""
_ITEM = r"(?P<item>[\w$]+|\{[^{}]*\})"
_LOOPS = (
    rf"""v-for="\(?\s*{_ITEM}[^"]*?\s(?:in|of)\s+(?P<list>[^"]+)(?=")""",
    rf"\{{#each\s+(?P<list>[^{{}}]+?)\s+as\s+{_ITEM}",
    rf"\{{\s*(?P<list>[\w$.]+)\.map\(\s*\(?\s*{_ITEM}",
)
_LOOP_REACH = 3_000  # characters
_COSTLY = ("call_expression", "new_expression", "array", "object", "member_expression")


class _Glance(Reading):
    """This reading works out a variable of the component only when an expression asks for it."""

    def defers(self, code: Code, node: Node) -> bool:
        is_costly = unwrapped(node).type in _COSTLY
        return (is_costly and not self.machine.running) or super().defers(code, node)

    def effort(self, code: Code, node: Node) -> int | None:
        return super().effort(code, node) if self.machine.running else SPARE_STEPS + len(code.written(node))


class Bindings:
    def __init__(self, code: Code, surroundings: Surroundings) -> None:
        self._reading = _Glance(code, surroundings)
        self._changed = {"".join(names) for names in re.findall(_CHANGED, code.source.text)}
        with self._reading.muted():
            self._scope = self._reading.machine.script(code).scope

    def value(self, expression: Span) -> Value:
        """Return the value of an expression. Several that it may have come as `Items`."""
        machine, scope = self._reading.machine, self._scope
        if scope is None:
            return Unknown(expression)
        with self._reading.muted(), machine.isolation():
            options = [option for option in self._options(expression, scope) if not is_nullish(option)]
            values = tuple(machine.value(option, expression) for option in options or [Scalar(None, expression)])
        return values[0] if len(values) == 1 else Items(values, expression)

    def _options(self, expression: Span, scope: Scope) -> Iterator[Val]:
        """Yield each value that an expression has in some round of the loop around it."""
        machine = self._reading.machine
        loop = _loop_around(expression)
        if loop is None:
            # A component of Vue's options API keeps its state on `this`, and not in a variable.
            is_state = expression.text.isidentifier() and expression.text not in scope.props
            later = addresses_assigned_to(self._reading.code, expression.text, machine.files) if is_state else []
            yield from later or options_of(self._evaluate(expression, scope))
            if re.fullmatch(r"[\w$]+(?:\.[\w$]+)+", expression.text):
                yield from addresses_assigned_to(self._reading.code, expression.text, machine.files)
            return
        pattern, listed = (expression.source.span(*loop.span(name)) for name in ("item", "list"))
        # The closure is written so that the expression keeps its place in the file.
        head = f"(({pattern.text})=>("
        code = Code(expression.source, f"{head}{expression.text}))", expression.start - len(head), "typescript")
        items = self._evaluate(listed, scope)
        for item in iterate(machine, items, listed) if isinstance(items, Arr) else [Unknown(listed)]:
            yield from options_of(machine.run(self._run(code, scope), [item], expression))

    def _evaluate(self, expression: Span, scope: Scope) -> Val:
        return self._run(Code(expression.source, f"({expression.text})", expression.start - 1, "typescript"), scope)

    def _run(self, code: Code, scope: Scope) -> Val:
        machine, span = self._reading.machine, code.span(code.root)
        if code.root.has_error:
            return Unknown(span)
        for name in scope.props.keys() & re.findall(r"[\w$]+", code.text):
            machine.write(scope, name, machine.guarded(span, partial(self._as_seen, name, span)))
        return machine.expression(parts(parts(code.root)[0])[0], code, scope)

    def _as_seen(self, name: str, span: Span) -> Val:
        assert self._scope
        if name in self._changed:
            later = addresses_assigned_to(self._reading.code, name, self._reading.surroundings.files)
            is_bound = re.search(
                rf"""(?:v-model[\w:.]*=["']|bind:\w+=\{{|export\s+let\s+){re.escape(name)}\b""", span.source.text
            )
            return either(Scalar(None, span), *later) if later and not is_bound else Unknown(span)
        value = self._reading.machine.get(self._scope, name, span)
        return value.props["value"] if isinstance(value, Ref) else value


def _loop_around(expression: Span) -> re.Match[str] | None:
    """Return the nearest loop before an expression whose variable it uses."""
    names = set(re.findall(r"(?<![\w$.])[\w$]+", expression.text))
    text, start = expression.source.text, max(0, expression.start - _LOOP_REACH)
    loops = [loop for pattern in _LOOPS for loop in re.compile(pattern).finditer(text, start, expression.start)]
    own = [loop for loop in loops if names.intersection(re.findall(r"[\w$]+", loop["item"]))]
    return max(own, key=lambda loop: loop.start(), default=None)
