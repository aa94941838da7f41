"""This module follows one request through an HAProxy frontend and the backend that it chooses."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from embedlint.core.headers import Header
from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import Directive
from embedlint.hosting.common.interface import Response
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.trace import Trace
from embedlint.hosting.proxies.haproxy.conditions import HaproxySection, Transaction, arguments_of
from embedlint.hosting.proxies.proxy_routes import Forward

RESPONSE_RULES = ("rspadd", "rspdel", "rspidel", "rsprep", "rspirep", "http-response", "http-after-response")

_FORMAT = re.compile(r"%%|%(?:\{[^{}]*\})?(?:\[([^\[\]]*)\]|[a-zA-Z]+)")
_CHANGE_NO_HEADER = ("set-log-level", "capture", "cache-store", "set-status")
_ANSWERS = {"redirect": 302, "deny": 403, "tarpit": 500, "reject": 403, "return": 200, "use-service": 200}


def written_in(rule: Directive) -> Iterator[Header]:
    if rule.first in ("set-header", "add-header"):
        value = rule.arguments[2]
        filled = _FORMAT.sub(lambda found: "%" if found[0] == "%%" else HOLE, value.value)
        yield Header(rule.words[1], Text(filled, value.span), rule.span)
    elif rule.name == "rspadd":
        name, _, text = rule.first.partition(":")
        yield Header(name, Text(text.strip(), rule.span), rule.span)


class HaproxyExchange:
    def __init__(
        self, frontend: HaproxySection, backends: Mapping[str, HaproxySection], transaction: Transaction
    ) -> None:
        self._frontend, self._backends, self._now = frontend, backends, transaction

    def follow(self, forward: Forward) -> Response:
        now, sections = self._now, [self._frontend]
        response = self._request(self._frontend)
        if not response and (backend := self._backend()):
            if backend is not self._frontend:
                sections.insert(0, backend)
                response = self._request(backend)
            is_passed_on, response = not response, response or forward(backend.targets, now.url)
        else:
            is_passed_on, response = False, response or Response(status=503)
        now.sent, now.status = Ledger(response), response.status
        now.variables = {name: value for name, value in now.variables.items() if not name.startswith("req.")}
        # What HAProxy answers by itself gets only the rules of `http-after-response`.
        for names in [RESPONSE_RULES[:-1], RESPONSE_RULES[-1:]] if is_passed_on else [RESPONSE_RULES[-1:]]:
            for section in sections:
                self._response(section, names, now.sent)
        return now.sent.traced(now.trace, response.status, response.file, response.location)

    def _request(self, section: HaproxySection) -> Response | None:
        now = self._now
        for rule in (*section.own("http-request"), *section.own("redirect")):
            words = (["redirect"] if rule.name == "redirect" else []) + arguments_of(rule) + ["", ""]
            action = words[0].partition("(")[0]
            is_followed = action in _ANSWERS or action in ("allow", "set-path", "replace-path") or "set-var" in action
            if not (is_followed and now.applies(rule, section)):
                continue
            if action == "allow":
                break
            if action in _ANSWERS:
                now.trace.routed(rule.span, "answers the request")
                return Response(status=_ANSWERS[action], location=self._location(words, rule.span))
            if action == "set-path":
                now.url = replace(now.url, path=self._filled(words[1], rule.span))
            elif action == "replace-path":
                now.url = replace(now.url, path=_replaced(words[1], words[2], now.url.path, rule.span, now.trace))
            else:
                self._set_variable(rule)
        return None

    def _location(self, words: list[str], span: Span) -> str | None:
        url, target = self._now.url, self._filled(words[2], span)
        targets = {"scheme": f"{target}://{url.origin.host}{url.target}", "prefix": target + url.target}
        return targets.get(words[1], target) if words[0] == "redirect" else None

    def _set_variable(self, rule: Directive) -> None:
        action, _, name = rule.first.removesuffix(")").partition("(")
        written = "".join(arguments_of(rule)[1:2])
        value = self._filled(written, rule.span) if action.endswith("fmt") else self._now.sample(written, rule.span)
        if action == "unset-var":
            self._now.variables.pop(name, None)
        elif value is not None:
            self._now.variables[name.partition(",")[0]] = HOLE if "," in name else value

    def _backend(self) -> HaproxySection | None:
        now, frontend = self._now, self._frontend
        for rule in (*frontend.own("use_backend"), *frontend.own("default_backend")[-1:]):
            if now.applies(rule, self._frontend):
                name = self._filled(rule.first, rule.span)
                computed = (backend for backend in self._backends if now.trace.equal(name, backend, rule.span))
                if backend := self._backends.get(next(computed, "") if HOLE in name else name):
                    now.trace.routed(rule.span, f"chooses the backend {backend.name}")
                    return backend
                if HOLE not in name and "%" not in rule.first:
                    now.trace.refuse_gaps([rule.unreadable(f"the backend `{name}` is not in this file")])
        return self._frontend if self._frontend.targets else None

    def _response(self, section: HaproxySection, names: tuple[str, ...], sent: Ledger) -> None:
        for rule in section.own(*names):
            action, words = rule.first, [*arguments_of(rule), "", "", ""]
            if action in _CHANGE_NO_HEADER or not self._now.applies(rule, section):
                continue
            if action == "allow":
                return
            lines = list(written_in(rule))
            for line in lines:
                line = line.with_value(self._filled(words[2], rule.span)) if rule.name != "rspadd" else line
                (sent.set if action == "set-header" else sent.append)(line)
            if action == "del-header":
                ends = {"beg": "{}*", "end": "*{}", "sub": "*{}*"}
                sent.remove(ends.get(words[3], "{}").format(words[1].lower()), rule.span, is_glob=True)
            elif action == "replace-header":
                template = self._filled(words[3], rule.span)
                change = partial(_replaced, words[2], template, span=rule.span, trace=self._now.trace)
                sent.edit(words[1].lower(), change, rule.span, rule.span)
            elif "set-var" in action:
                self._set_variable(rule)
            elif action.startswith("lua.") or (not lines and re.search(r"(?i)policy|frame", rule.span.text)):
                self._now.trace.refuse_gaps([rule.unmodelled()])

    def _filled(self, template: str, span: Span) -> str:
        def sample(found: re.Match[str]) -> str:
            if found[1]:
                return self._now.sample(found[1], span) or ""
            return "%" if found[0] == "%%" else HOLE

        return _FORMAT.sub(sample, template)


def _replaced(pattern: str, template: str, subject: str, span: Span, trace: Trace) -> str:
    """Replace the whole subject if the pattern matches anywhere in it."""
    groups = trace.search(pattern, subject, span)
    return re.sub(r"\\(\d)", lambda reference: groups[int(reference[1])], template) if groups else subject
