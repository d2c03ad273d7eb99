"""Tasks that never run together need no node in common."""

import pytest

OS = "$(tasks.detect.results.os)"
CONFIG = "pools: {x86: linux/amd64, arm: linux/arm64, power: linux/ppc64le}\ntekton: {version: v1.15.0}\n"


def when(operator, *values, operand=OS):
    return {"when": [{"input": operand, "operator": operator, "values": list(values)}]}


def cel(expression):
    return {"when": [{"cel": expression}]}


def findings_on(tekton, first, second, *others, pools=(["amd64"], ["arm64"]), is_final=False, config=CONFIG):
    """Return what `colocation` finds for tasks on one claim. Only the first few have a placement."""
    tasks = [{"workspaces": [{"name": "w"}], **task} for task in (first, second, *others)]
    specs = []
    for position, architectures in enumerate(pools):
        expression = {"key": "kubernetes.io/arch", "operator": "In", "values": architectures}
        terms = {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}
        affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
        specs.append({"pipelineTaskName": f"t{position}", "podTemplate": {"affinity": affinity}})
    claim = {"name": "w", "persistentVolumeClaim": {"claimName": "data"}}
    run = tekton.pipeline_run(*tasks, {"name": "detect"}, workspaces=[claim], taskRunSpecs=specs)
    if is_final:
        pipeline = run["spec"]["pipelineSpec"]
        pipeline["finally"] = [pipeline["tasks"].pop(1)]
    tekton.write("run.yaml", run)
    tekton.write("podfit.yaml", config)
    return [one for one in tekton.project.check().findings if one.rule == "colocation"]


def colocations(tekton, *tasks, **options):
    return [one.severity for one in findings_on(tekton, *tasks, **options) if one.severity != "note"]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (when("in", "a"), when("in", "b"), []),
        (when("in", "a"), when("notin", "a", "b"), []),
        (cel(f"'{OS}' == 'a'"), cel(f"'{OS}' != 'a'"), []),
        (cel(f"'{OS}' in ['a', 'b']"), when("in", "c"), []),
        (when("in", "a"), when("in", "b", operand="$(tasks.detect.results['os'])"), []),
        (when("in", OS, operand="a"), when("notin", "a"), []),
        (cel(f"'a' == '{OS}'"), when("in", "b"), []),
        (when("in", OS, operand="a"), when("in", "a"), ["error"]),
        (when("in", "$(tasks.detect.results.all[*])", operand="a"), when("in", "b"), ["warning"]),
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


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (("in", "None"), ["warning"]),
        (("notin", "Succeeded", "Failed"), ["warning"]),
        (("in", "Failed"), ["error"]),
        (("notin", "Succeeded"), ["error"]),
    ],
)
def test_a_finally_task_that_stands_in_for_a_skipped_one(tekton, test, expected):
    fallback = when(*test, operand="$(tasks.t0.status)")
    assert colocations(tekton, when("in", "a"), fallback, is_final=True) == expected


@pytest.mark.parametrize(("second", "advice"), [("arm64", "turn the affinity"), ("amd64", "put the task's")])
def test_the_assistant_is_to_be_moved_only_if_one_pool_suits_every_task(tekton, second, advice):
    [note] = findings_on(tekton, when("in", "a"), when("in", "b"), pools=(["amd64"], [second]))
    assert note.help.startswith(advice)


def test_with_the_release_unknown_the_advice_names_the_older_flag_too(tekton):
    [finding] = findings_on(tekton, {}, {}, config=CONFIG.partition("tekton:")[0])
    assert "coschedule: disabled (before v1.0, disable-affinity-assistant" in finding.help
