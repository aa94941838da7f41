"""This module models what a document has settled when its parser meets an element, and the checks on a request."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from embedlint.browser.csp import Csp, header_csp, meta_csp
from embedlint.browser.frame_guards import Sandbox
from embedlint.browser.integrity import unpinned_scripts_run
from embedlint.browser.isolation import Setting, setting
from embedlint.browser.origins import Principal
from embedlint.browser.permissions import Permissions
from embedlint.browser.referrers import ReferrerPolicy, header_referrer_policy
from embedlint.browser.window import UNKNOWN, YES, Cause, FeatureVerdict, Fetch, Resource, decide, every
from embedlint.core.content import Base, ImportMap, Item, Meta, flatten
from embedlint.core.headers import COEP, CSP
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Span
from embedlint.core.urls import MAX_REDIRECTS, REDIRECTS, Origin, Url, parse_url
from embedlint.core.values import HOLE


class Context(NamedTuple):
    """A context holds what binds a document's next element, and so what the document passes down to a frame."""

    permissions: Permissions
    url: Url  # for a srcdoc or blank frame, its embedder's
    base: Url | None  # None when `<base>` is not known
    csp: Csp = Csp()
    sandbox: Sandbox = Sandbox()
    secure: FeatureVerdict = YES
    opener: FeatureVerdict = YES
    origins: tuple[Principal, ...] = ()  # its ancestors' and its own
    urls: tuple[Url, ...] = ()  # likewise
    unpinned_scripts: FeatureVerdict = YES  # no under `Integrity-Policy`
    refuses_http: bool | None = False  # whether an `http:` request is mixed content
    inherits_upgrade: bool = False
    has_base: bool = False
    import_maps: tuple[ImportMap, ...] = ()
    coep: Setting = Setting()
    referrer_policy: ReferrerPolicy = ReferrerPolicy()

    @property
    def origin(self) -> Principal:
        return self.permissions.origin

    @property
    def upgrades(self) -> bool:
        return self.inherits_upgrade or bool(self.csp.named("upgrade-insecure-requests"))

    def under(self, response: Resource) -> Context:
        """Return the context of a document that comes with headers of its own."""
        url = response.url
        refuses_http = None if url.origin.is_placeholder else url.origin.scheme == "https"
        return self._replace(
            url=url,
            base=url,
            csp=header_csp(response.headers, url.origin),
            unpinned_scripts=unpinned_scripts_run(response.headers),
            refuses_http=self.refuses_http or refuses_http,
            inherits_upgrade=self.upgrades,
            coep=setting(response, COEP),
            referrer_policy=header_referrer_policy(response.headers),
        )

    def after(self, item: Item) -> Context:
        """These elements count only for what follows them."""
        if isinstance(item, Meta) and item.name == CSP and item.in_head:
            return self._replace(csp=self.csp.plus(meta_csp(item.value, self.url.origin)))
        if isinstance(item, Meta) and item.name == "referrer":
            return self._replace(referrer_policy=self.referrer_policy.overridden(item.value))
        if isinstance(item, ImportMap) and not self._refuses(item):
            return self._replace(import_maps=(*self.import_maps, item))
        if isinstance(item, Base) and not self.has_base:
            base = parse_url(item.href.value, self.base)
            permitted = self.csp.check("base-uri", lambda directive: directive.lists(base), "").holds
            refused = permitted is False or (base is None and item.href.known)
            return self._replace(base=self.base if refused else base, has_base=True)
        return self

    def _refuses(self, import_map: ImportMap) -> bool:
        code = import_map.code.text if import_map.code else HOLE
        verdict = self.csp.check(
            "script-src-elem", lambda directive: directive.allows_inline(code, import_map.nonce, import_map.digests), ""
        )
        return verdict.holds is False


def blank_context(url: Url) -> Context:
    """Return the context of a new tab, in which no policy holds yet."""
    return Context(Permissions(url.origin, None), url, url)


@kept_on_owner
def document_context(document: Resource) -> Context:
    """Return the policies of a document's headers and of all its `<meta>` elements, also those that scripts add."""
    elements = (item for item in flatten(document.content) if isinstance(item, Meta))
    return reduce(Context.after, elements, blank_context(document.url).under(document))


class DocumentArrival(NamedTuple):
    verdict: FeatureVerdict
    hops: tuple[tuple[Url, Resource | None], ...]  # each URL that was asked for, with its response where known


def request(
    url: Url, context: Context, fetch: Fetch, policy: Callable[[Url, bool], FeatureVerdict], element: Span
) -> DocumentArrival:
    """Request a URL and follow its redirects.

    `policy` is the CSP check, given each URL and whether a redirect led to it.
    """
    verdict = YES
    hops: list[tuple[Url, Resource | None]] = []
    while len(hops) <= MAX_REDIRECTS:
        if context.upgrades:
            url = _upgraded(url)
        verdict = every(verdict, policy(url, bool(hops)), _mixed_content(url, context, element))
        response = fetch(url) if verdict.holds is not False else None
        hops.append((url, response))
        if response is None or not is_redirect(response):
            return DocumentArrival(verdict, tuple(hops))
        if (target := redirect_target(response)) is None:
            return DocumentArrival(every(verdict, UNKNOWN), (*hops[:-1], (url, None)))
        url = target
    return DocumentArrival(FeatureVerdict(False, Cause.MISSING, "it redirects without end", element), ((url, None),))


def is_redirect(response: Resource) -> bool:
    return response.status in REDIRECTS and response.headers.get("location") != ()


def redirect_target(response: Resource) -> Url | None:
    lines = [line for line in response.headers.lines if line.key == "location"]
    return parse_url(lines[0].value.value, response.url) if lines else None


def _upgraded(url: Url) -> Url:
    origin = url.origin
    if origin.is_secure:
        return url
    return Url(Origin("https", origin.host, 443 if origin.port == 80 else origin.port), url.path, url.query)


def _mixed_content(url: Url, context: Context, element: Span) -> FeatureVerdict:
    if url.origin.is_secure or context.refuses_http is False:
        return YES
    sure = context.refuses_http and context.csp.complete  # a policy that is not known might upgrade the request
    return decide(False if sure else None, Cause.MIXED_CONTENT, "an https page may not load from http", element)
