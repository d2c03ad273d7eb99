"""Writes the comment that suppresses a finding."""

from podfit.engine.suppressions import comment_suppressions
from podfit.fixes.edits import TextEdit, line_end_near, with_edits
from podfit.fixes.outline import Outline
from podfit.fixes.writing import reads_as_meant
from podfit.model.finding import Finding
from podfit.syntax.text import TextFile


def suppression_edit(file: TextFile, finding: Finding) -> TextEdit | None:
    """Return the edit that suppresses a finding, or None in JSON and inside a string of several lines."""
    piece = Outline(file).piece_at(finding.span)
    if piece.is_json or file.path.lower().endswith(".json"):
        return None
    edit = _extend_comment(file, finding) or _new_comment(file, finding)
    parses = not any(document.error for document in piece.documents)
    if edit is None or (parses and edit.start >= piece.start and not reads_as_meant(piece, (), [edit])):
        return None
    adds_line = edit.text.endswith(("\r", "\n"))
    line = finding.span.line + 1 if adds_line else finding.span.line
    suppressions = comment_suppressions(with_edits(file, [edit]))
    suppressed = {(suppression.rule, suppression.line) for suppression in suppressions}
    return edit if (finding.rule, line) in suppressed else None


def _extend_comment(file: TextFile, finding: Finding) -> TextEdit | None:
    for suppression in comment_suppressions(file):
        bracket = file.offset(suppression.span.end_line, suppression.span.end_column) - 1
        if suppression.line == finding.span.line and suppression.rule and file.text[bracket] == "]":
            return TextEdit(bracket, bracket, f", {finding.rule}")
    return None


def _new_comment(file: TextFile, finding: Finding) -> TextEdit | None:
    line, start = file.line(finding.span.line), file.offset(finding.span.line, 1)
    content = line.lstrip()
    # Helm would join such a line to the comment.
    if content.startswith("{{-"):
        return None
    comment = f"{line[: len(line) - len(content)]}# podfit: ignore[{finding.rule}]"
    return TextEdit(start, start, comment + line_end_near(file.text, start))
