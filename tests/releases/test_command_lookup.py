"""Tekton's look-up of a step's command, by release."""

import json

import pytest

from releases.workloads import AMD, ARM, IMAGE, WINDOWS_2022, task_run, tekton_controller, write

ON_AMD = {"kubernetes.io/arch": "amd64"}
ON_ARM = {"kubernetes.io/arch": "arm64"}
WINDOWS_ENTRIES = ["windows/amd64:10.0.17763.1", "windows/amd64:10.0.20348.1"]


def limits(project):
    return [finding for finding in project.check().findings if finding.rule == "controller-limit"]


def single_manifest(project, architecture):
    record = {"kind": "manifest", "entries": [{"os": "linux", "architecture": architecture}]}
    project.write("podfit.lock.json", json.dumps({"version": 1, "images": {IMAGE: record}}))


@pytest.mark.parametrize(
    ("pools", "entries", "failing", "working"),
    [
        (ARM, ["linux/arm64/v8"], "v0.69.0 v1.0.4 v1.5.0", "v0.31.4 v0.32.0 v0.68.1 v1.6.0"),
        (ARM, ["linux/arm64"], "v0.32.0 v0.32.4", "v0.31.4 v0.33.0 v1.5.0 v1.6.0"),
        ({"pi": "linux/arm/v7"}, ["linux/arm/v7"], "v0.69.0 v1.2.0", "v0.32.0 v0.68.1"),
        (AMD, ["linux/amd64", *WINDOWS_ENTRIES], "v0.32.0", "v0.31.4 v0.33.0"),
        (AMD | WINDOWS_2022, ["linux/amd64", WINDOWS_ENTRIES[1]], "v0.30.0 v0.39.0 v1.15.0", "v0.32.0"),
        (AMD | WINDOWS_2022, ["linux/amd64", "windows/amd64"], "v0.30.0", "v1.15.0"),
    ],
)
def test_an_index_by_release(project, pools, entries, failing, working):
    project.images({IMAGE: entries})
    for version in (*failing.split(), *working.split()):
        write(project, {"pools": pools, "tekton": {"version": version}}, task_run())
        expected = ["error"] if version in failing.split() else []
        assert [finding.severity for finding in limits(project)] == expected, version


@pytest.mark.parametrize(
    ("run", "is_reported"),
    [
        (task_run(command=[]), True),
        (task_run(command=["a"]), False),
        (task_run(script="true"), False),
        (task_run(task={"stepTemplate": {"command": ["a"]}}), False),
        (task_run(task={"sidecars": [{"name": "db", "image": IMAGE}]}, command=["a"]), False),
    ],
)
def test_only_a_step_without_a_command_is_looked_up(project, run, is_reported):
    project.images({IMAGE: ["linux/arm64/v8"]})
    write(project, {"pools": ARM, "tekton": {"version": "v1.5.0"}}, run)
    assert bool(limits(project)) == is_reported


@pytest.mark.parametrize(
    ("version", "cure"),
    [("v1.6.0", "v1.6.3"), ("v1.9.3", "v1.9.4"), ("v1.12.0", "v1.12.1"), ("v1.13.1", "v1.14.0")],
)
def test_the_advised_release_ends_the_leak_of_a_variant(project, version, cure):
    single_manifest(project, "amd64")
    write(project, {"pools": AMD | ARM}, task_run(ON_AMD), tekton_controller(version, nodeSelector=ON_ARM))
    (finding,) = limits(project)
    assert f"keep the controller on amd64, or use Tekton {cure}" in finding.help
    write(project, {"pools": AMD | ARM}, task_run(ON_AMD), tekton_controller(cure, nodeSelector=ON_ARM))
    assert limits(project) == []


def operator_config(selector):
    spec = {"config": {"nodeSelector": selector}}
    return {"apiVersion": "operator.tekton.dev/v1alpha1", "kind": "TektonConfig", "spec": spec}


@pytest.mark.parametrize(
    ("arm_pool", "installation", "severities"),
    [
        ({}, [], ["warning"]),
        ({}, [tekton_controller("v1.12.0")], ["warning"]),
        ({"taints": ["arch=arm64:NoSchedule"]}, [], []),
        ({"labels": {"role": "ci"}}, [tekton_controller("v1.12.0", nodeSelector={"role": "ci"})], ["error"]),
        ({}, [operator_config(ON_ARM)], ["error"]),
        ({}, [operator_config(ON_AMD)], []),
    ],
)
def test_the_leak_depends_on_where_the_controller_can_land(project, arm_pool, installation, severities):
    single_manifest(project, "amd64")
    pools = {**AMD, "arm": {"platform": "linux/arm64", **arm_pool}}
    write(project, {"pools": pools, "tekton": {"version": "v1.12.0"}}, task_run(ON_AMD), *installation)
    assert [finding.severity for finding in limits(project)] == severities


def test_an_old_controller_pins_the_step_to_its_own_cpu(project):
    project.images({IMAGE: ["linux/amd64", "linux/arm64"]})
    write(project, {"pools": AMD | ARM}, task_run(), tekton_controller("v0.28.0", nodeSelector=ON_AMD))
    (finding,) = limits(project)
    assert (finding.severity, finding.pools, finding.symptom) == ("error", ("arm",), "exec format error")
    # v0.32 would miss this entry, which has no variant.
    assert "Tekton v0.33.0" in finding.help


def test_an_unknown_release_gives_only_a_warning(project):
    project.images({IMAGE: WINDOWS_ENTRIES})
    write(project, {"pools": WINDOWS_2022}, task_run())
    assert [finding.severity for finding in limits(project)] == ["warning"]
