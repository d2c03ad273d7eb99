"""Counts the parts of a release that its output lacks: missing dependencies, and workloads that are off."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import getitem

from podfit.model.observation import Skipped
from podfit.render.helm.staging import KeyPath, StagedChart
from podfit.render.helm.templates import called_names
from podfit.render.helm.usage import ReleaseTemplates
from podfit.syntax.tree import Node

SWITCHED_OFF = "a workload that the chart's values switch off"

TEST_HOOK = re.compile(r"""helm\.sh/hook["']?:\s*["']?(?:[\w-]+\s*,\s*)*test\b""")
# Each of these flags makes helm leave out the objects that match.
_DROPPED_BY_FLAG = {"--skip-tests": TEST_HOOK, "--no-hooks": re.compile(r"""helm\.sh/hook["']?:""")}


def missing_dependencies(
    chart: StagedChart, scopes: Iterable[KeyPath], templates: ReleaseTemplates, values: Node
) -> Iterator[Skipped]:
    """Count each missing dependency that is switched on. Its scope leads to its values."""
    members = dict(chart.scopes())
    for scope in scopes:
        stub = members[scope]
        assert stub.absence is not None
        yield Skipped(
            chart.place.path,
            stub.absence.reason,
            render=True,
            cause=stub.absence.cause,
            span=stub.place,
            may_cure=_lends_values(scope, members, templates, values, only_workloads=True),
            source=stub.absence.source,
        )


def needed_scopes(
    chart: StagedChart,
    scopes: Sequence[KeyPath],
    staged: Iterable[bytes],
    templates: ReleaseTemplates,
    values: Node,
) -> Sequence[KeyPath]:
    """Return those of the missing dependencies for whose named templates or defaults a render may fail."""
    members = dict(chart.scopes())
    calls = {name for data in staged for name in called_names(data.decode("utf-8", "replace"))}
    if not calls <= templates.definitions.keys():
        return scopes
    return [
        scope for scope in scopes if _lends_values(scope, members, templates, values, only_workloads=False)
    ]


def _lends_values(
    scope: KeyPath,
    members: dict[KeyPath, StagedChart],
    templates: ReleaseTemplates,
    values: Node,
    *,
    only_workloads: bool,
) -> bool:
    """Return whether the templates of the charts above a missing one may read its default values."""
    if scope[-1] in members[scope[:-1]].imports_from:
        return True
    for template in templates.templates:
        path = scope[len(template.scope) :]
        if template.scope + path != scope or (only_workloads and not templates.count_workloads(template)):
            continue
        usage = templates.usage(template.body)
        if "Subcharts" in usage.loose_keys:
            return True
        below = [named for named in usage.paths if named[: len(path)] == path]
        # A mapping is merged with the missing defaults, whereas any other value replaces them.
        for named in below:
            kind = reduce(getitem, (*template.scope, *named), values).kind
            if kind == "null" or (kind == "mapping" and named in usage.whole_paths):
                return True
    return False


def switched_off(
    templates: ReleaseTemplates, rendered: Sequence[tuple[KeyPath, str]], flags: Sequence[str]
) -> list[Skipped]:
    """Count each template that has more workloads than it wrote. `rendered` has a key for each of those."""
    counts, paths = Counter(rendered), []
    dropped = [pattern for flag, pattern in _DROPPED_BY_FLAG.items() if flag in flags]
    for template in templates.templates:
        is_off = counts[template.key] < templates.count_workloads(template)
        if is_off and not any(pattern.search(templates.usage(template.body).text) for pattern in dropped):
            paths.append(template.chart.path_of(template.name))
    return [Skipped(path, SWITCHED_OFF, is_switched_off=True) for path in dict.fromkeys(paths)]
