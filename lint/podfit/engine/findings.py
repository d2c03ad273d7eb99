"""From verdicts and observations to findings, each on the line to change."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from podfit.engine.fold import MISSING_SELECTOR, fold
from podfit.engine.judge import Judge, cause
from podfit.engine.suppressions import Suppression
from podfit.model.finding import Finding
from podfit.model.observation import Observation
from podfit.model.pod import Pod, SelectorSite
from podfit.model.record import replace
from podfit.model.span import Label, Span, Value
from podfit.rules import all_rules, is_opt_in
from podfit.verdicts.model import Cause, Options, PodVerdicts, Problem
from podfit.verdicts.wording import listed

_MAX_RELATED = 12
_MAX_NAMED = 4


def object_findings(
    pods: Sequence[PodVerdicts], judge: Judge, severities: Mapping[str, str]
) -> Iterator[tuple[Pod, Finding]]:
    """The findings on the pods of one object. Pods that have one cause and one cure get equal findings."""
    alike: dict[object, list[tuple[Pod, Finding]]] = {}
    for position, (pod, one) in enumerate(_of_each_pod(pods, judge, severities)):
        wording = one.message.replace(pod.name, "")
        key = (one.rule, one.severity, one.span, wording, one.notes, one.help, one.fix)
        alike.setdefault(key if wording != one.message else position, []).append((pod, one))
    for group in alike.values():
        finding = _for_all([one for _, one in group])
        yield from ((pod, finding) for pod, _ in group)


def without_renamed_copies(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Overlays with a name prefix, releases and `range` make pods of several names out of one text."""
    alike: dict[object, list[Finding]] = {}
    for position, one in enumerate(findings):
        names_pod = one.pod and one.fix and one.message.startswith(one.pod)
        key = (one.rule, one.severity, one.span, one.message.removeprefix(one.pod), one.image, one.fix)
        alike.setdefault(key if names_pod else position, []).append(one)
    return map(_for_all, alike.values())


def _for_all(findings: Sequence[Finding]) -> Finding:
    first = findings[0]
    others = [name for name in dict.fromkeys(one.pod for one in findings) if name != first.pod]
    if len(others) > _MAX_NAMED:
        others[_MAX_NAMED - 1 :] = [f"{len(others) - _MAX_NAMED + 1} more pods"]
    return replace(first, notes=(*first.notes, f"the same goes for {listed(others)}")) if others else first


def _of_each_pod(
    pods: Sequence[PodVerdicts], judge: Judge, severities: Mapping[str, str]
) -> Iterator[tuple[Pod, Finding]]:
    for judged in pods:
        causes = _pod_causes(
            judged, judge.judge_fixed_parts(judged.pod) if judged.pod.is_definition else judged
        )
        errors = (one.rule for one in causes if one.severity == "error" and severities.get(one.rule) != "off")
        superseded = {rule for error in errors for rule in all_rules()[error].supersedes}
        yield from ((judged.pod, _on_pod(one, judged)) for one in causes if one.rule not in superseded)
    for rule in all_rules().values():
        if rule.on_object:
            for judged, problem in rule.on_object(pods):
                yield judged.pod, _on_pod(cause(rule, problem), judged)


def observation_findings(observation: Observation, options: Options) -> Iterator[Finding]:
    for rule in all_rules().values():
        if rule.on_observation:
            for problem in rule.on_observation(observation, options):
                yield plain_finding(cause(rule, problem))


def unused_suppression_findings(suppressions: Iterable[Suppression]) -> Iterator[Finding]:
    """Yield the findings on suppressions that covered nothing in the whole run."""
    rules, rule_ids = all_rules().values(), list(all_rules())
    for suppression in suppressions:
        if is_opt_in(suppression.rule):
            continue
        for rule in rules:
            if rule.on_unused_suppression:
                for problem in rule.on_unused_suppression(suppression.rule, suppression.span, rule_ids):
                    yield plain_finding(cause(rule, problem))


def plain_finding(found: Cause) -> Finding:
    problem = found.problem
    return Finding(
        rule=found.rule,
        severity=found.severity,
        message=problem.message,
        span=problem.span,
        label=problem.label,
        related=problem.related,
        pools=tuple(dict.fromkeys(pool.name for pool in problem.pools if pool.declared)),
        notes=problem.notes,
        symptom=problem.symptom,
        help=problem.help,
        image=problem.image,
        folded_rules=problem.folded_rules,
        fix=problem.fix,
    )


def _pod_causes(judged: PodVerdicts, incurable: PodVerdicts) -> list[Cause]:
    causes = [*incurable.faults, *fold(incurable)]
    for rule in all_rules().values():
        if rule.on_verdicts is None:
            continue
        for problem in rule.on_verdicts(judged if rule.judges_defaults else incurable):
            found = cause(rule, problem)
            earlier = next((one for one in causes if one.rule == rule.id == MISSING_SELECTOR), None)
            if earlier is None:
                causes.append(found)
            else:
                causes[causes.index(earlier)] = _one_selector(earlier, found)
    if judged.pod.is_definition:
        # What a definition takes from another file is reported in that file.
        causes = [
            one
            for one in causes
            if any(span.path in judged.pod.owner_files for span in _places(one.problem, judged.pod))
        ]
    return causes


def _one_selector(folded: Cause, asked: Cause) -> Cause:
    """A selector is wanted for causes on some pools, and by requireSelector or for unknown images too."""
    first, second = folded.problem, asked.problem
    # With its own id among the causes, it stays when the others' rules are off.
    causes = (*first.folded_rules, asked.rule)
    if asked.severity == "error":
        # requireSelector leaves no doubt that it is wanted, and its fix covers both.
        notes = (*first.notes, *second.notes)
        cure = second.help if second.fix else f"{first.help}; also {second.help}"
        joined = replace(first, notes=notes, help=cure, fix=second.fix or first.fix, folded_rules=causes)
        return Cause(asked.rule, "error", joined)
    if second.image and not first.image and folded.severity == "warning" and first.pools == second.pools:
        # That the image may not run there at all matters more than a field that may be ignored.
        related = (Label(first.span, first.message.partition(", where ")[2]), *second.related)
        return Cause(asked.rule, "warning", replace(second, related=related, folded_rules=causes))
    return folded


def _on_pod(found: Cause, judged: PodVerdicts) -> Finding:
    pod, problem, finding = judged.pod, found.problem, plain_finding(found)
    places = _places(problem, pod)
    primary = next((span for span in places if span.path in pod.owner_files), None)
    label, related = problem.label, [*problem.related, *pod.trail]
    if primary is None:
        way = next((step for step in reversed(pod.trail) if step.span.path in pod.owner_files), None)
        primary, label = (way.span, way.message) if way else (pod.anchor, "this pod gets it")
    if primary != places[0]:
        related.insert(0, Label(places[0], problem.label or "it is written here"))
    if problem.injection:
        related += problem.injection.sources
    if isinstance(problem.at, Value):
        related += problem.at.origins
    severity, notes = finding.severity, finding.notes
    if pod.site and found.rule == MISSING_SELECTOR:
        notes += tuple(_about_site(pod.site))
    if pod.runtime_unknowns and severity == "error" and not all_rules()[found.rule].about_evidence:
        severity, notes = "warning", (*notes, "the pod may still be changed at run time")
        related += pod.runtime_unknowns
    return replace(
        finding,
        severity=severity,
        span=primary,
        label=label,
        related=_distinct(related, primary),
        notes=notes,
        pod=pod.name,
        cluster=judged.cluster.name if finding.pools else "",
    )


def _about_site(site: SelectorSite) -> Iterator[str]:
    """What someone who writes the selector must know."""
    if len(site.keys) > 1:
        steps = (f".{key}" if isinstance(key, str) else f"[{key[0]}={key[1]}]" for key in site.keys)
        yield f"its selector belongs in spec{''.join(steps)}"
    if site.displaced:
        pairs = ", ".join(f"{key}: {value}" for key, value in site.displaced)
        yield f"a selector of its own replaces the one that it inherits, so repeat {{{pairs}}}"


def _places(problem: Problem, pod: Pod) -> list[Span]:
    """Where the problem could be shown, best first."""
    if problem.injection:
        return [pod.anchor]
    if isinstance(problem.at, Value):
        return [problem.at.span, *(origin.span for origin in problem.at.origins)]
    return [problem.at]


def _distinct(labels: Iterable[Label], primary: Span) -> tuple[Label, ...]:
    by_span: dict[Span, Label] = {}
    for label in labels:
        if label.span != primary:
            by_span.setdefault(label.span, label)
    return tuple(by_span.values())[:_MAX_RELATED]
