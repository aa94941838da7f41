"""A server in front of an application sends what the real pair would."""

import pytest
from hosts import Site

APP = """
    from flask import Flask
    app = Flask(__name__)
    @app.route("/login")
    def login(): return "<form>", {"Permissions-Policy": "tools=()"}
"""
OWN = "Permissions-Policy usb=()"


def nginx(lines):
    return {"nginx.conf": f"server {{\nlocation / {{\nproxy_pass http://web:5000;\n{lines}\n}}\n}}"}


def apache(lines):
    return {"site.conf": f"<VirtualHost *:443>\nProxyPass / http://web:5000/\n{lines}\n</VirtualHost>"}


def caddy(lines, inside=""):
    return {"Caddyfile": f"app.example {{\n{lines}\nreverse_proxy web:5000 {{\n{inside}\n}}\n}}"}


@pytest.mark.parametrize(
    ("server", "sent"),
    [
        (nginx(f"add_header {OWN};"), ["tools=()", "usb=()"]),
        (nginx("proxy_hide_header Permissions-Policy;"), []),
        (nginx("more_set_headers 'Permissions-Policy: usb=()';"), ["usb=()"]),
        (nginx("more_clear_headers Permissions-*;"), []),
        (nginx("proxy_hide_header Permissions-*;"), ["tools=()"]),
        (apache("Header unset Permissions-*"), ["tools=()"]),
        (caddy("", "header_down -Permissions-*"), []),
        (apache(f"Header set {OWN}"), ["usb=()"]),
        (apache(f"Header always set {OWN}"), ["usb=()", "tools=()"]),
        (apache(f"Header append {OWN}"), ["tools=(), usb=()"]),
        (caddy(f"header {OWN}"), ["usb=()", "tools=()"]),
        (caddy(f"header >{OWN}"), ["usb=()"]),
        (caddy(f"header ?{OWN}"), ["tools=()"]),
        (caddy("", "header_down -Permissions-Policy"), []),
        (caddy("", "header_down Permissions-Policy tools usb"), ["usb=()"]),
    ],
)
def test_both_layers_count(tmp_path, server, sent):
    assert Site(tmp_path, {"app.py": APP, **server}).sent("/login") == sent


def test_the_application_sees_the_path_that_the_proxy_passes_on(tmp_path):
    site = Site(tmp_path, {"app.py": APP, "Caddyfile": ":80 {\nhandle_path /shop/* {\nreverse_proxy web:5000\n}\n}"})
    assert (site.sent("/shop/login"), site.sent("/login")) == (["tools=()"], [])
