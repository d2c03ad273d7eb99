"""Writes the fixes of findings as text edits, in the files that may be edited."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from podfit.files.globs import matches
from podfit.fixes.edits import NotEditableError, TextEdit
from podfit.fixes.operations import Operation, operations_for, span_of, target_of
from podfit.fixes.outline import Outline, Piece
from podfit.fixes.writing import edits_for_all, reads_as_meant
from podfit.model.errors import InputError
from podfit.model.finding import AddSelector, Finding, Fix, ReplaceScalar
from podfit.model.record import field, replace
from podfit.model.source_paths import is_in_source
from podfit.project.project import Project
from podfit.syntax.tree import Node


class Proposal(Struct, eq=False, kw_only=True):
    """A proposal is a fix that has been written as text edits, and has not been tried yet."""

    fix: Fix
    piece: Piece
    # These are the scalars that change, or the mapping that gets a selector. Helm values have none.
    targets: list[Node]
    operations: list[Operation]
    edits: tuple[TextEdit, ...]
    # All of these findings ask for the same edits.
    findings: list[Finding] = field(default_factory=list)
    # If the selector goes into a release's values, this is its dotted key there.
    key: str = ""
    # Those values are a whole file, and not a part of a deploying object.
    is_in_values_file: bool = False

    @property
    def path(self) -> str:
        return self.piece.file.path

    @property
    def edited_object(self) -> Node | None:
        return self.piece.object_of(self.targets[0]) if self.targets else None

    @property
    def adds_selector(self) -> bool:
        return any(isinstance(change, AddSelector) for change in self.fix.changes)


class Proposals:
    """Collects the fixes that can be written, each once, while the project's files stay as they are."""

    def __init__(self, project: Project, may_edit: Callable[[str], bool]) -> None:
        # This says why a finding in a chart or a source stays, if no proposal removes it.
        self.obstacles: dict[Finding, str] = {}
        self._project = project
        self._may_edit = may_edit
        self._outlines: dict[str, Outline] = {}
        self._by_edits: dict[object, Proposal] = {}

    def __iter__(self) -> Iterator[Proposal]:
        return iter(self._by_edits.values())

    def add(self, proposal: Proposal, finding: Finding) -> None:
        self._by_edits.setdefault((proposal.path, proposal.edits), proposal).findings.append(finding)

    def add_in_place(self, finding: Finding) -> bool:
        """Propose the finding's fix where the pod or value is written. Return whether that can be done."""
        for fix in _candidate_fixes(self._project, finding):
            with suppress(NotEditableError, InputError):
                self.add(_proposal(self.outline(span_of(fix.changes[0]).path), fix), finding)
                return True
        return False

    def outline(self, path: str) -> Outline:
        """Raise NotEditableError, or InputError, unless the file may be edited."""
        if not self._may_edit(path):
            raise NotEditableError("it is not among the files to fix")
        if path not in self._outlines:
            self._outlines[path] = _editable_outline(self._project, path)
        return self._outlines[path]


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
    if isinstance(change, ReplaceScalar) and not others and _is_chart_code(project, change.span.path):
        spans = (finding.span, *(label.span for label in finding.related))
        yield from (replace(finding.fix, changes=(replace(change, span=span),)) for span in spans)


def _proposal(outline: Outline, fix: Fix) -> Proposal:
    spans = [span_of(change) for change in fix.changes]
    piece = outline.piece_at(spans[0])
    if any(span.path != outline.file.path or outline.piece_at(span) is not piece for span in spans):
        raise NotEditableError("its parts lie in several documents")
    operations = [operation for change in fix.changes for operation in operations_for(piece, change)]
    operations.sort(key=lambda operation: -operation.node.start)
    edits = edits_for_all(piece, operations)
    targets = [target_of(piece, change) for change in fix.changes]
    return Proposal(fix=fix, piece=piece, targets=targets, operations=operations, edits=tuple(edits))


def _editable_outline(project: Project, path: str) -> Outline:
    files = project.files
    if is_in_source(path):
        raise NotEditableError("it is in a source")
    if project.is_own_file(path) or (path in project.plan.claimed and _is_chart_code(project, path)):
        raise NotEditableError("it is podfit's config, or a Helm template")
    if files.exclude and matches(files.exclude, path):
        raise NotEditableError("it is excluded in the config")
    if (files.root / path).is_symlink():
        raise NotEditableError("it is a link, whose target other pods may use under another name")
    return Outline(files.read(path))


def _is_chart_code(project: Project, path: str) -> bool:
    """Return whether the file is a template, or a Chart.yaml, which stands for archived templates."""
    folders = path.split("/")[:-1]
    charts = (
        posixpath.join(*folders[:depth], "Chart.yaml")
        for depth, folder in enumerate(folders)
        if folder == "templates"
    )
    return posixpath.basename(path) == "Chart.yaml" or any(map(project.files.text, charts))
