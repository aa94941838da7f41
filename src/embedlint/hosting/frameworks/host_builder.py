"""Make the `Host` of an application, in any language, from a function that follows one request."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from embedlint.core.headers import Header
from embedlint.core.records import record
from embedlint.core.source import Source, Span, Unchecked
from embedlint.core.urls import Url
from embedlint.hosting.common.interface import Effect, Host, Mount, Response, Role, Route, Step
from embedlint.hosting.common.samples import as_probes
from embedlint.hosting.common.trace import sure_steps
from embedlint.hosting.frameworks.resolver import CodePath, resolve
from embedlint.interp.environment import Environment
from embedlint.project.files import Project

MAX_NAMED_PATHS = 200  # taken from the strings in one application's middleware
LOST_FOR_SOME = "lost for requests with some query or cookie"


@record
class HandledRequest:
    """A framework's model reports here what it saw as it followed one request."""

    paths: Sequence[CodePath]  # the request takes one of them
    status: int | None = 200
    location: str | None = None
    file: str | None = None  # the project's file that is sent as it is
    steps: tuple[Step, ...] = ()  # how it was routed, and lines that were dropped on the way
    behind: Response | None = None  # the response that the writes are applied to


Follow = Callable[[Url], HandledRequest]


def application_host(
    project: Project,
    environment: Environment,
    follow: Follow,
    *,
    stack: str,
    span: Span,
    folder: str,
    advise: Callable[[str, Response, str], str],
    routes: Iterable[Route],
    mounts: Iterable[Mount],
    written: Iterable[Header],
    probes: Iterable[str],
    modelled: Iterable[str] = (),
) -> Host:
    """Return the host of an application. The keyword arguments are the fields of `Host`.

    Of several routes with one path the first counts, unless they have files of their own: a middleware may choose
    between those by the host name.
    """
    distinct: dict[tuple[str, tuple[str, ...]], Route] = {}
    for route in routes:
        distinct.setdefault((route.path, route.files), route)
    return Host(
        stack,
        Role.APPLICATION,
        span,
        folder,
        lambda url, upstream: respond(project, environment, follow, url),
        advise,
        mounts=tuple({(mount.folder, mount.prefix): mount for mount in mounts}.values()),
        routes=tuple(distinct.values()),
        written=tuple(written),
        probes=as_probes(probes),
        modelled=tuple(modelled),
    )


def respond(project: Project, environment: Environment, follow: Follow, url: Url) -> Response:
    """Return the response to a URL.

    The request is first followed with its query and cookies open, so that a page behind a sign-in is reached. If they
    may be what leaves a header in doubt, the answer is that of a plain request, and the difference is reported.
    """
    with environment.serving(url):
        general = _response(follow(url), environment)
        inputs_read = environment.inputs_read
    if not (general.headers.doubts and inputs_read):
        return general
    with environment.serving(url, is_plain=True):
        plain = _response(follow(url), environment)
    doubts = {doubt.key: doubt for doubt in reversed(general.headers.doubts)}
    settled = {key: lines for key in doubts if (lines := plain.headers.get(key)) is not None}
    # A header that only visitors with some cookie get may be for those who are signed in, who are the ones to matter.
    if plain.status != general.status or ("cookies" in inputs_read and () in settled.values()):
        return general
    steps = list(plain.steps)
    for key, lines in settled.items():
        cause = doubts[key].cause
        if lines and doubts[key].instead_of == ():
            condition = project.read(cause.path).line_span(cause.line or 1)
            steps += [Step(Effect.VARIES, line.span, LOST_FOR_SOME, line, condition) for line in lines]
        else:
            reason = "requests with some other query or cookie may get other headers, and were not checked"
            project.note(Unchecked(cause.path, cause.line, reason, "send the same headers to every request"))
    return replace(plain, steps=tuple(steps))


def paths_named_in(sources: Iterable[Source]) -> list[str]:
    """Return the paths that middleware in these files may be testing for."""
    texts = (source.text for source in dict.fromkeys(sources))
    named = (path for text in texts for path in re.findall(r"""["'`](/\w[\w/.-]*)["'`]""", text))
    return list(dict.fromkeys(named))[:MAX_NAMED_PATHS]


def _response(handled: HandledRequest, environment: Environment) -> Response:
    resolved = resolve(handled.paths, environment, handled.behind)
    steps = sure_steps((*handled.steps, *resolved.steps), resolved.headers)
    return Response(resolved.headers, handled.status, steps, handled.file, handled.location)
