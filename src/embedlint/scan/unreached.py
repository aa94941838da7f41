"""Why the evaluator added nothing for a candidate that stands in live JavaScript."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from embedlint import markup
from embedlint.core.candidates import Candidate, CandidateKind
from embedlint.core.content import Frame, Item, PackageUse, Tool
from embedlint.data.feature_calls import CALLS
from embedlint.data.vendors import PACKAGES
from embedlint.interp.js.declarations import declared_by, exports_of, mentions_of
from embedlint.parsers import javascript
from embedlint.parsers.javascript import Code, is_used, parts, uses_of
from embedlint.project.facts import found_in
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join
from embedlint.scan.decisions import Decision, Exclusion, Recovery
from embedlint.scripts.features import has_fallback
from embedlint.scripts.frame_components import frame_components_in
from embedlint.scripts.syntax.places import Place
from embedlint.scripts.syntax.reach import gateways, is_reference
from embedlint.scripts.wrappers import stem_of

if TYPE_CHECKING:
    from tree_sitter import Node

# Gatsby, React Router and Next.js call these exports in the browser, and no file of the project names them.
_CALLED_BY_FRAMEWORKS = re.compile(
    r"onClientEntry|onInitialClientRender|onRouteUpdate|wrap(?:Root|Page)Element|client(?:Loader|Action)|reportWebVitals"
)
_GLOBBED_FOLDER = (
    rb"""(?:import\.meta\.glob\w*(?:<[^()]*>)?|require\.context)\([\s\[]*["'`]([^"'`*{]+)(?:(?<=/)|["'`])"""
)
_UNUSED = Exclusion("it is in code that nothing uses")


def decide_on_code(candidate: Candidate, code: Code, project: Project, items: Collection[Item]) -> Decision | None:
    """Return `None` where the code gives no reason. `items` are all that the readers found in the project."""
    node = next(code.around(candidate.start - code.offset))
    written = code.source.text[candidate.start : candidate.end]
    if candidate.kind is CandidateKind.SDK:
        return _decide_on_import(candidate, code, node, project)
    components = frame_components_in(code)
    if any(span.start == candidate.start for span in components.values()):
        names = [stem_of(code.source.path) if name == "default" else name for name in components]
        tags = tuple(f"<{name}" for name in names)
        if any(isinstance(item, Frame) and item.span.text.startswith(tags) for item in items):
            return Exclusion("it defines a component, which is checked where it is rendered")
        is_named_again = any(len(list(uses_of(name, code.source.text))) > 1 for name in names)
        return None if is_named_again or _is_named_elsewhere(names, code, project) else _UNUSED
    if written.startswith("createElement") and not _may_get_address(code, node):
        return Exclusion("it is given no address")
    features = CALLS[candidate.subject] if candidate.kind is CandidateKind.FEATURE else None
    if isinstance(features, str) and has_fallback(Place(code, node), features):
        return Exclusion("the code has another way for when the feature is off")
    tools = (item for item in items if isinstance(item, Tool))
    if candidate.kind is CandidateKind.TOOL and any(tool.span.path == code.source.path for tool in tools):
        return Exclusion("it is a fallback for another registration in its file")
    return _UNUSED if _is_unused(code, node, project) else None


def _may_get_address(code: Code, creation: Node) -> bool:
    """Return whether the function that makes an element sets its `src` or `allow`."""
    function = code.written(code.function_at(creation.start_byte) or code.root)
    variable = re.search(
        r"([\w$]+)\s*(?::\s*\w+\s*)?=[\s\w$.]*\Z", code.text[max(0, creation.start_byte - 80) : creation.start_byte]
    )
    if variable is None:
        return bool(re.search(r"\b(?:src|allow)\b", function))
    name = re.escape(variable[1])
    sets = rf"""{name}\??\.(?:src\b|allow\b|setAttribute\(\s*(?:["'](?:src|allow)|\w))|{name}\[|assign\({name}"""
    return bool(re.search(sets, function))


def _decide_on_import(candidate: Candidate, code: Code, node: Node, project: Project) -> Decision | None:
    """Decide on an import of an SDK.

    An export that is imported and handed on counts as used, although no call of it was found.
    """
    statement = next(
        (ancestor for ancestor in code.around(node.start_byte) if ancestor.type == "import_statement"), None
    )
    uses = PACKAGES[candidate.subject].uses
    if statement is None:
        if any("type" in ancestor.type for ancestor in code.around(node.start_byte)):
            return Exclusion("it imports only a type")
        names = [name for name in uses if is_used(name.removeprefix("."), code.text) and name != "default"]
        return None if names else Exclusion("none of the SDK's exports that load or need something is named")
    if (
        len(parts(statement)) == 1
        and any(use.scripts for use in uses.values())
        and ".css" not in code.written(statement)
    ):
        return None  # a bare import is there for its effect, which may be to load the script
    for declaration in declared_by(code, statement):
        local = code.written(declaration.name)
        references = [mention for mention in mentions_of(code, local) if mention.start_byte >= statement.end_byte]
        live = [
            reference for reference in references if _hands_on(reference) and not _is_unused(code, reference, project)
        ]
        if live and declaration.path and declaration.path[0] in uses:
            return Recovery(PackageUse(code.span(live[0]), candidate.subject, declaration.path[0]), "this code runs")
    return Exclusion("none of the SDK's exports that load or need something is used")


def _hands_on(mention: Node) -> bool:
    """Return whether a name is used as a value, as opposed to a type or the owner of some other member."""
    parent = mention.parent.type if mention.parent else ""
    return parent == "export_specifier" or (
        is_reference(mention) and parent not in ("member_expression", "type_query", "nested_type_identifier")
    )


def _is_unused(code: Code, node: Node, project: Project) -> bool:
    """Return whether only functions that no other code names lead to a node."""
    names = gateways(code, node)
    if names is None or "default" in exports_of(code) or any(map(_CALLED_BY_FRAMEWORKS.fullmatch, names)):
        return False
    whole = code.source.text
    is_named_in_markup = any(len(list(uses_of(name, whole))) > len(list(uses_of(name, code.text))) for name in names)
    return not (is_named_in_markup or _is_named_elsewhere(names, code, project) or _is_globbed(code, project))


def _is_globbed(code: Code, project: Project) -> bool:
    """Return whether a bundler imports a module by a pattern, after which its exports may be called without a name."""
    path = code.source.path
    for importer in project.ending(*javascript.SUFFIXES, *javascript.COMPONENT_SUFFIXES) if exports_of(code) else ():
        if importer != path and project.mentions(importer, b"import.meta.glob", b"require.context"):
            for folder in project.learn(importer, found_in, _GLOBBED_FOLDER):
                is_relative = folder.startswith(".")
                below = folder.partition("/")[2]  # what follows the root or an alias
                if is_within(path, join(folder_of(importer), folder)) if is_relative else f"/{below}" in f"/{path}":
                    return True
    return False


def _is_named_elsewhere(names: Iterable[str], code: Code, project: Project) -> bool:
    words = sorted(name.encode() for name in names)
    paths = (path for path in project.ending(*javascript.SUFFIXES, *markup.SUFFIXES) if path != code.source.path)
    return any(project.mentions(path, *words) for path in paths)
