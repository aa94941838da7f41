"""This module resolves an import's specifier to a file of the project."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from embedlint.core.memo import kept_on_owner
from embedlint.core.values import Fields, Value, field_of, known_string
from embedlint.parsers.javascript import COMPONENT_SUFFIXES, SUFFIXES
from embedlint.parsers.structured import ParseError, read_json, strings_in
from embedlint.project.files import Project
from embedlint.project.packages import npm_package_of
from embedlint.project.paths import folder_of, join, lineage

MAX_EXTENDS = 10  # tsconfig files that extend one another

_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".mts", ".cjs", ".cts", ".vue", ".svelte", ".json")
_READABLE = (*SUFFIXES, *COMPONENT_SUFFIXES, ".json")
_CONFIGS = ("tsconfig.json", "tsconfig.app.json", "tsconfig.base.json", "jsconfig.json")
# What frameworks provide with no tsconfig in the repository: the folders, below the package, that each may stand for.
_USUAL_ALIASES = {
    "@/": ("src", "app", "", "resources/js"),
    "~/": ("app", "src", ""),
    "@@/": ("",),
    "~~/": ("",),
    "$lib/": ("src/lib",),
    "#shared/": ("shared",),
}

_Aliases = list[tuple[str, str]]  # a pattern with at most one `*`, and the path that it stands for


class Resolver:
    def __init__(self, project: Project) -> None:
        self.project = project

    def resolve(self, specifier: str, importer: str) -> str | None:
        return self._resolve_in(folder_of(importer), specifier)

    @kept_on_owner
    def _resolve_in(self, folder: str, specifier: str) -> str | None:
        return next(filter(None, map(self._file, self._candidates(specifier.partition("?")[0], folder))), None)

    def package_of(self, path: str) -> str:
        return npm_package_of(self.project, path)

    @kept_on_owner
    def json(self, path: str) -> Value | None:
        try:
            return read_json(self.project.read(path)) if path in self.project.files else None
        except ParseError as error:
            self.project.note(error.unchecked)
            return None

    def _candidates(self, specifier: str, folder: str) -> Iterator[str]:
        if specifier.startswith("//") or ":" in specifier or not specifier:
            return
        if re.match(r"\.\.?(/|$)", specifier):
            yield join(folder, specifier)
        elif specifier.startswith("/"):  # from the root of the site, which is some folder above
            yield from (join(_below(above, inner), specifier) for above in lineage(folder) for inner in ("", "public"))
        else:
            yield from _substituted(self._aliases_in(folder), specifier)
            package = self.package_of(_below(folder, "_"))
            for alias, folders in _USUAL_ALIASES.items():
                if (specifier + "/").startswith(alias):
                    yield from (join(_below(package, inner), specifier[len(alias) :]) for inner in folders)
            if specifier.startswith("#"):
                yield from self._mapped(package, "imports", specifier)
            yield from self._in_workspace(specifier)

    def _file(self, path: str) -> str | None:
        files = self.project.files
        if path in files:
            return path if path.lower().endswith(_READABLE) else None
        compiled = re.sub(r"\.[cm]?jsx?$", "", path)  # TypeScript imports `./a.ts` as `./a.js`
        stems = (compiled, _below(path, "index")) if path in self.project.folders else (compiled,)
        return next((stem + ending for stem in stems for ending in _ENDINGS if stem + ending in files), None)

    @kept_on_owner
    def _aliases_in(self, folder: str) -> _Aliases:
        own = [alias for name in _CONFIGS for alias in self._configured(_below(folder, name))]
        return own or (self._aliases_in(folder_of(folder)) if folder else [])

    def _configured(self, config: str) -> _Aliases:
        base, paths, home = None, None, ""
        chain = [config] if config in self.project.files else []
        for path in chain:
            options = field_of(self.json(path), "compilerOptions")
            if base is None and (written := known_string(field_of(options, "baseUrl"))) is not None:
                base = join(folder_of(path), written)
            if paths is None and isinstance(found := field_of(options, "paths"), Fields):
                paths, home = found, folder_of(path)
            for parent in strings_in(self.json(path), "extends") if len(chain) < MAX_EXTENDS else ():
                chain.append(join(folder_of(path), parent.removesuffix(".json") + ".json"))
        patterns = sorted(paths.fields.items(), key=lambda entry: -len(entry[0])) if paths else []
        home = home if base is None else base
        aliases = [(pattern, join(home, target)) for pattern, targets in patterns for target in strings_in(targets)]
        return aliases if base is None else [*aliases, ("*", _below(base, "*"))]

    @cached_property
    def _workspace(self) -> dict[str, str]:
        manifests = [path for path in self.project.named("package.json") if "/" in path]
        named = ((re.search(rb'"name"\s*:\s*"([\w@/.-]+)"', self.project.data(path)), path) for path in manifests)
        return {name[1].decode(): folder_of(path) for name, path in named if name}

    def _in_workspace(self, specifier: str) -> Iterator[str]:
        name = package_name(specifier)
        if (folder := self._workspace.get(name)) is not None:
            inner = "." + specifier[len(name) :]
            yield from self._mapped(folder, "exports", inner)
            manifest = self.json(_below(folder, "package.json"))
            for field in ("source", "module", "main") if inner == "." else ():
                yield from (join(folder, target) for target in strings_in(manifest, field))
            yield from (join(_below(folder, "src"), inner), join(folder, inner))

    def _mapped(self, folder: str, field: str, specifier: str) -> Iterator[str]:
        """Resolve a specifier through the `exports` or `imports` of a package.json."""
        table = field_of(self.json(_below(folder, "package.json")), field)
        entries = table.fields if isinstance(table, Fields) else {}
        if table and not any(key.startswith((".", "#")) for key in entries):
            entries = {".": table}
        aliases = [(key, join(folder, target)) for key, value in entries.items() for target in strings_in(value)]
        return _substituted([alias for alias in aliases if not alias[1].endswith(".d.ts")], specifier)


def package_name(specifier: str) -> str:
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


def _below(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def _substituted(aliases: _Aliases, specifier: str) -> Iterator[str]:
    for pattern, target in aliases:
        before, star, after = pattern.partition("*")
        if specifier.startswith(before) and specifier.endswith(after) if star else specifier == pattern:
            yield join("", target.replace("*", specifier[len(before) : len(specifier) - len(after)]))
