"""This module determines which requests to a Cloudflare site reach its Worker or its Pages Functions."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import TYPE_CHECKING

from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.urls import Url
from embedlint.core.values import Scalar, Value, field_of
from embedlint.hosting.common.interface import Host, Response, Upstream
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.platforms.config_values import string_at
from embedlint.parsers.structured import ParseError, read_json, strings_in
from embedlint.project.files import Project
from embedlint.project.paths import join

if TYPE_CHECKING:
    from embedlint.hosting.frameworks.javascript.workers import EdgeCode


def with_code(host: Host, project: Project, config: Value | None) -> Host:
    """Add a Worker or Pages Functions to `host`, which answers with the static files and the application alone."""
    is_worker = field_of(config, "main") is not None
    first = field_of(config, "assets", "run_worker_first")
    patterns = strings_in(first) if is_worker else _routes_file(host, project)
    if isinstance(first, Scalar) and first.value:
        patterns = ["/*"]
    if not (code := _code_of(host, project, config)):
        is_own = join(host.folder, string_at(config, "main") or "") in project.files
        return replace(host, respond=partial(_through_application, host, patterns)) if is_own else host
    code.explore()

    def respond(url: Url, upstream: Upstream) -> Response:
        behind = host.respond(url, upstream)
        is_asset = behind.file or behind.location
        runs = _selects(patterns, url.path) or (is_worker and not is_asset)
        return code.respond(url, behind) if runs and code.takes(url) else behind

    def advise(route: str, response: Response, policy: str) -> str:
        is_own = not set(written).isdisjoint(response.headers.get(PERMISSIONS_POLICY) or ())
        return host.advise(route, response, policy) if host.advise and not is_own else code.advise(route, policy)

    written = code.runtime.written
    probes = (*host.probes, *code.runtime.recorder.probes())
    return replace(host, respond=respond, advise=advise, written=(*host.written, *written), probes=probes)


def _through_application(host: Host, patterns: Sequence[str], url: Url, upstream: Upstream) -> Response:
    """Let a Worker that is an application, such as Hono, add to the headers of the static files that it runs before."""
    asset = host.respond(url, upstream)
    if not (asset.file and _selects(patterns, url.path)):
        return asset
    ledger, own = Ledger(asset), Ledger(upstream(url))
    for line in own.lines:
        ledger.remove(line.key, line.span, "replaced by the Worker")
    ledger.absorb(own)
    return ledger.response()


def _code_of(host: Host, project: Project, config: Value | None) -> EdgeCode | None:
    main = string_at(config, "main")
    paths = [join(host.folder, main)] if main else [join(mount.folder, "_worker.js") for mount in host.mounts]
    path = next((path for path in paths if path in project.files), None)
    if not path and (main or join(host.folder, "functions") not in project.folders):
        return None
    from embedlint.hosting.frameworks.javascript.workers import edge_code

    return edge_code(project, host.folder, path)


def _routes_file(host: Host, project: Project) -> list[str]:
    for path in (join(mount.folder, "_routes.json") for mount in host.mounts):
        with suppress(ParseError):  # the deployment fails
            if path in project.files and (routes := read_json(project.read(path))):
                excluded = strings_in(routes, "exclude")
                return [*strings_in(routes, "include"), *(f"!{pattern}" for pattern in excluded)]
    return ["/*"]


def _selects(patterns: Sequence[str], path: str) -> bool:
    """Return whether the patterns select a path. A pattern after `!` wins wherever it stands."""
    found = [glob for glob in patterns if fnmatchcase(path, glob.removeprefix("!").replace("[", "[[]"))]
    return bool(found) and not any(pattern.startswith("!") for pattern in found)
