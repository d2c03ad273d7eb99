"""Writes the fixes of findings as text edits, in the files that may be edited."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from podfit.files.globs import matches
from podfit.fixes.edits import NotEditableError, TextEdit, in_order
from podfit.fixes.operations import Operation, operations_for, span_of, target_of
from podfit.fixes.outline import Outline, Piece
from podfit.fixes.writing import edits_for, reads_as_meant
from podfit.model.errors import InputError
from podfit.model.finding import AddSelector, Finding, Fix, ReplaceScalar
from podfit.model.record import field, replace
from podfit.project.project import Project
from podfit.syntax.tree import Node


class Proposal(Struct, eq=False, kw_only=True):
    """A proposal is a fix that has been written as text edits, and has not been tried yet."""

    fix: Fix
    piece: Piece
    # These are the scalars that change, or the mapping that gets a selector.
    targets: list[Node]
    operations: list[Operation]
    edits: tuple[TextEdit, ...]
    # All of these findings ask for the same edits.
    findings: list[Finding] = field(default_factory=list)

    @property
    def path(self) -> str:
        return self.piece.file.path

    @property
    def edited_object(self) -> Node | None:
        return self.piece.object_of(self.targets[0])

    @property
    def adds_selector(self) -> bool:
        return any(isinstance(change, AddSelector) for change in self.fix.changes)


def propose(project: Project, findings: Iterable[Finding]) -> list[Proposal]:
    """Return the fixes that can be written, each once."""
    outlines: dict[str, Outline] = {}
    proposals: dict[object, Proposal] = {}
    for finding in findings:
        for fix in _candidate_fixes(project, finding):
            path = span_of(fix.changes[0]).path
            with suppress(NotEditableError, InputError):
                if path not in outlines:
                    outlines[path] = _editable_outline(project, path)
                proposal = _proposal(outlines[path], fix)
                proposals.setdefault((path, proposal.edits), proposal).findings.append(finding)
                break
    return list(proposals.values())


def well_written(batch: Sequence[Proposal]) -> Iterator[Proposal]:
    """Yield the proposals whose edited text parses as intended. A long List is parsed once for them all."""
    by_piece = defaultdict(list)
    for proposal in batch:
        by_piece[proposal.piece].append(proposal)
    for piece, together in by_piece.items():
        if _read_well(piece, together):
            yield from together
        else:
            alone = [proposal for proposal in together if _read_well(piece, [proposal])]
            yield from alone if _read_well(piece, alone) else alone[:1]


def _read_well(piece: Piece, proposals: Sequence[Proposal]) -> bool:
    operations = (operation for proposal in proposals for operation in proposal.operations)
    return reads_as_meant(piece, operations, (edit for proposal in proposals for edit in proposal.edits))


def _candidate_fixes(project: Project, finding: Finding) -> Iterator[Fix]:
    """Yield the finding's fix. For a value in a Helm template, repeat it where the value may be set."""
    if finding.fix is None:
        return
    yield finding.fix
    change, *others = finding.fix.changes
    if isinstance(change, ReplaceScalar) and not others and _is_chart_template(project, change.span.path):
        yield from (
            replace(finding.fix, changes=(replace(change, span=label.span),)) for label in finding.related
        )


def _proposal(outline: Outline, fix: Fix) -> Proposal:
    spans = [span_of(change) for change in fix.changes]
    piece = outline.piece_at(spans[0])
    if any(span.path != outline.file.path or outline.piece_at(span) is not piece for span in spans):
        raise NotEditableError("its parts lie in several documents")
    operations = [operation for change in fix.changes for operation in operations_for(piece, change)]
    # Where two insertions meet, the one into the inner collection comes first.
    operations.sort(key=lambda operation: -operation.node.start)
    edits = in_order(edit for operation in operations for edit in edits_for(piece, operation))
    if not edits:
        raise NotEditableError("it is already there")
    targets = [target_of(piece, change) for change in fix.changes]
    return Proposal(fix=fix, piece=piece, targets=targets, operations=operations, edits=tuple(edits))


def _editable_outline(project: Project, path: str) -> Outline:
    files = project.files
    if project.is_own_file(path) or (path in project.plan.claimed and _is_chart_template(project, path)):
        raise NotEditableError("it is podfit's config, or a Helm template")
    if files.exclude and matches(files.exclude, path):
        raise NotEditableError("it is excluded in the config")
    if (files.root / path).is_symlink():
        raise NotEditableError("it is a link, whose target other pods may use under another name")
    return Outline(files.read(path))


def _is_chart_template(project: Project, path: str) -> bool:
    folders = path.split("/")[:-1]
    charts = (
        posixpath.join(*folders[:depth], "Chart.yaml")
        for depth, folder in enumerate(folders)
        if folder == "templates"
    )
    return any(map(project.files.text, charts))
