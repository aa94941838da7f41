"""This module reads a Caddyfile, with its snippets and imported files pasted in."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import partial

from embedlint.core.values import Text
from embedlint.hosting.common.directives import MAX_DIRECTIVES, ConfigError, Directive, bounded
from embedlint.hosting.servers.caddy.syntax import parse
from embedlint.hosting.servers.deployed_paths import is_glob
from embedlint.hosting.servers.includes import Includer, missing
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join

_ARGUMENT = re.compile(r"\{args(?:\.(\d{1,4})|\[(\d{1,4})\])\}")
_ARGUMENTS = re.compile(r"\{args\[(\d{0,4}):(\d{0,4})\]\}")
_MAX_ARGUMENTS = 1_000


class CaddyFile(Includer):
    def __init__(self, project: Project, path: str) -> None:
        super().__init__(project, path, partial(parse, environment=project.settings.variables))
        self._snippets: dict[str, Directive] = {}
        self._filled_count = 0
        self.body = self.read(path)

    def expand(self, directive: Directive) -> Iterable[Directive]:
        name = directive.name
        if name == "import":
            return self._import(directive)
        if name.startswith("(") and name.endswith(")") and directive.block is not None:
            self._snippets[name[1:-1]] = directive
            return []
        return self.with_block_expanded(directive)

    def _import(self, include: Directive) -> list[Directive]:
        written = include.first
        if not written:
            raise ConfigError(include.span, "`import` names nothing")
        if written in self._snippets:
            return self.paste(include, f"({written})", self._filled(self._snippets[written].children, include))
        beside = join(folder_of(include.span.path), written)
        paths = self.find(written if written.startswith("/") else _relative(beside, self.deployment.home))
        if paths is None:
            # Caddy lets a pattern match nothing; one that points outside the project may match anything.
            return [] if is_glob(written) and not written.startswith("/") else [missing(include)]
        return [line for path in paths for line in self.paste(include, path, self._filled(self.parsed(path), include))]

    def _filled(self, directives: Iterable[Directive], include: Directive) -> tuple[Directive, ...]:
        """Put the arguments and the block of an `import` in place of their placeholders."""
        result: list[Directive] = []
        for directive in directives:
            self._filled_count += 1
            if self._filled_count > MAX_DIRECTIVES:
                return (include.unreadable(f"with its imports, the config has more than {MAX_DIRECTIVES} directives"),)
            if directive.name == "{block}":
                result += include.children
            elif directive.name.startswith("{blocks."):
                for named in include.named(directive.name[8:-1]):
                    result += [named.inline] if named.arguments else named.children
            elif words := list(_words((Text(directive.name, directive.span), *directive.arguments), include)):
                if len(words) > _MAX_ARGUMENTS:
                    raise ConfigError(include.span, f"a line gets more than {_MAX_ARGUMENTS} arguments")
                block = None if directive.block is None else self._filled(directive.block, include)
                result.append(directive._replace(name=words[0].value, arguments=tuple(words[1:]), block=block))
        return tuple(result)


def _words(written: Iterable[Text], include: Directive) -> Iterator[Text]:
    given = include.arguments[1:]

    def argument(found: re.Match[str]) -> Text | None:
        index = int(found[1] or found[2])
        return given[index] if index < len(given) else None

    for word in written:
        if many := _ARGUMENTS.fullmatch(word.value):
            yield from given[int(many[1] or 0) : int(many[2] or len(given))]
        elif whole := _ARGUMENT.fullmatch(word.value):
            yield argument(whole) or word
        else:
            value = _ARGUMENT.sub(lambda found: text.value if (text := argument(found)) else found[0], word.value)
            yield Text(bounded(value), word.span)


def _relative(path: str, home: str) -> str:
    return "../" * len(home.split("/") if home else ()) + path
