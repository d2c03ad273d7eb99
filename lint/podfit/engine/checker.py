"""Runs the units of one project through the front ends and the rules."""

from collections.abc import Iterable, Iterator
from typing import Any

from podfit.config.cluster import Cluster
from podfit.config.loading import Config
from podfit.engine.identity import pod_key
from podfit.engine.judge import Judge, beside_leaders
from podfit.engine.tally import Tally, make_report
from podfit.engine.unit_check import UnitCheck
from podfit.files.cache import Cache
from podfit.files.files import Files
from podfit.files.names import CONFIG_NAMES
from podfit.images.snapshot import Snapshot, load_snapshot
from podfit.model.errors import InputError
from podfit.model.finding import Report
from podfit.model.observation import Observation
from podfit.model.pod import Pod
from podfit.model.record import replace
from podfit.project.project import Project
from podfit.project.units import Unit
from podfit.rules import all_rules
from podfit.syntax.resource import Resource
from podfit.syntax.schema import suggest
from podfit.verdicts.model import Options, PodVerdicts
from podfit.workloads.context import Context
from podfit.workloads.expansion import expand

_NO_CACHE = Cache(None)
_DEFAULT_OPTIONS = Options()


class Checker:
    """Paths are relative to the project root. None stands for the whole project."""

    def __init__(self, project: Project, snapshot: Snapshot, options: Options = _DEFAULT_OPTIONS) -> None:
        config = project.config
        for rule in config.severities:
            if rule not in all_rules():
                message = f'rules: there is no rule "{rule}"; {suggest(rule, list(all_rules()))}'
                raise InputError(message, config.tree["rules"].key(rule).span)
        if config.severities.get("unknown-image", "off") != "off":
            options = replace(options, show_unknown=True)
        self.project = project
        self.snapshot = snapshot
        self.options = options
        self._judges: dict[Cluster, Judge] = {}
        self._memories: dict[Cluster, dict[object, Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker that is not forked opens the project anew."""
        project = self.project
        return Checker.open, (project.config, project.cache, self.options, project.files)

    @classmethod
    def open(
        cls,
        config: Config,
        cache: Cache = _NO_CACHE,
        options: Options = _DEFAULT_OPTIONS,
        files: Files | None = None,
    ) -> "Checker":
        files = files or Files(config.root, config.exclude, CONFIG_NAMES)
        return cls(Project(config, files, cache), load_snapshot(config.root), options)

    def renewed(self, config: Config | None = None) -> "Checker":
        """A checker for the same files as they are now, buffers included. What is still parsed is reused."""
        project = self.project
        return Checker(
            Project(config or project.config, project.files, project.cache), self.snapshot, self.options
        )

    def units(self, paths: Iterable[str] | None) -> list[Unit]:
        return self.project.units_for(paths)

    def check(self, paths: Iterable[str] | None = None) -> Report:
        return make_report(self.tally(paths), self.project.config.severities)

    def tally(self, paths: Iterable[str] | None = None) -> Tally:
        wanted = None if paths is None else frozenset(paths)
        return self.tally_units(self.units(wanted), wanted)

    def tally_units(self, units: Iterable[Unit], wanted: frozenset[str] | None) -> Tally:
        total = Tally()
        for unit in units:
            total.add(UnitCheck(self, unit, wanted).run())
        total.read_paths, self.project.files.read_paths = self.project.files.read_paths, set()
        total.failed_renders.update(self.project.cache.failures)
        return total

    def judge(self, paths: Iterable[str] | None = None) -> list[PodVerdicts]:
        """Every distinct pod on each of its clusters, and every Task and template alone."""
        found: dict[tuple[str, str], PodVerdicts] = {}
        for unit in self.units(paths):
            for resource in unit.load().resources:
                for product in self.expand(unit, resource):
                    for judged in product if isinstance(product, list) else ():
                        found.setdefault((pod_key(judged.pod), judged.cluster.name), judged)
        return list(found.values())

    def expand(self, unit: Unit, resource: Resource) -> Iterator[list[PodVerdicts] | Observation]:
        """Observations, and the distinct pods of each object on each cluster."""
        if resource.role == "patch":
            return
        for cluster in self.project.config.clusters_for(unit.path):
            for product in expand(resource, self.context(cluster, unit)):
                if not isinstance(product, list):
                    yield product
                elif product:
                    yield beside_leaders(list(map(self.judge_for(cluster).judge, _distinct(product))))

    def context(self, cluster: Cluster, unit: Unit) -> Context:
        project, memory = self.project, self._memories.setdefault(cluster, {})
        return Context(project.config, cluster, project.files, project.index(cluster), unit, memory)

    def judge_for(self, cluster: Cluster) -> Judge:
        if cluster not in self._judges:
            self._judges[cluster] = Judge(cluster, self.snapshot, self.options, every_verdict=True)
        return self._judges[cluster]


def _distinct(pods: list[Pod]) -> Iterable[Pod]:
    if len(pods) == 1:
        return pods
    return reversed({(pod_key(pod), pod.colocations): pod for pod in reversed(pods)}.values())
