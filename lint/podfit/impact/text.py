"""Writes `impact` for a terminal: the change, what it breaks by cause, what it cures, and what is unknown."""

from collections.abc import Iterable, Iterator, Sequence

from podfit.config.pools import platform_text
from podfit.explain.causes import CauseGroup, quoted
from podfit.explain.matrix import STATES
from podfit.explain.naming import PodName
from podfit.explain.text_blocks import (
    closing_lines,
    finding_list,
    group_list,
    group_size,
    group_title,
    paragraphs,
    place,
    pod_title,
    safe_line,
    shortened_table,
    taints_and_labels,
)
from podfit.impact.result import AffectedPod, EvidenceGap, Impact
from podfit.model.finding import Report
from podfit.model.pool import Pool
from podfit.model.span import Span
from podfit.model.version import Version, format_version
from podfit.report.phrases import counted
from podfit.report.safe import printable
from podfit.report.style import Style
from podfit.verdicts.wording import listed

_MAX_GAPS = 8
_MAX_NOTES = 4


def render_impact_text(impact: Impact, report: Report, style: Style, verbose: bool) -> str:
    idle, cured = impact.pods["idle"], impact.pods["cured"]
    return paragraphs(
        (
            _change_lines(impact, style),
            *(_group_lines(group, style, verbose) for group in impact.causes),
            group_list("Further causes, where the pod fails already:", impact.further_causes, style, verbose),
            _pod_list("DaemonSets that are left with no pool:", idle, "leaves", style, verbose),
            _pod_list("Cured:", cured, "lands on", style, verbose),
            finding_list("No longer found:", impact.resolved, style, verbose),
            _gap_lines(impact.gaps, style, verbose),
            _summary_lines(impact, report, style, verbose),
        )
    )


def verdict_line(impact: Impact) -> str:
    """Sum up the impact in one sentence."""
    counts = {outcome: len(pods) for outcome, pods in impact.pods.items()}
    unproven = f"{counts['unproven']:,}"
    if impact.unproven_apps:
        unproven = f"{counted(counts['unproven'], 'pod')} and {counted(impact.unproven_apps, 'app')}"
    return (
        f"After the change: {counted(counts['broken'], 'pod')} newly broken, "
        f"{counts['unschedulable']:,} newly unschedulable, {counts['cured']:,} cured, "
        f"{unproven} with no evidence."
    )


def _change_lines(impact: Impact, style: Style) -> Iterator[str]:
    yield style("The change:", "strong")
    for name, pool in impact.removed.items():
        yield safe_line(f"remove {_pool_text(name, pool)}", "  ")
    for name, column in impact.added.items():
        yield safe_line(f"add {_pool_text(name, column.pool)}", "  ")
    for controller, version in impact.change.releases.items():
        yield f"  {_release_text(impact, controller, version)}"
    if impact.unmoved_images:
        images = listed(sorted(impact.unmoved_images))
        yield safe_line(f"but not {images}: only stock images follow the release", "  ")


def _pool_text(name: str, pool: Pool) -> str:
    return f'pool "{name}": {platform_text(pool.platform)}; {taints_and_labels(pool) or "no taints"}'


def _release_text(impact: Impact, controller: str, new_version: Version) -> str:
    title, installed = controller.capitalize(), impact.installed.get(controller) or {None}
    old_versions = sorted(format_version(old) if old else "an unknown release" for old in installed)
    text = f"move {title} from {' or '.join(old_versions)} to {format_version(new_version)}"
    if controller not in impact.controllers:
        return f"{text} (no {title} pod was found here)"
    if None in installed:
        return f"{text} (set {controller}.version in podfit.yaml to compare with yours)"
    return text


def _group_lines(group: CauseGroup, style: Style, verbose: bool) -> Iterator[str]:
    heading = style(f"{group.severity}[{group.rule}]", group.severity)
    yield heading + style(f": {printable(group_title(group))}", "strong")
    yield f"  in {group_size(group)}:"
    yield from _place_lines(group.places, style, verbose, "    ")
    details = list(group.notes if verbose else group.notes[:_MAX_NOTES])
    if hidden := len(group.notes) - len(details):
        details.append(f"and {counted(hidden, 'more note')}")
    details += (f"{'or' if position else 'cure'}: {cure.text}" for position, cure in enumerate(group.cures))
    for text in details:
        yield f"  {style('=', 'frame')} {printable(text)}"


def _place_lines(
    places: Iterable[tuple[Span, PodName | None]], style: Style, verbose: bool, indent: str
) -> Iterator[str]:
    """Yield a table of places. The pods that several overlays make from one line share a row."""
    rows = dict.fromkeys((pod_title(pod), place(span)) if pod else (place(span), "") for span, pod in places)
    return shortened_table(list(rows), style, verbose, indent)


def _pod_list(
    heading: str, pods: Sequence[AffectedPod], verb: str, style: Style, verbose: bool
) -> Iterator[str]:
    if not pods:
        return
    yield style(heading, "strong")
    rows = [
        (pod_title(affected.pod), f"{verb} {quoted(affected.pools)}", place(affected.pod.span))
        for affected in pods
    ]
    yield from shortened_table(rows, style, verbose, "  ")


def _gap_lines(gaps: Sequence[EvidenceGap], style: Style, verbose: bool) -> Iterator[str]:
    if not gaps:
        return
    yield style("No evidence either way:", "strong")
    shown = gaps if verbose else gaps[:_MAX_GAPS]
    for gap in shown:
        pods = counted(len(gap.pods), "pod")
        yield safe_line(f"- {gap.message}; {pods} could land on {quoted(gap.pools)}:", "  ")
        yield from _place_lines(((pod.span, pod) for pod in gap.pods), style, verbose, "      ")
    if len(shown) < len(gaps):
        yield f"  - and {len(gaps) - len(shown):,} more, which --verbose lists"


def _summary_lines(impact: Impact, report: Report, style: Style, verbose: bool) -> Iterator[str]:
    yield from closing_lines(report, impact.unreadable, style, verbose, only_new=True)
    yield style(verdict_line(impact), "strong")
    for name, column in impact.added.items():
        totals = (f"{state} {column.totals[state]:,}" for state in STATES if column.totals[state])
        yield safe_line(f'All pods on "{name}": {", ".join(totals) or "none"}.')
    if impact.already_failing:
        failing = counted(impact.already_failing, "pod")
        yield f"Not new: {failing} failing both before and after. See `podfit check`."
    if impact.unused_definitions:
        unused = counted(impact.unused_definitions, "definition")
        yield f"Not judged: {unused} (Tasks, templates) that nothing here runs. See `podfit explain`."
