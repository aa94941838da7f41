"""This module decides whether the ingress-nginx controller honours the annotations that set headers."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from embedlint.project.facts import found_in
from embedlint.project.files import Project

_SNIPPETS_OFF_SINCE, _CRITICAL_REFUSED_SINCE = (1, 9), (1, 12)
_ALLOWS_SNIPPETS = rb"""(?m)^[^#\n]*\b(?:allow-snippet-annotations|allowSnippetAnnotations)["']?:\s*["']?(\w+)"""
_RISK_LEVEL = rb"""(?m)^[^#\n]*\bannotations-risk-level["']?:\s*["']?(\w+)"""
_ALLOWED_HEADERS = rb"""(?m)^[^#\n]*\bglobal-allowed-response-headers["']?:[ \t]*["']?([\w, -]*)"""
_VERSION = rb"(?:ingress-nginx/controller|nginx-ingress-controller):v?(\d+\.\d+)"


class Acceptance(NamedTuple):
    holds: bool | None  # `None` when the repository does not say
    reason: str = ""
    remedy: str = ""


class Controller:
    """This class finds the controller's settings in its ConfigMap or its Helm values, wherever they are kept."""

    def __init__(self, project: Project) -> None:
        paths = project.ending(".yml", ".yaml")
        self._allows_snippets, self._risk_levels, self._allowed_headers, versions = (
            {value for path in paths for value in project.learn(path, found_in, pattern)}
            for pattern in (_ALLOWS_SNIPPETS, _RISK_LEVEL, _ALLOWED_HEADERS, _VERSION)
        )
        self._version = max((tuple(map(int, version.split("."))) for version in versions), default=None)

    def accepts_snippets(self) -> Acceptance:
        answers = (
            self._setting(self._allows_snippets, "true", _SNIPPETS_OFF_SINCE),
            self._setting(self._risk_levels, "critical", _CRITICAL_REFUSED_SINCE),
        )
        if False in answers:
            return Acceptance(False, "the controller's settings refuse snippet annotations")
        return Acceptance(
            None if None in answers else True,
            "ingress-nginx refuses snippets by default, and its settings were not found to allow them",
            'commit the controller\'s `allow-snippet-annotations: "true"` and `annotations-risk-level: Critical`',
        )

    def accepts_custom_headers(self, names: Collection[str]) -> Acceptance:
        if not self._allowed_headers:
            reason = "ingress-nginx only sends the custom headers that its settings list, and they were not found"
            return Acceptance(None, reason, "commit the controller's `global-allowed-response-headers`")
        allowed = {name for listed in self._allowed_headers for name in re.split(r"[, ]+", listed)}
        refused = [name for name in names if name not in allowed]
        return Acceptance(not refused, f"`global-allowed-response-headers` lacks {', '.join(refused)}")

    def _setting(self, values: set[str], wanted: str, default_changed_in: tuple[int, int]) -> bool | None:
        if values:
            answers = {value.lower() == wanted for value in values}
            return answers.pop() if len(answers) == 1 else None
        return self._version < default_changed_in if self._version else None
