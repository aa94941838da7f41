"""This module implements `embedlint headers`."""

from __future__ import annotations

import argparse
import re
import sys
from dataclasses import replace

from embedlint.cli.nested import under_each_file, with_nested_sites
from embedlint.cli.project_options import add_project_arguments, open_project
from embedlint.core.errors import UsageError
from embedlint.core.escapes import printable
from embedlint.core.source import Unchecked
from embedlint.core.urls import Url, parse_url
from embedlint.hosting.common.interface import Role
from embedlint.hosting.deployment import Deployment
from embedlint.hosting.explanation import layer_visits
from embedlint.hosting.layers import find_deployments
from embedlint.hosting.url_owners import answering, of_likeliest_site, serves_pages
from embedlint.project.files import Project
from embedlint.project.packages import Packages
from embedlint.report import headers as report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urls", nargs="+", metavar="URL", help="a URL, or a path such as /login")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    parser.add_argument(
        "--explain",
        action="store_true",
        help="trace the request through each layer, and give every cause for a header that is not known",
    )
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> int:
    for written in options.urls:
        if not written.startswith("/") and parse_url(written) is None:
            raise UsageError(f"`{written}` is neither an http(s) URL nor a path that starts with /")
    project = open_project(options)
    described = with_nested_sites(project).settings
    deployments: list[Deployment] = []
    unchecked: dict[Unchecked, None] = {}
    for configured, is_own in under_each_file(project):
        whole = project.with_settings(replace(described, variables=configured.settings.variables))
        deployments += (found for found in find_deployments(whole, Packages(whole))[0] if is_own(found.folder))
        unchecked |= whole.unchecked
    for item in unchecked:
        if item.broken:
            print(printable(f"embedlint: {item.place}: {item.reason}"), file=sys.stderr)
    answers = [_ask(written, deployments, project, options.explain) for written in options.urls]
    sys.stdout.write(report.as_json(answers) if options.format == "json" else report.as_text(answers))
    return 0


def _ask(written: str, deployments: list[Deployment], project: Project, explains: bool) -> report.Answer:
    if url := parse_url(written):
        urls = {deployment: _as_received(written, url, deployment) for deployment in answering(deployments, url)}
    else:
        urls = {
            deployment: deployment.url_of(written)
            for deployment in deployments
            if (deployment.hosts or deployment.around) and serves_pages(deployment)
        }
    path, host = (url.path, url.origin.host) if url else (written.partition("?")[0], None)
    responses = of_likeliest_site({found: found.respond(urls[found]) for found in urls}, path, host, project)
    layers = {found: layer_visits(found, urls[found]) for found in responses} if explains else None
    return report.Answer(written, responses, layers)


def _as_received(written: str, url: Url, deployment: Deployment) -> Url:
    """Return the URL as the server receives it.

    A server resolves `..` by itself, and some of its rules look at the path from before that.
    """
    dotted = re.match(r"(?i)https?://[^/\\?#]+((?=[^?#]*/(?:\.|%2e){1,2}(?:[/?#]|$))/[^?#]*)", written)
    return replace(url, path=dotted[1]) if dotted and deployment.hosts[0].role is Role.SERVER else url
