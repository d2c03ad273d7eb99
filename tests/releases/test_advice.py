"""The findings on one pod advise one release."""

import re

import pytest

from releases.workloads import ARM, IMAGE, WINDOWS_2019, WINDOWS_2022, task_run, workflow, write

KUBECTL = workflow(resource={"action": "get", "manifest": "{apiVersion: v1, kind: Secret}"})
BOTH_WINDOWS = {"old": "windows/amd64:ltsc2019", **WINDOWS_2022}


@pytest.mark.parametrize(
    ("pools", "release", "item", "advised"),
    [
        (ARM, {"argo": {"version": "v3.4.6"}}, KUBECTL, ["v3.4.7"]),
        (ARM | WINDOWS_2022, {"argo": {"version": "v3.4.6"}}, KUBECTL, ["v3.4.9"] * 2),
        (ARM | BOTH_WINDOWS, {"argo": {"version": "v3.4.6"}}, KUBECTL, ["v3.4.9"] * 2),
        (WINDOWS_2019, {"argo": {"version": "v2.12.3"}}, workflow(), ["v3.1.0"]),
        (WINDOWS_2022, {"argo": {"version": "v2.12.3"}}, workflow(), ["v3.4.9"] * 2),
        (ARM, {"tekton": {"version": "v0.32.0"}}, task_run(), ["v0.33.0"]),
        (ARM | WINDOWS_2022, {"tekton": {"version": "v0.32.0"}}, task_run(), ["v0.38.0"] * 2),
    ],
)
def test_the_nearest_release_that_cures_all_errors(project, pools, release, item, advised):
    project.images({IMAGE: ["linux/amd64", "linux/arm64", "windows/amd64"]})
    write(project, {"pools": pools, **release}, item)
    helps = " ".join(finding.help for finding in project.check().findings if finding.severity == "error")
    assert re.findall(r"(?:Argo|Tekton) (v[\d.]+\d)", helps) == advised
