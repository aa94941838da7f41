from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.browser.integrity import Hash, parse_hashes, strongest_hashes
from embedlint.browser.window import Cause
from embedlint.core.content import Loader
from embedlint.core.findings import Label, Repair, Severity
from embedlint.core.urls import Url
from embedlint.core.values import Text
from embedlint.pages.model import Model
from embedlint.rules.rule import Problem, rule
from embedlint.rules.scripts.loads import Load, address, loads
from embedlint.rules.scripts.stability import Kind, stability

_DIGEST_LENGTHS = {"sha256": 43, "sha384": 64, "sha512": 86}  # in base64, without padding
_VERSION = r"\d+\.\d+\.\d+"
_REHASH = 'remove it and run `embedlint pin`, or write the real hash yourself:\nintegrity="sha384-HASH"'


@rule("invalid-integrity", Severity.ERROR)
def invalid_integrity(model: Model) -> Iterator[Problem]:
    """A hash that the browser ignores, that lacks `crossorigin`, or that sits on a URL whose bytes will change.

    The browser passes over a hash that it cannot parse (empty, `md5-`, `sha1-`, upper case, no prefix, a
    placeholder) and runs the script unchecked. It refuses a classic cross-origin script that has a hash and no
    `crossorigin`. And a hash on a version range or a self-updating script works only until the next release.

    It is a warning where two hashes in the project contradict each other: one hash on two versions, or two on one URL.

    `--fix --unsafe-fixes` adds `crossorigin`.

    Bad:

    ```html index.html
    <script src="https://cdn.example/chart-4.4.1.js"
            integrity="sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="></script>
    ```

    Good:

    ```html index.html
    <script src="https://cdn.example/chart-4.4.1.js" crossorigin="anonymous"
            integrity="sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="></script>
    ```
    """
    pinned: list[Load] = []
    for load in loads(model):
        integrity = load.script.integrity
        if integrity and load.script.url:
            problem = _malformed(load, integrity) or _without_cors(load, integrity) or _on_changing_url(load, integrity)
            if problem:
                yield problem
            elif integrity.known and load.url and load.url.known and not (load.page.captured or load.script.file):
                pinned.append(load)
    yield from _contradictions(pinned)


def has_impossible_digest(integrity: Text) -> bool:
    """Return whether no file can match, because every hash that counts has the wrong length."""
    hashes = strongest_hashes(integrity.value) if integrity.known else []
    return bool(hashes) and all(len(digest) != _DIGEST_LENGTHS[algorithm] for algorithm, digest in hashes)


def _contradictions(pinned: list[Load]) -> Iterator[Problem]:
    """Which of the two is wrong cannot be determined without the network."""
    by_hash: dict[Hash, tuple[Url, Text]] = {}
    by_url: dict[tuple[Url, str], tuple[Hash, Text]] = {}
    for load in pinned:
        url, integrity = load.url, load.script.integrity
        assert url and integrity
        if len(hashes := parse_hashes(integrity.value)) != 1 or not (version := re.search(_VERSION, url.path)):
            continue
        other_url, first = by_hash.setdefault(hashes[0], (url, integrity))
        other_hash, rival = by_url.setdefault((url, hashes[0].algorithm), (hashes[0], integrity))
        if version[0] not in other_url.path:
            message = f"{address(url)} has the same hash as {address(other_url)}, so one of them will not run"
        elif other_hash != hashes[0]:
            message, first = f"{address(url)} has another hash elsewhere, so in one place it will not run", rival
        else:
            continue
        advice = "remove both hashes and run `embedlint pin`"
        related = (Label(first.span, "the other one"),)
        yield Problem(integrity.span, message, advice, related=related, pages=(load.page,), severity=Severity.WARNING)


def _malformed(load: Load, integrity: Text) -> Problem | None:
    if has_impossible_digest(integrity):
        message = "this hash has the wrong length for its algorithm, so the browser refuses the script"
        label = "hexadecimal, where base64 is needed" if re.search(r"-[0-9a-f]{64,}", integrity.value) else ""
    elif load.views[0].pinned is False:
        # A build fills in an empty value on the site's own file, or leaves it empty on purpose.
        if not integrity.value.strip() and not (load.url and load.url.origin != load.window.origin):
            return None
        message = "the browser ignores this `integrity` value and runs the script unchecked"
        label = _flaw(integrity.value.strip())
    else:
        return None
    return Problem(integrity.span, message, _REHASH, label, pages=(load.page,))


def _flaw(value: str) -> str:
    if not value:
        return "empty"
    if parse_hashes(value[:6].lower() + value[6:]):
        return "the algorithm must be in lower case"
    if re.match(r"sha(?:256|384|512)-", value):
        return "not a base64 digest"
    return "it must start with sha256-, sha384- or sha512-"


def _without_cors(load: Load, integrity: Text) -> Problem | None:
    if not any(view.runs.cause is Cause.NO_CROSSORIGIN for view in load.views):
        return None
    return Problem(
        integrity.span,
        "this cross-origin script has a hash and no `crossorigin`, so the browser refuses to run it",
        'add this beside the hash:\ncrossorigin="anonymous"'
        if load.script.loader is Loader.TAG
        else 'set `crossOrigin` to "anonymous" beside the hash',
        pages=(load.page,),
        fix=_add_crossorigin(load, integrity),
    )


def _add_crossorigin(load: Load, integrity: Text) -> Repair | None:
    """Add `crossorigin` to a tag. The repair is unsafe, because a script that was refused starts to run."""
    tag, value = load.script.span, integrity.span
    if not tag.text.startswith("<") or value.source is not tag.source or not tag.start < value.start < tag.end:
        return None
    opening = re.search(r"""(?i)\sintegrity\s*=\s*(["']?)$""", tag.source.text[tag.start : value.start])
    if not opening:
        return None
    quote, end = opening[1], value.end + len(opening[1])
    name = "crossOrigin" if tag.path.endswith((".jsx", ".tsx", ".js")) else "crossorigin"
    return Repair(tag.source.span(end, end), f" {name}={quote}anonymous{quote}")


def _on_changing_url(load: Load, integrity: Text) -> Problem | None:
    if not load.url or not load.views[0].pinned or load.views[0].runs.cause is Cause.STALE_HASH:
        return None
    steadiness = stability(load.url)
    if load.url.origin == load.window.origin or steadiness.kind not in (Kind.FLOATING, Kind.SELF_UPDATING):
        return None
    return Problem(
        integrity.span,
        f"the browser will refuse this script as soon as it changes, and {steadiness.reason}",
        f"{steadiness.remedy}; then renew the hash"
        if steadiness.remedy
        else "remove `integrity`, and confine the script with a frame or CSP instead",
        pages=(load.page,),
    )
