"""This module finds Netlify and Cloudflare sites. Both read `_headers`, and read it differently."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from embedlint.core.source import Source
from embedlint.core.urls import Url
from embedlint.core.values import Value, field_of
from embedlint.hosting.common.interface import Host, Response, Role, Upstream
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.platforms.cloudflare import Cloudflare
from embedlint.hosting.platforms.cloudflare_code import with_code
from embedlint.hosting.platforms.config_values import string_at
from embedlint.hosting.platforms.netlify import Netlify
from embedlint.hosting.platforms.platform import unreadable
from embedlint.hosting.platforms.published_files import Published, package_of
from embedlint.parsers.structured import ParseError, read_json, read_toml
from embedlint.project.files import Project
from embedlint.project.packages import first_script
from embedlint.project.paths import folder_of, join

_Platform = type[Netlify] | type[Cloudflare]
_WRANGLER = ("wrangler.json", "wrangler.jsonc", "wrangler.toml")  # the first that exists is read
_SIGNS: dict[_Platform, tuple[bytes, ...]] = {
    Netlify: (b"netlify", b"NETLIFY"),
    Cloudflare: (b"wrangler", b"cloudflare/pages", b"adapter-cloudflare", b"astrojs/cloudflare", b"on-pages"),
}


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    header_files = [path for path in candidates if path.endswith("_headers")]
    unclaimed = dict.fromkeys(header_files)
    for path in candidates:
        if path in header_files or _is_shadowed(project, path):
            continue
        platform: _Platform = Netlify if path.lower().endswith("netlify.toml") else Cloudflare
        source = project.read(path)
        try:
            config = (read_toml if path.lower().endswith(".toml") else read_json)(source)
        except ParseError as error:
            yield unreadable(project, platform.stack, path, error)
            unclaimed = {file: None for file in unclaimed if package_of(project, folder_of(file)) != folder_of(path)}
            continue
        if site := _site_of(project, platform, config):
            headers = _own_file(site, header_files)
            unclaimed.pop(headers.path if headers else "", None)
            yield platform(site, config, headers, _redirects(site, headers)).host(source.line_span(1))
        elif (worker := _plain_worker(project, config)).written:
            yield worker
    for path in unclaimed:
        yield _without_config(project, project.read(path))


def _is_shadowed(project: Project, path: str) -> bool:
    name = path.rpartition("/")[2]
    earlier = _WRANGLER[: _WRANGLER.index(name)] if name in _WRANGLER else ()
    return any(join(folder_of(path), other) in project.files for other in earlier)


def _site_of(project: Project, platform: _Platform, config: Value) -> Published | None:
    package = folder_of(config.span.path)
    if platform is Netlify:
        base = join(package, string_at(config, "build", "base") or "")
        package = base if base in project.folders else package
        folder = string_at(config, "build", "publish")
    else:
        folder = string_at(config, "pages_build_output_dir") or string_at(config, "assets", "directory")
        if folder is None and not field_of(config, "assets"):
            return None  # a Worker with no static files
    return Published(project, package, None if folder is None else join(package, folder))


def _plain_worker(project: Project, config: Value) -> Host:
    span = config.span.source.line_span(1)
    passing = Host(Cloudflare.stack, Role.PLATFORM, span, folder_of(span.path), lambda url, upstream: upstream(url))
    return with_code(passing, project, config)


def _own_file(site: Published, header_files: list[str]) -> Source | None:
    own = [path for root in site.roots for path in header_files if folder_of(path) == root]
    own += [path for path in header_files if package_of(site.project, folder_of(path)) == site.package]
    return site.project.read(own[0]) if own else None


def _redirects(site: Published, headers: Source | None) -> Source | None:
    paths = [join(folder, "_redirects") for folder in [*site.roots, *([folder_of(headers.path)] if headers else [])]]
    return next((site.project.read(path) for path in paths if path in site.project.files), None)


def _without_config(project: Project, headers: Source) -> Host:
    folder = folder_of(headers.path)
    package = package_of(project, folder)
    is_whole_site = join(folder, "index.html") in project.files or join(package, "package.json") not in project.files
    site = Published(project, package, folder if is_whole_site else None)
    redirects = _redirects(site, headers)
    netlify, cloudflare = Netlify(site, None, headers, redirects), Cloudflare(site, None, headers, redirects)
    workflows = [path for path in project.files if path.startswith(".github/workflows/")]
    evidence = [join(package, "package.json"), *workflows]
    on_netlify, on_cloudflare = (any(project.mentions(path, *words) for path in evidence) for words in _SIGNS.values())
    only_cloudflare_reads = any(rule.removes or "://" in rule.source.value for rule in cloudflare.header_rules)
    has_code = any(join(folder, name) in project.files for name in ("_routes.json", "_worker.js"))
    has_code |= bool(first_script(project, package, "functions/_middleware"))
    if only_cloudflare_reads or has_code or (on_cloudflare and not on_netlify):
        return cloudflare.host(headers.line_span(1))
    if on_netlify and not on_cloudflare:
        return netlify.host(headers.line_span(1))

    def respond(url: Url, upstream: Upstream) -> Response:
        one, other = netlify.respond(url, upstream), cloudflare.respond(url, upstream)
        if other.location and not one.location and other.location.startswith("/"):
            other = cloudflare.respond(replace(url, path=other.location), upstream)
        ledger = Ledger(one)
        for header in (*one.headers.lines, *other.headers.lines):
            if one.headers.get(header.key) != other.headers.get(header.key):
                reason = "Netlify and Cloudflare would send different values, and nothing says which hosts the site"
                ledger.doubt(header.key, header.span, reason, "add a netlify.toml or a wrangler.toml")
        return ledger.response()

    # Netlify passes over the `!` line that Cloudflare needs, so Cloudflare's advice holds for both.
    either = netlify.host(headers.line_span(1))
    return replace(either, stack="Netlify or Cloudflare", respond=respond, advise=cloudflare.advise)
