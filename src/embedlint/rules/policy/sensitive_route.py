from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from embedlint.browser.allowlists import header_policy, joined
from embedlint.browser.dictionary import parse_dictionary
from embedlint.core.content import Frame, Query, Tool
from embedlint.core.findings import Label, Severity
from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.memo import kept_on_owner
from embedlint.core.routes import in_every_locale
from embedlint.core.source import Span
from embedlint.core.values import shown
from embedlint.data.features import TOOLS
from embedlint.hosting.common.interface import Response
from embedlint.pages.model import Model, Page, Site
from embedlint.pages.sensitivity import kind_of_route, route_suggested_by
from embedlint.rules.policy.site_plan import Plan, intended_value, may_share_headers, plan_for, without_tools
from embedlint.rules.rule import Problem, rule

_STATE_THE_HEADERS = (
    "if something outside the repository switches it off, state that under `sites: headers` in .embedlint.yaml."
)


@rule("sensitive-route", Severity.ERROR)
def sensitive_route(model: Model) -> Iterator[Problem]:
    """A sign-in, payment or admin page on which `tools` is still on.

    Any script on a page can register tools, or wrap `registerTool` and read every call, and an agent acts with the
    visitor's session. `tools=()` takes the API from the page and all its frames. A page is sensitive by the words of
    its route, by a password or card field, or by configuration.

    Where a site has no tools, all its pages are one finding, and the advice is one header for the whole site. An ignore
    comment or a baseline still hides them page by page.

    It is a warning, once per site, when nothing was found that sets headers. It is also a warning for a client-side
    route, which keeps the header of whichever page was loaded first, for a closed page that a router's link reaches
    from an open one, for a template that none of an application's routes was seen to use, and for a PHP file that
    may be only a part of a page.

    Bad:

    ```nginx nginx.conf
    server { root /srv/public; add_header Permissions-Policy "tools=(self)"; }
    ```
    ```html public/login.html
    <form method="post"><input type="password" name="password"></form>
    ```

    Good:

    ```nginx nginx.conf
    server {
        root /srv/public;
        add_header Permissions-Policy "tools=(self)";
        location = /login.html { add_header Permissions-Policy "tools=()"; }
    }
    ```
    ```html public/login.html
    <form method="post"><input type="password" name="password"></form>
    ```
    """
    groups: dict[Hashable, list[Page]] = {}
    for page in model.pages:
        if page.sensitive and all(view.window.allows(TOOLS).holds for view in page.views):
            cause = (_subject_key(page), page.client_side, _values(page)) if page.site.headers_known else None
            groups.setdefault((page.site, cause), []).append(page)
    for pages in groups.values():
        pages.sort(key=_plainest_first)
        site = pages[0].site
        yield _with_site_wide_advice(
            _open_pages(pages) if site.headers_known else _no_header_source(pages), site, model
        )
    for page in model.pages:
        if page.sensitive and page.views[0].window.allows(TOOLS).holds is False:
            yield from (_with_site_wide_advice(problem, page.site, model) for problem in _reached_from_open_page(page))


def sensitive_sections(pages: Sequence[Page]) -> tuple[str, ...]:
    """Return the plain paths at and below which all of a site's pages are sensitive, and are documents of their own."""
    found = {
        (_section(page) or "").partition("/:")[0].rstrip("/")
        for page in pages
        if page.sensitive and not page.client_side
    }
    others = [f"{page.route}/" for page in pages if page.route and not page.sensitive]
    plain = [section for section in sorted(found) if re.fullmatch(r"(?:/[\w.-]+)+", section, re.ASCII)]
    return tuple(section for section in plain if not any(route.startswith(f"{section}/") for route in others))


def _reached_from_open_page(page: Page) -> Iterator[Problem]:
    for arrival in [arrival for arrival in page.arrivals if arrival.view.window.allows(TOOLS).holds][:1]:
        yield Problem(
            _place(page),
            f"`tools` stays on for {_section(page)} when {arrival.router} leads there, as no new document is loaded",
            f"{arrival.remedy}, so that the page gets its own header",
            _label(page),
            (
                Label(arrival.link, f"keeps the header of {arrival.start}"),
                *_why_open(arrival.view.response),
            ),
            [page],
            Severity.WARNING,
            cause=(arrival.router, _section(page)),
        )


def _plainest_first(page: Page) -> tuple[object, ...]:
    route = page.route or ""
    is_named = _noun(page).endswith("page")
    return page.route is None, len(route), route, not is_named, page.sensitive_field is None, page.span.path


def _subject_key(page: Page) -> str | None:
    """A capture has no routes to say that `/en/login` and `/de/login`, or all pages of a layout, are one thing."""
    section = _section(page)
    if not (page.captured and section):
        return section
    if kind_of_route(section):
        return section.rpartition("/")[2]
    return page.sensitive_field.text if page.sensitive_field else page.sensitive


def _section(page: Page) -> str | None:
    """Return the shortest part of a route that is sensitive in itself, as `/admin` is for `/admin/users`."""
    segments = (page.route or "").split("/")
    prefixes = ("/".join(segments[:count]) for count in range(2, len(segments) + 1))
    return next(filter(kind_of_route, prefixes), page.route)


def _values(page: Page) -> str:
    return joined(page.views[0].response.headers.get(PERMISSIONS_POLICY) or ())


def _place(page: Page) -> Span:
    field = page.sensitive_field
    return field if field and field.path == page.span.path else page.span


def _noun(page: Page) -> str:
    """Name a sensitive page's kind. A settings page with a password field is no sign-in page."""
    if page.sensitive_field and not kind_of_route(page.route or route_suggested_by(page.span.path) or ""):
        return "page with card fields" if page.sensitive == "payment" else "page with a password field"
    return f"{page.sensitive} page"


def _label(page: Page) -> str:
    return "" if _place(page) == page.span else "a field for a password or card details"


def _others(pages: Sequence[Page]) -> Iterator[Label]:
    return (Label(_place(page), f"also {page.route or 'this page'}") for page in pages[1:])


def _no_header_source(pages: Sequence[Page]) -> Problem:
    page = pages[0]
    return Problem(
        _place(page),
        f"nothing was found that sets this site's policy, so `tools` may be on for its {_noun(page)}",
        f"{_STATE_THE_HEADERS} Otherwise switch it off on each such page:\n{_lines_to_paste(page, page.route)}",
        _label(page),
        tuple(_others(pages)),
        pages,
        Severity.WARNING,
    )


def _open_pages(pages: Sequence[Page]) -> Problem:
    page = pages[0]
    site, response = page.site, page.views[0].response
    route, noun = page.route, _noun(page)
    subject = f"the {noun} {route}" if noun.endswith("page") else f"{route}, a {noun}"
    if route is None:
        subject = f"every route that could serve this {noun}"
    elif len(set(map(_section, pages))) > 1:
        subject = f"{subject}, and for others like it"
    elif len({page.route for page in pages}) > 1:
        section = _section(page)
        route, subject = f"{section}/:path*", f"the {page.sensitive} pages under {section}"
    message = f"{site.stack or 'the server'} leaves `tools` on for {subject}, so any script there can offer tools"
    advice = f"switch it off there:\n{_lines_to_paste(page, route)}"
    if page.client_side:
        message = f"`tools` stays on for {subject}, a client-side route that keeps the header of the page loaded first"
        advice = f"load it as a document of its own, with a plain link, and {advice}"
    related = [*_why_open(response)]
    if page.sensitive_field and page.sensitive_field != _place(page):
        related.append(Label(page.sensitive_field, "the field that makes it sensitive"))
    if page.declared_at and page.declared_at != page.span:
        related.append(Label(page.declared_at, "its route"))
    lacks_evidence = page.client_side or not page.site.is_followed or all(page.doubtful for page in pages)
    severity = Severity.WARNING if lacks_evidence else None
    return Problem(_place(page), message, advice, _label(page), (*related, *_others(pages)), pages, severity)


def _with_site_wide_advice(problem: Problem, site: Site, model: Model) -> Problem:
    """A site with no use for `tools` needs one change for all its pages, so its findings are reported as one."""
    if _may_use_tools(model, site):
        return problem
    plan = _closing_plan(model, site)
    opening = "" if site.headers_known else f"{_STATE_THE_HEADERS} Otherwise "
    advice = f"{opening}switch it off for the whole site, which has no tools. {plan.description}"
    is_one_literal = len(plan.amendments) == 1 and not plan.additions and not _may_use_tools(model, None)
    return replace(
        problem, help=advice, fix=plan.amendments[0] if is_one_literal else None, group=f"{site.origin}{site.key}"
    )


@kept_on_owner
def _closing_plan(model: Model, site: Site) -> Plan:
    sensitive = [view.response for page in model.pages if page.site is site and page.sensitive for view in page.views]
    return plan_for(site, without_tools, sensitive)


@kept_on_owner
def _may_use_tools(model: Model, site: Site | None) -> bool:
    """Return whether a site may use tools. Without a site, the answer is for the whole project."""
    return any(
        site is None or any(may_share_headers(page.site, site) for page in pages)
        for item, pages in model.items.items()
        if isinstance(item, Tool | Query) or (isinstance(item, Frame) and item.allow and TOOLS in item.allow.value)
    )


def _why_open(response: Response) -> Iterator[Label]:
    headers = response.headers
    lines = headers.get(PERMISSIONS_POLICY) or ()
    if declaration := header_policy(headers).declarations.get(TOOLS):
        yield Label(declaration.span, "the policy that it gets")
    elif lines:
        is_invalid = parse_dictionary(joined(lines)).error_at is not None
        why = "has a syntax error, so the browser discards it" if is_invalid else "does not mention `tools`"
        yield Label(lines[-1].value.span, f"its policy {why}")
    else:
        lost = (step for step in response.steps if step.header and step.header.key == PERMISSIONS_POLICY)
        yield from (Label(step.by or step.span, f"its policy is lost here: {step.note}") for step in lost if step.note)


def _lines_to_paste(page: Page, route: str | None) -> str:
    response, advise = page.views[0].response, page.site.advise
    policy = without_tools(intended_value(response))
    route = route and in_every_locale(route, page.span.path)
    return shown(advise(route, response, policy) if advise and route else f"Permissions-Policy: {policy}")
