"""This module finds the powerful features that unfollowed code, such as bundles and dependencies, may need."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from embedlint import markup
from embedlint.browser.allowlists import SELF
from embedlint.core.content import Frame, Script
from embedlint.core.source import Source, Span
from embedlint.data.features import TOOLS
from embedlint.data.powerful_features import POWERFUL, SIGNS, Sign
from embedlint.fix.policy.grants import ANY_FRAME, NeededGrant
from embedlint.pages.model import Model
from embedlint.parsers import javascript
from embedlint.parsers.templates.languages import UNREAD
from embedlint.project.files import Project

_IN_BROWSER = (*javascript.SUFFIXES, *markup.SUFFIXES, *UNREAD, ".coffee", ".mdx")
_CODE = (*_IN_BROWSER, ".py", ".rb", ".go", ".java", ".kt", ".cs", ".ex", ".rs", ".elm", ".dart")
_MANIFESTS = ("package.json", "importmap.rb", "Gemfile", "composer.json", "pyproject.toml", "requirements.txt")
_NOT_DEPLOYED = re.compile(
    r"(?:^|/)(?:node_modules|\.\w+|(?:__)?(?:tests?|spec|e2e|cypress|fixtures|mocks|coverage)(?:__)?)/"
    r"|[._-](?:test|spec|stories|d)\.\w+$|(?:^|/)test_"
)
_COMMENT = re.compile(r"\s*(?://|/?\*|#|<!--)(?!.*(?:\*/|-->)\s*\S)")
_ALLOW = rf"""\ballow\W{{1,6}}[^"'`<>\n]{{0,300}}?(?<![\w-])(?:{"|".join(POWERFUL)})(?![\w-])[^"`<>\n]*"""


def possible_grants(project: Project, model: Model, seen: Collection[NeededGrant]) -> Iterator[NeededGrant]:
    """A sign counts only where the model has not accounted for it, as `seen` shows."""
    explained = {(grant.span.path, grant.feature) for grant in seen}
    with_frames = {item.span.path for item in model.items if isinstance(item, Frame) and item.allow}
    for path in (path for path in (*project.paths, *project.skipped) if not _NOT_DEPLOYED.search(path)):
        if path.endswith(_CODE):
            unexplained = [
                sign for sign in SIGNS if not any((path, name) in explained for name in sign.features.split())
            ]
            yield from _in_code(project.read(path), unexplained)
            yield from () if path in with_frames else _in_allow_attributes(project.read(path))
        elif path.endswith(_MANIFESTS):
            yield from _in_names(project.read(path).span(), "the dependency")
    for item in model.items:
        if isinstance(item, Script) and item.url and "//" in item.url.value and not item.added_by:
            grants = _in_names(item.url.span, "a script of")
            yield from (grant for grant in grants if (grant.span.path, grant.feature) not in explained)
    for gap in project.unchecked:
        if gap.broken and gap.path.endswith(_IN_BROWSER) and not project.data(gap.path):
            span = project.read(gap.path).span()
            yield from (
                NeededGrant(name, SELF, span, "a file that cannot be read", False) for name in POWERFUL if name != TOOLS
            )


def _in_code(file: Source, signs: list[Sign]) -> Iterator[NeededGrant]:
    for sign in signs:
        if sign.code and (span := next(_outside_comments(file.span(), sign.code), None)):
            yield from _grants(sign, span, f"`{span.text.strip('.({')}` in code that was not followed")


def _in_allow_attributes(file: Source) -> Iterator[NeededGrant]:
    for span in _outside_comments(file.span(), _ALLOW) if "iframe" in file.text.lower() else ():
        for feature in (word for word in re.findall(r"[\w-]+", span.text) if word in POWERFUL):
            yield NeededGrant(feature, ANY_FRAME, span, "an `allow` in code that was not followed", False)


def _in_names(place: Span, kind: str) -> Iterator[NeededGrant]:
    for sign in SIGNS:
        pattern = rf"(?<![\w@/.-])(?!@types/)[\w@/.-]*?(?:{sign.packages})[\w/.-]*"
        if sign.packages and (span := next(_outside_comments(place, pattern), None)):
            yield from _grants(sign, span, f"{kind} `{span.text.lstrip('/')}`")


def _outside_comments(place: Span, pattern: str) -> Iterator[Span]:
    file = place.source
    for match in re.compile(pattern).finditer(file.text, place.start, place.end):
        span = file.span(*match.span())
        if not _COMMENT.match(file.line_span(span.line).text):
            yield span


def _grants(sign: Sign, span: Span, reason: str) -> Iterator[NeededGrant]:
    targets = sign.frames.split() or [SELF]
    return (
        NeededGrant(feature, target, span, reason, False) for feature in sign.features.split() for target in targets
    )
