"""What each platform sends, by its source or its documentation."""

import json

import pytest
from hosts import Site

from embedlint.core.headers import CSP

PAGES = dict.fromkeys(("public/index.html", "public/login.html", "public/admin/index.html", "public/404.html"), "")
NETLIFY = {"netlify.toml": '[build]\npublish = "public"\n'}
CLOUDFLARE = {"wrangler.toml": 'pages_build_output_dir = "public"\n'}


def headers_file(*rules):
    return {"public/_headers": "".join(f"{path}\n  Permissions-Policy: {value}\n" for path, value in rules)}


def entries(*rules, key="source", **more):
    return [{key: path, "headers": [{"key": "Permissions-Policy", "value": value}], **more} for path, value in rules]


def vercel(**config):
    return {"vercel.json": json.dumps({"outputDirectory": "public", "cleanUrls": True, **config})}


def firebase(**config):
    return {"firebase.json": json.dumps({"hosting": {"public": "public", "cleanUrls": True, **config}})}


def azure(*rules, **config):
    routes = [{"route": path, "headers": {"Permissions-Policy": value}} for path, value in rules]
    return {"public/staticwebapp.config.json": json.dumps({"routes": routes, **config})}


def toml_rule(path, value):
    return {
        "netlify.toml": f'{NETLIFY["netlify.toml"]}[[headers]]\nfor = "{path}"\nvalues.Permissions-Policy = {value}\n'
    }


@pytest.mark.parametrize(
    ("files", "path", "sent"),
    [
        (NETLIFY | headers_file(("/*", "a"), ("/login", "b")), "/login", ["b"]),
        (NETLIFY | headers_file(("/login", "b"), ("/*", "a")), "/login", None),
        (NETLIFY | headers_file(("/admin/*", "b")), "/admin", ["b"]),
        (headers_file(("/login", "a")) | toml_rule("/login", '"b"'), "/login", ["b"]),
        (toml_rule("/*", '"""\n  a,\n  b"""'), "/login", ["a, b"]),
        (toml_rule("/*", '["a", "b"]'), "/login", ["a", "b"]),
        (NETLIFY | headers_file(("/pay", "b")) | {"public/_redirects": "/* /index.html 200"}, "/pay", ["b"]),
        (NETLIFY | headers_file(("/*", "b")) | {"public/_redirects": "/pay https://pay.example 200"}, "/pay", None),
        (CLOUDFLARE | headers_file(("/login", "b"), ("/*", "a")), "/login", ["b", "a"]),
        (CLOUDFLARE | headers_file(("/login", "a"), ("/login", "b")), "/login", ["b"]),
        (CLOUDFLARE | headers_file(("/LOGIN", "b"), ("/login/*", "b")), "/login", []),
        (CLOUDFLARE | headers_file(("/*/*", "b")), "/admin/", []),
        (CLOUDFLARE | headers_file(("/:page", 'a=("https://:page.example")')), "/login", ['a=("https://….example")']),
        (CLOUDFLARE | headers_file(("https://:project.pages.dev/*", "b")), "/login", []),
        (CLOUDFLARE | headers_file(("https://app.example/*", "b")), "https://app.example/login", ["b"]),
        (CLOUDFLARE | headers_file(*((f"/{at}", "a") for at in range(100)), ("/login", "b")), "/login", []),
        (
            CLOUDFLARE | {"public/_headers": "/*\r\n Permissions-Policy: a\r\n/login\r\n ! Permissions-Policy\r\n"},
            "/login",
            [],
        ),
        (headers_file(("/*", "a")), "/login", ["a"]),
        (headers_file(("/*", "a"), ("/login", "b")), "/login", None),
        (vercel(headers=entries(("/login", "b"), ("/(.*)", "a"))), "/login", ["a"]),
        (vercel(headers=entries(("/((?!login).*)", "a"))), "/login", []),
        (vercel(headers=entries(("/login", "b"), has=[{"type": "cookie", "key": "a"}])), "/login", None),
        (vercel(headers=entries(("/login", "b"), missing=[{"type": "query", "key": "a"}])), "/login?a", []),
        (vercel(headers=entries(("/pay", "b")), rewrites=[{"source": "/(.*)", "destination": "/"}]), "/pay", ["b"]),
        (
            vercel(routes=[{"src": f"/{it}", "headers": {"Permissions-Policy": it}} for it in ("l.*", ".*")]),
            "/login",
            ["l.*"],
        ),
        (firebase(headers=entries(("/login", "b"), ("**", "a"))), "/login", ["a"]),
        (
            firebase(headers=entries(("/index.html", "a")), rewrites=[{"source": "**", "destination": "/index.html"}]),
            "/pay",
            [],
        ),
        (firebase(headers=entries(("^/log.*$", "b"), key="regex")), "/login", ["b"]),
        (firebase(headers=entries(("/log", "b"), key="regex")), "/login", None),
        (azure(("/login", "b"), ("/*", "c"), globalHeaders={"Permissions-Policy": "a"}), "/login", ["b"]),
        (azure(("/*", "c"), ("/login", "b")), "/login", ["c"]),
        (azure(("/login", ""), globalHeaders={"Permissions-Policy": "a"}), "/login", []),
        (azure(("/admin/index.html", "b")), "/admin", ["b"]),
        (azure(("/admin/*", "b")), "/admin", ["b"]),
        (azure(("/*.{html,js}", "b")), "/login.html", ["b"]),
        (azure(("/pay", "b"), navigationFallback={"rewrite": "/index.html"}), "/pay", []),
    ],
)
def test_what_is_sent(tmp_path, files, path, sent):
    assert Site(tmp_path, files | PAGES).sent(path) == sent


def test_a_rule_is_found_among_many(tmp_path):
    rules = [(f"/page{at}", f"p{at}") for at in range(40)]
    configs = [NETLIFY | headers_file(*rules), CLOUDFLARE | headers_file(*rules), azure(*rules)]
    configs += [vercel(headers=entries(*rules)), firebase(headers=entries(*rules))]
    for at, files in enumerate(configs):
        assert Site(tmp_path / str(at), files | PAGES).sent("/page3") == ["p3"]


@pytest.mark.parametrize("platform", [NETLIFY, CLOUDFLARE, {}], ids=["netlify", "cloudflare", "either"])
def test_advice_for_a_headers_file(tmp_path, platform):
    text = "/*\n  Permissions-Policy: tools=*\n  Content-Security-Policy: sandbox\n"
    advice = Site(tmp_path, platform | PAGES | {"public/_headers": text}).advice("/login")
    site = Site(tmp_path, {"public/_headers": text + advice.partition("\n")[2]})
    assert (site.sent("/login"), site.sent("/login", CSP), site.sent("/")) == (["tools=()"], ["sandbox"], ["tools=*"])


def test_advice_for_netlify_toml(tmp_path):
    files = toml_rule("/*", '"tools=*"')
    advice = Site(tmp_path, files | PAGES).advice("/login", 'tools=("https://w.example")')
    site = Site(tmp_path, {"netlify.toml": files["netlify.toml"] + advice.partition("\n")[2]})
    assert (site.sent("/login"), site.sent("/")) == (['tools=("https://w.example")'], ["tools=*"])


@pytest.mark.parametrize(("platform", "everything"), [(vercel, "/(.*)"), (firebase, "**")])
def test_advice_for_a_list_of_headers(tmp_path, platform, everything):
    rules = entries((everything, "tools=*"))
    advice = Site(tmp_path, platform(headers=rules) | PAGES).advice("/teams/:id/billing")
    site = Site(tmp_path, platform(headers=[*rules, json.loads(advice.partition("\n")[2])]))
    assert (site.sent("/teams/7/billing"), site.sent("/")) == (["tools=()"], ["tools=*"])


def test_advice_for_azure_keeps_the_roles_and_headers_of_the_route_that_it_hides(tmp_path):
    route = {"route": "/*", "allowedRoles": ["staff"], "headers": {"Content-Security-Policy": "sandbox"}}
    advice = Site(tmp_path, azure(routes=[route]) | PAGES).advice("/login")
    added = json.loads(advice.partition("\n")[2])
    site = Site(tmp_path, azure(routes=[added, route]))
    assert (site.sent("/login"), site.sent("/login", CSP), added["allowedRoles"]) == (
        ["tools=()"],
        ["sandbox"],
        ["staff"],
    )
