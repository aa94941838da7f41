"""This module finds what a framework adds without an import: Nuxt's components, Angular's templates, start-up code."""

from __future__ import annotations

import re
from functools import cached_property

from embedlint.parsers.javascript import SUFFIXES
from embedlint.parsers.templates.token import with_line_feeds
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join

# A framework's config, and the files below its folder that run in the browser before every page.
_START_UP = (
    ("nuxt.config", r"(?:app/|src/)?plugins/(?![^/]*\.server\.)[^/]+(?:/index)?"),
    ("next.config", r"(?:src/)?instrumentation-client"),
    ("svelte.config", r"src/hooks\.client"),
    ("vite.config", r"src/hooks\.client"),
)
_TEMPLATE_URL = r"""(?m)^(?![ \t]*(?://|/?\*)).*?\btemplateUrl\s*:\s*["'`]([^"'`]+)"""
# Projects fork react-scripts under names of their own.
_BUNDLERS = rb'"(?:[\w@/-]+-scripts|react|vue|svelte|@angular/core|webpack|parcel|rollup|@rsbuild/core)"\s*:'
_ENDINGS = ("ts", "js", "mjs")


class Components:
    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def _by_name(self) -> dict[str, dict[str, str]]:
        """Return, by application, the file of each component under its name in lower case and without dashes."""
        paths = self._project.ending(".vue")
        configs = self._project.named(*(f"nuxt.config.{ending}" for ending in _ENDINGS)) if paths else ()
        return {
            folder: {_name(path): path for path in paths if is_within(path, folder) and "/components/" in f"/{path}"}
            for folder in map(folder_of, configs)
        }

    @cached_property
    def templates(self) -> dict[str, str]:
        """Return the file that each Angular component's `templateUrl` names."""
        project = self._project
        paths = (path for path in project.ending(".ts") if project.mentions(path, b"templateUrl"))
        named = ((path, re.search(_TEMPLATE_URL, with_line_feeds(project.read(path).text))) for path in paths)
        return {path: file for path, url in named if url and (file := join(folder_of(path), url[1])) in project.files}

    @cached_property
    def _start_up(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for stem, pattern in _START_UP:
            for folder in map(folder_of, self._project.named(*(f"{stem}.{ending}" for ending in _ENDINGS))):
                is_start_up = re.compile(rf"{re.escape(folder and folder + '/')}{pattern}\.[jt]s").fullmatch
                found.setdefault(folder, []).extend(filter(is_start_up, self._project.paths))
        return found

    def bundled_into(self, page: str) -> list[str]:
        """Return the module that a build such as Angular's or webpack's adds to its entry page, which names none."""
        entry = re.fullmatch(r"(|.*/)(?:public|src)/index\.html", page)
        project = self._project
        if not entry or f"{entry[1]}package.json" not in project.files or f"{entry[1]}index.html" in project.files:
            return []
        mains = (f"{entry[1]}src/{stem}{suffix}" for stem in ("main", "index") for suffix in SUFFIXES)
        is_built = project.matches(f"{entry[1]}package.json", _BUNDLERS)
        return [path for path in mains if path in project.files][:1] if is_built else []

    def started_before(self, page: str) -> list[str]:
        folder = max((folder for folder in self._start_up if is_within(page, folder)), key=len, default=None)
        return self._start_up[folder] if folder is not None and page.endswith((".vue", ".svelte", "sx")) else []

    def used_by(self, path: str) -> tuple[str, ...]:
        if path in self.templates:
            return (self.templates[path],)
        folders = [folder for folder in self._by_name if is_within(path, folder)] if path.endswith(".vue") else ()
        if not folders:
            return ()
        known = self._by_name[max(folders, key=len)]
        tags = re.findall(r"<(?:[Ll]azy-?)?([A-Z]\w*|[a-z]+-[\w-]+)", self._project.read(path).text)
        return tuple(dict.fromkeys(filter(None, (known.get(tag.replace("-", "").lower()) for tag in tags))))


def _name(path: str) -> str:
    """Return the name by which Nuxt knows a component.

    `components/support/Chat.vue` is `SupportChat`, and so is `components/support/SupportChat.vue`.
    """
    *folders, stem = re.sub(r"[-_]", "", f"/{path}".partition("/components/")[2].partition(".")[0].lower()).split("/")
    kept = next((count for count in range(len(folders)) if stem.startswith("".join(folders[count:]))), len(folders))
    return "".join(folders[:kept]) + ("" if stem == "index" else stem)
