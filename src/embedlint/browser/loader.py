"""This module loads a page as the browser would: its scripts, its tools, and its frames with theirs."""

from __future__ import annotations

from embedlint.browser.context import Context, blank_context, is_redirect, redirect_target
from embedlint.browser.csp import Csp, header_csp
from embedlint.browser.frame_guards import Sandbox, accepts_ancestors
from embedlint.browser.isolation import joins_embedder, popups_keep_opener, takes_plain_frame
from embedlint.browser.navigation import Destination, navigate
from embedlint.browser.origins import Nameless, Principal, is_opaque, same_origin
from embedlint.browser.permissions import Container, Permissions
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
from embedlint.core.headers import Headers
from embedlint.core.urls import MAX_REDIRECTS, Origin, Url, placeholder_origin
from embedlint.data.features import TOOLS

# Past these, a frame's response counts as unknown.
MAX_FRAME_DEPTH = 12
MAX_DOCUMENTS = 200  # in one page

_UNREAD = Resource(Url(placeholder_origin("unread"), "/"), Headers())


def load(resource: Resource, fetch: Fetch) -> Window:
    for _ in range(MAX_REDIRECTS):
        target = redirect_target(resource) if is_redirect(resource) else None
        if target is None or (response := fetch(target)) is None:
            break
        resource = response
    origin = resource.url.origin
    return _Page(fetch).open(
        Destination(YES, origin, origin, resource.url, resource), None, blank_context(resource.url)
    )


class _Page:
    def __init__(self, fetch: Fetch) -> None:
        self.fetch = fetch
        self.documents = 0
        self.agent_clusters: dict[Principal, FeatureVerdict] = {}  # an origin's first document decides for the rest

    def open(self, destination: Destination, element: Frame | None, embedder: Context) -> Window:
        resource, loads = destination.resource, destination.loads
        self.documents += 1
        is_deep = len(embedder.origins) > MAX_FRAME_DEPTH
        if past_limit := resource is not None and (is_deep or self.documents > MAX_DOCUMENTS):
            resource = None
        own_csp = header_csp(resource.headers, resource.url.origin) if resource else Csp()
        plain = referrer = YES
        if element and not destination.local:
            plain = takes_plain_frame(embedder.coep, element)
            accepts = accepts_ancestors(resource, own_csp, embedder.origins) if resource else YES
            loads = every(loads, accepts, joins_embedder(plain, resource, embedder.origin))
            policy = embedder.referrer_policy.overridden(element.referrerpolicy)
            referrer = policy.sends(same_origin(embedder.origin, destination.origin))
        if loads.holds is False:
            resource = None

        sandbox, src = embedder.sandbox, destination.src
        if element and element.sandbox:
            sandbox = sandbox.tightened(element.sandbox.value, element.sandbox.span)
            # An inherited sandbox does not change what `'src'` stands for, and so no longer matches it.
            src = Sandbox().tightened(element.sandbox.value, element.sandbox.span).origin(src)
        sandbox = sandbox.under(own_csp)
        origin = sandbox.origin(destination.origin)
        if not is_opaque(origin) and isinstance(src, Nameless) and destination.src == destination.origin:
            origin = src  # whatever it turns out to be, it is what the element points to

        container = Container(embedder.permissions, element, src) if element else None
        unsent = Headers() if destination.local else None
        headers = resource.headers if resource else unsent
        permissions = Permissions(origin, headers, container)
        secure = every(embedder.secure, _is_secure(destination, embedder))
        api = every(loads, secure, permissions.allows(TOOLS), self._agent_cluster(origin, headers))

        context = embedder._replace(
            permissions=permissions,
            sandbox=sandbox,
            secure=secure,
            opener=embedder.opener if element else popups_keep_opener(resource or _UNREAD),
            origins=(*embedder.origins, origin),
            urls=(*embedder.urls, *filter(None, [destination.url])),
            has_base=False,
            import_maps=(),
        )
        if not destination.local:
            context = context.under(resource or _UNREAD)
        window = Window(
            url=destination.url,
            origin=origin if isinstance(origin, Origin) else None,
            opaque=is_opaque(origin),
            element=element,
            resource=resource,
            loads=loads,
            granted=permissions.granted,
            allows=permissions.allows,
            embed=lambda frame: _Page(_no_response).embed(frame, settled),
            run=lambda script: load_script(script, settled, _no_response, None),
            principal=origin,
            api=api,
            past_limit=past_limit,
            loads_without_coep=plain,
            referrer=referrer,
            opener=context.opener,
        )
        settled = self._read(window, window.content, context)
        window.registrations[:] = register(window.registrations, api)
        return window

    def embed(self, frame: Frame, embedder: Context) -> Window:
        return self.open(navigate(frame, embedder, self.fetch), frame, embedder)

    def _read(self, window: Window, content: Content, context: Context, via: tuple[ScriptLoad, ...] = ()) -> Context:
        """Load a document's items into its window, and return what they have settled.

        `via` are the scripts that lead to the content. What one of them settles ends with it.
        """
        runs = via[-1].runs if via else context.sandbox.scripting
        # What a script asks for counts also where the CSP stops it, or that one fault would hide the others.
        is_meant_to_run = runs.holds is not False or runs.cause is Cause.CSP
        for item in content:
            if isinstance(item, ResourceUse):  # a page may have thousands, which the rules judge
                continue
            if isinstance(item, Script):
                window.scripts.append(load_with_imports(item, context, self.fetch, via[-1] if via else None))
                self._read(window, item.content, context, (*via, window.scripts[-1]))
            elif isinstance(item, Tool):
                reached = YES if item.api is Api.FORM and not via else runs
                window.registrations.append(Registration(item, reached, tuple(outer.script for outer in via)))
            elif isinstance(item, Frame) and (is_meant_to_run or not via):
                window.children.append(self.embed(item, context))
            elif isinstance(item, Handlers):
                window.handlers.extend(load_handler(script, context) for script in item.scripts)
            elif isinstance(item, Query) and runs.holds is not False:
                window.queries.append(item)
            elif isinstance(item, FeatureUse | PackageUse) and is_meant_to_run:
                window.uses.append(item)
            else:
                context = context.after(item)
        return context

    def _agent_cluster(self, origin: Principal, headers: Headers | None) -> FeatureVerdict:
        lines = headers.get("origin-agent-cluster") if headers else None
        if lines is None:
            return self.agent_clusters.get(origin, YES if headers else UNKNOWN)
        opted_out = len(lines) == 1 and lines[0].value.value.partition(";")[0].strip() == "?0" and not is_opaque(origin)
        reason = "it is sent with `Origin-Agent-Cluster: ?0`"
        verdict = FeatureVerdict(False, Cause.AGENT_CLUSTER, reason, lines[0].value.span) if opted_out else YES
        return self.agent_clusters.setdefault(origin, verdict)


def _no_response(url: Url) -> None:
    return None


def _is_secure(destination: Destination, embedder: Context) -> FeatureVerdict:
    if destination.url:
        origin = destination.url.origin
        return decide(origin.is_secure, Cause.INSECURE, f"{origin} is not a secure context", None)
    if destination.origin == embedder.origin:
        return YES
    return decide(False if destination.local else None, Cause.INSECURE, "a `data:` frame is not a secure context", None)
