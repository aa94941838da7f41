from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from embedlint.browser.allowlists import NONE, Declaration, attribute_policy
from embedlint.browser.window import Cause, Window
from embedlint.core.findings import Label, Repair, Severity
from embedlint.core.groups import grouped
from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.source import Span
from embedlint.core.values import shown
from embedlint.core.wording import quoted
from embedlint.pages.model import Model, Page
from embedlint.rules.agreement import own_windows
from embedlint.rules.embeds import embeddings, lacks_allow
from embedlint.rules.needs import Need, needs_of, opened_entry, refusing_entries
from embedlint.rules.repairs import new_value
from embedlint.rules.rule import Problem, rule

_COMPONENTS = (".jsx", ".tsx", ".vue", ".svelte", ".astro")


@rule("blocked-feature", Severity.ERROR)
def blocked_feature(model: Model) -> Iterator[Problem]:
    """The page's code uses a feature that the page's header switches off.

    A pasted `camera=(), microphone=(), geolocation=()` also binds the site's own code. The browser refuses the call
    without asking the visitor, and a development server, which sends no such header, never shows it.

    It is a warning where a library or a vendor's script needs the feature, where the code's route is not known, and
    where the header is that of a page around it or of one that a router started from. It is a note for shared code
    that has the feature on some other page, unless that is one of a few pages that lack the header altogether.

    Bad:

    ```nginx nginx.conf
    server { root /srv/public; add_header Permissions-Policy "camera=(), geolocation=()"; }
    ```
    ```html public/index.html
    <script>navigator.mediaDevices.getUserMedia({ video: true });</script>
    ```

    Good:

    ```nginx nginx.conf
    server { root /srv/public; add_header Permissions-Policy "camera=(self), geolocation=()"; }
    ```
    ```html public/index.html
    <script>navigator.mediaDevices.getUserMedia({ video: true });</script>
    ```
    """
    judged = [
        (page, need, _refusals(windows, need), _is_decided(windows, need))
        for page, windows in own_windows(model)
        if windows[0].element is None or page.captured  # in a checkout, a framed document is also a page
        for need in needs_of(windows[0])
    ]
    working = grouped(
        ((page.site, need.span.identity), page)
        for page, need, entries, is_decided in judged
        if page.route and is_decided and not entries
    )
    accidental = _pages_that_lose_the_header(model) if working else set()
    for page, need, entries, _ in judged:
        if entries:
            severity = _severity(page, need, working.get((page.site, need.span.identity), ()), accidental)
            yield _problem(page, need, entries, "the page's header", severity)
        else:
            yield from _after_router(page, need)
    yield from _in_frames(model)


def _pages_that_lose_the_header(model: Model) -> set[Page]:
    """Return the pages with no policy where most of their site has one. That is seldom on purpose."""
    lost: set[Page] = set()
    for pages in grouped((page.site, page) for page in model.pages if page.route).values():
        lacking = [page for page in pages if page.views[0].response.headers.get(PERMISSIONS_POLICY) == ()]
        lost.update(lacking if 2 * len(lacking) < len(pages) else ())
    return lost


def _is_decided(windows: Sequence[Window], need: Need) -> bool:
    """Return whether the header is known, without which a page is no evidence that the code works."""
    return all(window.allows(feature).holds is not None for window in windows for feature in need.features)


def _refusals(windows: Sequence[Window], need: Need) -> list[Declaration]:
    """Return the entries of the first view, for the features that every view refuses."""
    first, *others = (refusing_entries(window, need.features, need.frame_origin) for window in windows)
    refused_by_others = [{entry.feature for entry in entries} for entries in others]
    agreed = [entry for entry in first if all(entry.feature in features for features in refused_by_others)]
    return [entry for entry in agreed if not (need.code and need.code.may_be_among(entry.targets))]


def _severity(page: Page, need: Need, working_on: Sequence[Page], accidental: set[Page]) -> Severity:
    if working_on:
        is_likely_a_fault = _is_part_of(page, need.span) or accidental.issuperset(working_on)
        return Severity.WARNING if is_likely_a_fault else Severity.NOTE
    # A served script may be a bundle, with libraries in it that never make the call.
    is_own = need.code is None and (not page.captured or need.span.path == page.span.path)
    return Severity.ERROR if is_own and page.route else Severity.WARNING


def _is_part_of(page: Page, span: Span) -> bool:
    """Return whether code is in the page's own file, or in a component that it names.

    A layout or a bundle reaches pages that never call it.
    """
    file = PurePosixPath(span.path)
    return span.path == page.span.path or (file.suffix in _COMPONENTS and f"<{file.stem}" in page.span.source.text)


def _after_router(page: Page, need: Need) -> Iterator[Problem]:
    for arrival in page.arrivals:
        if entries := _refusals([arrival.view.window], need):
            problem = _problem(page, need, entries, "the header of the page that a visit starts on", Severity.WARNING)
            yield replace(
                problem,
                label=f"refused after {arrival.router} leads here from {arrival.start}, with no new document",
                help=f"{arrival.remedy}, or {problem.help}",
                related=(Label(arrival.link, "this link keeps the old header"), *problem.related),
                fix=None,
            )


def _in_frames(model: Model) -> Iterator[Problem]:
    """Where `allow` is at fault, or asks in vain, the rules for frames report it."""
    for embedding in embeddings(model):
        asked = attribute_policy(embedding.element.allow).declarations
        for need in needs_of(embedding.window) if not (embedding.foreign or embedding.incidental) else ():
            features = tuple(
                feature
                for feature in need.features
                if embedding.window.granted(feature).cause is Cause.EMBEDDER_LACKS
                and not (feature in asked or lacks_allow(embedding, feature))
            )
            if entries := _refusals(embedding.embedders, need._replace(features=features)):
                problem = _problem(embedding.page, need, entries, "the header of the page around it", Severity.WARNING)
                yield replace(problem, related=(Label(embedding.element.span, "framed here"), *problem.related))


def _problem(page: Page, need: Need, entries: Sequence[Declaration], header: str, severity: Severity) -> Problem:
    features, first, frame = tuple(entry.feature for entry in entries), entries[0], need.frame_origin
    pronoun = "it" if len(entries) == 1 else "them"
    obstacle = f"does not list {frame or '`self`'}" if set(first.targets) - {NONE} else f"switches {pronoun} off"
    corrected = {entry: opened_entry(entry, frame) for entry in entries}
    return Problem(
        need.span,
        f"{need.subject} needs {quoted(features, ' and ')}, but {header} {obstacle}",
        f"in that header, write:\n{shown((', ' if first.structured else '; ').join(corrected.values()))}",
        f"refused on {page.route or 'every route'}",
        tuple(Label(entry.span, "withheld here") for entry in entries[:1]),
        [page],
        severity,
        _fix(corrected),
        cause=(features, frame, first.span.identity),
    )


def _fix(corrected: dict[Declaration, str]) -> Repair | None:
    text = next(iter(corrected)).text
    if any(entry.text != text for entry in corrected):
        return None
    value = text.value
    for entry in sorted(corrected, key=lambda entry: -entry.start):
        value = value[: entry.start] + corrected[entry] + value[entry.end :]
    return new_value(text, value, safe=False)
