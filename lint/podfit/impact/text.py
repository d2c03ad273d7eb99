"""`impact` for a terminal: the change, what it breaks by cause, what it cures, and what is not known."""

from collections.abc import Iterator

from podfit.config.pools import platform_text
from podfit.explain.causes import quoted
from podfit.explain.matrix import STATES
from podfit.explain.tables import (
    abridged,
    closing_lines,
    finding_list,
    group_lines,
    group_list,
    line,
    paragraphs,
    place,
    place_lines,
    pod_title,
    pool_traits,
)
from podfit.impact.result import Affected, Impact
from podfit.model.finding import Report
from podfit.model.pool import Pool
from podfit.model.version import format_version
from podfit.report.style import Style
from podfit.report.summary import counted
from podfit.verdicts.wording import listed

_GAPS = 8


def render_impact_text(impact: Impact, report: Report, style: Style, verbose: bool) -> str:
    idle, cured = impact.pods["idle"], impact.pods["cured"]
    return paragraphs(
        (
            _change(impact, style),
            *(group_lines(group, style, verbose) for group in impact.causes),
            group_list("Further causes, where the pod fails already:", impact.further_causes, style, verbose),
            _pods("DaemonSets that are left with no pool:", idle, "leaves", style, verbose),
            _pods("Cured:", cured, "lands on", style, verbose),
            finding_list("No longer found:", impact.resolved, style, verbose),
            _gaps(impact, style, verbose),
            _closing(impact, report, style, verbose),
        )
    )


def verdict_line(impact: Impact) -> str:
    counts = {fate: len(pods) for fate, pods in impact.pods.items()}
    return (
        f"After the change: {counted(counts['broken'], 'pod')} newly broken, "
        f"{counts['unschedulable']:,} newly unschedulable, {counts['cured']:,} cured, "
        f"{counts['unproven']:,} with no evidence."
    )


def _change(impact: Impact, style: Style) -> Iterator[str]:
    yield style("The change:", "strong")
    yield from (line(f"remove {_pool(name, pool)}", "  ") for name, pool in impact.removed.items())
    yield from (line(f"add {_pool(name, column.pool)}", "  ") for name, column in impact.added.items())
    for product, version in impact.change.releases.items():
        installed = impact.installed.get(product) or {None}
        present = " or ".join(
            sorted(format_version(one) if one else "an unknown release" for one in installed)
        )
        hint = f" (set {product}.version in podfit.yaml to compare with yours)" * (None in installed)
        if product not in impact.controllers:
            hint = f" (no {product.capitalize()} pod was found here)"
        yield f"  move {product.capitalize()} from {present} to {format_version(version)}{hint}"
    if impact.unmoved:
        yield line(f"but not {listed(sorted(impact.unmoved))}: only stock images follow the release", "  ")


def _pool(name: str, pool: Pool) -> str:
    details = (platform_text(pool.platform), pool_traits(pool) or "no taints")
    return f'pool "{name}": {"; ".join(details)}'


def _pods(heading: str, pods: list[Affected], verb: str, style: Style, verbose: bool) -> Iterator[str]:
    if pods:
        yield style(heading, "strong")
        rows = [(pod_title(one.pod), f"{verb} {quoted(one.pools)}", place(one.pod.span)) for one in pods]
        yield from abridged(rows, style, verbose, "  ")


def _gaps(impact: Impact, style: Style, verbose: bool) -> Iterator[str]:
    if not impact.gaps:
        return
    yield style("No evidence either way:", "strong")
    shown = impact.gaps if verbose else impact.gaps[:_GAPS]
    for gap in shown:
        yield line(
            f"- {gap.message}; {counted(len(gap.pods), 'pod')} could land on {quoted(gap.pools)}:", "  "
        )
        yield from place_lines(((pod.span, pod) for pod in gap.pods), style, verbose, "      ")
    if len(shown) < len(impact.gaps):
        yield f"  - and {len(impact.gaps) - len(shown):,} more, which --verbose lists"


def _closing(impact: Impact, report: Report, style: Style, verbose: bool) -> Iterator[str]:
    yield style(verdict_line(impact), "strong")
    for name, column in impact.added.items():
        totals = (f"{state} {column.totals[state]:,}" for state in STATES if column.totals[state])
        yield line(f'All pods on "{name}": {", ".join(totals) or "none"}.')
    if impact.already_failing:
        failing = counted(impact.already_failing, "pod")
        yield f"Not new: {failing} failing both before and after. See `podfit check`."
    if impact.unused_definitions:
        unused = counted(impact.unused_definitions, "definition")
        yield f"Not judged: {unused} (Tasks, templates) that nothing here runs. See `podfit explain`."
    yield from closing_lines(report, impact.unreadable, style, verbose, only_new=True)
