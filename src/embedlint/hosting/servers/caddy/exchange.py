"""This module follows one request through Caddy's chain of handlers."""

from __future__ import annotations

from collections.abc import Iterable

from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Text, shown
from embedlint.hosting.common.directives import MAX_NESTING, Directive
from embedlint.hosting.common.interface import CLOSES_THE_CONNECTION, Response, Upstream
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.request import Stop, decoded, encoded, normalised, number, proxied_type
from embedlint.hosting.common.trace import Trace, Undecidable
from embedlint.hosting.servers.caddy import headers
from embedlint.hosting.servers.caddy.config import CaddySite
from embedlint.hosting.servers.caddy.directive_order import Release, go_sorted
from embedlint.hosting.servers.caddy.files import CaddyReply, find_script, serve_file, setting
from embedlint.hosting.servers.caddy.matchers import header_fields, matches, path_matches
from embedlint.hosting.servers.caddy.request import CaddyRequest
from embedlint.hosting.servers.caddy.rewrites import CHANGES_REQUEST, rewrite, strip_prefix
from embedlint.hosting.servers.caddy.rules import CaddyBlock, CaddyRule, Run, Tests, tests_in

PROXIES = ("reverse_proxy", "php_fastcgi", "php_server", "php")

_REDIRECT_STATUS = {"": 302, "temporary": 302, "permanent": 301, "html": 200}


class CaddyExchange:
    def __init__(self, site: CaddySite, url: Url, upstream: Upstream, trace: Trace) -> None:
        self._site, self._upstream, self._trace = site, upstream, trace
        self._request = CaddyRequest(site, url, trace)
        self._deferred: list[Directive] = []
        self._skipped: list[tuple[CaddyRule, str, Span]] = []  # meant for this request and not run: why, and by what
        self._proxied: tuple[CaddyReply, Ledger] | None = None  # while `handle_response` runs
        self._invoked = 0

    def follow(self) -> Response:
        request = self._request
        if self._site.redirects_to_https(request.url):
            return Response(status=308, location=f"https://{request.url.origin.host}{request.url.target}")
        try:
            reply = self._run(self._site.block)
        except Stop as failure:
            reply = self._recover(failure.status)
        # Deferred changes are made when a handler writes the status, which an empty response never does.
        for directive in reversed(self._deferred) if reply else ():
            wanted = [test for line in directive.named("match") for test in tests_in(line)]
            if reply and self._response_matches(tuple(wanted), reply, request.sent):
                headers.apply(directive, request, request.sent)
        for rule, note, by in self._skipped:
            own = [inner for inner in rule.block.rules if not inner.tests] if rule.block else [rule]
            request.sent.drop(headers.written_in(inner.directive for inner in own), note, by)
        reply = reply or CaddyReply(200)
        return request.sent.traced(self._trace, reply.status, reply.file, reply.location)

    def _recover(self, status: int) -> CaddyReply:
        """Handle an error.

        An error leaves the chain with the headers that are set, and without those that are deferred.
        """
        request = self._request
        self._lose_deferred(status)
        request.path, request.query = decoded(request.url.path), request.url.query
        request.values["err.status_code"] = Text(str(status), self._site.block.directive.span)
        sites = [self._site, *(site for site, _ in request.config.matching(request.url))]
        blocks = next((site.error_blocks for site in sites if site.error_blocks), [])
        try:
            for block in go_sorted(blocks, lambda one, other: bool(one.directive.words or not other.directive.words)):
                if not block.directive.words or _has_status(block.directive.words, status):
                    self._trace.routed(block.directive.span, f"handles status {status}")
                    if reply := self._run(block):
                        return reply
        except Stop:
            self._lose_deferred(status)
        return CaddyReply(status)

    def _lose_deferred(self, status: int) -> None:
        for directive in self._deferred:
            self._trace.routed(directive.span, f"not applied with status {status}, as it is deferred")
        self._deferred = []

    def _run(self, block: CaddyBlock) -> CaddyReply | None:
        request, span = self._request, block.directive.span
        self._trace.refuse_gaps(block.gaps)
        is_agreed = len(set(block.runs.values())) == 1
        runs = block.runs[Release.CURRENT if is_agreed else request.release(span)]
        taken: set[str] = set()
        for run in runs.scan(lambda: normalised(request.path)):
            rules = [rule for rule in run.rules if self._trace.holds(rule.directive)]
            if not rules or (run.group in taken and self._excludes(block)):
                continue
            before = request.path
            if rules[0].kind != "try_files" and not matches(rules[0].tests, request):
                continue
            taken.add(run.group or "none")
            for rule in rules:
                if reply := self._handle(rule, block):
                    later = _meant_for(request.path, runs.among(normalised(request.path)), run)
                    note = "it comes after the line that answers the request"
                    self._skipped += [(other, note, rule.directive.span) for other in later if other.kind == "header"]
                    return reply
            if request.path != before and not rules[-1].block:
                by = rules[-1].directive.span
                self._trace.routed(by, f"rewrites the path to {shown(request.path)}")
                missed = set(_meant_for(request.path, later_runs := runs.among(normalised(before)), run))
                note = f"its matcher sees {shown(request.path)}, because the path is rewritten first"
                self._skipped += [
                    (other, note, by) for other in _meant_for(before, later_runs, run) if other not in missed
                ]
        return None

    def _excludes(self, block: CaddyBlock) -> bool:
        """Return whether a block's directives shut each other out. In Caddy 2.6, those of a `route` do not."""
        return block.directive.name != "route" or self._request.release(block.directive.span) is not Release.UNTIL_2_6

    def _handle(self, rule: CaddyRule, block: CaddyBlock) -> CaddyReply | None:
        request, directive = self._request, rule.directive
        name, span, words = directive.name, directive.span, directive.words
        if rule.block:
            self._trace.routed(span, f"handles {shown(request.path)}")
            if name == "handle_path" and rule.paths:
                pattern = rule.paths[0]
                strip_prefix(pattern.removesuffix("/*" if pattern.endswith("/*") else "*"), request)
            return self._run(rule.block)
        if name == "header" and headers.is_deferred(directive):
            self._deferred.append(directive)
        elif name == "header":
            headers.apply(directive, request, request.sent)
        elif name in CHANGES_REQUEST:
            CHANGES_REQUEST[name](directive, request)
        elif name in ("basicauth", "basic_auth", "forward_auth"):
            if not self._trace.depends(span, "whether the visitor is signed in"):
                if name != "forward_auth":
                    raise Stop(401)
                return CaddyReply(401)
        elif name == "error":
            raise Stop(_status_in(words, request, span) or 500)
        elif name == "invoke":
            return self._invoke(directive)
        elif name == "intercept" or (name.startswith("copy_response") and not self._proxied):
            self._trace.refuse_gaps([directive.unmodelled()])
        elif name == "copy_response_headers" and self._proxied:
            self._copy_headers(directive, self._proxied[1])
        elif reply := self._answer(directive, block):
            self._trace.routed(span, "passes the request on" if name in PROXIES else "answers the request")
            return reply
        return None

    def _answer(self, directive: Directive, block: CaddyBlock) -> CaddyReply | None:
        request, name, span, words = self._request, directive.name, directive.span, directive.words
        if name == "redir":
            code = "".join(words[1:2])
            return CaddyReply(_REDIRECT_STATUS.get(code, number(code)), location=request.string(directive.first, span))
        if name == "respond":
            failed = request.values.get("err.status_code")
            status = _status_in(words, request, span) or (int(failed.value) if failed else 200)
            return CaddyReply(status, "text/plain; charset=utf-8")
        if name == "copy_response" and self._proxied:
            request.sent.absorb(self._proxied[1])
            return self._proxied[0]._replace(status=number(directive.first) or self._proxied[0].status)
        if name in ("abort", "metrics"):
            return CaddyReply(CLOSES_THE_CONNECTION if name == "abort" else 200)
        if name.startswith("php"):
            if redirect := find_script(directive, request) if name != "php" else None:
                return redirect
            if request.path.endswith(".php"):
                return self._pass_on(directive, block)
        if name in ("file_server", "php_server"):
            return serve_file(directive, request)
        return self._pass_on(directive, block) if name == "reverse_proxy" else None

    def _invoke(self, directive: Directive) -> CaddyReply | None:
        self._invoked += 1
        block = self._request.config.named_routes.get(directive.first)
        if block is None or self._invoked > MAX_NESTING // 8:
            raise Undecidable(Unchecked.at(directive.span, "this named route is missing, or invokes itself"))
        runs = block.runs[Release.CURRENT].rules
        if len(runs) == 1 and len(runs[0].rules) > 1 and not runs[0].rules[0].tests:
            reason = "Caddy 2.11 runs only the first directive of a named route that has no matchers"
            raise Undecidable(Unchecked.at(block.directive.span, reason, "wrap them in a `handle` block"))
        return self._run(block)

    def _pass_on(self, directive: Directive, block: CaddyBlock) -> CaddyReply | None:
        request, url, file = self._request, self._request.url, None
        self._trace.refuse_gaps(directive.children)
        if directive.name == "reverse_proxy":
            path, query = request.path, request.query
            for target in setting(directive, "rewrite"):
                rewrite(target, request, directive.span)
            is_same = request.path == decoded(url.path)
            url = Url(url.origin, url.path if is_same else encoded("/" + request.path.lstrip("/")), request.query)
            request.path, request.query = path, query
        else:
            file = request.look(request.path, directive.span, "".join(setting(directive, "root"))).file
        behind = self._upstream(url)
        received = Ledger(behind)
        headers.apply(directive, request, received)
        reply = CaddyReply(behind.status, proxied_type(request.url.path), behind.file or file, behind.location)
        handlers = directive.named("replace_status") + directive.named("handle_response")
        for handler in sorted(handlers, key=lambda directive: not directive.first.startswith("@")):
            wanted = tuple(test for matcher in directive.named(handler.first or "@") for test in tests_in(matcher))
            if not self._response_matches(wanted, reply, received):
                continue
            if handler.name == "replace_status":
                reply = reply._replace(status=_status_in(handler.words, request, handler.span))
                break
            self._proxied = reply, received
            return self._run(request.config.block(handler, block))
        request.sent.absorb(received)
        return reply

    def _copy_headers(self, directive: Directive, received: Ledger) -> None:
        included, excluded = ([word.lower() for word in setting(directive, name)] for name in ("include", "exclude"))
        self._request.sent.doubts += received.doubts
        for line in received.lines:
            if line.key not in excluded and (line.key in included or not included):
                self._request.sent.append(line)

    def _response_matches(self, tests: Tests, reply: CaddyReply, sent: Ledger) -> bool:
        def read(key: str, span: Span) -> str:
            return sent.value(key) or (reply.content_type if key == "content-type" else "")

        for test in (test for test in tests if test.name == "status"):
            if reply.status is None:
                return self._trace.depends(test.span, "the application's status", likely=False)
            if not _has_status((word for test in tests if test.name == "status" for word in test.words), reply.status):
                return False
        return header_fields((test for test in tests if test.name == "header"), read, self._request)


def _has_status(words: Iterable[str], status: int) -> bool:
    return not {str(status), f"{status // 100}xx"}.isdisjoint(words)


def _status_in(words: list[str], request: CaddyRequest, span: Span) -> int | None:
    last = request.string(words[-1], span) if words else ""
    return number(last) if len(last) == 3 and HOLE not in last else None


def _meant_for(path: str, runs: list[Run], after: Run) -> list[CaddyRule]:
    """Return the rules behind a run that name this path, or any."""
    later = runs[runs.index(after) + 1 :] if after in runs else []
    return [
        rule
        for run in later
        for rule in run.rules
        if all(test.name == "path" for test in rule.tests)
        if not rule.tests or any(path_matches(pattern, path) for pattern in rule.paths)
    ]
