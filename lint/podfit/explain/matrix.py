"""Each pod against each pool, with reasons: what `explain` shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from podfit.config.cluster import Cluster
from podfit.engine.checker import Checker
from podfit.engine.views import CheckedPod
from podfit.explain.causes import CauseGroup, Grouping, worst_first
from podfit.explain.definitions import UsedDefinitions, shared_platforms
from podfit.explain.naming import Naming, PodName, Relocate, clusters_of
from podfit.files.files import Files
from podfit.model.finding import Report
from podfit.model.platform import Platform
from podfit.model.pool import Pool
from podfit.model.record import Record, field, replace
from podfit.model.span import Span
from podfit.project.selection import Selection
from podfit.scheduling.reach import Answer
from podfit.verdicts.model import ContainerImage, Fit, PodVerdicts, Verdict, reachable_verdicts
from podfit.verdicts.reasons import VerdictReason, evidence_of, fit_reasons, reach_reasons

State = Literal["starts", "fails", "may fail", "unknown", "kept off"]
STATES: tuple[State, ...] = ("starts", "fails", "may fail", "unknown", "kept off")


class Cell(Record):
    reach: Answer
    fit: Fit
    state: State
    why_reach: tuple[VerdictReason, ...]
    why_fit: tuple[VerdictReason, ...]
    # Only a taint stands in the way, so whether it would start is worth knowing.
    only_tainted: bool

    @property
    def reasons(self) -> tuple[str, ...]:
        start = "if it could land there, " if self.reach == "no" else ""
        return (*(one.message for one in self.why_reach), *(start + one.message for one in self.why_fit))


class ContainerView(Record):
    name: str
    role: str
    image: str
    span: Span
    # Why the pod has it, if its author never wrote it.
    injected: str
    # "snapshot", "table", "name" or "none".
    basis: str
    platforms: tuple[Platform, ...]
    evidence: str


class Row(Record):
    pod: PodName
    containers: tuple[ContainerView, ...]
    cells: dict[str, Cell]


class Definition(Record):
    """A Task or template that nothing runs."""

    pod: PodName
    containers: tuple[ContainerView, ...]
    platforms: tuple[Platform, ...]
    # Its images with no evidence, or with some only, which may rule out more.
    unknown_images: tuple[str, ...]


class Column(Struct):
    name: str
    cluster: str
    pool: Pool
    totals: Counter[State] = field(default_factory=Counter)
    # How many of the pods that are not kept off only may land there.
    uncertain: int = 0

    def count(self, verdict: Verdict, judged: PodVerdicts) -> None:
        self.totals[state_of(verdict, judged)] += 1
        self.uncertain += verdict.reach.answer == "maybe"


class Matrix(Record):
    columns: list[Column]
    rows: list[Row]
    definitions: list[Definition]
    blockers: list[CauseGroup]
    # For each project, what `check` says of the same files.
    parts: list[tuple[Files, Report]]


def state_of(verdict: Verdict, judged: PodVerdicts) -> State:
    if not verdict.reached:
        return "kept off"
    if verdict.fit != "unknown":
        return "starts" if verdict.fit == "ok" else "fails"
    return (
        "may fail" if any(one.severity != "note" for one in (*judged.faults, *verdict.causes)) else "unknown"
    )


def build_matrix(selections: Sequence[Selection], relocate: Relocate) -> Matrix:
    """Paths are relocated, but for those in `Matrix.parts`."""
    columns: dict[str, Column] = {}
    configs = [selection.config for selection in selections]
    parts = [_Part(one, Naming(one.config.root, relocate, configs), columns) for one in selections]
    reports = [(part.selection.files, part.run()) for part in parts]
    return Matrix(
        sorted(columns.values(), key=lambda one: () if one.pool.declared else (one.pool.platform,)),
        sorted((row for part in parts for row in part.rows.values()), key=lambda row: row.pod),
        sorted((one for part in parts for one in part.definitions()), key=lambda one: one.pod),
        worst_first(group for part in parts for group in part.blockers.groups()),
        reports,
    )


class _Part:
    """One project's share of the matrix."""

    def __init__(self, selection: Selection, naming: Naming, columns: dict[str, Column]) -> None:
        self.selection, self.naming, self.columns = selection, naming, columns
        self.checker = Checker(selection.project)
        self.rows: dict[tuple[str, str], Row] = {}
        self.blockers = Grouping(self.checker.snapshot, naming)
        self._alone: dict[str, CheckedPod] = {}
        self._usage = UsedDefinitions()

    def run(self) -> Report:
        checker, config = self.checker, self.selection.config
        # A pool that no pod is judged on is still shown, unless it only passes its pools on to clusters.
        for cluster in config.clusters or clusters_of(config):
            for pool in checker.judge_for(cluster).pools:
                self._column(cluster, pool)
        result = checker.run(self.selection.paths, with_verdicts=True)
        for unit in result.units:
            for examined in unit.pods():
                if examined.judged.pod.is_definition:
                    self._alone.setdefault(examined.key[0], examined)
                elif examined.key not in self.rows:
                    self._add(examined)
        return result.report(self.selection.skipped)

    def definitions(self) -> Iterator[Definition]:
        for examined in self._alone.values():
            judged = examined.with_defaults
            if not self._usage.runs(judged.pod):
                name = replace(self.naming.pod(examined), cluster="")
                yield Definition(name, self._containers(judged), *shared_platforms(judged))

    def _add(self, examined: CheckedPod) -> None:
        judged, cells = examined.judged, {}
        self._usage.add(judged.pod)
        for verdict in judged.verdicts:
            column = self._column(judged.cluster, verdict.pool)
            column.count(verdict, judged)
            cells[column.name] = self._cell(judged, verdict)
        self.rows[examined.key] = Row(self.naming.pod(examined), self._containers(judged), cells)
        for verdict in reachable_verdicts(judged):
            for cause in (*judged.faults, *verdict.causes) if verdict.fit == "fails" else ():
                if cause.severity == "error" and cause.problem.image:
                    self.blockers.add_cause(examined, cause, verdict.pool)

    def _column(self, cluster: Cluster, pool: Pool) -> Column:
        name = self.naming.pool(cluster, pool)
        if name not in self.columns:
            self.columns[name] = Column(name, self.naming.cluster(cluster) if pool.declared else "", pool)
        return self.columns[name]

    def _cell(self, judged: PodVerdicts, verdict: Verdict) -> Cell:
        return Cell(
            verdict.reach.answer,
            verdict.fit,
            state_of(verdict, judged),
            self._placed(reach_reasons(judged, verdict)),
            self._placed(fit_reasons(judged, verdict)),
            not verdict.reached and bool(verdict.reach.barring_taints),
        )

    def _placed(self, reasons: list[VerdictReason]) -> tuple[VerdictReason, ...]:
        spans = (one.span and self.naming.span(one.span) for one in reasons)
        return tuple(
            one if one.span is span else replace(one, span=span)
            for one, span in zip(reasons, spans, strict=True)
        )

    def _containers(self, judged: PodVerdicts) -> tuple[ContainerView, ...]:
        return tuple(map(self._container, judged.uses))

    def _container(self, use: ContainerImage) -> ContainerView:
        container, evidence = use.container, use.image.evidence
        return ContainerView(
            container.name,
            container.role,
            container.image.text,
            self.naming.span(container.span),
            container.injection.why if container.injection else "",
            evidence.basis if evidence else "none",
            evidence.platforms if evidence else (),
            evidence_of(use),
        )
