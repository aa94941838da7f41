"""This module follows one request through Apache's phases, in the order of ap_process_request_internal."""

from __future__ import annotations

import posixpath
import re

from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, shown
from embedlint.hosting.common.interface import Response, Upstream
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.request import CONTENT_TYPES, HTML, Stop, encoded, extension_of, proxied_type, script_url
from embedlint.hosting.common.trace import Trace
from embedlint.hosting.servers.apache.access import check_access
from embedlint.hosting.servers.apache.aliases import redirect, translate
from embedlint.hosting.servers.apache.config import ApacheServer
from embedlint.hosting.servers.apache.expressions import ApacheExpression
from embedlint.hosting.servers.apache.header_modules import Tables, set_env, set_env_if
from embedlint.hosting.servers.apache.request import ApacheRequest
from embedlint.hosting.servers.apache.rewrites import rewrite_in_folder, rewrite_in_server
from embedlint.hosting.servers.apache.section_order import merge_matching, walk_files, walk_locations
from embedlint.hosting.servers.documents import FileLookup

MAX_INTERNAL_REDIRECTS = 10  # Apache's own limit, after which it answers 500
_ERROR_PAGE_TYPE = "text/html; charset=iso-8859-1"


class ApacheExchange:
    def __init__(self, server: ApacheServer, url: Url, upstream: Upstream, trace: Trace) -> None:
        self.request = ApacheRequest(server, url, trace, url.target, {})
        self.left: list[tuple[ApacheRequest, Span]] = []  # requests that were given up, and the line that sent each on
        self._upstream, self._trace = upstream, trace
        self._tables = Tables()

    def follow(self) -> Response:
        for level in self.request.server.levels:
            self._trace.refuse_gaps(level.gaps)
        try:
            return self._serve()
        except Stop as stop:
            return self._error_page(stop)

    def _error_page(self, stop: Stop) -> Response:
        failed = self.request
        failed.status = stop.status
        pages = [page for page in failed.all("errordocument") if page.first == str(stop.status)]
        for page in pages[-1:]:
            target = ApacheExpression(failed, page.span).string(page.words[1])
            if re.match(r"\w+://\S+$", target):
                stop = Stop(302, target)
            elif re.match(r"/\S*$", target):
                self._trace.routed(page.span, f"status {stop.status} leads to {shown(target)}")
                self._go_on(failed.next(target), page.span)
                try:
                    return self._serve()
                except Stop as again:
                    stop = again if again.location else stop
        # For its own error page, Apache swaps the two tables and empties that of `always`.
        self.request, self._tables.on_success, self._tables.always = failed, self._tables.always, Ledger()
        failed.status, failed.content_type = stop.status, _ERROR_PAGE_TYPE
        return self._send(stop.status, None, stop.location, is_success=False)

    def _go_on(self, request: ApacheRequest, by: Span) -> None:
        self.left.append((self.request, by))
        self.request = request

    def _serve(self) -> Response:
        for redirects in range(MAX_INTERNAL_REDIRECTS + 1):
            request = self.request
            self._tables.on_success = Ledger()
            self._tables.apply_early(request)
            set_env_if(request, request.server.levels, request.written_path)
            _prepare(request)
            self._find_default(request)
            if self.request.rewritten is None:
                return self._handle(self.request)
            target, by = self.request.rewritten
            if redirects < MAX_INTERNAL_REDIRECTS:
                self._go_on(self.request.next(target), by)
        raise Stop(500)

    def _find_default(self, request: ApacheRequest) -> None:
        """Try other files in subrequests, as mod_dir and mod_negotiation do.

        The request takes over the one that works.
        """
        if request.passed_by or not request.has_module("dir"):
            return
        if request.entry.is_folder and not request.uri.endswith("/"):
            if request.word("directoryslash", "on") == "on":
                raise Stop(301, encoded(request.uri) + "/")
            return
        refusal = None
        for name, span in [] if request.rewritten else _defaults(request):
            path = posixpath.join(posixpath.dirname(encoded(request.uri)), name)
            known_steps = len(self._trace.steps)
            other = request.next(f"{path}?{request.query}", is_subrequest=True)
            try:
                _prepare(other)
                if other.entry.is_file or other.passed_by:
                    self._trace.routed(span, f"{shown(request.uri)} is served as {shown(path)}")
                    other.environment, other.is_subrequest = request.environment | other.environment, False
                    self._go_on(other, span)
                    return
            except Stop as stop:
                refusal = stop if stop.status != 404 else refusal
            del self._trace.steps[known_steps:]
            if refusal and refusal.location:
                break
        if refusal:
            raise refusal

    def _handle(self, request: ApacheRequest) -> Response:
        entry, passed_by = request.entry, request.passed_by
        handler = request.word("sethandler", "none")
        is_script = handler.startswith("proxy:") or extension_of(request.filename) == "php"
        if passed_by or (entry.is_file and is_script):
            return self._pass_on(request)
        if handler not in ("none", "default-handler") and not handler.startswith(("proxy:", "application/")):
            request.content_type = HOLE
        elif entry.is_folder:
            is_listing = request.uri.endswith("/") and request.has_module("autoindex")
            if not (is_listing and request.has_option("indexes")):
                raise Stop(403 if is_listing else 404)
            request.content_type = HTML
        else:
            has_extra_path = request.path_info and request.word("acceptpathinfo") != "on"
            entry = entry if entry.is_file else request.look(request.filename + request.path_info, True) or FileLookup()
            if not entry.is_file or (request.entry.is_file and has_extra_path):
                raise Stop(404)
            request.content_type = _content_type(request)
        return self._send(request.status, entry.file)

    def _pass_on(self, request: ApacheRequest) -> Response:
        url = request.url
        if request.passed_by:
            self._trace.routed(request.passed_by.span, "passes the request on")
            path = re.sub(r"^(?:unix:[^|]*\|)?(?:\w+://)?[^/]*/*", "/", request.passed_to)
            url = Url(url.origin, encoded(path), request.query)
        else:
            url = script_url(url, request.uri)
        behind = self._upstream(url)
        if (behind.status or 200) >= 400 and request.word("proxyerroroverride") == "on":
            raise Stop(behind.status or 500)
        if request.passed_by and "alias" not in request.passed_by.name:
            self._tables.on_success = Ledger()  # the upstream's headers replace any that were set early
        # What a FastCGI process sends goes into the table of `always`.
        is_fastcgi = "fcgi:" in request.passed_to + request.word("sethandler")
        (self._tables.always if is_fastcgi else self._tables.on_success).receive(behind)
        status = behind.status if request.status == 200 else request.status
        request.status, request.content_type = status or 200, proxied_type(request.url.path)
        return self._send(status, behind.file or request.entry.file, behind.location)

    def _send(
        self, status: int | None, file: str | None, location: str | None = None, is_success: bool = True
    ) -> Response:
        request, tables = self.request, self._tables
        for section in request.sections:
            if section.directive.name not in ("", "<virtualhost") and section.has("header"):
                self._trace.routed(section.directive.span, f"applies to {shown(request.uri)}")
        tables.apply(request, is_success)
        sent = tables.always
        sent.absorb(tables.on_success)
        for earlier, by in self.left if is_success else ():
            earlier.content_type = request.content_type
            note = "the request goes on under another path, which sets the headers"
            sent.drop(tables.meant_for(earlier), note, by)
        return sent.traced(self._trace, status, file, location)


def _prepare(request: ApacheRequest) -> None:
    """Run every phase before the handler."""
    if "%2f" in request.written_path.lower():
        raise Stop(404)
    walk_locations(request)
    if not rewrite_in_server(request):
        translate(request)
    levels = request.server.levels
    request.sections = list(levels)
    if request.passed_by and "alias" not in request.passed_by.name:
        merge_matching(request, request.passed_to, "<proxy", levels)
        request.filename = f"proxy:{request.passed_to}"
    else:
        walk_files(request)
    walk_locations(request)
    inner = request.sections[len(levels) :]
    if not request.is_subrequest:
        set_env_if(request, inner, request.uri)
    check_access(request)
    if not request.passed_by:
        rewrite_in_folder(request)
    redirect(request, inner[::-1])
    set_env(request)


def _defaults(request: ApacheRequest) -> list[tuple[str, Span]]:
    if request.entry.is_folder:
        stated = [(word, directive.span) for directive in request.nearest("directoryindex") for word in directive.words]
        names = stated or [(name, request.server.root_span) for name in ("index.html", "index.php")]
        return [(name, span) for name, span in names if name.lower() != "disabled"]
    if request.entry.exists:
        return []
    name, span = posixpath.basename(request.filename), request.server.root_span
    negotiates = request.has_option("multiviews") and request.has_module("negotiation")
    variants = [(name + ending, span) for ending in (".html", ".php") if negotiates]
    fallbacks = [(line.first, line.span) for line in request.nearest("fallbackresource")[-1:]]
    return variants + [(name, span) for name, span in fallbacks if name.lower() != "disabled"]


def _content_type(request: ApacheRequest) -> str:
    extension = extension_of(request.filename)
    lines = request.all("addtype")
    added = [line.first for line in lines if extension in (word.lstrip(".") for word in line.words[1:])]
    stock = CONTENT_TYPES.get(extension, HOLE)
    return request.word("forcetype", "none").replace("none", "") or (added[-1] if added else stock)
