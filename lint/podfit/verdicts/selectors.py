"""The selector that keeps a pod to some pools and off others."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from podfit.model.finding import AddSelector, Fix
from podfit.model.platform import BUILD_LABEL, OS_LABEL, PLATFORM_LABELS, stable_label
from podfit.model.pod import Placement, Pod, Requirement
from podfit.model.pool import Pool
from podfit.scheduling.reach import label_values
from podfit.verdicts.model import PodVerdicts
from podfit.verdicts.wording import listed, pool_names

Labels = tuple[tuple[str, tuple[str, ...]], ...]


def constrains(placement: Placement, key: str) -> bool:
    def narrows(requirements: Sequence[Requirement]) -> bool:
        return any(
            stable_label(one.key.text) == stable_label(key) and one.operator != "Exists"
            for one in requirements
        )

    terms = [term for term in placement.terms or () if term]
    return narrows(placement.selector) or (bool(terms) and all(map(narrows, terms)))


def open_keys(placement: Placement) -> set[str]:
    """The platform labels on which the pod does select, with a value that is only known at run time."""
    unknown = [one.key for one in placement.required if not one.known]
    if any(not key.known for key in unknown):
        return set(PLATFORM_LABELS)
    return {stable_label(key.text) for key in unknown}


def separating_labels(keep: Sequence[Pool], drop: Sequence[Pool]) -> Labels:
    """As few labels as will do, plain values before lists, platform labels before the pools' own."""
    return _separating_labels(tuple(keep), tuple(drop))


@lru_cache(maxsize=256)
def _separating_labels(keep: tuple[Pool, ...], drop: tuple[Pool, ...]) -> Labels:
    candidates = [labels for labels in _candidates(keep) if not any(_allows(labels, pool) for pool in drop)]
    on_platform = [labels for labels in candidates if labels[0][0] in PLATFORM_LABELS]
    best = min(
        on_platform or candidates, key=lambda labels: any(len(values) > 1 for _, values in labels), default=()
    )
    keys = [key for key, _ in best]
    if BUILD_LABEL in keys and OS_LABEL not in keys and any(pool.platform.os != "windows" for pool in drop):
        return ((OS_LABEL, ("windows",)), *best)
    return best


def offer_selector(pod: Pod, keep: Sequence[Pool], drop: Sequence[Pool]) -> tuple[str, Fix | None]:
    labels = separating_labels(keep, drop)
    if not labels:
        return f"keep it to {pool_names(keep)} by node affinity, with a term for each platform", None
    return _offer(pod, labels)


def offer_required(judged: PodVerdicts, keys: Sequence[str]) -> tuple[str, Fix | None]:
    """For requireSelector: those keys, with the values of the pools where the pod is not known to fail."""
    without_values = f"add {listed(keys)} to its nodeSelector, or require it by node affinity", None
    reached = [one for one in judged.verdicts if one.reached]
    drop = [one.pool for one in reached if any(cause.severity == "error" for cause in one.causes)]
    keep = [one.pool for one in reached if one.pool not in drop]
    if not keep or not all(_stated(pool, key) for pool in keep for key in keys):
        return without_values
    labels = {key: tuple(dict.fromkeys(one for pool in keep for one in _stated(pool, key))) for key in keys}
    # To allow both systems for an image that may have only one would just silence the rule.
    if len(labels.get(OS_LABEL, ())) > 1 and any(one.fit == "unknown" for one in reached):
        return without_values
    separating = dict(separating_labels(keep, drop) if drop else ())
    return _offer(judged.pod, tuple((separating | labels).items()))


def _offer(pod: Pod, labels: Labels) -> tuple[str, Fix | None]:
    if all(len(values) == 1 for _, values in labels):
        pairs = (
            f'{key}: "{values[0]}"' if values[0][:1].isdigit() else f"{key}: {values[0]}"
            for key, values in labels
        )
        # Some helper pods read no selector that their author could write.
        advice = f"{'add nodeSelector' if pod.site else 'keep it to nodes with'} {{{', '.join(pairs)}}}"
    else:
        expressions = (f"{key} In [{', '.join(values)}]" for key, values in labels)
        advice = f"require {listed(expressions)} by node affinity"
    return advice, Fix(advice[0].upper() + advice[1:], (AddSelector(pod.site, labels),)) if pod.site else None


def _candidates(keep: Sequence[Pool]) -> Iterator[Labels]:
    key_sets = [keys for size in (1, 2, 3) for keys in combinations(PLATFORM_LABELS, size)]
    for keys in (*key_sets, *((key,) for key in keep[0].labels)):
        values = [[_stated(pool, key) for pool in keep] for key in keys]
        if all(all(of_key) for of_key in values):
            merged = (tuple(dict.fromkeys(value for one in of_key for value in one)) for of_key in values)
            yield tuple(zip(keys, merged, strict=True))


def _stated(pool: Pool, key: str) -> tuple[str, ...]:
    return tuple(value for value in label_values(pool, key) or () if value.isprintable())


def _allows(labels: Labels, pool: Pool) -> bool:
    found = ((label_values(pool, key), wanted) for key, wanted in labels)
    return all(values is None or not set(values).isdisjoint(wanted) for values, wanted in found)
