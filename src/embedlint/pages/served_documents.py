"""This module determines what a served document holds once its scripts are read."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple, TypeVar

from embedlint import markup
from embedlint.browser.context import blank_context
from embedlint.browser.scripts import load_script
from embedlint.browser.window import ScriptLoad
from embedlint.core.content import Content, Frame, Handlers, ImportMap, Item, Script, Tool
from embedlint.core.digests import Digests, inline_digests_of
from embedlint.core.errors import Containment
from embedlint.core.source import Source, Span, Unchecked
from embedlint.core.urls import Url, parse_url
from embedlint.crawl.capture import BodySource, Observation, Subrequest
from embedlint.parsers.javascript import is_used
from embedlint.project.settings import Settings
from embedlint.scripts.bundles import summary_of
from embedlint.scripts.inline import read_served, skim_served

MAX_SCRIPT_DEPTH = 30  # scripts that load scripts
MAX_READINGS = 8  # of one script, each after different earlier scripts; then it is read on its own
MAX_BUNDLE_READINGS = 1

_Inline = TypeVar("_Inline", Script, ImportMap)


class ServedDocument(NamedTuple):
    content: Content
    requested: Collection[Url | None]  # the addresses of its frames and scripts
    unseen: frozenset[Frame | Script | Tool] = frozenset()  # see `Page.unseen`


class ServedReader:
    """The reader works through each script once, however many pages load it."""

    def __init__(self, settings: Settings, script_at: Callable[[Url], BodySource | None], deadline: float) -> None:
        self.settings = settings
        self.script_at = script_at
        self._deadline = deadline  # on the monotonic clock
        self._readings: dict[Hashable, dict[Hashable, Content]] = {}
        self._summary = cache(lambda code: summary_of(code.text, code.start == 0, settings.tool_wrappers))
        self._mentions = cache(lambda code, name: is_used(name, code.text))

    def document(
        self, source: Source, url: Url, observed: Sequence[Observation] | None, subrequests: Sequence[Subrequest]
    ) -> ServedDocument:
        """Read a document. `observed` is `None` if no browser ran it."""
        written = markup.read(source, templated=False)
        first_pass = _ScriptRunner(self, url, source)
        content = first_pass.fill(written)
        if observed is None and not subrequests:
            return ServedDocument(content, first_pass.requested)
        from embedlint.pages.observations import RuntimeEvidence, element_for

        evidence = RuntimeEvidence(content, observed, first_pass.base, first_pass.requested, self.settings)
        runner = _ScriptRunner(self, url, source, evidence.apply)
        content = runner.fill(written) + runner.fill(evidence.unplaced())
        for request in subrequests:
            if not is_among(request, runner.requested):
                content += runner.fill((element_for(request, source),))
        return ServedDocument(content, runner.requested, evidence.unseen(content))

    def is_bundle(self, code: Span) -> bool:
        return self._summary(code).is_bundle

    def script(self, code: Span, module: bool, earlier: Sequence[Span], base: Url) -> Content:
        identity = _identity(code)
        where = base.origin if isinstance(identity, Source) or "import" not in code.text else base
        readings = self._readings.setdefault((identity, module, where), {})
        earlier = self._sharing_globals(earlier, code)
        key = tuple(map(_identity, earlier))
        if key not in readings and len(readings) >= (MAX_BUNDLE_READINGS if self.is_bundle(code) else MAX_READINGS):
            earlier, key = (), ()
        if key not in readings:
            if time.monotonic() >= self._deadline:
                reason = "the time ran out before this script was read"
                return (Unchecked(code.path, None, reason, "raise --max-time", broken=True),)
            failures: list[str] = []
            with Containment(failures.append):
                readings[key] = self._read(code, module, earlier, base)
            readings.setdefault(key, tuple(Unchecked.at(code, cause, broken=True) for cause in failures))
        return readings[key]

    def _read(self, code: Span, module: bool, earlier: Sequence[Span], base: Url) -> Content:
        def imported(specifier: str) -> Source | None:
            url = parse_url(specifier, base)
            source = self.script_at(url) if url else None
            return source if source and self._may_help(source.whole, code) else None

        summary = self._summary(code)
        if summary.is_worth_running or earlier:
            return read_served(code, module, earlier, imported, self.settings)
        reason = "this large script makes frames or scripts, and their addresses are computed"
        notes = [Unchecked.at(code.source.span(at, at), reason) for at in summary.element_offsets[:1]]
        return (*skim_served(code, self.settings), *notes)

    def _may_help(self, helper: Span, code: Span) -> bool:
        """Return whether to follow code into another script. Only tools are worth following into a bundle."""
        return not self.is_bundle(helper) or self._summary(helper).has_tools or self._summary(code).has_tools

    def _sharing_globals(self, earlier: Sequence[Span], code: Span) -> list[Span]:
        """Leave out the scripts that declare nothing which the code names, such as each page's own data or chunks."""
        kept: list[Span] = []
        for script in (script for script in reversed(earlier) if self._may_help(script, code)):
            # A file that mentions the API may be its polyfill.
            is_polyfill = script.start == 0 and self._summary(script).has_tools and self._summary(code).has_tools
            if is_polyfill or any(self._uses_global_of(user, script) for user in (code, *kept)):
                kept.append(script)
        return kept[::-1]

    def _uses_global_of(self, code: Span, script: Span) -> bool:
        summary = self._summary(code)
        # A bundle uses every name of one or two letters for something of its own.
        names = (name for name in self._summary(script).declared if len(name) > 2 or not summary.is_bundle)
        if summary.is_worth_running:
            return any(self._mentions(code, name) for name in names)
        return not summary.element_words.isdisjoint(names)


class _ScriptRunner:
    """A runner goes through one document in order, and fills in what each of its scripts adds."""

    def __init__(
        self,
        reader: ServedReader,
        url: Url,
        source: Source | None,
        amend: Callable[[Span, Content, bool], Content] = lambda code, content, is_bundle: content,
    ) -> None:
        self.requested: set[Url | None] = set()
        self._reader = reader
        self._source = source
        self._amend = amend  # It is given a script's code, what reading found in it, and whether it is a bundle.
        # The context has no policy, so that a script which the page blocks is read too.
        self._context = blank_context(url)
        self._classic_scripts: list[Span] = []
        self._started: set[Source] = set()

    @property
    def base(self) -> Url:
        return self._context.base or self._context.url

    def fill(self, content: Content, via: tuple[ScriptLoad, ...] = ()) -> Content:
        return tuple(self._filled(content, via))

    def _filled(self, content: Content, via: tuple[ScriptLoad, ...]) -> Iterator[Item]:
        for item in content:
            if isinstance(item, Script) and len(via) >= MAX_SCRIPT_DEPTH:
                yield Unchecked.at(item.span, f"scripts load one another more than {MAX_SCRIPT_DEPTH} deep")
            elif isinstance(item, Script):
                yield self._run(item, via)
            elif isinstance(item, Handlers):
                yield Handlers(tuple(map(self._with_digests, item.scripts)))
            elif isinstance(item, Frame) and item.srcdoc:
                inner = _ScriptRunner(self._reader, self.base, None)
                yield replace(item, srcdoc=inner.fill(item.srcdoc, via))
                self.requested |= inner.requested
            elif isinstance(item, Frame):
                self.requested.add(parse_url(item.src.value, self.base) if item.src else None)
                yield item
            else:
                settled = self._with_digests(item) if isinstance(item, ImportMap) else item
                self._context = self._context.after(settled)
                yield settled

    def _with_digests(self, item: _Inline) -> _Inline:
        digests: Digests = ()
        if item.code and item.code.source is self._source and isinstance(self._source, BodySource):
            digests = self._source.inline_digests.get(item.code.start, ())
        return replace(item, digests=digests or inline_digests_of(item.code.text)) if item.code else item

    def _run(self, script: Script, via: tuple[ScriptLoad, ...]) -> Script:
        load = load_script(script, self._context, lambda url: None, via[-1] if via else None)
        code, base = script.code, self.base
        self.requested.add(load.url)
        if script.url is None:
            script = self._with_digests(script)
        else:
            source = self._reader.script_at(load.url) if load.url and load.url.known else None
            if source is None:
                return script
            script = replace(script, digests=source.digests)
            if source in self._started:
                return script
            self._started.add(source)
            code, base = source.whole, parse_url(source.path) or base
        if code is None:
            return script
        content = self._reader.script(code, script.module, self._classic_scripts, base)
        content = self._amend(code, content, self._reader.is_bundle(code))
        if not script.module:
            self._classic_scripts.append(code)
        return replace(script, content=self.fill(content, (*via, load))) if content else script


def is_among(request: Subrequest, requested: Collection[Url | None]) -> bool:
    """Return whether a request is one of those that a document makes. The browser may have upgraded it to https."""
    return not {parse_url(request.url), parse_url(request.url.replace("https:", "http:", 1))}.isdisjoint(requested)


def _identity(code: Span) -> Hashable:
    """Return a key under which a layout's inline script is the same script on every page."""
    return code.source if code.start == 0 else code.text
