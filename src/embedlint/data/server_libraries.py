"""Server-side libraries that put scripts in a page: documentation pages of API frameworks, and captcha fields.

Read in fastapi 0.170, flask-restx 1.3, drf-spectacular 0.30, django-ninja 1.8, @hono/swagger-ui 0.6, @scalar/core 0.3,
scalar-fastapi, django-recaptcha 4.1, django-hCaptcha 0.2, django-turnstile 0.1 and Flask-WTF 1.3.
"""

from __future__ import annotations

from typing import NamedTuple

_PYTHON, _JAVASCRIPT = (".py",), (".js", ".mjs", ".ts", ".mts")
_SWAGGER = "https://cdn.jsdelivr.net/npm/swagger-ui-dist@5/swagger-ui-bundle.js"
_SCALAR = "https://cdn.jsdelivr.net/npm/@scalar/api-reference"
_RECAPTCHA = "https://www.google.com/recaptcha/api.js"


class ServerLibrary(NamedTuple):
    name: str
    endings: tuple[str, ...]  # of the files that can use it
    imported_as: str  # a pattern that such a file holds
    call: str  # the class or function that makes the page or the field
    script: str
    route: str = ""  # where the page is served, if the call alone decides that
    route_option: str = ""  # the argument that moves the page, or switches it off
    unless_anywhere: str = ""  # a pattern for a setting that makes it load another script, or none


SERVER_LIBRARIES = (
    ServerLibrary(
        "FastAPI",
        _PYTHON,
        "fastapi",
        "FastAPI",
        _SWAGGER,
        "/docs",
        "docs_url",
        r"""openapi_url\b(?!\s*=\s*f?["']/)|swagger_js_url""",
    ),
    ServerLibrary(
        "FastAPI", _PYTHON, r"fastapi\.openapi\.docs", "get_swagger_ui_html", _SWAGGER, unless_anywhere="swagger_js_url"
    ),
    ServerLibrary(
        "scalar-fastapi",
        _PYTHON,
        "scalar_fastapi",
        "get_scalar_api_reference",
        _SCALAR,
        unless_anywhere="scalar_js_url",
    ),
    ServerLibrary(
        "Flask-RESTX",
        _PYTHON,
        "flask_restx",
        "Api",
        "/swaggerui/swagger-ui-bundle.js",
        "/",
        "doc",
        r"\.documentation\b",
    ),
    ServerLibrary(
        "drf-spectacular",
        _PYTHON,
        "drf_spectacular",
        "SpectacularSwaggerView.as_view",
        "https://cdn.jsdelivr.net/npm/swagger-ui-dist@latest/swagger-ui-bundle.js",
        unless_anywhere=r"SWAGGER_UI_DIST|csp_(?:exempt|update|replace|override)|EXCLUDE_URL_PREFIXES",
    ),
    ServerLibrary(
        "drf-spectacular",
        _PYTHON,
        "drf_spectacular",
        "SpectacularRedocView.as_view",
        "https://cdn.jsdelivr.net/npm/redoc@latest/bundles/redoc.standalone.js",
        unless_anywhere=r"REDOC_DIST|csp_(?:exempt|update|replace|override)|EXCLUDE_URL_PREFIXES",
    ),
    ServerLibrary(
        "Django Ninja",
        _PYTHON,
        "ninja",
        "NinjaAPI",
        _SWAGGER,
        unless_anywhere=r"""["']ninja["']|\bdocs(?:_url|_decorator)?\s*=|EXCLUDE_URL_PREFIXES""",
    ),
    ServerLibrary(
        "@hono/swagger-ui",
        _JAVASCRIPT,
        "@hono/swagger-ui",
        "swaggerUI",
        "https://cdn.jsdelivr.net/npm/swagger-ui-dist/swagger-ui-bundle.js",
        unless_anywhere="manuallySwaggerUIHtml|baseUrl",
    ),
    ServerLibrary(
        "Scalar",
        _JAVASCRIPT,
        r"@scalar/(?:express|hono|nestjs|nextjs)-api-reference",
        "(?:apiReference|ApiReference|Scalar)",
        _SCALAR,
        unless_anywhere=r"\bcdn\s*:",
    ),
    ServerLibrary(
        "django-recaptcha",
        _PYTHON,
        r"captcha\.fields|wagtailcaptcha",
        r"(?:ReCaptchaField|class \w+(?=\([^()]*WagtailCaptcha\w*Form\b))",
        _RECAPTCHA,
        unless_anywhere="RECAPTCHA_DOMAIN",
    ),
    ServerLibrary(
        "Flask-WTF", _PYTHON, "flask_wtf", "RecaptchaField", _RECAPTCHA, unless_anywhere="RECAPTCHA_(?:SCRIPT|HTML)"
    ),
    ServerLibrary(
        "django-hCaptcha",
        _PYTHON,
        "hcaptcha",
        "hCaptchaField",
        "https://hcaptcha.com/1/api.js",
        unless_anywhere="JS_API_URL",
    ),
    ServerLibrary(
        "django-turnstile",
        _PYTHON,
        r"turnstile\.fields",
        "TurnstileField",
        "https://challenges.cloudflare.com/turnstile/v0/api.js",
        unless_anywhere="JS_API_URL",
    ),
)
