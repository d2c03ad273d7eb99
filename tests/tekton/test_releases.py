"""Each behaviour of the controller holds from the release that brought it."""

import pytest

LINUX = {"nodeSelector": {"kubernetes.io/os": "linux"}}
NEVER = {"when": [{"input": "a", "operator": "in", "values": ["b"]}]}
USES_RESULT = {"params": [{"name": "p", "value": "$(tasks.t0.results.out)"}]}


def task_names(expansion):
    return [pod.name.rpartition("/")[2] for pod in expansion.pods]


@pytest.mark.parametrize(("version", "image"), [("v1.7.0", "$(params.name):1"), ("v1.9.0", "tool:1")])
def test_a_pipelines_default_names_a_parameter(tekton, version, image):
    defaults = tekton.params("default", image="$(params.name):1", name="app")
    task = {"taskSpec": tekton.steps("$(params.image)")}
    run = tekton.pipeline_run(task, pipeline={"params": defaults}, params=tekton.params(name="tool"))
    assert tekton(run, version=version).images == [image]


@pytest.mark.parametrize(("version", "image"), [("v0.67.0", "$(params.name):1"), ("v0.68.0", "app:1")])
def test_a_tasks_default_sees_only_other_defaults(tekton, version, image):
    defaults = tekton.params("default", image="$(params.name):1", name="app")
    task = {"params": defaults, **tekton.steps("$(params.image)")}
    assert tekton(tekton.task_run(task, params=tekton.params(name="tool")), version=version).images == [image]


@pytest.mark.parametrize(("version", "image"), [("v1.7.0", "tool:1"), ("v1.9.0", "tool:$(params.o.tag)")])
def test_a_pipelines_object_is_passed_in_part(tekton, version, image):
    defaults = tekton.params("default", o={"name": "app", "tag": "1"})
    task = {"taskSpec": tekton.steps("$(params.o.name):$(params.o.tag)")}
    run = tekton.pipeline_run(task, pipeline={"params": defaults}, params=tekton.params(o={"name": "tool"}))
    expansion = tekton(run, version=version)
    assert expansion.images == [image]
    assert [limit.certain for limit in expansion.limits] == [True] * image.count("$")


def test_a_value_that_comes_at_run_time_is_not_a_missing_parameter(tekton):
    action = tekton.object("StepAction", "act", params=[{"name": "o"}], image="$(params.o.image)")
    steps = [
        {"ref": {"name": "act"}, "params": tekton.params(o="$(steps.first.results.o[*])")},
        {"image": "$(params.item)"},
        {"image": "$(params.whole.image)"},
    ]
    task = {
        "taskSpec": {"steps": steps},
        "params": tekton.params(whole="$(tasks.t0.results.o[*])"),
        "matrix": {"params": tekton.params(item="$(tasks.t0.results.list[*])")},
    }
    template = {"podTemplate": {"nodeSelector": {"pool": "$(params.item)"}}}
    run = tekton.pipeline_run({}, task, taskRunSpecs=[{"pipelineTaskName": "t1", **template}])
    expansion = tekton(action, run, version="v1.15.0")
    assert (task_names(expansion), expansion.limits, expansion.misplaced) == (["t0", "t1"], [], [])


@pytest.mark.parametrize(
    ("version", "flag", "names"),
    [
        ("v0.26.0", "true", []),
        ("v0.32.0", None, []),
        ("v0.32.0", "true", ["t1"]),
        ("v0.33.0", None, ["t1"]),
        ("v0.33.0", "false", []),
        ("v0.35.0", "false", ["t1"]),
    ],
)
def test_the_task_after_a_false_when(tekton, version, flag, names):
    flags = {"scope-when-expressions-to-task": flag} if flag else {}
    run = tekton.pipeline_run(NEVER, {"runAfter": ["t0"]})
    assert task_names(tekton(run, version=version, flags=flags)) == names


@pytest.mark.parametrize(("version", "names"), [("v0.46.0", ["t1"]), ("v0.47.0", [])])
def test_the_task_after_an_empty_matrix(tekton, version, names):
    run = tekton.pipeline_run({"matrix": {"params": tekton.params(p=[])}}, {"runAfter": ["t0"]})
    assert task_names(tekton(run, version=version)) == names


@pytest.mark.parametrize(("operator", "names"), [("in", ["t2"]), ("notin", [])])
def test_a_missing_result_is_compared_as_it_is_written(tekton, operator, names):
    test = {"input": "$(tasks.t0.results.out)", "operator": operator, "values": ["x"]}
    assert task_names(tekton(tekton.pipeline_run(NEVER, {"when": [test]}, {"runAfter": ["t1"]}))) == names


def test_tasks_are_skipped_in_whatever_order_they_are_written(tekton):
    run = tekton.pipeline_run({"name": "c", "runAfter": ["b"]}, {"name": "b", **USES_RESULT})
    run["spec"]["pipelineSpec"]["tasks"].append({"name": "t0", "taskSpec": tekton.steps(), **NEVER})
    assert task_names(tekton(run)) == []


@pytest.mark.parametrize(
    ("operand", "value", "runs"),
    [
        ("tasks.t0.status", "Succeeded", False),
        ("tasks.t0.status", "None", True),
        ("tasks.t1.status", "Failed", True),
        ("tasks.status", "Succeeded", False),
        ("tasks.status", "Completed", True),
    ],
)
def test_a_finally_task_after_a_skipped_one(tekton, operand, value, runs):
    test = {"input": f"$({operand})", "operator": "in", "values": [value]}
    last = {"name": "last", "taskSpec": tekton.steps(), "when": [test]}
    run = tekton.pipeline_run(NEVER, {}, pipeline={"finally": [last]})
    assert ("last" in task_names(tekton(run))) == runs


@pytest.mark.parametrize(("version", "assistants", "faults"), [("v0.50.0", 2, 0), ("v0.51.0", 1, 1)])
def test_two_workspaces_on_one_claim(tekton, version, assistants, faults):
    bindings = [{"name": name, "persistentVolumeClaim": {"claimName": "data"}} for name in "ab"]
    run = tekton.pipeline_run({"workspaces": [{"name": "a"}]}, workspaces=bindings)
    expansion = tekton(run, version=version)
    assert (len(expansion.assistants), len(expansion.limits)) == (assistants, faults)


def test_a_child_pipeline_gets_a_claim_template_as_one_claim(tekton):
    inner = {"name": "inner", "taskSpec": tekton.steps(), "workspaces": [{"name": "a"}, {"name": "b"}]}
    workspaces = [{"name": name, "workspace": "w"} for name in "ab"]
    child = {"taskSpec": None, "pipelineSpec": {"tasks": [inner]}, "workspaces": workspaces}
    run = tekton.pipeline_run(child, workspaces=[{"name": "w", "volumeClaimTemplate": {"spec": {}}}])
    expansion = tekton(run, version="v1.15.0", flags={"enable-api-fields": "alpha"})
    assert [pod.name.rpartition("/")[2] for pod in expansion.assistants] == ["w", "b"]
    assert expansion.limits == []


@pytest.mark.parametrize(
    ("version", "image", "inherits"), [("v1.13.0", "own", False), ("v1.14.0", "passed", True)]
)
def test_what_an_inline_child_pipeline_gets(tekton, version, image, inherits):
    inner = {"name": "inner", "taskSpec": tekton.steps("$(params.image)")}
    pipeline = {"params": tekton.params("default", image="own"), "tasks": [inner]}
    child = {"taskSpec": None, "pipelineSpec": pipeline, "params": tekton.params(image="passed")}
    expansion = tekton(tekton.pipeline_run(child, taskRunTemplate={"podTemplate": LINUX}), version=version)
    assert (expansion.images, "nodeSelector" in expansion.spec) == ([image], inherits)


@pytest.mark.parametrize(
    ("version", "fields"),
    [("v0.49.0", {"runtimeClassName"}), ("v0.50.0", {"runtimeClassName", "nodeSelector"})],
)
def test_two_entries_for_one_task(tekton, version, fields):
    templates = (LINUX, {"runtimeClassName": "gvisor"})
    entries = [{"pipelineTaskName": "t0", "podTemplate": template} for template in templates]
    expansion = tekton(tekton.pipeline_run(taskRunSpecs=entries), version=version)
    assert {"runtimeClassName", "nodeSelector"} & set(expansion.spec) == fields
    assert expansion.pod.site is None


def test_an_inline_step_of_a_pipeline_gets_the_step_template_before_its_variables(tekton):
    task = {
        "workspaces": [{"name": "w"}],
        "stepTemplate": {"workingDir": "$(workspaces.w.path)"},
        **tekton.steps(workspaces=[{"name": "w", "mountPath": "/own"}]),
    }
    assert tekton(tekton.task_run(task)).containers["step-run"]["workingDir"] == "/workspace/w"
    assert tekton(tekton.pipeline_run({"taskSpec": task})).containers["step-run"]["workingDir"] == "/own"


def test_names_of_the_context_are_filled_in_unless_they_are_generated(tekton):
    run = tekton.pipeline_run(
        {"taskSpec": tekton.steps("$(context.pipelineRun.name):$(context.taskRun.name)")}
    )
    assert tekton(run).images == ["app:app-t0"]
    run["metadata"] = {"generateName": "app-"}
    assert tekton(run).images == ["$(context.pipelineRun.name):$(context.taskRun.name)"]


@pytest.mark.parametrize(
    ("fields", "version", "pods", "unresolved"),
    [
        ({"status": "TaskRunPending"}, "v1.10.0", 1, 0),
        ({"status": "TaskRunPending"}, "v1.11.0", 0, 1),
        ({"status": "TaskRunCancelled"}, "v1.11.0", 0, 0),
        ({"managedBy": "other.example/controller"}, "v1.4.0", 1, 0),
        ({"managedBy": "other.example/controller"}, "v1.5.0", 0, 1),
        ({"managedBy": "tekton.dev/pipeline"}, "v1.5.0", 1, 0),
    ],
)
def test_a_run_that_tekton_does_not_start(tekton, fields, version, pods, unresolved):
    expansion = tekton(tekton.task_run(**fields), version=version)
    assert (len(expansion.pods), len(expansion.unresolved)) == (pods, unresolved)


def test_a_stopped_run_has_only_its_finally_tasks(tekton):
    last = {"name": "last", "taskSpec": tekton.steps()}
    run = tekton.pipeline_run(pipeline={"finally": [last]}, status="StoppedRunFinally")
    assert task_names(tekton(run)) == ["last"]


@pytest.mark.parametrize(("mode", "faults"), [("isolate-pipelinerun", 1), ("pipelineruns", 0)])
def test_an_isolated_run_shares_its_affinity_with_the_assistant(tekton, mode, faults):
    run = tekton.pipeline_run(taskRunTemplate={"podTemplate": {"affinity": {}}})
    assert len(tekton(run, version="v1.15.0", flags={"coschedule": mode}).limits) == faults
