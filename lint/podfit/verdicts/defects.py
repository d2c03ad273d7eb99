"""Reports the known defects of Argo's and Tekton's images, whatever the evidence about their platforms is."""

from collections.abc import Iterator

from podfit.images.releases import defects_of
from podfit.model.pool import Pool
from podfit.verdicts.model import ContainerImage, Problem
from podfit.verdicts.wording import about_image, subject_of


def known_defects(rule_id: str, image: ContainerImage, pool: Pool) -> Iterator[Problem]:
    """Yield the defects that the table files under this rule, in programs that the container runs."""
    release, container = image.release, image.container
    if release is None or not (container.runs or container.command) or image.on(pool).outcome.fails:
        return
    programs = {*container.runs, *(word.rpartition("/")[2] for word in container.command[:1])}
    for defect in defects_of(release, pool.platform):
        if defect.rule == rule_id and defect.program in programs:
            problem = Problem(
                f"{subject_of(image)} {defect.problem}",
                container.image,
                defect.severity,
                notes=(f"this is a known defect of {image.name} for {defect.platform} ({defect.source})",),
                symptom=defect.symptom,
                help=defect.advice or f"use {release.product_title} {defect.fixed} or later, which fixes it",
                needs_comma="," in defect.problem,
                keeps_rule=True,
            )
            yield about_image(image, problem)
