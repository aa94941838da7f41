"""Scripts in a checkout that are not the site's own browser code, whatever their names say."""

from __future__ import annotations

import re

from embedlint.js.syntax import Code

_HASHED_NAME = (
    r"(?:^|/)(?:assets|static|chunks|js|_next|_nuxt)/(?:.*/)?[^/]+[.-](?=[\w-]*\d)(?=[\w-]*[a-zA-Z])[\w-]{8,20}\.m?js$"
)
_BUNDLED = ("__webpack_require__", "\n//# sourceMappingURL=", "var __defProp = Object.defineProperty")
_BANNER = r"\s*/\*(?:!|[^/]{0,600}@license)"
_LIBRARY_SIZE = 20_000  # characters; below this a licence banner is as likely the site's own
_SERVER = r"""(?:from\s*|require\()["'](?:node:\w|(?:fs|child_process|k6)[/"'])|\bDeno\.(?:serve|env|read|args)"""
_SERVER_FOLDERS = r"(?:^|/)(?:supabase/functions|edge-functions)/"


def is_built(code: Code) -> bool:
    """A bundle, or a copy of someone's library."""
    text = code.text
    if code.is_minified or any(mark in text for mark in _BUNDLED):
        return True
    if re.search(_HASHED_NAME, code.source.path) and any(len(line) > 500 for line in text.splitlines()):
        return True
    return len(text) > _LIBRARY_SIZE and bool(re.match(_BANNER, text)) and "modelContext" not in text


def runs_on_server(code: Code) -> bool:
    """A component may do both, since a server renders it into a page."""
    if "modelContext" in code.text or not code.source.path.endswith((".js", ".ts", ".mjs", ".cjs", ".mts", ".cts")):
        return False
    if ".config." in code.source.path or ("</" in code.text and "next/" in code.text):
        return False
    return bool(re.search(_SERVER_FOLDERS, code.source.path) or re.search(_SERVER, code.text))
