"""Reports the known defects of Argo's and Tekton's images, whatever the evidence about their platforms is."""

from collections.abc import Iterator

from podfit.model.pool import Pool
from podfit.verdicts.model import ContainerImage, PodContext, Problem
from podfit.verdicts.upgrades import defect_cure, known_defects_of
from podfit.verdicts.wording import about_image, subject_of


def known_defects(rule_id: str, image: ContainerImage, context: PodContext, pool: Pool) -> Iterator[Problem]:
    """Yield the defects that the table files under this rule, in programs that the container runs."""
    for defect in known_defects_of(image, pool):
        if defect.rule == rule_id:
            problem = Problem(
                f"{subject_of(image)} {defect.problem}",
                image.container.image,
                defect.severity,
                notes=(f"this is a known defect of {image.name} for {defect.platform} ({defect.source})",),
                symptom=defect.symptom,
                help=defect.advice or defect_cure(defect, image, context, pool),
                needs_comma="," in defect.problem,
                keeps_rule=True,
            )
            yield about_image(image, problem)
