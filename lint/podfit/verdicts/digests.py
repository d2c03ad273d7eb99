"""Recognises a digest that names one platform's manifest of a known index."""

from podfit.images.catalog import record_evidence
from podfit.images.matching import Outcome, match
from podfit.model.pool import Pool
from podfit.verdicts.model import ContainerImage


def parent_fits(image: ContainerImage, pool: Pool) -> bool:
    """Return whether the index that this digest was taken from runs on a pool where the digest does not."""
    if image.parent is None or image.on(pool).outcome in (Outcome.FITS, Outcome.PARTLY_KNOWN):
        return False
    return match(record_evidence(image.parent[1]), image.host(pool)).outcome is Outcome.FITS
