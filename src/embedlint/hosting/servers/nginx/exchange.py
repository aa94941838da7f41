"""This module follows one request through nginx's phases, in the order of ngx_http_core_module."""

from __future__ import annotations

from embedlint.core.source import Unchecked
from embedlint.core.urls import REDIRECTS, Url
from embedlint.core.values import HOLE, shown
from embedlint.hosting.common.interface import CLOSES_THE_CONNECTION, Response, Upstream
from embedlint.hosting.common.request import HTML, decoded, number
from embedlint.hosting.common.trace import Trace, Undecidable
from embedlint.hosting.servers.nginx.blocks import NginxBlock
from embedlint.hosting.servers.nginx.config import NginxServer, name_rank
from embedlint.hosting.servers.nginx.content import check_access, produce, try_files
from embedlint.hosting.servers.nginx.headers import apply_headers, record_losses
from embedlint.hosting.servers.nginx.request import InternalRedirect, NginxReply, NginxRequest
from embedlint.hosting.servers.nginx.rewrites import RewriteScript

MAX_INTERNAL_REDIRECTS = 10  # nginx's own limit, after which it answers 500


class NginxExchange:
    def __init__(self, server: NginxServer, url: Url, upstream: Upstream, trace: Trace) -> None:
        self.request = NginxRequest(server, url, trace)
        self._server = server.block
        self._upstream = upstream
        self._trace = trace
        self._variables = self.request.variables
        self._error_status: int | None = None  # what an error page is sent with
        self._is_error_page = False
        self._adds_slash = False

    def follow(self) -> Response:
        self._arrive()
        outcome = self._from_server()
        redirects = 0
        while True:
            if isinstance(outcome, NginxReply):
                replaced = self._error_page(outcome)
                if isinstance(replaced, NginxReply):
                    return self._send(replaced)
                outcome = replaced
            redirects += 1
            outcome = self._jump(outcome) if redirects <= MAX_INTERNAL_REDIRECTS else self._give_up(redirects)

    def _arrive(self) -> None:
        request, server, host = self.request, self.request.server, self.request.url.origin.host
        if not any(name_rank(name, host) > (0, 0) for name in server.names):
            any(self._variables.search(pattern, host, self._server.directive.span, True) for pattern in server.patterns)
        if self._server.word(self._trace, "merge_slashes") == "off" and "//" in request.url.path:
            self._variables.uri = decoded(request.url.path)

    def _give_up(self, redirects: int) -> NginxReply:
        self._is_error_page |= redirects > MAX_INTERNAL_REDIRECTS + 1
        return NginxReply(500)

    def _jump(self, jump: InternalRedirect) -> NginxReply | InternalRedirect:
        request = self.request
        request.left.append((request.block, jump.by))
        request.is_internal, request.adds_uri_to_alias = True, False
        if jump.target is None:
            return self._from_search()
        if jump.target.startswith("@"):
            named = self._server.location(jump.target, self._trace)
            return self._in_location(named) if named else NginxReply(500)
        request.has_left_location = False
        self._variables.uri, _, self._variables.args = jump.target.partition("?")
        return self._from_server()

    def _from_server(self) -> NginxReply | InternalRedirect:
        self.request.enter(self._server)
        outcome = RewriteScript(self.request).run()
        return outcome if isinstance(outcome, NginxReply) else self._from_search()

    def _from_search(self) -> NginxReply | InternalRedirect:
        request = self.request
        if self._variables.uri.startswith(HOLE):
            raise Undecidable(Unchecked.at(request.block.directive.span, "the request goes on to an unknown path"))
        self._adds_slash = False
        location = self._find(self._server)[0]
        request.enter(location)
        if location.setting(self._trace, "internal")[1] and not request.is_internal:
            return NginxReply(404)
        if self._adds_slash:
            self._trace.routed(location.directive.span, "redirects to add the last slash")
            return NginxReply(301, location=location.pattern)
        return self._in_location(location)

    def _find(self, level: NginxBlock) -> tuple[NginxBlock, bool]:
        """Return the location for the URI, and whether the levels above may still try their regular expressions."""
        uri, trace = self._variables.uri, self._trace
        found, is_open, skips_regexes = level, True, False
        for unsure in level.templated_locations:
            if uri.startswith(unsure.pattern.partition("$")[0].partition(HOLE)[0]):
                raise Undecidable(Unchecked.at(unsure.directive.span, "the path of this location is not known"))
        if exact := level.location(uri, trace, exact=True):
            return exact, False
        slashed = level.location(uri + "/", trace, exact=True) or level.location(uri + "/", trace)
        if slashed and slashed.passes and not level.location(uri, trace):
            self._adds_slash = True
            return slashed, False
        if prefix := level.longest_prefix(uri, trace):
            skips_regexes = prefix.modifier == "^~"
            found, is_open = self._find(prefix)
        if is_open and not skips_regexes:
            for block in level.regex_locations.among(uri):
                matches = self._variables.search(block.pattern, uri, block.directive.span, block.modifier == "~*")
                if matches and trace.holds(block.directive):
                    return self._find(block)[0], False
        return found, is_open

    def _in_location(self, location: NginxBlock) -> NginxReply | InternalRedirect:
        request = self.request
        request.enter(location)
        outcome = None
        if location is not self._server:
            self._trace.routed(location.directive.span, f"handles {shown(self._variables.uri)}")
            outcome = RewriteScript(request).run()
        return outcome or check_access(request) or try_files(request) or produce(request, self._upstream)

    def _error_page(self, reply: NginxReply) -> NginxReply | InternalRedirect:
        block, trace = self.request.block, self._trace
        is_intercepted = (
            reply.passed_by is not None
            and block.word(trace, reply.passed_by.name.replace("_pass", "_intercept_errors")) == "on"
        )
        if reply.content_type is None:
            self._error_status = reply.status
        elif not is_intercepted:
            return reply
        for page in [] if self._is_error_page else block.setting(trace, "error_page")[1]:
            *codes, written = page.words
            if str(reply.status) not in codes:
                continue
            self._is_error_page = block.word(trace, "recursive_error_pages") != "on"
            self._error_status = number(codes[-1][1:]) if codes[-1].startswith("=") else reply.status
            target = self._variables.string(written, page.span)
            trace.routed(page.span, f"status {reply.status} leads to {shown(target)}")
            if target.startswith(("/", "@", HOLE)):
                return InternalRedirect(target, page.span)
            self._error_status = self._error_status if self._error_status in REDIRECTS else 302
            return NginxReply(302, location=target)
        return reply

    def _send(self, reply: NginxReply) -> Response:
        variables, block, trace = self._variables, self.request.block, self._trace
        status = self._error_status or reply.status
        if status == CLOSES_THE_CONNECTION:
            return variables.sent.traced(trace, status)
        variables.fixed.update(status=str(status), sent_http_content_type=reply.content_type or HTML)
        if reply.upstream:
            variables.sent.receive(reply.upstream)
            variables.received.receive(reply.upstream)
            variables.fixed["upstream_http_content_type"] = reply.content_type or HOLE
        if reply.passed_by:
            kind = reply.passed_by.name.removesuffix("_pass")
            passed = {directive.first.lower() for directive in block.setting(trace, f"{kind}_pass_header")[1]}
            for hide in block.setting(trace, f"{kind}_hide_header")[1]:
                if hide.first.lower() not in passed:
                    variables.sent.remove(hide.first.lower(), hide.span, "hidden by the proxy")
        apply_headers(block, status, variables, trace)
        record_losses(block, self.request.left, variables, trace)
        is_status_unknown = reply.upstream is not None and reply.upstream.status is None
        return variables.sent.traced(trace, None if is_status_unknown else status, reply.file, reply.location)
