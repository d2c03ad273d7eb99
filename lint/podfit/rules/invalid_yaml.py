"""A manifest does not parse, cannot be read, or is over one of podfit's limits.

The other documents of the file are still checked. Templates, and YAML or JSON with no `apiVersion` and
`kind`, are not manifests: they are skipped and counted.

**Fix:** correct the syntax, or list the file under `exclude` if it is not meant to be applied as it is.
"""

from collections.abc import Iterator

from podfit.model.observation import Observation, Unparsable
from podfit.verdicts.model import Options, Problem
from podfit.verdicts.rule import Rule


def on_observation(observation: Observation, options: Options) -> Iterator[Problem]:
    if isinstance(observation, Unparsable):
        yield Problem(observation.reason, observation.span)


RULE = Rule(severity="error", on_observation=on_observation, means_unreadable=True)
