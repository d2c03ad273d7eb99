"""Every object with containers is judged or counted. A script finds them, with none of podfit's readers."""

import runpy
from pathlib import Path

import pytest

from cases.test_cases import CASES, lay_out
from support import require

ROOT = Path(__file__).parents[2]
states_in = runpy.run_path(str(ROOT / "scripts" / "count_objects.py"))["states_in"]
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a, image: a}]}\n"


def silent_in(folder):
    return [found for found, state in states_in(folder).items() if state == "silent"]


def test_the_count_tells_the_three_states_apart(project):
    project.write("podfit.yaml", "exclude: [left-out.yaml]\n")
    project.write("app.yaml", f"{POD}---\n{POD.replace('Pod', 'Pdo')}")
    project.write("left-out.yaml", POD)
    states = [(found.path, found.first_line, state) for found, state in states_in(project.root).items()]
    assert states == [("app.yaml", 1, "judged"), ("app.yaml", 5, "counted"), ("left-out.yaml", 1, "silent")]


@pytest.mark.parametrize(("name", "target"), [("a", ""), ("any", ", target: {kind: Pod, name: a}")])
def test_only_the_object_that_a_patch_removes_is_deleted(project, name, target):
    require("kustomize")
    project.write("podfit.yaml", "exclude: [left-out.yaml]\n")
    project.write("app.yaml", f"{POD}---\n{POD.replace('{name: a}', '{name: b}')}")
    project.write("left-out.yaml", POD)
    project.write("delete.yaml", f"apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\n$patch: delete\n")
    project.write("kustomization.yaml", f"resources: [app.yaml]\npatches: [{{path: delete.yaml{target}}}]\n")
    assert list(states_in(project.root).values()) == ["deleted", "judged", "silent"]


@pytest.mark.parametrize("case", CASES)
def test_no_object_of_a_case_is_silent(case, project):
    lay_out(case, project)
    (project.root / ".git").mkdir(exist_ok=True)
    assert silent_in(project.root) == []


def test_no_object_of_a_fixture_is_silent():
    states = states_in(ROOT / "fixtures")
    assert len(states) >= len(list((ROOT / "fixtures").glob("*/fails.yaml")))
    assert [found for found, state in states.items() if state == "silent"] == []
