"""A program inside an image is for another CPU than the image's entry says.

No index shows this: the pull succeeds, and the program dies with `exec format error`. podfit knows it from
its table of known defects (Argo v3.4.5 and v3.4.6 ship an amd64 kubectl in the arm64 executor), and from
`podfit snapshot update --scan`.

It is an error when the container runs that program, and a warning when the program is only on PATH.

**Fix:** move to a release or a build of the image that holds the right program.
"""

from collections.abc import Iterator

from podfit.images.executables import foreign_programs
from podfit.model.pool import Pool
from podfit.model.record import replace
from podfit.verdicts.defects import known_defects
from podfit.verdicts.model import ContainerImage, PodContext, Problem
from podfit.verdicts.rule import Rule
from podfit.verdicts.wording import about_image, listed, refresh_note, subject_of


def on_pool(subject: PodContext, pool: Pool) -> Iterator[Problem]:
    for use in subject.uses:
        if use.image.evidence or use.image.release:
            yield from list(known_defects("binary-platform", use, pool)) or _scanned(use, pool)


def _scanned(use: ContainerImage, pool: Pool) -> Iterator[Problem]:
    entry, container = use.on(pool).entry, use.container
    if entry is None or entry.scan is None or container.role == "image volume":
        return
    # On a stand-in whose CPU is left open, the entry is just one of several.
    if not pool.platform.architecture and use.image.evidence and len(use.image.evidence.entries) > 1:
        return
    scan = replace(entry.scan, working_dir=container.working_dir or entry.scan.working_dir)
    run, on_path = foreign_programs(scan, container.command, container.args)
    if run and container.search_path is not None:
        # The scan cannot say what a PATH of the pod's own would find first.
        by_path, _ = foreign_programs(replace(scan, search_path=()), container.command, container.args)
        on_path = on_path if by_path else (run, *on_path)
        run = by_path
    if run:
        message = f"{subject_of(use)} runs {run.path}, which is built for {run.architecture}"
    elif on_path:
        programs = listed([one.path for one in on_path[:3]] + ["more"] * (len(on_path) > 3))
        message = f"{subject_of(use)} has {programs} on its PATH, built for {on_path[0].architecture}"
    else:
        return
    problem = Problem(
        message,
        container.image,
        "error" if run else "warning",
        notes=(
            f"a scan of the image's {entry.platform} layers found this, by the snapshot",
            *refresh_note(use),
        ),
        symptom=f"exec {run.path}: exec format error" if run else "",
        help="rebuild the image with programs for its own architecture",
        needs_comma=True,
        keeps_rule=True,
    )
    yield about_image(use, problem)


RULE = Rule(severity="error", on_pool=on_pool, breaks_pod_at="error")
