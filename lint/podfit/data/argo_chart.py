"""The Argo Workflows release that each version of the community's argo-workflows Helm chart installs."""

from functools import cache

from podfit.data import Row, VersionRange, load_table


class ArgoChartVersions(VersionRange, kw_only=True):
    """A range of chart versions that install the same release."""

    argo: str
    # This is the chart's default executor, where that differs from the release's own.
    executor: str | None = None


class _ArgoChartTable(Row):
    releases: tuple[ArgoChartVersions, ...]


@cache
def argo_chart_versions() -> tuple[ArgoChartVersions, ...]:
    return load_table("argo-chart", _ArgoChartTable).releases
