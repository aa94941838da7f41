"""Directives that the recorded configs lack. The answers are read from each server's documentation."""

import pytest
from hosts import Site

CLOSED = "Permissions-Policy tools=()"
PAGES = {"public/index.html": "", "public/login.html": "", "public/open.html": ""}
# With more than a dozen rules of one kind, a request only meets those that its path can match.
OTHERS = range(15)


def apache(*lines):
    body = "\n".join(lines)
    return {"site.conf": f"<VirtualHost *:443>\nDocumentRoot /var/www/public\n{body}\n</VirtualHost>"}


def caddy(*lines):
    return {"Caddyfile": "\n".join(["app.example {", "root * /srv/public", *lines, "file_server", "}"])}


def nginx(lines, above=""):
    return {"nginx.conf": f"{above}\nserver {{ root /srv/public; {lines} }}"}


ONLY_THE_LOGIN_PAGE = {
    "apache-conditions": apache(
        *(f'Header set A b "expr=%{{REQUEST_URI}} =~ m#^/page{n}#"' for n in OTHERS),
        f'Header set {CLOSED} "expr=%{{REQUEST_URI}} =~ m#^/login#"',
    ),
    "apache-setenvif": apache(
        *(f"SetEnvIf Request_URI ^/page{n} other" for n in OTHERS),
        "SetEnvIf Request_URI ^/login closed",
        f"Header set {CLOSED} env=closed",
    ),
    "apache-rewrites": apache(
        "RewriteEngine on",
        *(f"RewriteRule ^/page{n} - [F]" for n in OTHERS),
        "RewriteRule !^/open - [E=closed:1]",
        f"Header set {CLOSED} env=closed",
    ),
    "apache-functions": apache(
        "SetEnvIfExpr \"(toupper(%{REQUEST_URI}) == '/LOGIN.HTML') && -z %{HTTP:X-Open}\" closed",
        f"Header set {CLOSED} env=closed",
    ),
    "apache-macro": apache(
        f"<Macro Close $path>\n<Location $path>\nHeader set {CLOSED}\n</Location>\n</Macro>", "Use Close /login.html"
    ),
    "apache-version": apache(f"<IfVersion >= 2.4>\n<Files login.html>\nHeader set {CLOSED}\n</Files>\n</IfVersion>"),
    "caddy-many-matchers": caddy(*(f"header /page{n}/* A b" for n in range(25)), f"header /login* {CLOSED}"),
    "caddy-expression": caddy("@closed expression path('/login*') && protocol('https')", f"header @closed {CLOSED}"),
    "caddy-path-segment": caddy("@closed vars {path.0} login.html", f"header @closed {CLOSED}"),
    "caddy-rewritten-by-pattern": caddy(
        "route {",
        r"uri path_regexp ^/(?P<page>login)\.html$ /$page-2.html",
        f"header /login-2.html {CLOSED}",
        'uri replace -2 ""',
        "}",
    ),
    "nginx-large-map": nginx(
        "add_header Permissions-Policy $policy;",
        "map $uri $policy {" + "".join(f"/page{n} usb=(); " for n in OTHERS) + '~^/login "tools=()"; }',
    ),
    "nginx-file-test": nginx(
        f"location /login {{ if (-f $request_filename) {{ add_header {CLOSED}; }} }}"
        f"location /open {{ if (-d $request_filename) {{ add_header {CLOSED}; }} }}"
    ),
}


@pytest.mark.parametrize("name", ONLY_THE_LOGIN_PAGE)
def test_a_header_is_sent_with_one_page(tmp_path, name):
    site = Site(tmp_path, ONLY_THE_LOGIN_PAGE[name] | PAGES)
    assert [site.sent(path) for path in ("/login.html", "/open.html")] == [["tools=()"], []]
    assert [site.get(path).file for path in ("/login.html", "/open.html")] == ["public/login.html", "public/open.html"]


@pytest.mark.parametrize(
    ("files", "status"),
    [
        (apache("RewriteEngine on", "RewriteRule ^/login - [F]"), 403),
        (apache("RewriteEngine on", "RewriteRule ^/login - [G]"), 410),
        (apache("RewriteEngine on", "RewriteRule ^/login /open.html [R=seeother]"), 303),
        (apache(*(f"Redirect /page{n} /" for n in OTHERS), "Redirect permanent /login.html /"), 301),
        (
            apache(
                "<Location />\n<RequireAll>\nRequire all granted\nRequire not method GET\n</RequireAll>\n</Location>"
            ),
            403,
        ),
        (apache("<Location />\n<RequireAny>\nRequire all denied\nRequire method GET\n</RequireAny>\n</Location>"), 200),
        (nginx("location / { try_files /none /login.html; }"), 500),
    ],
)
def test_the_status(tmp_path, files, status):
    assert Site(tmp_path, files | PAGES).get("/login.html").status == status


@pytest.mark.parametrize(
    ("inside", "sent"),
    [
        ("copy_response", ["tools=()"]),
        ("respond ok", []),
        ("copy_response_headers {\ninclude Permissions-Policy\n}\nrespond ok", ["tools=()"]),
        ("copy_response_headers {\nexclude Permissions-Policy\n}\nrespond ok", []),
    ],
)
def test_caddy_copies_what_it_is_told_from_a_handled_response(tmp_path, inside, sent):
    files = {
        "Caddyfile": f"app.example {{\nreverse_proxy web:3000 {{\nhandle_response {{\n{inside}\n}}\n}}\n}}",
        "server.js": 'const app = require("express")();\n'
        'app.get("/login", (req, res) => res.set("Permissions-Policy", "tools=()").send("<p>"));',
    }
    assert Site(tmp_path, files).sent("/login") == sent
