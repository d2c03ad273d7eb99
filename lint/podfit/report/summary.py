"""Writes the closing lines of text output: what was checked, what was skipped, and what is unknown."""

from collections import Counter
from collections.abc import Iterator, Sequence

from podfit.model.finding import Report, Severity, Summary
from podfit.model.observation import Skipped, Unresolved
from podfit.report.safe import printable
from podfit.report.style import Style

_SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
_MAX_LISTED = 3


def counted(count: int, noun: str) -> str:
    """Return a phrase such as "1 pod" or "1,200 pods"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def and_more(count: int) -> str:
    """Return the last entry of a list that was shortened by `count` entries."""
    return f"and {count:,} more, which --verbose lists"


def summary_lines(
    report: Report, style: Style, verbose: bool = False, only_new: bool = False
) -> Iterator[str]:
    """Yield the summary. `only_new` says that the report holds just the findings that a change brings."""
    summary = report.summary
    counts = {severity: report.count(severity) for severity in _SEVERITIES}
    results = [style(counted(count, severity), severity) for severity, count in counts.items() if count]
    results = results or [style("no findings", "ok")]
    if summary.suppressed:
        results.append(f"{summary.suppressed:,} suppressed")
    if summary.baselined:
        results.append(f"{summary.baselined:,} in the baseline")
    opening = f"Checked {counted(summary.pods, 'pod')} in {counted(summary.files, 'file')}"
    if only_new:
        opening += ". New"
    yield f"{opening}: {', '.join(results)}."
    yield from _unknowns(summary)
    yield from _not_checked(summary, verbose)
    if summary.unpinned_pods:
        yield (
            f"No pools are declared, so {counted(summary.unpinned_pods, 'pod')} with no OS selector "
            "could not be judged in full: run `podfit init`, list pools in podfit.yaml, or pass --target."
        )


def _unknowns(summary: Summary) -> Iterator[str]:
    if summary.unknown_images:
        images = counted(summary.unknown_images, "image")
        yield (
            f"Unknown: {images} with no evidence. "
            "Run `podfit snapshot update`, or see `podfit check --show-unknown`."
        )
    if summary.partly_known_images:
        images = counted(summary.partly_known_images, "image")
        yield f"Unknown: the CPU or Windows build of {images}. Run `podfit snapshot update`."
    if summary.uncertain_pods:
        yield f"Unknown: where {counted(summary.uncertain_pods, 'pod')} can land. `podfit explain` says why."


def _not_checked(summary: Summary, verbose: bool) -> Iterator[str]:
    skipped = [entry for entry in summary.not_checked if isinstance(entry, Skipped)]
    files = [entry for entry in skipped if not entry.render]
    renders = [entry for entry in skipped if entry.render]
    references = [entry for entry in summary.not_checked if isinstance(entry, Unresolved)]
    if verbose:
        yield from _entry_list("Skipped", "file", files, verbose)
    elif files:
        reasons = Counter(entry.reason for entry in files)
        kinds = ", ".join(f"{printable(reason)} ({count:,})" for reason, count in reasons.most_common())
        yield f"Skipped {counted(len(files), 'file')}: {kinds}."
    yield from _entry_list("Did not render", "source", renders, verbose)
    yield from _entry_list("Could not follow", "reference", references, verbose)


def _entry_list(
    verb: str, noun: str, entries: Sequence[Skipped | Unresolved], verbose: bool
) -> Iterator[str]:
    if not entries:
        return
    yield f"{verb} {counted(len(entries), noun)}:"
    shown = entries if verbose else entries[:_MAX_LISTED]
    for entry in shown:
        place = entry.path if isinstance(entry, Skipped) else f"{entry.span.path}:{entry.span.line}"
        # The dash keeps GitHub's runner from reading a path that starts with :: as a command.
        yield printable(f"  - {place}: {entry.reason}")
    if len(shown) < len(entries):
        yield f"  - {and_more(len(entries) - len(shown))}"
