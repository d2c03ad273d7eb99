"""Tests the whole way from Tekton files to findings."""

import json

import pytest

POOLS = {"linux": "linux/amd64", "win": "windows/amd64:ltsc2019"}
NANOSERVER = "mcr.microsoft.com/windows/nanoserver:1809"


def on(os):
    return {"nodeSelector": {"kubernetes.io/os": os}}


def findings(tekton, run, **settings):
    tekton.write("podfit.yaml", {"pools": POOLS, "tekton": settings})
    tekton.write("run.yaml", run)
    return [finding.partition(":")[0] for finding in tekton.project.findings("run.yaml")]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"version": "v1.0.0"}, ["error colocation run.yaml"]),
        ({"version": "v1.0.0", "featureFlags": {"coschedule": "disabled"}}, []),
        ({"version": "v0.70.0", "featureFlags": {"disable-affinity-assistant": "true"}}, []),
    ],
)
def test_a_shared_claim_ties_both_systems_to_one_node(tekton, settings, expected):
    shared = {"workspaces": [{"name": "data"}]}
    run = tekton.pipeline_run(
        {**shared, "taskSpec": tekton.steps(NANOSERVER)},
        shared,
        workspaces=[{"name": "data", "volumeClaimTemplate": {"spec": {}}}],
        taskRunTemplate={"podTemplate": on("linux")},
        taskRunSpecs=[{"pipelineTaskName": "t0", "podTemplate": on("windows")}],
    )
    assert findings(tekton, run, **settings) == expected


@pytest.mark.parametrize(
    ("script", "gate", "expected"),
    [
        ("ver", "alpha", ["error image-platform run.yaml"]),
        ("#!win\nver", "beta", ["error controller-limit run.yaml"]),
        ("#!win\nver", "alpha", []),
    ],
)
def test_a_windows_script_in_another_file(tekton, script, gate, expected):
    tekton.write("task.yaml", tekton.object("Task", "work", **tekton.steps(NANOSERVER, script=script)))
    run = tekton.object("TaskRun", taskRef={"name": "work"}, podTemplate=on("windows"))
    assert findings(tekton, run, version="v1.0.0", featureFlags={"enable-api-fields": gate}) == expected


def test_the_cache_notices_a_change_among_local_copies(tekton):
    resolvers = [{"resolver": "hub", "path": "vendor"}]
    settings = {"version": "v1.0.0", "resolvers": resolvers}
    tekton.write("podfit.yaml", {"pools": POOLS, "exclude": ["vendor/"], "tekton": settings})
    task_ref = {"resolver": "hub", "params": tekton.params(name="work")}
    # Two runs share one look-up, and each of them must depend on it.
    for path in ("a.yaml", "b.yaml"):
        tekton.write(path, tekton.object("TaskRun", taskRef=task_ref, podTemplate=on("linux")))

    def failing_files(copy_path, task_name):
        tekton.write(copy_path, tekton.object("Task", task_name, **tekton.steps(NANOSERVER)))
        report = json.loads(tekton.project.run("check", "--format", "json").stdout)
        return [finding["path"] for finding in report["findings"] if finding["severity"] == "error"]

    assert failing_files("vendor/first.yaml", "other") == []
    assert failing_files("vendor/first.yaml", "work") == ["a.yaml", "b.yaml"]
    # With a second copy of that name, neither is the single match.
    assert failing_files("vendor/second.yaml", "work") == []
