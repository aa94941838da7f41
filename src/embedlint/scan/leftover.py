"""This module reads a candidate that no reader accounted for from its spelling alone, or lists it as unchecked."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from embedlint.core.candidates import CandidateKind
from embedlint.core.content import FeatureUse, Field, Item
from embedlint.core.records import record
from embedlint.core.remedies import ACCEPT_UNCHECKED
from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import parse_url
from embedlint.core.values import HOLE
from embedlint.interp.js.files import files_of
from embedlint.markup.forms import field_of_control
from embedlint.markup.items import frame_of
from embedlint.markup.scripts import runs_as_script, script_of
from embedlint.parsers.javascript import Code
from embedlint.parsers.templates.token import closing
from embedlint.project.files import Project
from embedlint.scan.decisions import SHOWN_AS_TEXT, Decision, Exclusion, Recovery
from embedlint.scan.tags import WrittenElement, element_at
from embedlint.scripts.inline import uses_of_script

_LINE_COMMENT = re.compile(r"\s*(?:#(?![{\[])|//|/?\*|<!--|--|;;|%%|\.\. )|.*\s(?:#|//) ")
_ESCAPES = re.compile(r"""(?i)(?:htmlspecialchars|htmlentities|\besc\w*|\bescape\w*|\b[eh])\(\s*["'][^()]*\Z""")
_DOWNLOADS = re.compile(r"(?i)\b(?:requests\.get|http\.get|urlopen|urlretrieve|curl|wget|download\w*)\b")
_IN_SCRIPT_SRC = re.compile(r"(?i)script[-_]?src(?:[-_]?elem)?\b[^;)\]<>]*\Z")
_POLICY_REACH = 1_000  # characters from a directive's name to one of its sources
_MAX_RECEIVER, _MAX_ARGUMENTS = 100, 5_000  # characters of a call, before and after its name


@record
class Leftover:
    kind: CandidateKind
    subject: str
    span: Span
    project: Project
    is_loaded: Callable[[str], bool]  # says whether a page loads a file
    items: Collection[Item]  # all that the readers found in the project

    @property
    def line_before(self) -> str:
        source = self.span.source
        return source.text[source.line_span(self.span.line).start : self.span.start]

    @property
    def is_on_comment_line(self) -> bool:
        return bool(_LINE_COMMENT.match(self.line_before[:300]))

    @property
    def is_download(self) -> bool:
        return bool(_DOWNLOADS.search(self.line_before))

    @property
    def names_another_party(self) -> bool:
        addresses = map(parse_url, re.findall(r"https?://[\w.-]+", self.span.text))
        return any(url and not url.origin.is_loopback for url in addresses) or "allow=" in self.span.text

    def read(self, presumption: str) -> Decision:
        """Read an element from its start tag alone, or a call by itself. Whatever is found is at most a warning."""
        if self.kind is CandidateKind.FEATURE:
            return self.read_call(self._call_alone(), presumption)
        tag = element_at(self.span.source, self.span.start)
        if tag is None and self.kind is CandidateKind.FIELD and "password" in self.span.text:
            return Recovery(Field(self.span, "", "password"), presumption)
        if tag is None:
            is_download = self.kind is CandidateKind.SCRIPT and self.is_download
            return Exclusion("a program downloads this file") if is_download else self.unchecked()
        if _ESCAPES.search(self.line_before):
            return SHOWN_AS_TEXT
        if self.kind is CandidateKind.FRAME:
            frame = frame_of(tag, conditional=True, srcdoc=None)
            return Recovery(frame, presumption) if frame.src or frame.allow else Exclusion("it is given no address")
        if self.kind is CandidateKind.FIELD:
            field = field_of_control(tag)
            return Recovery(field, presumption) if field.secret else Exclusion("it is no field for a secret")
        return self._read_script(tag, presumption) if self.kind is CandidateKind.SCRIPT else self.unchecked()

    def _read_script(self, tag: WrittenElement, presumption: str) -> Decision:
        if tag.tag not in ("script", "SCRIPT"):
            is_link = tag.tag.lower() in ("a", "link", "meta", "input")
            return Exclusion("it is only a link or a value") if is_link else self.unchecked()
        url = tag.written("src") or tag.written("href")
        if not url or not (runs_as_script(tag.lower("type")) or HOLE in tag.lower("type")):
            return Exclusion("the browser does not run a script of this type")
        if re.match(r"\w*:?//(?:\.\.\.|…)", url.value):
            return SHOWN_AS_TEXT
        if not url.value.startswith(HOLE) and not re.match(r"\s*(?:https?:)?//", url.value):
            return Exclusion("it is a script of the site itself")
        return Recovery(script_of(tag, url, conditional=True), presumption)

    def read_call(self, code: Code, presumption: str) -> Decision:
        uses = (use for use in uses_of_script(code, files_of(self.project)) if isinstance(use, FeatureUse))
        own = next((use for use in uses if use.span.start <= self.span.start < use.span.end), None)
        return Recovery(own, presumption) if own else self.unchecked()

    def _call_alone(self) -> Code:
        """Return a call as code of its own, from its receiver to the end of its arguments."""
        source, opening = self.span.source, self.span.end - 1
        start = self.span.start - len(re.split(r"[^\w$.?!]", self.line_before[-_MAX_RECEIVER:])[-1])
        end = closing(source.text, opening, limit=_MAX_ARGUMENTS) or opening
        return Code(source, source.text[start:end], start, "typescript")

    def unchecked(self) -> Unchecked | Exclusion:
        source, start, _ = self.span
        if self.kind is CandidateKind.SCRIPT and self.subject:
            if _IN_SCRIPT_SRC.search(source.text, max(0, start - _POLICY_REACH), start):
                return Exclusion("it is a source in a Content Security Policy")
            reason = "the address of a script is written here, and it is not known what loads it"
        else:
            reason = f"this {self.kind.value} is written in a way that is not read"
        return Unchecked.at(self.span, reason, ACCEPT_UNCHECKED)
