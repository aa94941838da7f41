"""This module decides which PHP files are pages, since older projects keep all their source under the document root."""

from __future__ import annotations

import re
from collections.abc import Sequence

from embedlint import markup
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import decode
from embedlint.project.facts import fact
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join, lineage

_PART_NAME = r"(?i)(?:[._](?:inc|tpl|tmpl|class)\.php$|(?:^|/)(?:inc|include|themes)/)"
_REFUSES_VISITORS = r"""(?xi) !\s*defined\s*\([^()]*\) [^;]{0,200} \b(?:die|exit)\b
    | \bdefined\s*\([^()]*\) \s*(?:or|\|\|)\s* (?:die|exit)\b"""
# The document ends the file. One in the middle is an error page, which a function prints.
_LOADS_THEN_WRITES_A_DOCUMENT = (
    rb"(?is)\A\W{0,4}<\?php(?>.*?\b(?:include|require)(?:_once)?\b)(?>.*?<html\b).*</html>\s*(?:<\?php[^{}]*)?\Z"
)
_RELATIVE_INCLUDE = r"""(?im)^[ \t]*(?:<\?php\s+)?(?:include|require)(?:_once)?[\s(]*["']([\w.][\w./-]*)["'][\s)]*;"""
_DEFINES = r"\n(?:(?:(?:abstract|final|readonly) +)*(?:class|interface|trait|enum) +\w|return +(?:\[|array\b))"
_RUNS = r"\n(?:echo\b|print\b|\$\w+->|\(?new |\w+::\w+\(|\w+\(\);)"
_PRINTS_OR_LOADS = r"""(?i)(?<!["'$\w])(?:echo|v?print[f_r]*|readfile|die|exit|(?:include|require)(?:_once)?)\b|<\?="""
_ANSWERS_OTHERWISE = r"""(?ix) header\s*\(\s*["'](?:location|content-type:\s*+(?!text/html))
    | \becho\s+json_encode"""
_MAY_SHOW_A_PAGE = r"""(?ix) <[a-z!] [^<>;]* > | \b(?:echo|print)\b (?!\s*json_encode)
    | (?:render|display|view|templ|tpl|show|output|html_|page|header|footer|form|print)\w*
      (?<!\bheader) \s* (?:\(|->)"""


def is_page(project: Project, path: str) -> bool:
    return not re.search(_PART_NAME, path) and project.learn(path, _runs_as_a_page)


def stands_alone(project: Project, path: str) -> bool:
    """Return whether a file loads what it needs and then writes a whole document, so that it works at its own address
    although a front controller includes it too.
    """
    is_whole = path.lower().endswith(".php") and project.matches(path, _LOADS_THEN_WRITES_A_DOCUMENT)
    return is_whole and not _loads_from_another_folder(project, path)


def _loads_from_another_folder(project: Project, path: str) -> bool:
    """Return whether a file includes a path that is found only when a script of a folder above it was requested."""
    own, *above = lineage(folder_of(path))
    return any(
        join(own, name) not in project.files and any(join(folder, name) in project.files for folder in above)
        for name in re.findall(_RELATIVE_INCLUDE, project.read(path).text)
    )


@fact
def _runs_as_a_page(data: bytes) -> bool:
    text, is_only_code = decode(data), markup.is_only_code(data)
    return not (_is_part(text, is_only_code) or (is_only_code and _sends_no_page(text)))


def may_be_part(project: Project, files: Sequence[str]) -> bool:
    """Return whether a page may be only a part: it has no document, while others do or it has no markup."""
    if any(markup.is_document(project.read(path)) for path in files):
        return False
    return project.learn(files[0], markup.is_only_code) or _has_documents(project)


@kept_on_owner
def _has_documents(project: Project) -> bool:
    return any(project.mentions(path, b"<html", b"<HTML") for path in project.ending(".php"))


def _sends_no_page(text: str) -> bool:
    """Return whether a script sends nothing, or only redirects or sends data.

    What it includes after such an answer may be a template.
    """
    if not re.search(_PRINTS_OR_LOADS, text):
        return True
    answer = re.search(_ANSWERS_OTHERWISE, text)
    if not answer or re.search(_MAY_SHOW_A_PAGE, text):
        return False
    return not re.search(r"\b(?:include|require)", text[list(answer.re.finditer(text))[-1].end() :])


def _is_part(text: str, is_only_code: bool) -> bool:
    """Return whether it only works when another file loads it."""
    opening = re.split(r"(?m)^\s*(?:define\s*\(|require|include)", text, maxsplit=1)[0] if "defined" in text else ""
    if re.search(_REFUSES_VISITORS, opening):
        return True
    if is_only_code and re.search(_DEFINES, text):
        return not re.search(_RUNS, text)
    return _uses_an_object_from_elsewhere(text)


def _uses_an_object_from_elsewhere(text: str) -> bool:
    """Return whether a script calls a method before anything could have made the object."""
    use = re.search(r"\$(\w+)->", text)
    if use is None:
        return False
    return not re.search(rf"\b(?:require|include|class +\w|function\b)|\${use[1]}\b", text[: use.start()])
