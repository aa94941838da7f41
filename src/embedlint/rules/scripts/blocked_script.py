from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.browser.integrity import matches_bytes, parse_hashes
from embedlint.browser.window import Cause, FeatureVerdict, Window
from embedlint.core.content import Loader, ResourceKind
from embedlint.core.digests import written_hash
from embedlint.core.findings import Label, Severity
from embedlint.data.vendors import compromised_host
from embedlint.pages.model import Model
from embedlint.rules.agreement import own_windows
from embedlint.rules.csp_advice import widened
from embedlint.rules.repairs import new_value
from embedlint.rules.resource_refusals import is_in_bundled_page, refused_resources
from embedlint.rules.rule import Problem, rule
from embedlint.rules.scripts.invalid_integrity import has_impossible_digest
from embedlint.rules.scripts.loads import Load, address, loads
from embedlint.rules.vendor_code import VendorCode, code_of_script

_ADDS_NONCES = r"""setAttribute\(\s*["']nonce|(?:replace\w*|sub_filter|g?sub)\W{1,6}<script\b.*nonce"""
_ADVICE = {
    Cause.INTEGRITY_POLICY: 'give it a hash and CORS:\nintegrity="sha384-HASH" crossorigin="anonymous"',
    Cause.STALE_HASH: "find out why the file changed; if you trust it, remove the hash and run `embedlint pin`",
    Cause.NO_CORS: "serve a copy from your own site, or have its host send:\nAccess-Control-Allow-Origin: *",
    Cause.RESOURCE_POLICY: 'ask for it with CORS, if its host allows that:\ncrossorigin="anonymous"',
    Cause.MIXED_CONTENT: "load it over https",
    Cause.MEDIA_TYPE: "check that the URL is right, and have its server send:\nContent-Type: text/javascript",
}


@rule("blocked-script", Severity.ERROR)
def blocked_script(model: Model) -> Iterator[Problem]:
    """A script that the browser will not run.

    The cause is the page's CSP or `Integrity-Policy`, or `http:` on a secure page. On a crawled site it can also be
    a hash that no longer matches, missing CORS, a resource policy or a wrong media type. Whatever the script does,
    registering tools included, fails with only a line in the console.

    It is a warning for a script under a template condition, which may be meant for development only. So it is for a
    script that a package or a vendor's loader adds, for a handler such as `onclick`, for code that needs `eval`
    or WebAssembly, and for a hash that no longer matches a file in the repository.

    Bad:

    ```nginx nginx.conf
    server { root /srv/public; add_header Content-Security-Policy "script-src 'self'"; }
    ```
    ```html public/index.html
    <script src="https://js.stripe.com/v3/"></script>
    ```

    Good:

    ```nginx nginx.conf
    server { root /srv/public; add_header Content-Security-Policy "script-src 'self' https://js.stripe.com"; }
    ```
    ```html public/index.html
    <script src="https://js.stripe.com/v3/"></script>
    ```
    """
    every_load = list(loads(model))
    # A page can import a loader and never call it, so one that works on another page of its site is left alone.
    working = {
        (load.page.site, load.span) for load in every_load if not load.blocked and load.script.loader is not Loader.TAG
    }
    for load in every_load:
        verdict = load.views[0].runs
        if not load.blocked:
            yield from (*_stale_hash(load), *_loaded_by_vendor(load))
        if not load.blocked or (verdict.cause is not Cause.CSP and verdict.cause not in _ADVICE):
            continue
        if load.script.conditional and (load.page.site, load.span) in working:
            continue
        if not _has_other_report(load, verdict) and not _gets_nonce_on_the_way(load, verdict):
            subject = address(load.url) if load.url else "this inline script"
            elsewhere = verdict.span and verdict.span not in (load.span, load.script.span)
            may_not_run = load.page.may_be_unused or (load.script.conditional and not load.page.captured)
            yield Problem(
                load.span,
                f"the browser will not run {subject}, because {verdict.reason.replace(subject, 'it')}",
                _ADVICE.get(verdict.cause) or _csp_advice(load, verdict),
                f"loaded by {load.script.added_by}" if load.script.added_by else "",
                related=(Label(verdict.span, "this stops it"),) if verdict.span and elsewhere else (),
                pages=(load.page,),
                severity=Severity.WARNING if may_not_run else None,
                refutes_policy=load.url.origin == load.window.origin if load.url else not is_in_bundled_page(load.span),
                cause=(load.url, verdict.span) if load.script.added_by else None,
            )
    yield from _handlers(model)
    yield from refused_resources(model, [ResourceKind.COMPILED_CODE, ResourceKind.SCRIPT])


def _has_other_report(load: Load, verdict: FeatureVerdict) -> bool:
    integrity = load.script.integrity
    return bool(
        (load.importer and load.importer.runs.cause not in (None, Cause.FAILED_IMPORT))
        or (load.url and (compromised_host(load.url) or (load.url.origin.is_loopback and not load.page.captured)))
        or (verdict.cause is Cause.STALE_HASH and integrity and has_impossible_digest(integrity))
    )


def _gets_nonce_on_the_way(load: Load, verdict: FeatureVerdict) -> bool:
    """Return whether the code that writes a policy with a nonce also rewrites the page to put it on each script."""
    has_nonce = any(source.startswith("'nonce-") for source in verdict.entry)
    is_rewritten = has_nonce and verdict.span and re.search(_ADDS_NONCES, verdict.span.source.text)
    return bool(is_rewritten) and not load.page.captured and load.script.loader is Loader.TAG


def _csp_advice(load: Load, verdict: FeatureVerdict) -> str:
    if "'strict-dynamic'" in verdict.entry:
        return "give the element the policy's `nonce`; beside 'strict-dynamic', listed hosts do not count"
    if load.url is None:
        return "move the code to a file, or give the element a `nonce` that the policy lists"
    sources = ["'self'" if load.url.origin == load.window.origin else str(load.url.origin)]
    directives = _directives(verdict, sources, code_of_script(load.views[0]), load.window)
    return f"remove the script, or write in that policy:\n{directives}"


def _directives(refusal: FeatureVerdict, sources: list[str], code: VendorCode | None, window: Window) -> str:
    """Return the directives to add, with all that a vendor's script goes on to load, so that one edit is enough."""
    further = [str(load.url.origin) for load in code.refused_scripts(window) if load.url] if code else []
    wanted = [widened(refusal, "script-src", sources + further)]
    if code and (frame := code.refused_frame(window)):
        wanted.append(widened(frame, "frame-src", [str(code.frame_urls[0].origin)]))
    return "; ".join(wanted)


def _loaded_by_vendor(load: Load) -> Iterator[Problem]:
    code = code_of_script(load.views[0])
    if code and len(load.views) == 1:
        for further in code.refused_scripts(load.window):
            assert further.url and further.runs.span
            yield Problem(
                load.span,
                f"the browser will not run the rest of {code.vendor.name}, because {further.runs.reason}",
                f"in that policy, write:\n{_directives(further.runs, [], code, load.window)}",
                related=(Label(further.runs.span, "this stops it"),),
                pages=(load.page,),
                severity=Severity.WARNING,
                cause=(code.vendor.name, further.runs.span.identity),
            )


def _handlers(model: Model) -> Iterator[Problem]:
    for page, windows in own_windows(model):
        for views in zip(*(window.handlers for window in windows), strict=False):
            verdict = views[0].runs
            if verdict.span and all(view.runs.cause is Cause.CSP for view in views):
                yield Problem(
                    views[0].script.span,
                    f"the browser will not run this handler, because {verdict.reason}",
                    "attach it with `addEventListener` in a script file. A nonce cannot allow a handler",
                    related=(Label(verdict.span, "this stops it"),),
                    pages=(page,),
                    severity=Severity.WARNING,
                    refutes_policy=True,
                    cause=verdict.span.identity,
                )


def _stale_hash(load: Load) -> Iterator[Problem]:
    """Git may give a checkout other line ends than the server's copy, so a hash of any of them passes."""
    file, integrity = load.script.file, load.script.integrity
    if not (file and integrity and integrity.known and load.views[0].pinned) or has_impossible_digest(integrity):
        return
    unix = file.text.replace("\r\n", "\n").replace("\r", "\n")
    texts = [mark + text for text in (file.text, unix, unix.replace("\n", "\r\n")) for mark in ("", "\ufeff")]
    if not any(matches_bytes(integrity, text.encode(errors="surrogateescape")) for text in texts):
        current = written_hash(unix.encode(errors="surrogateescape"), max(parse_hashes(integrity.value)).algorithm)
        yield Problem(
            integrity.span,
            f"this is not the hash of {file.path}, so the browser will not run the file as it is",
            f'if you trust the change to the file, write:\nintegrity="{current}"',
            pages=(load.page,),
            severity=Severity.WARNING,
            fix=new_value(integrity, current, safe=False),
        )
