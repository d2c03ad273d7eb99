"""A fix as text edits that have not been tried yet, and the files that may be edited."""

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


class Proposal(Struct, eq=False):
    fix: Fix
    piece: Piece
    # The scalars that it changes, or the mapping that gets a selector.
    targets: list[Node]
    operations: list[Operation]
    edits: tuple[TextEdit, ...]
    # Every finding that asks for these same edits.
    findings: list[Finding] = field(default_factory=list)

    @property
    def path(self) -> str:
        return self.piece.file.path

    @property
    def adds_selector(self) -> bool:
        return any(isinstance(change, AddSelector) for change in self.fix.changes)


def propose(project: Project, findings: Iterable[Finding]) -> list[Proposal]:
    """The fixes that can be written, each once."""
    outlines: dict[str, Outline] = {}
    proposals: dict[object, Proposal] = {}
    for finding in findings:
        for fix in _ways(project, finding):
            path = span_of(fix.changes[0]).path
            with suppress(NotEditableError, InputError):
                if path not in outlines:
                    outlines[path] = _editable(project, path)
                proposal = _proposal(outlines[path], fix)
                proposals.setdefault((path, proposal.edits), proposal).findings.append(finding)
                break
    return list(proposals.values())


def well_written(batch: Sequence[Proposal]) -> Iterator[Proposal]:
    """Those whose edited text reads as they meant it to. A long List is parsed once, not once a fix."""
    by_piece = defaultdict(list)
    for proposal in batch:
        by_piece[proposal.piece].append(proposal)
    for piece, together in by_piece.items():
        if _read_well(piece, together):
            yield from together
        else:
            alone = [one for one in together if _read_well(piece, [one])]
            yield from alone if _read_well(piece, alone) else alone[:1]


def _read_well(piece: Piece, proposals: Sequence[Proposal]) -> bool:
    operations = (operation for one in proposals for operation in one.operations)
    return reads_as_meant(piece, operations, (edit for one in proposals for edit in one.edits))


def _ways(project: Project, finding: Finding) -> Iterator[Fix]:
    """The fix; and for a value in a Helm template, the same change where the value may come from."""
    if finding.fix is None:
        return
    yield finding.fix
    change, *others = finding.fix.changes
    if isinstance(change, ReplaceScalar) and not others and _is_chart_template(project, change.span.path):
        yield from (
            replace(finding.fix, changes=(replace(change, span=one.span),)) for one in finding.related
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
    return Proposal(fix, piece, targets, operations, tuple(edits))


def _editable(project: Project, path: str) -> Outline:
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
        posixpath.join(*folders[:n], "Chart.yaml") for n, one in enumerate(folders) if one == "templates"
    )
    return any(map(project.files.text, charts))
