"""Tests references across files, resolvers and Pipelines-as-Code."""

import pytest

LINUX = {"nodeSelector": {"kubernetes.io/os": "linux"}}


def test_the_trail_leads_through_every_file(tekton):
    action = {
        "params": tekton.params("default", tag="0", image="registry.example/a:$(params.tag)"),
        "image": "$(params.image)",
    }
    tekton.write("action.yaml", tekton.object("StepAction", "act", **action, script="ls"))
    step = {
        "name": "s",
        "ref": {"name": "act"},
        "params": tekton.params(tag="$(params.v)"),
        "securityContext": {"runAsUser": 1},
    }
    tekton.write(
        "task.yaml",
        tekton.object("Task", "work", steps=[step], stepTemplate={"image": "no", "workingDir": "src"}),
    )
    last = {"name": "last", "taskRef": {"name": "work"}, "params": tekton.params(v="$(params.version)")}
    tekton.write("pipeline.yaml", tekton.object("Pipeline", "ci", **{"finally": [last]}))
    expansion = tekton(
        tekton.object("PipelineRun", pipelineRef={"name": "ci"}, params=tekton.params(version="7"))
    )
    assert expansion.containers["step-s"] == {
        "name": "step-s",
        "image": "registry.example/a:7",
        "command": ["/bin/sh"],
        "source": "ls",
        "workingDir": "src",
    }
    assert [label.span.path for label in expansion.pod.trail] == [
        "app.yaml",
        "pipeline.yaml",
        "pipeline.yaml",
        "task.yaml",
    ]


@pytest.mark.parametrize("kind", ["Task", "ClusterTask", "StepAction", "Pipeline"])
def test_definitions_are_reusable_and_carry_their_claim(tekton, kind):
    steps = tekton.steps("$(params.image)")
    spec = {
        "StepAction": {"image": "$(params.image)"},
        "Pipeline": {"tasks": [{"name": "a", "taskSpec": steps}]},
    }.get(kind, steps)
    metadata = {"annotations": {"tekton.dev/platforms": "linux/s390x"}}
    pod = tekton(
        tekton.object(kind, metadata=metadata, params=tekton.params("default", image="a"), **spec)
    ).pod
    assert (
        pod.is_definition,
        pod.declared_platforms.text,
        pod.spec["containers"].items[0]["image"].text,
    ) == (
        True,
        "linux/s390x",
        "a",
    )


@pytest.mark.parametrize(("version", "images"), [("v0.70.0", ["a"]), ("v1.0.0", [])])
def test_cluster_tasks(tekton, version, images):
    tekton.write("task.yaml", tekton.object("ClusterTask", "work", **tekton.steps("a")))
    expansion = tekton(
        tekton.object("TaskRun", taskRef={"name": "work", "kind": "ClusterTask"}), version=version
    )
    assert (expansion.images, len(expansion.unresolved)) == (images, 1 - len(images))


def test_a_miss_in_another_file_is_counted_in_this_one(tekton):
    tekton.write(
        "pipeline.yaml", tekton.object("Pipeline", "ci", tasks=[{"name": "a", "taskRef": {"name": "absent"}}])
    )
    expansion = tekton(tekton.object("PipelineRun", pipelineRef={"name": "ci"}))
    assert [(reference.span.path, reference.reason) for reference in expansion.unresolved] == [
        ("app.yaml", 'Task "absent" is not in the project')
    ]
    assert not expansion.drafts


def test_the_pipelines_own_file_breaks_a_tie(tekton):
    pipeline = tekton.object("Pipeline", "ci", tasks=[{"name": "a", "taskRef": {"name": "work"}}])
    tekton.write("one.yaml", tekton.object("Task", "work", **tekton.steps("other")))
    tekton.write("two.yaml", pipeline, tekton.object("Task", "work", **tekton.steps("own")))
    assert tekton(tekton.object("PipelineRun", pipelineRef={"name": "ci"})).images == ["own"]


def test_what_cannot_be_seen_keeps_the_placement_of_its_run(tekton):
    expansion = tekton(tekton.object("TaskRun", taskRef={"resolver": "hub"}, podTemplate=LINUX))
    assert (expansion.images, expansion.spec["nodeSelector"]) == ([""], LINUX["nodeSelector"])
    entries = [{"pipelineTaskName": "a", "podTemplate": LINUX}]
    expansion = tekton(tekton.object("PipelineRun", pipelineRef={"resolver": "git"}, taskRunSpecs=entries))
    assert expansion.pod.name == "PipelineRun/app/a"


def test_an_unseen_step_action_does_not_take_the_templates_image(tekton):
    expansion = tekton(
        tekton.task_run({"stepTemplate": {"image": "a"}, "steps": [{"ref": {"name": "absent"}}]})
    )
    assert (expansion.images, len(expansion.unresolved)) == ([""], 1)


def test_the_cluster_resolver_looks_in_its_namespace(tekton):
    for name in "ab":
        tekton.write(
            f"{name}.yaml", tekton.object("Task", "work", metadata={"namespace": name}, **tekton.steps(name))
        )
    ref = {"resolver": "cluster", "params": tekton.params(kind="task", name="work", namespace="b")}
    assert tekton(tekton.object("TaskRun", metadata={"namespace": "a"}, taskRef=ref)).images == ["b"]


@pytest.mark.parametrize(
    ("resolver", "params", "images"),
    [
        ("git", {"url": "mapped", "pathInRepo": "work/0.1/work.yaml"}, ["0.1"]),
        ("git", {"url": "other", "pathInRepo": "work/0.1/work.yaml"}, []),
        ("git", {"url": "mapped", "pathInRepo": "../app.yaml"}, []),
        ("hub", {"name": "work", "version": "0.2.0"}, ["0.2"]),
        ("hub", {"name": "work"}, []),
        ("http", {"url": "https://files.example/main/work/0.2/work.yaml"}, ["0.2"]),
        ("bundles", {"bundle": "registry.example/b:1", "name": "work"}, ["0.1"]),
    ],
)
def test_local_copies(tekton, resolver, params, images):
    for version in ("0.1", "0.2"):
        labels = {"labels": {"app.kubernetes.io/version": version}}
        tekton.write(
            f"vendor/work/{version}/work.yaml",
            tekton.object("Task", "work", metadata=labels, **tekton.steps(version)),
        )
    rows = [
        {"resolver": "git", "params": {"url": "mapped"}, "path": "vendor"},
        {"resolver": "hub", "path": "vendor/"},
        {"resolver": "http", "path": "vendor"},
        {"resolver": "bundles", "path": "vendor/work/0.1/work.yaml"},
    ]
    run = tekton.object("TaskRun", taskRef={"resolver": resolver, "params": tekton.params(**params)})
    expansion = tekton(run, resolvers=rows)
    assert (expansion.images, len(expansion.unresolved)) == (images, 1 - len(images))


@pytest.mark.parametrize(
    ("source", "images"),
    [
        ("other", ["folder"]),
        ("[other, tasks/w.yaml]", ["path"]),
        ("work:0.9", []),
        ("https://files.example/work.yaml", []),
    ],
)
def test_pipelines_as_code_prefers_annotations(tekton, source, images):
    tekton.write("repo/.tekton/work.yaml", tekton.object("Task", "work", **tekton.steps("folder")))
    tekton.write("repo/tasks/w.yaml", tekton.object("Task", "work", **tekton.steps("path")))
    run = f"""
        apiVersion: tekton.dev/v1
        kind: PipelineRun
        metadata:
          name: app
          annotations:
            pipelinesascode.tekton.dev/task-1: "{source}"
        spec:
          params:
            - name: revision
              value: {{{{ revision }}}}
          pipelineSpec:
            tasks:
              - {{name: a, taskRef: {{name: work}}}}
    """
    assert tekton(run, path="repo/.tekton/run.yaml").images == images


@pytest.mark.parametrize(("version", "inherited"), [("v1.5.0", []), ("v1.13.0", []), ("v1.14.0", [True])])
def test_referenced_child_pipelines(tekton, version, inherited):
    tasks = [{"name": "a", "taskSpec": tekton.steps()}, {"name": "again", "pipelineRef": {"name": "child"}}]
    tekton.write("child.yaml", tekton.object("Pipeline", "child", tasks=tasks))
    run = tekton.pipeline_run({"pipelineRef": {"name": "child"}}, taskRunTemplate={"podTemplate": LINUX})
    expansion = tekton(run, version=version)
    assert ["nodeSelector" in pod.spec for pod in expansion.pods] == inherited
    assert len(expansion.unresolved) == 1
