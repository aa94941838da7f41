"""This module models what looks at the document root: the `file` matcher, `file_server` and the PHP shortcuts."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import Directive
from embedlint.hosting.common.request import CONTENT_TYPES, HTML, Stop, decoded, extension_of, normalised, number
from embedlint.hosting.servers.caddy.request import CaddyRequest


class CaddyReply(NamedTuple):
    status: int | None
    content_type: str = ""
    file: str | None = None
    location: str | None = None


def setting(directive: Directive, name: str) -> list[str]:
    return [word for line in directive.named(name) for word in line.words]


def first_existing(names: Iterable[str], directive: Directive, request: CaddyRequest) -> str | None:
    """Return the name that is found, with its query. Its path is left in `{file_match.relative}`."""
    span, names = directive.span, list(names)
    policy = "".join(setting(directive, "policy") + setting(directive, "try_policy"))
    if policy and not policy.startswith("first_exist"):
        names = names if request.trace.depends(span, "the sizes or dates of files") else names[::-1]
    for name in names:
        if name.startswith("=") and (status := number(name[1:])):
            raise Stop(status)
        written = name.partition("?")[0]
        path = normalised(request.string(written, span)).rstrip("/")
        if directive.name.startswith("php") or directive.named("split_path"):
            path = path.partition(".php/")[0] + ".php" if ".php/" in path else path
        # Only a name that is written with a last slash finds a folder.
        wants_folder = written.endswith("/")
        entry = request.look(path or "/", span, "".join(setting(directive, "root")))
        if (entry.is_folder if wants_folder else entry.is_file) or (policy.endswith("fallback") and name == names[-1]):
            request.values["file_match.relative"] = Text(f"{path}/" if wants_folder else path, span)
            return name
    return None


def serve_file(directive: Directive, request: CaddyRequest) -> CaddyReply | None:
    span, root, path = directive.span, "".join(setting(directive, "root")), normalised(request.path).rstrip("/")
    entry = request.look(path or "/", span, root, to_send=True)
    is_index = entry.is_folder
    if is_index:
        for name in setting(directive, "index") or ("index.html", "index.txt"):
            if (entry := request.look(f"{path}/{name}", span, root)).is_file:
                path = f"{path}/{name}"
                break
    is_listing = is_index and not entry.is_file and bool("browse" in directive.words or directive.named("browse"))
    if not (entry.is_file or is_listing) or _is_hidden(path, setting(directive, "hide")):
        if directive.named("pass_thru"):
            return None
        raise Stop(404)
    asked = decoded(request.url.path)
    is_same_name = posixpath.basename(asked.rstrip("/")) == posixpath.basename(request.path.rstrip("/"))
    if is_same_name and is_index != asked.endswith("/") and not directive.named("disable_canonical_uris"):
        return CaddyReply(308, location=request.url.path + "/" if is_index else request.url.path[:-1])
    failed = request.values.get("err.status_code")
    status = number("".join(setting(directive, "status")) or (failed.value if failed else "")) or 200
    content_type = HTML if is_listing else CONTENT_TYPES.get(extension_of(path), HOLE)
    return CaddyReply(
        status, f"{content_type}; charset=utf-8" if content_type.startswith("text/") else HOLE, entry.file
    )


def _is_hidden(path: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(part, pattern) for pattern in patterns for part in path.split("/"))


def find_script(directive: Directive, request: CaddyRequest) -> CaddyReply | None:
    """Rewrite the path to the PHP file that handles it, or redirect to add a folder's last slash."""
    index = "".join(setting(directive, "index")) or "index.php"
    if index == "off":
        return None
    if not request.path.endswith("/") and first_existing([f"{{path}}/{index}"], directive, request):
        return CaddyReply(308, location=request.url.path + "/")
    if first_existing(setting(directive, "try_files") or ["{path}", f"{{path}}/{index}", index], directive, request):
        request.path = request.values["file_match.relative"].value
    return None
