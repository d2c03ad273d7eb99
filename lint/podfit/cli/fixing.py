"""--fix and --diff."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from podfit.baseline.baseline import Baseline
from podfit.cli.common import echo_error
from podfit.engine.checker import Checker
from podfit.files.storage import write_atomically
from podfit.fixes.diff import file_diff
from podfit.fixes.rounds import Fixed, fix_project
from podfit.fixes.saving import save
from podfit.project.selection import Selection
from podfit.report.combined import path_from
from podfit.report.safe import printable
from podfit.report.summary import counted
from podfit.verdicts.model import Options

Plans = Sequence[tuple[Selection, Fixed]]


def plan_fixes(
    selections: Sequence[Selection], options: Options, unsafe: bool, baseline: Baseline | None
) -> Plans:
    plans = []
    for one in selections:
        checker = Checker(one.project, options)
        shown = partial(baseline.hide, one) if baseline is not None else None
        plans.append((one, fix_project(checker, one.paths, unsafe, shown)))
    return plans


def write_fixes(plans: Plans) -> None:
    save([(one.files.root / path, new) for one, fixed in plans for path, new in fixed.rewrites.items()])
    for selection, fixed in plans:
        for path in fixed.rewrites:
            selection.files.set_buffer(path, None)
        selection.files.refresh()
    _say("Fixed", plans)


def show_diff(plans: Plans, output: Path | None) -> bool:
    """Returns whether there is one."""
    rewrites = {
        path_from(Path.cwd(), selection.files.root, path): rewrite
        for selection, fixed in plans
        for path, rewrite in fixed.rewrites.items()
    }
    diff = b"".join(file_diff(path, one.old_bytes, one.new_bytes) for path, one in sorted(rewrites.items()))
    if output is not None and str(output) != "-":
        write_atomically(output, diff)
    elif sys.stdout.isatty():
        sys.stdout.writelines(f"{printable(line.decode(errors='replace'))}\n" for line in diff.splitlines())
    else:
        sys.stdout.buffer.write(diff)
    sys.stdout.flush()
    _say("Would fix", plans)
    return bool(diff)


def _say(verb: str, plans: Plans) -> None:
    count = sum(fixed.count for _, fixed in plans)
    files = sum(len(fixed.rewrites) for _, fixed in plans)
    more = sum(fixed.unsafe_count for _, fixed in plans)
    done = f"{verb} {counted(count, 'finding')}" + (f" in {counted(files, 'file')}." if files else ".")
    echo_error(f"{done} --unsafe-fixes would fix {more:,} more." if more else done)
