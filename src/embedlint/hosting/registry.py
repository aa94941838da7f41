"""Every stack, with the cheap test that decides whether its module is imported at all."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module

from embedlint.hosting import unmodelled
from embedlint.hosting.interface import Host
from embedlint.project import Project


@dataclass(frozen=True, eq=False)
class Stack:
    module: str  # below embedlint.hosting
    endings: tuple[str, ...]  # of a file's path, in lower case; "/name" is a whole file name
    words: tuple[bytes, ...] = ()  # if any are given, the file must hold one
    folders: tuple[str, ...] = ()  # a path that holds one of these is a candidate too; "/name/" is a folder


_TEMPLATES = (".template", ".tmpl", ".tpl", ".conf.j2", ".conf.jinja", ".conf.erb", ".conf.example", ".conf.sample")
# Apache ignores case, and nginx has `add_header` and `rewrite` too.
_APACHE_WORDS = (
    *(b"Header", b"HEADER", b"header always", b"header set", b"header add", b"header append", b"header merge"),
    *(b"Rewrite", b"REWRITE", b"rewriterule", b"irtual", b"IRTUAL", b"Root", b"Fallback", b"LoadModule"),
)
_SITE_FOLDERS = ("/sites-available/", "/sites-enabled/")
_SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx")


def _named(*stems: str) -> tuple[str, ...]:
    return tuple(f"/{stem}{ending}" for stem in stems for ending in _SCRIPTS)


STACKS: tuple[Stack, ...] = (
    # Servers
    Stack(
        "nginx",
        (".conf", ".nginx", ".vhost", ".inc", "nginx", *_TEMPLATES),
        (b"server", b"location", b"add_header", b"_headers", b"map "),
        ("/nginx/", "/.nginx/", *_SITE_FOLDERS),
    ),
    Stack(
        "apache",
        ("/.htaccess", ".conf", ".vhost", *_TEMPLATES),
        _APACHE_WORDS,
        _SITE_FOLDERS,
    ),
    Stack("caddy", ("caddyfile", ".caddy"), folders=("/caddyfile",)),
    # Platforms
    Stack(
        "platforms.netlify_or_cloudflare",
        ("/_headers", "/netlify.toml", "/wrangler.toml", "/wrangler.json", "/wrangler.jsonc"),
    ),
    Stack("platforms.vercel", ("/vercel.json",)),
    Stack("platforms.firebase", ("/firebase.json",)),
    Stack("platforms.azure", ("/staticwebapp.config.json",)),
    # JavaScript applications
    Stack("javascript.nextjs", (*_named("next.config", "middleware", "proxy"), "/package.json"), (b"next", b"export")),
    Stack("javascript.nuxt", _named("nuxt.config")),
    Stack("javascript.sveltekit", ("/+page.svelte", *_named("hooks.server"))),
    Stack("javascript.astro", (*_named("astro.config"), ".astro")),
    Stack("javascript.express", _SCRIPTS, (b"xpress()", b'"express")(', b"'express')(")),
    Stack("javascript.hono", _SCRIPTS, (b"new Hono", b"OpenAPIHono")),
    Stack(
        "javascript.client_routers",
        _SCRIPTS,
        (b"<Route ", b"<Route\n", b"<Route\r", b"Router(", b"Routes", b"FileRoute(", b"HashRouter"),
    ),
    # Python applications
    Stack("python.django", (".py",), (b"ROOT_URLCONF", b"MIDDLEWARE")),
    Stack("python.flask", (".py",), (b"Flask(",)),
    Stack("python.fastapi", (".py",), (b"FastAPI(", b"Starlette(")),
)


def find_hosts(project: Project) -> list[Host]:
    lowered = [(f"/{path.lower()}", path) for path in project.paths]
    hosts: list[Host] = []
    for stack in STACKS:
        named = [path for low, path in lowered if low.endswith(stack.endings)]
        for folder in stack.folders:
            named += [path for low, path in lowered if folder in low and not low.endswith(stack.endings)]
        candidates = [path for path in named if not stack.words or project.mentions(path, *stack.words)]
        if candidates:
            # If a stack fails, the headers that its files name still count as unmodelled.
            with project.contained(candidates[0]):
                hosts += import_module(f"embedlint.hosting.{stack.module}").discover(project, candidates)
    return [*hosts, *unmodelled.discover(project, hosts)]
