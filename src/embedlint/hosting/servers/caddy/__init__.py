"""This package models Caddy: one host for each site block of a Caddyfile."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from embedlint.core.headers import POLICY_HEADERS, Doubt, Header, Headers
from embedlint.core.source import Unchecked
from embedlint.core.urls import Url
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import Directive, walk
from embedlint.hosting.common.interface import Host, Match, Mount, Response, Role, Upstream
from embedlint.hosting.common.request import authority_of
from embedlint.hosting.common.samples import as_probes, glob_sample, regex_samples
from embedlint.hosting.common.trace import decide
from embedlint.hosting.servers.caddy.advice import advice_for
from embedlint.hosting.servers.caddy.config import CaddyConfig, CaddySite
from embedlint.hosting.servers.caddy.exchange import PROXIES, CaddyExchange
from embedlint.hosting.servers.caddy.files import setting
from embedlint.hosting.servers.caddy.headers import written_in
from embedlint.hosting.servers.caddy.loader import CaddyFile
from embedlint.hosting.servers.caddy.request import PLACEHOLDER
from embedlint.hosting.servers.caddy.rules import CaddyBlock, CaddyRule
from embedlint.hosting.servers.includes import is_config_name, outermost
from embedlint.hosting.servers.listeners import origins_of
from embedlint.project.files import Project
from embedlint.project.paths import folder_of

_NAME = re.compile(r"(?i)(?:^|/)caddyfile[^/]*$|\.caddy(?:file)?(?:\.\w+)?$")


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    paths = [path for path in candidates if _NAME.search(path) and is_config_name(path)]
    paths.sort(key=lambda path: not path.lower().endswith("caddyfile"))
    for file in outermost(paths, lambda path: CaddyFile(project, path)):
        yield from map(_host, CaddyConfig(file).sites)


def _host(site: CaddySite) -> Host:
    config, span = site.config, site.block.directive.span
    origins = [origin for own in site.addresses for origin in origins_of([own.host], [own.listener], config.listeners)]
    rules = list(site.block.descendants())
    invoked = [config.named_routes.get(rule.directive.first) for rule in rules if rule.kind == "invoke"]
    rules += [rule for block in (*site.error_blocks, *dict.fromkeys(invoked)) if block for rule in block.descendants()]
    directives = [rule.directive for rule in rules]
    blocks = (site.block, *site.error_blocks, *invoked, *(rule.block for rule in rules))
    opening = next((opening.gap for block in blocks if block for opening in block.openings), None)

    def serves(url: Url) -> Match:
        return next((match for chosen, match in config.matching(url)[:1] if chosen is site), Match.NO)

    def respond(url: Url, upstream: Upstream) -> Response:
        response = decide(lambda trace: CaddyExchange(site, url, upstream, trace).follow())
        return _presumed(response, opening) if opening else response

    return Host(
        "Caddy",
        Role.SERVER,
        span,
        folder_of(span.path),
        respond,
        lambda route, response, value: advice_for(site, route, value),
        serves,
        tuple(sorted(dict.fromkeys(origins), key=lambda origin: origin.scheme != "https")),
        mounts=tuple(dict.fromkeys(_mounts(site, site.block, ".", "/", ""))),
        written=tuple(dict.fromkeys(_written(directives))),
        probes=as_probes(_probes(site.block, "")),
        upstreams=tuple(dict.fromkeys(_upstreams(directives))),
        config_group=f"caddy:{config.file.deployment.config}",
        modelled=tuple(config.file.paths),
    )


def _presumed(response: Response, cause: Unchecked) -> Response:
    """Presume the headers that the site sends when nothing is added to it."""
    headers, doubts = response.headers, list(response.headers.doubts)
    for key in POLICY_HEADERS:
        if (lines := headers.get(key)) is not None:
            doubts.append(Doubt(key, cause, lines[0] if len(lines) == 1 else None))
    return replace(response, headers=Headers(doubts=tuple(doubts)))


def _written(directives: list[Directive]) -> Iterator[Header]:
    """Yield the headers that these directives write. A value that comes from a map is written in the map's entries."""
    columns = {
        word: (directive, at)
        for directive in directives
        if directive.name == "map"
        for at, word in enumerate(directive.words[1:])
    }
    for header in written_in(directives):
        values = [header.value]
        if header.value.value in columns:
            table, column = columns[header.value.value]
            values = [value for entry in table.children for value in entry.arguments[column:][:1] if value.value != "-"]
        for value in values:
            yield Header(header.name, value, header.span).with_value(PLACEHOLDER.sub(HOLE, value.value))


def _folder_prefix(rule: CaddyRule) -> str:
    """Return the folder that a matcher covers, such as `/docs` for `/docs/*`."""
    return rule.paths[0].removesuffix("*").rstrip("/") if len(rule.paths) == 1 else ""


def _mounts(site: CaddySite, block: CaddyBlock, root: str, prefix: str, stripped: str) -> Iterator[Mount]:
    """Yield the folders that a block serves.

    `prefix` is where the block applies, and `stripped` what `handle_path` has cut from the path.
    """
    root = next((rule.directive.first for rule in block.rules if rule.kind == "root" and not rule.tests), root)
    deployment = site.config.file.deployment
    for rule in block.rules:
        if rule.tests and not (len(rule.paths) == 1 and rule.paths[0].endswith("*") and rule.paths[0].count("*") == 1):
            continue
        below = f"{stripped}{_folder_prefix(rule)}/" if rule.tests else prefix
        if rule.block:
            cut = below[:-1] if rule.directive.name == "handle_path" else stripped
            yield from _mounts(site, rule.block, root, below, cut)
        elif rule.kind in ("file_server", "php_fastcgi", "php_server"):
            own = "".join(setting(rule.directive, "root")) or root
            if (folder := (deployment.folder if stripped else deployment.served_folder)(own)) is not None:
                folder = f"{folder}{below[len(stripped) :]}".strip("/")
                yield from [Mount(folder, below)] if folder in deployment.project.folders else []


def _probes(block: CaddyBlock, stripped: str) -> Iterator[str]:
    for rule in block.rules:
        for test in walk(rule.tests):
            words = test.words if test.name == "not" else [test.name, *test.words]
            if words[:1] == ["path"]:
                yield from (stripped + glob_sample(word) for word in words[1:])
            elif words[:1] == ["path_regexp"]:
                yield from (stripped + sample for sample in regex_samples(words[-1]))
        if rule.kind == "map":
            for entry in rule.directive.children:
                yield from regex_samples(entry.name[1:]) if entry.name.startswith("~") else [entry.name]
        if rule.block:
            prefix = _folder_prefix(rule) if rule.directive.name == "handle_path" else ""
            yield from _probes(rule.block, stripped + prefix)


def _upstreams(directives: list[Directive]) -> Iterator[str]:
    for directive in directives:
        if directive.name in PROXIES:
            yield from map(authority_of, [*directive.words, *setting(directive, "to")] or [directive.name])
