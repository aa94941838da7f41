"""Next.js, Nuxt, SvelteKit, Astro and the client-side routers."""

import pytest
from support import WITH_A_TOOL, findings, project_of, run_json, write

from embedlint.hosting.registry import find_hosts

CLOSED, OPEN = ["tools=()"], ["tools=(self)"]


def rule(source, value, more=""):
    return f'{{ source: "{source}", {more} headers: [{{ key: "Permissions-Policy", value: "{value}" }}] }}'


def next_config(*rules, settings=""):
    return {"next.config.mjs": f"export default {{ {settings} async headers() {{ return [{', '.join(rules)}]; }} }};"}


def next_middleware(body, matcher=""):
    config = f"export const config = {{ matcher: {matcher} }};" if matcher else ""
    function = (
        f"export function middleware(request) {{ const response = NextResponse.next(); {body} return response; }}"
    )
    return {"middleware.ts": f'import {{ NextResponse }} from "next/server";\n{function}\n{config}'}


SET = 'response.headers.set("Permissions-Policy", "tools=()");'
HEADERS = {
    "next-last-rule-wins": (
        next_config(rule("/:path*", "tools=(self)"), rule("/admin/:path*", "tools=()")),
        {"/": OPEN, "/admin": CLOSED, "/ADMIN/users": CLOSED, "/administer": OPEN},
    ),
    "next-base-path": (
        next_config(rule("/login", "tools=()"), settings='basePath: "/shop",'),
        {"/shop/login": CLOSED, "/login": []},
    ),
    "next-locales": (
        next_config(rule("/login", "tools=()"), settings='i18n: { locales: ["en", "fr"], defaultLocale: "en" },'),
        {"/login": CLOSED, "/fr/login": CLOSED, "/de/login": []},
    ),
    "next-lookahead": (next_config(rule("/((?!embed).*)", "tools=()")), {"/login": CLOSED, "/embed/chat": []}),
    "next-cookie-condition": (
        next_config(rule("/login", "tools=()", 'has: [{ type: "cookie", key: "beta" }],')),
        {"/login": None, "/": []},
    ),
    "next-export-sends-nothing": (next_config(rule("/(.*)", "tools=()"), settings='output: "export",'), {"/": []}),
    "next-plugin-and-function": (
        {
            "next.config.js": 'const withMdx = require("@next/mdx")();\n'
            f"module.exports = (phase) => withMdx({{ headers: async () => [{rule('/(.*)', 'tools=()')}] }});"
        },
        {"/": CLOSED},
    ),
    "next-middleware-beats-config": (
        {**next_config(rule("/(.*)", "tools=(self)")), **next_middleware(SET, '["/login", "/admin/:path*"]')},
        {"/": OPEN, "/login": CLOSED, "/admin/users": CLOSED},
    ),
    "next-middleware-tests-the-path": (
        {**next_config(), **next_middleware(f'if (request.nextUrl.pathname.startsWith("/pay")) {SET}')},
        {"/": [], "/pay/card": CLOSED},
    ),
    "next-middleware-tests-a-cookie": (
        {**next_config(), **next_middleware(f'if (request.cookies.get("beta")) {SET}')},
        {"/": None},
    ),
    "nuxt-specific-rule-wins": (
        {
            "nuxt.config.ts": """export default defineNuxtConfig({ routeRules: {
                "/admin/**": { headers: { "Permissions-Policy": "tools=()" } },
                "/**": { headers: { "Permissions-Policy": "tools=(self)" } } } });"""
        },
        {"/": OPEN, "/admin": CLOSED, "/admin/users": CLOSED},
    ),
    "nuxt-server-middleware": (
        {
            "nuxt.config.ts": "export default defineNuxtConfig({});",
            "server/middleware/policy.ts": """export default defineEventHandler((event) => {
                if (event.path === "/login") setResponseHeader(event, "Permissions-Policy", "tools=()"); });""",
        },
        {"/": [], "/login": CLOSED},
    ),
    "sveltekit-sequence": (
        {
            "src/routes/+page.svelte": "<p>Home</p>",
            "src/hooks.server.ts": f"""import {{ sequence }} from "@sveltejs/kit/hooks";
                const close = async ({{ event, resolve }}) => {{
                  const response = await resolve(event);
                  if (event.url.pathname.startsWith("/admin")) {SET}
                  return response; }};
                const open = ({{ event, resolve }}) => {{
                  event.setHeaders({{ "Permissions-Policy": "tools=(self)" }}); return resolve(event); }};
                export const handle = sequence(close, open);""",
        },
        {"/": OPEN, "/admin": CLOSED},
    ),
    "astro-only-pages-rendered-on-demand": (
        {
            "astro.config.mjs": 'export default { output: "server" };',
            "src/pages/login.astro": "<p>In</p>",
            "src/pages/about.astro": "---\nexport const prerender = true;\n---\n<p>About</p>",
            "src/middleware.ts": f"""import {{ defineMiddleware }} from "astro:middleware";
                export const onRequest = defineMiddleware(async (context, next) => {{
                  const response = await next(); {SET} return response; }});""",
        },
        {"/login": CLOSED, "/about": []},
    ),
    "syntax-error": ({"next.config.js": "module.exports = { headers( {{ 'Permissions-Policy'"}, {"/": None}),
}


@pytest.mark.parametrize(("files", "expected"), HEADERS.values(), ids=HEADERS)
def test_policy_of_each_path(tmp_path, files, expected):
    responses = run_json(write(tmp_path, files), "headers", *expected)["responses"]
    assert {each["url"]: each["headers"]["permissions-policy"] for each in responses} == expected


def empty(*paths):
    return dict.fromkeys(paths, "")


ROUTES = {
    "next": (
        {
            **next_config(),
            **empty("app/layout.tsx", "app/(auth)/login/page.tsx", "app/_parts/page.tsx", "app/api/a/route.ts"),
            **empty("pages/_app.js", "pages/shop/[...slug].js", "pages/api/b.js"),
        },
        {
            "/login": ("app/layout.tsx", "app/(auth)/login/page.tsx"),
            "/shop/:slug*": ("pages/_app.js", "pages/shop/[...slug].js"),
        },
    ),
    "nuxt": (
        {
            "nuxt.config.ts": "export default {}",
            "pages/pay/[id].vue": "<script setup>definePageMeta({ layout: 'bare' })</script>",
            **empty("app.vue", "layouts/default.vue", "layouts/bare.vue", "pages/index.vue"),
        },
        {
            "/": ("app.vue", "layouts/default.vue", "pages/index.vue"),
            "/pay/:id": ("app.vue", "layouts/bare.vue", "pages/pay/[id].vue"),
        },
    ),
    "sveltekit": (
        empty("src/app.html", "src/routes/+layout.svelte", "src/routes/(app)/admin/+page.svelte"),
        {"/admin": ("src/app.html", "src/routes/+layout.svelte", "src/routes/(app)/admin/+page.svelte")},
    ),
    "astro": (empty("src/pages/index.astro", "src/pages/_draft.astro"), {"/": ("src/pages/index.astro",)}),
    "react-router-elements": (
        {
            "App.jsx": """import { Route, Routes, Navigate } from "react-router-dom";
                import { lazy } from "react";
                import Shell from "./Shell";
                const Users = lazy(() => import("./Users"));
                export default function App() { return <Routes>
                  <Route path="/old" element={<Navigate to="/" />} />
                  <Route path="/admin" element={<Shell />}><Route path="users/:id" element={<Users />} /></Route>
                </Routes>; }""",
            **empty("Shell.jsx", "Users.jsx"),
        },
        {"/admin": ("Shell.jsx",), "/admin/users/:id": ("Shell.jsx", "Users.jsx")},
    ),
    "vue-router-with-hashes": (
        {
            "router.js": """import { createRouter, createWebHashHistory } from "vue-router";
                const routes = [{ path: "/login", component: () => import("./Login.vue") },
                  { path: "/a", redirect: "/" }];
                export default createRouter({ history: createWebHashHistory(), routes });""",
            **empty("Login.vue"),
        },
        {"/#/login": ("Login.vue",)},
    ),
    "angular": (
        {
            "app.routes.ts": """import { Routes } from "@angular/router";
                export const routes: Routes = [
                  { path: "checkout", loadComponent: () => import("./pay").then((m) => m.Pay) }];""",
            "app.config.ts": """import { provideRouter } from "@angular/router"; import { routes } from "./app.routes";
                export const config = { providers: [provideRouter(routes)] };""",
            **empty("pay.ts"),
        },
        {"/checkout": ("pay.ts",)},
    ),
    "tanstack": (
        {"routes/a.tsx": 'export const Route = createFileRoute("/_auth/pay/$id")({ component: Pay });'},
        {"/pay/:id": ("routes/a.tsx",)},
    ),
}


@pytest.mark.parametrize(("files", "expected"), ROUTES.values(), ids=ROUTES)
def test_routes_and_their_files(tmp_path, files, expected):
    (host,) = find_hosts(project_of(tmp_path, files))
    assert {route.path: route.files for route in host.routes} == expected


def test_advice_covers_every_locale(tmp_path):
    files = {
        "package.json": '{"dependencies": {"next": "15"}}',
        "next.config.js": 'module.exports = { headers: () => [{ source: "/:path*", headers: [POLICY] }] };'.replace(
            "POLICY", '{ key: "Permissions-Policy", value: "camera=()" }'
        ),
        "app/[locale]/login/page.tsx": "export default function Page() { return <p />; }",
    }
    (finding,) = findings(tmp_path, files | WITH_A_TOOL, "sensitive-route")
    assert '"/:locale/login"' in finding["help"]
