"""The fix for one finding, as an editor offers it."""

from podfit.engine.checker import Checker
from podfit.fixes.comparison import Grade
from podfit.fixes.edits import TextEdit
from podfit.fixes.proposals import propose, well_written
from podfit.fixes.trial import Trial
from podfit.model.finding import Finding
from podfit.model.record import Record


class PlannedFix(Record):
    title: str
    # Relative to the project root. It need not be the finding's file.
    path: str
    # In the order of the text, and not overlapping.
    edits: tuple[TextEdit, ...]
    safe: bool


def plan_fix(checker: Checker, finding: Finding) -> PlannedFix | None:
    """None where no fix can be written that cures the finding and brings no other."""
    proposals = list(well_written(propose(checker.project, [finding])))
    if not proposals:
        return None
    trial = Trial(checker, proposals)
    for batch in trial.batches():
        for proposal, grade in trial.grade(batch).items():
            if grade is not Grade.REFUSED:
                return PlannedFix(proposal.fix.title, proposal.path, proposal.edits, grade is Grade.SAFE)
    return None
