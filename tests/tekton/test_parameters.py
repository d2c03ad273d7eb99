"""Tests parameters, matrices, conditions and triggers."""

import pytest

from podfit.syntax.limits import MAX_PODS

TRIGGERS = "triggers.tekton.dev/v1beta1"


@pytest.mark.parametrize(
    ("written", "image"),
    [
        ("$(params.a)", "given"),
        ('$(params["a"])', "given"),
        ("$(params['dotted.name'])", "dotted"),
        ("$(inputs.params.b):$(params.a)", "default:given"),
        ("$(params.object.x)/$(params.object.y)", "given/default"),
        ("$(params.list[1])", "second"),
        ("$(params.list[2])", "$(params.list[2])"),
        ("$(params.absent):$(params.a)", "$(params.absent):given"),
    ],
)
def test_forms(tekton, written, image):
    defaults = tekton.params("default", a="default", b="default", object={"x": "default", "y": "default"})
    given = tekton.params(
        a="given", object={"x": "given"}, list=["first", "second"], **{"dotted.name": "dotted"}
    )
    assert tekton(tekton.task_run({"params": defaults, **tekton.steps(written)}, params=given)).images == [
        image
    ]


def test_a_value_stands_where_it_was_given_and_arrays_are_spliced(tekton):
    task = tekton.steps("$(params.a)", command=["x", "$(params.list[*])"])
    expansion = tekton(tekton.task_run(task, params=tekton.params(a="given", list=["b", "c"])))
    assert tekton.line(expansion.pod.spec["containers"].items[0]["image"].span) == "value: given"
    assert expansion.containers["step-run"]["command"] == ["x", "b", "c"]


@pytest.mark.parametrize(
    ("version", "flags", "inline"),
    [("v0.45.0", {}, "run"), ("v0.44.0", {}, "task"), ("v0.44.0", {"enable-api-fields": "alpha"}, "run")],
)
def test_only_inline_tasks_get_parameters_unasked(tekton, version, flags, inline):
    task = {"params": tekton.params("default", image="task"), **tekton.steps("$(params.image)")}
    tekton.write("task.yaml", tekton.object("Task", "work", **task))
    run = tekton.pipeline_run(
        {"taskSpec": task},
        {"taskRef": {"name": "work"}},
        {"taskSpec": task, "params": tekton.params(image="own-$(params.image)")},
        {"taskSpec": task, "params": tekton.params(image="$(tasks.t0.results.image)")},
        pipeline={"params": tekton.params("default", image="pipeline")},
        params=tekton.params(image="run"),
    )
    assert tekton(run, version=version, flags=flags).images == [
        inline,
        "task",
        "own-run",
        "$(tasks.t0.results.image)",
    ]


def matrix_run(tekton, matrix, image="$(params.os)-$(params.extra)", **spec):
    task = {"params": tekton.params("default", os="none", extra="none"), **tekton.steps(image)}
    return tekton(tekton.pipeline_run({"taskSpec": task, "matrix": matrix}, **spec))


@pytest.mark.parametrize(
    ("values", "rows", "images"),
    [
        (["a", "b"], [], ["a-none", "b-none"]),
        (["a", "b"], [{"os": "b", "extra": "x"}], ["a-none", "b-x"]),
        (["a"], [{"extra": "x"}], ["a-x"]),
        (["a"], [{"os": "c", "extra": "x"}], ["a-none", "c-x"]),
        (None, [{"os": "a"}, {"extra": "x"}], ["a-none", "none-x"]),
        ("$(params.list[*])", [], ["p-none", "q-none"]),
        ("$(tasks.a.results.b[*])", [{"os": "a", "extra": "x"}], ["$(params.os)-$(params.extra)"]),
        ([], [], []),
    ],
)
def test_matrix(tekton, values, rows, images):
    matrix = {"include": [{"params": tekton.params(**row)} for row in rows]}
    if values is not None:
        matrix["params"] = tekton.params(os=values)
    assert matrix_run(tekton, matrix, params=tekton.params(list=["p", "q"])).images == images


def test_matrix_pods_are_named_only_where_they_differ(tekton):
    matrix = tekton.params(os=["a", "b"], extra=["x"])
    assert [pod.name for pod in matrix_run(tekton, matrix).pods] == [
        "PipelineRun/app/t0 (os=a)",
        "PipelineRun/app/t0 (os=b)",
    ]
    assert matrix_run(tekton, matrix, image="same").pod.name == "PipelineRun/app/t0"


def test_a_huge_matrix_is_cut_off(tekton):
    axes = {f"p{n}": list("abcdefghij") for n in range(12)}
    (cut,) = matrix_run(tekton, {"params": tekton.params(**axes)}).unresolved
    assert str(MAX_PODS) in cut.reason


@pytest.mark.parametrize(
    ("subject", "operator", "values", "runs"),
    [
        ("$(params.os)", "in", ["linux"], True),
        ("$(params.os)", "in", ["windows"], False),
        ("$(params.os)", "notin", ["linux"], False),
        ("$(params.os)", "in", ["$(tasks.a.results.b)"], True),
        ("$(tasks.a.status)", "in", ["Failed"], True),
    ],
)
def test_when(tekton, subject, operator, values, runs):
    guarded = {"when": [{"input": subject, "operator": operator, "values": values}]}
    consumer = {"params": tekton.params(x="$(tasks.t0.results.x)")}
    run = tekton.pipeline_run(guarded, consumer, {"runAfter": ["t0"]}, params=tekton.params(os="linux"))
    assert [pod.anchor.text for pod in tekton(run).pods] == (["t0", "t1", "t2"] if runs else ["t2"])


def test_run_overrides_reach_the_pod(tekton):
    gpu = {"limits": {"nvidia.com/gpu": 1}}
    entry = {
        "pipelineTaskName": "t0",
        "stepSpecs": [{"name": "run", "computeResources": gpu}],
        "metadata": {"labels": {"a": "entry"}},
    }
    expansion = tekton(
        tekton.pipeline_run(taskRunSpecs=[entry], metadata={"labels": {"a": "run", "b": "run"}})
    )
    assert expansion.containers["step-run"]["resources"] == gpu
    assert expansion.pod.metadata.plain() == {"labels": {"a": "entry", "b": "run"}}


def template_spec(tekton):
    run = tekton.task_run(tekton.steps("$(tt.params.image)"))
    return {"params": tekton.params("default", image="default"), "resourcetemplates": [run]}


@pytest.mark.parametrize(
    ("bindings", "images"),
    [
        ([], ["default"]),
        ([[]], ["default"]),
        (
            [[{"ref": "static"}], [{"name": "image", "value": "inline"}], [{"ref": "static"}]],
            ["static", "inline"],
        ),
        ([[{"name": "image", "value": "$(body.image)"}]], ["$(tt.params.image)"]),
        ([[{"ref": "elsewhere"}]], ["$(tt.params.image)"]),
    ],
)
def test_trigger_templates_take_their_bindings(tekton, bindings, images):
    triggers = [{"bindings": own_bindings, "template": {"ref": "app"}} for own_bindings in bindings]
    binding = tekton.object("TriggerBinding", "static", TRIGGERS, params=tekton.params(image="static"))
    tekton.write("listener.yaml", tekton.object("EventListener", api=TRIGGERS, triggers=triggers), binding)
    assert tekton(tekton.object("TriggerTemplate", api=TRIGGERS, **template_spec(tekton))).images == images


def test_inline_and_missing_trigger_templates(tekton):
    triggers = [{"template": {"spec": template_spec(tekton)}}, {"template": {"ref": "absent"}}]
    expansion = tekton(tekton.object("EventListener", api=TRIGGERS, triggers=triggers))
    assert (expansion.images, len(expansion.unresolved)) == (["default"], 1)
