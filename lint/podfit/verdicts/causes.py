"""The way back from a finding to the causes and pools that it was folded from."""

from podfit.model.finding import Finding
from podfit.verdicts.model import Cause, PodVerdicts, Verdict, reachable_verdicts


def causes_of(finding: Finding, pod_verdicts: PodVerdicts) -> list[tuple[Cause, Verdict]]:
    """Return each cause behind a finding on this pod, once for each pool on which it holds.

    The list is empty for a finding that does not come from an `on_pool` hook.
    """
    if not finding.causes:
        return []
    keys, pool_names = set(finding.causes), set(finding.pools)
    named = [verdict for verdict in pod_verdicts.verdicts if verdict.pool.name in pool_names]
    # A finding does not name the pools that are only assumed.
    verdicts = named or reachable_verdicts(pod_verdicts)
    return [(cause, verdict) for verdict in verdicts for cause in verdict.causes if cause.key in keys]
