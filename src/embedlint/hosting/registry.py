"""This module lists every stack, with the cheap test that decides whether its module is imported at all."""

from __future__ import annotations

import re
from collections.abc import Iterator
from importlib import import_module

from embedlint.core.records import record
from embedlint.data.file_types import BINARY_SUFFIXES
from embedlint.hosting.common.interface import Host
from embedlint.hosting.scan import sources
from embedlint.project.facts import words_in
from embedlint.project.files import Project
from embedlint.project.words import Words


@record
class Stack:
    module: str  # below embedlint.hosting
    endings: tuple[str, ...]  # of a file's path, in lower case; "/name" is a whole file name
    words: tuple[bytes, ...] = ()  # if any are given, the file must hold one
    folders: tuple[str, ...] = ()  # a path that holds one of these is a candidate too; "/name/" is a folder

    def takes(self, lowered: str, words: frozenset[bytes]) -> bool:
        is_named = lowered.endswith(self.endings) or any(folder in lowered for folder in self.folders)
        return is_named and not (self.words and words.isdisjoint(self.words))


_TEMPLATES = (".template", ".tmpl", ".tpl", ".conf.j2", ".conf.jinja", ".conf.erb", ".conf.example", ".conf.sample")
# Apache ignores case, and nginx has `add_header` and `rewrite` too.
_APACHE_WORDS = (
    *(b"Header", b"HEADER", b"header always", b"header set", b"header add", b"header append", b"header merge"),
    *(b"Rewrite", b"REWRITE", b"rewriterule", b"irtual", b"IRTUAL", b"Root", b"Fallback", b"LoadModule"),
)
_SITE_FOLDERS = ("/sites-available/", "/sites-enabled/")
_SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx")
_YAML = (".yml", ".yaml")
_CODE = (*_SCRIPTS, ".py")


def _named(*stems: str) -> tuple[str, ...]:
    return tuple(f"/{stem}{ending}" for stem in stems for ending in _SCRIPTS)


STACKS: tuple[Stack, ...] = (
    # Servers
    Stack(
        "servers.nginx",
        (".conf", ".nginx", ".vhost", ".inc", "nginx", *_TEMPLATES),
        (b"server", b"location", b"add_header", b"_headers", b"map "),
        ("/nginx/", "/.nginx/", *_SITE_FOLDERS),
    ),
    Stack(
        "servers.apache",
        ("/.htaccess", ".conf", ".vhost", *_TEMPLATES),
        _APACHE_WORDS,
        _SITE_FOLDERS,
    ),
    Stack("servers.caddy", ("caddyfile", ".caddy"), folders=("/caddyfile",)),
    # Proxies
    Stack("proxies.traefik", (*_YAML, ".toml"), (b"traefik", b"TRAEFIK", b"routers", b"middlewares", b"entryPoints")),
    Stack("proxies.haproxy", (".cfg", ".conf", ".cfg.j2", ".cfg.erb", *_TEMPLATES), (b"-response", b"rspadd")),
    Stack("proxies.ingress", _YAML, (b"kind: Ingress", b"kind: ConfigMap")),
    Stack("proxies.gateway", _YAML, (b"HTTPRoute",)),
    # Platforms
    Stack(
        "platforms.netlify_or_cloudflare",
        ("/_headers", "/netlify.toml", "/wrangler.toml", "/wrangler.json", "/wrangler.jsonc"),
    ),
    Stack("platforms.vercel", ("/vercel.json",)),
    Stack("platforms.firebase", ("/firebase.json",)),
    Stack("platforms.azure", ("/staticwebapp.config.json",)),
    # JavaScript applications
    Stack("frameworks.javascript.nextjs", (*_named("next.config", "middleware", "proxy"), "/package.json")),
    Stack("frameworks.javascript.nuxt", _named("nuxt.config")),
    Stack("frameworks.javascript.sveltekit", ("/+page.svelte", *_named("hooks.server"))),
    Stack("frameworks.javascript.astro", (*_named("astro.config"), ".astro")),
    Stack("frameworks.javascript.react_router", ("/app/root.tsx", "/app/root.jsx", "/app/root.js")),
    Stack("frameworks.javascript.express", _SCRIPTS, (b"xpress()", b'"express"', b"'express'")),
    Stack("frameworks.javascript.fastify", _SCRIPTS, (b'"fastify"', b"'fastify'")),
    Stack("frameworks.javascript.hono", _SCRIPTS, (b"new Hono", b"OpenAPIHono")),
    Stack(
        "frameworks.javascript.client_routers",
        _SCRIPTS,
        (b"<Route ", b"<Route\n", b"<Route\r", b"Router(", b"Routes", b"FileRoute(", b"HashRouter"),
    ),
    # Go, C# and Java applications
    Stack(
        "frameworks.go.application",
        (".go",),
        (
            b"ListenAndServe",
            b"http.Serve",
            b"NewServeMux",
            b"NewRouter(",
            b"gin-gonic/gin",
            b"labstack/echo",
            b"gofiber/fiber",
        ),
    ),
    Stack(
        "frameworks.aspnet.application",
        (".cs",),
        (b"WebApplication.Create", b"UseStartup", b"ConfigureWebHost", b"void Configure(IApplicationBuilder"),
    ),
    Stack("frameworks.spring.application", (".java",), (b"@SpringBootApplication", b"@Controller", b"HttpSecurity")),
    # Ruby and PHP applications
    Stack("frameworks.rails.application", ("/config/application.rb", "/config/routes.rb")),
    Stack("frameworks.php", (".php",)),
    # Python applications
    Stack("frameworks.python.django", (".py",), (b"ROOT_URLCONF", b"MIDDLEWARE")),
    Stack("frameworks.python.flask", (".py",), (b"Flask(",)),
    Stack("frameworks.python.fastapi", (".py",), (b"FastAPI(", b"Starlette(")),
)


def find_hosts(project: Project) -> list[Host]:
    files = list(_plausible(project))
    hosts: list[Host] = []
    for stack in STACKS:
        if candidates := [path for path, lowered, words in files if stack.takes(lowered, words)]:
            # If a stack fails, the headers that its files name still count as unmodelled.
            with project.contained(candidates[0]):
                hosts += import_module(f"embedlint.hosting.{stack.module}").discover(project, candidates)
    return [*hosts, *sources.discover(project, hosts)]


def _plausible(project: Project) -> Iterator[tuple[str, str, frozenset[bytes]]]:
    """Yield each file that some stack may take, with its path in lower case and the words in it."""
    by_name = tuple(ending for stack in STACKS if not stack.words for ending in stack.endings)
    by_words = tuple({ending for stack in STACKS if stack.words for ending in stack.endings})
    in_folder = re.compile("|".join(re.escape(folder) for stack in STACKS for folder in stack.folders)).search
    # In code, which is most files, words such as `server` would be found at every turn.
    of_code = (stack for stack in STACKS if any(ending.endswith(_CODE) for ending in stack.endings))
    in_code = Words.of(word for stack in of_code for word in stack.words)
    anywhere = Words.of(word for stack in STACKS for word in stack.words)
    for path in project.paths:
        lowered = f"/{path.lower()}"
        is_named = lowered.endswith(by_name) or (in_folder(lowered) and not lowered.endswith(BINARY_SUFFIXES))
        if is_named or lowered.endswith(by_words):
            words = project.learn(path, words_in, in_code if lowered.endswith(_CODE) else anywhere)
            if words or is_named:
                yield path, lowered, words
