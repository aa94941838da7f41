from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.browser.allowlists import FEATURE_POLICY, Declaration, header_policy, joined, line_declarations
from embedlint.browser.dictionary import parse_dictionary
from embedlint.core.findings import Label, Severity
from embedlint.core.headers import CSP, PERMISSIONS_POLICY, Header, Headers
from embedlint.core.source import Span
from embedlint.core.values import HOLE, shown
from embedlint.data.features import ENFORCED
from embedlint.hosting.common.interface import Effect, Response, Step
from embedlint.pages.model import Model
from embedlint.pages.varying_headers import is_document, varying_lines
from embedlint.rules.rule import Problem, rule

_POLICIES = (PERMISSIONS_POLICY, FEATURE_POLICY)
_FOR_EMBEDDING = r"(?i)embed|widget|frame|share|player|preview"


@rule("lost-policy", Severity.WARNING)
def lost_policy(model: Model) -> Iterator[Problem]:
    """A restriction that is written, and then not sent or not in force.

    It covers `Permissions-Policy`, `Content-Security-Policy` and `X-Frame-Options`.

    In nginx, one `add_header` in a block drops all those that it would inherit, and an internal redirect drops the
    first location's. On most platforms a later rule replaces an earlier one, however specific, and within a header
    the last entry for a feature wins. A header that is lost only for some query or cookie counts too. A deliberate
    exception to a rule that holds elsewhere is not reported. It is a note when a route's own policy leaves out features
    that the general one restricts.

    Bad:

    ```nginx nginx.conf
    server {
        add_header Permissions-Policy "tools=()";
        location /reports/ { add_header Cache-Control "no-store"; }
    }
    ```

    Good:

    ```nginx nginx.conf
    server {
        add_header Permissions-Policy "tools=()";
        location /reports/ {
            add_header Cache-Control "no-store";
            add_header Permissions-Policy "tools=()";
        }
    }
    ```
    """
    samples = [sample for site in model.sites for sample in site.samples]
    sent = {Headers(response.headers.lines) for _, response in samples}  # in doubt, a line may be in force
    in_force = {entry for headers in sent for entry in header_policy(headers).declarations.values()}
    for path, response in samples:
        if is_document(path, response) and _is_readable(response.headers):
            for step in response.steps:
                if step.header and step.effect in (Effect.DROPPED, Effect.OVERRIDDEN):
                    yield from _not_sent(step, step.header, path, response, in_force)
            yield from _outvoted(response.headers, in_force)
    for site in model.sites:
        yield from (_lost_for_some_requests(line, test) for line, test, _ in varying_lines(site))
    for line in (line for line in model.written_lines if line.key in _POLICIES):
        yield from _outvoted(Headers((line,)), set())


def _is_readable(headers: Headers) -> bool:
    """Return whether the header parses. An invalid one loses everything, and has its own rule."""
    return parse_dictionary(joined(headers.get(PERMISSIONS_POLICY) or ())).error_at is None


def _is_loosened(declaration: Declaration, headers: Headers) -> bool:
    policy = header_policy(headers)
    if declaration.feature not in ENFORCED or declaration.is_open:
        return False
    if (winner := policy.declarations.get(declaration.feature)) is None:
        return policy.complete
    added = {target.lower() for target in winner.targets} - {"'none'", *map(str.lower, declaration.targets)}
    return HOLE not in declaration.written and any(HOLE not in target for target in added)


def _not_sent(step: Step, line: Header, path: str, response: Response, in_force: set[Declaration]) -> Iterator[Problem]:
    headers = response.headers
    unreplaced = step.effect is Effect.DROPPED and headers.get(line.key) == ()
    declarations = line_declarations(line) if line.key in _POLICIES else []
    lost = [entry for entry in declarations if _is_loosened(entry, headers)]
    declared = header_policy(headers).declarations
    related = (Label(step.by, step.note),) if step.by else ()
    label = f"not sent for {path}" + ("" if step.by or not step.note else f": {step.note}")
    doubt = headers.doubt(line.key) if step.effect is Effect.DROPPED else None
    if doubt and (doubt.path, doubt.line) == (line.span.path, line.span.line):  # the fault is in the line itself
        yield Problem(line.span, doubt.reason, doubt.remedy, related=related)
    elif unreplaced and (
        lost or (line.key == CSP and line.value.value.strip()) or _exposes_to_framing(line, path, response)
    ):
        message = f"this `{line.name}` is dropped, so some pages are sent without one"
        yield Problem(line.span, message, f"repeat it where the request ends:\n{_as_written(line)}", label, related)
    elif nowhere := [entry for entry in lost if entry not in in_force]:
        message = f"`{shown(nowhere[0].written)}` is never in force: a looser policy takes its place"
        dropped = step.effect is Effect.DROPPED
        advice = (
            "set it where the request ends" if dropped else "put it after the rule that replaces it, or narrow that"
        )
        yield Problem(nowhere[0].span, message, advice, label, related)
    elif headers.get(line.key) and (omitted := [entry for entry in lost if entry.feature not in declared]):
        advice = f"add to the route's policy:\n{', '.join(shown(entry.written) for entry in omitted)}"
        message = "a route's own policy replaces this one, and leaves out some of its restrictions"
        yield Problem(line.span, message, advice, label, related, severity=Severity.NOTE)


def _exposes_to_framing(line: Header, path: str, response: Response) -> bool:
    """Return whether the loss of this line lets any site frame the page, with no sign that this is meant."""
    if line.key != "x-frame-options" or line.value.value.strip().lower() not in ("deny", "sameorigin"):
        return False
    policies = response.headers.get(CSP)
    if policies is None or "frame-ancestors" in joined(policies).lower() or re.search(_FOR_EMBEDDING, path):
        return False
    # A block that repeats every other inherited line leaves this one out on purpose.
    others = {step.header.key for step in response.steps if step.header and step.effect is Effect.DROPPED} - {line.key}
    return not others or not others <= {sent.key for sent in response.headers.lines}


def _lost_for_some_requests(line: Header, test: Span | None) -> Problem:
    return Problem(
        line.span,
        f"this `{line.name}` is not sent for requests with some query or cookie",
        "send it whatever the request holds: anyone can link to the page with a query of their choice",
        related=(Label(test, "the request is tested here"),) if test else (),
    )


def _as_written(line: Header) -> str:
    """Return the config's own words, where they are one whole line."""
    written = line.span.text.strip()
    return written if line.key in written.lower() and "\n" not in written else f"{line.name}: {line.value.shown}"


def _outvoted(headers: Headers, in_force: set[Declaration]) -> Iterator[Problem]:
    """Report the entries that are sent beside another for the same feature, which wins."""
    for declaration in (entry for line in headers.lines if line.key in _POLICIES for entry in line_declarations(line)):
        winner = header_policy(headers).declarations.get(declaration.feature)
        if winner and declaration not in in_force and _is_loosened(declaration, headers):
            yield Problem(
                declaration.span,
                f"`{shown(declaration.written)}` is never in force: `{shown(winner.written)}` wins",
                f"send one entry for `{declaration.feature}`, or put the stricter one last",
                related=(Label(winner.span, "this entry wins"),),
            )
