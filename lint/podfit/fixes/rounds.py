"""Fixes a project in memory, round after round, until nothing more can be fixed."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from podfit.engine.checker import Checker
from podfit.fixes.comparison import Grade
from podfit.fixes.proposals import Proposal, propose
from podfit.fixes.trial import Trial, edited_files, laid_over
from podfit.model.finding import Finding, Report
from podfit.model.record import Record, field
from podfit.syntax.text import TextFile


class Rewrite(Record):
    old: TextFile
    new: TextFile

    @property
    def old_bytes(self) -> bytes:
        return self.old.data

    @property
    def new_bytes(self) -> bytes:
        return self.new.data


class Fixed(Struct):
    rewrites: dict[str, Rewrite] = field(default_factory=dict)
    # How many findings are gone.
    count: int = 0
    # How many more would be, with the unsafe fixes.
    unsafe_count: int = 0


def fix_project(
    checker: Checker,
    paths: Sequence[str] | None,
    unsafe: bool = False,
    shown: Callable[[Report], Report] | None = None,
) -> Fixed:
    """Changes neither the disk nor the buffers. Only findings that `shown` lets through are fixed."""
    with laid_over(checker, {}):
        rounds = _Rounds(checker, paths, shown or (lambda report: report))
        safe = rounds.run(Grade.SAFE)
        every = rounds.run(Grade.UNSAFE)
    return every if unsafe else Fixed(safe.rewrites, safe.count, every.count - safe.count)


class _Rounds:
    def __init__(
        self, checker: Checker, paths: Sequence[str] | None, shown: Callable[[Report], Report]
    ) -> None:
        self._checker = checker
        self._trial: Trial | None = None
        self._shown = shown
        # No other file is ever edited.
        self._named = frozenset(checker.project.files.manifest_paths if paths is None else paths)
        self._rewrites: dict[str, Rewrite] = {}
        findings = shown(checker.check(paths)).findings
        self._paths = {one.span.path for one in findings if one.fix}
        # Later rounds check only the files that had something to fix, if those can be named alone.
        self._to_check = self._paths if self._paths <= self._named else paths
        self._findings = self._at_stake(findings)
        self._at_first = len(self._findings)

    def run(self, lowest: Grade) -> Fixed:
        """It ends, since each round leaves fewer findings."""
        while batch := self._next_batch(lowest):
            self._apply(batch)
        return Fixed(dict(self._rewrites), self._at_first - len(self._findings))

    def _next_batch(self, lowest: Grade) -> Sequence[Proposal]:
        if self._trial is None:
            proposals = propose(self._checker.project, self._findings)
            self._trial = Trial(self._checker, [one for one in proposals if one.path in self._named])
        trial = self._trial
        return next(filter(None, (trial.passing(batch, lowest) for batch in trial.batches())), ())

    def _at_stake(self, findings: Sequence[Finding]) -> list[Finding]:
        """Where an unknown image is noted depends on which files are checked, so it is not counted."""
        return [one for one in findings if one.span.path in self._paths and one.rule != "unknown-image"]

    def _apply(self, batch: Sequence[Proposal]) -> None:
        originals = {proposal.path: proposal.piece.file for proposal in batch}
        for path, file in edited_files(batch).items():
            earlier = self._rewrites.get(path)
            self._rewrites[path] = Rewrite(earlier.old if earlier else originals[path], file)
            self._checker.project.files.set_buffer(path, file)
        self._trial = None
        self._findings = self._at_stake(self._shown(self._checker.check(self._to_check)).findings)
