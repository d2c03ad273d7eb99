"""No pool matches the pod's selector, affinity and tolerations, so it stays Pending.

The finding says for each pool what keeps the pod off. Placement that the API server or admission refuses,
such as a selector that contradicts its RuntimeClass, counts too. It is a warning under `complete: false`
and `--target`, where pools may be missing, unless no cluster could suit the pod. A DaemonSet is never
reported: it is common to ship one for a platform that a cluster lacks.

**Fix:** correct the selector, tolerate the taint, or add the missing pool to the config.
"""

from collections.abc import Iterator

from podfit.model.span import Label
from podfit.scheduling.assumed_pools import can_land_somewhere
from podfit.verdicts.model import PodVerdicts, Problem
from podfit.verdicts.rule import Rule
from podfit.verdicts.wording import about_pod

_CONTRADICTION = "no node can satisfy the selector and affinity"


def on_verdicts(judged: PodVerdicts) -> Iterator[Problem]:
    pod, cluster = judged.pod, judged.cluster
    if pod.daemon or pod.is_definition or judged.reached:
        return
    if refusal := pod.placement.refusal:
        yield about_pod(pod, Problem("is refused for its placement", refusal.span, notes=(refusal.message,)))
        return
    # The nearest miss is the one to show: a pool that only a taint closes.
    verdicts = sorted(judged.verdicts, key=lambda verdict: not verdict.reach.barring_taints)
    spans = list(dict.fromkeys(why.span for one in verdicts for why in one.reach.reasons if why.span))
    at, others = (spans[0], spans[1:]) if spans else (pod.anchor, [])
    related = tuple(Label(span, "it also needs this") for span in others)
    if not can_land_somewhere(pod.placement):
        yield Problem(
            f"{_CONTRADICTION} of {pod.name}",
            at,
            related=related,
            help="remove the requirement that contradicts the others",
            generic_message=f"{_CONTRADICTION} of the pod",
        )
        return
    taints = verdicts[0].reach.barring_taints
    notes = [
        f'pool "{one.pool.name}": {"; ".join(why.message for why in one.reach.reasons)}' for one in verdicts
    ]
    problem = Problem(
        "can land on no pool" + (f' of cluster "{cluster.name}"' if cluster.name else ""),
        at,
        "error" if cluster.complete else "warning",
        related=related,
        notes=(*notes, *["the list of pools may not be complete"] * (not cluster.complete)),
        symptom="Pending, node(s) "
        + ("had untolerated taint" if taints else "didn't match Pod's node affinity/selector"),
        help=f'tolerate {taints[0]} to use pool "{verdicts[0].pool.name}"'
        if taints
        else "correct the selector, or add the missing pool to podfit.yaml",
    )
    yield about_pod(pod, problem)


RULE = Rule(
    severity="error", on_verdicts=on_verdicts, breaks_pod_at="warning", once_per_pod=True, means_no_pool=True
)
