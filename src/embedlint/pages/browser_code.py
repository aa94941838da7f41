"""This module determines which of a page's modules run in the browser, and which a framework keeps on its server."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache

from embedlint import markup
from embedlint.core.groups import reachable
from embedlint.data.frameworks import FRAMEWORKS
from embedlint.project.facts import fact
from embedlint.project.files import Project
from embedlint.project.packages import npm_package_of, uses

# The exports of a route's module that a framework strips from the browser's copy.
SERVER_EXPORTS = frozenset(
    {"getServerSideProps", "getStaticProps", "getStaticPaths", "loader", "action", "getServerData"}
)

_DIRECTIVE = rb"""\A(?:\xef\xbb\xbf)?(?:\s|//[^\r\n]*+|/\*(?s:.*?)\*/)*+["']use %s["']"""
_HOOK_NAMES = b"useState useEffect useLayoutEffect useRef useReducer useContext useCallback useQuery useSWR".split()
_HOOKS = rb"(?m)^(?![ \t]*(?://|/?\*)).*\b(?:%s)[(<]" % b"|".join(_HOOK_NAMES)
_HAS_SERVER_EXPORT = (
    rb"export\s+(?:async\s+)?(?:function|const)\s+(?:%s)\b|createServerFn" % "|".join(sorted(SERVER_EXPORTS)).encode()
)
_SERVER_PACKAGES = rb"server-only|next/(?:headers|server|og)|\$env/\w+/private|node:\w+|fs|fs/promises"
_SERVER_ONLY = rb"""(?:from|import)\s*["'](?:%s)["']""" % _SERVER_PACKAGES
_DOM = (
    rb"\bdocument\.(?:getElement|querySelector|addEventListener|createElement)|\$\((?:document\)|function|\(\) =>)"
    rb"|\$\.(?:ajax|get|post)\w*\(|@hotwired/stimulus"
)
# Where Rails, Laravel, Django, ASP.NET and Phoenix keep the scripts that they send.
_BROWSER_FOLDER = (
    r"(?:^|/)(?:app/(?:javascript|webpacker|frontend)|(?:assets|resources|static|wwwroot)/j(?:s|avascripts?))/"
)
_MAX_BYTES = 500_000
_MAX_MEAN_LINE = 300
_SERVER_NAMES = (".server.", "+server.")


@fact
def is_bundle(data: bytes) -> bool:
    """Return whether a script is too large, or its lines too long, for anyone to have written it."""
    return len(data) > _MAX_BYTES or len(data) > _MAX_MEAN_LINE * (data.count(b"\n") + data.count(b"\r") + 10)


class BrowserCode:
    def __init__(self, project: Project, imports: Callable[[str], Iterable[str]]) -> None:
        self._project, self._imports = project, imports
        self.renders_on_server = cache(self._has_server_framework)
        self.is_entry = cache(self._starts_browser_code)
        self._sent_with = cache(self._browser_imports)
        self._is_server_only = cache(self._stays_on_server)

    def among(self, files: Iterable[str], is_page: bool) -> set[str]:
        """Return those of a document's files that run in the browser. A lone module has to show that it does."""
        return set(reachable((path for path in files if self.is_entry(path, is_page)), self._sent_with))

    def _browser_imports(self, path: str) -> list[str]:
        """Return the imports that go to the browser whenever a module does."""
        if self._project.matches(path, _HAS_SERVER_EXPORT, b"export", b"createServerFn") or path.endswith(".astro"):
            return []
        return [imported for imported in self._imports(path) if not self._is_server_only(imported)]

    def _starts_browser_code(self, path: str, is_page: bool) -> bool:
        project = self._project
        if markup.is_markup(path):
            return True
        if project.learn(path, is_bundle):
            return False  # nothing is read in it
        if self._is_server_only(path):
            return False
        if is_page and not self.renders_on_server(npm_package_of(project, path)):
            return True
        return (
            "instrumentation-client." in path
            or ".client." in path
            or (bool(re.search(_BROWSER_FOLDER, path)) and "ssr" not in path)
            or project.matches(path, _DIRECTIVE % b"client")
            or (project.mentions(path, *_HOOK_NAMES) and project.matches(path, _HOOKS))
            or project.matches(path, _DOM, b"document.", b"$(", b"$.", b"@hotwired")
        )

    def _stays_on_server(self, path: str) -> bool:
        if any(name in path for name in _SERVER_NAMES):
            return True
        project = self._project
        return project.matches(path, _DIRECTIVE % b"server") or project.matches(path, _SERVER_ONLY, b"from", b"import")

    def _has_server_framework(self, package: str) -> bool:
        return any(uses(self._project, package, framework) for framework in FRAMEWORKS)
