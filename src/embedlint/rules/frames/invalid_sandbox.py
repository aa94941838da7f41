from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.browser.allowlists import WORD, locate
from embedlint.browser.origins import same_origin
from embedlint.core.findings import Severity
from embedlint.core.values import HOLE, Text, shown
from embedlint.core.wording import closest
from embedlint.data.features import ENFORCED
from embedlint.pages.model import Model, Page
from embedlint.rules.embeds import Embedding, embeddings, own_frames
from embedlint.rules.repairs import new_value
from embedlint.rules.rule import Problem, rule

_FLAGS = (
    *("allow-downloads", "allow-forms", "allow-modals", "allow-orientation-lock", "allow-pointer-lock"),
    *("allow-popups", "allow-popups-to-escape-sandbox", "allow-presentation", "allow-same-origin", "allow-scripts"),
    *("allow-same-site-none-cookies", "allow-storage-access-by-user-activation", "allow-top-navigation"),
    *("allow-top-navigation-by-user-activation", "allow-top-navigation-to-custom-protocols"),
)
# A flag that drafts once had, and the ways to write an attribute that has no value.
_HARMLESS = ("allow-downloads-without-user-activation", "sandbox", "true")


@rule("invalid-sandbox", Severity.WARNING)
def invalid_sandbox(model: Model) -> Iterator[Problem]:
    """A `sandbox` with flags that the browser drops, or one that the frame can take off.

    Only spaces separate the flags, so `allow-scripts,` is unknown and scripts stay off. Features such as `fullscreen`
    belong in `allow`. And a document of the page's own origin that has both `allow-scripts` and `allow-same-origin`
    can reach the page and remove the attribute. On a frame of another origin the two are safe together.

    Bad:

    ```html index.html
    <iframe src="https://widget.example/" sandbox="allow-scripts, allow-forms"></iframe>
    ```

    Good:

    ```html index.html
    <iframe src="https://widget.example/" sandbox="allow-scripts allow-forms"></iframe>
    ```
    """
    for frame, pages in own_frames(model):
        if frame.sandbox:
            yield from _dropped_flags(frame.sandbox, pages)
    for embedding in embeddings(model):
        if (sandbox := embedding.element.sandbox) and not embedding.foreign and _can_escape(embedding, sandbox):
            yield Problem(
                sandbox.span,
                "this sandbox confines nothing: the frame has the page's origin and runs scripts, so it can remove it",
                "drop `allow-same-origin`, or serve the frame from another origin. If you trust it, drop `sandbox`",
                pages=[embedding.page],
            )


def _dropped_flags(sandbox: Text, pages: list[Page]) -> Iterator[Problem]:
    words = re.finditer(WORD, sandbox.value)
    dropped = next((word for word in words if word[0].lower() not in (*_FLAGS, *_HARMLESS)), None)
    if dropped is None or re.search(rf"[{HOLE}${{%<]", sandbox.value):
        return
    parts = re.findall(r"[^\s,;'\"]+", sandbox.value.lower())
    features = [name for part in parts if (name := re.sub("^allow-?", "", part)) in ENFORCED]
    corrected = " ".join(dict.fromkeys(filter(None, map(_meant, parts))))
    advice = f'write `sandbox="{shown(corrected)}"`' + (
        f", and name `{'; '.join(features)}` in `allow`" if features else ""
    )
    why = "only spaces separate the flags" if re.search("[,;]", dropped[0]) else "it is no flag"
    message = f"the browser drops `{dropped[0]}` from this sandbox: {why}"
    fix = None if features else new_value(sandbox, corrected, safe=False)
    yield Problem(locate(sandbox, *dropped.span()), message, advice, pages=pages, fix=fix)


def _meant(word: str) -> str | None:
    return closest(f"allow-{re.sub('^allow-?', '', word)}", _FLAGS, 0.88)


def _can_escape(embedding: Embedding, sandbox: Text) -> bool:
    """Return whether a frame can lift its own sandbox. A frame with no address yet may be sent anywhere."""
    element = embedding.element
    has_document = element.srcdoc is not None or (element.src and element.src.value not in ("", "about:blank"))
    has_both = {"allow-scripts", "allow-same-origin"} <= set(sandbox.value.lower().split())
    return bool(has_document and has_both and same_origin(embedding.window.principal, embedding.embedder.principal))
