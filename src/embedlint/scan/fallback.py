"""This module decides on a candidate that no reader accounted for, by the kind of file and the place in it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from functools import cached_property

from embedlint import markup
from embedlint.core.candidates import Candidate, CandidateKind
from embedlint.core.content import Item
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Unchecked
from embedlint.data.site_generators import PLAIN, REPOSITORY_NOTES
from embedlint.interp.js.files import files_of
from embedlint.markup.scripts import runs_as_script
from embedlint.parsers import javascript
from embedlint.parsers.javascript import Code
from embedlint.parsers.templates import front_matter, tokens_of
from embedlint.parsers.templates.languages import INDENTED, MARKDOWN_SUFFIXES, language_of
from embedlint.parsers.templates.masks import Ranges, Template
from embedlint.parsers.templates.token import TokenRole
from embedlint.project.files import Project
from embedlint.scan.decisions import (
    DEVELOPMENT_ONLY,
    IN_COMMENT,
    IN_NOSCRIPT,
    SHOWN_AS_TEXT,
    Decision,
    Exclusion,
)
from embedlint.scan.in_scripts import decide_in_code, decide_in_script_file
from embedlint.scan.leftover import Leftover
from embedlint.scan.patterns import DATA_SUFFIXES, FIELD_AS_DATA
from embedlint.scan.strings import is_sample_key
from embedlint.scan.tags import tag_around

_NOT_PUBLISHED = Exclusion("it is a sample, or is not published as markup")
_EXCLUDE_FILE = "list the file under `exclude` if no page shows it"
_COMPONENTS = (".jsx", ".tsx", ".component.ts", *javascript.COMPONENT_SUFFIXES)

_DOCUMENTATION = re.compile(r'''(?s)(?::[ \t]*[\r\n]|\A|@(?:module)?doc )\s*(?:r|~S)?(""".*?""")''')
_IN_INDENTED_COMMENT = re.compile(r"\s*(?:-\s?#|/)")
_DRAFT = re.compile(r"[\r\n](?:draft\s*[:=]\s*true|published\s*:\s*false)")
# The parts of a page in which the browser makes no element, and the body of each inline script.
_NO_ELEMENTS = re.compile(
    r"(?is)(?P<comment><!--.*?(?:-->|\Z))|<script(?![a-z-])(?P<attributes>[^<>]*+)(?<!/)>(?P<code>.*?)</script"
    r"|(?P<text><(textarea|xmp|pre|code)\b.*?</\5)|(?P<noscript><noscript\b.*?</noscript)"
)


class FileFallback:
    """This decides on the leftover candidates of one file."""

    def __init__(
        self, project: Project, path: str, is_article: bool, is_loaded: Callable[[str], bool], items: Collection[Item]
    ) -> None:
        """Prepare to decide on one file's candidates.

        `is_loaded` says whether a page loads a file, and `items` are all that the readers found.
        """
        self._items = items
        self._project, self._is_article, self._is_loaded = project, is_article, is_loaded
        self._source = project.read(path)
        self._name = path.lower()

    def decide(self, found: Candidate) -> Decision:
        span = self._source.span(found.start, found.end)
        candidate = Leftover(found.kind, found.subject, span, self._project, self._is_loaded, self._items)
        if candidate.subject == FIELD_AS_DATA and not (self._name.endswith(_COMPONENTS) and self._is_loaded(span.path)):
            return Exclusion("it is data from which no page is seen to draw a form")
        if self._name.endswith(javascript.SUFFIXES):
            return decide_in_script_file(candidate)
        if self._name.endswith(MARKDOWN_SUFFIXES):
            return self._in_markdown(candidate)
        if language_of(self._name) in INDENTED:
            return self._in_indented_template(candidate)
        if markup.is_markup(self._name):
            return self._in_template(candidate)
        if candidate.is_on_comment_line or candidate.span.start in self._documentation:
            return IN_COMMENT
        if self._name.endswith(DATA_SUFFIXES):
            return self._in_data(candidate)
        if candidate.kind is CandidateKind.FEATURE and not re.search("navigator|<script", self._source.text):
            return Exclusion("it is a call in another language than JavaScript")
        return candidate.read("this markup is sent in a page")

    def _in_markdown(self, candidate: Leftover) -> Decision:
        *folders, name = self._name.split("/")
        if name.partition(".")[0] in REPOSITORY_NOTES or any(re.match(r"\.|_drafts", folder) for folder in folders):
            return Exclusion("it is in the repository's own notes")
        is_tag = self._source.text.startswith("<", candidate.span.start)
        if self._is_article or candidate.span.start in self._hidden or not is_tag:
            return _NOT_PUBLISHED
        # Front matter, or MDX, is the sign that some program renders the file.
        matter = self._source.text[: front_matter(self._source.text)]
        if _DRAFT.search(matter):
            return Exclusion("it is in a draft")
        if not (matter or name.endswith(".mdx")):
            reason = "this Markdown file holds markup, and it is not known whether a page shows it"
            return (
                Unchecked(self._source.path, None, reason, _EXCLUDE_FILE)
                if candidate.names_another_party
                else _NOT_PUBLISHED
            )
        return candidate.read("this file is published with its markup")

    def _in_template(self, candidate: Leftover) -> Decision:
        at, template = candidate.span.start, self._template
        if at in self._hidden:
            return IN_COMMENT
        if at in template.development_only:
            return DEVELOPMENT_ONLY
        if any(token.start <= at < token.end for token in template.tokens):
            return IN_COMMENT if candidate.is_on_comment_line else candidate.read("this markup is printed")
        if self._name.endswith(".astro") and at < len((code := files_of(self._project).code(self._source)).text):
            return decide_in_code(candidate, code)
        part = next((part for part in self._parts_without_elements if part.start() < at < part.end()), None)
        if part and part["code"] is not None and at >= part.start("code"):
            return self._in_inline_script(candidate, part)
        if part and part["code"] is None:
            return IN_COMMENT if part["comment"] else SHOWN_AS_TEXT if part["text"] else IN_NOSCRIPT
        if candidate.kind is CandidateKind.FEATURE and self._may_be_code(candidate):
            return candidate.read("this code runs")
        if not (self._source.text.startswith("<", at) or 'lang="pug"' in self._source.text):
            return SHOWN_AS_TEXT
        return candidate.read("this element is put into a page")

    def _may_be_code(self, call: Leftover) -> bool:
        """Return whether a call outside any script is in an attribute that a library binds, such as `@click="…"`, or
        has its line to itself in a partial, which a layout may put into a script.
        """
        is_bare = "<" not in self._source.line_span(call.span.line).text
        return bool(tag_around(self._source.text, call.span.start)) or (
            is_bare and not markup.is_document(self._source)
        )

    def _in_indented_template(self, candidate: Leftover) -> Decision:
        """Decide on a candidate in an indented template.

        In Haml, Slim and Pug, whatever is nested under a comment is a part of it.
        """
        indent = len(self._source.text)
        for number in range(candidate.span.line, 0, -1):
            line = self._source.line_span(number).text
            if line.strip() and (own := len(line) - len(line.lstrip())) < indent:
                indent = own
                if _IN_INDENTED_COMMENT.match(line):
                    return IN_COMMENT
        return candidate.read("this element is put into a page")

    def _in_inline_script(self, candidate: Leftover, script: re.Match[str]) -> Decision:
        media_type = re.search(r"""\btype=["']?([^"'\s>]*)""", script["attributes"])
        if media_type and not runs_as_script(media_type[1].lower()):
            if not re.search(r"\b(?:id|class)=", script["attributes"]):
                return Exclusion("it is in a data block that has no name for a script to find")
            return candidate.read("a script puts this template into the page")
        return decide_in_code(candidate, self._inline_code(*script.span("code")))

    @kept_on_owner
    def _inline_code(self, start: int, end: int) -> Code:
        grammar = "typescript" if self._name.endswith(javascript.COMPONENT_SUFFIXES) else "javascript"
        return Code(self._source, self._template.code.text[start:end], start, grammar)

    def _in_data(self, candidate: Leftover) -> Decision:
        is_translation = re.search(r"(?:^|/)(?:locales?|i18n|lang|translations?|messages)/", self._name)
        if is_sample_key(candidate.line_before):
            return SHOWN_AS_TEXT
        if is_translation or candidate.is_download or not candidate.names_another_party:
            return Exclusion("it is data that names no other origin, a download or a translation")
        return candidate.unchecked()

    @cached_property
    def _template(self) -> Template:
        dialect = PLAIN if self._name.endswith(MARKDOWN_SUFFIXES) else None
        return Template(self._source, tokens_of(self._source, dialect))

    @cached_property
    def _hidden(self) -> Ranges:
        """Return the template's comments, or the samples of a Markdown file."""
        return Ranges((token.start, token.end) for token in self._template.tokens if token.role is TokenRole.COMMENT)

    @cached_property
    def _documentation(self) -> Ranges:
        return Ranges(match.span(1) for match in _DOCUMENTATION.finditer(self._source.text))

    @cached_property
    def _parts_without_elements(self) -> list[re.Match[str]]:
        return list(_NO_ELEMENTS.finditer(self._template.html))
