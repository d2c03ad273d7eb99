"""Applies the suppressions of a unit's files and objects to its findings."""

from podfit.engine.suppressions import Suppression, SuppressionIndex, comment_suppressions
from podfit.files.files import Files
from podfit.model.finding import Finding
from podfit.syntax.text import TextFile


class Reported:
    """Sorts one unit's findings into those that are reported and those that are suppressed."""

    def __init__(self, files: Files) -> None:
        self.findings: list[Finding] = []
        self.suppressed: list[Finding] = []
        self.suppressions: set[Suppression] = set()
        self.used: set[Suppression] = set()
        self._files = files
        self._comments: dict[str, SuppressionIndex] = {}

    def add(self, finding: Finding, annotations: SuppressionIndex, is_repeat: bool = False) -> None:
        """A repeat is not listed, but a suppression that covers it still counts as used."""
        covering = annotations.covering(finding) + self._comments_in(finding.span.path).covering(finding)
        self.used.update(covering)
        if not is_repeat:
            (self.suppressed if covering else self.findings).append(finding)

    def add_comments(self, path: str, is_template: bool) -> None:
        comments = self._comments_in(path)
        self.suppressions.update(comments)
        if comments and is_template:
            from podfit.render.helm.templates import lines_in_blocks

            # Other values may switch such a line on, so an idle comment there proves nothing.
            in_blocks = lines_in_blocks(TextFile(path, self._files.text(path)))
            self.used.update(comment for comment in comments if comment.line in in_blocks)

    def _comments_in(self, path: str) -> SuppressionIndex:
        if path not in self._comments:
            self._comments[path] = SuppressionIndex(
                comment_suppressions(TextFile(path, self._files.text(path)))
            )
        return self._comments[path]
