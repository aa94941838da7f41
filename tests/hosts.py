"""Asks a project's hosts for their headers, as the commands do."""

from support import write

from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.urls import parse_url
from embedlint.hosting.common.interface import Effect
from embedlint.hosting.layers import find_deployments
from embedlint.hosting.url_owners import answering
from embedlint.project.files import Project
from embedlint.project.folder import Folder
from embedlint.project.packages import Packages


class Site:
    def __init__(self, folder, files=None, settings=None):
        self.project = Project(Folder(str(write(folder, files or {}))), settings)
        self.deployments, self.hosts = find_deployments(self.project, Packages(self.project))

    def deployment(self, address="/"):
        url = parse_url(address)
        found = answering(self.deployments, url) if url else [each for each in self.deployments if each.hosts]
        return (found or self.deployments)[0]

    def get(self, address):
        url = parse_url(address)
        return self.deployment(address).respond(url) if url else self.deployment().get(address)

    def sent(self, address, key=PERMISSIONS_POLICY):
        """The header's lines, or `None` when they cannot be told."""
        lines = self.get(address).headers.get(key)
        return None if lines is None else [line.value.shown for line in lines]

    def presumed(self, address, key=PERMISSIONS_POLICY):
        """The values that a header in doubt is presumed to have."""
        return [doubt.presumed.value.shown for doubt in self.get(address).headers.candidates.get(key, [])]

    def reason(self, address, key=PERMISSIONS_POLICY):
        return self.get(address).headers.doubt(key).reason

    def lost(self, address):
        """Why each value that is written for the address is not sent."""
        steps = self.get(address).steps
        return {it.header.value.value: it.note for it in steps if it.effect in (Effect.OVERRIDDEN, Effect.DROPPED)}

    def advice(self, route, policy="tools=()"):
        from embedlint.core.routes import sample_path

        return self.deployment().advise(route, self.get(sample_path(route)), policy)

    @property
    def routes(self):
        return {route.path: "".join(route.templates) for host in self.hosts for route in host.routes}
