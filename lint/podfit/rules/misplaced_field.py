"""Placement stands at a depth where nothing reads it, or where this controller version ignores it.

A `nodeSelector` inside a container, or on a Deployment's own `spec`, steers no pod. It is an error where
strict field validation refuses the object, as `kubectl apply` does by default. It is a warning where the
field is accepted and ignored, such as a selector on an Argo DAG before v3.6.

It is also a warning for placement in a chart's values that reaches no pod, such as `nodeSelector` where the
chart reads `podOptions.nodeSelector`. Values that another release does read are not reported.

**Fix:** move the field to where the finding says.
"""

from collections.abc import Iterator

from podfit.model.observation import Misplaced, Observation, ValuesPlacement
from podfit.verdicts.model import Options, Problem
from podfit.verdicts.rule import Rule


def on_observation(observation: Observation, options: Options) -> Iterator[Problem]:
    if isinstance(observation, Misplaced):
        yield Problem(
            observation.problem,
            observation.span,
            "error" if observation.refused else "warning",
            related=observation.related,
            symptom=observation.symptom if observation.refused else "",
            help=observation.advice,
        )
    elif isinstance(observation, ValuesPlacement) and observation.meant_for:
        message = f"{observation.name} in these values reaches no pod"
        yield Problem(message, observation.span, "warning", help=observation.advice)


RULE = Rule(severity="error", on_observation=on_observation)
