from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from embedlint.browser.allowlists import locate
from embedlint.core.content import Meta
from embedlint.core.findings import Label, Severity
from embedlint.core.headers import CSP, Header
from embedlint.core.source import Span
from embedlint.core.values import Text, shown
from embedlint.pages.model import Model, Page
from embedlint.rules.policy.csp_mistakes import Mistake, mistakes_in
from embedlint.rules.policy.lines import lines_of
from embedlint.rules.repairs import new_value
from embedlint.rules.rule import Problem, rule

_FRAME_OPTIONS = "x-frame-options"
_SHORT_POLICY = 160  # characters; of a longer one, the advice shows the changed parts


@rule("invalid-csp", Severity.WARNING)
def invalid_csp(model: Model) -> Iterator[Problem]:
    """A CSP or `X-Frame-Options` value that does not mean what it says.

    The browser skips what it cannot read, so the policy ends up looser or stricter than it looks. Keywords need
    single quotes and hosts take none, spaces separate sources and semicolons directives, and of two directives with
    one name the first wins. `frame-ancestors` and `X-Frame-Options` do nothing in `<meta>`, and `ALLOW-FROM` lets
    every site frame the page.

    Bad:

    ```nginx nginx.conf
    server { add_header Content-Security-Policy "default-src self img-src *"; }
    ```

    Good:

    ```nginx nginx.conf
    server { add_header Content-Security-Policy "default-src 'self'; img-src *"; }
    ```
    """
    lines = lines_of(model)
    with_ancestors = {line.span.path for line in lines if line.key == CSP and _may_name_ancestors(line)}
    for line, pages in lines.items():
        if line.key == CSP:
            yield from _of_policy(line.value, pages, in_meta=False)
        elif line.key == _FRAME_OPTIONS and line.span.path not in with_ancestors and not _is_overridden(pages):
            yield from _of_frame_options(line.value, pages)
    for item, pages in model.items.items():
        if isinstance(item, Meta) and not (pages[0].captured and item.span.path not in {p.span.path for p in pages}):
            yield from _of_meta(item, pages)


def _may_name_ancestors(line: Header) -> bool:
    return "frame-ancestors" in line.value.value.lower()


def _is_overridden(pages: Sequence[Page]) -> bool:
    """`frame-ancestors` takes the place of `X-Frame-Options`, which is then there for old browsers only."""
    policies = [page.views[0].response.headers.get(CSP) for page in pages]
    return bool(pages) and all(any(map(_may_name_ancestors, lines or ())) for lines in policies)


def _of_policy(text: Text, pages: list[Page], in_meta: bool) -> Iterator[Problem]:
    if not (mistakes := list(mistakes_in(text.value, in_meta))):
        return
    corrected = _corrected(text.value, mistakes)
    labels = [Label(_place(text, mistake), mistake.message) for mistake in mistakes]
    yield Problem(
        labels[0].span,
        labels[0].text,
        _advice(text.value, corrected),
        related=tuple(label for label in labels[1:] if label.span != labels[0].span),
        pages=pages,
        fix=new_value(text, corrected, safe=False),
    )


def _place(text: Text, mistake: Mistake) -> Span:
    written = text.value[mistake.start : mistake.end]
    start = mistake.end - len(written.lstrip(",; \t\r\n"))
    return locate(text, start, start + len(written.strip(",; \t\r\n")))


def _corrected(value: str, mistakes: Sequence[Mistake]) -> str | None:
    for start, end, _, replacement in sorted(mistakes, key=lambda mistake: -mistake.start):
        if replacement is None:
            return None
        value = value[:start] + replacement + (value[end:] if replacement else value[end:].lstrip(" "))
    return value.strip()


def _advice(value: str, corrected: str | None) -> str:
    if corrected is None:
        return "correct or remove it, and name each directive once, with all its sources"
    if not corrected:
        return "send the policy as a response header instead"
    before, after = ([" ".join(part.split()) for part in policy.split(";")] for policy in (value, corrected))
    changed = [part for part in after if part and part not in before]
    if len(corrected) > _SHORT_POLICY and changed:
        return f"in that policy, write:\n{shown('; '.join(changed))}"
    return f"write the policy as:\n{shown(' '.join(corrected.split()))}"


def _of_frame_options(text: Text, pages: list[Page]) -> Iterator[Problem]:
    value = text.value.strip()
    words = {word.strip().lower() for word in value.split(",")}
    # `ALLOWALL` and an empty value are written to switch the header off, and they do.
    if not re.fullmatch(r"""[\w\s,;:/.*'"=-]+""", value) or words & {"deny", "sameorigin", "allowall", "allow", "*"}:
        return
    if allowed := re.match(r"(?i)allow[-_ ]?from[\s=:]*(.*)|(https?://.*)", value):
        sources = " ".join(re.findall(r"[^\s,;'\"]+", allowed[1] or allowed[2] or ""))
        advice = f"remove it, and send:\nContent-Security-Policy: frame-ancestors {sources}"
    elif meant := re.search(r"deny|sameorigin", re.sub(r"[^a-z]", "", value.lower())):
        advice = f"write `{meant[0].upper()}`"
    else:
        return
    message = f"the browser ignores `X-Frame-Options: {value}`, so every site can frame the page"
    yield Problem(text.span, message, advice, pages=pages)


def _of_meta(meta: Meta, pages: list[Page]) -> Iterator[Problem]:
    if meta.name == CSP and meta.in_head:
        yield from _of_policy(meta.value, pages, in_meta=True)
    elif meta.name == CSP:
        message = "the browser ignores a Content Security Policy outside `<head>`"
        yield Problem(meta.span, message, "move it into `<head>`, before any script", pages=pages)
    elif meta.name in (_FRAME_OPTIONS, f"{CSP}-report-only"):
        name = meta.name.title()
        advice = f"send it as a response header:\n{name}: {meta.value.shown}"
        yield Problem(meta.span, f"the browser ignores `{name}` in `<meta>`", advice, pages=pages)
