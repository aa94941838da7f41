from __future__ import annotations

from collections.abc import Iterator

from embedlint.core.content import Loader
from embedlint.core.findings import Label, Severity
from embedlint.core.urls import Url
from embedlint.core.values import shown
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule
from embedlint.rules.scripts.loads import Load, address, unchecked_third_party
from embedlint.rules.scripts.stability import Kind, Stability, stability


@rule("unpinned-script", Severity.ERROR)
def unpinned_script(model: Model) -> Iterator[Problem]:
    """A third-party script with no integrity hash.

    The browser runs whatever that host sends, with full access to the page: its forms, its session and its tools.
    With `integrity` it refuses any other bytes. A hash needs a URL whose content never changes, so a range or
    `latest` has to become an exact version first. `embedlint pin` writes the hashes.

    It is a warning where the way of loading has no place for a hash, as with `import`, `importScripts` and a tag
    that a package writes. Your own hosts belong under `first-party` in `.embedlint.yaml`, and vendors that you trust
    under `accepted-vendors`.

    Bad:

    ```html index.html
    <script src="https://cdn.example/chart-4.4.1.js"></script>
    ```

    Good:

    ```html index.html
    <script src="https://cdn.example/chart-4.4.1.js" crossorigin="anonymous"
            integrity="sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="></script>
    ```
    """
    for load, url in unchecked_third_party(model):
        steadiness = stability(url)
        # A hash that is written and ignored is `invalid-integrity`.
        if steadiness.kind is Kind.SELF_UPDATING or load.script.integrity:
            continue
        takes_hash = load.script.loader in (Loader.TAG, Loader.ELEMENT) and not load.script.added_by
        yield Problem(
            load.span,
            f"{address(url)} has no integrity hash, so the browser runs whatever that host sends",
            _advice(load, url, steadiness),
            label=f"its bytes change: {steadiness.reason}" if steadiness.kind is Kind.FLOATING else "",
            related=(Label(load.related_use, "loaded here"),) if load.related_use else (),
            pages=(load.page,),
            severity=None if takes_hash else Severity.WARNING,
        )


def _advice(load: Load, url: Url, steadiness: Stability) -> str:
    if load.script.added_by:
        return f"`{load.script.added_by}` writes this tag; point it at a copy on your own site, or switch that off"
    if load.script.loader is Loader.UNHASHABLE:
        return "this way of loading takes no hash; serve a copy from your own site"
    first = f"{steadiness.remedy}; then " if steadiness.kind is Kind.FLOATING else ""
    if load.script.loader is Loader.IMPORT:
        pinned = "THE FIXED URL" if first else shown(str(url))
        return (
            f"{first}give its hash in the page's import map, or else bundle the module:\n"
            f'"integrity": {{ "{pinned}": "sha384-HASH" }}'
        )
    if steadiness.kind is Kind.UNVERSIONED:
        return (
            f"{steadiness.reason}, so a hash may not last: use a versioned URL and run `embedlint pin`, or serve a "
            f"copy from your own site. If {url.origin.host} is yours, say so in .embedlint.yaml:\n"
            f"first-party: [{url.origin.host}]"
        )
    return (
        f"{first}run `embedlint pin`, or add the file's hash yourself:\n"
        'integrity="sha384-HASH" crossorigin="anonymous"'
    )
