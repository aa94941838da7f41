"""This module loads a page as the browser would: its scripts, its tools, and its frames with theirs."""

from __future__ import annotations

from typing import NamedTuple

from embedlint.browser.context import Context, is_redirect, redirect_target
from embedlint.browser.csp import Csp, header_csp
from embedlint.browser.frame_guards import Sandbox, accepts_ancestors
from embedlint.browser.integrity import unpinned_scripts_run
from embedlint.browser.isolation import joins_embedder, popups_keep_opener, setting, takes_plain_frame
from embedlint.browser.navigation import Destination, navigate
from embedlint.browser.origins import Nameless, Principal, is_opaque, same_origin
from embedlint.browser.permissions import Container, Permissions
from embedlint.browser.referrers import header_referrer_policy
from embedlint.browser.registration import register
from embedlint.browser.scripts import load_handler, load_script, load_with_imports
from embedlint.browser.window import (
    UNKNOWN,
    YES,
    Cause,
    FeatureVerdict,
    Fetch,
    Registration,
    Resource,
    ScriptLoad,
    Window,
    decide,
    every,
)
from embedlint.core.content import (
    Api,
    Content,
    FeatureUse,
    Frame,
    Handlers,
    PackageUse,
    Query,
    ResourceUse,
    Script,
    Tool,
)
from embedlint.core.headers import COEP, Headers
from embedlint.core.urls import MAX_REDIRECTS, Origin, Url, placeholder_origin
from embedlint.data.features import TOOLS

# Past these, a frame's response counts as unknown.
MAX_FRAME_DEPTH = 12
MAX_DOCUMENTS = 200  # in one page

_UNREAD = Resource(Url(placeholder_origin("unread"), "/"), Headers())


class _Embedder(NamedTuple):
    """This holds what a document passes down to a frame."""

    context: Context
    permissions: Permissions
    sandbox: Sandbox
    secure: FeatureVerdict
    opener: FeatureVerdict
    origins: tuple[Principal, ...]  # its own and its ancestors'
    urls: tuple[Url, ...]


def load(resource: Resource, fetch: Fetch) -> Window:
    for _ in range(MAX_REDIRECTS):
        target = redirect_target(resource) if is_redirect(resource) else None
        if target is None or (response := fetch(target)) is None:
            break
        resource = response
    origin = resource.url.origin
    return _Page(fetch).open(Destination(YES, origin, origin, resource.url, resource), None, None)


class _Page:
    def __init__(self, fetch: Fetch) -> None:
        self.fetch = fetch
        self.documents = 0
        self.agent_clusters: dict[Principal, FeatureVerdict] = {}  # an origin's first document decides for the rest

    def open(self, destination: Destination, element: Frame | None, embedder: _Embedder | None) -> Window:
        resource, loads = destination.resource, destination.loads
        self.documents += 1
        is_deep = embedder is not None and len(embedder.origins) > MAX_FRAME_DEPTH
        if past_limit := resource is not None and (is_deep or self.documents > MAX_DOCUMENTS):
            resource = None
        own_csp = header_csp(resource.headers, resource.url.origin) if resource else Csp()
        plain = referrer = YES
        if embedder and element and not destination.local:
            outer = embedder.context
            plain = takes_plain_frame(outer.coep, element)
            accepts = accepts_ancestors(resource, own_csp, embedder.origins) if resource else YES
            loads = every(loads, accepts, joins_embedder(plain, resource, outer.origin))
            policy = outer.referrer_policy.overridden(element.referrerpolicy)
            referrer = policy.sends(same_origin(outer.origin, destination.origin))
        if loads.holds is False:
            resource = None

        sandbox = embedder.sandbox if embedder else Sandbox()
        src = destination.src
        if element and element.sandbox:
            sandbox = sandbox.tightened(element.sandbox.value, element.sandbox.span)
            # An inherited sandbox does not change what `'src'` stands for, and so no longer matches it.
            src = Sandbox().tightened(element.sandbox.value, element.sandbox.span).origin(src)
        sandbox = sandbox.under(own_csp)
        origin = sandbox.origin(destination.origin)
        if not is_opaque(origin) and isinstance(src, Nameless) and destination.src == destination.origin:
            origin = src  # whatever it turns out to be, it is what the element points to

        container = Container(embedder.permissions, element, src) if embedder and element else None
        unsent = Headers() if destination.local else None
        headers = resource.headers if resource else unsent
        permissions = Permissions(origin, headers, container)
        secure = every(embedder.secure if embedder else YES, _is_secure(destination, embedder))
        api = every(loads, secure, permissions.allows(TOOLS), self._agent_cluster(origin, headers))

        opener = embedder.opener if embedder else popups_keep_opener(resource or _UNREAD)
        above = (embedder.origins, embedder.urls) if embedder else ((), ())
        urls = (*above[1], *filter(None, [destination.url]))
        context = _context(resource or _UNREAD, origin, own_csp, sandbox, embedder, destination.local)
        this = _Embedder(context, permissions, sandbox, secure, opener, (*above[0], origin), urls)
        body = _Body(self, this)
        body.read(resource.content if resource else ())
        return Window(
            url=destination.url,
            origin=origin if isinstance(origin, Origin) else None,
            opaque=is_opaque(origin),
            element=element,
            resource=resource,
            loads=loads,
            granted=permissions.granted,
            allows=permissions.allows,
            embed=lambda frame: _Page(_no_response).embed(frame, body.document),
            run=lambda script: load_script(script, body.document.context, _no_response, None),
            children=tuple(body.children),
            scripts=tuple(body.scripts),
            registrations=register(body.attempts, api),
            queries=tuple(body.queries),
            principal=origin,
            api=api,
            past_limit=past_limit,
            handlers=tuple(body.handlers),
            uses=tuple(body.uses),
            loads_without_coep=plain,
            referrer=referrer,
            opener=opener,
        )

    def embed(self, frame: Frame, embedder: _Embedder) -> Window:
        return self.open(navigate(frame, embedder.context, self.fetch, embedder.urls), frame, embedder)

    def _agent_cluster(self, origin: Principal, headers: Headers | None) -> FeatureVerdict:
        lines = headers.get("origin-agent-cluster") if headers else None
        if lines is None:
            return self.agent_clusters.get(origin, YES if headers else UNKNOWN)
        opted_out = len(lines) == 1 and lines[0].value.value.partition(";")[0].strip() == "?0" and not is_opaque(origin)
        reason = "it is sent with `Origin-Agent-Cluster: ?0`"
        verdict = FeatureVerdict(False, Cause.AGENT_CLUSTER, reason, lines[0].value.span) if opted_out else YES
        return self.agent_clusters.setdefault(origin, verdict)


class _Body:
    """A body records what a document does, in order."""

    def __init__(self, page: _Page, document: _Embedder) -> None:
        self.page, self.document = page, document
        self.children: list[Window] = []
        self.scripts: list[ScriptLoad] = []
        self.handlers: list[ScriptLoad] = []
        self.attempts: list[Registration] = []
        self.queries: list[Query] = []
        self.uses: list[FeatureUse | PackageUse] = []

    def read(self, content: Content, via: tuple[ScriptLoad, ...] = ()) -> None:
        """Load a document's items.

        `via` are the scripts that lead to the content. What one of them settles ends with it.
        """
        runs = via[-1].runs if via else self.document.sandbox.scripting
        # What a script asks for counts also where the CSP stops it, or that one fault would hide the others.
        is_meant_to_run = runs.holds is not False or runs.cause is Cause.CSP
        for item in content:
            if isinstance(item, ResourceUse):  # a page may have thousands, which the rules judge
                continue
            context = self.document.context
            if isinstance(item, Script):
                self.scripts.append(load_with_imports(item, context, self.page.fetch, via[-1] if via else None))
                outer = self.document
                self.read(item.content, (*via, self.scripts[-1]))
                self.document = outer
            elif isinstance(item, Tool):
                reached = YES if item.api is Api.FORM and not via else runs
                self.attempts.append(Registration(item, reached, tuple(script_load.script for script_load in via)))
            elif isinstance(item, Frame):
                if is_meant_to_run or not via:
                    self.children.append(self.page.embed(item, self.document))
            elif isinstance(item, Handlers):
                self.handlers += (load_handler(script, context) for script in item.scripts)
            elif isinstance(item, Query):
                self.queries += [item] if runs.holds is not False else []
            elif isinstance(item, FeatureUse | PackageUse):
                self.uses += [item] if is_meant_to_run else []
            elif (settled := context.after(item)) is not context:
                self.document = self.document._replace(context=settled)


def _no_response(url: Url) -> None:
    return None


def _is_secure(destination: Destination, embedder: _Embedder | None) -> FeatureVerdict:
    if destination.url:
        origin = destination.url.origin
        return decide(origin.is_secure, Cause.INSECURE, f"{origin} is not a secure context", None)
    if embedder and destination.origin == embedder.context.origin:
        return YES
    return decide(False if destination.local else None, Cause.INSECURE, "a `data:` frame is not a secure context", None)


def _context(
    resource: Resource, origin: Principal, csp: Csp, sandbox: Sandbox, embedder: _Embedder | None, local: bool
) -> Context:
    if embedder and local:
        return embedder.context._replace(origin=origin, scripting=sandbox.scripting, has_base=False, import_maps=())
    url = resource.url
    refuses_http = None if url.origin.is_placeholder else url.origin.scheme == "https"
    return Context(
        origin=origin,
        url=url,
        base=url,
        csp=csp,
        scripting=sandbox.scripting,
        unpinned_scripts=unpinned_scripts_run(resource.headers),
        refuses_http=(embedder and embedder.context.refuses_http) or refuses_http,
        inherits_upgrade=bool(embedder and embedder.context.upgrades),
        coep=setting(resource, COEP),
        referrer_policy=header_referrer_policy(resource.headers),
    )
