"""Each server says why a header that is written for a page is not sent."""

import json

import pytest
from hosts import Site
from support import findings

CLOSED = 'Permissions-Policy "tools=()"'
PAGES = {"public/index.html": ""}


def caddy(body):
    return {"Caddyfile": f"app.example {{\nroot * /srv/public\n{body}\nfile_server\n}}"}


@pytest.mark.parametrize(
    ("files", "note"),
    [
        (
            {"nginx.conf": f"server {{ add_header {CLOSED}; location / {{ add_header A b; return 200; }} }}"},
            "not inherited",
        ),
        (
            {"nginx.conf": f"server {{ location /login {{ add_header {CLOSED}; try_files $uri /; }} }}"},
            "ends in another block",
        ),
        (
            {"public/.htaccess": f"FallbackResource /index.html\n<Files login>\nHeader set {CLOSED}\n</Files>"},
            "goes on under another path",
        ),
        (caddy(f"header /login {CLOSED}\nheader Permissions-Policy a=()"), "replaced"),
        (caddy(f"handle /login {{\nheader {CLOSED}\n}}\ntry_files {{path}} /index.html"), "rewritten first"),
        (caddy(f"route {{\nrespond ok\nheader /login {CLOSED}\n}}"), "comes after the line that answers"),
        (caddy(f"header A b\nheader {{\n?{CLOSED}\n?A c\n}}\nrespond ok"), "share one condition"),
    ],
)
def test_the_reason(tmp_path, files, note):
    assert note in Site(tmp_path, files | PAGES).lost("/login")["tools=()"]


def test_a_header_for_another_path_is_not_lost(tmp_path):
    files = caddy(f"handle /admin/* {{\nheader {CLOSED}\n}}\ntry_files {{path}} /index.html")
    assert Site(tmp_path, files | PAGES).lost("/login") == {}


@pytest.mark.parametrize(("address", "is_lost"), [("shop.example", True), (":8080", False)])
def test_caddy_leaves_out_a_value_with_a_line_break_over_http2(tmp_path, address, is_lost):
    config = f'{address} {{\n root * /srv/public\n header Permissions-Policy "usb=(),\n tools=()"\n file_server\n}}\n'
    found = findings(tmp_path, {"Caddyfile": config, "public/login.html": "<html>"})
    assert {finding["rule"] for finding in found} == ({"lost-policy"} if is_lost else set())


def express(test):
    code = f"""
        const express = require("express");
        const app = express();
        app.use((req, res, next) => {{
          if (!({test})) res.setHeader("Permissions-Policy", "tools=()");
          next();
        }});
        app.use(express.static("public"));
        app.listen(80);
    """
    return {"package.json": '{"dependencies": {"express": "4"}}', "server.js": code}


def haproxy(test, start=""):
    config = f"frontend f\n bind :80\n http-request set-var(txn.bare) bool(true) if {{ {test} }}\n"
    config += f" http-response set-header {CLOSED} unless {{ var(txn.bare) -m bool }}\n default_backend b\n"
    return {"haproxy.cfg": f"{start}{config}backend b\n server s app:80\n"}


def traefik(test):
    config = f"""
        http:
          routers:
            all: {{rule: "Host(`a.example`)", service: app, middlewares: [closed]}}
            bare: {{rule: "Host(`a.example`) && {test}", service: app}}
          middlewares:
            closed: {{headers: {{permissionsPolicy: tools=()}}}}
    """
    return {"traefik/dynamic.yml": config}


def vercel(*conditions):
    rule = {"source": "/(.*)", "headers": [{"key": "Permissions-Policy", "value": "tools=()"}]}
    return {"vercel.json": json.dumps({"headers": [rule | condition for condition in conditions]})}


def nginx(pattern):
    mapped = f'map $request_uri $policy {{\n {pattern} "";\n default "tools=()";\n}}\n'
    return {"nginx.conf": mapped + "server { root public; add_header Permissions-Policy $policy; }"}


def php(test):
    return {"index.php": f'<?php if ({test}) header("Permissions-Policy: tools=()"); ?><html><p>Hello</p></html>'}


def go(subject):
    code = f"""
        package main
        import ("net/http"; "strings")
        func main() {{
            files := http.FileServer(http.Dir("public"))
            http.ListenAndServe(":80", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {{
                if !strings.Contains({subject}, "embed=1") {{ w.Header().Set("Permissions-Policy", "tools=()") }}
                files.ServeHTTP(w, r)
            }}))
        }}
    """
    return {"go.mod": "module app\n", "main.go": code}


def rails(subject):
    controller = f"""
        class HomeController < ActionController::Base
          def index
            response.headers["Permissions-Policy"] = "tools=()" unless {subject}.include?("embed=1")
          end
        end
    """
    return {
        "Gemfile": 'gem "rails"\n',
        "config/application.rb": "class Application < Rails::Application\nend\n",
        "config/routes.rb": 'Rails.application.routes.draw do\n  get "/home", to: "home#index"\nend\n',
        "app/controllers/home_controller.rb": controller,
        "app/views/home/index.html.erb": "<p>Hello</p>",
    }


EMBED = {"type": "query", "key": "embed"}


@pytest.mark.parametrize(
    ("files", "is_lost"),
    [
        (express('req.url.includes("embed=1")'), True),
        (express('req.originalUrl.indexOf("?embed") >= 0'), True),
        (express("/[?&]embed=/.test(req.url)"), True),
        (express('req.url.startsWith("/embed")'), False),
        (express('req.path.includes("/embed")'), False),
        (php('strpos($_SERVER["REQUEST_URI"], "embed=1") === false'), True),
        (php('strpos($_SERVER["REQUEST_URI"], "/embed") !== 0'), False),
        (php('$_SERVER["REQUEST_URI"] === "/"'), True),
        (go("r.RequestURI"), True),
        (go("r.URL.Path"), False),
        (rails("request.fullpath"), True),
        (rails("request.path"), False),
        (caddy(f'@plain not expression {{uri}}.contains("embed=1")\nheader @plain {CLOSED}'), True),
        (nginx("~embed=1"), True),
        (nginx("~^/embed"), False),
        (haproxy("query -m sub embed"), True),
        (haproxy("url_sub embed"), True),
        (haproxy("url_sub embed", start="\ufeff"), True),
        (haproxy("path_beg /embed"), False),
        (traefik("Query(`embed`, `1`)"), True),
        (traefik("PathPrefix(`/embed`)"), False),
        (vercel({"missing": [EMBED]}), True),
        (vercel({"missing": [EMBED | {"value": "(?<mode>yes|true)"}]}), True),
        (vercel({"missing": [EMBED]}, {"has": [EMBED]}), False),
        (vercel({}, {"has": [EMBED], "headers": [{"key": "Permissions-Policy", "value": "tools=*"}]}), True),
    ],
)
def test_a_header_that_some_query_loses(tmp_path, files, is_lost):
    found = findings(tmp_path, files | PAGES, "lost-policy")
    assert ["some query" in finding["message"] for finding in found] == ([True] if is_lost else [])
