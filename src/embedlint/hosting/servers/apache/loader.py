"""This module reads an Apache config as the server does at start-up: includes, variables, macros and `<IfModule>`."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable

from embedlint.core.source import Unchecked
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import ConfigError, Directive, Guard, with_words_changed
from embedlint.hosting.servers.apache import vocabulary
from embedlint.hosting.servers.apache.headers import header_line
from embedlint.hosting.servers.apache.syntax import parse
from embedlint.hosting.servers.deployed_paths import is_glob
from embedlint.hosting.servers.includes import Includer, missing
from embedlint.project.files import Project

_DROP_IN_FOLDERS = ("conf.d", "conf-enabled", "conf-available", "sites-enabled", "sites-available", "vhosts", "extra")
_VARIABLE = re.compile(r"\$\{([^{}:]+)\}")
_COMPARISONS: dict[str, Callable[..., bool]] = {"": operator.eq, "=": operator.eq, "==": operator.eq}
_COMPARISONS |= {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class ApacheFile(Includer):
    def __init__(self, project: Project, path: str, main: ApacheFile | None = None) -> None:
        """Read a config. For an .htaccess file, `main` is the server's config."""
        super().__init__(project, path, parse, _DROP_IN_FOLDERS)
        self.modules: set[str] = set(main.modules) if main else set()
        self.defined: dict[str, str] = dict(main.defined) if main else {}
        self._macros: dict[str, Directive] = {}
        self.body = self.read(path)

    @property
    def is_whole(self) -> bool:
        """Return whether this is a main config, which alone loads the modules that every server needs."""
        return not self.modules.isdisjoint(("authz_core", "dir", "mime"))

    def has_module(self, module: str) -> bool | None:
        if module in self.modules or module in vocabulary.BUILT_IN_MODULES:
            return True
        if self.is_whole and not vocabulary.SOMETIMES_BUILT_IN.fullmatch(module):
            return False
        return module in vocabulary.USUAL_MODULES or module == "version" or None

    def expand(self, directive: Directive) -> Iterable[Directive]:
        if directive.name == "<macro":
            self._macros[directive.first.lower()] = directive
            return []
        if any("${" in word for word in directive.words):
            directive = with_words_changed(directive, lambda word: _VARIABLE.sub(self._value_of, word))
        name = directive.name
        if len(directive.arguments) < vocabulary.LEAST_ARGUMENTS.get(name, 0):
            raise ConfigError(directive.span, "Apache refuses this line: an argument is missing")
        if name in ("<ifmodule", "<ifdefine", "<ifversion", "<iffile", "<ifdirective", "<limit", "<limitexcept"):
            return self._conditional(directive)
        if name in ("include", "includeoptional"):
            return self._include(directive)
        if name == "use" and directive.first.lower() in self._macros:
            return self._use(directive, self._macros[directive.first.lower()])
        if name not in vocabulary.OVERRIDE_CLASS:
            return [] if vocabulary.is_harmless(name) or name == "undefmacro" else [directive.unmodelled()]
        self._take_note(directive)
        return self.with_block_expanded(directive)

    def _value_of(self, reference: re.Match[str]) -> str:
        return self.defined.get(reference[1], self.project.settings.variables.get(reference[1], HOLE))

    def _take_note(self, directive: Directive) -> None:
        name = directive.name
        if name == "loadmodule":
            self.modules.add(directive.first.removesuffix("_module"))
        elif name == "define":
            self.defined[directive.first] = HOLE if directive.guards else "".join(directive.words[1:2])
        elif name == "undefine":
            self.defined.pop(directive.first, None)
        elif name == "header":
            header_line(directive)

    def _conditional(self, section: Directive) -> Iterable[Directive]:
        holds, is_negated = self._decide(section), section.first.startswith("!")
        guards = section.guards
        if holds is None:
            subject = section.first.removeprefix("!")
            question = vocabulary.module_named(subject) if section.name == "<ifmodule" else None
            cause = Unchecked.at(section.span, "the headers depend on how the server is built or started")
            guards += (Guard(question or (section.name, subject), not is_negated, cause),)
        elif holds == is_negated:
            return []
        return self.expanded(child._replace(guards=guards + child.guards) for child in section.children)

    def _decide(self, section: Directive) -> bool | None:
        subject = section.first.removeprefix("!")
        if section.name == "<ifmodule":
            module = vocabulary.module_named(subject)
            return self.has_module(module) if module else False
        if section.name == "<ifdefine":
            is_known = self.defined.get(subject, HOLE) != HOLE or subject in self.project.settings.variables
            return is_known or None
        if section.name == "<ifversion":
            written = re.fullmatch(r"!?([<>=]*)(\d)(?:\.(\d{1,3}))?(?:\.(\d{1,3}))?", "".join(section.words))
            compare = _COMPARISONS.get(written[1]) if written else None
            version = tuple(int(part or 0) for part in written.groups()[1:]) if written else ()
            return bool(compare((2, 4, 60), version)) if compare else None
        return ("GET" in section.words) == (section.name == "<limit") if "limit" in section.name else None

    def _include(self, include: Directive) -> Iterable[Directive]:
        written = include.first
        paths = self.find(written) or (None if is_glob(written) else self.deployment.glob(f"{written}/*"))
        if paths:
            return self.paste_files(include, paths)
        is_optional = include.name == "includeoptional" and not written.startswith(("/", HOLE))
        is_for_drop_ins = is_glob(written) and not self.blocks
        return [] if is_optional or is_for_drop_ins or vocabulary.STOCK_INCLUDE.search(written) else [missing(include)]

    def _use(self, use: Directive, macro: Directive) -> Iterable[Directive]:
        values = dict(zip(macro.words[1:], use.words[1:], strict=False))
        values |= {f"${{{name[1:]}}}": value for name, value in values.items()}
        names = re.compile("|".join(map(re.escape, sorted(values, key=len, reverse=True))) or "(?!)")
        body = [
            with_words_changed(child, lambda word: names.sub(lambda at: values[at[0]], word), True)
            for child in macro.children
        ]
        return self.paste(use, f"the macro {macro.first}", body)
