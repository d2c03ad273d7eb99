"""Lays edits over the files, judges again, and compares."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from podfit.engine.checker import Checker
from podfit.fixes.comparison import Comparison, Grade
from podfit.fixes.edits import TextEdit, with_edits
from podfit.fixes.operations import Extend
from podfit.fixes.proposals import Proposal, well_written
from podfit.fixes.scope import EditScope
from podfit.fixes.survey import Survey
from podfit.syntax.text import TextFile


class Trial:
    """Tries proposals against the files as they are now. Many are tried at once where no pod reads two."""

    def __init__(self, checker: Checker, proposals: Sequence[Proposal]) -> None:
        self._checker = checker
        self._scope = EditScope(checker.project)
        self._before = Survey(checker, self._scope.affected_paths(proposals))
        self._readers = {one: self._before.readers(one) for one in proposals}
        self._grades: dict[tuple[Proposal, ...], dict[Proposal, Grade]] = {}

    def batches(self) -> Iterator[list[Proposal]]:
        waiting = [one for one in self._readers if one.path not in self._before.unseen]
        while waiting:
            batch, later, taken = [], [], dict[object, object]()
            for proposal in waiting:
                needs = dict.fromkeys(self._readers[proposal], proposal) | _footprint(proposal)
                if all(taken.get(thing, user) is user for thing, user in needs.items()):
                    taken |= needs
                    batch.append(proposal)
                else:
                    later.append(proposal)
            yield list(well_written(batch))
            waiting = later

    def grade(self, batch: Sequence[Proposal]) -> dict[Proposal, Grade]:
        key = tuple(batch)
        if key not in self._grades:
            self._grades[key] = self._try(batch) if batch else {}
        return self._grades[key]

    def passing(self, batch: Sequence[Proposal], lowest: Grade) -> Sequence[Proposal]:
        """The part of the batch that was seen to reach that grade with no other edit in place."""
        while True:
            passed = [one for one, grade in self.grade(batch).items() if grade >= lowest]
            if len(passed) == len(batch):
                return batch
            batch = passed

    def _try(self, batch: Sequence[Proposal]) -> dict[Proposal, Grade]:
        checker, before = self._checker, self._before
        paths = self._scope.affected_paths(batch)
        if paths != before.paths:
            before = Survey(checker, paths)
        with laid_over(checker, edited_files(batch)):
            after = Survey(checker, paths, edits_by_path(batch))
        half = len(batch) // 2
        return Comparison(batch, before, after).grades() or self.grade(batch[:half]) | self.grade(
            batch[half:]
        )


def _footprint(proposal: Proposal) -> dict[object, object]:
    """The nodes and offsets that it touches, each with who may share it: those that append to one list."""
    first, *others = proposal.operations
    appends = isinstance(first, Extend) and first.node.items and not others
    offsets = ((proposal.path, offset) for edit in proposal.edits for offset in (edit.start, edit.end))
    nodes = (operation.node for operation in proposal.operations)
    return dict.fromkeys((*nodes, *offsets), first.node if appends else proposal)


def edits_by_path(batch: Sequence[Proposal]) -> dict[str, list[TextEdit]]:
    edits: dict[str, list[TextEdit]] = defaultdict(list)
    for proposal in batch:
        edits[proposal.path] += proposal.edits
    return edits


def edited_files(batch: Sequence[Proposal]) -> dict[str, TextFile]:
    files = {proposal.path: proposal.piece.file for proposal in batch}
    return {path: with_edits(files[path], edits) for path, edits in edits_by_path(batch).items()}


@contextmanager
def laid_over(checker: Checker, texts: Mapping[str, TextFile]) -> Iterator[None]:
    """On the way out, every buffer is as it was on the way in, whoever set it."""
    files = checker.project.files
    previous = dict(files.buffers)
    try:
        for path, text in texts.items():
            files.set_buffer(path, text)
        yield
    finally:
        for path, text in list(files.buffers.items()):
            if previous.get(path) is not text:
                files.set_buffer(path, previous.get(path))
