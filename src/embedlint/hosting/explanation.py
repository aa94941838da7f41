"""This module follows a request through each layer of a deployment, for `headers --explain`."""

from __future__ import annotations

from typing import NamedTuple

from embedlint.core.urls import Url
from embedlint.hosting.common.interface import Host, Response
from embedlint.hosting.deployment import Deployment


class LayerVisit(NamedTuple):
    host: Host
    url: Url  # as the layer in front passed it on
    response: Response  # as it leaves this layer


def layer_visits(deployment: Deployment, url: Url) -> list[LayerVisit]:
    """Return the layers that a request reaches, outermost first. Where it may go several ways, the likeliest counts."""
    visits: dict[int, LayerVisit] = {}

    def visit(position: int, received: Url) -> Response:
        if position == len(deployment.hosts):
            return Response()
        host = deployment.hosts[position]
        response = host.respond(received, lambda passed_on: visit(position + 1, passed_on))
        visits.setdefault(position, LayerVisit(host, received, response))
        return response

    visit(0, url)
    return [visits[position] for position in sorted(visits)]
