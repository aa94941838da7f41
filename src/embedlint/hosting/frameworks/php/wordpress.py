"""Run the hooks of WordPress's plugins and theme, for a page of the site, `wp-login.php` and `wp-admin`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from embedlint.core.records import record
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.interface import Host, Response
from embedlint.hosting.frameworks.base.application import SET_UP_CALL_BUDGET, SET_UP_STEPS, FrameworkApplication
from embedlint.hosting.frameworks.base.coverage import CodeSigns
from embedlint.hosting.frameworks.base.routes import DeclaredRoute
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.hosting.frameworks.php.runtime import PhpRuntime, path_test, quoted
from embedlint.interp.conditions import Guards, Question
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.library import returning
from embedlint.interp.generic.symbols import Declared
from embedlint.interp.generic.values import Invocation, LibraryFunction, TableValue, UnknownValue, Value, items, string
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join

LOGIN, ADMIN = "/wp-login.php", "/wp-admin/"
DEFAULT_PRIORITY = 10

_START = ("muplugins_loaded", "plugins_loaded", "setup_theme", "after_setup_theme", "init", "wp_loaded")
_HOOKS = {
    LOGIN: ("login_init", "login_form_login"),
    ADMIN: ("admin_menu", "admin_init", "current_screen"),
    "/": ("parse_request", "wp_headers", "send_headers", "wp", "template_redirect", "template_include", "get_header"),
}

_SCRIPTS = {LOGIN: LOGIN, ADMIN: f"{ADMIN}index.php", "/": "/index.php"}
# A theme's templates, nearest first, with the address that each has under the usual permalinks.
_TEMPLATES = {"front-page": "/", "home": "/", "index": "/", "page": "/:page/", "single": "/:year/:month/:day/:post/"}
_TEMPLATES |= {"category": "/category/:name/", "tag": "/tag/:name/", "author": "/author/:name/"}
_TEMPLATES |= {"archive": "/:year/:month/", "search": "/search/:words/"}
_CORE = re.compile(r"(?:^|/)(?:wp-admin/|wp-includes/|wp-(?!content/)[\w-]+\.php$|xmlrpc\.php$)")


@record
class HookCallback:
    priority: int
    function: Value
    guards: Guards = ()


def discover(project: Project, paths: list[str], folder: str) -> Iterator[Host]:
    own = [path for path in paths if not _CORE.search(path) or project.mentions(path, b"Plugin Name:")]
    application = WordPress(PhpEvaluator(project, own or paths[:1], folder), folder)
    application.settings_files += paths
    if own and (application.coverage.sources or any("wp-content/" in path for path in own)):
        writers = application.coverage.sources or own
        first = min(writers, key=lambda path: not project.mentions(path, b"Permissions-Policy"))
        application.evaluator.span = project.read(first).span(0, 0)
        yield application.host()


class WordPress(FrameworkApplication[PhpEvaluator]):
    STACK = "WordPress"
    SIGNS = CodeSigns(words=(b"_headers", b"add_action"))

    def __init__(self, evaluator: PhpEvaluator, folder: str) -> None:
        super().__init__(evaluator, folder)
        self.runtime = PhpRuntime(self)

    def set_up(self) -> None:
        project = self.project
        sheets = [path for path in project.named("style.css") if is_within(path, self.folder)]
        sheets = [sheet for sheet in sheets if project.mentions(sheet, b"Theme Name")]
        own = [sheet for sheet in sheets if "/twenty" not in sheet] or sheets
        children = [sheet for sheet in own if project.mentions(sheet, b"Template:")]
        self.themes = [folder_of(sheet) for sheet in (*children, *(other for other in own if other not in children))]
        is_one_theme = len(own) - len(children) <= 1 and len(children) <= 1
        plugins = sorted(filter(self._is_plugin, self.symbols.paths), key=lambda path: "mu-plugins/" not in path)
        self.entries: list[tuple[str, Guards]] = [(plugin, ()) for plugin in plugins if self._may_write(plugin)]
        for file in (join(theme, "functions.php") for theme in self.themes):
            if self._may_write(file):
                guards = () if is_one_theme else (Question(project.read(file).span(0, 0)),)
                self.entries.append((file, guards))
        self.endpoints += [DeclaredRoute(route, self.span) for route in (LOGIN, ADMIN)]
        for theme in self.themes:
            self.endpoints += self._templates(theme)

    def _is_plugin(self, path: str) -> bool:
        return folder_of(path).endswith("mu-plugins") or b"plugin name:" in self.project.data(path)[:8192].lower()

    def _may_write(self, entry: str) -> bool:
        own = entry if folder_of(entry).endswith("/plugins") else folder_of(entry)  # A plugin may be one file.
        return entry in self.project.files and any(is_within(path, own) for path in self.coverage.sources)

    def _templates(self, theme: str) -> Iterator[DeclaredRoute]:
        folders = (theme, join(theme, "templates"))
        files = [path for path in self.project.ending(".php", ".html") if folder_of(path) in folders]
        stems = {file.rpartition("/")[2].partition(".")[0]: file for file in files}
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
        self.evaluator.allow(SET_UP_STEPS, SET_UP_CALL_BUDGET)
        self.evaluator.globals.entries = {"$pagenow": self.text(_SCRIPTS[self.area].rpartition("/")[2])}
        self.evaluator.remember("script", value=self.text(_SCRIPTS[self.area]))
        for name in ("ABSPATH", "WPINC"):
            self.evaluator.remember("defined", name)
        frames = self._own_callback("X-Frame-Options", "SAMEORIGIN")
        referrer = self._own_callback("Referrer-Policy", "strict-origin-when-cross-origin")
        self.hooks = {"login_init": [frames], "admin_init": [frames, referrer]}
        template = endpoint and endpoint.handler
        self.exchange.end("page", endpoint.span if endpoint else self.span, files=[template] if template else [])
        for path, guards in self.entries:
            self.evaluator.run_guarded(guards, partial(self.evaluator.load, path, None, True))
        for hook in (*_START, *_HOOKS[self.area]):
            if hook == "wp_headers":
                self.evaluator.each(self.fire(hook, TableValue(self.span)), self._send, self.span)
            else:
                self.fire(hook, UnknownValue(self.span))

    def _send(self, name: Value, value: Value) -> None:
        self.exchange.write(Operation.SET, name, value, getattr(value, "span", self.span))

    def _own_callback(self, header: str, value: str) -> HookCallback:
        return HookCallback(DEFAULT_PRIORITY, LibraryFunction(lambda _: self.exchange.send(header, self.text(value))))

    def fire(self, hook: str, value: Value) -> Value:
        """Run an action or a filter, with whatever it adds to itself on the way."""
        done: set[HookCallback] = set()

        def run(callback: HookCallback, given: Value) -> Value:
            call = partial(self.evaluator.invoke, callback.function, self.span, given)
            return self.evaluator.run_guarded(callback.guards, call, lambda: given)

        while waiting := [added for added in self.hooks.get(hook, ()) if added not in done]:
            done.add(callback := min(waiting, key=lambda added: added.priority))
            self.evaluator.step()
            value = run(callback, value)
        return value

    def _add(self, call: Invocation) -> None:
        priority = call.get(2)
        if not isinstance(priority, int):
            priority = 10**9 if "PHP_INT_MAX" in call.span.text else DEFAULT_PRIORITY
        self.hooks.setdefault(string(call.get(0)), []).append(
            HookCallback(priority, call.get(1), self.evaluator.guards)
        )

    def _remove(self, call: Invocation) -> None:
        hook, name = string(call.get(0)), string(call.get(1))
        own = self.hooks.get(hook, [])
        if name == "send_frame_options_header":
            del own[:1]
        self.hooks[hook] = [added for added in own if HOLE in name or string(added.function) != name]

    def _is_page(self, call: Invocation) -> Value:
        """`/slug/` is taken to be a page."""
        slugs = items(*call.arguments)
        if not all(isinstance(slug, Text) and slug.known for slug in (*slugs, self.text(self.exchange.path))):
            return UnknownValue(call.span)
        own = self.exchange.path.strip("/")
        is_named = not slugs or any(slug.value.lower() in (own, own.rpartition("/")[2]) for slug in slugs)
        return self.area == "/" and bool(own) and is_named

    def _is_front_page(self, call: Invocation) -> Value:
        return UnknownValue(call.span) if HOLE in self.exchange.path else self.exchange.path == "/"

    def _theme_path(self, call: Invocation) -> Value:
        theme = next((folder for folder in self.themes if is_within(call.span.path, folder)), folder_of(call.span.path))
        return Text(f"/{join(theme, string(call.get(0)))}", call.span)

    def registers_itself(self, declared: Declared) -> bool:
        """Loaders find classes by their folder or their attributes."""
        adds_actions = declared.owner is not None and b"add_action" in self.project.data(declared.unit.path)
        return adds_actions or super().registers_itself(declared)

    def advise(self, route: str, response: Response, policy: str) -> str:
        hook = {LOGIN: "login_init", ADMIN: "admin_init"}.get(route, "template_redirect")
        line = f"header({quoted(f'Permissions-Policy: {policy}')});"
        if hook == "template_redirect":
            line = f"if ({path_test(route)}) {{\n        {line}\n    }}"
        action = f"add_action('{hook}', function () {{\n    {line}\n}}, PHP_INT_MAX);"
        return f"// In a plugin, or the theme's functions.php:\n{action}"

    CALLS = {
        "add_action add_filter": _add,
        "remove_action remove_filter": _remove,
        "apply_filters do_action": lambda app, call: app.fire(string(call.get(0)), call.get(1)),
        "is_admin": lambda app, call: app.area == ADMIN,
        "is_login": lambda app, call: app.area == LOGIN,
        "is_front_page": _is_front_page,
        "is_page": _is_page,
        "is_checkout": lambda app, call: app._is_page(Invocation(call.span, [app.text("checkout")])),
        "is_ssl __return_true": returning(True),
        "wp_doing_ajax wp_doing_cron wp_is_json_request is_feed is_customize_preview __return_false": returning(False),
        "wp_get_environment_type": returning("production"),
        "get_template_directory get_stylesheet_directory get_theme_file_path get_parent_theme_file_path": _theme_path,
        "plugin_dir_path": lambda app, call: Text(folder_of(string(call.get(0))) + "/", call.span),
    }
