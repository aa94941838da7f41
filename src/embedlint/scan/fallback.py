"""Decides on a candidate that no reader accounted for: excludes it, reads it from its spelling, or lists it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from functools import cached_property

from embedlint import markup
from embedlint.core.candidates import Candidate, CandidateKind
from embedlint.core.content import FeatureUse, Field, Item
from embedlint.core.memo import kept_on_owner
from embedlint.core.remedies import ACCEPT_UNCHECKED
from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import parse_url
from embedlint.core.values import HOLE
from embedlint.data.site_generators import PLAIN, REPOSITORY_NOTES
from embedlint.interp.js.files import files_of
from embedlint.markup.forms import field_of_control
from embedlint.markup.items import frame_of
from embedlint.markup.scripts import runs_as_script, script_of
from embedlint.parsers import javascript
from embedlint.parsers.javascript import Code
from embedlint.parsers.templates import front_matter, tokens_of
from embedlint.parsers.templates.languages import INDENTED, MARKDOWN_SUFFIXES, language_of
from embedlint.parsers.templates.masks import Ranges, Template
from embedlint.parsers.templates.token import TokenRole, closing
from embedlint.project.files import Project
from embedlint.scan.decisions import Decision, Exclusion, Recovery
from embedlint.scan.patterns import DATA_SUFFIXES, FIELD_AS_DATA
from embedlint.scan.strings import is_sample, is_sample_key, is_whole_document, sends_pages
from embedlint.scan.tags import WrittenElement, element_at, tag_around
from embedlint.scan.unreached import decide_on_code
from embedlint.scripts.development import is_development_module, runs_only_in_development
from embedlint.scripts.foreign_code import has_own_banner, is_library, may_be_own, runs_on_server
from embedlint.scripts.inline import uses_of_script
from embedlint.scripts.syntax.places import is_in_noscript

IN_COMMENT = "it is in a comment"
IN_NOSCRIPT = "it is in <noscript>"
IN_SERVER_CODE = "it is in server code"
SHOWN_AS_TEXT = "it is shown as text"
DEVELOPMENT_ONLY = "it runs only on a developer's machine"

_NOT_PUBLISHED = "it is a sample, or is not published as markup"
_EXCLUDE_FILE = "list the file under `exclude` if no page shows it"

_LINE_COMMENT = re.compile(r"\s*(?:#(?![{\[])|//|/?\*|<!--|--|;;|%%|\.\. )|.*\s(?:#|//) ")
_DOCUMENTATION = re.compile(r'''(?s)(?::[ \t]*[\r\n]|\A|@(?:module)?doc )\s*(?:r|~S)?(""".*?""")''')
_ESCAPES = re.compile(r"""(?i)(?:htmlspecialchars|htmlentities|\besc\w*|\bescape\w*|\b[eh])\(\s*["'][^()]*\Z""")
_DOWNLOADS = re.compile(r"(?i)\b(?:requests\.get|http\.get|urlopen|urlretrieve|curl|wget|download\w*)\b")
_IN_SCRIPT_SRC = re.compile(r"(?i)script[-_]?src(?:[-_]?elem)?\b[^;)\]<>]*\Z")
_POLICY_REACH = 1_000  # characters from a directive's name to one of its sources
_MAX_RECEIVER, _MAX_ARGUMENTS = 100, 5_000  # characters of a call, before and after its name
_IN_INDENTED_COMMENT = re.compile(r"\s*(?:-\s?#|/)")
_DRAFT = re.compile(r"[\r\n](?:draft\s*[:=]\s*true|published\s*:\s*false)")
# The parts of a page in which the browser makes no element, and the body of each inline script.
_NO_ELEMENTS = re.compile(
    r"(?is)(?P<comment><!--.*?(?:-->|\Z))|<script(?![a-z-])(?P<attributes>[^<>]*+)(?<!/)>(?P<code>.*?)</script"
    r"|(?P<text><(textarea|xmp|pre|code)\b.*?</\5)|(?P<noscript><noscript\b.*?</noscript)"
)
_TEXT_NODES = ("string", "template_string", "jsx_text", "regex")


class FileFallback:
    """Decides on the leftover candidates of one file."""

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

    def decide(self, candidate: Candidate) -> Decision:
        if candidate.subject == FIELD_AS_DATA and not self._is_loaded_component:
            return Exclusion("it is data from which no page is seen to draw a form")
        if self._name.endswith(javascript.SUFFIXES):
            return self._in_script_file(candidate)
        if self._name.endswith(MARKDOWN_SUFFIXES):
            return self._in_markdown(candidate)
        if language_of(self._name) in INDENTED:
            return self._in_indented_template(candidate)
        if markup.is_markup(self._name):
            return self._in_template(candidate)
        if self._is_on_comment_line(candidate) or candidate.start in self._documentation:
            return Exclusion(IN_COMMENT)
        if self._name.endswith(DATA_SUFFIXES):
            return self._in_data(candidate)
        if candidate.kind is CandidateKind.FEATURE and not re.search("navigator|<script", self._source.text):
            return Exclusion("it is a call in another language than JavaScript")
        return self._from_spelling(candidate, "this markup is sent in a page")

    def _in_script_file(self, candidate: Candidate) -> Decision:
        path = self._source.path
        if self._is_library:
            if self._is_in_banner(candidate) or (may_be_own(self._code) and self._is_on_comment_line(candidate)):
                return Exclusion(IN_COMMENT)
            if candidate.kind is CandidateKind.TOOL or (self._names_another_party(candidate) and self._is_loaded(path)):
                return Unchecked(path, None, "this looks like a bundle, so it was not read", "list it under `include`")
            is_call = candidate.kind is CandidateKind.FEATURE
            if is_call and (self._has_own_banner or (may_be_own(self._code) and self._is_loaded(path))):
                return self._in_doubtful_library(candidate)
            return Exclusion("it is in a bundle or a copy of a library")
        return self._in_code(candidate, self._code, self._is_server_code)

    def _in_doubtful_library(self, call: Candidate) -> Decision:
        """Decide on a call in a script that looks like a library, and that may be the site's own."""
        if isinstance(decision := self._in_code(call, self._code), Exclusion):
            return decision
        if self._has_own_banner:
            return self._from_spelling(call, "this code runs")
        reason = "this looks like a library, so it is not known whether the page makes this call"
        return Unchecked.at(self._span(call), reason, "list the file under `include`")

    def _is_in_banner(self, candidate: Candidate) -> bool:
        text = self._source.text
        opening = text.rfind("/*", max(0, candidate.start - 500), candidate.start)
        return opening >= 0 and text.startswith(("/*!", "/**"), opening) and "*/" not in text[opening : candidate.start]

    def _in_code(self, candidate: Candidate, code: Code, is_server: bool = False) -> Decision:
        node = next(code.around(candidate.start - code.offset))
        holder = node.parent if node.type in ("string_fragment", "escape_sequence", "regex_pattern") else node
        kind = holder.type if holder else ""
        if kind == "comment":
            return Exclusion(IN_COMMENT)
        files, path = files_of(self._project), self._source.path
        if runs_only_in_development(code, self._span(candidate), files) or is_development_module(files, path):
            return Exclusion(DEVELOPMENT_ONLY)
        if is_in_noscript(code, node.start_byte):
            return Exclusion(IN_NOSCRIPT)
        if kind in ("jsx_text", "regex"):
            return Exclusion(SHOWN_AS_TEXT if kind == "jsx_text" else "it is in a regular expression")
        is_key = candidate.kind is CandidateKind.FRAME and holder is not None and code.written(holder)[1:-1].isalpha()
        if holder and kind in _TEXT_NODES and not is_key:
            return self._in_string(candidate, code.span(holder), is_server)
        if is_server:
            return Exclusion(IN_SERVER_CODE)
        decision = decide_on_code(candidate, code, self._project, self._items)
        if decision is None and candidate.kind is CandidateKind.FEATURE and not code.root.has_error:
            return self._from_call(candidate, code, "this code runs")  # its scope may define the names that it uses
        return decision or self._from_spelling(candidate, "this code runs")

    def _in_string(self, candidate: Candidate, string: Span, is_server: bool) -> Decision:
        """Decide on markup or code that a JavaScript string holds, and that was not seen to reach a document."""
        text = self._source.text
        if candidate.kind is CandidateKind.SCRIPT and not re.search(r"\s", string.text):
            return Exclusion(IN_SERVER_CODE) if is_server and "<script" not in text else self._unchecked(candidate)
        is_component = self._name.endswith(("x", *markup.SUFFIXES))
        if not is_component and (is_server or sends_pages(text)):
            return self._from_spelling(candidate, "this markup is sent in a page")
        if is_sample(string):
            return Exclusion("it is a sample that is shown or copied")
        # The browser runs no script that `innerHTML` inserts, but it does make the other elements.
        is_element = candidate.kind in (CandidateKind.FRAME, CandidateKind.FIELD)
        if is_element or "toolname" in self._span(candidate).text or is_whole_document(string.text):
            return self._from_spelling(candidate, "this markup is put into a page")
        return Exclusion("it is in a string that is not seen to run")

    def _in_markdown(self, candidate: Candidate) -> Decision:
        *folders, name = self._name.split("/")
        if name.partition(".")[0] in REPOSITORY_NOTES or any(re.match(r"\.|_drafts", folder) for folder in folders):
            return Exclusion("it is in the repository's own notes")
        is_tag = self._source.text.startswith("<", candidate.start)
        if self._is_article or candidate.start in self._hidden or not is_tag:
            return Exclusion(_NOT_PUBLISHED)
        # Front matter, or MDX, is the sign that some program renders the file.
        matter = self._source.text[: front_matter(self._source.text)]
        if _DRAFT.search(matter):
            return Exclusion("it is in a draft")
        if not (matter or name.endswith(".mdx")):
            reason = "this Markdown file holds markup, and it is not known whether a page shows it"
            is_foreign = self._names_another_party(candidate)
            return (
                Unchecked(self._source.path, None, reason, _EXCLUDE_FILE) if is_foreign else Exclusion(_NOT_PUBLISHED)
            )
        return self._from_spelling(candidate, "this file is published with its markup")

    def _in_template(self, candidate: Candidate) -> Decision:
        at, template = candidate.start, self._template
        if at in self._hidden:
            return Exclusion(IN_COMMENT)
        if at in template.development_only:
            return Exclusion(DEVELOPMENT_ONLY)
        if any(token.start <= at < token.end for token in template.tokens):
            is_comment = self._is_on_comment_line(candidate)
            return Exclusion(IN_COMMENT) if is_comment else self._from_spelling(candidate, "this markup is printed")
        if self._name.endswith(".astro") and at < len(self._code.text):
            return self._in_code(candidate, self._code)
        part = next((part for part in self._parts_without_elements if part.start() < at < part.end()), None)
        if part and part["code"] is not None and at >= part.start("code"):
            return self._in_inline_script(candidate, part)
        if part and part["code"] is None:
            reason = IN_COMMENT if part["comment"] else SHOWN_AS_TEXT if part["text"] else IN_NOSCRIPT
            return Exclusion(reason)
        if candidate.kind is CandidateKind.FEATURE and self._may_be_code(candidate):
            return self._from_spelling(candidate, "this code runs")
        if not (self._source.text.startswith("<", at) or 'lang="pug"' in self._source.text):
            return Exclusion(SHOWN_AS_TEXT)
        return self._from_spelling(candidate, "this element is put into a page")

    def _may_be_code(self, call: Candidate) -> bool:
        """Return whether a call outside any script is in an attribute that a library binds, such as `@click="…"`, or
        has its line to itself in a partial, which a layout may put into a script.
        """
        is_bare = "<" not in self._source.line_span(self._span(call).line).text
        return bool(tag_around(self._source.text, call.start)) or (is_bare and not markup.is_document(self._source))

    def _in_indented_template(self, candidate: Candidate) -> Decision:
        """Decide on a candidate in an indented template.

        In Haml, Slim and Pug, whatever is nested under a comment is a part of it.
        """
        indent = len(self._source.text)
        for number in range(self._span(candidate).line, 0, -1):
            line = self._source.line_span(number).text
            if line.strip() and (own := len(line) - len(line.lstrip())) < indent:
                indent = own
                if _IN_INDENTED_COMMENT.match(line):
                    return Exclusion(IN_COMMENT)
        return self._from_spelling(candidate, "this element is put into a page")

    def _in_inline_script(self, candidate: Candidate, script: re.Match[str]) -> Decision:
        media_type = re.search(r"""\btype=["']?([^"'\s>]*)""", script["attributes"])
        if media_type and not runs_as_script(media_type[1].lower()):
            if not re.search(r"\b(?:id|class)=", script["attributes"]):
                return Exclusion("it is in a data block that has no name for a script to find")
            return self._from_spelling(candidate, "a script puts this template into the page")
        return self._in_code(candidate, self._inline_code(*script.span("code")))

    @kept_on_owner
    def _inline_code(self, start: int, end: int) -> Code:
        grammar = "typescript" if self._name.endswith(javascript.COMPONENT_SUFFIXES) else "javascript"
        return Code(self._source, self._template.code.text[start:end], start, grammar)

    def _in_data(self, candidate: Candidate) -> Decision:
        is_translation = re.search(r"(?:^|/)(?:locales?|i18n|lang|translations?|messages)/", self._name)
        if is_sample_key(self._line_before(candidate)):
            return Exclusion(SHOWN_AS_TEXT)
        is_download = _DOWNLOADS.search(self._line_before(candidate))
        if is_translation or is_download or not self._names_another_party(candidate):
            return Exclusion("it is data that names no other origin, a download or a translation")
        return self._unchecked(candidate)

    def _from_spelling(self, candidate: Candidate, presumption: str) -> Decision:
        """Read an element from its start tag alone, or a call by itself. Whatever is found is at most a warning."""
        if candidate.kind is CandidateKind.FEATURE:
            return self._from_call(candidate, self._call_alone(candidate), presumption)
        tag = self._element(candidate)
        if tag is None and candidate.kind is CandidateKind.FIELD and "password" in self._span(candidate).text:
            return Recovery(Field(self._span(candidate), "", "password"), presumption)
        if tag is None:
            is_download = candidate.kind is CandidateKind.SCRIPT and _DOWNLOADS.search(self._line_before(candidate))
            return Exclusion("a program downloads this file") if is_download else self._unchecked(candidate)
        if _ESCAPES.search(self._line_before(candidate)):
            return Exclusion(SHOWN_AS_TEXT)
        if candidate.kind is CandidateKind.FRAME:
            frame = frame_of(tag, conditional=True, srcdoc=None)
            if frame.src is None and frame.allow is None:
                return Exclusion("it is given no address")
            return Recovery(frame, presumption)
        if candidate.kind is CandidateKind.FIELD:
            field = field_of_control(tag)
            return Recovery(field, presumption) if field.secret else Exclusion("it is no field for a secret")
        if candidate.kind is not CandidateKind.SCRIPT:
            return self._unchecked(candidate)
        if tag.tag not in ("script", "SCRIPT"):
            is_link = tag.tag.lower() in ("a", "link", "meta", "input")
            return Exclusion("it is only a link or a value") if is_link else self._unchecked(candidate)
        url = tag.written("src") or tag.written("href")
        if not url or not (runs_as_script(tag.lower("type")) or HOLE in tag.lower("type")):
            return Exclusion("the browser does not run a script of this type")
        if re.match(r"\w*:?//(?:\.\.\.|…)", url.value):
            return Exclusion(SHOWN_AS_TEXT)
        if not url.value.startswith(HOLE) and not re.match(r"\s*(?:https?:)?//", url.value):
            return Exclusion("it is a script of the site itself")
        return Recovery(script_of(tag, url, conditional=True), presumption)

    def _from_call(self, call: Candidate, code: Code, presumption: str) -> Decision:
        uses = (use for use in uses_of_script(code, files_of(self._project)) if isinstance(use, FeatureUse))
        own = next((use for use in uses if use.span.start <= call.start < use.span.end), None)
        return Recovery(own, presumption) if own else self._unchecked(call)

    def _call_alone(self, call: Candidate) -> Code:
        """Return a call as code of its own, from its receiver to the end of its arguments."""
        text = self._source.text
        start = call.start - len(re.split(r"[^\w$.?!]", self._line_before(call)[-_MAX_RECEIVER:])[-1])
        length = closing(text[call.end - 1 : call.end + _MAX_ARGUMENTS], 0) or 0
        return Code(self._source, text[start : call.end - 1 + length], start, "typescript")

    def _unchecked(self, candidate: Candidate) -> Unchecked | Exclusion:
        if candidate.kind is CandidateKind.SCRIPT and candidate.subject:
            if _IN_SCRIPT_SRC.search(self._source.text, max(0, candidate.start - _POLICY_REACH), candidate.start):
                return Exclusion("it is a source in a Content Security Policy")
            reason = "the address of a script is written here, and it is not known what loads it"
        else:
            reason = f"this {candidate.kind.value} is written in a way that is not read"
        return Unchecked.at(self._span(candidate), reason, ACCEPT_UNCHECKED)

    def _names_another_party(self, candidate: Candidate) -> bool:
        written = self._span(candidate).text
        addresses = map(parse_url, re.findall(r"https?://[\w.-]+", written))
        is_remote = any(url and not url.origin.is_loopback for url in addresses)
        return is_remote or "allow=" in written

    def _element(self, candidate: Candidate) -> WrittenElement | None:
        return element_at(self._source, candidate.start)

    def _span(self, candidate: Candidate) -> Span:
        return self._source.span(candidate.start, candidate.end)

    def _line_before(self, candidate: Candidate) -> str:
        span = self._span(candidate)
        return self._source.text[self._source.line_span(span.line).start : span.start]

    def _is_on_comment_line(self, candidate: Candidate) -> bool:
        return bool(_LINE_COMMENT.match(self._line_before(candidate)[:300]))

    @cached_property
    def _code(self) -> Code:
        return files_of(self._project).code(self._source)

    @cached_property
    def _is_library(self) -> bool:
        return is_library(self._code) and not self._project.includes(self._source.path)

    @cached_property
    def _has_own_banner(self) -> bool:
        return has_own_banner(self._code, self._project)

    @cached_property
    def _is_loaded_component(self) -> bool:
        is_component = self._name.endswith((".jsx", ".tsx", ".component.ts", *javascript.COMPONENT_SUFFIXES))
        return is_component and self._is_loaded(self._source.path)

    @cached_property
    def _is_server_code(self) -> bool:
        return runs_on_server(self._code) and not self._is_loaded(self._source.path)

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
