"""This module finds scripts in a checkout that are not the site's own browser code, whatever their names say."""

from __future__ import annotations

import re

from embedlint.core.memo import kept_on_owner
from embedlint.parsers.javascript import COMPONENT_SUFFIXES, Code
from embedlint.project.files import Project

_HASHED_NAME = (
    r"(?:^|/)(?:assets|static|chunks|js|_next|_nuxt)/(?:.*/)?[^/]+[.-](?=[\w-]*\d)(?=[\w-]*[a-zA-Z])[\w-]{8,20}\.m?js$"
)
_BUNDLED = ("__webpack_require__", "\n//# sourceMappingURL=", "var __defProp = Object.defineProperty")
_BANNER = r"\s*/\*(?:!|[^/]{0,600}@license)"
_KEPT_BANNER = r"(?s)(?:\s|//[^\n]*|/\*(?!!).*?\*/)*+/\*!"
_BANNER_TITLE = r"[\s/*!]*+([^\r\n]{20,})"
_USES_TOOLS = r"(?m)^(?![ \t]*//).*modelContext"
_UMD = "define.amd"
_LIBRARY_SIZE = 20_000  # characters; below this a licence banner is as likely the site's own
_SERVER_PACKAGES = r"node:\w+|fs|child_process|k6|(?:puppeteer|playwright)(?:-core)?|server-only"
_NODE = rf"""(?:from |import |require\()["'](?:{_SERVER_PACKAGES})[/"']"""
_OWN_ELEMENT = r"""\bcurrentScript\b|getElementsByTagName\(\s*["']script|querySelector(?:All)?\(\s*["'`]script\b"""
_DENO = r"Deno\.(?:serve|env|read|args)"
_FUNCTION_FOLDERS = r"(?:^|/)(?:supabase/functions|edge-functions)/"


@kept_on_owner
def is_built(code: Code) -> bool:
    """Return whether some code is a bundle, or a copy of someone's library."""
    text = code.text
    if _is_source(code):
        return False
    if code.is_minified or any(mark in text for mark in _BUNDLED):
        return True
    if re.search(_HASHED_NAME, code.source.path) and any(len(line) > 500 for line in text.splitlines()):
        return True
    return len(text) > _LIBRARY_SIZE and bool(re.match(_BANNER, text)) and "modelContext" not in text


@kept_on_owner
def is_library(code: Code) -> bool:
    """Return whether some code is someone else's, of which a page uses only a part, so that not every call counts."""
    # A project may put `@license` atop each of its own files, while `/*!` is there to outlast a minifier.
    has_banner = re.match(_KEPT_BANNER, code.text) and not re.search(_USES_TOOLS, code.text)
    return is_built(code) or (bool(has_banner or _UMD in code.text) and not _is_source(code))


def may_be_own(code: Code) -> bool:
    """Return whether code that passes for a library is short and readable enough to be the site's own."""
    return len(code.text) <= _LIBRARY_SIZE and not is_built(code)


@kept_on_owner
def has_own_banner(code: Code, project: Project) -> bool:
    """Return whether a readable script opens with the same title as the project's server code."""
    title = re.match(_BANNER_TITLE, code.text) if re.match(_BANNER, code.text) else None
    if not title or code.is_minified or any(mark in code.text for mark in _BUNDLED):
        return False
    line = title[1].encode(errors="surrogateescape")
    return any(project.mentions(path, line) for path in project.ending(".php", ".py", ".rb", ".java", ".cs", ".go"))


def _is_source(code: Code) -> bool:
    """Return whether code has yet to be compiled. No bundle is, whatever its banner or the length of its lines."""
    return code.source.path.endswith((".ts", ".tsx", ".jsx", *COMPONENT_SUFFIXES)) and "://" not in code.source.path


@kept_on_owner
def runs_on_server(code: Code) -> bool:
    path, text = code.source.path, code.text
    if "modelContext" in text or ".config." in path:
        return False
    # A component may use Node's modules, and still be rendered into a page.
    is_component = path.endswith("x") or (path.endswith(".js") and "/>" in text)
    uses_node = not is_component and re.search(_NODE, text)
    return bool(uses_node or re.search(_FUNCTION_FOLDERS, path) or re.search(_DENO, text))


def reads_own_address(text: str) -> bool:
    """Return whether a script looks for its own element, as a loader for other people's sites does."""
    return bool(re.search(_OWN_ELEMENT, text))
