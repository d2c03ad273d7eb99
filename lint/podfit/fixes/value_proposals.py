"""Proposes selectors for the pods of Helm releases, in the values of each release."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from podfit.fixes.edits import NotEditableError
from podfit.fixes.proposals import Proposal, Proposals
from podfit.fixes.rendered import may_hide_pods
from podfit.fixes.value_keys import Field
from podfit.fixes.value_places import Place, places_of
from podfit.fixes.value_probe import Release, Setting
from podfit.model.app import App
from podfit.model.finding import AddSelector, Finding
from podfit.model.record import replace
from podfit.project.project import Project
from podfit.project.units import RenderUnit
from podfit.render.layout import NotRendered
from podfit.verdicts.selectors import Labels

# Each further key or place costs a render if the ones before it are not safe.
_MAX_KEYS = 2
_MAX_PLACES = 3
_PATCH_IT = "add the selector with a post-renderer or a patch"


def add_value_proposals(project: Project, findings: Sequence[Finding], proposals: Proposals) -> None:
    """Add the alternatives for each finding on a chart's pod, best first, or the reason why there is none."""
    by_app: dict[App | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_app[finding.app].append(finding)
    works = [
        partial(_ValuesOfUnit(project, unit, proposals).outcomes, by_app[unit.app])
        for unit in project.plan.units
        if unit.app and unit.app in by_app
    ]
    for outcomes in project.programs.side_by_side(works):
        for finding, outcome in outcomes:
            if isinstance(outcome, str):
                proposals.obstacles[finding] = outcome
                continue
            proposals.obstacles[finding] = (
                f"a trial of {outcome[0].key} in {outcome[0].path} did not cure it, or changed more than "
                f"this release's placement; {_PATCH_IT}"
            )
            for proposal in outcome:
                proposals.add(proposal, finding)


class _ValuesOfUnit:
    def __init__(self, project: Project, unit: RenderUnit, proposals: Proposals) -> None:
        self._project = project
        self._unit = unit
        self._outline = proposals.outline
        self._releases = [Release(project, request) for request in unit.releases()]

    def outcomes(self, findings: Sequence[Finding]) -> list[tuple[Finding, list[Proposal] | str]]:
        outcomes: list[tuple[Finding, list[Proposal] | str]] = []
        for finding in findings:
            if found := self._object_of(finding):
                try:
                    outcomes.append((finding, self._alternatives(finding, *found)))
                except (NotEditableError, NotRendered) as obstacle:
                    outcomes.append((finding, str(obstacle)))
        return outcomes

    def _object_of(self, finding: Finding) -> tuple[Release, str] | None:
        """Return the release with the pod's object, and its title there. kustomize may extend the name."""
        kind, _, name = finding.pod.partition("/")
        matches = (
            (release, title)
            for release in self._releases
            for title in release.objects
            if title.startswith(f"{kind}/") and title.partition("/")[2] in name
        )
        return max(matches, key=lambda match: len(match[1]), default=None)

    def _alternatives(self, finding: Finding, release: Release, title: str) -> list[Proposal]:
        assert finding.fix
        if may_hide_pods(self._unit.load().observations):
            raise NotEditableError(
                "the app is judged only in part, so no trial can prove a fix; see its gaps"
            )
        places = sorted(places_of(release.request, self._outline), key=partial(self._rank, release))
        if not places:
            raise NotEditableError(
                "its values are in no file that may be edited; name that file too, or give the release one"
            )
        changes = [change for change in finding.fix.changes if isinstance(change, AddSelector)]
        labels: Labels = tuple(dict(pair for change in changes for pair in change.labels).items())
        excluded = tuple(pair for change in changes for pair in change.excluded)
        fields: list[Field] = ["affinity"]
        if not excluded and all(len(values) == 1 for _, values in labels):
            fields.insert(0, "nodeSelector")
        obstacles: list[str] = []
        for field in fields:
            options: list[tuple[Setting, list[Proposal]]] = []
            for settings in release.settings(title, field, labels, excluded):
                for setting in settings:
                    try:
                        options.append((setting, self._written(finding, release, setting, places)))
                    except NotEditableError as obstacle:
                        obstacles.append(str(obstacle))
                if not all(setting.repeats for setting, _ in options):
                    break
            if options:
                options.sort(key=lambda option: (option[0].reach, option[0].repeats, -len(option[0].key)))
                return [proposal for _, written in options[:_MAX_KEYS] for proposal in written]
        unread = f"the chart gives it no {' or '.join(fields)} from any key that was tried"
        raise NotEditableError(f"{obstacles[0] if obstacles else unread}; {_PATCH_IT}")

    def _written(
        self, finding: Finding, release: Release, setting: Setting, places: Sequence[Place]
    ) -> list[Proposal]:
        """Return the setting as it is written in each place, or raise the obstacle of the best place."""
        assert finding.fix
        if objection := release.schema_objection(setting):
            raise NotEditableError(f"the chart's values.schema.json refuses {setting.name} ({objection})")
        fix = replace(finding.fix, title=f"{finding.fix.title} under {setting.name}")
        proposals, obstacles = dict[object, Proposal](), []
        for place in places:
            try:
                operations, edits = place.write(setting.as_values)
                if any(other.schema_objection(setting) for other in self._other_readers(place)):
                    raise NotEditableError("the schema of another chart that gets this file refuses it")
            except NotEditableError as obstacle:
                obstacles.append(f"{setting.name} cannot be written in {place.path}, since {obstacle}")
                continue
            proposal = Proposal(
                fix=fix,
                piece=place.outer_piece,
                targets=[],
                operations=operations,
                edits=tuple(edits),
                key=setting.name,
                is_in_values_file=place.is_file,
            )
            proposals.setdefault((place.path, proposal.edits), proposal)
            if len(proposals) == _MAX_PLACES:
                break
        if not proposals:
            raise NotEditableError(obstacles[0])
        return list(proposals.values())

    def _rank(self, release: Release, place: Place) -> int:
        """Prefer the release's own values, then those that it shares with its chart, then new ones."""
        others = list(self._other_readers(place))
        if any(other.request.folder != release.request.folder for other in others):
            return 3
        return 2 if place.is_new else int(bool(others) or self._is_shared_deployer(place))

    def _other_readers(self, place: Place) -> Iterator[Release]:
        """Yield the releases of other apps that get a whole file as values."""
        for unit in self._project.plan.units if place.is_file else ():
            if unit.key != self._unit.key and place.path in unit.inputs:
                yield from (Release(self._project, request) for request in unit.releases())

    def _is_shared_deployer(self, place: Place) -> bool:
        """Return whether the place is in a base, of which several overlays make a release."""
        app = self._unit.app
        if app is None or app.span.path != place.path:
            return False
        return (
            sum(unit.app is not None and unit.app.span == app.span for unit in self._project.plan.units) > 1
        )
