"""Offers code actions that apply a finding's fix, or suppress the finding."""

from collections.abc import Iterator, Sequence

from lsprotocol import types

from podfit.fixes import TextEdit, suppression_edit
from podfit.lsp.diagnostics import as_diagnostic
from podfit.lsp.view import View
from podfit.model.finding import Finding
from podfit.report.safe import printable

ACTION_KINDS = [types.CodeActionKind.QuickFix]

# Each fix is tried on the whole file, and editors ask again whenever the selection moves.
_MOST_FINDINGS = 20


def code_actions(view: View, params: types.CodeActionParams) -> list[types.CodeAction]:
    """Return the safe fixes, unsafe fixes and suppressions for the findings on the lines of the range."""
    if not view.editor.action_literals:
        return []
    only = params.context.only
    if only and not {types.CodeActionKind.QuickFix, types.CodeActionKind.Empty}.intersection(only):
        return []
    first, last = params.range.start.line + 1, params.range.end.line + 1
    findings = [
        finding
        for finding in view.project.report(view.path).findings
        if finding.span.path == view.path and finding.span.line <= last and finding.span.end_line >= first
    ][:_MOST_FINDINGS]
    fixes = sorted(_fixes(view, findings), key=lambda action: not action.is_preferred)
    distinct: dict[str, types.CodeAction] = {}
    for action in (*fixes, *_suppressions(view, findings)):
        # The pods of a loop, and the containers of a pod, often share one cure.
        same = distinct.setdefault(repr((action.title, action.edit)), action)
        if same is not action:
            same.diagnostics = [*(same.diagnostics or ()), *(action.diagnostics or ())]
    return list(distinct.values())


def _fixes(view: View, findings: Sequence[Finding]) -> Iterator[types.CodeAction]:
    for finding in findings:
        if finding.fix and (fix := view.project.fix(finding)):
            title = fix.title[:1].upper() + fix.title[1:]
            title += "" if fix.path == view.path else f" in {fix.path}"
            title += "" if fix.safe else " (unsafe: it may change where the pod runs)"
            yield _action(view, finding, title, fix.path, fix.edits, preferred=fix.safe)


def _suppressions(view: View, findings: Sequence[Finding]) -> Iterator[types.CodeAction]:
    for finding in findings:
        if edit := suppression_edit(view.file(view.path), finding):
            yield _action(view, finding, f"Ignore {finding.rule} on this line", view.path, [edit])


def _action(
    view: View, finding: Finding, title: str, path: str, edits: Sequence[TextEdit], preferred: bool = False
) -> types.CodeAction:
    file, uri = view.file(path), view.uri(path)
    changes = [types.TextEdit(view.range(file.span(edit.start, edit.end)), edit.text) for edit in edits]
    if view.editor.versioned_edits:
        # With the version, the editor refuses an edit that was worked out for other text.
        document = view.project.documents.get(path)
        target = types.OptionalVersionedTextDocumentIdentifier(uri, document.version if document else None)
        workspace_edit = types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(target, changes)])
    else:
        workspace_edit = types.WorkspaceEdit(changes={uri: changes})
    return types.CodeAction(
        title=printable(title),
        kind=types.CodeActionKind.QuickFix,
        diagnostics=[as_diagnostic(view, finding)],
        is_preferred=preferred,
        edit=workspace_edit,
    )
