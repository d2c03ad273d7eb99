"""Known defects of Argo's and Tekton's images, which hold whatever supplied the platforms."""

from collections.abc import Iterator

from podfit.images.releases import defects
from podfit.model.pool import Pool
from podfit.verdicts.model import ContainerImage, Problem
from podfit.verdicts.wording import about_image, subject_of


def known_defects(rule: str, use: ContainerImage, pool: Pool) -> Iterator[Problem]:
    release, container = use.image.release, use.container
    if release is None or not (container.runs or container.command) or use.on(pool).outcome.fails:
        return
    programs = {*container.runs, *(word.rpartition("/")[2] for word in container.command[:1])}
    for row in defects(release, pool.platform):
        if row["rule"] == rule and row["program"] in programs:
            fixed = f"use {release.product_title} {row.get('fixed')} or later, which fixes it"
            problem = Problem(
                f"{subject_of(use)} {row['problem']}",
                container.image,
                row["severity"],
                notes=(f"this is a known defect of {use.name} for {row['platform']} ({row['source']})",),
                symptom=row.get("symptom", ""),
                help=row.get("advice", fixed),
                needs_comma="," in row["problem"],
                keeps_rule=True,
            )
            yield about_image(use, problem)
