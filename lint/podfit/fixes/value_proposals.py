"""Proposes selectors for the pods of Helm releases, in the values of each release."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from podfit.fixes.edits import NotEditableError
from podfit.fixes.proposals import Proposal, Proposals
from podfit.fixes.rendered import may_hide_pods
from podfit.fixes.value_keys import Field
from podfit.fixes.value_places import Place, places_of
from podfit.fixes.value_probe import Release, Setting, values_of
from podfit.model.app import App
from podfit.model.finding import AddSelector, Finding, Fix
from podfit.model.record import Record, replace
from podfit.project.project import Project
from podfit.project.units import RenderUnit
from podfit.render.layout import NotRendered

# Each further key or place costs a render if the ones before it are not safe.
_MAX_KEYS = 2
_MAX_PLACES = 3
_PATCH_IT = "add the selector with a post-renderer or a patch"


class _Option(Record, eq=False, order=False):
    """A setting, as it is written in each place that can take it."""

    setting: Setting
    proposals: list[Proposal]


class _Outcome(Record, eq=False, order=False):
    """The alternatives for one finding, best first, and what to tell the user if none of them works."""

    finding: Finding
    proposals: list[Proposal]
    obstacle: str


def add_value_proposals(project: Project, findings: Sequence[Finding], proposals: Proposals) -> None:
    """Findings on pods that no chart makes are passed over."""
    by_app: dict[App | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_app[finding.app].append(finding)
    works = [
        partial(_ValuesOfUnit(project, unit, proposals).outcomes, by_app[unit.app])
        for unit in project.units_for(app.span.path for app in by_app if app)
        if isinstance(unit, RenderUnit) and unit.app and unit.app in by_app
    ]
    for outcomes in project.programs.side_by_side(works):
        for outcome in outcomes:
            proposals.obstacles[outcome.finding] = project.files.sources.readable(outcome.obstacle)
            for proposal in outcome.proposals:
                proposals.add(proposal, outcome.finding)


class _ValuesOfUnit:
    def __init__(self, project: Project, unit: RenderUnit, proposals: Proposals) -> None:
        self._project = project
        self._unit = unit
        self._outline = proposals.outline
        self._releases = [Release(project, request) for request in unit.releases()]

    def outcomes(self, findings: Sequence[Finding]) -> list[_Outcome]:
        titles: dict[Release, dict[Finding, str]] = defaultdict(dict)
        for finding in findings:
            if found := self._object_of(finding):
                titles[found[0]][finding] = found[1]
        return [outcome for release in titles for outcome in self._outcomes(release, titles[release])]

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

    def _outcomes(self, release: Release, titles: dict[Finding, str]) -> Iterator[_Outcome]:
        places = sorted(places_of(release.request, self._outline), key=partial(self._rank, release))
        options: dict[Finding, list[_Option]] = {}
        for finding, title in titles.items():
            assert finding.fix
            try:
                options[finding] = self._options(finding.fix, release, title, places)
            except (NotEditableError, NotRendered) as obstacle:
                yield _Outcome(finding, [], str(obstacle))
        together = self._all_at_once([own[0] for own in options.values()], places)
        # A wide key that one pod needs may cure the others too, so it is tried before theirs.
        for finding in sorted(options, key=lambda finding: -options[finding][0].setting.reach):
            proposals = [proposal for option in options[finding] for proposal in option.proposals]
            reason = (
                f"no trial could show that {proposals[0].key} in {proposals[0].path} cures it and changes "
                f"only this release's placement; {_PATCH_IT}"
            )
            yield _Outcome(finding, [*together, *proposals], reason)

    def _all_at_once(self, best: Sequence[_Option], places: Sequence[Place]) -> list[Proposal]:
        """Return one proposal with the best key of each pod, which saves a round of renders for each."""
        settings = [option.setting for option in best]
        users = Counter(setting.key for setting in settings)
        if len(users) > 1 and all(setting.reach <= users[setting.key] for setting in settings):
            with suppress(NotEditableError):
                return self._written(best[0].proposals[0].fix, settings, places)[:1]
        return []

    def _options(self, fix: Fix, release: Release, title: str, places: Sequence[Place]) -> list[_Option]:
        """Return the options with the narrowest key first, or raise NotEditableError if there are none."""
        if may_hide_pods(self._unit.load().observations):
            raise NotEditableError(
                "the app is judged only in part, so no trial can prove a fix; see its gaps"
            )
        if not places:
            raise NotEditableError(
                "its values are in no file that may be edited; name that file too, or give the release one"
            )
        changes = [change for change in fix.changes if isinstance(change, AddSelector)]
        labels = tuple(dict(pair for change in changes for pair in change.labels).items())
        excluded = tuple(pair for change in changes for pair in change.excluded)
        needs_affinity = excluded or any(len(values) > 1 for _, values in labels)
        fields: list[Field] = ["affinity"] if needs_affinity else ["nodeSelector", "affinity"]
        options, obstacles = list[_Option](), list[str]()
        for field in fields:
            for settings in release.settings(title, field, labels, excluded):
                for setting in settings:
                    try:
                        options.append(self._option(fix, release, setting, places))
                    except NotEditableError as obstacle:
                        obstacles.append(str(obstacle))
                if not all(option.setting.repeats for option in options):
                    break
            if options:
                return sorted(options, key=lambda option: option.setting.rank)[:_MAX_KEYS]
        unread = f"the chart gives it no {' or '.join(fields)} from any key that was tried"
        raise NotEditableError(f"{obstacles[0] if obstacles else unread}; {_PATCH_IT}")

    def _option(self, fix: Fix, release: Release, setting: Setting, places: Sequence[Place]) -> _Option:
        if objection := release.schema_objection([setting]):
            raise NotEditableError(f"the chart's values.schema.json refuses {setting.name} ({objection})")
        named_fix = replace(fix, title=f"{fix.title} under {setting.name}")
        return _Option(setting, self._written(named_fix, [setting], places))

    def _written(self, fix: Fix, settings: Sequence[Setting], places: Sequence[Place]) -> list[Proposal]:
        """Return the settings as they are written in each place, or raise the obstacle of the best place."""
        key = ", ".join(dict.fromkeys(setting.name for setting in settings))
        proposals, obstacles = dict[object, Proposal](), []
        for place in places:
            try:
                operations, edits = place.write(values_of(settings).plain())
                if any(other.schema_objection(settings) for other in self._other_readers(place)):
                    raise NotEditableError("the schema of another chart that gets this file refuses it")
            except NotEditableError as obstacle:
                obstacles.append(f"{key} cannot be written in {place.path}, since {obstacle}")
                continue
            proposal = Proposal(
                fix=fix,
                piece=place.outer_piece,
                targets=[],
                operations=operations,
                edits=tuple(edits),
                key=key,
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
        apps = filter(None, (unit.app for unit in self._project.plan.units))
        return sum(other.span == app.span for other in apps) > 1
