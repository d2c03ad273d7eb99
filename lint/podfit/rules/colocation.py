"""Tekton's affinity assistant ties together pods that share no pool.

Tasks that share a workspace on a volume claim are all sent to the node of one assistant pod, even when they
run one after another and whatever the claim's access mode. A Windows task and a Linux task can then never
both be scheduled. It is a warning where no Tekton installation is known, since the assistant may be off.

The assistant is placed first and knows nothing of `taskRunSpecs`. Where it can land on a pool that a task
cannot follow it to, podfit adds a note.

**Fix:** turn the assistant off (`coschedule: disabled`; before v1.0, `disable-affinity-assistant: "true"`),
or give the tasks separate workspaces.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

from podfit.model.pod import Colocation
from podfit.model.span import Label
from podfit.scheduling.assumed_pools import can_land_somewhere
from podfit.scheduling.reach import describe
from podfit.verdicts.model import PodVerdicts, Problem
from podfit.verdicts.rule import Rule
from podfit.verdicts.wording import either, listed, pool_names

# Pods are compared in pairs, and a matrix can make hundreds that differ in nothing but their image.
_MAX_PLACEMENTS = 50
_MOVE_THE_ASSISTANT = "put the task's placement in the run's own pod template, which the assistant shares"


def on_object(pods: Sequence[PodVerdicts]) -> Iterator[tuple[PodVerdicts, Problem]]:
    for tie in dict.fromkeys(tie for judged in pods for tie in judged.pod.colocations):
        # A pod that can land nowhere has a finding of its own.
        tied = [
            judged
            for judged in pods
            if tie in judged.pod.colocations and judged.reached and not judged.pod.is_definition
        ]
        by_placement = {
            (one.pod.placement.required, one.pod.placement.tolerations, one.pod.is_affinity_assistant): one
            for one in tied
        }
        distinct = sorted(by_placement.values(), key=lambda one: one.pod.is_affinity_assistant)[
            -_MAX_PLACEMENTS:
        ]
        if apart := _kept_apart(distinct):
            yield apart[0], _conflict(tie, apart)
        elif distinct and distinct[-1].pod.is_affinity_assistant and distinct[0].cluster.pools:
            yield from _left_behind(tie, distinct[-1], distinct[:-1])


def _kept_apart(pods: list[PodVerdicts]) -> Sequence[PodVerdicts]:
    for group in (*combinations(pods, 2), *[pods] * (len(pods) > 2)):
        if not _can_share_a_node(group):
            return group
    return ()


def _can_share_a_node(pods: Sequence[PodVerdicts]) -> bool:
    values: dict[str, str] = {}
    for requirement in (one for judged in pods for one in judged.pod.placement.selector if one.known):
        if values.setdefault(requirement.key.text, requirement.values[0].text) != requirement.values[0].text:
            return False
    if pods[0].cluster.pools:
        return bool(set.intersection(*({pool.name for pool in judged.reached} for judged in pods)))
    return can_land_somewhere(*(judged.pod.placement for judged in pods))


def _conflict(tie: Colocation, pods: Sequence[PodVerdicts]) -> Problem:
    cluster = pods[0].cluster
    a_pool_may_be_missing = not cluster.complete and can_land_somewhere(*(one.pod.placement for one in pods))
    notes = [f"{one.pod.name} needs {_needs(one)}" for one in pods]
    if tie.assumed:
        notes.append(f"this assumes Tekton's stock settings; set {tie.assumed} in podfit.yaml to be sure")
    return Problem(
        f"{listed(one.pod.name for one in pods)} are tied to one node, and no node suits them all",
        tie.cause.span,
        "warning" if tie.assumed or a_pool_may_be_missing else "error",
        label=tie.cause.message,
        related=tuple(
            Label(requirement.span, f"{one.pod.name} needs this")
            for one in pods
            for requirement in one.pod.placement.required[:2]
        ),
        notes=tuple(notes),
        symptom="Pending, node(s) didn't match pod affinity rules",
        help=either(_MOVE_THE_ASSISTANT if pods[1].pod.is_affinity_assistant else "", tie.advice),
        pools=tuple(pool for one in pods for pool in one.reached),
    )


def _needs(judged: PodVerdicts) -> str:
    if judged.cluster.pools:
        return pool_names(judged.reached, judged.cluster.name)
    return listed(map(describe, judged.pod.placement.required)) or "any node"


def _left_behind(
    tie: Colocation, assistant: PodVerdicts, tasks: list[PodVerdicts]
) -> Iterator[tuple[PodVerdicts, Problem]]:
    for task in tasks:
        if stray := [pool for pool in assistant.reached if pool not in task.reached]:
            where = pool_names(stray, task.cluster.name)
            message = f"the affinity assistant can land on {where}, where {task.pod.name} cannot follow"
            yield (
                task,
                Problem(
                    message,
                    tie.cause.span,
                    "note",
                    tie.cause.message,
                    help=_MOVE_THE_ASSISTANT,
                    pools=tuple(stray),
                ),
            )
            return


RULE = Rule(severity="error", on_object=on_object, breaks_pod_at="warning")
