"""A selector has a platform label value that no node has, a value that is not a string, or a near-miss key.

The kubelet writes Go's names, in lower case: `amd64` and `arm64`, never `x64` or `aarch64`; `windows`, never
`Windows`. `node.kubernetes.io/windows-build` holds three numbers, such as `10.0.20348`. The API server
refuses an unquoted `true` or `2022` as any label's value.

It is a warning for a spare value that the API accepts and that leaves the pod a pool, as in
`In [amd64, x86_64]`. A key that one of your pools declares is never a near miss.

**Fix:** write the value or key that the finding names.
"""

from collections.abc import Iterator

from podfit.model.finding import Fix, ReplaceScalar
from podfit.model.platform import BUILD_LABEL, PLATFORM_LABELS, stable_label
from podfit.model.pod import Requirement
from podfit.model.span import Value
from podfit.scheduling.assumed_pools import can_land_somewhere, is_platform_value
from podfit.scheduling.reach import is_label_value, label_values
from podfit.verdicts.labels import meant_key, meant_value
from podfit.verdicts.model import PodVerdicts, Problem
from podfit.verdicts.rule import Rule

_EXAMPLES = dict(zip(PLATFORM_LABELS, ("linux or windows", "amd64 or arm64", "10.0.20348"), strict=True))


def on_verdicts(judged: PodVerdicts) -> Iterator[Problem]:
    placement = judged.pod.placement
    for required, requirements in ((True, placement.required), (False, placement.preferred)):
        for requirement in requirements:
            if not requirement.on_field and requirement.key.known:
                yield from _key(requirement, judged, required)
                yield from _values(requirement, judged, required)


def _key(requirement: Requirement, judged: PodVerdicts, required: bool) -> Iterator[Problem]:
    key = requirement.key
    meant = meant_key(key.text)
    if meant and not any(key.text in pool.labels for pool in judged.cluster.pools):
        needed = required and requirement.operator in ("In", "Exists")
        has_way_out = (
            requirement not in judged.pod.placement.selector and len(judged.pod.placement.terms or ()) > 1
        )
        yield Problem(
            f"no node has the label {key.text}",
            key,
            "error" if needed and not has_way_out else "warning",
            help=f"write {meant}",
            fix=Fix(f"Change the key to {meant}", (ReplaceScalar(key.span, key.text, meant),)),
        )
    elif stable_label(key.text) == BUILD_LABEL and requirement.operator in ("Gt", "Lt"):
        yield Problem(
            f"{requirement.operator} never matches {key.text}, whose values are not integers",
            key,
            "warning" if judged.reached else "error",
            help="list the builds with In",
        )


def _values(requirement: Requirement, judged: PodVerdicts, required: bool) -> Iterator[Problem]:
    key = stable_label(requirement.key.text)
    for value in requirement.values:
        on_platform = key in PLATFORM_LABELS and requirement.operator in ("In", "NotIn")
        if value.kind not in ("string", "null"):
            meant = meant_value(key, value.text) if on_platform else value.text
            message = f"the value of {requirement.key.text} must be a string, not a {value.kind}"
            advice = f'write "{meant}"' if meant else "write one label and one string for each entry"
            yield Problem(
                message, value, symptom="the API server refuses it", help=advice, fix=_fix(value, meant)
            )
        elif on_platform and value.known and not is_platform_value(key, value.text):
            meant = meant_value(key, value.text)
            is_spare = is_label_value(value.text) and (not required or _has_a_pool(judged, key, meant))
            yield Problem(
                f'{requirement.key.text} is never "{value.text}"',
                value,
                "warning" if is_spare or not required else "error",
                symptom="" if is_spare or not required else "Pending, or refused by the API server",
                help=f"write {meant}" if meant else f"write a value such as {_EXAMPLES[key]}",
                fix=None if meant in (one.text for one in requirement.values) else _fix(value, meant),
            )


def _has_a_pool(judged: PodVerdicts, key: str, meant: str) -> bool:
    """Also true where the pod has none for another reason than this value."""
    if judged.reached:
        return True
    would_help = any(meant in (label_values(pool, key) or ()) for pool in judged.pools)
    return not would_help and can_land_somewhere(judged.pod.placement)


def _fix(value: Value, meant: str) -> Fix | None:
    return (
        Fix(f'Change the value to "{meant}"', (ReplaceScalar(value.span, value.text, meant),))
        if meant
        else None
    )


RULE = Rule(
    severity="error",
    on_verdicts=on_verdicts,
    supersedes=("unschedulable", "missing-node-selector"),
    breaks_pod_at="error",
)
