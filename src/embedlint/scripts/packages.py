"""This module determines what some code uses of the packages that `data.vendors` knows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from embedlint.core.content import PackageUse
from embedlint.data.vendors import PACKAGES, package_named
from embedlint.interp.js.declarations import MEMBERS, declaration_of, declared_in, mentions_of
from embedlint.parsers.javascript import Code
from embedlint.scripts.syntax.invocations import Invocations, callee_of
from embedlint.scripts.syntax.places import CALLED, Outside, Place, strings_spelling
from embedlint.scripts.syntax.tracing import Tracer

_TAG = r"(?s)<!--.*?-->|<script\b.*?</script\s*>|<([A-Za-z][\w.-]*)"


def names_for(package: str, code: Code) -> Iterator[str]:
    """Yield where a search for the uses of a package starts."""
    yield from (re.sub(r"^\.|\(.*", "", key).rpartition(".")[2] for key in PACKAGES[package].uses if key != "default")
    yield from filter(None, PACKAGES[package].global_name.split(".")[-1:])
    yield from re.findall(rf"""["']({re.escape(package)}(?:/[\w./-]+)?)["']""", code.text)


def package_uses(
    code: Code, calls: Invocations, packages: Sequence[str], tracer: Tracer
) -> Iterator[tuple[Place, PackageUse]]:
    for call in calls.places:
        callee = callee_of(call)
        found = [use for thing in tracer.outside(callee) for use in _exports(thing, packages)]
        # A method may also be taken out of what a hook returns: `const { login } = useAuth()`.
        if callee.node.type in MEMBERS or any(CALLED in thing.path[:-1] for thing in tracer.outside(callee)):
            given = "".join(first.key for first in call.arguments[:1] if first.node.type == "string")
            keys = (f".{callee.key}", f".{callee.key}({given})")
            found += [(package, key) for package in packages for key in keys if key in PACKAGES[package].uses]
        for package, name in dict.fromkeys(found):
            if not name.startswith(".") or _is_present(package, call.code):
                yield call, PackageUse(call.code.span(callee.node), package, name)
    if plugins := [package for package in packages if PACKAGES[package].passed_as_value]:
        for value in _references(calls.names, code):
            found = [use for thing in tracer.outside(value) if thing.package for use in _exports(thing, plugins)]
            yield from ((value, PackageUse(value.span, *use)) for use in found)


def _references(names: Sequence[str], code: Code) -> Iterator[Place]:
    """Yield the mentions of these names outside import statements."""
    for node in (node for name in names for node in mentions_of(code, name) if node.type == "identifier"):
        if all(outer.type != "import_statement" for outer in code.around(node.start_byte)):
            yield Place(code, node)


def rendered_in_template(code: Code, packages: Sequence[str], tracer: Tracer) -> Iterator[PackageUse]:
    """Yield the components that the markup of a Vue, Svelte or Astro file takes from its script."""
    declared = declared_in(code, code.root)
    for match in re.finditer(_TAG, code.source.text):
        head, *members = (match[1] or "").split(".")
        spelled = "".join(word[:1].upper() + word[1:] for word in head.split("-")) if "-" in head else head
        if spelled[:1].isupper() and spelled in declared:
            for thing in tracer.member(tracer.things(Place(code, declared[spelled].name)), *members):
                uses = _exports(thing, packages) if isinstance(thing, Outside) else ()
                yield from (PackageUse(code.source.span(*match.span(1)), *use) for use in uses)


def _exports(thing: Outside, packages: Sequence[str]) -> Iterator[tuple[str, str]]:
    path = thing.path
    for package in filter(None, [package_named(thing.package)]) if thing.package else packages:
        uses, own = PACKAGES[package].uses, PACKAGES[package].global_name
        prefix = tuple(step for step in path[:1] if step == "default") if thing.package else tuple(own.split("."))
        if path[: len(prefix)] == prefix:
            rest = path[len(prefix) :]
            names = [".".join(rest), rest[0]] if rest else ["default"]
            # A global that is one of the package's classes, as `Html5Qrcode.getCameras()`.
            name = next((name for name in (names if thing.package else [*names, own]) if name in uses), None)
            if name and "()" not in rest:
                yield package, name


def _is_present(package: str, code: Code) -> bool:
    """Return whether the file imports the package, or names its global."""
    specifiers = [name for name in names_for(package, code) if package_named(name) == package]
    if any(strings_spelling(code, name) for name in specifiers):
        return True
    root = PACKAGES[package].global_name.partition(".")[0]
    return any(declaration_of(code, node, root) is None for node in mentions_of(code, root))
