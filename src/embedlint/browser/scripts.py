"""This module determines whether a script runs, and whether the browser checks its bytes."""

from __future__ import annotations

import re
from dataclasses import replace

from embedlint.browser.context import Context, DocumentArrival, request
from embedlint.browser.csp import CspDirective, subject_of
from embedlint.browser.integrity import is_pinned, matches_digests
from embedlint.browser.isolation import is_shared_with
from embedlint.browser.origins import Principal, describe, is_opaque, same_origin
from embedlint.browser.window import (
    UNKNOWN,
    YES,
    Cause,
    FeatureVerdict,
    Fetch,
    Resource,
    ScriptLoad,
    decide,
    every,
    some,
)
from embedlint.core.content import Loader, Script
from embedlint.core.urls import Origin, Url, parse_url
from embedlint.core.values import HOLE, Text

_JAVASCRIPT_TYPE = r"(?:text|application)/(?:x-)?(?:java|ecma)script|text/(?:javascript1\.[0-5]|jscript|livescript)"
_NEVER_SCRIPT_TYPE = r"(?:image|audio|video)/.*|text/csv"


def load_with_imports(script: Script, context: Context, fetch: Fetch, importer: ScriptLoad | None) -> ScriptLoad:
    """No module of a graph runs unless every static import loads."""
    if importer and importer.runs.cause is Cause.FAILED_IMPORT:
        own = load_script(script, context, fetch, replace(importer, runs=YES))
        return replace(own, runs=every(own.runs, importer.runs))
    loaded = load_script(script, context, fetch, importer)
    if script.module and script.loader is not Loader.IMPORT and (failed := _failed_import(loaded, context, fetch)):
        return replace(loaded, runs=FeatureVerdict(False, Cause.FAILED_IMPORT, "one of its imports fails", failed.span))
    return loaded


def _failed_import(module: ScriptLoad, context: Context, fetch: Fetch) -> Script | None:
    for item in module.script.content if module.runs.holds is not False else ():
        if isinstance(item, Script) and item.loader is Loader.IMPORT and not item.deferred:
            loaded = load_script(item, context, fetch, module)
            if failed := item if loaded.runs.holds is False else _failed_import(loaded, context, fetch):
                return failed
    return None


def load_script(script: Script, context: Context, fetch: Fetch, importer: ScriptLoad | None) -> ScriptLoad:
    """`importer` is the script whose code asks for this one."""
    reached = importer.runs if importer else context.sandbox.scripting
    if script.url is None:
        return ScriptLoad(script, None, every(reached, _inline(script, context)), False)
    url = _resolve(script, script.url, context, importer)
    integrity = script.integrity or _mapped_integrity(script, url, context)
    pinned = is_pinned(integrity)

    def policy(target: Url | None, redirected: bool) -> FeatureVerdict:
        if script.loader is Loader.UNHASHABLE:
            return UNKNOWN if context.csp.policies else YES  # a worker has a policy of its own
        return context.csp.check(
            "script-src-elem",
            lambda directive: _allows(directive, script, target, redirected, integrity, importer),
            subject_of(target),
        )

    if url is None:
        return ScriptLoad(script, None, every(reached, UNKNOWN if context.csp.policies else YES), pinned)
    arrival = request(url, context, fetch, policy, script.span)
    demanded = _integrity_policy(script, pinned, context)
    runs = every(reached, arrival.verdict, demanded, _response(script, integrity, arrival, context))
    return ScriptLoad(script, url, runs, pinned)


def load_handler(handler: Script, context: Context) -> ScriptLoad:
    code = handler.code.text if handler.code else HOLE
    allowed = context.csp.check(
        "script-src-attr",
        lambda directive: directive.allows_inline(code, None, handler.digests, is_handler=True),
        "inline handlers",
    )
    return ScriptLoad(handler, None, every(context.sandbox.scripting, allowed), False)


def _is_module(script: Script) -> bool:
    return script.module or script.loader is Loader.IMPORT


def _uses_cors(script: Script) -> bool | None:
    if _is_module(script):
        return True
    return script.crossorigin is not None and (None if script.crossorigin.value == HOLE else True)


def _inline(script: Script, context: Context) -> FeatureVerdict:
    if not context.csp.policies:
        return YES
    code = script.code.text if script.code else HOLE

    def test(directive: CspDirective) -> bool | None:
        if script.loader is not Loader.TAG:  # a framework may add the nonce, or move the code to a file
            return (
                directive.allows_inline(code, script.nonce, script.digests) or directive.has("'strict-dynamic'") or None
            )
        return directive.allows_inline(code, script.nonce, script.digests)

    return context.csp.check("script-src-elem", test, "this inline script")


def _allows(
    directive: CspDirective,
    script: Script,
    url: Url | None,
    redirected: bool,
    integrity: Text | None,
    importer: ScriptLoad | None,
) -> bool | None:
    """https://www.w3.org/TR/CSP3/#script-pre-request"""
    nonce = directive.has_nonce(script.nonce)
    if script.loader is not Loader.TAG and not nonce and any(HOLE in own for own in directive.nonces):
        nonce = None  # frameworks that make a nonce for each response also put it on their own elements
    if script.loader is Loader.IMPORT and directive.nonces:
        nonce = _inherited_nonce(directive, importer)
    if directive.has("'strict-dynamic'"):
        listed: bool | None = script.loader is not Loader.TAG
    else:
        listed = directive.lists(url, redirected)
    return some((nonce, directive.has_every_hash(integrity), listed))


def _inherited_nonce(directive: CspDirective, importer: ScriptLoad | None) -> bool | None:
    """An import is fetched with the nonce of the element at the head of its chain."""
    if importer is None or importer.script.loader is Loader.IMPORT:
        return None
    return directive.has_nonce(importer.script.nonce)


def _resolve(script: Script, written: Text, context: Context, importer: ScriptLoad | None) -> Url | None:
    """https://html.spec.whatwg.org/multipage/webappapis.html#resolve-a-module-specifier"""
    if script.loader is not Loader.IMPORT:
        return parse_url(written.value, context.base) if written.value.strip() else None
    base = importer.url if importer and importer.script.url else context.base
    url = _url_like(written.value, base)
    specifier = str(url) if url else written.value
    entries: dict[str, Text] = {}
    for import_map in context.import_maps:
        for key, target in import_map.imports.items():
            entries.setdefault(str(_url_like(key, context.base) or key), target)
    fitting = [key for key in entries if key == specifier or (key.endswith("/") and specifier.startswith(key))]
    if not fitting:
        return url
    key = max(fitting, key=len)
    return _url_like(entries[key].value + specifier[len(key) :], context.base)


def _url_like(specifier: str, base: Url | None) -> Url | None:
    return parse_url(specifier, base if specifier.startswith(("/", "./", "../")) else None)


def _mapped_integrity(script: Script, url: Url | None, context: Context) -> Text | None:
    if url is None or not _is_module(script):
        return None
    entries = (entry for import_map in context.import_maps for entry in import_map.integrity.items())
    return next((integrity for key, integrity in entries if _url_like(key, context.base) == url), None)


def _integrity_policy(script: Script, pinned: bool | None, context: Context) -> FeatureVerdict:
    needs = (pinned, _uses_cors(script))
    if context.unpinned_scripts.holds or all(needs):
        return YES
    return context.unpinned_scripts if False in needs else UNKNOWN


def _response(script: Script, integrity: Text | None, arrival: DocumentArrival, context: Context) -> FeatureVerdict:
    """What is not known of the response is not held against the script."""
    cors, response, origin = _uses_cors(script), arrival.hops[-1][1], context.origin
    verdicts = []
    asker: Principal | None = origin
    crossed = False
    for index, (url, hop) in enumerate(arrival.hops):
        if crossed and url.origin != arrival.hops[index - 1][0].origin:
            asker = None  # a redirect between other origins makes the request's origin `null`
        crossed = crossed or same_origin(origin, url.origin) is False
        if crossed and cors and hop:
            verdicts.append(_shared(hop, asker, script))
    if crossed and integrity and (pinned := is_pinned(integrity)) is not False and not cors:
        reason = "a hash on a cross-origin script needs `crossorigin`"
        holds = False if pinned and cors is False else None
        verdicts.append(decide(holds, Cause.NO_CROSSORIGIN, reason, integrity.span))
    if response and not 200 <= response.status < 300 and response.status != 304:
        return FeatureVerdict(False, Cause.MISSING, f"the server answers {response.status}", script.span)
    if response:
        verdicts.append(_media_type(response, script))
    if response and cors is False:
        demand = context.coep.span if context.coep.word == "require-corp" else None
        verdicts.append(is_shared_with(response, origin, demand))
    if response and integrity and response.digests:
        reason = "its bytes do not match the hash"
        verdicts.append(decide(matches_digests(integrity, response.digests), Cause.STALE_HASH, reason, integrity.span))
    return every(*verdicts)


def _value(response: Resource, name: str) -> str:
    lines = response.headers.get(name)
    return HOLE if lines is None else ", ".join(line.value.value.strip() for line in lines)


def _shared(response: Resource, asker: Principal | None, script: Script) -> FeatureVerdict:
    """https://fetch.spec.whatwg.org/#cors-check"""
    allowed = _value(response, "access-control-allow-origin")
    credentials = script.crossorigin is not None and script.crossorigin.value.lower() == "use-credentials"
    holds: bool | None
    if allowed == "*":
        holds = not credentials
    elif asker is None or is_opaque(asker):
        holds = allowed == "null"
    elif isinstance(asker, Origin) and not asker.is_placeholder:
        holds = allowed == str(asker)
    else:
        holds = None if allowed else False
    if holds and credentials:
        holds = _value(response, "access-control-allow-credentials") == "true"
    # A response that varies by origin may have been recorded for another page.
    if not holds and (HOLE in allowed or "origin" in _value(response, "vary").lower()):
        return UNKNOWN
    reason = f"its server's `Access-Control-Allow-Origin` does not admit {describe(asker) if asker else 'a redirect'}"
    return decide(holds, Cause.NO_CORS, reason, script.span)


def _media_type(response: Resource, script: Script) -> FeatureVerdict:
    media_type = _value(response, "content-type").partition(";")[0].strip().lower()
    if not media_type or HOLE in media_type or re.fullmatch(_JAVASCRIPT_TYPE, media_type):
        return YES
    if script.loader is Loader.IMPORT and media_type.endswith(("json", "css", "wasm")):
        return UNKNOWN  # right for an import with attributes
    strict = _is_module(script) or _value(response, "x-content-type-options").lower().startswith("nosniff")
    runs = not strict and not re.fullmatch(_NEVER_SCRIPT_TYPE, media_type)
    return decide(runs, Cause.MEDIA_TYPE, f"it is sent as {media_type}", script.span)
