"""This module decides on a candidate in JavaScript for which the readers found nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tree_sitter import Node

from embedlint import markup
from embedlint.core.candidates import CandidateKind
from embedlint.core.content import Frame, PackageUse, Tool
from embedlint.core.source import Span, Unchecked
from embedlint.data.feature_calls import CALLS
from embedlint.data.vendors import PACKAGES
from embedlint.interp.js.declarations import declared_by, exports_of, mentions_of
from embedlint.interp.js.files import files_of
from embedlint.parsers import javascript
from embedlint.parsers.javascript import Code, is_used, parts, uses_of
from embedlint.project.facts import found_in
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join
from embedlint.scan.decisions import (
    DEVELOPMENT_ONLY,
    IN_COMMENT,
    IN_NOSCRIPT,
    SHOWN_AS_TEXT,
    Decision,
    Exclusion,
    Recovery,
)
from embedlint.scan.leftover import Leftover
from embedlint.scan.strings import is_sample, is_whole_document, sends_pages
from embedlint.scripts.development import is_development_module, runs_only_in_development
from embedlint.scripts.features import has_fallback
from embedlint.scripts.foreign_code import has_own_banner, is_library, may_be_own, runs_on_server
from embedlint.scripts.frame_components import frame_components_in
from embedlint.scripts.syntax.places import Place, is_in_noscript
from embedlint.scripts.syntax.reach import gateways, is_reference
from embedlint.scripts.uses import is_named_in_markup
from embedlint.scripts.wrappers import stem_of

# Gatsby, React Router and Next.js call these exports in the browser, and no file of the project names them.
_CALLED_BY_FRAMEWORKS = re.compile(
    r"onClientEntry|onInitialClientRender|onRouteUpdate|wrap(?:Root|Page)Element|client(?:Loader|Action)|reportWebVitals"
)
_GLOBBED_FOLDER = (
    rb"""(?:import\.meta\.glob\w*(?:<[^()]*>)?|require\.context)\([\s\[]*["'`]([^"'`*{]+)(?:(?<=/)|["'`])"""
)
_UNUSED = Exclusion("it is in code that nothing uses")
_IN_SERVER_CODE = Exclusion("it is in server code")
_RUNS = "this code runs"


def decide_in_script_file(candidate: Leftover) -> Decision:
    project, path = candidate.project, candidate.span.path
    code = files_of(project).code(candidate.span.source)
    if is_library(code) and not project.includes(path):
        return _in_library(candidate, code)
    return decide_in_code(candidate, code, is_server=runs_on_server(code) and not candidate.is_loaded(path))


def _in_library(candidate: Leftover, code: Code) -> Decision:
    """Decide on a candidate in a script that looks like a library. One that makes a call may be the site's own."""
    path = candidate.span.path
    if _is_in_banner(candidate.span) or (may_be_own(code) and candidate.is_on_comment_line):
        return IN_COMMENT
    if candidate.kind is CandidateKind.TOOL or (candidate.names_another_party and candidate.is_loaded(path)):
        return Unchecked(path, None, "this looks like a bundle, so it was not read", "list it under `include`")
    is_call = candidate.kind is CandidateKind.FEATURE
    if not (is_call and (has_own_banner(code, candidate.project) or (may_be_own(code) and candidate.is_loaded(path)))):
        return Exclusion("it is in a bundle or a copy of a library")
    if isinstance(decision := decide_in_code(candidate, code), Exclusion):
        return decision
    if has_own_banner(code, candidate.project):
        return candidate.read(_RUNS)
    reason = "this looks like a library, so it is not known whether the page makes this call"
    return Unchecked.at(candidate.span, reason, "list the file under `include`")


def _is_in_banner(span: Span) -> bool:
    text = span.source.text
    opening = text.rfind("/*", max(0, span.start - 500), span.start)
    return opening >= 0 and text.startswith(("/*!", "/**"), opening) and "*/" not in text[opening : span.start]


def decide_in_code(candidate: Leftover, code: Code, is_server: bool = False) -> Decision:
    node = next(code.around(candidate.span.start - code.offset))
    holder = (node.parent or node) if node.type in ("string_fragment", "escape_sequence", "regex_pattern") else node
    if holder.type == "comment":
        return IN_COMMENT
    files = files_of(candidate.project)
    if runs_only_in_development(code, candidate.span, files) or is_development_module(files, candidate.span.path):
        return DEVELOPMENT_ONLY
    if is_in_noscript(code, node.start_byte):
        return IN_NOSCRIPT
    if holder.type in ("jsx_text", "regex"):
        return SHOWN_AS_TEXT if holder.type == "jsx_text" else Exclusion("it is in a regular expression")
    is_key = candidate.kind is CandidateKind.FRAME and code.written(holder)[1:-1].isalpha()
    if holder.type in ("string", "template_string") and not is_key:
        return _in_string(candidate, code.span(holder), is_server)
    if is_server:
        return _IN_SERVER_CODE
    decision = _in_live_code(candidate, code, node)
    if decision is None and candidate.kind is CandidateKind.FEATURE and not code.root.has_error:
        return candidate.read_call(code, _RUNS)  # its scope may define the names that it uses
    return decision or candidate.read(_RUNS)


def _in_string(candidate: Leftover, string: Span, is_server: bool) -> Decision:
    """Decide on markup or code that a JavaScript string holds, and that was not seen to reach a document."""
    text = string.source.text
    if candidate.kind is CandidateKind.SCRIPT and not re.search(r"\s", string.text):
        return _IN_SERVER_CODE if is_server and "<script" not in text else candidate.unchecked()
    is_component = string.path.lower().endswith(("x", *markup.SUFFIXES))
    if not is_component and (is_server or sends_pages(text)):
        return candidate.read("this markup is sent in a page")
    if is_sample(string):
        return Exclusion("it is a sample that is shown or copied")
    # The browser runs no script that `innerHTML` inserts, but it does make the other elements.
    is_element = candidate.kind in (CandidateKind.FRAME, CandidateKind.FIELD)
    if is_element or "toolname" in candidate.span.text or is_whole_document(string.text):
        return candidate.read("this markup is put into a page")
    return Exclusion("it is in a string that is not seen to run")


def _in_live_code(candidate: Leftover, code: Code, node: Node) -> Decision | None:
    """Return why the readers added nothing for code that may run, or `None` where the code gives no reason."""
    project, items = candidate.project, candidate.items
    if candidate.kind is CandidateKind.SDK:
        return _decide_on_import(candidate, code, node, project)
    components = frame_components_in(code)
    if any(span.start == candidate.span.start for span in components.values()):
        names = [stem_of(code.source.path) if name == "default" else name for name in components]
        tags = tuple(f"<{name}" for name in names)
        if any(isinstance(item, Frame) and item.span.text.startswith(tags) for item in items):
            return Exclusion("it defines a component, which is checked where it is rendered")
        is_named_again = any(len(list(uses_of(name, code.source.text))) > 1 for name in names)
        return None if is_named_again or _is_named_elsewhere(names, code, project) else _UNUSED
    if candidate.span.text.startswith("createElement") and not _may_get_address(code, node):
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


def _decide_on_import(candidate: Leftover, code: Code, node: Node, project: Project) -> Decision | None:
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
            return Recovery(PackageUse(code.span(live[0]), candidate.subject, declaration.path[0]), _RUNS)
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
    return not (
        is_named_in_markup(code, names) or _is_named_elsewhere(names, code, project) or _is_globbed(code, project)
    )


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
