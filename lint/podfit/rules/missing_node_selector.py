"""A pod can land on pools where it fails, and nothing keeps it to those where it runs.

The scheduler knows nothing of images and ignores `spec.os`, so such a pod works or fails by luck. The
finding lists the causes and offers the selector. It is a warning where it is not known whether the pod can
land there, and where a pod whose images are unknown can land on both Linux and Windows.

With `requireSelector` in the config, every pod must constrain those label keys, whatever its images.

**Fix:** add the `nodeSelector` that the finding offers, or taint the pools that most pods cannot use.
"""

from collections.abc import Iterator

from podfit.images.matching import Outcome
from podfit.model.platform import OS_LABEL
from podfit.model.pod import Placement
from podfit.verdicts.model import PodVerdicts, Problem
from podfit.verdicts.rule import Rule
from podfit.verdicts.selectors import constrains, offer_required, offer_selector, open_keys
from podfit.verdicts.wording import about_image, about_pod, listed, pool_names


def on_verdicts(judged: PodVerdicts) -> Iterator[Problem]:
    """What needs no failing pool. The engine folds the causes of those that do into this rule."""
    if not judged.pod.is_definition:
        yield from list(_required(judged)) or _unknown_on_both_systems(judged)


def _required(judged: PodVerdicts) -> Iterator[Problem]:
    placement = judged.pod.placement
    missing = [key for key in judged.cluster.require_selector if not constrains(placement, key)]
    if missing:
        advice, fix = offer_required(judged, missing)
        problem = Problem(
            f"does not select on {listed(missing)}",
            judged.pod.anchor,
            "warning" if _may_select_more(placement) else "error",
            notes=("requireSelector in the config asks this of every pod",),
            help=advice,
            fix=fix,
        )
        yield about_pod(judged.pod, problem)


def _may_select_more(placement: Placement) -> bool:
    return placement.may_select_more or any(not one.key.known for one in placement.required)


def _unknown_on_both_systems(judged: PodVerdicts) -> Iterator[Problem]:
    placement = judged.pod.placement
    reached = [
        one for one in judged.verdicts if one.reached and one.pool.declared and not one.reach.barring_taints
    ]
    windows = [one.pool for one in reached if one.pool.platform.os == "windows"]
    others = [one.pool for one in reached if one.pool.platform.os != "windows"]
    if not (windows and others) or any(one.fit == "fails" for one in reached):
        return
    # The affinity assistant is only a helper image, and current ones run on both.
    if judged.pod.is_affinity_assistant or placement.node_name or OS_LABEL in open_keys(placement):
        return
    unknown = [
        use for use in judged.uses if any(use.on(one.pool).outcome is Outcome.UNKNOWN for one in reached)
    ]
    # Images that are known to run on both were meant for both, whatever the controller's helpers are.
    own = [use for use in judged.uses if not use.container.injection]
    if not unknown or (own and not any(use in unknown for use in own)):
        return
    use = next((one for one in unknown if not one.container.injection), unknown[0])
    advice, fix = offer_selector(judged.pod, others, windows)
    problem = Problem(
        "can land on both Linux and Windows, and few images run on both",
        use.container.image,
        "warning",
        notes=(
            f"nothing keeps it off {pool_names(windows, judged.cluster.name)}",
            f"the platforms of {listed(one.name for one in unknown)} are not known",
        ),
        help=f"if it is for Linux, {advice}" + "; `podfit snapshot update` finds out" * bool(use.image.ref),
        fix=fix,
        pools=tuple(windows),
    )
    yield about_image(use, about_pod(judged.pod, problem))


RULE = Rule(severity="error", on_verdicts=on_verdicts, collects_causes=True, once_per_pod=True)
