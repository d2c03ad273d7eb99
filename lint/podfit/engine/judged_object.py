"""Holds what is found about one object while its unit is checked."""

from collections.abc import Sequence

from podfit.engine.severity import weigh_missing_part, weigh_verdicts
from podfit.engine.user_lines import UserLines
from podfit.engine.value_lines import with_value_lines
from podfit.model.finding import Finding
from podfit.model.observation import Observation, Skipped
from podfit.model.pod import Pod
from podfit.syntax.resource import Resource
from podfit.verdicts.model import PodVerdicts


class JudgedObject:
    """One object with its pods on each of its clusters, and all that was found about it."""

    def __init__(
        self, resource: Resource, render_observations: Sequence[Observation], lines: UserLines
    ) -> None:
        self.resource = resource
        self.lines = lines
        self._render_observations = render_observations
        self.pods: list[tuple[PodVerdicts, list[Finding]]] = []
        self.observations: list[Observation] = []
        self.findings: list[Finding] = []
        # These are about a Task or template alone. They are shown only if no caller reports the same.
        self.definition_findings: list[Finding] = []
        # A caller's own findings are those that can make a definition's redundant.
        self.caller_findings: list[Finding] = []

    def placed(self, finding: Finding, pod: Pod | None = None) -> Finding:
        """Return the finding with the lines of its values, and on a line of the user's."""
        finding = with_value_lines(finding, self.resource, self._render_observations)
        return self.lines.finding(finding, self.resource, pod)

    def doubt(self, missing: Skipped) -> None:
        """Turn the errors into warnings, since the missing part of the app may cure them."""

        def weighed(findings: list[Finding]) -> list[Finding]:
            return [weigh_missing_part(finding, missing) for finding in findings]

        self.pods = [(weigh_verdicts(verdicts, missing), weighed(own)) for verdicts, own in self.pods]
        self.findings, self.definition_findings = weighed(self.findings), weighed(self.definition_findings)
