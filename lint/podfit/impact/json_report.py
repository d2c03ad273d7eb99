"""The JSON of `impact`, as schemas/impact.schema.json describes it."""

import json

from podfit.explain.json_report import column_data, findings_data, group_data, pod_data, pool_data
from podfit.impact.result import Impact
from podfit.model.finding import Report
from podfit.model.version import format_version
from podfit.report.json_report import report_data


def render_impact_json(impact: Impact, report: Report) -> str:
    data, change = report_data(report), impact.change
    data["summary"] |= {
        "alreadyFailing": impact.already_failing,
        "unusedDefinitions": impact.unused_definitions,
    }
    data["change"] = {
        "addedPools": [column_data(column) for column in impact.added.values()],
        "removedPools": [pool_data(name, pool) for name, pool in impact.removed.items()],
        "argo": change.argo and format_version(change.argo),
        "tekton": change.tekton and format_version(change.tekton),
        "unmovedImages": sorted(impact.unmoved),
    }
    data["causes"] = [group_data(group) for group in impact.causes]
    data["furtherCauses"] = [group_data(group) for group in impact.further_causes]
    for fate, pods in impact.pods.items():
        data["summary"][fate] = len(pods)
        data[fate] = [
            {
                **pod_data(one.pod),
                "definition": one.pod.definition,
                "pools": one.pools,
                "reasons": one.reasons,
            }
            for one in pods
        ]
    data["resolved"], data["unreadable"] = findings_data(impact.resolved), findings_data(impact.unreadable)
    return json.dumps(data, indent=2) + "\n"
