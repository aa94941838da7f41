"""This module collects the sections that apply to a request, in the order in which Apache merges them."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from embedlint.hosting.common.request import Stop, matches_glob
from embedlint.hosting.servers.apache.config import absolute
from embedlint.hosting.servers.apache.expressions import ApacheExpression
from embedlint.hosting.servers.apache.request import ApacheRequest
from embedlint.hosting.servers.apache.sections import ApacheSection
from embedlint.hosting.servers.apache.vocabulary import OVERRIDE_CLASS, REWRITING
from embedlint.hosting.servers.documents import FileLookup
from embedlint.project.paths import is_within

MAX_FOLDERS = 100  # in one path

_MODULES = {"header": "headers", **dict.fromkeys(REWRITING, "rewrite")}  # which a server may lack


def walk_locations(request: ApacheRequest) -> None:
    merge_matching(request, request.uri, "<location", request.server.levels)
    holders = list(request.sections)
    while holders:
        start = len(request.sections)
        for holder in holders:
            _walk_conditions(request, holder)
        holders = request.sections[start:]


def _walk_conditions(request: ApacheRequest, holder: ApacheSection) -> None:
    for chain in holder.conditions.among(request.paths):
        for section in chain if request.trace.holds(chain[0].directive) else ():
            expression = ApacheExpression(request, section.directive.span)
            if section.directive.name == "<else" or expression.holds(section.pattern):
                request.merge(section)
                break


def merge_matching(request: ApacheRequest, subject: str, kind: str, holders: Iterable[ApacheSection]) -> None:
    for section in [section for holder in holders for section in holder.sections(kind).among(subject)]:
        if section.matches(subject, request.trace):
            request.merge(section)


def walk_files(request: ApacheRequest) -> None:
    """Walk down as far as there are folders, and cut the file name after the first part that is no folder."""
    trace, whole = request.trace, request.filename
    levels = request.server.levels
    sections = [section for level in levels for section in level.sections("<directory").among(whole + "/")]
    plain = [(absolute(section.pattern).rstrip("/"), section) for section in sections if not section.is_regex]
    parts = whole.rstrip("/").split("/")[:MAX_FOLDERS]
    for depth in range(1, len(parts) + 1):
        path = "/".join(parts[:depth])
        is_above_root = is_within(request.root, path)
        entry = FileLookup(is_folder=True) if is_above_root else _look(request, path, whole)
        request.entry = entry
        # Unless it has to check for links, Apache takes a file that exists for one more folder.
        if entry.is_folder or (entry.is_file and path == whole and request.has_option("followsymlinks") is not False):
            for pattern, section in plain:
                if matches_glob(pattern, path) and trace.holds(section.directive):
                    request.merge(section)
        if not entry.is_folder:
            request.filename, request.path_info = path, whole[len(path) :]
            break
        _read_access_file(request, path)
    for section in sorted(sections, key=lambda section: section.pattern.count("/")):
        if section.is_regex and section.matches(request.filename, trace):
            request.merge(section)
    # A later request for a file in the same folder reuses the sections, whether or not their patterns match it.
    folder = request.filename if request.entry.is_folder else posixpath.dirname(request.filename) + "/"
    if folder == request.last_walk[0] and request.entry.exists and not request.path_info:
        request.sections = list(request.last_walk[1])
    request.last_walk = (folder, list(request.sections))
    merge_matching(request, posixpath.basename(request.filename), "<files", request.sections)


def _look(request: ApacheRequest, path: str, whole: str) -> FileLookup:
    """Return what is at a path.

    In built output that the project lacks, a folder is there if what is asked for below it is.
    """
    entry = request.look(path) or FileLookup()
    if path != whole and not entry.exists and (request.look(whole) or entry).exists:
        return FileLookup(is_folder=True)
    return entry


def _read_access_file(request: ApacheRequest, folder: str) -> None:
    names = [word for directive in request.nearest("accessfilename") for word in directive.words] or [".htaccess"]
    found = (request.config.documents.beside(request.root, f"{folder}/{name}") for name in names)
    path = next(filter(None, found), None)
    if path is None:
        return
    section = request.config.access_file(path, folder + "/")
    allowed = _overrides(request, section)
    if not allowed:
        return
    for directive in section.one_of_each:
        kind = OVERRIDE_CLASS.get(directive.name, "all")
        is_allowed = kind == "all" or (kind and not allowed.isdisjoint((kind, "all", directive.name)))
        module = _MODULES.get(directive.name)
        if not (is_allowed and (module is None or request.has_module(module))) and request.trace.holds(directive):
            if "nonfatal" in allowed:
                request.trace.refuse_gaps([directive.unreadable("`AllowOverride Nonfatal` is not modelled")])
            request.trace.routed(directive.span, "not allowed in this .htaccess file, so the answer is an error")
            request.sections = list(request.server.levels)
            raise Stop(500)
    request.merge(section)


def _overrides(request: ApacheRequest, access_file: ApacheSection) -> set[str]:
    """Return the classes and directives that an .htaccess file may use here."""
    stated = [lines[-1] for name in ("allowoverride", "allowoverridelist") if (lines := request.nearest(name))]
    allowed = {word.lower().partition("=")[0] for directive in stated for word in directive.words} - {"none"}
    span, config = access_file.directive.span, request.config
    if not stated and (config.is_shared_hosting or _stock_config_allows(request)):
        return {"all"}
    if not allowed:
        request.trace.routed(stated[0].span if stated else span, f"{span.path} is ignored without `AllowOverride`")
    return allowed


def _stock_config_allows(request: ApacheRequest) -> bool:
    """Return whether the stock config allows overrides: Debian's does not, and that of the PHP image does."""
    file = request.config.file
    is_open = file is not None and not file.is_whole and is_within(request.root, "/var/www")
    return is_open and request.trace.depends(request.server.root_span, "`AllowOverride` in the server's main config")
