"""Find the code that names a policy header and that no request was seen to run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial

from embedlint.core.headers import ANY_HEADER, POLICY_HEADERS, Header
from embedlint.core.records import record
from embedlint.core.source import Source, Span
from embedlint.hosting.frameworks.base.exchange import FollowedExchange
from embedlint.hosting.frameworks.header_writes import UNREACHED, HeaderWrite, possible_writes, stray_writes
from embedlint.hosting.scan.sources import is_for_pages
from embedlint.interp.generic.symbols import Declared
from embedlint.interp.generic.values import FunctionValue, Invocation, LexicalScope, ObjectValue
from embedlint.parsers.shapes.tree import CONSTRUCTOR, ClassDefinition, FunctionDefinition, Variable
from embedlint.parsers.shapes.unit import Unit

MAX_HOPS = 4  # from a declaration to the code that uses it
MAX_MENTIONS = 30
LONG_FILE = 20_000  # characters
# A header's name as a whole string, or before the colon of a whole line.
NAMES_A_HEADER = re.compile(rf"""(?i)(?<=["'`])({"|".join(POLICY_HEADERS)})(?=["'`]|\s*:)""")
_ABOUT_HEADERS = re.compile(r"(?i)polic[yi]|csp|frame.?options|headers\w*\(")
_IMPORT = re.compile(r"\s*(?:import|using|use|require\w*|namespace|package)\b")
_HEADER_WORDS = (b"-Policy", b"-policy", b"-POLICY", b"-Options", b"-options", b"-OPTIONS", b"-Cluster", b"-Trial")
_READS = re.compile(r"(?i)(?:\b(?:get|contains|has|assert|equals|trygetvalue)\w*\(|==|\bcase|http-equiv=)\s*.$")


@record
class CodeSigns:
    """A framework's relevant code is recognised by these words, without running it."""

    # A file with one of these words, or with a header's name, is followed to its end. They mark routes and middleware.
    words: tuple[bytes, ...] = ()
    library_calls: re.Pattern[str] | None = None  # calls that set policy headers without naming them
    library_words: tuple[bytes, ...] = ()  # a file with such a call holds one of these
    callbacks: tuple[str, ...] = ()  # methods that the framework calls, such as a middleware's


class Coverage:
    """Coverage records which of the project's code has to do with policy headers."""

    def __init__(
        self, exchange: FollowedExchange, signs: CodeSigns, registers_itself: Callable[[Declared], bool]
    ) -> None:
        self.exchange, self.evaluator, self.signs = exchange, exchange.evaluator, signs
        self.symbols, self.project = self.evaluator.symbols, self.evaluator.project
        self.registers_itself = registers_itself
        self._relevant_units: dict[Unit, bool] = {}

    def is_relevant(self, unit: Unit, function: FunctionDefinition | None = None) -> bool:
        """Return whether code is followed to its end. During a request, a long file is judged function by function."""
        if unit not in self._relevant_units:
            self._relevant_units[unit] = unit.path in self.sources or self.project.mentions(
                unit.path, *self.signs.words
            )
            if unit.fault:
                self.project.note(unit.fault)
        is_long = len(unit.source.text) > LONG_FILE
        if self._relevant_units[unit] and is_long and function and function.name and self.exchange.path:
            text = function.span.text
            return bool(_ABOUT_HEADERS.search(text)) or any(word.decode() in text for word in self.signs.words)
        return self._relevant_units[unit]

    @cached_property
    def sources(self) -> dict[str, None]:
        """Return the files that may set a policy header."""
        paths = self.symbols.paths_mentioning(*_HEADER_WORDS, *self.signs.library_words)
        return dict.fromkeys(path for path in paths if any(self._signs_in(self.project.read(path))))

    def _signs_in(self, source: Source) -> Iterator[tuple[Span, str]]:
        for found in NAMES_A_HEADER.finditer(source.text):
            yield source.span(*found.span()), found[0].lower()
        for found in self.signs.library_calls.finditer(source.text) if self.signs.library_calls else ():
            yield source.span(*found.span()), ANY_HEADER

    @cached_property
    def places(self) -> list[tuple[Span, str]]:
        """Return each place in those files that may set a header, with the header's key."""
        signs = (sign for path in self.sources for sign in self._signs_in(self.project.read(path)))
        return [(span, key) for span, key in signs if not self.symbols.unit(span.path).is_in_comment(span.start)]

    def has_seen_every_write(self) -> bool:
        """Return whether each place has written a value that stands right there, so no request can show another."""
        calls = {header.span for header in self.exchange.written if is_inside(header.value.span, header.span)}
        return all(any(is_inside(span, call) for call in calls) for span, _ in self.places)


def unreached_places(coverage: Coverage) -> list[tuple[Span, str]]:
    """Return the places whose writes no request ran. They may still run, in a way that is not modelled."""
    return [(span, key) for span, key in coverage.places if _is_unreached_write(coverage, span, key)]


def writes_when_run_alone(coverage: Coverage, span: Span, key: str) -> Iterator[HeaderWrite]:
    headers = [header for header in _written_alone(coverage, span) if key in (header.key, ANY_HEADER)]
    # A name in a file that was seen to write that header, and that writes nothing more, is taken for a label.
    written = coverage.exchange.written
    headers = headers or [header for header in written if header.key == key and header.span.path == span.path]
    for header in filter(is_for_pages, headers):
        yield from stray_writes(header, UNREACHED, span)
    if not headers:
        yield from possible_writes(span, UNREACHED, POLICY_HEADERS if key == ANY_HEADER else [key])


def _is_unreached_write(coverage: Coverage, span: Span, key: str) -> bool:
    if key != ANY_HEADER and any(is_inside(span, text) for text in coverage.evaluator.texts):
        if not any(is_inside(span, name) for name in coverage.exchange.used_names):
            return _is_write(span)
        if not isinstance(declared_at(coverage, span).shape, Variable):
            return False
    return _is_write(span) and _may_run_unseen(coverage, span, 0)


def is_inside(inner: Span, outer: Span) -> bool:
    return outer.source is inner.source and outer.start <= inner.start and inner.end <= outer.end


def _is_write(span: Span) -> bool:
    """Return false where a header's name is plainly only read or compared."""
    return not _READS.search(span.source.text[max(0, span.start - 40) : span.start])


def declared_at(coverage: Coverage, span: Span) -> Declared:
    """Return the innermost declaration. Outside any, a nameless function stands for the file."""
    unit = coverage.symbols.unit(span.path)
    around = [(holder, shape) for holder, shape in unit.declarations if is_inside(span, shape.span)]
    if not around:
        return Declared(FunctionDefinition(unit.body.span, read_body=lambda: unit.body), unit)
    return coverage.symbols.with_owner(*around[-1], unit)


def has_run(coverage: Coverage, span: Span) -> bool | None:
    """Return whether some code has run, or `None` if it is in a branch that was ruled out."""
    evaluator = coverage.evaluator
    functions = (declared_at(coverage, span).shape.span, *evaluator.closures)
    regions: dict[Span, bool | None] = {body: body in evaluator.ran for body in functions if is_inside(span, body)}
    regions |= {branch: None for branch, ran in evaluator.branches_taken.items() if not ran and is_inside(span, branch)}
    innermost = min(regions, key=lambda region: region.end - region.start)
    return regions[innermost] and not any(is_inside(span, region) for region in evaluator.cut_short)


def _may_run_unseen(coverage: Coverage, span: Span, hops: int) -> bool:
    if has_run(coverage, span) is not False:
        return False
    declared = declared_at(coverage, span)
    if not isinstance(declared.shape, Variable):
        return declared.shape.span in coverage.evaluator.ran or _is_used(coverage, declared, hops)
    uses = _mentions(coverage, declared.shape.name, declared.shape.span)
    return hops < MAX_HOPS and any(_is_write(use) and _may_run_unseen(coverage, use, hops + 1) for use in uses)


def _is_used(coverage: Coverage, declared: Declared, hops: int) -> bool:
    """Return whether anything that runs names a declaration. Nothing names a middleware that is not installed."""
    shape, _, owner = declared
    if not shape.name or hops >= MAX_HOPS or coverage.registers_itself(declared):
        return True
    name, own = shape.name, shape.span
    if owner and not isinstance(shape, ClassDefinition):
        is_overriding = owner.external_bases and "private" not in shape.modifiers
        if is_overriding or shape.annotations or name in (*coverage.signs.callbacks, CONSTRUCTOR):
            name, own = owner.name, owner.span
    for use in _mentions(coverage, name.rpartition(".")[2], own):
        was_run, user = has_run(coverage, use), declared_at(coverage, use)
        is_own = name != shape.name and user.owner is owner
        is_definition = user.shape.name == name and user.shape.span.line == use.line
        if was_run is not None and not (is_own or is_definition) and (was_run or _is_used(coverage, user, hops + 1)):
            return True
    return False


def _mentions(coverage: Coverage, name: str, own: Span) -> Iterator[Span]:
    pattern = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    for path in coverage.symbols.paths_mentioning(name.encode())[:MAX_MENTIONS]:
        unit = coverage.symbols.unit(path)
        for found in pattern.finditer(unit.source.text):
            span = unit.source.span(*found.span())
            is_import = _IMPORT.match(unit.source.line_span(span.line).text)
            if not (is_import or unit.is_in_comment(span.start) or is_inside(span, own)):
                yield span


def _written_alone(coverage: Coverage, span: Span) -> list[Header]:
    """Return what some code writes when it, and each function that it makes, is called with nothing known."""
    declared = declared_at(coverage, span)
    uses = [span] if not isinstance(declared.shape, Variable) else _mentions(coverage, declared.shape.name, span)
    earlier, coverage.exchange.written = coverage.exchange.written, {}

    def run(found: Declared) -> None:
        made: list[FunctionValue] = []
        coverage.evaluator.created_closures = made
        this = found.owner and ObjectValue(found.owner, span, is_open=True)
        if found.owner and found.owner.find(CONSTRUCTOR):
            this = coverage.evaluator.instantiate(found.owner, Invocation(span))
        if isinstance(found.shape, FunctionDefinition):
            made.append(FunctionValue(found.shape, LexicalScope(found.unit, None, this, found.owner)))
        for closure in made:
            if len(made) < 100:
                coverage.evaluator.run(closure, Invocation(span))

    for found in [declared_at(coverage, use) for use in uses]:
        coverage.exchange.attempt(partial(run, found))
    headers = list(coverage.exchange.written)
    coverage.exchange.written = earlier | coverage.exchange.written
    coverage.evaluator.created_closures = None
    return headers
