"""An ASP.NET Core application. Its `Program` or `Startup` is run, and builds the pipeline that a request passes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar

from embedlint.hosting.common.interface import Host, Response
from embedlint.hosting.frameworks.aspnet import routes
from embedlint.hosting.frameworks.aspnet.endpoints import VIEW_ENDINGS, EndpointRouting
from embedlint.hosting.frameworks.aspnet.pipeline import Pipeline
from embedlint.hosting.frameworks.aspnet.services import ConfigurationSection, container_of
from embedlint.hosting.frameworks.base.application import DeclaredRoute, FrameworkApplication, quoted
from embedlint.hosting.frameworks.base.coverage import CodeSigns
from embedlint.hosting.frameworks.base.request_inputs import COOKIE, HEADER, QUERY, reading, testing_for
from embedlint.hosting.frameworks.base.response_calls import on_response, writing
from embedlint.hosting.frameworks.header_writes import Operation
from embedlint.interp.generic.languages.csharp import CSharpEvaluator
from embedlint.interp.generic.library import CallTable
from embedlint.interp.generic.symbols import Declared, Symbols
from embedlint.interp.generic.values import ABSENT, Invocation, UnknownValue, Value
from embedlint.parsers.shapes.csharp import CSharp
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join, lineage

_REFERENCE = re.compile(r'<ProjectReference\s[^>]*Include="([^"]+)"')
_STARTS = (b"WebApplication.Create", b"UseStartup", b"ConfigureWebHost", b"void Configure(IApplicationBuilder")


def discover(project: Project, candidates: Sequence[str]) -> Iterator[Host]:
    manifests = {folder_of(path): path for path in project.ending(".csproj")}

    def home(path: str) -> str:
        return next((ancestor for ancestor in lineage(folder_of(path)) if ancestor in manifests), "")

    homes = {path: home(path) for path in project.ending(".cs")}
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
    app.evaluator.invoke(call.get(0), call.span, UnknownValue(call.span, "options", exists=True))
    return ABSENT


def _add_identity(app: AspNet, call: Invocation) -> Value:
    app.routing.has_identity_pages = True
    return ABSENT


def _choose_view(app: AspNet, call: Invocation) -> Value:
    app.routing.chosen_views.append((app.evaluator.guards, call))
    return UnknownValue(call.span, "ViewResult", exists=True)


def _build(app: AspNet, call: Invocation) -> Value:
    return app.pipeline if re.fullmatch(r"builder(?:\.\w+\(\))*", getattr(call.receiver, "name", "")) else ABSENT


def _assign_typed(app: AspNet, call: Invocation) -> Value:
    """Handle an assignment such as `Headers.ContentSecurityPolicy = …`."""
    app.exchange.write(
        Operation.SET, app.evaluator.external(f"HeaderNames.{call.name[:-1]}", call.span), call.get(0), call.span
    )
    return None


def _on_starting(app: AspNet, call: Invocation) -> Value:
    app.exchange.before_sending(lambda: app.evaluator.invoke(call.get(0), call.span, *call.arguments[1:]))
    return None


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
    ALIASES = {
        **dict.fromkeys(("WebApplication.CreateBuilder()", "WebApplication.CreateSlimBuilder()"), "builder"),
        **dict.fromkeys(("HttpContext", "filter.HttpContext", "filter.Context", "Controller.HttpContext"), "context"),
        **dict.fromkeys(
            ("PageModel.HttpContext", "IHttpContextAccessor.HttpContext", "response.HttpContext"), "context"
        ),
        **dict.fromkeys(("HttpRequest", "context.Request", "Request"), "request"),
        **dict.fromkeys(("HttpResponse", "context.Response", "Response"), "response"),
        **dict.fromkeys(("builder.Configuration", "IConfiguration", "IConfigurationRoot"), "configuration"),
        **dict.fromkeys(("IApplicationBuilder", "WebApplication", "WebApplication.Create()"), "pipeline"),
        **dict.fromkeys(("builder.Environment", "IWebHostEnvironment", "IHostEnvironment"), "environment"),
        "String": "string",
        "request.Path": "path",
        "filter.Result": "result",
        "WebApplicationBuilder": "builder",
    }
    CALLS: ClassVar[CallTable[AspNet]] = {
        **dict.fromkeys(("*.Append", "*.Add", "*.AppendCommaSeparatedValues"), on_response(writing(Operation.APPEND))),
        **dict.fromkeys(("*.[]=", "*.SetCommaSeparatedValues"), on_response(writing(Operation.SET))),
        "*.TryAdd": on_response(writing(Operation.SET_IF_MISSING)),
        "*.Remove": on_response(writing(Operation.REMOVE)),
        "*.ContainsKey": lambda app, call: app.exchange.has_header(call.get(0)),
        "*.[]": lambda app, call: app.exchange.header(call.get(0)),
        "request.Headers.[]": reading(HEADER, ""),
        "request.Headers.ContainsKey": testing_for(HEADER),
        "request.Query.[]": reading(QUERY, ""),
        **dict.fromkeys(("request.Query.ContainsKey", "request.Query.TryGetValue"), testing_for(QUERY)),
        "request.Cookies.[]": reading(COOKIE),
        **dict.fromkeys(("request.Cookies.ContainsKey", "request.Cookies.TryGetValue"), testing_for(COOKIE)),
        **dict.fromkeys(("*.ContentSecurityPolicy=", "*.XFrameOptions="), _assign_typed),
        "*.OnStarting": _on_starting,
        "*.Build": _build,
        "*.View": _choose_view,
        **dict.fromkeys(
            ("*.AddControllers", "*.AddControllersWithViews", "*.AddMvc", "*.AddMvcOptions"), _configure_mvc
        ),
        **dict.fromkeys(
            ("options.Filters.Add", "options.Filters.AddService"), lambda app, call: app.routing.add_filter(call)
        ),
        **dict.fromkeys(("*.AddDefaultIdentity", "*.AddDefaultUI"), _add_identity),
        "HttpMethods.IsGet": lambda _, call: True,
        **dict.fromkeys(("HttpMethods.IsPost", "HttpMethods.IsOptions"), lambda _, call: False),
    }

    def __init__(self, evaluator: CSharpEvaluator, folders: Sequence[str], entries: list[str]) -> None:
        super().__init__(evaluator, folders[0])
        self.entries = entries  # the files that may start it
        self.container = container_of(self)
        self.routing: EndpointRouting = EndpointRouting(self, self.container, folders)
        self.pipeline = Pipeline(self.routing)

    def host(self) -> Host:
        self.container.doubt_views(*VIEW_ENDINGS)
        return self.container.claim_settings(super().host())

    def set_up(self) -> None:
        self.library.values |= {
            "pipeline": self.pipeline,
            "configuration": ConfigurationSection(self.container, self.container.settings),
            "environment.EnvironmentName": self.text("Production"),
            "string.Empty": self.text(""),
            "request.Method": self.text("GET"),
            "request.IsHttps": True,
            "response.HasStarted": False,
            "context.WebSockets.IsWebSocketRequest": False,
            "response.StatusCode": 200,
            "response.ContentType": self.text("text/html; charset=utf-8"),
        }
        for path in self.entries:
            self.evaluator.call_steps_left = self.evaluator.steps_left
            self.evaluator.run_file(self.symbols.unit(path))
        for names in (("Main",), ("ConfigureServices", "Configure")):
            for kind in self.symbols.types_in(self.entries) if not self.pipeline.layers else ():
                for found in (
                    method
                    for name in names
                    for method in kind.find(name)[:1]
                    if method.shape.span not in self.evaluator.ran
                ):
                    self.evaluator.call_steps_left = self.evaluator.steps_left
                    self.evaluator.call_handler(
                        self.evaluator.value_of(found, self.container.singleton(kind), found.shape.span)
                    )
        if self.routing.conventions is not None:
            self.endpoints += routes.actions(self, self.routing.conventions)

    def registers_itself(self, declared: Declared) -> bool:
        owner = declared.owner
        return bool(owner and (owner.name.endswith("Controller") or owner.is_a("IStartupFilter", "TagHelper")))

    def handle(self, endpoint: DeclaredRoute | None) -> Value:
        self.routing.endpoint, self.routing.marks = endpoint, []
        return self.pipeline.run(self.routing.answer)

    def advise(self, route: str, response: Response, policy: str) -> str:
        line = f'Response.Headers["Permissions-Policy"] = {quoted(policy)};'
        if any(
            "AddPermissionsPolicy" in header.span.text or "UseSecurityHeaders" in header.span.text
            for header in self.exchange.written
        ):
            line = f"// and leave {route} out of UseSecurityHeaders, which overwrites it\n{line}"
        return f"// first in the action or page handler of {route}\n{line}"
