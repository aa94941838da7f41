from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from embedlint.browser.allowlists import NONE, SELF, SRC, Declaration, attribute_declarations
from embedlint.browser.sources import parse_expression
from embedlint.core.findings import Severity
from embedlint.core.values import HOLE, shown
from embedlint.data.features import ELSEWHERE, ENFORCED, RETIRED
from embedlint.pages.model import Model
from embedlint.rules.embeds import own_frames
from embedlint.rules.policy.intended_policy import QUOTES, corrected_target
from embedlint.rules.repairs import new_value
from embedlint.rules.rule import Problem, rule


@rule("invalid-allow", Severity.ERROR)
def invalid_allow(model: Model) -> Iterator[Problem]:
    """An `allow` attribute that does not mean what it says.

    Its syntax is not the header's. Semicolons separate features, spaces separate a feature from its origins, keywords
    take single quotes and origins take none. Names are case-sensitive, wildcards match nothing, and of two entries
    for a feature the first wins. The browser skips what it cannot read, and the frame goes without.

    Bad:

    ```html index.html
    <iframe src="https://meet.example/" allow="camera, microphone"></iframe>
    ```

    Good:

    ```html index.html
    <iframe src="https://meet.example/" allow="camera; microphone"></iframe>
    ```
    """
    for frame, pages in own_frames(model):
        declarations = attribute_declarations(frame.allow)
        for index, declaration in enumerate(declarations):
            if fault := _fault(declaration, declarations[:index]):
                corrected = _corrected(declaration.text.value)
                advice = (
                    f'write `allow="{shown(corrected)}"`' if corrected else 'name each feature, as in `allow="a; b"`'
                )
                if declaration.feature.startswith("allow-"):
                    advice = "move the flags to a `sandbox` attribute"
                fix = new_value(declaration.text, corrected, safe=False)
                yield Problem(declaration.span, fault, advice, pages=pages, fix=fix)
                break


def _is_feature(word: str) -> bool:
    return word in ENFORCED or word in ELSEWHERE or word in RETIRED


def _fault(declaration: Declaration, earlier: Sequence[Declaration]) -> str | None:
    name, written = declaration.feature, declaration.written
    if HOLE in name:
        return None
    meant = re.split(r"[,=(:]", name.strip(QUOTES))[0].lower()
    if name == "*":
        return "`*` is not a feature, so the frame is given nothing by it"
    if name.startswith("allow-"):
        return f"`{name}` is a flag of `sandbox`, and does nothing in `allow`"
    hidden = [word for word in re.findall(r"[^\s,]+", written)[1:] if word in ENFORCED]
    if "=" in name and meant in ENFORCED:
        return f"`allow` does not take the header's syntax, so the browser skips `{meant}`"
    if "," in written and (hidden or (meant in ENFORCED and "," in name)):
        return "features in `allow` are separated by semicolons, so the browser cannot read those joined by commas"
    if hidden:
        return f"with no semicolon before it, `{hidden[0]}` is read as an origin for `{name}`, and is not delegated"
    if name != meant and meant in ENFORCED:
        return f"the browser skips `{name}`: the feature is written `{meant}`"
    if name not in ENFORCED:
        return None
    for target in declaration.targets:
        if why := _why_skipped(target, declaration):
            return f"the browser skips `{target}` after `{name}`: {why}"
    first = next((other for other in earlier if other.feature == name), None)
    if first and (first.targets == (NONE,)) != (declaration.targets == (NONE,)):
        return f"the browser skips this entry: the first one for `{name}` wins"
    return None


def _why_skipped(target: str, declaration: Declaration) -> str | None:
    if HOLE in target or target.lower() in ("*", SELF, SRC) or declaration.expression(target):
        return None
    corrected = corrected_target(target)
    if corrected == "":
        return None  # `none` in any spelling names nobody, as its author meant
    if corrected in (SELF, SRC):
        return "a keyword needs single quotes"
    if corrected and _is_pattern(corrected):
        return "`allow` takes no wildcards but a lone `*`"
    if corrected:
        return "it takes no quotes" if target[0] in QUOTES else "an origin needs its scheme"
    return "it is not an origin"


def _is_pattern(target: str) -> bool:
    expression = parse_expression(target)
    return target != "*" and bool(expression and expression.has_wildcard)


def _corrected(value: str) -> str | None:
    """Return the attribute as it was meant, or `None` when that cannot be determined."""
    entries: list[list[str]] = []
    for part in re.sub(r"\(\s*\)", f" {NONE}", value).split(";"):
        for index, word in enumerate(re.findall(r"[^\s,=()]+", part)):
            name = word.strip(QUOTES).removesuffix(":").lower()
            if _is_feature(name) or (index == 0 and re.fullmatch(r"(?!allow-)[a-z-]+", name)):
                entries.append([name])
            elif index == 0 or (target := corrected_target(word)) is None:
                return None
            else:
                entries[-1].append(SRC if _is_pattern(target) else target or NONE)
    if len({entry[0] for entry in entries}) < len(entries):
        return None
    return "; ".join(entry[0] if set(entry[1:]) == {SRC} else " ".join(entry) for entry in entries)
