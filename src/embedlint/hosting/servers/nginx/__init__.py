"""This package models nginx: one host for each `server` block."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from embedlint.core.headers import Header
from embedlint.core.source import decode
from embedlint.core.urls import Url
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import Directive, walk
from embedlint.hosting.common.interface import Host, Mount, Role
from embedlint.hosting.common.request import SOME_ORIGIN, authority_of
from embedlint.hosting.common.samples import as_probes, regex_samples
from embedlint.hosting.common.trace import Trace, decide
from embedlint.hosting.servers.includes import is_config_name, outermost
from embedlint.hosting.servers.listeners import origins_of
from embedlint.hosting.servers.nginx.advice import advice_for
from embedlint.hosting.servers.nginx.config import VARIABLE, NginxConfig, NginxServer
from embedlint.hosting.servers.nginx.exchange import NginxExchange
from embedlint.hosting.servers.nginx.file_groups import group_files
from embedlint.hosting.servers.nginx.headers import written_in
from embedlint.hosting.servers.nginx.loader import NginxFile
from embedlint.hosting.servers.nginx.vocabulary import PASSES
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join

_NGINX = re.compile(
    r"""(?imx) (?:^|;|(?<!\{)\{(?!\{)) [ \t]* (?:
      (?:add_header|more_set_headers|server_name|proxy_pass|try_files|worker_connections) [ \t]+
      [^\s=:] [^\n;'"]{0,500}+ \s*+ [;'"]
    | (?:listen|root|include) [ \t]+ [^\s=:;"] [^\n;]{0,500}+ ;
    | map [ \t]+ "?\$ | location [ \t]+ [/=~^@] [^\n{]{0,500}+ \{ )"""
)


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    paths = [path for path in candidates if is_config_name(path) and _NGINX.search(decode(project.data(path)))]
    paths.sort(key=lambda path: not project.mentions(path, b"http {"))
    files = outermost(paths, lambda path: NginxFile(project, path))
    configs, snippets = group_files(files)
    read = tuple(path for file in files for path in file.paths)
    # A snippet that nothing includes sends nothing, but its values can still be checked.
    unused = [directive for snippet in snippets for directive in snippet.body]
    for config in configs:
        for server in config.servers:
            yield host_of(server, unused, read)
            unused, read = [], ()


def host_of(server: NginxServer, unused: Iterable[Directive] = (), read: tuple[str, ...] = ()) -> Host:
    config, block = server.config, server.block
    origins = origins_of([name.lstrip(".") for name in server.names], server.listeners, config.listeners)
    directives = list(walk([*config.http_level, block.directive]))

    return Host(
        "nginx",
        Role.SERVER,
        block.directive.span,
        folder_of(block.directive.span.path),
        lambda url, upstream: decide(lambda trace: NginxExchange(server, url, upstream, trace).follow()),
        lambda route, response, value: advice_for(server, Url(next(iter(origins), SOME_ORIGIN), route), value),
        lambda url: config.match(server, url.origin),
        origins,
        mounts=tuple(dict.fromkeys(_mounts(server))),
        written=tuple(dict.fromkeys(_written(config, [*directives, *walk(unused)]))),
        probes=as_probes(_probes(server, directives)),
        upstreams=tuple(dict.fromkeys(_upstreams(config, directives))),
        config_group=f"nginx:{config.deployment.config}",
        modelled=read,
    )


def _written(config: NginxConfig, directives: Iterable[Directive]) -> Iterator[Header]:
    for header in written_in(directives):
        reference = VARIABLE.fullmatch(header.value.value)
        table = config.maps.get(reference[0].strip("${}").lower()) if reference else None
        values = [entry.arguments[0] for entry in table.children if entry.first] if table else [header.value]
        for value in values:
            yield Header(header.name, value, header.span).with_value(config.rendered(value.value))


def _mounts(server: NginxServer) -> Iterator[Mount]:
    deployment = server.config.deployment
    for block in (server.block, *server.block.descendants()):
        level, found = block.setting(Trace(), "root", "alias")
        is_own = level is block or block is server.block
        if found and is_own and block.modifier in ("", "^~") and not block.pattern.startswith("@"):
            find = deployment.served_folder if found[-1].name == "root" else deployment.folder
            folder = find(server.config.rendered(found[-1].first))
            prefix = block.pattern.rstrip("/") + "/"
            if folder is not None and found[-1].name == "root":
                folder = join(folder, prefix)
            if folder is not None and folder in deployment.project.folders and HOLE not in prefix:
                yield Mount(folder, prefix)


def _probes(server: NginxServer, directives: list[Directive]) -> Iterator[str]:
    for location in server.block.descendants():
        ignore_case = location.modifier == "~*"
        yield from regex_samples(location.pattern, ignore_case) if location.is_regex else [location.pattern]
    for directive in directives:
        words = directive.words
        if directive.name == "map" and "uri" in directive.first:
            for entry in directive.children:
                yield from regex_samples(entry.name.lstrip("~*")) if entry.name.startswith("~") else [entry.name]
        elif directive.name == "if" and len(words) > 2 and "uri" in words[0]:
            operand = words[2] if len(words) > 3 else words[2].removesuffix(")")
            yield from regex_samples(operand) if "~" in words[1] else [operand]


def _upstreams(config: NginxConfig, directives: list[Directive]) -> Iterator[str]:
    pools = {pool.first: [member.first for member in pool.named("server")] for pool in config.http.own("upstream")}
    for directive in directives:
        if directive.name in PASSES:
            target = authority_of(directive.first)
            yield from pools.get(target, [target])
