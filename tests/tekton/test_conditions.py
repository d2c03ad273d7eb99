"""Tasks that never run together need no node in common."""

import pytest

OS = "$(tasks.detect.results.os)"
CONFIG = "pools: {x86: linux/amd64, arm: linux/arm64, power: linux/ppc64le}\ntekton: {version: v1.15.0}\n"


def when(operator, *values, operand=OS):
    return {"when": [{"input": operand, "operator": operator, "values": list(values)}]}


def cel(expression):
    return {"when": [{"cel": expression}]}


def colocations(tekton, first, second, *others, pools=(["amd64"], ["arm64"])):
    """Return the severities of `colocation` for tasks on one claim. Only the first few have a placement."""
    tasks = [{"workspaces": [{"name": "w"}], **task} for task in (first, second, *others)]
    specs = []
    for position, architectures in enumerate(pools):
        expression = {"key": "kubernetes.io/arch", "operator": "In", "values": architectures}
        terms = {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}
        affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
        specs.append({"pipelineTaskName": f"t{position}", "podTemplate": {"affinity": affinity}})
    claim = {"name": "w", "persistentVolumeClaim": {"claimName": "data"}}
    run = tekton.pipeline_run(*tasks, {"name": "detect"}, workspaces=[claim], taskRunSpecs=specs)
    tekton.write("run.yaml", run)
    tekton.write("podfit.yaml", CONFIG)
    findings = tekton.project.check().findings
    return [one.severity for one in findings if one.rule == "colocation" and one.severity != "note"]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (when("in", "a"), when("in", "b"), []),
        (when("in", "a"), when("notin", "a", "b"), []),
        (cel(f"'{OS}' == 'a'"), cel(f"'{OS}' != 'a'"), []),
        (cel(f"'{OS}' in ['a', 'b']"), when("in", "c"), []),
        (when("in", "a", "b"), when("in", "b"), ["error"]),
        (when("in", "a", "b"), when("notin", "a"), ["error"]),
        (when("notin", "a"), when("notin", "b"), ["error"]),
        (when("in", "a"), when("in", "b", operand="$(tasks.detect.results.other)"), ["error"]),
        (when("in", "a"), {}, ["error"]),
        (cel(f"'{OS}'.startsWith('a')"), {}, ["error"]),
        (cel(f"'{OS}'.startsWith('a')"), when("in", "b"), ["warning"]),
        (cel(f"'{OS}' == 'a' || '{OS}' == 'b'"), when("in", "b"), ["warning"]),
    ],
)
def test_two_guarded_tasks(tekton, first, second, expected):
    assert colocations(tekton, first, second) == expected


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ({"params": [{"name": "p", "value": "$(tasks.t2.results.out)"}]}, []),
        ({"runAfter": ["t2"]}, ["error"]),
    ],
)
def test_a_result_hands_its_condition_on_and_run_after_does_not(tekton, link, expected):
    assert colocations(tekton, when("in", "a"), link, when("in", "b")) == expected


@pytest.mark.parametrize(("third", "expected"), [("b", []), ("a", ["error"])])
def test_three_tasks_that_fit_only_in_pairs(tekton, third, expected):
    pools = (["amd64", "arm64"], ["arm64", "ppc64le"], ["ppc64le", "amd64"])
    assert colocations(tekton, {}, when("in", "a"), when("in", third), pools=pools) == expected
