"""This module models mod_rewrite, in a virtual host and in a folder."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.source import Span, Unchecked
from embedlint.core.values import HOLE, shown
from embedlint.hosting.common.directives import Directive, bounded
from embedlint.hosting.common.request import Stop, encoded, number
from embedlint.hosting.common.trace import Captures, Undecidable
from embedlint.hosting.servers.apache.expressions import ApacheExpression
from embedlint.hosting.servers.apache.request import ApacheRequest
from embedlint.hosting.servers.apache.sections import NAMED_STATUSES, ApacheSection, flags_of
from embedlint.hosting.servers.apache.vocabulary import REWRITING
from embedlint.project.paths import is_within

MAX_ROUNDS = 32  # of the flag `N`

_REFERENCE = re.compile(r"(?s)\\(.)|([$%])(\d)|%\{([^{}]*)\}|\$\{(?:[^{}]|\{[^{}]*\})*+\}")
_REFUSALS = {"f": 403, "g": 410}
_ABSOLUTE = re.compile(r"(?i)[a-z][a-z0-9]*://|unix:")


def rewrite_in_server(request: ApacheRequest) -> bool:
    """Run the server's rewrite rules.

    True means that the request has its file or its proxy, so that no alias is tried.
    """
    rewriter = _Rewriter(request, request.server.levels, "")
    rewriter.run()
    if not rewriter.changed_by or request.passed_by:
        return request.passed_by is not None
    if rewriter.passes_through:
        request.uri = request.filename
        return False
    # Apache takes the result for a file's path when its first folder exists.
    if request.filename.split("/")[:2] != request.server.root.split("/")[:2]:
        request.filename = request.server.root + request.filename
    return True


def rewrite_in_folder(request: ApacheRequest) -> None:
    holders = [
        section for section in request.sections if section not in request.server.levels and section.has(*REWRITING)
    ]
    if not holders or request.filename + "/" == holders[-1].folder:
        return
    folder, before = holders[-1].folder, request.filename
    rewriter = _Rewriter(request, holders, folder)
    rewriter.run()
    if rewriter.changed_by and not (request.passed_by or request.filename == before):
        path = rewriter.as_path(request.filename)
        request.rewritten = (f"{encoded(path)}?{request.query}", rewriter.changed_by)


class _Rewriter:
    def __init__(self, request: ApacheRequest, holders: list[ApacheSection], folder: str) -> None:
        self._request, self._trace = request, request.trace
        self._holders = holders  # the last one's rules run, and it may inherit the others'
        self._folder = folder
        self._groups: dict[str, Captures | None] = {}
        self._redirect: int | None = None
        self.changed_by: Span | None = None
        self.passes_through = False

    def run(self) -> None:
        request, sections = self._request, self._in_force(len(self._holders) - 1)
        holders = self._holders if self._folder else sections[::-1]
        switches = [line for holder in holders for line in holder.own("rewriteengine")]
        states = [line.first.lower() for line in self._trace.present(switches)]
        if request.has_ended_rewriting or states[-1:] != ["on"]:
            return
        refuses_links = self._folder and request.has_option("followsymlinks") is False
        if refuses_links and not request.has_option("symlinksifownermatch"):
            raise Stop(403)
        for _ in range(MAX_ROUNDS):
            if not self._round(sections):
                if not request.passed_by and _ABSOLUTE.match(request.filename):
                    raise Stop(self._redirect or 302, request.filename + (request.query and f"?{request.query}"))
                return
        raise Undecidable(Unchecked.at(self.changed_by or switches[-1].span, "the rewrite rules go round in a loop"))

    def as_path(self, filename: str) -> str:
        request, base = self._request, self._trace.present(self._holders[-1].own("rewritebase"))
        if base and filename.startswith(self._folder):
            return f"{base[-1].first.rstrip('/')}/{filename[len(self._folder) :]}"
        return request.root_uri + filename[len(request.root) :] if is_within(filename, request.root) else filename

    def _in_force(self, at: int) -> list[ApacheSection]:
        def options(holders: list[ApacheSection]) -> set[str]:
            return {word.lower() for holder in holders for line in holder.own("rewriteoptions") for word in line.words}

        own, above = options(self._holders[at : at + 1]), options(self._holders[:at])
        own = own or (above if self._folder else own)
        own |= set() if "ignoreinherit" in own else {option.replace("down", "") for option in above if "down" in option}
        if at and "inheritbefore" in own:
            return [*self._in_force(at - 1), self._holders[at]]
        return [self._holders[at], *(self._in_force(at - 1) if at and "inherit" in own else ())]

    def _subject(self) -> str:
        request = self._request
        return (request.filename + request.path_info).removeprefix(self._folder)

    def _round(self, sections: list[ApacheSection]) -> bool:
        """Run the rules once, and return whether one of them asks for another round."""
        for section in sections:
            rules, resume = section.rewrite_rules, 0
            for position, rule, conditions in rules.scan(self._subject):
                flags = flags_of(rule)
                is_skipped = self._request.is_subrequest and ("ns" in flags or "r" in flags)
                if position < resume or is_skipped or not self._trace.holds(rule):
                    continue
                if not self._matches(rule, conditions):
                    ends = (at for at in range(position, len(rules.rules)) if "c" not in flags_of(rules.rules[at][1]))
                    resume = next(ends, len(rules.rules)) + 1
                    continue
                self._apply(rule, flags)
                if flags.keys() & {"l", "end", "pt", "p"}:
                    return False
                if "n" in flags:
                    return True
                resume = position + 1 + (number(flags.get("s", [""])[0]) or 0)
        return False

    def _matches(self, rule: Directive, conditions: list[Directive]) -> bool:
        found = self._trace.search(rule.first.removeprefix("!"), self._subject(), rule.span, "nc" in flags_of(rule))
        self._groups = {"$": found}
        if (found is None) != rule.first.startswith("!"):
            return False
        return all(any(map(self._holds, choices)) for choices in _alternatives(self._trace.present(conditions)))

    def _holds(self, condition: Directive) -> bool:
        span, ignore_case = condition.span, "nc" in flags_of(condition)
        test, is_negated = condition.words[1].removeprefix("!"), condition.words[1].startswith("!")
        if condition.first.lower() == "expr":
            return ApacheExpression(self._request, span).holds(test) != is_negated
        subject = self._expand(condition.first, span)
        if re.fullmatch("-[a-zA-Z]", test):
            holds = self._request.test_file(test[1], subject, span)
        elif test.startswith("=") and len(test) > 1:
            other = "" if test == '=""' else test[1:]
            subject, other = (subject.lower(), other.lower()) if ignore_case else (subject, other)
            holds = self._trace.equal(subject, other, span)
        elif re.match("[<>].|-(?:eq|ne|[lg][te]).", test):
            holds = self._trace.depends(span, "a comparison that is not modelled")
        else:
            found = self._trace.search(test, subject, span, ignore_case)
            holds = found is not None
            if holds and not is_negated:
                self._groups["%"] = found
        return holds != is_negated

    def _apply(self, rule: Directive, flags: dict[str, list[str]]) -> None:
        request, span = self._request, rule.span
        target = self._expand(rule.words[1], span)
        for assignment in flags.get("e", ()):
            name, _, value = self._expand(assignment, span).partition(":")
            request.environment.pop(name.lower().removeprefix("!"), None)
            request.environment.update({} if name.startswith("!") else {name.lower(): value})
        code = flags.get("r", [""])[0].lower()
        status = next((status for flag, status in _REFUSALS.items() if flag in flags), number(code))
        if status and status // 100 != 3:
            self._trace.routed(span, "answers the request")
            raise Stop(status)
        if rule.words[1] != "-":
            self._substitute(target, flags, rule)
            if "r" in flags:
                self._redirect = status or NAMED_STATUSES.get(code, 302)
        self.passes_through = "pt" in flags
        request.has_ended_rewriting |= "end" in flags

    def _substitute(self, target: str, flags: dict[str, list[str]], rule: Directive) -> None:
        request = self._request
        path, has_query, query = target.partition("?")
        if path.startswith(HOLE):
            raise Undecidable(Unchecked.at(rule.span, "the request goes on to an unknown path"))
        kept = request.query if "qsd" not in flags and ("qsa" in flags or not has_query) else ""
        request.query = "&".join(filter(None, (query, kept)))
        request.filename = path if path.startswith("/") or _ABSOLUTE.match(path) else (self._folder or "/") + path
        request.path_info = "" if "dpi" in flags else request.path_info
        self.changed_by = rule.span
        self._trace.routed(rule.span, f"rewrites the path to {shown(path)}")
        if "p" in flags:
            request.passed_by, request.passed_to = rule, request.filename
        elif "r" in flags and not _ABSOLUTE.match(path):
            request.filename = f"{request.url.origin}{self.as_path(request.filename)}"
        elif "r" not in flags and path.startswith(f"{request.url.origin}/"):
            request.filename = path.removeprefix(str(request.url.origin))

    def _expand(self, text: str, span: Span) -> str:
        def fill(found: re.Match[str]) -> str:
            if found[2]:
                groups = self._groups.get(found[2])
                return groups[int(found[3])] if groups else ""
            return found[1] or (self._request.variable(found[4], span) if found[4] else HOLE)

        return bounded(_REFERENCE.sub(fill, text))


def _alternatives(conditions: list[Directive]) -> Iterator[list[Directive]]:
    """Yield each run of conditions that `[OR]` joins. A run that is still open at the end never fails."""
    run: list[Directive] = []
    for condition in conditions:
        run.append(condition)
        if "or" not in flags_of(condition):
            yield run
            run = []
