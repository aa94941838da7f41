"""This module finds the `<meta>` policy that gatsby-plugin-csp (read in 1.1.4) writes into every page."""

from __future__ import annotations

from embedlint.core.content import Meta
from embedlint.core.headers import CSP
from embedlint.core.values import HOLE, Text
from embedlint.interp.js.files import Files
from embedlint.parsers.javascript import Code
from embedlint.scripts.syntax.folding import ConstantFolder
from embedlint.scripts.syntax.places import Place, strings_spelling

PLUGIN = "gatsby-plugin-csp"
_DEFAULTS = {
    **dict.fromkeys(("base-uri", "default-src", "script-src", "style-src", "form-action", "connect-src"), "'self'"),
    **dict.fromkeys(("font-src", "img-src"), "'self' data:"),
    "object-src": "'none'",
}
_HASHED_UNLESS = {"script-src": "mergeScriptHashes", "style-src": "mergeStyleHashes"}


def plugin_policy(config: Code, files: Files) -> Meta | None:
    """Return the policy for a `gatsby-config` file, or `None` if it is not enforced or its options cannot be read."""
    folder = ConstantFolder(files)
    if (name := next(iter(strings_spelling(config, PLUGIN)), None)) is None:
        return None
    options = folder.member([name.parent.parent], "options") if name.parent.node.type == "pair" else []

    def is_set(option: str, default: bool) -> bool | None:
        if not (values := folder.member(options, option)):
            return default
        return folder.truth(values[0]) if isinstance(values[0], Place) else None

    given = folder.member(options, "directives")
    literals = [place for place in given if isinstance(place, Place) and place.node.type == "object"]
    pairs = [pair for literal in literals for pair in literal.children]
    is_readable = len(given) == len(literals) <= 1 and all(pair.node.type == "pair" for pair in pairs)
    if not is_readable or is_set("reportOnly", False) is not False:
        return None
    directives = dict(_DEFAULTS) if is_set("mergeDefaultDirectives", True) else {}
    for pair in pairs:
        first, *others = folder.strings(pair.part("value"))
        directives[pair.part("key").key] = HOLE if others else first
    for directive, option in _HASHED_UNLESS.items():
        if is_set(option, True) is not False:
            directives[directive] = f"{directives.get(directive, '')} 'sha256-{HOLE}'"
    policy = "; ".join(f"{directive} {sources}" for directive, sources in directives.items())
    return Meta(name.span, CSP, Text(policy, literals[0].span if literals else name.span))
