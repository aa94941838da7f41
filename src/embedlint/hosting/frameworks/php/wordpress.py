"""WordPress: the hooks of plugins and the theme, for a page of the site, `wp-login.php` and `wp-admin`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import ClassVar

from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Host, Response
from embedlint.hosting.frameworks.base.application import (
    SET_UP_CALL_BUDGET,
    SET_UP_STEPS,
    DeclaredRoute,
    FrameworkApplication,
)
from embedlint.hosting.frameworks.base.coverage import CodeSigns
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.php.runtime import PhpRuntime, path_test, quoted
from embedlint.interp.conditions import Guards, Question
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.library import CallTable, expand_names, returning
from embedlint.interp.generic.symbols import Declared
from embedlint.interp.generic.values import Invocation, LibraryFunction, TableValue, UnknownValue, Value, items, string
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join

LOGIN, ADMIN = "/wp-login.php", "/wp-admin/"

_START = ("muplugins_loaded", "plugins_loaded", "setup_theme", "after_setup_theme", "init", "wp_loaded")
_HOOKS = {
    LOGIN: ("login_init", "login_form_login"),
    ADMIN: ("admin_menu", "admin_init", "current_screen"),
    "/": ("parse_request", "wp_headers", "send_headers", "wp", "template_redirect", "template_include", "get_header"),
}
# A theme's templates, nearest first, with the address that each has under the usual permalinks.
_TEMPLATES = {"front-page": "/", "home": "/", "index": "/", "page": "/:page/", "single": "/:year/:month/:day/:post/"}
_TEMPLATES |= {"category": "/category/:name/", "tag": "/tag/:name/", "author": "/author/:name/"}
_TEMPLATES |= {"archive": "/:year/:month/", "search": "/search/:words/"}
_CORE = re.compile(r"(?:^|/)(?:wp-admin/|wp-includes/|wp-(?!content/)[\w-]+\.php$|xmlrpc\.php$)")


def discover(project: Project, paths: list[str], folder: str) -> Iterator[Host]:
    own = [path for path in paths if not _CORE.search(path) or project.mentions(path, b"Plugin Name:")]
    application = WordPress(PhpEvaluator(project, own or paths[:1], folder), folder)
    application.settings_files += paths
    if own and (application.coverage.sources or any("wp-content/" in path for path in own)):
        first = min(
            application.coverage.sources or own, key=lambda path: not project.mentions(path, b"Permissions-Policy")
        )
        application.evaluator.span = project.read(first).span(0, 0)
        yield application.host()


class WordPress(FrameworkApplication[PhpEvaluator]):
    STACK = "WordPress"
    SIGNS = CodeSigns(words=(b"_headers", b"add_action"))

    def __init__(self, evaluator: PhpEvaluator, folder: str) -> None:
        super().__init__(evaluator, folder)
        self.runtime = PhpRuntime(self)

    def set_up(self) -> None:
        project, paths = self.project, self.symbols.paths
        sheets = [
            path
            for path in project.named("style.css")
            if is_within(path, self.folder) and project.mentions(path, b"Theme Name")
        ]
        own = [sheet for sheet in sheets if "/twenty" not in sheet] or sheets
        children = [sheet for sheet in own if project.mentions(sheet, b"Template:")]
        self.themes = [folder_of(sheet) for sheet in (*children, *(other for other in own if other not in children))]
        is_one_theme = len(own) - len(children) <= 1 and len(children) <= 1
        plugins = [
            path
            for path in paths
            if folder_of(path).endswith("mu-plugins") or re.search(rb"(?i)plugin name:", project.data(path)[:8192])
        ]
        plugins.sort(key=lambda path: "mu-plugins/" not in path)
        self.entries: list[tuple[str, Guards]] = [(plugin, ()) for plugin in plugins if self._may_write(plugin)]
        for file in (join(theme, "functions.php") for theme in self.themes):
            if self._may_write(file):
                guards = () if is_one_theme else (Question(project.read(file).span(0, 0)),)
                self.entries.append((file, guards))
        self.endpoints += [DeclaredRoute(route, self.span) for route in (LOGIN, ADMIN)]
        for theme in self.themes:
            self.endpoints += self._templates(theme)

    def _may_write(self, entry: str) -> bool:
        is_single = folder_of(entry).endswith("/plugins")
        return entry in self.project.files and any(
            path == entry if is_single else is_within(path, folder_of(entry)) for path in self.coverage.sources
        )

    def _templates(self, theme: str) -> Iterator[DeclaredRoute]:
        files = [path for path in self.project.ending(".php", ".html") if is_within(path, theme)]
        stems = {
            file.rpartition("/")[2].partition(".")[0]: file
            for file in files
            if folder_of(file) in (theme, join(theme, "templates"))
        }
        routes = [(route, stems[stem]) for stem, route in _TEMPLATES.items() if stem in stems]
        for stem, file in stems.items():
            kind, _, name = stem.partition("-")
            if name and kind in ("page", "template", "archive", "single"):
                routes.append((f"/{name}/:post/" if kind == "single" else f"/{name}/", file))
        for route, file in routes:
            yield DeclaredRoute(route, self.project.read(file).span(0, 0), file)

    @property
    def area(self) -> str:
        if self.exchange.path.endswith(LOGIN):
            return LOGIN
        return ADMIN if ADMIN in f"{self.exchange.path}/" else "/"

    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        self.evaluator.steps_left = self.evaluator.call_steps_left = SET_UP_STEPS
        self.evaluator.call_budget = SET_UP_CALL_BUDGET
        self.hooks: dict[str, list[tuple[int, Value, Guards]]] = {}
        self.evaluator.globals.entries = {"$pagenow": self.text(LOGIN[1:] if self.area == LOGIN else "index.php")}
        self.evaluator.remember(
            "script", value=self.text({LOGIN: LOGIN, ADMIN: f"{ADMIN}index.php"}.get(self.area, "/index.php"))
        )
        for name in ("ABSPATH", "WPINC"):
            self.evaluator.remember("defined", name)
        for hook in ("login_init", "admin_init"):
            self.hooks[hook] = [(10, LibraryFunction(partial(self._default, "X-Frame-Options", "SAMEORIGIN")), ())]
        self.hooks["admin_init"].append(
            (10, LibraryFunction(partial(self._default, "Referrer-Policy", "strict-origin-when-cross-origin")), ())
        )
        self.exchange.end(
            "page",
            endpoint.span if endpoint else self.span,
            files=[endpoint.handler] if endpoint and endpoint.handler else [],
        )
        for path, guards in self.entries:
            self.evaluator.run_guarded(guards, partial(self.evaluator.load, path, None, True), lambda: None)
        for hook in (*_START, *_HOOKS[self.area]):
            headers = self.fire(hook, TableValue(self.span) if hook == "wp_headers" else UnknownValue(self.span))
            if hook == "wp_headers":
                self.evaluator.each(
                    headers,
                    lambda name, value: self.exchange.write(
                        Operation.SET, name, value, getattr(value, "span", self.span)
                    ),
                    self.span,
                )

    def _default(self, name: str, value: str, call: Invocation) -> None:
        self.exchange.write(Operation.SET, self.text(name), self.text(value), self.span)

    def fire(self, hook: str, value: Value) -> Value:
        """Run an action or a filter, with whatever it adds to itself on the way."""
        done: list[object] = []
        while waiting := [
            added for added in self.hooks.get(hook, ()) if not any(added is finished for finished in done)
        ]:
            done.append(entry := min(waiting, key=lambda added: added[0]))
            self.evaluator.step()
            value = self.evaluator.run_guarded(
                entry[2], partial(self.evaluator.invoke, entry[1], self.span, value), partial(_same, value)
            )
        return value

    def _add(self, call: Invocation) -> None:
        priority = call.get(2)
        if not isinstance(priority, int):
            priority = 10**9 if "PHP_INT_MAX" in call.span.text else 10
        self.hooks.setdefault(string(call.get(0)), []).append((priority, call.get(1), self.evaluator.guards))

    def _remove(self, call: Invocation) -> None:
        hook, name = string(call.get(0)), string(call.get(1))
        own = self.hooks.get(hook, [])
        if name == "send_frame_options_header":
            del own[:1]
        self.hooks[hook] = [entry for entry in own if HOLE in name or string(entry[1]) != name]

    def _is_page(self, call: Invocation) -> Value:
        """`/slug/` is taken to be a page."""
        slugs = items(*call.arguments)
        if not all(isinstance(slug, Text) and slug.known for slug in (*slugs, self.text(self.exchange.path))):
            return UnknownValue(call.span)
        own = self.exchange.path.strip("/")
        return (
            self.area == "/"
            and bool(own)
            and (not slugs or any(slug.value.lower() in (own, own.rpartition("/")[2]) for slug in slugs))
        )

    def _theme_path(self, call: Invocation) -> Value:
        theme = next((folder for folder in self.themes if is_within(call.span.path, folder)), folder_of(call.span.path))
        return Text(f"/{join(theme, string(call.get(0)))}", call.span)

    def registers_itself(self, declared: Declared) -> bool:
        """Loaders find classes by their folder or their attributes."""
        return (
            declared.owner is not None and b"add_action" in self.project.data(declared.unit.path)
        ) or super().registers_itself(declared)

    def advise(self, route: str, response: Response, policy: str) -> str:
        hook = {LOGIN: "login_init", ADMIN: "admin_init"}.get(route, "template_redirect")
        line = f"header({quoted(f'Permissions-Policy: {policy}')});"
        if hook == "template_redirect":
            test = path_test(route, "parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH)")
            line = f"if ({test}) {{\n        {line}\n    }}"
        action = f"add_action('{hook}', function () {{\n    {line}\n}}, PHP_INT_MAX);"
        return f"// In a plugin, or the theme's functions.php:\n{action}"

    CALLS: ClassVar[CallTable[WordPress]] = {
        **expand_names(
            {
                "add_action add_filter": _add,
                "remove_action remove_filter": _remove,
                "apply_filters do_action": lambda app, call: app.fire(string(call.get(0)), call.get(1)),
                "is_admin": lambda app, call: app.area == ADMIN,
                "is_login": lambda app, call: app.area == LOGIN,
                "is_front_page": lambda app, call: (
                    UnknownValue(call.span) if HOLE in app.exchange.path else app.exchange.path == "/"
                ),
                "is_page": _is_page,
                "is_checkout": lambda app, call: app._is_page(Invocation(call.span, [app.text("checkout")])),
                "is_ssl __return_true": returning(True),
                "wp_doing_ajax wp_doing_cron wp_is_json_request is_feed is_customize_preview __return_false": returning(
                    False
                ),
                "wp_get_environment_type": returning("production"),
                "get_template_directory get_stylesheet_directory": _theme_path,
                "get_theme_file_path get_parent_theme_file_path": _theme_path,
                "plugin_dir_path": lambda app, call: Text(folder_of(string(call.get(0))) + "/", call.span),
            }
        ),
    }


def _same(value: Value) -> Value:
    return value
