from __future__ import annotations

from collections.abc import Iterator

from embedlint.browser.allowlists import attribute_policy, header_entries
from embedlint.browser.window import Window
from embedlint.core.findings import Label, Severity
from embedlint.data.features import TOOLS
from embedlint.pages.model import Model
from embedlint.rules.embeds import embeddings
from embedlint.rules.repairs import new_part
from embedlint.rules.rule import Problem, rule


@rule("broad-delegation", Severity.WARNING)
def broad_delegation(model: Model) -> Iterator[Problem]:
    """`tools` follows a frame to any origin.

    A plain `allow="tools"` ends when the frame leaves the origin of its `src`. With `tools *` it survives every
    redirect and link, so whoever the frame is led to can offer tools to the visitor's agent. The same holds for a
    `src` that is taken from the page's URL. It is a note where the page's header still limits the origins.

    Bad:

    ```html index.html
    <iframe src="https://widget.example/" allow="tools *"></iframe>
    ```

    Good:

    ```html index.html
    <iframe src="https://widget.example/" allow="tools"></iframe>
    ```
    """
    for embedding in embeddings(model):
        src, pages = embedding.element.src, [embedding.page]
        entry = attribute_policy(embedding.element.allow).declarations.get(TOOLS)
        if entry is None or embedding.window.granted(TOOLS).holds is False:
            continue
        severity = Severity.NOTE if all(map(_header_limits, embedding.embedders)) else None
        if entry.is_open:
            message = "`tools *` stays with this frame when it is redirected or navigates to another origin"
            advice = "write `tools` alone, which covers the origin of `src`, or list the origins after it"
            fix = new_part(entry.text, entry.start, entry.end, TOOLS, safe=False)
            yield Problem(entry.span, message, advice, pages=pages, severity=severity, fix=fix)
        elif src and src.tainted_by and embedding.window.url is None and entry.written == TOOLS:
            message = "`tools` goes to whichever origin the page's URL, its referrer or a message names"
            advice = 'list the origins that may have it, as in `allow="tools https://widget.example"`'
            related = (Label(src.tainted_by, "the frame's `src` comes from here"),)
            yield Problem(entry.span, message, advice, related=related, pages=pages, severity=severity)


def _header_limits(embedder: Window) -> bool:
    entry = header_entries(embedder).get(TOOLS)
    return entry is not None and not entry.is_open
