"""This module models the rewrite module: `set`, `if`, `rewrite`, `return` and `break`."""

from __future__ import annotations

from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import REDIRECTS
from embedlint.core.values import HOLE, shown
from embedlint.hosting.common.directives import Directive
from embedlint.hosting.common.request import number
from embedlint.hosting.common.trace import Undecidable
from embedlint.hosting.servers.nginx.blocks import NginxBlock
from embedlint.hosting.servers.nginx.content import content_type
from embedlint.hosting.servers.nginx.request import InternalRedirect, NginxReply, NginxRequest


class RewriteScript:
    """This is one run of a level's directives."""

    def __init__(self, request: NginxRequest) -> None:
        self._request = request
        self._variables = request.variables
        self._trace = request.trace
        self._level = request.block
        self._rewritten_by: Span | None = None
        self._has_stopped = False

    def run(self) -> NginxReply | InternalRedirect | None:
        reply = self._run(self._level)
        return reply or (InternalRedirect(None, self._rewritten_by) if self._rewritten_by else None)

    def _run(self, block: NginxBlock) -> NginxReply | None:
        variables, last = self._variables, -1
        lines = block.numbered_script.scan(lambda: f"{variables.uri} {variables.fixed['request_uri']}")
        for position, directive in lines:
            # The lines that were passed over fail to match, and that clears the captures.
            variables.captures, last = variables.captures if position == last + 1 else None, position
            reply = self._step(directive) if self._trace.holds(directive) else None
            if reply or self._has_stopped:
                return reply
        variables.captures = variables.captures if last + 1 == len(block.script) else None
        return None

    def _step(self, directive: Directive) -> NginxReply | None:
        if directive.name == "set":
            self._variables.assign(directive.first, self._variables.expand(directive.arguments[1]))
        elif directive.name == "break":
            self._has_stopped, self._rewritten_by = True, None
        elif directive.name == "return":
            return self._return(directive)
        elif directive.name == "rewrite":
            return self._rewrite(directive)
        elif self._is_true(directive):
            self._trace.routed(directive.span, "the condition holds")
            block = NginxBlock(directive, self._level)
            self._trace.refuse_gaps(block.gaps)
            if self._level.directive.name == "location":
                if self._request.block is not self._level:
                    self._request.left.append((self._request.block, directive.span))
                self._request.block = block
            return self._run(block)
        return None

    def _return(self, directive: Directive) -> NginxReply:
        self._trace.routed(directive.span, "answers the request")
        words = directive.words
        if number(words[0]) is None and not words[0].startswith(("http", "$scheme")):
            raise Undecidable(Unchecked.at(directive.span, "the status of this `return` is not known"))
        status = number(words[0]) or 302
        text = words[-1] if len(words) > 1 or number(words[0]) is None else ""
        if status in REDIRECTS:
            return NginxReply(status, location=self._variables.string(text, directive.span))
        return NginxReply(status, content_type(self._request) if text or status < 400 else None)

    def _rewrite(self, directive: Directive) -> NginxReply | None:
        variables, span = self._variables, directive.span
        pattern, replacement, flag = (*directive.words, "")[:3]
        if not variables.search(pattern, variables.uri, span):
            variables.captures = None
            return None
        path, has_query, query = replacement.removesuffix("?").partition("?")
        path = variables.string(path, span)
        kept = "" if replacement.endswith("?") else variables.args
        args = "&".join(filter(None, [variables.string(query, span) if has_query else "", kept]))
        if flag in ("redirect", "permanent") or replacement.startswith(("http://", "https://", "$scheme")):
            self._trace.routed(span, "redirects")
            return NginxReply(301 if flag == "permanent" else 302, location=f"{path}?{args}" if args else path)
        if not path:
            return NginxReply(500)
        self._trace.routed(span, f"rewrites the path to {shown(path)}")
        variables.uri, variables.args = path, args
        self._request.is_internal = True
        self._request.has_left_location |= flag == "break"
        self._has_stopped = flag in ("last", "break")
        self._rewritten_by = None if flag == "break" else span
        return None

    def _is_true(self, directive: Directive) -> bool:
        words, span, variables = directive.words, directive.span, self._variables
        words[0] = words[0].removeprefix("(")
        words[-1] = words[-1].removesuffix(")")
        # A parenthesis that stood alone has left an empty word.
        words = words[0 if words[0] else 1 : None if words[-1] else -1]
        if len(words) == 1:
            value = variables.tested(words[0], span)
            return not any(self._trace.equal(value, false, span) for false in ("", "0"))
        if len(words) == 2:
            return self._test_file(words[0].lstrip("!"), words[1], span) != words[0].startswith("!")
        if len(words) != 3:
            return self._trace.depends(span, "a condition that cannot be read")
        subject, operator = variables.tested(words[0], span), words[1].lstrip("!")
        if operator == "=":
            holds = self._trace.equal(subject, variables.string(words[2], span), span)
        elif not (holds := variables.search(words[2], subject, span, operator == "~*")):
            variables.captures = None
        return holds != words[1].startswith("!")

    def _test_file(self, test: str, written: str, span: Span) -> bool:
        request, fixed = self._request, self._variables.fixed
        fixed["document_root"] = fixed["realpath_root"] = request.file_name("")
        fixed["request_filename"] = request.file_name(request.relative(self._variables.uri))
        entry = request.look(name) if HOLE not in (name := self._variables.string(written, span))[-1:] else None
        if entry is None or test == "-x":
            return self._trace.depends(span, "a file outside the document root", likely=False)
        return {"-f": entry.is_file, "-d": entry.is_folder}.get(test, entry.exists)
