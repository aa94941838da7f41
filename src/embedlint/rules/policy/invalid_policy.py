from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.browser.allowlists import locate
from embedlint.browser.dictionary import STRING, parse_dictionary
from embedlint.core.findings import Label, Severity
from embedlint.core.headers import PERMISSIONS_POLICY, Header
from embedlint.core.values import HOLE, shown
from embedlint.pages.model import Model, Page
from embedlint.rules.policy.intended_policy import corrected_policy
from embedlint.rules.policy.lines import lines_of
from embedlint.rules.repairs import new_value
from embedlint.rules.rule import Problem, rule

# Searched for in the value with its strings blanked out. The first that fits names the fault.
_FAULTS = (
    (r"(?i)^\s*(permissions-policy\s*)?:", "the colon after the header's name has become part of its value"),
    (r"^\s*[\"']", "the quotes around it are part of its value"),
    (r"^\s*[\w-]+\s+(?:['*]|https?:|self|none)", "it is in the syntax of the older `Feature-Policy`"),
    (r";(?!\s*report-to=)", "features are separated by commas, and it has a semicolon"),
    (r"'", "it has single quotes"),
    (rf"[^\x00-\x7f{HOLE}]", "it has a character outside ASCII"),
    (r"\\", "it has a backslash outside a string"),
    (r",\s*$|^\s*,|,\s*,", "it has a comma with no feature on one side"),
    (r",(?=[^()]*\))", "origins are separated by spaces, and it has a comma between them"),
    (r"\s=|=\s", "it has a space beside `=`"),
    (r"\)\s*[a-z]", "a comma is missing between two features"),
    (r"(?<![^,\s])[\w-]*[A-Z][\w-]*=", "a feature's name has a capital letter"),
)


@rule("invalid-policy", Severity.ERROR)
def invalid_policy(model: Model) -> Iterator[Problem]:
    """A `Permissions-Policy` header that the browser discards whole.

    The header is a structured field. One syntax error, such as a semicolon between features, single quotes, a
    trailing comma or a capital letter, voids every `Permissions-Policy` line of the response. Each feature then falls
    back to its default, so a header that was meant to switch `tools` off leaves it on.

    Bad:

    ```nginx nginx.conf
    server { add_header Permissions-Policy "camera=(); tools=()"; }
    ```

    Good:

    ```nginx nginx.conf
    server { add_header Permissions-Policy "camera=(), tools=()"; }
    ```
    """
    pages_of = lines_of(model)
    for line, pages in pages_of.items():
        if line.key == PERMISSIONS_POLICY and (at := parse_dictionary(line.value.value).error_at) is not None:
            yield _syntax_error(line, at, pages)
    sent = (headers.get(PERMISSIONS_POLICY) for headers in model.sent_headers)
    for lines in dict.fromkeys(lines for lines in sent if lines):
        filled = [line for line in lines if line.value.value.strip()]
        for empty in (line for line in lines if filled and line not in filled):
            yield Problem(
                empty.span,
                "the browser discards every `Permissions-Policy` line of the response, because this one is empty",
                "remove the empty line: lines are joined with commas, and a stray comma is a syntax error",
                related=tuple(Label(line.span, "discarded with it") for line in filled),
                pages=[page for page in pages_of[empty] if page in pages_of[filled[0]]],
            )


def _syntax_error(line: Header, at: int, pages: list[Page]) -> Problem:
    value = line.value.value
    blanked = re.sub(STRING, lambda string: re.sub(r"[ -!#-~]", "_", string[0]), value)
    fault, start, end = "its syntax is broken", min(at, len(value) - 1), len(value)
    for pattern, explanation in _FAULTS:
        if match := re.search(pattern, blanked):
            fault, (start, end) = explanation, match.span()
            break
    corrected = corrected_policy(value)
    return Problem(
        locate(line.value, start, end),
        f"the browser discards this whole `Permissions-Policy`: {fault}",
        f"write the value as:\n{shown(corrected)}"
        if corrected
        else 'write it like `a=(), b=(self "https://x.example")`',
        label="nothing in the header takes effect",
        pages=pages,
        fix=new_value(line.value, corrected, safe=False),
    )
