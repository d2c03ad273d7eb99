"""Past a limit on expansion podfit says so, and checks the rest. The inputs are the benchmark's."""

import json
import runpy

import pytest

from podfit.model.errors import InputError
from podfit.syntax import allowance
from support import REPOSITORY

COSTLY = runpy.run_path(str(REPOSITORY / "benchmarks/limits.py"))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("alias bomb", "past the limit of 100 times"),
        ("merge bomb", "past the limit of 100 times"),
        ("aliased text", "past the limit of 32 MiB"),
        ("Argo sequence", "more than 2000 different pods"),
        ("Argo doubling", "the rest were not followed"),
        ("Argo long values", "over the limit on expanding"),
        ("Tekton matrix", "only the first 2000 runs"),
        ("Tekton matrix rows", "over the limit on expanding"),
        ("Tekton long values", "over the limit on expanding"),
    ],
)
def test_the_refusal_is_clear_and_other_files_are_checked(project, name, words):
    COSTLY["write"](name, project.root)
    report = project.check()
    said = [*(one.message for one in report.findings), *(one.reason for one in report.summary.not_checked)]
    assert any(words in one for one in said), said
    assert ("invalid-image", "witness.yaml") in {(one.rule, one.span.path) for one in report.findings}


def test_a_bomb_in_the_config(project):
    COSTLY["write"]("config alias bomb", project.root)
    with pytest.raises(InputError, match=r"podfit\.yaml:\d+:\d+: aliases expand"):
        project.check()


def test_a_bomb_in_a_patch_leaves_the_pod_in_doubt(project):
    project.write("app.yaml", COSTLY["loop"]({"podSpecPatch": COSTLY["bomb"](12)}, count=1))
    (pod,) = project.pods()
    assert pod.runtime_unknowns


def test_objects_share_their_file_s_allowance_but_a_modest_one_is_always_checked(project, monkeypatch):
    monkeypatch.setattr(allowance, "MAX_EXPANSION", 1_000_000)
    loops = [COSTLY["loop"]({}, count=60).replace("name: a}", f"name: a{n}}}") for n in range(3)]
    project.write("app.yaml", "---\n".join([*loops, COSTLY["WITNESS"]]))
    checker = project.checker()
    report = checker.check()
    assert [one.span.line for one in report.summary.not_checked] == [8, 13]
    assert report.summary.pods == 61
    assert checker.check() == report


def deep(value, levels=150):
    return value if levels == 0 else [deep(value, levels - 1)]


def test_values_that_parameters_nest_in_one_another(project):
    spec = {"tasks": [{"name": "t", "taskSpec": {"steps": [{"image": "a", "args": ["$(params.p[*])"]}]}}]}
    for _ in range(15):
        params = [{"name": "p", "value": deep("$(params.p)", 140)}]
        spec = {"tasks": [{"name": "t", "params": params, "pipelineSpec": spec}]}
    run = {"params": [{"name": "p", "value": ["a"]}], "pipelineSpec": spec}
    project.write("app.yaml", f"{COSTLY['TEKTON']}spec: {json.dumps(run)}")
    assert project.check().summary.pods == 1


def test_deep_values_at_the_end_of_a_long_chain_of_templates(project):
    chain = [{"name": f"t{n}", "steps": [[{"name": "s", "template": f"t{n + 1}"}]]} for n in range(99)]
    leaf = {"name": "t99", "container": {"image": "A", "args": deep("{{workflow.name}}", 190)}}
    project.write("app.yaml", COSTLY["workflow"](*chain, leaf, entrypoint="t0"))
    assert project.findings() == ["error invalid-image app.yaml:4"]
