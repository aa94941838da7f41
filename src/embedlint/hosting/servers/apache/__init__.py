"""This package models Apache: a host for each virtual host, and for each root that has only .htaccess files."""

from __future__ import annotations

import re
from collections.abc import Iterator

from embedlint.core.source import decode
from embedlint.core.urls import Url
from embedlint.hosting.common.directives import Directive, walk
from embedlint.hosting.common.interface import Host, Mount, Role
from embedlint.hosting.common.request import SOME_ORIGIN, authority_of
from embedlint.hosting.common.samples import as_probes, glob_sample, regex_samples
from embedlint.hosting.common.trace import decide
from embedlint.hosting.servers.apache.advice import advice_for
from embedlint.hosting.servers.apache.config import ApacheServer, absolute
from embedlint.hosting.servers.apache.exchange import ApacheExchange
from embedlint.hosting.servers.apache.file_groups import group_files, shared_hosting
from embedlint.hosting.servers.apache.headers import written_in
from embedlint.hosting.servers.apache.loader import ApacheFile
from embedlint.hosting.servers.apache.sections import PATH_TEST, ApacheSection, flags_of, mapped_path
from embedlint.hosting.servers.apache.vocabulary import PROXIES
from embedlint.hosting.servers.includes import is_config_name, outermost
from embedlint.hosting.servers.listeners import origins_of
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, is_within

_APACHE = re.compile(
    r"""(?imx) ^ [ \t]* (?: <VirtualHost | <(?:Directory|Location|Files)(?:Match)? | DocumentRoot
    | LoadModule | ServerRoot | Header [ \t]+ (?:always|set|add|append|merge|onsuccess) ) [ \t]"""
)


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    access_files = [path for path in candidates if f"/{path}".endswith("/.htaccess")]
    named = (path for path in candidates if ".htaccess" not in path and is_config_name(path))
    paths = [path for path in named if _APACHE.search(decode(project.data(path)))]
    paths.sort(key=lambda path: not project.mentions(path, b"ServerRoot", b"Listen "))
    configs = list(group_files(outermost(paths, lambda path: ApacheFile(project, path))))
    for config in configs:
        yield from (_host(server, access_files) for server in config.servers)
    reached = {path for config in configs for path in config.access_files}
    for config in shared_hosting(project, [path for path in access_files if path not in reached]):
        yield from (_host(server, access_files) for server in config.servers)


def _host(server: ApacheServer, access_files: list[str]) -> Host:
    config, span = server.config, server.section.directive.span
    origins = origins_of(server.names, sorted(server.listeners, key=str), config.listeners)
    directives = list(walk(child for level in server.levels for child in level.directive.children))
    mounts = tuple(dict.fromkeys(_mounts(server, directives)))
    probes = list(_probes(directives, "/", server.root))
    for path, prefix in _access_files(server, mounts, access_files).items():
        own = list(walk(config.read(path)))
        directives += own
        probes += [prefix, *_probes(own, prefix, server.root)]

    return Host(
        "Apache",
        Role.SERVER,
        span,
        folder_of(span.path),
        lambda url, upstream: decide(lambda trace: ApacheExchange(server, url, upstream, trace).follow()),
        lambda route, response, value: advice_for(server, Url(next(iter(origins), SOME_ORIGIN), route), value),
        lambda url: config.match(server, url.origin),
        origins,
        mounts,
        written=tuple(dict.fromkeys(written_in(directives))),
        probes=as_probes(probes),
        upstreams=tuple(dict.fromkeys(_upstreams(directives))),
        config_group=f"apache:{config.deployment.config}",
        modelled=config.paths,
    )


def _mounts(server: ApacheServer, directives: list[Directive]) -> Iterator[Mount]:
    deployment = server.config.deployment
    aliases = [
        (directive.first, absolute(directive.words[1]))
        for directive in directives
        if directive.name == "alias" and len(directive.words) == 2
    ]
    for prefix, deployed in (("/", server.root), *aliases):
        if (folder := (deployment.served_folder if prefix == "/" else deployment.folder)(deployed)) is not None:
            yield Mount(folder, prefix.rstrip("/") + "/")


def _access_files(server: ApacheServer, mounts: tuple[Mount, ...], paths: list[str]) -> dict[str, str]:
    """Return the site's `.htaccess` files, each with the URL path of its folder."""
    above = (f"{folder}/.htaccess" for folder in (server.root.rpartition("/")[0], server.root))
    found = {path: "/" for deployed in above if (path := server.config.documents.beside(server.root, deployed))}
    for mount in (*mounts, *(Mount(folder_of(path)) for path in list(found)[-1:] if not mounts)):
        for path in paths:
            if is_within(path, mount.folder):
                found[path] = mount.prefix + path[len(mount.folder) :].lstrip("/").removesuffix(".htaccess")
    return found


def _probes(directives: list[Directive], prefix: str, root: str) -> Iterator[str]:
    for directive in directives:
        name, words = directive.name, directive.words
        if name.startswith(("<location", "<files", "<directory")):
            section = ApacheSection(directive)
            samples = regex_samples(section.pattern) if section.is_regex else [glob_sample(section.pattern)]
            if name.startswith("<directory"):
                samples = [
                    sample.removeprefix(root) + "/" for sample in samples if section.is_regex or is_within(sample, root)
                ]
            yield from (prefix.rstrip("/") + sample.replace("//", "/") for sample in samples)
        elif name == "rewriterule":
            yield from (prefix.rstrip("/") + sample for sample in regex_samples(words[0], "nc" in flags_of(directive)))
        elif name in PROXIES:
            yield mapped_path(directive)
        elif name.startswith("setenvif") and words[0].lower() == "request_uri":
            yield from regex_samples("".join(words[1:2]), "nocase" in name)
        elif name in ("<if", "<elseif", "header", "setenvifexpr"):
            text = " ".join(words)
            for test in PATH_TEST.finditer(text):
                pattern = re.sub(r"^[^/(]*(?=[/(])", "", test["regex"] or "")
                yield from regex_samples(pattern) if pattern else [glob_sample(test["text"] or "")]
            yield from re.findall(r"'(/[\w/.-]*)'", text) if "REQUEST_URI" in text else ()


def _upstreams(directives: list[Directive]) -> Iterator[str]:
    for directive in directives:
        if directive.name in PROXIES or (directive.name == "rewriterule" and "p" in flags_of(directive)):
            yield from [authority_of(word) for word in directive.words if "://" in word][:1]
        elif directive.name == "wsgiscriptalias":
            yield directive.words[-1]
