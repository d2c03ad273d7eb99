"""The JSON of `explain`, as schemas/explain.schema.json describes it. `impact` shares its parts."""

import json
from collections.abc import Iterable
from typing import Any

from podfit.explain.causes import CauseGroup
from podfit.explain.matrix import STATES, Cell, Column, ContainerView, Matrix
from podfit.explain.naming import PodName
from podfit.explain.tables import unreadable_in
from podfit.model.finding import Finding, Report
from podfit.model.pool import Pool
from podfit.model.span import Span
from podfit.report.json_report import report_data
from podfit.verdicts.reasons import VerdictReason

_TOTALS = dict(zip(STATES, ("starts", "fails", "mayFail", "unknown", "keptOff"), strict=True))


def render_explain_json(matrix: Matrix, report: Report) -> str:
    checked = report_data(report)
    data = {
        "version": 1,
        "pools": [column_data(column) for column in matrix.columns],
        "pods": [
            {
                **pod_data(row.pod),
                "containers": [_container(one) for one in row.containers],
                "pools": {name: _cell(cell) for name, cell in row.cells.items()},
            }
            for row in matrix.rows
        ],
        "definitions": [
            {
                **pod_data(one.pod),
                "containers": [_container(container) for container in one.containers],
                "platforms": [str(platform) for platform in one.platforms],
                "unknownImages": one.unknown_images,
            }
            for one in matrix.definitions
        ],
        "blockers": [group_data(group) for group in matrix.blockers],
        "unreadable": findings_data(unreadable_in(report)),
        "notChecked": checked["notChecked"],
        "summary": checked["summary"],
    }
    return json.dumps(data, indent=2) + "\n"


def _place(span: Span | None) -> dict[str, Any]:
    return {"path": span.path, "line": span.line} if span else {}


def pod_data(pod: PodName) -> dict[str, Any]:
    return {
        "name": pod.name,
        "namespace": pod.namespace,
        "cluster": pod.cluster,
        **_place(pod.span),
        "render": pod.render,
    }


def pool_data(name: str, pool: Pool) -> dict[str, Any]:
    return {
        "name": name,
        "platform": str(pool.platform),
        "labels": {key: values for key, values in pool.labels.items() if values},
        "taints": [str(taint) for taint in pool.taints],
    }


def column_data(column: Column) -> dict[str, Any]:
    totals = {key: column.totals[state] for state, key in _TOTALS.items()}
    return {
        **pool_data(column.name, column.pool),
        "cluster": column.cluster,
        "declared": column.pool.declared,
        "totals": {**totals, "uncertainReach": column.uncertain},
    }


def _container(container: ContainerView) -> dict[str, Any]:
    return {
        "name": container.name,
        "role": container.role,
        "image": container.image,
        **_place(container.span),
        "injected": container.injected,
        "evidence": {
            "basis": container.basis,
            "platforms": [str(platform) for platform in container.platforms],
            "message": container.evidence,
        },
    }


def _cell(cell: Cell) -> dict[str, Any]:
    return {
        "reach": cell.reach,
        "fit": cell.fit,
        "reasons": cell.reasons,
        "placement": [{"message": one.message, **_place(one.span)} for one in cell.why_reach],
        "causes": [_cause(one) for one in cell.why_fit if one.rule],
    }


def _cause(reason: VerdictReason) -> dict[str, Any]:
    return {
        "rule": reason.rule,
        "severity": reason.severity,
        "message": reason.message,
        **_place(reason.span),
        "containers": reason.containers,
        "image": reason.image,
        "help": reason.help,
    }


def group_data(group: CauseGroup) -> dict[str, Any]:
    places = ((span, pod.name if pod else "") for span, pod in group.places)
    return {
        "rule": group.rule,
        "severity": group.severity,
        "message": group.message,
        "image": group.image,
        "pools": group.pools,
        "workloads": group.workloads,
        "places": [{"pod": name, **_place(span)} for span, name in dict.fromkeys(places)],
        "notes": group.notes,
        "cures": [{"kind": cure.kind, "message": cure.text, "use": cure.use} for cure in group.cures],
    }


def findings_data(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    return [{"rule": one.rule, "message": one.message, **_place(one.span)} for one in findings]
