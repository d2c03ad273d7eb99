"""A wrong type anywhere gives no traceback, and no finding outside the file."""

import copy
import json

import pytest


def places(value, path=()):
    yield path
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield from places(child, (*path, key))


@pytest.mark.parametrize("wrong", [None, "$(params.list[*])", [7], {"name": None}])
def test_any_value_may_be_wrong(tekton, wrong):
    tekton.write("action.yaml", tekton.object("StepAction", "act", image="a", script="#!win"))
    task = {
        "taskSpec": {
            "stepTemplate": {"workingDir": "$(workspaces.w.path)"},
            "steps": [{"name": "s", "image": "$(params.os)", "script": "ls"}, {"ref": {"name": "act"}}],
            "volumes": [{"name": "v"}],
        },
        "matrix": {"params": tekton.params(os=["a"]), "include": [{"params": tekton.params(os="b")}]},
        "when": [{"input": "a", "operator": "in", "values": ["a"]}],
        "workspaces": [{"name": "w"}],
    }
    run = tekton.pipeline_run(
        task,
        params=tekton.params(list=["a"]),
        workspaces=[{"name": "w", "persistentVolumeClaim": {"claimName": "c"}}],
        taskRunSpecs=[{"pipelineTaskName": "t0", "podTemplate": {"nodeSelector": {"a": "b"}}}],
    )
    variants = []
    for *way, last in places(run["spec"], ("spec",)):
        variants.append(holder := copy.deepcopy(run))
        for key in way:
            holder = holder[key]
        holder[last] = wrong
    expansion = tekton("\n---\n".join(map(json.dumps, variants)), version="v1.6.0")
    assert len(expansion.pods) > len(variants)
    observations = (*expansion.limits, *expansion.misplaced, *expansion.unresolved)
    assert {observation.span.path for observation in observations} == {"app.yaml"}
