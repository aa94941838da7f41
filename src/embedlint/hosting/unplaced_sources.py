"""This module joins header sources to the deployments that they may touch, when their place is not known."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from posixpath import commonprefix

from embedlint.core.headers import CSP, PERMISSIONS_POLICY, Doubt
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Unchecked
from embedlint.data.stacks import traits_of
from embedlint.hosting.common.interface import Host, Role
from embedlint.hosting.common.remedies import STATE_THE_HEADERS, state_for_site
from embedlint.hosting.deployment import NO_PACKAGE, Deployment
from embedlint.hosting.front_ends import names_the_build
from embedlint.hosting.scan.names import SCRIPT_ENDINGS, SOURCE_ENDINGS
from embedlint.hosting.scan.purposes import exclusion_of, is_endpoint, is_published_apart
from embedlint.hosting.scan.sources import REASON, doubts_in, is_for_pages, sets_a_policy
from embedlint.hosting.written_policies import writes_of
from embedlint.project.facts import found_in
from embedlint.project.files import Project
from embedlint.project.packages import Packages
from embedlint.project.paths import folder_of, is_within, join

MAX_HOPS, MAX_USERS = 3, 6  # imports between a manifest and a script, and importers of one script

_CODE = (Role.APPLICATION, Role.UNFOLLOWED)
_MANIFESTS = ("package.json", ".toml", ".jsonc", "dockerfile", "procfile")
# A path or a file name with this stem. Starting with the stem makes the search many times faster.
_MENTION = rb"""%b(?:(?<=/%b)(?:/index)?(?:\.\w+)?["'`]|(?<=[\s"']%b)(?:/index)?\.[cm]?[jt]s\b)"""
# Signs that a program sends a front end's files.
_SENDS_FILES = (
    *(b"index.html", b"express.static", b"erveStatic", b"serve-static", b"koa-static", b"@fastify/static", b"ServeDir"),
    *(b"StaticFiles", b"FileServer", b"go:embed", b"RustEmbed", b"Plug.Static", b"staticResources", b"/dist"),
)


class UnplacedSources:
    def __init__(
        self, deployments: Sequence[Deployment], sources: Sequence[Host], project: Project, packages: Packages
    ) -> None:
        self._deployments, self._project, self._packages = deployments, project, packages
        self._stated = {site.folder: site for site in project.settings.sites if site.headers or site.headers_from}
        self._sources = [host for host in sources if not is_endpoint(project, host.span.path)]
        self._used: set[Host] = set()

    def joined(self) -> list[Deployment]:
        """Return the deployments with their doubts. A source that touches none of them is listed as unchecked."""
        joined = [self._join(deployment) for deployment in self._deployments]
        for host in self._sources if not self._stated else ():
            if host not in self._used and host.role >= Role.UNMODELLED and sets_a_policy(host):
                self._project.note(
                    Unchecked.at(host.span, "no page was found that gets this header", STATE_THE_HEADERS)
                )
        return joined

    def _join(self, deployment: Deployment) -> Deployment:
        site = self._stated.get(deployment.folder)
        if deployment.folder == NO_PACKAGE or (site and site.headers):
            return deployment
        # `headers-from` says what stands in front. What its last layer passes requests to is still open.
        around = [host for host in self._sources if not site and self._stands_around(host, deployment)]
        behind = [host for host in self._sources if host not in around and self._stands_behind(host, deployment)]
        self._used.update(around, behind)
        doubts_of = partial(_doubts_of, deployment=deployment, project=self._project)
        joined = replace(deployment, around=doubts_of(around), behind=doubts_of(behind))
        return joined if site else replace(joined, around=(*joined.around, *self._from_elsewhere(joined)))

    def _stands_around(self, host: Host, deployment: Deployment) -> bool:
        home = self._packages.of(host.folder)
        if _is_outranked(host, deployment):
            return False
        if host.role is not Role.UNFOLLOWED or not deployment.is_followed:
            return is_within(deployment.folder, home)
        has_code = deployment.hosts[-1].role is not Role.SERVER
        if not has_code or home != deployment.folder:
            return False
        entries = frozenset(path for own in deployment.hosts if own.role in _CODE for path in own.claimed)
        return _is_started(self._project, host.span.path, entries)

    def _stands_behind(self, host: Host, deployment: Deployment) -> bool:
        if not deployment.hosts or deployment.hosts[-1].role >= Role.APPLICATION:
            return False
        is_above = is_within(deployment.folder, self._packages.of(host.folder))
        return is_above or (bool(deployment.hosts[-1].upstreams) and not self._is_separate(host.folder))

    def _from_elsewhere(self, deployment: Deployment) -> Iterator[Doubt]:
        """Yield the repository's production policy for each header that the deployment has no source of."""
        candidates = [host for host in self._spare_sources if self._may_serve(host, deployment)]
        own = {doubt.key for doubt in deployment.around} | {header.key for header in deployment.written}
        for key in (key for key in (PERMISSIONS_POLICY, CSP) if key not in own or self._is_built(deployment)):
            doubts = {
                host: [doubt for doubt in _doubts_of([host], deployment, self._project) if doubt.key == key]
                for host in candidates
            }
            for host in self._likeliest([host for host in candidates if doubts[host]], deployment.folder):
                self._used.add(host)
                # The CSP of an API says nothing about a front end, and libraries give every API one.
                if key != CSP or host.role not in _CODE or self._sends_files(host, deployment):
                    yield from doubts[host]
                else:
                    yield from (replace(doubt, presumed=None) for doubt in doubts[host][:1])

    @cached_property
    def _spare_sources(self) -> list[Host]:
        """Return the hosts that could serve a package besides their own."""
        deployed = (host for deployment in self._deployments for host in deployment.hosts)
        return [
            host
            for host in dict.fromkeys([*self._sources, *deployed])
            if sets_a_policy(host) and not self._is_separate(host.folder)
        ]

    def _may_serve(self, host: Host, deployment: Deployment) -> bool:
        folder, home = deployment.folder, self._packages.of(host.folder)
        if host in deployment.hosts or (host in self._sources and is_within(folder, home)):
            return False
        if self._is_separate(folder):  # a desktop application may be a web application too
            return host.role in _CODE and not is_published_apart(folder) and self._sends_the_build(host, folder)
        if host.role is Role.UNMODELLED:  # such as a CDN, which an infrastructure package sets up for the others
            return not any(other.folder == home and self._has_pages(other) for other in self._deployments)
        if host.role is Role.UNFOLLOWED and self._depends_on(folder, home):
            return True
        if host.role in _CODE and self._has_front_end(deployment) and self._sends_the_build(host, folder):
            return True  # even where the front end also has a server of its own
        if any(own.role < Role.APPLICATION for own in deployment.hosts):
            return False
        if not self._has_pages(deployment):
            return not deployment.hosts  # a library, whose components any site may use
        if deployment.hosts and not self._is_built(deployment):
            return host.role is Role.SERVER and self._is_unattached(host)
        if host.role is Role.SERVER:
            return self._is_unattached(host) or bool(host.upstreams)
        if host.role is Role.PLATFORM:
            is_function = host.written[0].span.path.endswith(SCRIPT_ENDINGS)  # which may fetch its pages from anywhere
            return (is_function or is_within(folder, home)) and self._is_unattached(host)
        return not traits_of(host.stack).static_build  # a framework with its own pages serves no others

    def _sends_the_build(self, host: Host, package: str) -> bool:
        """Return whether the program that a host is a part of names a front end's build output, or the `index.html`
        that only this front end has.
        """
        ending = host.span.path.rpartition(".")[2]
        code = [path for path in self._code_of(self._packages.of(host.folder)) if path.endswith(f".{ending}")]
        is_the_only_one = all(is_within(path, package) for path in self._project.named("index.html"))
        return bool(package) and any(
            names_the_build(self._project, path, package)
            or (is_the_only_one and self._project.mentions(path, b"index.html"))
            for path in code
        )

    def _depends_on(self, package: str, library: str) -> bool:
        names = self._project.learn(join(library, "package.json"), found_in, rb'"name"\s*:\s*("[^"]+")')[:1]
        return any(self._project.mentions(join(package, "package.json"), name.encode("latin-1")) for name in names)

    @kept_on_owner
    def _is_unattached(self, host: Host) -> bool:
        """Return whether it is not known which pages a server or a platform serves."""
        own = (other for other in self._deployments if host in other.hosts)
        roots = [mount.folder for mount in host.mounts if mount.prefix == "/" and is_within(mount.folder, host.folder)]
        has_own_files = any(
            is_within(path, root) and self._packages.of(folder_of(path)) == self._packages.of(root)
            for root in roots
            for path in self._project.ending(".html")
        )
        return not has_own_files and not any(other.routes or self._has_front_end(other) for other in own)

    def _has_pages(self, deployment: Deployment) -> bool:
        return self._has_front_end(deployment) or bool(deployment.routes or deployment.mounts)

    def _has_front_end(self, deployment: Deployment) -> bool:
        return any(folder in self._packages.entry_pages for folder in deployment.folders)

    def _is_built(self, deployment: Deployment) -> bool:
        """Return whether the deployment is a framework that builds every page to a file, for some server to send."""
        pattern = traits_of(deployment.hosts[0].stack).static_build if deployment.hosts else b""
        return bool(pattern) and any(
            self._project.matches(path, pattern) for path in _configs_in(self._project, deployment.folder)
        )

    def _is_separate(self, folder: str) -> bool:
        is_installed = self._packages.is_native_application(folder) or self._packages.is_browser_extension(f"{folder}/")
        return is_installed or is_published_apart(folder)

    def _likeliest(self, hosts: list[Host], package: str) -> list[Host]:
        """Return the hosts whose code names the package's build, or else the nearest."""
        homes = {host: self._packages.of(host.folder) for host in hosts}
        if len(set(homes.values())) < 2:
            return hosts
        ranks = {
            home: (
                bool(package) and any(names_the_build(self._project, path, package) for path in self._code_of(home)),
                len(commonprefix([home.split("/"), package.split("/")])),
            )
            for home in homes.values()
        }
        return [host for host in hosts if ranks[homes[host]] == max(ranks.values())]

    def _sends_files(self, host: Host, deployment: Deployment) -> bool:
        home = self._packages.of(host.folder)
        code = (path for path in self._code_of(home) if not path.endswith(".json"))
        is_library = self._depends_on(deployment.folder, home)
        return is_library or any(self._project.mentions(path, *_SENDS_FILES) for path in code)

    @kept_on_owner
    def _code_of(self, package: str) -> list[str]:
        paths = (path for path in self._project.ending(*SOURCE_ENDINGS) if is_within(path, package))
        return [path for path in paths if self._packages.of(folder_of(path)) == package]


def _is_outranked(host: Host, deployment: Deployment) -> bool:
    """Return whether a followed policy outranks a host.

    A script that someone may run, such as one that sets up a server, is weaker evidence than a followed policy.
    """
    written = {header.key for header in host.written} & {PERMISSIONS_POLICY, CSP}
    is_followed = deployment.is_followed and written <= {header.key for header in deployment.written}
    return is_followed and host.span.path.endswith((".sh", ".ps1"))


def _doubts_of(hosts: Sequence[Host], deployment: Deployment, project: Project) -> tuple[Doubt, ...]:
    doubts: list[Doubt] = []
    for host in hosts:
        lacks_a_value = any(not header.value.prefix.strip() for header in host.written)
        headers = filter(is_for_pages, writes_of(host, project) if lacks_a_value else host.written)
        reason, setting = REASON, "`headers`"
        if host.role < Role.UNMODELLED:
            reason = f"it is not known which pages pass through {host.stack} here"
            setting = f"`headers-from: [{host.span.path}]`"
        doubts += doubts_in(headers, reason, state_for_site(setting, deployment.folder))
    # Where one file spells out a Permissions-Policy, another that only passes one on most likely passes on that one.
    is_spelled_out = any(doubt.presumed and doubt.key == PERMISSIONS_POLICY for doubt in doubts)
    return tuple(
        replace(doubt, is_superseded=is_spelled_out and doubt.key == PERMISSIONS_POLICY and not doubt.presumed)
        for doubt in doubts
    )


def _configs_in(project: Project, package: str) -> list[str]:
    stems = (f"{name}.config" for name in ("next", "nuxt", "svelte", "astro", "react-router", "vite"))
    names = ("package.json", *(stem + ending for stem in stems for ending in SCRIPT_ENDINGS))
    return [path for path in (join(package, name) for name in names) if path in project.files]


@kept_on_owner
def _is_started(project: Project, path: str, entries: frozenset[str], hops: int = MAX_HOPS) -> bool:
    """Return whether a manifest starts this script, or one that imports it. A framework starts its `entries`."""
    if not path.endswith(SCRIPT_ENDINGS):
        return False
    stem = path.rpartition(".")[0].removesuffix("/index").rpartition("/")[2].encode()
    mention = _MENTION % ((re.escape(stem),) * 3)
    users = (
        user
        for user in project.ending(*(SCRIPT_ENDINGS if hops else ()), *_MANIFESTS)
        if user != path and project.matches(user, mention) and not _names_only_packages(project, user, path, stem)
        if user.endswith("package.json") or not (is_endpoint(project, user) or exclusion_of(project, user))
    )
    return any(
        user in entries or not user.endswith(SCRIPT_ENDINGS) or _is_started(project, user, entries, hops - 1)
        for user in islice(users, MAX_USERS)
    )


def _names_only_packages(project: Project, user: str, path: str, stem: bytes) -> bool:
    """Return whether a script's imports with this stem are all of packages, as `next/headers` is for `headers.ts`."""
    pattern = rb"""(?:from|import|require)\s*\(?\s*["']([^"'/]*)/(?:[^"']*/)?%b["'./]""" % re.escape(stem)
    first_segments = project.learn(user, found_in, pattern)
    return bool(first_segments) and all(
        segment[:1].isalpha() and segment not in path.split("/") for segment in first_segments
    )
