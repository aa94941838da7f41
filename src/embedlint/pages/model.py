"""This module defines sites and pages as the rules see them, the same for a checkout and a capture."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from embedlint.browser.comparison import Difference
from embedlint.browser.window import Window
from embedlint.core.candidates import CandidateOutcome
from embedlint.core.content import Content, Frame, Item, Script, Tool, flatten
from embedlint.core.headers import Doubt, Header, Headers
from embedlint.core.records import record
from embedlint.core.source import Source, Span, Unchecked
from embedlint.core.urls import Origin
from embedlint.hosting.common.interface import Response
from embedlint.pages.violations import Violation
from embedlint.project.settings import Settings

if TYPE_CHECKING:
    from embedlint.hosting.site_wide.addition import Addition, SitePolicy


@record
class Site:
    """A site is one deployment of one site."""

    origin: Origin  # a placeholder when nothing states it
    stack: str = ""  # such as "nginx + Flask"; empty when no header source was found, and for a capture
    headers_known: bool = True  # false when no header source was found
    is_followed: bool = True  # false when its only header sources are presumed
    unrelated_source: str | None = None  # a file that sets a policy, and that was not seen to serve this site
    written: tuple[Header, ...] = ()
    samples: tuple[tuple[str, Response], ...] = ()  # a path and its response, for every route and config branch
    advise: Callable[[str, Response, str], str] | None = None
    key: tuple[str, ...] = ()  # its folder, named origin and outermost config file, which outlast most edits
    folders: tuple[str, ...] = ("",)  # the packages whose pages it serves, its own first
    # Given a Permissions-Policy and the responses that lack it, by path: what makes the whole site send it.
    additions_for: Callable[[SitePolicy, Mapping[str, Response]], list[Addition]] | None = None
    respond: Callable[[str], Response] | None = None  # for any path; a capture has only its samples


@record
class View:
    """A view is a page under one response."""

    response: Response
    window: Window


@record
class Arrival:
    """A router shows a page without loading a document, so the policy of the page loaded first stays in force."""

    start: str  # the route of that first page; one stands for all that get the same policy
    view: View  # of the first page: `view.window.allows(feature)` is what holds after the link too
    link: Span  # the link or call that makes the last step
    router: str  # as people name it: "Next.js", "Turbo"
    remedy: str  # that router's way to load a document, as a clause in the imperative


@record
class Page:
    site: Site
    route: str | None  # None for a template, component or script that no known route reaches
    span: Span  # the start of its own file, or else the route's declaration
    content: Content  # with layouts and includes in place, and scripts' content filled in
    views: tuple[View, ...]  # one, or for an unknown route one per policy that the site can send
    declared_at: Span | None = None  # the route's declaration, where that is in another file
    client_side: bool = False
    is_document: bool = True  # false for a component, partial or script on its own
    sensitive: str | None = None  # "sign-in", "payment", "admin" or "sensitive"
    sensitive_field: Span | None = None  # the password or card field that makes it so
    doubtful: bool = False  # it may be unused, or only a part of a page; with a route, only set for a sensitive one
    captured: bool = False
    arrivals: tuple[Arrival, ...] = ()  # only those that bring another Permissions-Policy than its own
    query: str = ""  # of a captured page
    violations: tuple[Violation, ...] = ()  # that a browser reported, in the page and its frames
    # What its scripts could add, and did not while a browser watched.
    unseen: frozenset[Frame | Script | Tool] = frozenset()

    @property
    def may_be_unused(self) -> bool:
        """Return whether there is no evidence that any server sends this file, without which no header is an error."""
        return self.route is None and self.doubtful

    @property
    def target(self) -> str | None:
        """Return the route, with the query of a captured page."""
        path, mark, hash_route = (self.route or "").partition("#")
        return f"{path}?{self.query}{mark}{hash_route}" if self.query else self.route

    @property
    def address(self) -> str | None:
        """Return the name that findings give the page."""
        return f"{self.site.origin}{self.target}" if self.captured else self.route


@record
class Drift:
    """A drift says how one header of a running site's page differs from the repository's."""

    page: Page
    key: str
    differences: tuple[Difference, ...]  # from the repository's to the site's
    line: Header | None  # that sets it in the repository, or else the first of any header
    sensitive: bool
    presumed: bool


@record
class Presumption:
    """This holds the same project in each way that its presumed headers could turn out."""

    sent: tuple[Model, ...]  # one for each candidate value
    unsent: Model | None  # with only the lines that were followed, where there are any


@record
class Model:
    settings: Settings
    sites: tuple[Site, ...]
    pages: tuple[Page, ...]
    unchecked: tuple[Unchecked, ...]
    sources: tuple[Source, ...]  # the files or responses that were checked
    is_third_party: Callable[[Origin], bool]
    own_origins: tuple[Origin, ...] = ()  # all that the project names as its own
    referred_to: tuple[str, ...] = ()  # files that count as checked, although nothing needed their text
    candidates: tuple[CandidateOutcome, ...] = ()  # of a checkout: all that the baseline scan listed
    header_candidates: Callable[[], Iterable[CandidateOutcome]] = tuple  # no rule needs these, so they are found late
    presumed_elements: tuple[tuple[Span, str], ...] = ()  # where an element or address is presumed, and what is
    presumed: Presumption | None = None  # None when no header is presumed
    drifts: tuple[Drift, ...] = ()  # of a crawl that was compared with its repository

    def is_third_party_frame(self, window: Window) -> bool:
        """Return whether a captured frame is a vendor's, whose headers and code are the vendor's business.

        Its URL decides, since a sandbox takes away its origin.
        """
        return bool(window.element and window.resource and self.is_third_party(window.resource.url.origin))

    def windows(self) -> Iterator[tuple[Page, Window]]:
        """Yield every document of every page's frame tree, under the page's first view."""
        return ((page, window) for page in self.pages for window in page.views[0].window.walk())

    @property
    def written_lines(self) -> list[Header]:
        """Return the header lines of every site, also those that no request gets."""
        return [line for site in self.sites for line in site.written]

    @cached_property
    def sent_headers(self) -> list[Headers]:
        """Return each distinct set of headers with which a site answers its sample paths."""
        return list(dict.fromkeys(response.headers for site in self.sites for _, response in site.samples))

    @property
    def doubts(self) -> list[Doubt]:
        return [doubt for headers in self.sent_headers for doubt in headers.doubts]

    @cached_property
    def items(self) -> dict[Item, list[Page]]:
        """Return every item of every document, once, with the pages that hold it."""
        found: dict[Item, list[Page]] = {}
        for page, window in self.windows():
            for item in flatten(window.content):
                found.setdefault(item, []).append(page)
        return found

    @cached_property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(item for item in self.items if isinstance(item, Tool))
