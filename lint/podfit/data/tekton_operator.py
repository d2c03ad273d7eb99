"""Types `tekton-operator.json`, which lists the Pipelines release that each operator release installs."""

from functools import cache

from podfit.data import Row, load_table


class OperatorRelease(Row):
    operator: str
    pipelines: str


class _OperatorTable(Row):
    releases: tuple[OperatorRelease, ...]


@cache
def operator_releases() -> tuple[OperatorRelease, ...]:
    return load_table("tekton-operator", _OperatorTable).releases
