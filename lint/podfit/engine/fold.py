"""One cause, one finding: folds a pod's causes across the pools that it reaches.

Where a selector could keep the pod to better pools, the causes on the worse ones become one
missing-node-selector. Every other cause is reported once under its own rule, with all its pools.
"""

from collections.abc import Iterable, Iterator, Sequence

from podfit.images.matching import Outcome
from podfit.model.finding import SEVERITY_RANK, Severity
from podfit.model.platform import PLATFORM_LABELS, stable_label
from podfit.model.pool import Pool
from podfit.model.record import Record, replace
from podfit.model.span import Label
from podfit.verdicts.model import Cause, PodVerdicts, Problem, Verdict
from podfit.verdicts.selectors import offer_selector, open_keys, separating_labels
from podfit.verdicts.wording import either, listed, pool_names

MISSING_SELECTOR = "missing-node-selector"


class _Spread(Record):
    """A cause, with the verdicts of all the pools on which it holds."""

    cause: Cause
    verdicts: tuple[Verdict, ...]

    @property
    def problem(self) -> Problem:
        return self.cause.problem

    @property
    def pools(self) -> tuple[Pool, ...]:
        return tuple(verdict.pool for verdict in self.verdicts)

    @property
    def clause(self) -> str:
        return self.problem.message.rstrip(",")

    @property
    def severity(self) -> Severity:
        """An error on pools that the pod only may reach is a warning."""
        is_doubtful = self.cause.severity == "error" and not _surely_lands(self.verdicts)
        return "warning" if is_doubtful else self.cause.severity


def fold(judged: PodVerdicts) -> Iterator[Cause]:
    reached = _worth_judging(judged)
    if not any(verdict.causes for verdict in reached):
        return
    avoidable = _avoidable(reached)
    own = [(one, v) for v in reached for one in v.causes if one.problem.keeps_rule or v not in avoidable]
    if judged.pod.is_definition:
        # A caller's selector cures whatever holds on only some pools.
        own = own if all(verdict.causes for verdict in reached) else []
    elif avoidable:
        yield from _missing_selector(judged, avoidable, [one.pool for one in reached if one not in avoidable])
    knows_all_pools = judged.cluster.complete or not judged.pools[0].declared
    doomed = knows_all_pools and all(map(_fails, reached))
    for spread in _spread(own):
        yield _under_own_rule(judged, spread, doomed)


def _fails(verdict: Verdict) -> bool:
    return any(cause.severity == "error" for cause in verdict.causes)


def _surely_lands(verdicts: Iterable[Verdict]) -> bool:
    return any(verdict.reach.answer == "yes" for verdict in verdicts)


def _worth_judging(judged: PodVerdicts) -> list[Verdict]:
    reached = [verdict for verdict in judged.verdicts if verdict.reached]
    if reached and not reached[0].pool.declared:
        return _on_any_cluster(reached)
    # A tainted pool that only an unknown toleration would open may be the pod's refuge, but is no hazard.
    likely = [one for one in reached if not (one.reach.barring_taints and one.causes)]
    return likely or reached


def _on_any_cluster(reached: list[Verdict]) -> list[Verdict]:
    """Every cluster has Linux nodes; any other stand-in is only a platform that a cluster might have."""
    linux = [verdict for verdict in reached if verdict.pool.platform.os == "linux"]
    if linux and all(map(_fails, linux)):
        return [*linux, *(verdict for verdict in reached if not _fails(verdict))]
    candidates = [verdict for verdict in linux or reached if not _fails(verdict)] or reached
    return candidates if all(verdict.causes for verdict in candidates) else []


def _foldable(verdict: Verdict) -> list[Cause]:
    """The causes that a selector is the cure for. Beside an error, warnings are not worth telling."""
    causes = [cause for cause in verdict.causes if not cause.problem.keeps_rule]
    return [cause for cause in causes if cause.severity == "error"] or causes


def _avoidable(reached: list[Verdict]) -> list[Verdict]:
    """Those that are worse than the best pool on which the pod does not fail; none if it fails on all."""

    def badness(verdict: Verdict) -> int:
        return max((SEVERITY_RANK[cause.severity] for cause in _foldable(verdict)), default=-1)

    best = min((badness(verdict) for verdict in reached if not _fails(verdict)), default=None)
    return [] if best is None else [verdict for verdict in reached if badness(verdict) > best]


def _spread(pairs: Iterable[tuple[Cause, Verdict]]) -> list[_Spread]:
    groups: dict[object, list[tuple[Cause, Verdict]]] = {}
    for cause, verdict in pairs:
        problem = cause.problem
        # Argo's executor is two containers, and one line to change.
        place = None if problem.injection else problem.span
        groups.setdefault((cause.rule, problem.message, problem.image, place), []).append((cause, verdict))
    return [
        _Spread(_merged([cause for cause, _ in group]), tuple(dict.fromkeys(verdict for _, verdict in group)))
        for group in groups.values()
    ]


def _merged(causes: Sequence[Cause]) -> Cause:
    first = causes[0]
    if len(causes) == 1:
        return first
    severity = max((cause.severity for cause in causes), key=SEVERITY_RANK.__getitem__)
    return Cause(first.rule, severity, replace(first.problem, notes=_all_notes(causes)))


def _all_notes(causes: Iterable[Cause]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note for cause in causes for note in cause.problem.notes))


def _doubts(verdicts: Sequence[Verdict]) -> tuple[str, ...]:
    if _surely_lands(verdicts):
        return ()
    reasons = listed(reason.message for verdict in verdicts for reason in verdict.reach.reasons)
    return (f"it is not certain that the pod can land there: {reasons}",)


def _under_own_rule(judged: PodVerdicts, spread: _Spread, doomed: bool) -> Cause:
    """`doomed`: it fails wherever it might land, so it does not matter where."""
    cause, problem, pools = spread.cause, spread.problem, spread.pools
    severity = cause.severity if doomed else spread.severity
    message = f"{problem.message} on {pool_names(pools, judged.cluster.name)}"
    if not (judged.pod.placement.required or pools[0].declared):
        message = spread.clause
    problem = replace(
        problem,
        message=message,
        related=(*problem.related, *_senders(judged)),
        notes=(*problem.notes, *(_doubts(spread.verdicts) if severity != cause.severity else ())),
        help=either(problem.help, _way_past_taint(judged, problem)),
        pools=pools,
    )
    return Cause(cause.rule, severity, problem)


def _senders(judged: PodVerdicts) -> Iterator[Label]:
    for requirement in judged.pod.placement.required:
        if stable_label(requirement.key.text) in PLATFORM_LABELS:
            yield Label(requirement.span, "this sends the pod there")


def _way_past_taint(judged: PodVerdicts, problem: Problem) -> str:
    """For the user's image, where only a taint keeps the pod off a pool that it was built for."""
    if not problem.image or problem.injection or problem.keeps_rule or judged.pod.is_definition:
        return ""
    for verdict in judged.verdicts:
        pool, taints = verdict.pool, verdict.reach.barring_taints
        fits = (use.on(pool).outcome is Outcome.FITS for use in judged.uses if use.name == problem.image)
        if taints and not verdict.reached and any(fits) and not verdict.causes:
            advice, _ = offer_selector(judged.pod, [pool], judged.reached)
            return f"for {pool_names([pool])}, {advice} and tolerate {listed(map(str, taints))}"
    return ""


def _missing_selector(judged: PodVerdicts, avoidable: list[Verdict], keep: list[Pool]) -> Iterator[Cause]:
    pod, drop = judged.pod, tuple(verdict.pool for verdict in avoidable)
    needed = {key for key, _ in separating_labels(keep, drop)}
    if needed and needed <= open_keys(pod.placement):
        # The selector is there; only its value is not known.
        return
    spreads = _spread((cause, verdict) for verdict in avoidable for cause in _foldable(verdict))
    lead, *rest = spreads = sorted(spreads, key=_weight)
    advice, fix = offer_selector(pod, keep, drop)
    each_cause = [f"{one.clause} on {pool_names(one.pools)}" for one in spreads] if rest else []
    can = "can" if _surely_lands(avoidable) else "may"
    outcome = "it does not run" if rest and lead.cause.severity == "error" else lead.clause
    other_places = (Label(one.problem.span, one.clause) for one in rest if not one.problem.injection)
    problem = replace(
        lead.problem,
        message=f"{pod.name} {can} land on {pool_names(drop, judged.cluster.name)}, where {outcome}",
        related=(*lead.problem.related, *other_places),
        notes=(*dict.fromkeys(each_cause), *_all_notes(one.cause for one in spreads), *_doubts(avoidable)),
        help=either(advice, *_injection_cures(lead.problem, has_fix=fix is not None)),
        fix=fix,
        pools=drop,
        folded_rules=tuple(dict.fromkeys(one.cause.rule for one in spreads)),
    )
    yield Cause(MISSING_SELECTOR, lead.severity, problem)


def _weight(spread: _Spread) -> tuple[bool, bool, bool]:
    """The finding stands on the first: errors, then what the user wrote, then images."""
    return spread.severity != "error", spread.problem.injection is not None, not spread.problem.image


def _injection_cures(problem: Problem, has_fix: bool) -> tuple[str, ...]:
    injection = problem.injection
    if injection is None:
        return ()
    # With no selector to write, the injection knows what can be done instead.
    return (
        (problem.help,) if has_fix or injection.advice in problem.help else (injection.advice, problem.help)
    )
