"""Tests the containers that Tekton adds, and what it refuses to do."""

import pytest

ALPHA = {"enable-api-fields": "alpha"}
WINDOWS = {"nodeSelector": {"kubernetes.io/os": "windows"}}


@pytest.mark.parametrize(
    ("version", "names"),
    [("v0.31.0", ["place-tools"]), ("v0.32.0", ["place-tools", "step-init"]), ("v0.36.0", ["prepare"])],
)
def test_entrypoint_containers(tekton, version, names):
    added = tekton(tekton.task_run(), version=version).spec["initContainers"]
    assert [container["name"] for container in added] == names
    assert all(
        "entrypoint" in container["image"] and container["image"].endswith(version) for container in added
    )


def test_with_no_installation_images_are_unknown_but_the_shell_is_linux(tekton):
    expansion = tekton(tekton.task_run(tekton.steps(script="ls")))
    assert expansion.spec["initContainers"] == [{"name": "prepare"}, {"name": "place-scripts"}]
    assert [injection.only_os for injection in expansion.pod.injections.values()] == ["", "linux"]
    assert expansion.pod.runs == {"place-scripts": {"sh"}}


@pytest.mark.parametrize(
    ("script", "version", "os", "command"),
    [
        ("ls", "v1.0.0", "linux", ["/bin/sh"]),
        ("$(which ls)", "v1.0.0", "linux", ["/bin/sh"]),
        ("#!/usr/bin/env bash\nls", "v1.0.0", "linux", ["/usr/bin/env", "bash"]),
        ("#!WIN", "v1.0.0", "linux", ["WIN"]),
        ("\n #!win pwsh -File\nls", "v1.0.0", "windows", ["pwsh", "-File"]),
        ("#!win\ndir", "v0.28.0", "windows", ["cmd.exe"]),
        ("#!win\ndir", "v0.27.0", "linux", ["cmd.exe"]),
        ("$(params.given)", "v1.0.0", "windows", ["cmd.exe"]),
        ("$(params.absent)", "v1.0.0", "", ["$(params.absent)"]),
    ],
)
def test_the_script_picks_the_shell_image(tekton, script, version, os, command):
    run = tekton.task_run(tekton.steps(script=script), params=tekton.params(given="#!win\ndir"))
    expansion = tekton(run, version=version, flags=ALPHA)
    assert expansion.pod.injections["place-scripts"].only_os == os
    assert expansion.containers["step-run"]["command"] == command
    assert tekton.line(expansion.pod.spec["initContainers"].items[-1]["name"].span).startswith("script:")
    assert not expansion.limits


def test_a_default_script_says_nothing_about_a_task_alone(tekton):
    task = tekton.object(
        "Task", params=tekton.params("default", s="ls"), **tekton.steps(script="$(params.s)")
    )
    assert tekton(task).pod.injections["place-scripts"].only_os == ""


@pytest.mark.parametrize(("flags", "added"), [(ALPHA, True), ({}, False)])
def test_breakpoints_need_the_shell(tekton, flags, added):
    run = tekton.task_run(debug={"breakpoints": {"onFailure": "enabled"}})
    assert ("place-scripts" in tekton(run, flags=flags).containers) == added


@pytest.mark.parametrize(
    ("directory", "added"),
    [
        ("src", True),
        ("C:\\src", True),
        ("/workspace/src", True),
        ("/workspace/$(params.absent)", True),
        ("$(workspaces.plain.path)", True),
        ("$(params.through)", True),
        ("/workspace", False),
        ("/workspace/", False),
        ("/workspace/../src", False),
        ("/src", False),
        ("$(workspaces.moved.path)/x", False),
        ("$(workspaces.unbound.path)", False),
        ("$(params.absent)", False),
    ],
)
def test_working_directory(tekton, directory, added):
    task = {
        "params": tekton.params("default", through="$(workspaces.plain.path)"),
        "workspaces": [
            {"name": "plain"},
            {"name": "moved", "mountPath": "/m"},
            {"name": "unbound", "optional": True},
        ],
        "stepTemplate": {"workingDir": directory},
        **tekton.steps(),
    }
    assert ("working-dir-initializer" in tekton(tekton.task_run(task)).containers) == added


@pytest.mark.parametrize(("version", "program"), [("v0.32.0", "sh"), ("v0.33.0", "workingdirinit")])
def test_what_makes_the_working_directory(tekton, version, program):
    expansion = tekton(tekton.task_run(tekton.steps(workingDir="src")), version=version)
    assert expansion.pod.runs == {"working-dir-initializer": {program}}


@pytest.mark.parametrize(
    ("version", "method", "results", "args", "added"),
    [
        ("v0.43.0", "sidecar-logs", [{"name": "r"}], [], True),
        ("v0.42.0", "sidecar-logs", [{"name": "r"}], [], False),
        ("v1.0.0", "termination-message", [{"name": "r"}], [], False),
        ("v1.0.0", "sidecar-logs", [], [], False),
        ("v0.60.0", "sidecar-logs", [], ["$(step.artifacts.path)"], True),
        ("v0.59.0", "sidecar-logs", [], ["$(step.artifacts.path)"], False),
    ],
)
def test_results_sidecar(tekton, version, method, results, args, added):
    run = tekton.task_run({"results": results, **tekton.steps(args=args)})
    expansion = tekton(run, version=version, flags={"results-from": method})
    assert ("sidecar-tekton-log-results" in expansion.containers) == added


def test_sidecars_skip_the_step_template_and_end_as_nop_unless_native(tekton):
    sidecars = [{"name": "db", "image": "registry.example/db:1", "workingDir": "x"}]
    run = tekton.task_run({"stepTemplate": {"command": ["x"]}, "sidecars": sidecars, **tekton.steps()})
    expansion = tekton(run, version="v1.0.0")
    assert list(expansion.containers) == ["prepare", "step-run", "sidecar-db", "stop-sidecars"]
    assert "command" not in expansion.containers["sidecar-db"]
    expansion = tekton(run, version="v1.0.0", flags={"enable-kubernetes-sidecar": True})
    assert list(expansion.containers) == ["prepare", "sidecar-db", "step-run"]


@pytest.mark.parametrize(
    ("version", "certain", "gate"),
    [("v0.48.0", True, "stable"), ("v1.0.0", True, "beta"), (None, False, "beta")],
)
def test_windows_scripts_need_their_gate(tekton, version, certain, gate):
    settings = {"version": version} if version else {}
    (limit,) = tekton(tekton.object("Task", **tekton.steps(script="#!win")), **settings).limits
    assert (limit.certain, limit.symptom.endswith(f'"{gate}"')) == (certain, True)
    assert ("tekton.featureFlags.enable-api-fields" in limit.advice) == (not certain)


def test_a_windows_sidecar_without_alpha_leaves_the_pod_with_no_shell_image(tekton):
    run = tekton.task_run({"sidecars": [{"image": "a", "script": "#!win"}], **tekton.steps()})
    (limit,) = tekton(run, version="v1.0.0").limits
    assert (limit.certain, limit.symptom) == (True, "image: Required value")


def test_mixed_scripts_in_another_file_are_reported_at_the_reference(tekton):
    steps = [{"image": "a", "script": "#!win"}, {"image": "a", "script": "ls"}]
    tekton.write("task.yaml", tekton.object("Task", "work", steps=steps))
    (limit,) = tekton(tekton.object("TaskRun", taskRef={"name": "work"}), flags=ALPHA).limits
    assert (limit.span.path, tekton.line(limit.span), limit.certain) == ("app.yaml", "name: work", False)
    assert tekton.line(limit.related[0].span) == "script: ls"


@pytest.mark.parametrize(("template", "count"), [(WINDOWS, 2), ({}, 0)])
def test_what_the_windows_entrypoint_lacks(tekton, template, count):
    hermetic = {"annotations": {"experimental.tekton.dev/execution-mode": "hermetic"}}
    run = tekton.task_run(tekton.steps(stdoutConfig={"path": "out"}), podTemplate=template, metadata=hermetic)
    assert len(tekton(run, flags=ALPHA).limits) == count
