"""Decides whether a file that names a policy header can be what sets it in production."""

from __future__ import annotations

import re

from embedlint.hosting.scan.names import SOURCE_ENDINGS
from embedlint.project.files import Project
from embedlint.project.paths import join

_DEVELOPMENT_NAME = re.compile(
    r"""(?xi) (?:^|/) (?: dev | development | local | local[-_]?dev | (?:for|docker)[-_](?:dev|local) ) /
    | (?:^|[/._-]) (?: dev | devel | development | local | localhost | override | test | testing | e2e | ci )
      (?: [._-] [^/]* )? $"""
)
_DEVELOPMENT_TOOL = re.compile(
    r"""(?xi) (?:^|/) (?: (?:vite|vitest|webpack|rspack|rsbuild|vue|karma|playwright|cypress)\.(?:\w+\.)?conf
    | angular\.json | setupProxy | vite-plugins?/ )"""
)
_SHAPES_THE_BUILD = (b"_headers", b"routeRules", b".htaccess")
_CHECKER_NAME = re.compile(
    r"(?i)(?:^|/)(?:scripts?|tools?|bin)/(?:.*[/._-])?(?:check|verify|validate|audit|smoke)[._-]"
)
_ASKS_FOR_HEADERS = rb"\bcurl\b[^\n]* (?:-[a-zA-Z]*[ID][a-zA-Z]*|--head|--dump-header)\s"
_TEST_FOLDER = re.compile(
    r"(?i)(?:^|/)(?:[\w.-]*(?:[._-]|unit|integration)tests?|tests?[_-][\w-]+|testing|specs|benchmarks?|cassettes)/"
)
_PROSE_FOLDER = re.compile(r"(?i)(?:^|/)(?:docs?|documentation|locales?|lang|i18n|translations)/")
_TOOL_FOLDER = re.compile(
    r"(?i)(?:^|/)\.(?!deploy|docker|ebext|helm|infra|k8s|kube|platform|config|server|github)[\w-]+/(?!deploy|publish)"
)
_OTHER_FORMAT = re.compile(
    r"(?i)(?:^|/)(?:\.embedlint|manifest\.|package(?:-lock)?\.json|tauri\.|wxt\.config|openapi|swagger)[^/]*$"
)
_RECORDED_RESPONSE = rb"""(?ix) HTTP/[12][.\d]*[ ]\d{3} | \b(?:error|warning)\[[a-z-]+\]
    | "(?:severity|findings|vulnerabilities|ruleId|startedDateTime|lighthouseVersion)"\s*:"""
_API_FOLDER = re.compile(r"(?=.*\.[cm]?[jt]s$)(.*/api)/(?!(?:app|server|main)\.|.*middleware)")
# It answers its own URL, and no page's.
_ENDPOINT = re.compile(r"(?:^|/)(?:route|\+server|server/routes/[^/]*\.(?:get|post)|pages/.*\.\w+)\.[cm]?[jt]s$")
_VERCEL_FUNCTION = re.compile(r"(?<![^/])api/(?!(?:index|app|server)\.).*\.[cm]?[jt]s$")  # those three may answer all


def exclusion_of(project: Project, path: str) -> str | None:
    """Return why the headers that a file names are no site's policy, or `None` if they may be."""
    if _TEST_FOLDER.search(path):
        return "it is test data"
    if _PROSE_FOLDER.search(path):
        return "it is documentation"
    is_development_server = _DEVELOPMENT_TOOL.search(path) and not project.mentions(path, *_SHAPES_THE_BUILD)
    if is_development_server or _TOOL_FOLDER.search(path) or is_named_for_development(path):
        return "it is for development"
    is_manifest = path.endswith(".json") and project.mentions(path, b'"content_security_policy"')  # of an extension
    if is_manifest or _OTHER_FORMAT.search(path):
        return "it configures no web server"
    if _CHECKER_NAME.search(path) or ("ockerfile" not in path and project.matches(path, _ASKS_FOR_HEADERS)):
        return "it checks a site's headers"
    may_be_data = path.endswith((".json", ".xml")) or not path.lower().endswith(SOURCE_ENDINGS)
    if may_be_data and project.matches(path, _RECORDED_RESPONSE):
        return "it is a recorded response or a scanner's report"
    name = path.rpartition("/")[2].lower()
    if "." not in name and not name.endswith(("file", "conf", "config")) and not project.matches(path, rb"\A\S{0,3}#!"):
        return "it is neither a script nor a config"
    return None


def is_named_for_development(path: str) -> bool:
    return bool(_DEVELOPMENT_NAME.search(path) or _TEST_FOLDER.search(path))


def is_published_apart(folder: str) -> bool:
    """Return whether a folder holds a manual or an example, which the product's server does not send."""
    return bool(
        re.search(r"(?i)(?:^|/)(?:docs?(?:[-_]?site)?|documentation|examples?|samples?|starters?)(?:/|$)", folder)
    )


def is_endpoint(project: Project, path: str) -> bool:
    """Return whether a script handles one URL of an API, so that its headers reach no page."""
    function, api = _VERCEL_FUNCTION.search(path), _API_FOLDER.match(path)
    return bool(
        _ENDPOINT.search(path)
        or (function and f"{path[: function.start()]}vercel.json" in project.files)
        or (api and not any(join(api[1], name) in project.files for name in ("package.json", "project.json")))
    )
