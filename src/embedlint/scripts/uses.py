"""This module finds the uses of features and packages: which words betray them, and which files they count for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from embedlint.core.content import Item
from embedlint.data.feature_calls import CALLS, EVENTS
from embedlint.data.vendors import PACKAGES
from embedlint.interp.js.files import Files
from embedlint.parsers.javascript import COMPONENT_SUFFIXES, Code, is_used, uses_of
from embedlint.project.facts import fact
from embedlint.project.words import Words

_REACH = 200  # characters from a destructured name to the end of its pattern
_SVELTE_HANDLER = r"""(?sx) <!--.*?--> | <script\b.*?</script\s*>
    | \s on:?[\w|]+ =\{ ( (?:[^{}] | \{(?:[^{}] | \{(?:[^{}] | \{[^{}]*+\})*+\})*+\})*+ ) \}"""


class Hints(NamedTuple):
    """Hints are what the words in a file say that it may use."""

    calls: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()


class ReachableUse(NamedTuple):
    item: Item
    names: set[str] | None  # the top-level functions that lead to it; `None` if loading the file does


class Uses(NamedTuple):
    found: list[ReachableUse]
    aliases: list[str]  # the names that the code gives to what it may use


@cache
def _prefilter() -> tuple[Words, dict[bytes, list[tuple[str, str, tuple[str, ...]]]]]:
    """Return the prefilter's words, and by its longest word each entry of `Hints` with the words that it needs."""
    signs = [("calls", call, tuple(filter(None, call.split(".")))) for call in CALLS]
    signs += [("events", event, (event,)) for event in EVENTS]
    for name, package in PACKAGES.items():
        signs += [("packages", name, (quote + name,)) for quote in "'\""]
        for key in package.uses if package.global_name else ():
            words = re.findall(r"[\w$-]+", f"{package.global_name} {key.removeprefix('default')} {package.also_named}")
            signs.append(("packages", name, tuple(words)))
    by_word: dict[bytes, list[tuple[str, str, tuple[str, ...]]]] = {}
    for sign in signs:
        by_word.setdefault(("navigator" if "navigator" in sign[2] else max(sign[2], key=len)).encode(), []).append(sign)
    return Words.of(by_word), by_word


@fact
def hints_in(data: bytes) -> Hints | None:
    words, signs = _prefilter()
    if not (present := words.among(data)):
        return None
    text, found = data.decode("latin-1"), dict[str, dict[str, None]]()
    for field, entry, needed in (sign for word in sorted(present) for sign in signs[word]):
        if all(_is_written(word, text, word != needed[0] and field == "calls") for word in reversed(needed)):
            found.setdefault(field, {})[entry] = None
    return Hints(**{field: tuple(entries) for field, entries in found.items()}) if found else None


def _is_written(word: str, text: str, is_property: bool) -> bool:
    if word[0] in "'\"":
        return any(word + end in text for end in (word[0], "/"))
    if not is_property:
        return is_used(word, text)
    destructures = r"[\w$,:{\s]*\}[\s\w:}]*=[^=>]"
    return any(
        text[at - 1] == "." or text[at - 2] == "[" or re.match(destructures, text[at : at + _REACH])
        for at in uses_of(word, text)
    )


def uses_in(code: Code, hints: Hints, files: Files, aliases: Sequence[str] = ()) -> Uses:
    """Return the features and packages that some code uses.

    `aliases` are what other files export, and this one may call.
    """
    from embedlint.scripts import features, packages
    from embedlint.scripts.development import runs_only_in_development
    from embedlint.scripts.lookups import needed_elements
    from embedlint.scripts.syntax.invocations import Invocations
    from embedlint.scripts.syntax.places import Place
    from embedlint.scripts.syntax.reach import gateways
    from embedlint.scripts.syntax.tracing import Tracer

    tracer = Tracer(files)
    apis = [call.rpartition(".")[2] for call in hints.calls]
    exports = [name for package in hints.packages for name in packages.names_for(package, code)]
    of_features, of_packages = Invocations(code, [*apis, *aliases]), Invocations(code, [*exports, *aliases])
    calls = (*features.feature_uses(of_features, tracer), *features.event_uses(code, hints.events))
    found: tuple[tuple[Place, Item], ...] = (
        *((call, replace(use, elements=needed_elements(call, files))) for call, use in calls),
        *packages.package_uses(code, of_packages, hints.packages, tracer),
    )
    shipped = ((call, item) for call, item in found if not runs_only_in_development(code, call.span, files))
    uses = [ReachableUse(item, gateways(code, call.node)) for call, item in shipped]
    if hints.packages and not code.offset and code.source.path.lower().endswith(COMPONENT_SUFFIXES):
        uses += [
            ReachableUse(item, None)
            for item in packages.rendered_in_template(files.code(code.source), hints.packages, tracer)
        ]
    if code.source.path.endswith(".svelte") and not code.offset:
        uses += [use for handler in _svelte_handlers(code, apis) for use in uses_in(handler, hints, files).found]
    return Uses(uses, [*of_features.names, *of_packages.names])


def _svelte_handlers(code: Code, apis: Sequence[str]) -> Iterator[Code]:
    for match in re.finditer(_SVELTE_HANDLER, code.source.text):
        if match[1] and any(api in match[1] for api in apis):
            yield Code(code.source, match[1], match.start(1), "typescript")


def used_in_document(code: Code, uses: Iterable[ReachableUse]) -> Iterator[Item]:
    """Yield the uses of an inline script or a component, less those in a function that its markup never names."""
    return (item for item, names in uses if names is None or is_named_in_markup(code, names))


def is_named_in_markup(code: Code, names: Iterable[str]) -> bool:
    return any(len(list(uses_of(name, code.source.text))) > len(list(uses_of(name, code.text))) for name in names)
