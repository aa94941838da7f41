from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from embedlint.browser.allowlists import FEATURE_POLICY, SELF, Declaration, line_declarations, locate
from embedlint.browser.dictionary import Member, parse_dictionary
from embedlint.core.content import Meta
from embedlint.core.findings import Severity
from embedlint.core.headers import PERMISSIONS_POLICY, Header
from embedlint.core.urls import parse_url
from embedlint.core.values import HOLE, shown
from embedlint.core.wording import closest
from embedlint.data.features import ENFORCED
from embedlint.pages.model import Model, Page
from embedlint.rules.policy.intended_policy import corrected_policy, corrected_target, rewritten_entry
from embedlint.rules.policy.lines import lines_of
from embedlint.rules.repairs import new_part
from embedlint.rules.rule import Problem, rule

_SPELLINGS = (
    *("Permissions-Policy", "Content-Security-Policy", "X-Frame-Options", "Referrer-Policy", "Integrity-Policy"),
    *("Cross-Origin-Opener-Policy", "Cross-Origin-Embedder-Policy", "Cross-Origin-Resource-Policy"),
)
# Each header's name by its letters. The older policy header is best replaced by the newer.
_NAMES = {re.sub(r"^x-|-", "", name.lower()): name for name in _SPELLINGS} | {"featurepolicy": "Permissions-Policy"}
# Old browsers read `X-Content-Security-Policy`, and frameworks pass a policy along in private headers of that kind.
_REAL_HEADERS = rf"(?:{'|'.join(_SPELLINGS).lower()}|feature-policy)(?:-report-only)?|x-.*content-security-policy.*"


@rule("ineffective-policy", Severity.WARNING)
def ineffective_policy(model: Model) -> Iterator[Problem]:
    """A policy that parses, and then does nothing or the opposite of what it says.

    The browser skips an origin that has no quotes or no scheme, and `"self"` in quotes, without a word. A list that
    leaves out `self` switches the feature off for the page, which then has nothing to hand to the origins listed.
    A `<meta>` element sets no permissions policy, and the browser ignores any policy header whose name is misspelt.

    Bad:

    ```nginx nginx.conf
    server { add_header Permissions-Policy "tools=(self https://widget.example)"; }
    ```

    Good:

    ```nginx nginx.conf
    server { add_header Permissions-Policy 'tools=(self "https://widget.example")'; }
    ```
    """
    for line, pages in lines_of(model).items():
        if line.key == PERMISSIONS_POLICY:
            members = parse_dictionary(line.value.value).members
            for member, declaration in zip(members, line_declarations(line), strict=True):
                if fault := _entry_fault(member, declaration, model):
                    yield _entry_problem(declaration, *fault, pages)
        elif line.key == FEATURE_POLICY:
            yield from _legacy(line, pages)
        elif meant := _name_meant_by(line.key):
            message = f"the browser ignores a header named `{line.name}`"
            yield Problem(line.span.narrow(line.name), message, f"name it `{meant}`", pages=pages)
    for item, pages in model.items.items():
        if isinstance(item, Meta) and item.name in (PERMISSIONS_POLICY, FEATURE_POLICY):
            value = shown(corrected_policy(item.value.value) or item.value.value)
            advice = f"send it as a response header:\nPermissions-Policy: {value}"
            yield Problem(item.span, "the browser ignores a permissions policy in `<meta>`", advice, pages=pages)


def _entry_problem(declaration: Declaration, message: str, corrected: str | None, pages: list[Page]) -> Problem:
    advice = (
        f"write `{shown(corrected)}`" if corrected else 'list only `self`, `*` and origins like `"https://x.example"`'
    )
    fix = new_part(declaration.text, declaration.start, declaration.end, corrected, safe=False) if corrected else None
    return Problem(declaration.span, message, advice, pages=pages, fix=fix)


def _entry_fault(member: Member, declaration: Declaration, model: Model) -> tuple[str, str | None] | None:
    """Return what is wrong with an entry, and the entry as it should be."""
    feature, corrected = member.key, corrected_policy(declaration.written)
    if swallowed := [name for name in re.findall(r";\s*([a-z-]+)", member.parameters) if name in ENFORCED]:
        return f"after a semicolon, `{swallowed[0]}` is only a parameter of `{feature}` and has no effect", corrected
    if feature not in ENFORCED:
        return None
    if not member.is_list and member.items in ((), ("?1",), ("true",), ("all",), ("allow",)):
        return f"`{declaration.written}` lists nobody, so it switches `{feature}` off", f"{feature}=(self)"
    for item in member.items:
        if why := _why_skipped(item, declaration):
            return f"the browser skips `{item}` in the `{feature}` list: {why}", corrected
    if _leaves_out_self(declaration, model):
        message = f"without `self`, `{feature}` is off for the page, so it cannot hand it to the origins listed"
        return message, rewritten_entry(declaration, (SELF, *declaration.targets)) + member.parameters
    return None


def _why_skipped(item: str, declaration: Declaration) -> str | None:
    bare = item.strip('"')
    if (
        HOLE in item
        or item == "self"
        or bare == "*"
        or bare.lower() in (SELF, "false", "0")
        or corrected_target(bare) == ""
    ):
        return None  # the last kinds name nobody, as their author meant
    if bare.lower() == "self":
        return "`self` is written in lower case and without quotes"
    if not item.startswith('"'):
        return "an origin needs double quotes" if "." in item or ":" in item else "it is not `self`, `*` or an origin"
    if declaration.expression(bare):
        return None
    if len(bare.split()) > 1:
        return "each origin needs its own quotes"
    return "an origin needs its scheme" if "://" not in bare and corrected_target(bare) else "it is not an origin"


def _leaves_out_self(declaration: Declaration, model: Model) -> bool:
    """Return whether every target is another party's. A wildcard may be the site's own, unless that has a name."""
    has_name = any(not origin.is_loopback for origin in model.own_origins)
    targets = [target.replace("://*.", "://any.") if has_name else target for target in declaration.targets]
    urls = [parse_url(target) for target in targets if "*" not in target and HOLE not in target]
    plain = len(urls) == len(declaration.targets)
    covers_site = any(declaration.admits(origin, origin) for origin in model.own_origins)
    return bool(urls) and plain and not covers_site and all(url and model.is_third_party(url.origin) for url in urls)


def _legacy(line: Header, pages: list[Page]) -> Iterator[Problem]:
    if match := re.match(r"\s*[a-z-]+=[(*]", line.value.value):
        message = "`Feature-Policy` does not take the syntax of `Permissions-Policy`, so the browser ignores this"
        yield Problem(locate(line.value, *match.span()), message, "name the header `Permissions-Policy`", pages=pages)
        return
    for declaration in line_declarations(line):
        unquoted = next((target for target in declaration.targets if target.strip('"').lower() == "self"), None)
        if unquoted and declaration.feature in ENFORCED:
            targets = [SELF if target == unquoted else target for target in declaration.targets]
            message = f"the browser skips `{unquoted}`: in `Feature-Policy` it needs single quotes"
            yield _entry_problem(declaration, message, rewritten_entry(declaration, targets), pages)


@lru_cache(maxsize=256)
def _name_meant_by(key: str) -> str | None:
    """Return the policy header of which this name is a misspelling."""
    if HOLE in key or re.fullmatch(_REAL_HEADERS, key) or not re.search("pol|frame|opt", key):
        return None
    letters = re.sub(r"^x-|[^a-z]", "", key)
    meant = closest(letters, _NAMES, 0.81)
    return _NAMES[meant] if meant else None
