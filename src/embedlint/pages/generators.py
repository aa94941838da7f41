"""This module finds the Markdown files that a site generator publishes, with their routes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from embedlint.core.records import value_record
from embedlint.data import site_generators as known
from embedlint.data.site_generators import Dialect, Generator
from embedlint.parsers.templates import front_matter
from embedlint.parsers.templates.languages import MARKDOWN_SUFFIXES
from embedlint.project.facts import fact, found_in
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join, lineage, path_matcher

_ELEMENT = rb"(?i)<(?:iframe|script|form|input|embed|object)\b"
_THEME = rb"""(?m)^\s+custom_dir:\s*["']?([\w./-]+)"""
_CALL = re.compile(rb"""(?:\{\{[<%]|\{%-?\s*+(?:include\w*+|render))\s*+["']?(?:[\w-]++/)*+([\w-]++)""")
# With one of these in its config, a generator does not take routes from paths alone.
_OWN_ROUTES = r"""(?xi) routeBasePath | permalinks?\b | rewrites | \blanguages\b | pathPrefix | \blocales\b
    | \b(?:base(?:_?url)?|site_url)["']?\s*[:=]\s*["']?(?:https?://[^/\s]+)?/\w"""


@value_record
class Article:
    dialect: Dialect
    route: str | None
    home: str | None  # the generator's folder, unless it is an application that renders the file


def articles_in(project: Project, templates: set[str], element: bytes = _ELEMENT) -> dict[str, Article]:
    """Return the articles that may hold an element of interest, or that call one of `templates`."""
    paths = [path for path in project.ending(*MARKDOWN_SUFFIXES) if not _is_for_developers(path)]
    sites = sorted(_sites(project), key=lambda site: -len(site.home)) if paths else []
    renderers = {folder_of(path) for path in project.named("package.json") if _renders_markdown(project, path)}
    found: dict[str, Article] = {}
    for path in paths:
        site = next((site for site in sites if site.place_of(path)), None)
        if site is None and (path.endswith((".md", ".markdown")) or renderers.isdisjoint(lineage(folder_of(path)))):
            continue
        if project.matches(path, element) or not templates.isdisjoint(project.learn(path, _calls_in)):
            article = site.article(path) if site else Article(_dialect_of(path, known.PLAIN), None, None)
            found |= {path: article} if article else {}
    return found


def theme_folders(project: Project) -> list[str]:
    """Return the folders of templates that MkDocs configs name as their `custom_dir`."""
    configs = project.named("mkdocs.yml", "mkdocs.yaml")
    return [join(folder_of(path), folder) for path in configs for folder in project.learn(path, found_in, _THEME)]


@fact
def _calls_in(data: bytes) -> frozenset[str]:
    return frozenset(map(bytes.decode, _CALL.findall(data)))


def _is_for_developers(path: str) -> bool:
    *folders, name = path.lower().split("/")
    return name.partition(".")[0] in known.REPOSITORY_NOTES or any(
        re.match(r"\.|_drafts", folder) for folder in folders
    )


def _renders_markdown(project: Project, manifest: str) -> bool:
    return bool(re.search(f'"(?:{known.MDX_PACKAGES})'.encode(), project.data(manifest)))


def _dialect_of(path: str, usual: Dialect) -> Dialect:
    return {"mdx": known.MDX, "svx": known.COMPONENT}.get(path.rpartition(".")[2], usual)


def _sites(project: Project) -> Iterator[_Site]:
    any_config = re.compile(rf"(?:^|/)(?:{'|'.join(generator.config for generator in known.GENERATORS)})\.\w+$")
    for path in filter(any_config.search, project.ending(*known.CONFIG_ENDINGS)):
        for generator in known.GENERATORS:
            named = re.fullmatch(rf"(?:(.*?)/)??(?:{generator.config})\.\w+", path)
            if named and re.search(generator.proof, config := project.read(path).text):
                yield _Site(project, generator, named[1] or "", config)
                if not generator.in_application:
                    break


class _Site:
    def __init__(self, project: Project, generator: Generator, home: str, config: str) -> None:
        self.project, self.generator, self.home = project, generator, home
        beside = (path for path in project.paths if is_within(path, join(home, "config/_default")))
        config += "".join(project.read(path).text for path in beside) if generator.name == "Hugo" else ""
        self._config = re.sub(r"(?m)^\s*(?:#|//).*", "", config)
        self._folders = [(join(home, folder), route) for folder, route in generator.folders]
        sources = re.findall(rf"""(?m)(?:^|[\s{{"]){generator.source_key}"?\s*[:=]\s*["']?([\w./-]+)""", self._config)
        if generator.source_key and sources:
            self._folders[:1] = [(join(home, source), self._folders[0][1]) for source in sources]
        excluded = re.search(r"(?m)^exclude:(.*(?:\n\s*-.*)*)", self._config)
        self._is_excluded = path_matcher(re.findall(r"[\w.*][\w.*/-]*", excluded[1]) if excluded else ())
        self._dialect = self._for_hugo() if generator.name == "Hugo" else generator.dialect

    def place_of(self, path: str) -> tuple[str, str | None] | None:
        """Return the folder of pages that holds the file, and its route."""
        return next(((folder, route) for folder, route in self._folders if is_within(path, folder)), None)

    def article(self, path: str) -> Article | None:
        text = self.project.read(path).text
        matter = text[: front_matter(text)]
        if re.search(self.generator.drafts, matter) or self._is_excluded(path[len(self.home) :].lstrip("/")):
            return None
        home = None if self.generator.in_application else self.home
        return Article(_dialect_of(path, self._dialect), self._route(path, matter), home)

    def _route(self, path: str, matter: str) -> str | None:
        folder, prefix = self.place_of(path) or ("", None)
        if stated := re.search(r"""[\r\n](?:permalink|url)\s*[:=]\s*["']?(/[\w./-]*)["']?\s""", matter):
            return stated[1]
        name = re.sub(r"(?:(?<=/)|^)_?index$", "", path[len(folder) :].lstrip("/").rpartition(".")[0])
        is_renamed = re.search(r"[\r\n](?:permalink|url|slug|id)\s*[:=]", matter) or re.search(r"(?:^|/)[_\d]|\.", name)
        if self.generator.name == "Hugo":
            name = self._as_hugo_path(name)
        # Each generator has its own way of making a slug from any other name.
        is_plain = re.fullmatch(r"[\w/-]*", name, re.ASCII) and (
            name == name.lower() or not self.generator.lowers_names
        )
        if prefix is None or is_renamed or not is_plain or re.search(_OWN_ROUTES, self._config):
            return None
        return prefix + name + (self.generator.ending if name and not name.endswith("/") else "")

    def _as_hugo_path(self, name: str) -> str:
        keeps_case = re.search(r"(?i)disablePathToLower\W+true", self._config)
        return re.sub(r"(?<=\w) (?=\w)", "-", name if keeps_case else name.lower())

    def _for_hugo(self) -> Dialect:
        """Return the dialect of a Hugo site.

        Hugo drops markup among the prose unless it is told not to, but a shortcode can pass it on.
        """
        project, config = self.project, self._config
        kinds: dict[str, set[str]] = {"raw": set(), "code": set(), "prose": set()}
        for path in (path for path in project.ending(".html") if "shortcodes/" in path and is_within(path, self.home)):
            text = project.read(path).text
            if re.search(r"highlight|htmlEscape|<(?:pre|code|textarea)\b", text):
                kind = "code"
            else:
                kind = "prose" if re.search("markdownify|RenderString", text) else "raw"
            kinds[kind].add(path.partition("shortcodes/")[2].partition(".")[0])
        frames = [frame for frame in known.HUGO_FRAMES if not re.search(rf"(?i){frame[0]}\W+disable\W+true", config)]
        if re.search(r"(?i)privacyEnhanced\W+true", config):
            frames = [(name, url.replace("youtube.com", "youtube-nocookie.com"), allow) for name, url, allow in frames]
        return replace(
            self.generator.dialect,
            raw_html=bool(re.search(r"(?i)\bunsafe\W+true", config)),
            raw_shortcodes=frozenset(kinds["raw"]),
            code_shortcodes=frozenset(kinds["code"]),
            prose_shortcodes=frozenset(kinds["prose"]),
            frames=tuple(frames),
        )
