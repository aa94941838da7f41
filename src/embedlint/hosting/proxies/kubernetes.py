"""This module reads Kubernetes manifests."""

from __future__ import annotations

from embedlint.core.values import Text, Value, field_of
from embedlint.hosting.servers.templates import Masked
from embedlint.parsers.structured import ParseError, yaml_documents
from embedlint.project.files import Project


def resources_in(project: Project, path: str) -> list[Value]:
    """Read a file's resources. A Helm template that is not YAML gives none, so that the scan presumes its headers."""
    masked = Masked(project.read(path), project.settings.variables)
    try:
        return yaml_documents(masked.source, masked.text)
    except ParseError as error:
        if not masked.is_template:
            project.note(error.unchecked)
        return []


def text_at(value: Value | None, *names: str) -> str:
    return found.value if isinstance(found := field_of(value, *names), Text) else ""


def target_named(service: str, port: Value | None) -> str:
    return f"{service}:{port.span.text}" if port else service
