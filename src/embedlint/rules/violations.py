"""This module turns the browser's reports of what a policy refused into problems of the rules that predict them."""

from __future__ import annotations

from dataclasses import replace

from embedlint.browser.context import document_context
from embedlint.browser.window import Cause, FeatureVerdict
from embedlint.core.findings import Label, Severity
from embedlint.core.groups import grouped
from embedlint.core.headers import COEP, CSP, PERMISSIONS_POLICY
from embedlint.core.urls import parse_url
from embedlint.pages.model import Model, Page
from embedlint.pages.violations import Violation
from embedlint.rules.csp_advice import widened
from embedlint.rules.needs import opened_entry, refusing_entries
from embedlint.rules.rule import Problem

_SCRIPT, _FRAME = "blocked-script", "blocked-frame"
# By the CSP directive, or by the kind of request. Anything else is a `blocked-resource`.
_RULES = {
    **dict.fromkeys(("script", "script-src", "script-src-elem", "script-src-attr"), _SCRIPT),
    **dict.fromkeys(("trusted-types", "require-trusted-types-for"), _SCRIPT),
    **dict.fromkeys(("iframe", "frame", "frame-src", "child-src", "object-src", "frame-ancestors"), _FRAME),
}
# What a keyword in a report stands for, and the source that would allow it.
_KEYWORDS = {
    "eval": ("`eval` or `new Function`", "'unsafe-eval'"),
    "wasm-eval": ("WebAssembly", "'wasm-unsafe-eval'"),
    "blob": ("a `blob:` URL", "blob:"),
    "data": ("a `data:` URL", "data:"),
    "trusted-types-sink": ("a plain string in place of a trusted type", ""),
    "trusted-types-policy": ("a Trusted Types policy", ""),
}
# What inline code is called under each directive, and what to do about it.
_INLINE = {
    "script-src-elem": ("an inline script", "move the code to a file, or give the element the policy's `nonce`"),
    "script-src-attr": ("an inline handler", "attach it with `addEventListener` in a script file"),
    "style-src-elem": ("a `<style>` element", "move the rules to a file, or give the element the policy's `nonce`"),
    "style-src-attr": ("a `style` attribute", "use a class, or set it through `element.style`"),
}
_SHARED = "Cross-Origin-Resource-Policy: cross-origin"


def with_violations(rule_name: str, problems: list[Problem], model: Model) -> list[Problem]:
    """Add a problem for each report that the rule did not predict. One that it did keeps its more exact place."""
    reports = [(page, seen) for page in model.pages for seen in page.violations if _rule_of(seen) == rule_name]
    if not reports:
        return problems
    by_page = grouped((page, problem) for problem in problems for page in problem.pages)
    confirmed: dict[Problem, Severity] = {}
    added = []
    for page, violation in reports:
        severity = _severity(violation, model)
        predictions = [problem for problem in by_page.get(page, ()) if _predicts(problem, violation)]
        if severity and not predictions:
            added.append(_problem(page, violation, severity))
        confirmed.update(
            {problem: max(severity, problem.severity) for problem in predictions if severity and problem.severity}
        )
    return [*(replace(problem, severity=confirmed.get(problem, problem.severity)) for problem in problems), *added]


def _rule_of(violation: Violation) -> str:
    if violation.policy == PERMISSIONS_POLICY:
        return "blocked-feature"
    return _RULES.get(violation.subject, "blocked-resource")


def _severity(violation: Violation, model: Model) -> Severity | None:
    """Return `None` for what another party's own policy refuses in its own frame."""
    window, script = violation.window, parse_url(violation.span.path)
    if model.is_third_party_frame(window):
        return Severity.WARNING if violation.policy == PERMISSIONS_POLICY else None
    # Libraries try `eval` to see whether it works, and a handler is reported whether or not it would ever run.
    may_be_harmless = violation.blocked == "eval" or violation.subject == "script-src-attr"
    if violation.policy == PERMISSIONS_POLICY:
        may_be_harmless = not refusing_entries(window, [violation.subject])
    is_vendors = script is not None and model.is_third_party(script.origin)
    is_mild = may_be_harmless or is_vendors or _rule_of(violation) == "blocked-resource"
    return Severity.WARNING if is_mild else Severity.ERROR


def _predicts(problem: Problem, violation: Violation) -> bool:
    if violation.policy == PERMISSIONS_POLICY:
        return problem.span.path == violation.span.path and f"`{violation.subject}`" in problem.message
    if blocked := parse_url(violation.blocked):
        written = parse_url(problem.span.text, violation.window.url)
        # For a frame of another origin, the browser reports only the origin.
        is_named = written and written.origin == blocked.origin and blocked.path in ("/", written.path)
        return bool(is_named) or f"{blocked.origin}{blocked.path}," in problem.message
    if violation.subject == "script-src-attr":
        return "this handler" in problem.message
    if violation.blocked == "inline" and "this inline script" in problem.message:
        span = problem.span
        return (
            span.path == violation.span.path and span.line <= violation.span.line <= span.source.position(span.end)[0]
        )
    return problem.span.text.startswith(f"{violation.blocked}:")


def _problem(page: Page, violation: Violation, severity: Severity) -> Problem:
    if violation.policy == PERMISSIONS_POLICY:
        message, advice, label = _refused_feature(violation)
    elif violation.policy == CSP:
        message, advice, label = _refused_by_csp(violation)
    else:
        message, advice, label = _refused_response(violation)
    is_in_document = violation.span.path == str(violation.window.url)
    return Problem(
        violation.span,
        message,
        advice,
        "reported by Chromium",
        (label,) if label else (),
        [page],
        severity,
        cause=(message, "" if is_in_document else violation.span.path),
    )


def _refused_feature(violation: Violation) -> tuple[str, str, Label | None]:
    feature, window = violation.subject, violation.window
    message = f"Chromium refused `{feature}` to this code"
    for entry in refusing_entries(window, [feature]):
        advice = f"in that header, write:\n{opened_entry(entry, None)}"
        return f"{message}, because the page's header withholds it", advice, Label(entry.span, "withheld here")
    verdict = window.allows(feature)
    if window.element and verdict.holds is False and verdict.span:
        advice = f"if the frame needs it, name `{feature}` in its `allow`, and in the header of the page around it"
        return f"{message}, because {verdict.reason}", advice, Label(verdict.span, "withheld here")
    return message, f"remove the call, or allow it in the Permissions-Policy header:\n{feature}=(self)", None


def _refused_by_csp(violation: Violation) -> tuple[str, str, Label | None]:
    name, url = violation.subject, parse_url(violation.blocked)
    assert violation.window.resource
    directive = next(iter(document_context(violation.window.resource).csp.deciding(name)), None)
    if violation.blocked == "inline" and name in _INLINE:
        (subject, advice), source = _INLINE[name], ""
    else:
        subject, source = _KEYWORDS.get(violation.blocked) or _address(violation)
        subject = f"{url.origin}{url.path}" if url and _rule_of(violation) == _SCRIPT else subject
        advice = "change the code, or that directive"
    if directive and source:
        refusal = FeatureVerdict(False, Cause.CSP, entry=(directive.name, *directive.sources))
        advice = f"if the page needs it, write in that policy:\n{widened(refusal, _family(name), [source])}"
    message = f"Chromium refused {subject}, because the CSP does not allow it under `{_family(name)}`"
    return message, advice, Label(directive.span, "this stops it") if directive else None


def _address(violation: Violation) -> tuple[str, str]:
    """Return how a message names a refused URL, and the source that would allow it."""
    origin = "/".join(violation.blocked.split("/")[:3])
    if "://" not in origin:
        return f"a `{origin}:` URL", f"{origin}:"
    return f"a request to {origin}", "'self'" if origin == str(violation.window.origin) else origin


def _family(directive: str) -> str:
    return directive.removesuffix("-elem").removesuffix("-attr")


def _refused_response(violation: Violation) -> tuple[str, str, Label | None]:
    assert violation.window.resource
    lines = violation.window.resource.headers.get(violation.policy)
    label = Label(lines[0].value.span, "this stops it") if lines else None
    if violation.policy != COEP:
        message = f"Chromium refused {violation.blocked}, because `Integrity-Policy` demands a hash and CORS"
        return message, 'give it a hash and CORS:\nintegrity="sha384-HASH" crossorigin="anonymous"', label
    subject = violation.blocked if _rule_of(violation) == _SCRIPT else _address(violation)[0]
    advice = f"ask for it with CORS, or have its server send:\n{_SHARED}"
    if _rule_of(violation) == _FRAME:
        advice = f"have the frame's server send:\nCross-Origin-Embedder-Policy: credentialless\n{_SHARED}"
    return f"Chromium refused {subject}, because of the page's `Cross-Origin-Embedder-Policy`", advice, label
