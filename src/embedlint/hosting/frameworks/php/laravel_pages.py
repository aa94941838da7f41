"""Declare the pages of Laravel's packages: signing in with laravel/ui or Fortify, and admin panels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from embedlint.hosting.frameworks.base.application import FrameworkPart
from embedlint.hosting.frameworks.base.policies import setting
from embedlint.hosting.frameworks.php.laravel_config import LaravelConfig, option_or
from embedlint.hosting.frameworks.php.laravel_routes import LaravelRouter, RouteChain
from embedlint.interp.generic.languages.php import PhpEvaluator
from embedlint.interp.generic.symbols import Type
from embedlint.interp.generic.values import Invocation, ObjectValue, TableValue, items, name_of, string


class AuthPage(NamedTuple):
    path: str
    name: str  # of the route
    view: str  # the one that starter kits publish
    switch: str = ""  # the option of `Auth::routes()`, or the feature of Fortify, that brings the page


_UI_PAGES = (
    AuthPage("login", "login", "auth.login", "login"),
    AuthPage("register", "register", "auth.register", "register"),
    AuthPage("password/reset", "password.request", "auth.passwords.email", "reset"),
    AuthPage("password/reset/{token}", "password.reset", "auth.passwords.reset", "reset"),
    AuthPage("password/confirm", "password.confirm", "auth.passwords.confirm", "confirm"),
)
_FORTIFY_PAGES = (
    AuthPage("login", "login", "auth.login"),
    AuthPage("register", "register", "auth.register", "registration"),
    AuthPage("forgot-password", "password.request", "auth.forgot-password", "resetPasswords"),
    AuthPage("reset-password/{token}", "password.reset", "auth.reset-password", "resetPasswords"),
    AuthPage("user/confirm-password", "password.confirm", "auth.confirm-password"),
    AuthPage("two-factor-challenge", "two-factor.login", "auth.two-factor-challenge", "twoFactorAuthentication"),
)


class AdminPackage(NamedTuple):
    name: str
    config_files: tuple[str, ...]  # newest first
    path_option: str
    default_path: str
    middleware_option: str
    home: str = ""  # below its path


_ADMIN_PACKAGES = (
    AdminPackage("laravel/nova", ("nova",), "path", "nova", "middleware"),
    AdminPackage("orchid/platform", ("orchid", "platform"), "prefix", "admin", "middleware.private"),
    AdminPackage("backpack/crud", ("backpack/base",), "route_prefix", "admin", "web_middleware", "dashboard"),
)
# For each method of a Filament panel, the page that it adds.
_FILAMENT_PAGES = {"login": "login", "registration": "register", "passwordReset": "password-reset/request"}


class PackagePages(FrameworkPart[PhpEvaluator]):
    def __init__(self, router: LaravelRouter, config: LaravelConfig, has_view: Callable[[str], object]) -> None:
        super().__init__(config.app)
        self._router, self._config, self._has_view = router, config, has_view

    def declare_installed(self) -> None:
        """Declare the pages of the packages that need no line in a route file."""
        if self._is_installed("laravel/fortify") or self._is_installed("laravel/jetstream"):
            self._declare_fortify()
        for package in _ADMIN_PACKAGES:
            if self._is_installed(package.name):
                self._declare_package(package)

    def declare_filament(self, provider: Type) -> None:
        """A panel passes only the middleware that it lists."""
        panel = self._router.start(provider.span)
        self.evaluator.invoke_method(ObjectValue(provider, provider.span), "panel", provider.span, panel)
        self._declare_admin(panel)
        self.app.endpoints += [panel.endpoint(path) for method, path in _FILAMENT_PAGES.items() if panel.all(method)]

    def _is_installed(self, package: str) -> bool:
        return self.project.mentions(self.app.file("composer.json"), f'"{package}"'.encode())

    def _declare_package(self, package: AdminPackage) -> None:
        published = (name for name in package.config_files if self.app.file(f"config/{name}.php") in self.project.files)
        options = self._config.of_package(next(published, package.config_files[0]))
        path = option_or(options, package.path_option, self.app.text(package.default_path))
        middleware = setting(options, *package.middleware_option.split(".")) or self.app.text("web")
        self._declare_admin(
            self._router.start(self.app.span, middleware=items(middleware), prefix=[path]), package.home
        )

    def _declare_admin(self, chain: RouteChain, home: str = "") -> None:
        self.app.endpoints.append(replace(chain.endpoint(home), sensitive="admin"))

    def _declare_ui(self, call: Invocation) -> None:
        for page in _UI_PAGES:
            if setting(call.get(0), page.switch) is not False:
                self._declare(page, self._router.start(call.span))

    def _declare_fortify(self) -> None:
        options = self._config.of_package("fortify")
        is_ignored = self.app.mentions(("Provider.php",), rb"(?m)^\s*[\w\\]*Fortify::ignoreRoutes\(")
        if is_ignored or setting(options, "views") is False:
            return
        middleware, features = option_or(options, "middleware", self.app.text("web")), setting(options, "features")
        chain = self._router.start(self.app.span, middleware=items(middleware), prefix=[setting(options, "prefix")])
        enabled = [name_of(feature) for feature in items(features)]
        for page in _FORTIFY_PAGES:
            if not (page.switch and isinstance(features, TableValue)) or f"Features.{page.switch}()" in enabled:
                renamed = setting(options, "paths", *page.name.split("."))
                self._declare(page._replace(path=string(renamed) or page.path), chain)

    def _declare(self, page: AuthPage, chain: RouteChain) -> None:
        """A page whose view is not found is taken to be unused, except for the sign-in page."""
        view = next(filter(self._has_view, (page.view, f"livewire.{page.view}", f"inertia:{page.view}")), None)
        if view or page.name == "login":
            self.app.endpoints.append(chain.endpoint(page.path, page.name, view=view and self.app.text(view)))

    CALLS = {"Auth.routes": _declare_ui}
