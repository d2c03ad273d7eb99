"""Plans the fix for one finding, or all the fixes for a project. Nothing here writes to the disk."""

from collections.abc import Callable, Sequence

from podfit.engine.checker import Checker
from podfit.fixes.edits import Rewrite, TextEdit
from podfit.fixes.proposals import Proposal, propose, well_written
from podfit.fixes.trial import Grade, Trial, edits_by_file, temporary_buffers
from podfit.model.finding import Finding, Report
from podfit.model.record import Record, replace
from podfit.rules import all_rules


class PlannedFix(Record, kw_only=True):
    """A planned fix has passed its trial, and an editor can offer it."""

    title: str
    # This is relative to the project root, and need not be the finding's file.
    path: str
    # These are in the order of the text, and do not overlap.
    edits: tuple[TextEdit, ...]
    safe: bool


class ProjectFixes(Record, kw_only=True):
    rewrites: dict[str, Rewrite]
    # The rewrites remove this many findings.
    count: int
    # The unsafe fixes would remove this many more.
    unsafe_count: int = 0


def plan_fix(checker: Checker, finding: Finding) -> PlannedFix | None:
    """Return a fix that removes the finding and brings no other, or None if none can be written."""
    proposals = list(well_written(propose(checker.project, [finding])))
    if not proposals:
        return None
    trial = Trial(checker, proposals)
    for batch in trial.batches():
        for proposal, grade in trial.grade(batch).items():
            if grade is not Grade.REFUSED:
                return PlannedFix(
                    title=proposal.fix.title,
                    path=proposal.path,
                    edits=proposal.edits,
                    safe=grade is Grade.SAFE,
                )
    return None


def fix_project(
    checker: Checker,
    paths: Sequence[str] | None,
    unsafe: bool = False,
    shown: Callable[[Report], Report] | None = None,
) -> ProjectFixes:
    """Fix the findings that `shown` lets through, in memory. The buffers are left as they were."""
    with temporary_buffers(checker.project.files):
        rounds = _Rounds(checker, paths, shown or (lambda report: report))
        safe_fixes = rounds.run(Grade.SAFE)
        all_fixes = rounds.run(Grade.UNSAFE)
    return all_fixes if unsafe else replace(safe_fixes, unsafe_count=all_fixes.count - safe_fixes.count)


class _Rounds:
    """Each round applies one batch of fixes to the buffers, and checks the files again."""

    def __init__(
        self, checker: Checker, paths: Sequence[str] | None, shown: Callable[[Report], Report]
    ) -> None:
        self._checker = checker
        self._shown = shown
        # No other file is ever edited.
        self._named_paths = frozenset(checker.project.files.manifest_paths if paths is None else paths)
        self._rewrites: dict[str, Rewrite] = {}
        findings = shown(checker.check(paths)).findings
        self._fixable_paths = {finding.span.path for finding in findings if finding.fix}
        # Later rounds check only the files that had something to fix, if those can be named alone.
        self._paths_to_check = self._fixable_paths if self._fixable_paths <= self._named_paths else paths
        self._findings = self._counted(findings)
        self._first_count = len(self._findings)
        self._trial = Trial(checker, self._proposals())

    def run(self, lowest: Grade) -> ProjectFixes:
        """Apply the fixes of this grade or better. This ends, since each round leaves fewer findings."""
        while batch := self._next_batch(lowest):
            self._apply(batch)
        return ProjectFixes(rewrites=dict(self._rewrites), count=self._first_count - len(self._findings))

    def _proposals(self) -> list[Proposal]:
        proposals = propose(self._checker.project, self._findings)
        return [proposal for proposal in proposals if proposal.path in self._named_paths]

    def _next_batch(self, lowest: Grade) -> Sequence[Proposal]:
        for batch in self._trial.batches():
            if passed := self._trial.passing(batch, lowest):
                return passed
        return ()

    def _counted(self, findings: Sequence[Finding]) -> list[Finding]:
        """Leave out findings about image evidence, whose place depends on which files are checked."""
        return [
            finding
            for finding in findings
            if finding.span.path in self._fixable_paths and not all_rules()[finding.rule].about_evidence
        ]

    def _apply(self, batch: Sequence[Proposal]) -> None:
        for file, edits in edits_by_file(batch).items():
            rewrite = self._rewrites.get(file.path) or Rewrite(old=file, new=file)
            self._rewrites[file.path] = rewrite = rewrite.with_edits(edits)
            self._checker.project.files.set_buffer(file.path, rewrite.new)
        self._findings = self._counted(self._shown(self._checker.check(self._paths_to_check)).findings)
        self._trial = Trial(self._checker, self._proposals(), previous=self._trial)
