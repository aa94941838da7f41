"""Run an ASP.NET Core application's `Program` or `Startup`, which builds the pipeline that a request passes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from embedlint.hosting.common.interface import Host, Response
from embedlint.hosting.frameworks.aspnet import routes
from embedlint.hosting.frameworks.aspnet.endpoints import VIEW_ENDINGS, EndpointRouting
from embedlint.hosting.frameworks.aspnet.pipeline import Pipeline
from embedlint.hosting.frameworks.aspnet.services import ConfigurationSection, container_of
from embedlint.hosting.frameworks.base.application import FrameworkApplication, module_of, quoted
from embedlint.hosting.frameworks.base.coverage import CodeSigns
from embedlint.hosting.frameworks.base.request_inputs import COOKIE, HEADER, QUERY, reading, testing_for
from embedlint.hosting.frameworks.base.response_calls import (
    HTML_TYPE,
    call_before_sending,
    header_method,
    on_response,
)
from embedlint.hosting.frameworks.base.routes import DeclaredRoute
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.interp.generic.languages.csharp import CSharpEvaluator
from embedlint.interp.generic.library import returning
from embedlint.interp.generic.symbols import Declared, Symbols
from embedlint.interp.generic.values import ABSENT, Invocation, Value, name_of, stand_in
from embedlint.parsers.shapes.csharp import CSharp
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join
from embedlint.project.versions import Ecosystem

_REFERENCE = re.compile(r'<ProjectReference\s[^>]*Include="([^"]+)"')
_STARTS = (b"WebApplication.Create", b"UseStartup", b"ConfigureWebHost", b"void Configure(IApplicationBuilder")


def discover(project: Project, candidates: Sequence[str]) -> Iterator[Host]:
    manifests = {folder_of(path): path for path in project.ending(".csproj")}

    homes = {path: module_of(path, manifests) for path in project.ending(".cs")}
    for folder, first in {homes[path]: path for path in reversed(candidates)}.items():
        if folder in manifests and not project.mentions(manifests[folder], b"Sdk.Web", b"Microsoft.AspNetCore"):
            continue
        folders = [folder]
        for referrer in folders:
            references = _REFERENCE.findall(project.read(manifests[referrer]).text) if referrer in manifests else []
            found = (folder_of(join(referrer, reference.replace("\\", "/"))) for reference in references)
            folders += [referenced for referenced in dict.fromkeys(found) if referenced not in folders]
        symbols = Symbols(project, CSharp, [path for path, at in homes.items() if at in folders])
        with project.contained(first):
            entries = [path for path in candidates if homes[path] == folder]
            host = AspNet(CSharpEvaluator(symbols, project.read(first).line_span(1)), folders, entries).host()
            yield from [host] if host.routes or host.mounts or host.written else []


def _configure_mvc(app: AspNet, call: Invocation) -> Value:
    app.evaluator.invoke(call.get(0), call.span, stand_in("options", call.span))
    return ABSENT


def _add_identity(app: AspNet, call: Invocation) -> Value:
    app.routing.has_identity_pages = True
    return ABSENT


def _choose_view(app: AspNet, call: Invocation) -> Value:
    app.routing.chosen_views.append((app.evaluator.guards, call))
    return stand_in("ViewResult", call.span)


def _build(app: AspNet, call: Invocation) -> Value:
    return app.pipeline if re.fullmatch(r"builder(?:\.\w+\(\))*", name_of(call.receiver)) else ABSENT


def _assign_typed(app: AspNet, call: Invocation) -> None:
    """Handle an assignment such as `Headers.ContentSecurityPolicy = …`."""
    name = app.evaluator.external(f"HeaderNames.{call.name[:-1]}", call.span)
    app.exchange.write(Operation.SET, name, call.get(0), call.span)


class AspNet(FrameworkApplication[CSharpEvaluator]):
    STACK = "ASP.NET Core"
    SIGNS = CodeSigns(
        words=(
            *_STARTS,
            b"IApplicationBuilder",
            b"WebApplication ",
            b"HeaderPolicyCollection",
            b"IEndpointRouteBuilder",
        ),
        library_words=(
            b"SecurityPolicy",
            b"FrameOptions",
            b"UseSecurityHeaders",
            b"UseCsp",
            b"UseXfo",
            b"ReferrerPolicy",
        ),
        library_calls=re.compile(
            r"(?:HeaderNames|Headers)\.(?:ContentSecurityPolicy|XFrameOptions)\b(?=\s*[=,\]])"
            r"|\.Use(?:SecurityHeaders|Csp|Xfo|ReferrerPolicy)\("
        ),
        callbacks=("Invoke", "InvokeAsync", "Configure"),
    )
    IGNORES_CASE = True
    stops_at_body = True
    ECOSYSTEM = Ecosystem.NUGET
    ALIASES = {
        "WebApplication.CreateBuilder() WebApplication.CreateSlimBuilder() WebApplicationBuilder": "builder",
        "HttpContext filter.HttpContext filter.Context Controller.HttpContext PageModel.HttpContext": "context",
        "IHttpContextAccessor.HttpContext response.HttpContext": "context",
        "HttpRequest context.Request Request": "request",
        "HttpResponse context.Response Response": "response",
        "builder.Configuration IConfiguration IConfigurationRoot": "configuration",
        "IApplicationBuilder WebApplication WebApplication.Create()": "pipeline",
        "builder.Environment IWebHostEnvironment IHostEnvironment": "environment",
        "String": "string",
        "response.Headers": "headers",
        "request.Path": "path",
        "filter.Result": "result",
    }
    VALUES = {
        "environment.EnvironmentName": "Production",
        "string.Empty": "",
        "StringValues.Empty": None,
        "request.Method": "GET",
        "request.IsHttps": True,
        "response.HasStarted context.WebSockets.IsWebSocketRequest": False,
        "response.StatusCode": 200,
        "response.ContentType": HTML_TYPE,
    }
    CALLS = {
        "headers.* response.Clear *.ContainsKey *.[]": header_method,
        "*.[]= *.Add *.TryAdd *.Append *.Remove": on_response(header_method),
        "*.SetCommaSeparatedValues *.AppendCommaSeparatedValues": on_response(header_method),
        "request.Headers.[]": reading(HEADER, ""),
        "request.Headers.ContainsKey": testing_for(HEADER),
        "request.Query.[]": reading(QUERY, ""),
        "request.Query.ContainsKey request.Query.TryGetValue": testing_for(QUERY),
        "request.Cookies.[]": reading(COOKIE),
        "request.Cookies.ContainsKey request.Cookies.TryGetValue": testing_for(COOKIE),
        "*.ContentSecurityPolicy= *.XFrameOptions=": _assign_typed,
        "*.OnStarting": call_before_sending,
        "*.Build": _build,
        "*.View": _choose_view,
        "*.AddControllers *.AddControllersWithViews *.AddMvc *.AddMvcOptions": _configure_mvc,
        "options.Filters.Add options.Filters.AddService": lambda app, call: app.routing.add_filter(call),
        "*.AddDefaultIdentity *.AddDefaultUI": _add_identity,
        "HttpMethods.IsGet": returning(True),
        "HttpMethods.IsPost HttpMethods.IsOptions": returning(False),
    }

    def __init__(self, evaluator: CSharpEvaluator, folders: Sequence[str], entries: list[str]) -> None:
        super().__init__(evaluator, folders[0])
        self.entries = entries  # the files that may start it
        self.container = container_of(self)
        self.routing: EndpointRouting = EndpointRouting(self.container, folders)
        self.pipeline = Pipeline(self.routing)

    def host(self) -> Host:
        self.container.doubt_views(*VIEW_ENDINGS)
        return self.container.claim_settings(super().host())

    def set_up(self) -> None:
        self.library.values["pipeline"] = self.pipeline
        self.library.values["configuration"] = ConfigurationSection(self.container, self.container.settings)
        for path in self.entries:
            self.evaluator.run_file(self.symbols.unit(path))
        for names in (("Main",), ("ConfigureServices", "Configure")):
            if not self.pipeline.layers:
                self._call_entry_methods(names)
        if self.routing.conventions is not None:
            self.endpoints += routes.actions(self, self.routing.conventions)

    def _call_entry_methods(self, names: tuple[str, ...]) -> None:
        for kind in self.symbols.types_in(self.entries):
            for name in names:
                if (found := kind.find(name)) and found[0].shape.span not in self.evaluator.ran:
                    self.container.call(kind, found[0])

    def registers_itself(self, declared: Declared) -> bool:
        owner = declared.owner
        return bool(owner and (owner.name.endswith("Controller") or owner.is_a("IStartupFilter", "TagHelper")))

    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        self.routing.endpoint, self.routing.marks = endpoint, []
        return self.pipeline.run(self.routing.answer)

    def advise(self, route: str, response: Response, policy: str) -> str:
        line = f'Response.Headers["Permissions-Policy"] = {quoted(policy)};'
        calls = (header.span.text for header in self.exchange.written)
        if any("AddPermissionsPolicy" in text or "UseSecurityHeaders" in text for text in calls):
            line = f"// and leave {route} out of UseSecurityHeaders, which overwrites it\n{line}"
        return f"// first in the action or page handler of {route}\n{line}"
