"""This module works out which of a project's nginx files run together."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.groups import grouped
from embedlint.hosting.common.directives import Directive, walk
from embedlint.hosting.servers.includes import separate
from embedlint.hosting.servers.nginx.config import NginxConfig
from embedlint.hosting.servers.nginx.loader import NginxFile
from embedlint.project.paths import is_within

_HTTP_ONLY = ("map", "upstream", "geo", "split_clients")
_HEADER = re.compile(r"add_header|more_set_headers")


def group_files(files: list[NginxFile]) -> tuple[list[NginxConfig], list[NginxFile]]:
    """Group the files that run together, and also return the snippets that belong to no group."""
    mains = [file for file in files if file.http]
    sites = [file for file in files if not file.http and _has_server(file)]
    rest = [file for file in files if not file.http and not _has_server(file)]
    shared = [file for file in rest if _is_http_level(file)]
    snippets = [file for file in rest if file not in shared]

    configs = [NginxConfig(main.deployment, _http_block([main]), is_whole=True) for main in mains if _has_server(main)]
    homes = grouped((site.deployment.home, site) for site in sites)
    for home, neighbours in homes.items():
        above = [main for main in mains if main.awaits_drop_ins and is_within(home, main.deployment.home)]
        main = max(above, key=lambda nginx_file: len(nginx_file.deployment.home), default=None)
        common = [file for file in shared if file.deployment.home == home]
        for together in separate(neighbours, lambda file: set(_claims(file))):
            members = sorted(common + together, key=lambda file: file.deployment.config)
            http = _http_block([main, *members] if main else members)
            configs.append(NginxConfig(together[0].deployment, http, is_whole=main is not None))
    if configs:
        return configs, snippets + [file for file in shared if file.deployment.home not in homes]
    setting = (file for file in files if any(_HEADER.match(line.name) or line.gap for line in walk(file.body)))
    return list(map(_as_server, setting)), []


def _has_server(file: NginxFile) -> bool:
    """Return whether a file has a server block, which one that cannot be parsed may have too."""
    is_broken = len(file.body) == 1 and bool(file.body[0].gap) and "server {" in file.body[0].span.source.text
    return is_broken or any(directive.name == "server" and directive.block is not None for directive in file.body)


def _is_http_level(file: NginxFile) -> bool:
    names = {directive.name for directive in file.body}
    return "location" not in names and (file.is_drop_in or not names.isdisjoint(_HTTP_ONLY))


def _claims(file: NginxFile) -> Iterator[str]:
    for server in file.body:
        if server.name == "server":
            yield from [name for names in server.named("server_name") for name in names.words] or ["_"]


def _http_block(files: list[NginxFile]) -> Directive:
    span = files[0].project.read(files[0].deployment.config).span(0, 0)
    return Directive("http", (), span, tuple(directive for file in files for directive in file.body))


def _as_server(file: NginxFile) -> NginxConfig:
    """Read a snippet as the body of a server block, for a project that has none."""
    http = _http_block([file])
    body = (*http.named(*_HTTP_ONLY), http._replace(name="server"))
    return NginxConfig(file.deployment, http._replace(block=body), is_whole=False, is_snippet=True)
