"""This module turns a block's directives into the list of routes that Caddy makes of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from embedlint.core.records import record
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import ConfigError, Directive
from embedlint.hosting.common.shortlist import ANYTHING, Shortlist, glob_needles, regex_needles
from embedlint.hosting.servers.caddy.directive_order import Release, go_sorted, is_more_specific

BLOCKS = ("handle", "handle_path", "route")

NO_HANDLERS = ("tls", "log", "bind", "handle_errors")
_EXCLUSIVE = ("handle", "rewrite", "root")  # of each kind, only the first that matches runs

Tests = tuple[Directive, ...]  # of a matcher; all must hold


@record
class CaddyRule:
    directive: Directive  # without its matcher
    tests: Tests
    block: CaddyBlock | None = None

    @property
    def kind(self) -> str:
        return "handle" if self.directive.name == "handle_path" else self.directive.name

    @cached_property
    def paths(self) -> list[str]:
        return [word for test in self.tests if test.name == "path" for word in test.words]


@record
class Run:
    """A run holds neighbours with the same matcher, which is tested once for all of them."""

    rules: list[CaddyRule]
    group: str  # empty when it shuts out no other


class CaddyBlock:
    """This is a block's rules. Making one raises `ConfigError` for a matcher that is not defined."""

    def __init__(self, directive: Directive, order: Mapping[str, int], outer: Mapping[str, Tests]) -> None:
        self.directive, self._order = directive, order
        own = {child.name: _named_tests(child) for child in directive.children if child.name.startswith("@")}
        self.matchers = {**outer, **own} if own else outer
        self.rules: list[CaddyRule] = []
        self.gaps: list[Directive] = []
        self.openings: list[Directive] = []  # a variable alone on its line, where an installation may add directives
        for child in directive.children:
            if child.name in order:
                self.rules += self._rules(child)
            elif child.name == HOLE and not (child.arguments or child.block or child.gap):
                self.openings.append(child.unmodelled())
            elif child.name not in own and child.name not in NO_HANDLERS:
                self.gaps.append(child if child.gap else child.unmodelled())

    def inner(self, directive: Directive) -> CaddyBlock:
        return CaddyBlock(directive, self._order, self.matchers)

    def _rules(self, directive: Directive) -> Iterator[CaddyRule]:
        name, first, tests = directive.name, directive.first, Tests()
        is_target = name == "try_files" or (name in ("root", "rewrite") and len(directive.arguments) == 1)
        if not is_target and (first == "*" or first.startswith(("/", "@"))):
            if first.startswith("@") and first not in self.matchers:
                raise ConfigError(directive.span, f"the matcher `{first}` is not defined")
            inline = Directive("path", directive.arguments[:1], directive.span)
            tests = () if first == "*" else self.matchers.get(first, (inline,))
            directive = directive._replace(arguments=directive.arguments[1:])
        if name == "header" and directive.block:
            # The defaults of a block become a second directive.
            defaults = tuple(line for line in directive.block if line.name.startswith("?"))
            rest = tuple(line for line in directive.block if not line.name.startswith("?"))
            yield from (CaddyRule(directive._replace(block=part), tests) for part in (rest, defaults) if part)
        elif name == "try_files":
            yield CaddyRule(directive, (directive._replace(name="file"),))
        else:
            yield CaddyRule(directive, tests, self.inner(directive) if name in BLOCKS else None)

    @cached_property
    def runs(self) -> dict[Release, Shortlist[Run]]:
        """Return the rules in each release's order. Releases that agree on the order share one list."""
        orders = {release: self._sorted(release) for release in Release}
        lists = {rules: Shortlist(_runs(rules), _needles) for rules in set(orders.values())}
        return {release: lists[rules] for release, rules in orders.items()}

    def _sorted(self, release: Release) -> tuple[CaddyRule, ...]:
        def less(one: CaddyRule, other: CaddyRule) -> bool:
            if one.kind != other.kind:
                return self._order[one.kind] < self._order[other.kind]
            if one.kind == "vars" and release is Release.UNTIL_2_6:
                return _is_before(other, one, release)
            return _is_before(one, other, release) != (one.kind == "vars")

        return tuple(self.rules if self.directive.name == "route" else go_sorted(self.rules, less))

    def descendants(self) -> Iterator[CaddyRule]:
        for rule in self.rules:
            yield rule
            yield from rule.block.descendants() if rule.block else ()


def tests_in(directive: Directive) -> Tests:
    """Return the tests of `not` or a named matcher, which hold one on their own line or several in a block."""
    return (directive.inline,) if directive.arguments else directive.children


def _named_tests(definition: Directive) -> Tests:
    is_expression = len(definition.arguments) == 1 and not definition.first.isidentifier()
    return (definition._replace(name="expression"),) if is_expression else tests_in(definition)


def _runs(rules: Sequence[CaddyRule]) -> list[Run]:
    runs: list[Run] = []
    counts = Counter(rule.kind for rule in rules)
    for rule in rules:
        group = rule.kind if rule.kind in _EXCLUSIVE and (counts[rule.kind] > 1 or rule.kind == "rewrite") else ""
        if runs and runs[-1].group == group and _spelling(runs[-1].rules[0].tests) == _spelling(rule.tests):
            runs[-1].rules.append(rule)
        else:
            runs.append(Run([rule], group))
    return runs


def _is_before(one: CaddyRule, other: CaddyRule, release: Release) -> bool:
    if len(one.paths) == len(other.paths) == 1:
        return is_more_specific(one.paths[0], other.paths[0], release)
    return bool(one.tests) and not other.tests


def _spelling(tests: Tests) -> list[object]:
    return [(test.name, test.words, _spelling(test.children)) for test in sorted(tests, key=lambda test: test.name)]


def _needles(run: Run) -> Sequence[str]:
    rule = run.rules[0]
    if rule.paths and not any("//" in path for path in rule.paths):
        return [needle for path in rule.paths for needle in glob_needles(path)]
    patterns = [test.words[-1] for test in rule.tests if test.name == "path_regexp" and test.arguments]
    return regex_needles(patterns[0]) if patterns else ANYTHING
