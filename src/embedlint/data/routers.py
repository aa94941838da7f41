"""Routers that show another page without loading a document. Each entry is from the router's own documentation."""

from __future__ import annotations

from typing import NamedTuple


class ClientRouterLibrary(NamedTuple):
    name: str
    packages: tuple[str, ...]  # it runs where a manifest lists one of these
    remedy: str  # its way to load a document, as a clause in the imperative
    tags: str = ""  # a pattern for the elements that it takes over
    opt_out: str = ""  # and for what, in such a tag or call, makes it load a document
    calls: tuple[str, ...] = ()  # functions that navigate, or that give an object or a function that does
    mark: str = ""  # it also runs on a page whose files hold this pattern
    refusal: str = ""  # a pattern by which a page demands a document of its own
    attributes: str = "href|to"


_LINK = r"(?:[A-Z]\w*)?Link"
_VUE_LINK = rf"{_LINK}|NuxtLinkLocale|(?:nuxt|router)-link"
_ELSEWHERE = r"""\btarget=(?!["']?_self)|\sdownload\b"""
_PLAIN = "link to it with a plain `<a href>`"

ROUTERS = (
    ClientRouterLibrary("Next.js", ("next",), _PLAIN, _LINK, _ELSEWHERE, ("useRouter",)),
    ClientRouterLibrary(
        "Nuxt",
        ("nuxt",),
        "give the link `external`, or `navigateTo` the option `{ external: true }`",
        _VUE_LINK,
        rf"\bexternal\b|{_ELSEWHERE}",
        ("navigateTo", "useRouter"),
    ),
    ClientRouterLibrary(
        "SvelteKit",
        ("@sveltejs/kit",),
        "give the link `data-sveltekit-reload`, or set `location.href` in place of `goto`",
        "a",
        rf"""data-sveltekit-reload(?!=["']?(?:false|off))|\brel=["'][^"']*external|{_ELSEWHERE}""",
        ("goto",),
    ),
    ClientRouterLibrary(
        "Astro",
        (),
        "give the link `data-astro-reload`",
        "a",
        rf"data-astro-reload|{_ELSEWHERE}",
        ("navigate",),
        mark=r"<(?:ClientRouter|ViewTransitions)\b",
    ),
    ClientRouterLibrary(
        "React Router",
        ("react-router", "react-router-dom", "@remix-run/react", "@tanstack/react-router"),
        "give the link `reloadDocument`",
        rf"{_LINK}|Navigate",
        rf"reloadDocument|{_ELSEWHERE}",
        ("useNavigate", "useHistory"),
    ),
    ClientRouterLibrary("wouter", ("wouter",), _PLAIN, _LINK, _ELSEWHERE, ("navigate",)),
    ClientRouterLibrary("Vue Router", ("vue-router",), _PLAIN, _VUE_LINK, _ELSEWHERE, ("useRouter",)),
    ClientRouterLibrary(
        "Angular",
        ("@angular/router",),
        "write `href` in place of `routerLink`",
        r"[\w-]+",
        _ELSEWHERE,
        ("navigateByUrl",),
        attributes=r"routerLink\]?",
    ),
    ClientRouterLibrary("Inertia", ("@inertiajs/",), _PLAIN, _LINK, _ELSEWHERE, ("visit",)),
    ClientRouterLibrary(
        "Turbo",
        ("@hotwired/turbo", "@hotwired/turbo-rails", "@symfony/ux-turbo"),
        'put `<meta name="turbo-visit-control" content="reload">` in that page',
        "a",
        rf"""\bturbo["']?\s*(?:=>?|:)\s*["']?false|{_ELSEWHERE}|\btarget:""",
        ("visit",),
        mark=r"@hotwired/turbo|turbo_include_tags",
        refusal=r"""turbo-visit-control["'][^>]*reload|turbo_page_requires_reload""",
    ),
)
