"""This module determines whether the bytes behind a script's URL stay the same, so that a hash can pin them."""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import NamedTuple

from embedlint.core.urls import Url
from embedlint.core.values import HOLE
from embedlint.data.vendors import is_at, names_one_build, self_updating_vendor


class Kind(Enum):
    FIXED = auto()  # the URL names one release
    UNVERSIONED = auto()  # nothing in the URL says whether it changes
    FLOATING = auto()  # it changes, and another URL for the same code does not
    SELF_UPDATING = auto()  # the vendor changes it by design


class Stability(NamedTuple):
    kind: Kind
    reason: str = ""  # a clause that can follow "because"
    remedy: str = ""  # for a floating URL, how to get a fixed one


_FIXED = Stability(Kind.FIXED)
_EXACT = r"v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?"
_PACKAGE = r"/(?P<name>(?:@[^/]+/)?[^/@]+)(?:@(?P<version>[^/&]*))?"
# Hosts that serve any npm package, with what stands before the package's name.
_PACKAGE_HOSTS = {
    "jsdelivr.net": "/npm",
    "unpkg.com": "",
    "npmcdn.com": "",
    "esm.sh": r"(?:/v\d+|/stable)?(?:/jsr)?",
    "esm.run": "",
    "cdn.skypack.dev": "",
    "jspm.dev": "",
}
_REPOSITORY_HOSTS = {
    "jsdelivr.net": r"/gh/[^/]+/[^/@]+(?:@([^/]*))?",
    "raw.githubusercontent.com": r"/[^/]+/[^/]+/(?:refs/\w+/)?([^/]+)",
    "githack.com": r"/[^/]+/[^/]+/([^/]+)",
    "rawgit.com": r"/[^/]+/[^/]+/([^/]+)",
}
_PLAIN_FILE = "load a file that the package itself ships, or serve a copy from your own site"


def stability(url: Url) -> Stability:
    path = url.path.replace("%40", "@").replace("%5E", "^")
    if known := _of_repository(url, path) or _of_package(url, path):
        return known
    if url.origin.host == "cdn.tailwindcss.com" and not re.search(_EXACT, path):
        remedy = "build the CSS ahead of time, or serve a copy of the script from your own site"
        return Stability(Kind.FLOATING, "it redirects to the newest release", remedy)
    is_jsonp = re.search(r"(?i)(?:^|&)(?:callback|jsonp)=", url.query) or (HOLE in url.query and "json" in path)
    if is_jsonp and not path.endswith(".js"):
        return Stability(Kind.SELF_UPDATING, f"{self_updating_vendor(url) or 'its server'} writes it for each request")
    if re.search(r"\d+\.\d+\.\d+", path) or names_one_build(url):
        return _FIXED
    if vendor := self_updating_vendor(url):
        return Stability(Kind.SELF_UPDATING, f"{vendor} changes it without notice")
    if tag := re.search(r"(?<![a-z])(?:latest|nightly)(?![a-z])", path):
        return Stability(Kind.FLOATING, f"`{tag[0]}` follows new releases", "name an exact version in the URL")
    if re.search(r"(?<![a-z\d])[a-f\d]{16,}(?![a-z\d])", path) or url.origin.host == "cdnjs.cloudflare.com":
        return _FIXED
    return Stability(Kind.UNVERSIONED, "its URL names no exact version")


def _of_repository(url: Url, path: str) -> Stability | None:
    for host, pattern in _REPOSITORY_HOSTS.items():
        if is_at(url, host) and (match := re.match(pattern, path)):
            if HOLE in match[0]:
                return Stability(Kind.UNVERSIONED, "its version is computed")
            # jsDelivr reads `@1.2` as a range; elsewhere it is a tag.
            tag = _EXACT if host == "jsdelivr.net" else r"v?\d[\w.-]*"
            if re.fullmatch(rf"{tag}|[a-f\d]{{7,40}}", match[1] or ""):
                return _FIXED
            return Stability(Kind.FLOATING, "it follows a branch or a range", "name a release or a commit in the URL")
    return None


def _of_package(url: Url, path: str) -> Stability | None:
    if is_at(url, "jsdelivr.net/combine/"):
        return Stability(Kind.FLOATING, "jsDelivr rebuilds combined files", "load each file by itself")
    prefix = next((prefix for host, prefix in _PACKAGE_HOSTS.items() if is_at(url, host)), None)
    if prefix is None or not (package := re.match(prefix + _PACKAGE, path)):
        return None
    if HOLE in package[0]:
        return Stability(Kind.UNVERSIONED, "its version is computed")
    if not re.fullmatch(_EXACT, package["version"] or "") and not is_at(url, "cdn.skypack.dev/pin/"):
        written = f"`@{package['version']}` is no exact version" if package["version"] else "it names no version"
        return Stability(Kind.FLOATING, written, f"name an exact version, as in `{package['name']}@x.y.z`")
    if is_at(url, "esm.sh") and "target=" not in url.query and not path.endswith(".mjs"):
        return Stability(Kind.FLOATING, "esm.sh builds it anew for each browser", "add `?target=es2022` to the URL")
    if path.endswith("/+esm") or is_at(url, "esm.run"):
        return Stability(Kind.FLOATING, "jsDelivr generates this file and may rebuild it", _PLAIN_FILE)
    if is_at(url, "jsdelivr.net") and not path[package.end() :].strip("/"):
        remedy = "name the file in the URL, as the package itself ships it"
        return Stability(Kind.FLOATING, "jsDelivr minifies a package's default file, and may rebuild it", remedy)
    return _FIXED
