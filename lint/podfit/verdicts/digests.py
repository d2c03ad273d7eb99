"""Digests that name one platform's manifest of a known index."""

from podfit.images.catalog import record_evidence
from podfit.images.matching import Outcome, match
from podfit.model.pool import Pool
from podfit.verdicts.model import ContainerImage


def parent_fits(use: ContainerImage, pool: Pool) -> bool:
    """Whether the index that this digest was taken from runs on a pool where the digest does not."""
    if use.image.parent is None or use.on(pool).outcome in (Outcome.FITS, Outcome.PARTLY_KNOWN):
        return False
    return match(record_evidence(use.image.parent[1]), use.host(pool)).outcome is Outcome.FITS
