"""Types `step-lookup-behaviour.json`, which lists how releases of Tekton find the command of a step."""

from typing import Literal

from podfit.data import Behaviour, features
from podfit.model.version import Version, parse_version

_TABLE = "step-lookup-behaviour"

StepLookupFeature = Literal[
    "own-architecture",
    "command-map",
    "variant-optional",
    "os-version-in-key",
    "detects-variant",
    "assumes-v8",
    "leaks-variant",
]


def step_lookup_behaviour(version: Version | None) -> Behaviour[StepLookupFeature]:
    return Behaviour(_TABLE, version)


def releases_that_change_lookup() -> set[Version]:
    ranges = (releases for row in features(_TABLE).values() for releases in row.ranges)
    bounds = (bound for releases in ranges for bound in (releases.first, releases.before))
    return set(filter(None, map(parse_version, bounds)))
