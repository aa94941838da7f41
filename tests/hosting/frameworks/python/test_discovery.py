"""Routes, settings, and what cannot be known of a Python application."""

import pytest
from hosts import Site

from embedlint.core.headers import CSP
from embedlint.project.settings import Settings

FLASK = "import os\nfrom flask import Flask, jsonify, redirect, render_template, request\napp = Flask(__name__)\n"
PAGE = '@app.route("/login")\ndef login(): return render_template("login.html")\n'


def flask_with(hook, rest=""):
    body = "".join(f"    {line}\n" for line in hook.splitlines())
    return {"app.py": f"{FLASK}{PAGE}@app.after_request\ndef hook(response):\n{body}    return response\n{rest}"}


def test_only_pages_are_routes(tmp_path):
    others = (
        '@app.route("/data")\ndef data(): return jsonify(a=1)\n'
        '@app.route("/dict")\ndef table(): return {"a": 1}\n'
        '@app.route("/logout")\ndef out(): return redirect("/")\n'
        '@app.route("/pay", methods=["POST"])\ndef pay(): return render_template("paid.html")\n'
        '@app.route("/gone")\ndef gone(): return render_template("gone.html"), 410\n'
        '@app.route("/files/<path:name>")\ndef file(name): return render_template("file.html")\n'
    )
    assert Site(tmp_path, {"app.py": FLASK + PAGE + others}).routes == {
        "/login": "login.html",
        "/files/:name*": "file.html",
    }


def test_django_routes(tmp_path):
    files = {
        "site/manage.py": "",
        "site/config/settings.py": 'ROOT_URLCONF = "config.urls"\nLANGUAGE_CODE = "de"',
        "site/config/urls.py": """
            import os
            from django.conf.urls.i18n import i18n_patterns
            from django.contrib import admin
            from django.contrib.auth.views import LoginView
            from django.urls import include, path
            urlpatterns = [
                path(os.getenv("BASE", "") + "staff/", admin.site.urls),
                path("in/", LoginView.as_view()),
                *i18n_patterns(path("shop/", include("shop.urls"))),
            ]
        """,
        "site/shop/urls.py": """
            from django.urls import path, re_path
            from . import views
            urlpatterns = [path("", views.Items.as_view()), re_path(r"^pay/(?P<pk>\\d+)/?$", views.pay)]
            urlpatterns += [path("x/", views.Api.as_view())]
        """,
        "site/shop/__init__.py": "",
        "site/shop/views.py": """
            from django.template.response import TemplateResponse
            from django.views.generic import ListView
            from rest_framework.views import APIView
            from .models import Item
            class Items(ListView):
                model = Item
            class Api(APIView):
                pass
            def pay(request, pk): return TemplateResponse(request, "shop/pay.html")
        """,
        "site/shop/templates/shop/item_list.html": "",
        "site/templates/registration/login.html": "",
    }
    site = Site(tmp_path, files)
    assert site.hosts[0].folder == "site"
    assert site.routes == {
        "/staff/:path*": "",
        "/in/": "registration/login.html",
        "/de/shop/": "shop/item_list.html",
        "/de/shop/pay/:pk/": "shop/pay.html",
    }


def test_django_takes_the_production_settings_unless_told_otherwise(tmp_path):
    files = {
        "config/settings/base.py": 'MIDDLEWARE = ["django_permissions_policy.PermissionsPolicyMiddleware"]',
        "config/settings/dev.py": 'from .base import *\nPERMISSIONS_POLICY = {"tools": "*"}',
        "config/settings/production.py": 'from .base import *\nPERMISSIONS_POLICY = {"tools": []}',
    }
    assert Site(tmp_path, files).sent("/") == ["tools=()"]
    stated = Settings(variables={"DJANGO_SETTINGS_MODULE": "config.settings.dev"})
    assert Site(tmp_path, files, stated).sent("/") == ["tools=(*)"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            'from django.utils.csp import CSP\nMIDDLEWARE = ["django.middleware.csp.ContentSecurityPolicyMiddleware"]\n'
            'SECURE_CSP = {"script-src": [CSP.SELF, CSP.UNSAFE_EVAL], "img-src": [], '
            '"upgrade-insecure-requests": True}',
            ["script-src 'self' 'unsafe-eval'; upgrade-insecure-requests"],
        ),
        (
            'MIDDLEWARE = ["csp.middleware.CSPMiddleware"]\nCSP_FRAME_SRC = ("a.example",)',
            ["default-src 'self'; frame-src a.example"],
        ),
        ('MIDDLEWARE = ["csp.middleware.CSPMiddleware"]\nCSP_FRAME_SRC = ("a",)\nCSP_REPORT_ONLY = True', []),
        ('MIDDLEWARE = []\nSECURE_CSP = {"script-src": ["a"]}', []),
        ('MIDDLEWARE = ["some_csp.Middleware"]', None),
        ("import plugins\nMIDDLEWARE = [*plugins.middleware()]", None),
    ],
)
def test_django_csp_settings(tmp_path, settings, expected):
    assert Site(tmp_path, {"settings.py": settings}).sent("/", CSP) == expected


def test_branching_middleware_does_not_multiply(tmp_path):
    gate = """
        def gateN(get_response):
            def middleware(request):
                if request.user.is_staff:
                    return get_response(request)
                if request.user.is_active:
                    return get_response(request)
                return get_response(request)
            return middleware
    """
    layers = [*(f"gates.gate{n}" for n in range(14)), "django_permissions_policy.PermissionsPolicyMiddleware"]
    gates = "".join(gate.replace("gateN", f"gate{n}") for n in range(14))
    files = {"gates.py": gates, "settings.py": f'MIDDLEWARE = {layers}\nPERMISSIONS_POLICY = {{"tools": []}}'}
    assert Site(tmp_path, files).sent("/") == ["tools=()"]


def test_middleware_that_may_be_absent_is_unknown(tmp_path):
    settings = """
        import os
        MIDDLEWARE = []
        PERMISSIONS_POLICY = {"tools": []}
        if os.environ.get("STRICT"):
            MIDDLEWARE.append("django_permissions_policy.PermissionsPolicyMiddleware")
    """
    assert Site(tmp_path, {"settings.py": settings}).sent("/") is None
    assert Site(tmp_path, {}, Settings(variables={"STRICT": "1"})).sent("/") == ["tools=()"]


@pytest.mark.parametrize(
    ("hook", "reason"),
    [
        ('if os.getenv("X"):\n    response.headers["Permissions-Policy"] = "tools=()"', '`os.getenv("X")`'),
        ('if busy():\n    return response\nresponse.headers["Permissions-Policy"] = "a=()"', "`busy()`"),
        ('response.headers["Permissions-Policy"] = os.environ["POLICY"]', "the value of this header"),
        ("response.headers.update(load())", "the name of this header"),
        (f"n = {list(range(99))}\n[0 for a in n for b in n for c in n]", "too many steps"),
    ],
)
def test_what_cannot_be_evaluated_is_unknown(tmp_path, monkeypatch, hook, reason):
    monkeypatch.setattr("embedlint.hosting.frameworks.base.exchange.REQUEST_STEPS", 5_000)
    assert reason in Site(tmp_path, flask_with(hook)).reason("/login")


def test_a_partly_known_value_keeps_its_known_part(tmp_path):
    hook = 'response.headers["Permissions-Policy"] = f\'tools=(self "{os.environ.origin}")\''
    assert Site(tmp_path, flask_with(hook)).sent("/login") == ['tools=(self "…")']


def test_a_header_in_code_that_was_not_followed_is_unknown(tmp_path):
    wsgi = """
def wrap(inner):
    def call(environ, start):
        return inner(environ, lambda status, headers: start(status, headers + [("Permissions-Policy", "tools=()")]))
    return call
app.wsgi_app = wrap(app.wsgi_app)
"""
    site = Site(tmp_path, flask_with("pass", wsgi))
    assert (site.sent("/login"), site.sent("/login", CSP)) == (None, [])


def test_an_overwritten_value_is_recorded(tmp_path):
    later = '@app.after_request\ndef b(r):\n    r.headers["Permissions-Policy"] = "tools=()"\n    return r\n'
    site = Site(tmp_path, flask_with('response.headers["Permissions-Policy"] = "tools=*"', later))
    assert (site.sent("/login"), site.lost("/login")) == (["tools=*"], {"tools=()": "replaced by code that runs later"})


def test_applications_in_two_folders_stay_apart(tmp_path):
    closed = flask_with('response.headers["Permissions-Policy"] = "tools=()"')["app.py"]
    site = Site(tmp_path, {"host/app.py": closed, "widget/app.py": FLASK + PAGE})
    sent = {each.folder: len(each.get("/login").headers.lines) for each in site.deployments if each.hosts}
    assert sent == {"host": 1, "widget": 0}


@pytest.mark.parametrize("change", [lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff# é\n" + text])
def test_line_ends_and_byte_order_marks_change_nothing(tmp_path, change):
    text = flask_with('response.headers["Permissions-Policy"] = "tools=()"')["app.py"]
    (line,) = Site(tmp_path, {"app.py": change(text).encode()}).get("/login").headers.lines
    assert line.value.span.text == "tools=()"


def test_a_file_that_cannot_be_parsed_is_named(tmp_path):
    site = Site(tmp_path, {"app.py": FLASK + "def broken(:\n"})
    assert [(it.path, it.line, it.broken) for it in site.project.unchecked] == [("app.py", 4, True)]


def test_an_f_string_of_a_later_python_is_no_fault(tmp_path):
    site = Site(tmp_path, {"app.py": FLASK + 'title = f"{names["a"]}"\n' + PAGE})
    assert (site.routes, list(site.project.unchecked)) == ({"/login": "login.html"}, [])


def test_settings_that_cannot_be_parsed_leave_every_header_unknown(tmp_path):
    assert "cannot be parsed" in Site(tmp_path, {"settings.py": "MIDDLEWARE = [\n"}).reason("/")


def test_a_static_folder_is_served(tmp_path):
    app = 'app = Flask(__name__, static_folder=os.path.join(os.getcwd(), "site"), static_url_path="")\n'
    site = Site(tmp_path, {"app.py": f"import os\nfrom flask import Flask\n{app}", "site/login.html": ""})
    assert site.get("/login.html").file == "site/login.html"


def test_a_request_that_takes_too_many_steps_leaves_the_others_known(tmp_path):
    endless = f"if request.path == '/endless':\n    n = {[*range(99)]}\n    [0 for a in n for b in n for c in n]\n"
    site = Site(tmp_path, flask_with(endless + 'response.headers["Permissions-Policy"] = "tools=()"'))
    assert "too many steps" in site.reason("/endless")
    assert site.sent("/login") == ["tools=()"]


TALISMAN = 'from flask_talisman import Talisman; Talisman(app, permissions_policy={"tools": "()"})'
SETTINGS = 'ROOT_URLCONF = "urls"\nMIDDLEWARE = ["django_permissions_policy.PermissionsPolicyMiddleware"]\n'
POLICY = {"conf/security.py": 'PERMISSIONS_POLICY = {"tools": []}'}


@pytest.mark.parametrize(
    "files",
    [
        {"app.py": f'{FLASK}{PAGE}def main():\n    {TALISMAN}\nif __name__ == "__main__":\n    main()'},
        {"app.py": FLASK + PAGE, "live.py": f"from app import app\n{TALISMAN}"},
        {"conf/settings.py": SETTINGS + 'exec(open("conf/security.py").read())', **POLICY},
        {"conf/base.py": SETTINGS, "conf/__init__.py": "from split_settings.tools import include", **POLICY},
        {"app.py": FLASK + PAGE, "uwsgi.ini": "[uwsgi]\nadd-header = Permissions-Policy: tools=()"},
    ],
)
def test_a_policy_from_code_that_is_not_followed_is_unknown(tmp_path, files):
    assert Site(tmp_path, files).sent("/login") is None


def test_django_sends_the_nonce_that_a_layout_asks_for(tmp_path):
    files = {
        "settings.py": """
            from django.utils.csp import CSP
            ROOT_URLCONF = "urls"
            MIDDLEWARE = ["django.middleware.csp.ContentSecurityPolicyMiddleware"]
            SECURE_CSP = {"script-src": [CSP.NONCE, CSP.UNSAFE_INLINE]}
        """,
        "urls.py": """
            from django.urls import path
            from django.views.generic import TemplateView
            urlpatterns = [path("", TemplateView.as_view(template_name="home.html"))]
        """,
        "templates/home.html": '{% extends "base.html" %}',
        "templates/base.html": '<script nonce="{{ csp_nonce }}">start()</script>',
    }
    assert Site(tmp_path, files).sent("/", CSP) == ["script-src 'nonce-…' 'unsafe-inline'"]


def test_a_comment_does_not_choose_the_django_settings(tmp_path):
    files = {
        "shop/wsgi.py": """
            # os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings.base")
        """,
        "shop/settings/__init__.py": "",
        "shop/settings/base.py": 'MIDDLEWARE = ["django.middleware.clickjacking.XFrameOptionsMiddleware"]',
    }
    assert Site(tmp_path, files).sent("/", "x-frame-options") == ["DENY"]
