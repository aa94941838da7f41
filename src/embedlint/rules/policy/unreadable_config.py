from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.findings import Severity
from embedlint.core.headers import POLICY_HEADERS
from embedlint.core.source import Source
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule

# As a header's name, or as an option such as Traefik's `permissionsPolicy`.
_HEADER_NAME = "(?i)" + "|".join(key.replace("-", "[-_]?") for key in POLICY_HEADERS)
# In lower case, `[[headers]]` is a table of TOML.
_PLACEHOLDER = (
    r"(?:\$\{[^}\n]+\}|\$[A-Z][A-Z_\d]+|__\w+__|[%@#]\{\w+\}|%[A-Z_\d]+%|@\w+@|<[A-Z_\d]+>|\[\[[A-Z_\d]+\]\])"
)
_TEMPLATE_TAG = r"\{\{.*\}\}|\{%.*%\}|<%.*%>"


@rule("unreadable-config", Severity.ERROR)
def unreadable_config(model: Model) -> Iterator[Problem]:
    """A file that sets a policy header has a syntax error, so its server would refuse it.

    The deployment fails, or the server goes on with its old configuration. Meanwhile nothing that depends on these
    headers can be checked, so without this error a broken file would pass where a sound one fails. A template, or a
    file with a placeholder that is filled in at deploy time, is only listed as unchecked.

    Bad:

    ```nginx nginx.conf
    server {
        add_header Permissions-Policy "tools=()" always;
        location / {
    }
    ```

    Good:

    ```nginx nginx.conf
    server {
        add_header Permissions-Policy "tools=()" always;
        location / { }
    }
    ```
    """
    sources = {source.path: source for source in model.sources}
    for item in model.unchecked:
        source = sources.get(item.path)
        if not (item.is_syntax_error and source and item.line):
            continue
        if _sets_a_policy(source, model) and not _is_completed_later(source, item.line):
            yield Problem(
                source.line_span(item.line),
                f"this file sets a policy header, and {item.reason}",
                "correct the syntax; until then, nothing that depends on its headers is checked",
            )


def _sets_a_policy(source: Source, model: Model) -> bool:
    """Return whether the file names a policy header, or a file that sets one, as an `include` does."""
    lines = (line for line in model.written_lines if line.key in POLICY_HEADERS)
    header_files = {line.span.path.rpartition("/")[2] for line in lines}
    code = re.sub(r"(?m)^[ \t]*(?:#|//).*", "", source.text)
    return bool(re.search(_HEADER_NAME, code)) or any(name in code for name in header_files)


def _is_completed_later(source: Source, line: int) -> bool:
    """Return whether a placeholder may be the cause: one on the faulty line, or one that stands for whole lines."""
    return bool(
        re.search(_PLACEHOLDER, source.line_span(line).text)
        or re.search(rf"(?m){_TEMPLATE_TAG}|^[ \t]*{_PLACEHOLDER},?\s*$", source.text)
    )
