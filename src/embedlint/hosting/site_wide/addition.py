"""This module defines the lines that are added to a project, and the ways of placing them in a file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from textwrap import indent

from embedlint.core.findings import Edit
from embedlint.core.records import record
from embedlint.core.source import Source, Span
from embedlint.hosting.common.interface import Host, Response
from embedlint.project.files import Project
from embedlint.project.paths import join

HEADER = "Permissions-Policy"


@record
class SitePolicy:
    value: str
    closed_sections: tuple[str, ...] = ()  # paths that get `closed_value` in its place, as do the paths below them
    closed_value: str = ""

    @property
    def sections_pattern(self) -> str:
        """Return the start of a regular expression for the closed sections, which hold no special character but `.`."""
        return f"^({'|'.join(self.closed_sections)})".replace(".", "[.]")

    def by_route(self, everything: str, *in_section: str) -> list[tuple[str, str]]:
        """Return a platform's patterns with their values, the general one first. `{}` stands for a section."""
        closed = (pattern.replace("{}", section) for section in self.closed_sections for pattern in in_section)
        return [(everything, self.value), *((pattern, self.closed_value) for pattern in closed)]


@record
class Goal:
    """This is a policy that one layer of a site is to send with every page."""

    project: Project
    host: Host
    policy: SitePolicy
    responses: Sequence[Response]  # those that lack the header so far

    def first_file(self, *names: str) -> Source | None:
        """Return the first of these files that the host's folder has."""
        paths = (join(self.host.folder, name) for name in names)
        return next((self.project.read(path) for path in paths if path in self.project.files), None)


@record
class Addition:
    where: str  # a phrase that follows "add this"
    lines: str
    edit: Edit | None = None  # `None` where only a person can find the place


def double_quoted(value: str) -> str:
    return '"' + value.replace('"', '\\"') + '"'


def quoted(value: str) -> str:
    """Quote a value for a language that has both kinds of quotes."""
    return f"'{value}'" if '"' in value else f'"{value}"'


def anywhere(policy: str) -> Addition:
    return Addition("to every response, in the server or platform that serves the site", f"{HEADER}: {policy}")


def new_file(goal: Goal, name: str, lines: str, folder: str | None = None) -> Addition:
    """Add a file, whose name is taken from `folder`, or else from the host's."""
    path = join(goal.host.folder if folder is None else folder, name)
    edit = None if goal.project.tree.is_file(path) else Edit(Source(path, "").span(), f"{lines}\n")
    return Addition(f"as the file {path}", lines, edit)


def at_start(file: Source, lines: str) -> Addition:
    return Addition(f"at the start of {file.path}", lines, _insertion(file, 0, f"{lines}\n\n"))


def at_end(file: Source, lines: str) -> Addition:
    gap = "\n" if file.text.endswith("\n") else "\n\n"
    return Addition(f"at the end of {file.path}", lines, _insertion(file, len(file.text), f"{gap}{lines}\n"))


def before(statement: Span, lines: str) -> Addition:
    """Place the lines before a statement that starts its line."""
    start = statement.source.line_span(statement.line).start
    edit = _insertion(statement.source, start, f"{indent(lines, _indentation(statement))}\n\n")
    return Addition(f"before {statement.path}:{statement.line}", lines, edit)


def after(statement: Span, lines: str, *, gap: str = "") -> Addition:
    """Place the lines after a whole statement, at its indentation."""
    return _following(statement, gap + indent(lines, _indentation(statement)), lines)


def inside(opening: Span, lines: str) -> Addition:
    """Place the lines first in a block or a list. `opening` ends with the bracket or the line that opens it."""
    file, outer = opening.source, _indentation(opening)
    next_line = re.compile(r"[^\n]*\n(?:[ \t\r]*\n)*([ \t]*)").match(file.text, opening.end)
    inner = next_line[1] if next_line and len(next_line[1]) > len(outer) else f"{outer}  "
    return _following(opening, indent(lines, inner), lines)


def _following(span: Span, indented: str, lines: str) -> Addition:
    file = span.source
    number = file.position(span.end)[0]
    line = file.line_span(number)
    if re.fullmatch(r"\s*(?:(?:#|//).*)?", file.text[span.end : line.end]):
        edit = _insertion(file, line.end, f"\n{indented}")
    elif "\n" in lines:
        edit = _insertion(file, span.end, f"\n{indented}\n{_indentation(span)}")
    else:
        edit = _insertion(file, span.end, f" {lines}")
    return Addition(f"after {file.path}:{number}", lines, edit)


def starts_line(span: Span) -> bool:
    return span.column == len(_indentation(span)) + 1


def _indentation(span: Span) -> str:
    line = span.source.line_span(span.line).text
    return line[: len(line) - len(line.lstrip())]


def _insertion(file: Source, offset: int, text: str) -> Edit:
    return Edit(file.span(offset, offset), text.replace("\n", "\r\n") if "\r\n" in file.text else text)


def found_in(file: Source | None, pattern: str, start: int = 0) -> Span | None:
    match = re.compile(pattern, re.MULTILINE).search(file.text, start) if file else None
    return file.span(*match.span()) if file and match else None
