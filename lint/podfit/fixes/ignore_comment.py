"""Writes the comment that suppresses a finding."""

from podfit.engine.suppressions import comment_suppressions
from podfit.fixes.edits import TextEdit, line_end_near, with_edits
from podfit.fixes.operations import reads_as_meant
from podfit.fixes.outline import Outline
from podfit.model.finding import Finding
from podfit.syntax.text import TextFile


def suppression_edit(file: TextFile, finding: Finding) -> TextEdit | None:
    """None where a comment cannot stand: in JSON, and inside a string of several lines."""
    piece = Outline(file).piece_at(finding.span)
    if piece.is_json or file.path.lower().endswith(".json"):
        return None
    edit = _extended(file, finding) or _new_comment(file, finding)
    parses = not any(document.error for document in piece.documents)
    if edit is None or (parses and edit.start >= piece.start and not reads_as_meant(piece, (), [edit])):
        return None
    line = finding.span.line + (edit.text[-1] in "\r\n")
    suppressions = comment_suppressions(with_edits(file, [edit]))
    return edit if any((one.rule, one.line) == (finding.rule, line) for one in suppressions) else None


def _extended(file: TextFile, finding: Finding) -> TextEdit | None:
    for one in comment_suppressions(file):
        bracket = file.offset(one.span.end_line, one.span.end_column) - 1
        if one.line == finding.span.line and one.rule and file.text[bracket] == "]":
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
