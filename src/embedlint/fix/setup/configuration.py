"""This module writes a first `.embedlint.yaml`, which approves today's partners so that a new one stands out."""

from __future__ import annotations

import json
from collections.abc import Iterator

import yaml

from embedlint.browser.allowlists import SELF
from embedlint.core.escapes import printable
from embedlint.core.source import Source, Span
from embedlint.core.values import HOLE
from embedlint.data.features import TOOLS
from embedlint.fix.policy.grants import ANY_FRAME
from embedlint.fix.policy.proposals import proposals_for
from embedlint.fix.setup.automation import in_line_ends_of
from embedlint.pages.grants import embedded_parties, grants_of
from embedlint.pages.model import Model
from embedlint.project.files import Project
from embedlint.project.settings import FRAMES, SCRIPTS

BASELINE_FILE = ".embedlint-baseline.json"
_SUBJECTS = (SCRIPTS, FRAMES, TOOLS, "camera", "microphone", "display-capture", "geolocation", "payment")

Partners = dict[str, dict[str, Span]]  # by subject, each origin with a line that brings it in


def partners_in(project: Project, model: Model) -> Partners:
    partners: Partners = {subject: {} for subject in _SUBJECTS}
    for subject, origin, span in _uses(project, model):
        if subject in partners and HOLE not in origin:
            partners[subject].setdefault(origin, span)
    return partners


def _uses(project: Project, model: Model) -> Iterator[tuple[str, str, Span]]:
    for variant in (model, *(model.presumed.sent if model.presumed else ())):
        yield from (
            (grant.feature, grant.origin, grant.span) for grant in grants_of(variant) | embedded_parties(variant)
        )
    # The header that `embedlint policy` writes also names the frames that vendors' scripts add.
    for needed in (grant for proposal in proposals_for(project, model) for grant in proposal.grants):
        if needed.target not in (SELF, ANY_FRAME):
            yield needed.feature, needed.target, needed.span


def approvals(partners: Partners) -> str:
    lines = [
        "# The other origins that may run scripts, be framed or have a feature. Any that is not listed is an error.",
        "# These were in use when the file was made. Review each: give its reason, or remove it from the site.",
        "approved:",
    ]
    for subject, origins in partners.items():
        lines.append(f"  {subject}:" if origins else f"  {subject}: {{}}")
        for origin, span in sorted(origins.items()):
            lines.append(f"    {json.dumps(origin)}: {json.dumps(printable(f'to be reviewed; used in {span.path}'))}")
    return "\n".join(lines) + "\n"


def with_keys(file: Source, lines: str) -> str | None:
    """Return the configuration with further keys at its end, or `None` if it would not read back as that."""
    text = file.text.replace("\r\n", "\n")
    draft = f"{text.rstrip()}\n\n{lines}" if text.strip() else f"version: 1\n\n{lines}"
    try:
        before, added, after = (yaml.safe_load(written) or {} for written in (text, lines, draft))
    except yaml.YAMLError:
        return None
    is_sound = before.keys().isdisjoint(added) and (before | added).items() <= after.items()
    return in_line_ends_of(file, draft) if is_sound else None
