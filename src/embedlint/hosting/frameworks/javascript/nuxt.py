"""This module models Nuxt: route rules, server middleware, and `pages` with their layouts."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.urls import Url
from embedlint.core.values import Text, shown
from embedlint.data.frameworks import NUXT
from embedlint.hosting.common.interface import Host, Response, Route
from embedlint.hosting.common.patterns import SAMPLE_SEGMENT
from embedlint.hosting.frameworks.header_writes import HeaderWrites, perhaps, possible_writes, unknown_writes
from embedlint.hosting.frameworks.host_builder import HandledRequest
from embedlint.hosting.frameworks.javascript import nitro, web
from embedlint.hosting.frameworks.javascript.configs import FrameworkConfig
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.file_frameworks import FileFramework
from embedlint.hosting.frameworks.javascript.file_routes import FileRoutes, page_segments, paths_below, without_base
from embedlint.hosting.frameworks.javascript.nuxt_security import FOR_ANY_RESOURCE, security_writes
from embedlint.hosting.frameworks.javascript.recorder import names_header, quoted, route_write
from embedlint.interp.js.choices import is_nullish, present, span_of
from embedlint.interp.js.coercion import string_of, truth
from embedlint.interp.js.members import entries_of, is_complete
from embedlint.interp.js.objects import Arr, Obj, Val, is_certain, options_of
from embedlint.parsers.javascript import SUFFIXES
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within, join, lineage

_PAGES = (".vue", ".tsx", ".jsx")
_STATIC_PRESETS = ("static", "github-pages", "gitlab-pages")
_RULES = (
    ("routeRules",),
    ("nitro", "routeRules"),
    ("$production", "routeRules"),
    ("$production", "nitro", "routeRules"),
)


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    for package, path in {folder_of(path): path for path in candidates}.items():
        if "layers" not in package.split("/")[-2:-1]:  # a layer is a part of the application above it
            yield Nuxt(project, package, path).host()


class Nuxt(FileFramework):
    framework = NUXT
    skipped = "a static build has no server to send it"

    def __init__(self, project: Project, package: str, path: str) -> None:
        super().__init__(project, package, path)
        runtime = self.runtime
        self.config = config = FrameworkConfig(runtime, path, self.span)
        self.base = (config.string("app", "baseURL") or "").rstrip("/")
        self.rules: dict[str, list[tuple[Val, HeaderWrites]]] = {}
        self.unknown_rules: HeaderWrites = ()
        for names in _RULES:
            self._read_rules(config.get(*names))
        if not is_nullish(config.get("extends")) or join(package, "layers") in project.folders:
            self.unknown_rules += runtime.recorder.unevaluated(self.span, "the route rules of layers are not read")
        modules = (item.items if isinstance(item, Arr) else [item] for item in config.items(config.get("modules")))
        # The module's name, and the options that may stand beside it.
        self.security = next((one for one in modules if one and string_of(one[0]) == "nuxt-security"), None)
        own = config.string("srcDir")
        has_app = self.folder("app/pages") or join(package, "app/app.vue") in project.files
        self.source = join(package, own or ("app" if has_app else ""))
        self.pages = FileRoutes(project, self._routes(), join(package, "public"), self.base)
        server = self.folder("server") or join(self.source, "server")
        self.server = nitro.NitroServer(runtime, server, self.span)
        self.endpoints = FileRoutes(project, self._server_routes(join(server, "routes")), "")
        preset = (config.string("nitro", "preset") or "").replace("_", "-")
        self.static_by = preset in _STATIC_PRESETS and span_of(config.get("nitro", "preset"), self.span)
        builds = re.search(rb'"build"\s*:\s*"[^"]*nux[it] generate', project.data(join(package, "package.json")))
        self.is_generated = bool(builds or config.flag("nitro", "static"))

    def explore(self) -> list[str]:
        self.server.run(web.ANY_URL, (), ())
        probes = [self.base + re.sub(r"\*+(:\w+)?|:\w+", SAMPLE_SEGMENT, pattern) for pattern in self.rules]
        for path in ("/", *probes) if self.security else ():
            self._security(path)
        return [*probes, *self.runtime.recorder.probes()]

    def follow(self, url: Url) -> HandledRequest:
        config, path = self.config, without_base(url.path, self.base) or url.path
        rules = [entry for pattern in nitro.matching(self.rules, path) for entry in self.rules[pattern]]
        writes = self.unknown_rules + tuple(write for _, own in rules for write in own) + config.fault_writes
        for rule, _ in reversed(rules):
            if isinstance(target := config.at(rule, "redirect"), (Text, Obj)):
                to = config.at(target, "to") if isinstance(target, Obj) else target
                status = web.status_of(config.at(target, "statusCode"), 307)
                return RequestEnding(target.span, writes, status, shown(string_of(to))).handled()
            if isinstance(target := config.at(rule, "proxy"), (Text, Obj)):
                return RequestEnding(target.span, unknown_writes(target.span, "the request is passed on")).handled()
        file = self.pages.file_at(url)
        if not file and (endpoint := self.endpoint_at(url)):
            for_any_resource = tuple(write for write in self._security(path) if write.key in FOR_ANY_RESOURCE)
            writes = self.server.run(url, writes, for_any_resource, endpoint.files[-1])
        elif not file:  # public files are sent before middleware runs
            rendered = self.server.run(url, writes, self._security(path)) + self._page_doubts(url)
            is_built = self.is_generated or any(truth(config.at(rule, "prerender")) for rule, _ in rules[-1:])
            later = tuple(write for write in rendered if write not in writes)
            writes = writes + perhaps(later, "this page is prerendered, so this may not run") if is_built else rendered
        if self.is_generated and not self.static_by:
            writes = perhaps(writes, "after `nuxt generate`, only some platforms send the headers of route rules")
        return self.handled(RequestEnding(self.span, writes, file=file), None)

    def advise(self, route: str, response: Response, policy: str) -> str:
        for line in (response.headers.get(PERMISSIONS_POLICY) or ())[-1:]:
            if is_within(line.span.path, self.server.folder):
                write = route_write("getRequestURL(event).pathname", route, policy, "setResponseHeader(event, ")
                return f"add this to {line.span.path}, after line {line.span.line}:\n{write}"
        pattern = re.sub(r":\w+\*", "**", without_base(route, self.base) or route)
        entry = f'{quoted(pattern)}: {{ headers: {{ "Permissions-Policy": {quoted(policy)} }} }},'
        if pattern in self.rules:
            where = f"add this to the `headers` of the route rule {quoted(pattern)} in {self.config.path}"
            return f'{where}:\n"Permissions-Policy": {quoted(policy)},'
        if self.rules:
            return f"add this to `routeRules` in {self.config.path}:\n{entry}"
        return f"add this to the config in {self.config.path}:\nrouteRules: {{\n  {entry}\n}},"

    def _read_rules(self, rules: Val) -> None:
        if is_nullish(rules):
            return
        if not (isinstance(rules, Obj) and is_complete(rules)):
            reason = "not all route rules can be evaluated"
            self.unknown_rules += self.runtime.recorder.unevaluated(span_of(rules, self.span), reason)
        for option in options_of(rules):
            for pattern, rule in entries_of(option) if isinstance(option, Obj) else ():
                writes = self.runtime.recorder.table(self.config.at(present(rule), "headers"), self.span)
                is_sure = is_certain(rule) and option is rules
                self.rules.setdefault(pattern, []).append((rule, writes if is_sure else perhaps(writes)))

    def _security(self, path: str) -> HeaderWrites:
        rules = [(pattern, rule) for pattern in nitro.matching(self.rules, path) for rule, _ in self.rules[pattern]]
        if not self.security:
            return ()
        name, *inline = self.security
        return security_writes(self.config, [self.config.get("security"), *inline], rules, span_of(name, self.span))

    def _page_doubts(self, url: Url) -> HeaderWrites:
        route = self.pages.route_at(url)
        files = self.setting_headers(route.files if route else (), b"ResponseHeader", b"RouteRules", b"setHeader")
        reason = "headers that a page or layout sets are not evaluated"
        places = ((self.project.read(path).span(0, 0), names_header(self.project, path)) for path in files)
        return tuple(write for span, keys in places for write in possible_writes(span, reason, keys))

    def _server_routes(self, root: str) -> Iterator[Route]:
        """Yield the handlers of GET requests. `badge.get.ts` and `badge.ts` both answer `/badge`."""
        for path in paths_below(self.project, root, SUFFIXES):
            if not re.search(r"\.(post|put|patch|delete|options|head)\.\w+$", path):
                yield self.route(page_segments(re.sub(r"\.get(?=\.\w+$)", "", path), root), path)

    def _routes(self) -> Iterator[Route]:
        project, root = self.project, join(self.source, "pages")
        application = join(self.source, "app.vue")
        if root not in project.folders and application in project.files:
            yield self.route([], application)
        for path in paths_below(project, root, _PAGES):
            chosen = re.search(rb"""definePageMeta\b[^;]{0,2000}?\blayout\s*:\s*["']?([\w-]+)""", project.data(path))
            layout = join(self.source, f"layouts/{chosen[1].decode() if chosen else 'default'}.vue")
            parents = [f"{folder}.vue" for folder in lineage(folder_of(path)) if folder.startswith(f"{root}/")]
            if f"{path.removesuffix('.vue')}/index.vue" not in project.files:
                yield self.route(page_segments(path, root), application, layout, *reversed(parents), path)
