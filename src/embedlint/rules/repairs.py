"""This module builds the repairs that rules ask for, and turns one into a fix."""

from __future__ import annotations

import re

from embedlint.core.findings import Fix, Repair
from embedlint.core.memo import kept_on_owner
from embedlint.core.source import Source, Span, is_url
from embedlint.core.values import Text
from embedlint.pages.model import Model


def new_value(text: Text, value: str | None, *, safe: bool, option: str = "") -> Repair | None:
    return Repair(text.span, value, text.value, safe, option) if value and value != text.value else None


def new_part(text: Text, start: int, end: int, part: str, *, safe: bool) -> Repair | None:
    return new_value(text, text.value[:start] + part + text.value[end:], safe=safe)


def new_attribute(element: Span, name: str, value: str) -> Repair | None:
    """Return a repair only for a frame that is written as a tag."""
    tag = re.match(r"(?i)<iframe(?=\s)", element.text)
    end_of_name = element.start + len("<iframe")
    return Repair(element.source.span(end_of_name, end_of_name), f' {name}="{value}"') if tag else None


def fix_for(repair: Repair | None, model: Model) -> Fix | None:
    """Return the fix that makes a repair, if the guard lets it through."""
    if repair is None or is_url(repair.span.path):
        return None
    from embedlint.parsers.literals.uses import is_only_used_as

    file = next((source for source in model.sources if source.path == repair.span.path), repair.span.source)
    if (repair.safe or repair.option) and not is_only_used_as(repair.span, repair.option, model.sources):
        return None
    return _guarded_fix(file, repair)


@kept_on_owner
def _guarded_fix(file: Source, repair: Repair) -> Fix | None:
    """The guard parses the whole file, and a rule asks for the same repair under each presumed policy."""
    from embedlint.parsers.literals import guarded_edit

    edit = guarded_edit(repair, file)
    return Fix((edit,), repair.safe) if edit else None
