"""This module expresses findings in the terms of the Language Server Protocol."""

from __future__ import annotations

from collections.abc import Callable

from lsprotocol import types

from embedlint.cli.editor.analysis import Mark
from embedlint.core.findings import Edit, Severity
from embedlint.core.groups import grouped
from embedlint.core.records import record
from embedlint.core.source import Span, Unchecked
from embedlint.rules import RULES

SOURCE = "embedlint"
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.NOTE: types.DiagnosticSeverity.Information,
}


@record
class Translator:
    uri_of: Callable[[str], str]  # for a path in the project
    count_units: Callable[[str], int]  # of a text, in the encoding that the editor counts columns in

    def range_of(self, span: Span) -> types.Range:
        def position(offset: int) -> types.Position:
            line, column = span.source.position(offset)
            return types.Position(line - 1, self.count_units(span.source.text[offset - column + 1 : offset]))

        # A finding about a whole page has an empty span, which no editor would underline.
        end = span.end if span.end > span.start else span.source.line_span(span.line).end
        return types.Range(position(span.start), position(end))

    def text_edit(self, edit: Edit) -> types.TextEdit:
        whole = self.range_of(edit.span)
        return types.TextEdit(whole if edit.span.text else types.Range(whole.start, whole.start), edit.replacement)

    def diagnostic(self, mark: Mark) -> types.Diagnostic:
        finding, primary = mark.finding, mark.finding.primary
        elsewhere = "" if mark.label is primary else f" (at {primary.span.place})"
        related = [
            types.DiagnosticRelatedInformation(
                types.Location(self.uri_of(label.span.path), self.range_of(label.span)), label.text or finding.message
            )
            for label in finding.labels
            if label is not mark.label
        ]
        return types.Diagnostic(
            range=self.range_of(mark.label.span),
            message=finding.message + elsewhere,
            severity=_SEVERITIES[finding.severity],
            code=finding.rule,
            source=SOURCE,
            related_information=related,
        )

    def code_action(self, mark: Mark) -> types.CodeAction | None:
        fix = mark.finding.fix
        if fix is None:
            return None
        changes = grouped((self.uri_of(edit.span.path), self.text_edit(edit)) for edit in fix.edits)
        caution = "" if fix.safe else " (changes what the browser does)"
        return types.CodeAction(
            title=f"Fix {mark.finding.rule} in {fix.edits[0].span.path}{caution}",
            kind=types.CodeActionKind.QuickFix,
            diagnostics=[self.diagnostic(mark)],
            is_preferred=fix.safe,
            edit=types.WorkspaceEdit(changes=changes),
        )


def unchecked_diagnostic(item: Unchecked) -> types.Diagnostic:
    line = (item.line or 1) - 1
    place = types.Range(types.Position(line, 0), types.Position(line + 1, 0))
    return types.Diagnostic(
        place, f"not checked: {item.reason}", types.DiagnosticSeverity.Warning, "unchecked", source=SOURCE
    )


def explanation(mark: Mark) -> str:
    """Return the advice and the rule's documentation, as Markdown. The project's own text stays in a code block."""
    finding = mark.finding
    documentation = next(rule.documentation for rule in RULES if rule.name == finding.rule).partition("\nBad:")[0]
    quoted = "\n".join(f"    {line}" for line in f"{finding.message}\n\n{finding.help}".splitlines())
    return f"**{finding.rule}**\n\n{quoted}\n\n{documentation.strip()}"
