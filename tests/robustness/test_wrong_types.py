"""Wrong types and nulls anywhere give a finding or a clear message, never a crash."""

import os
import random
import re
import tomllib
from pathlib import Path

import pytest

from podfit.model.errors import InputError
from podfit.oci.manifests import record_from_json
from podfit.syntax.text import TextFile
from robustness.mutations import COMMANDS, as_text, documents_of, mutated, run
from support import REPOSITORY, made_up_index, require

# Set it higher for a longer search.
EFFORT = int(os.environ.get("PODFIT_TEST_EFFORT", "1"))

CONFIG = Path(__file__).with_name("full-config.yaml").read_text(encoding="utf-8")
SNAPSHOT = (REPOSITORY / "tests/snapshot/version-1.json").read_text(encoding="utf-8")
CASES = [
    case
    for file in sorted((REPOSITORY / "tests/cases").glob("*.toml"))
    for case in tomllib.loads(file.read_text(encoding="utf-8"))["case"]
]
WIDGET = """
apiVersion: example.com/v1
kind: Widget
metadata: {name: w}
spec:
  image: registry.example/app:1
  where: {kubernetes.io/arch: arm64}
  parts: [{mode: a, template: {spec: {containers: [{name: a, image: registry.example/imported:2}]}}}]
  objects: [{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a, command: [tool]}]}}]
"""
POD = """
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  containers:
    - {name: a, image: registry.example/app:1, command: [tool]}
    - {name: b, image: registry.example/app:1}
    - {name: c, image: registry.example/imported:2}
"""


def survives(project, chance, fault_in=None):
    """The exit status, once the output has been seen to be an answer."""
    status, output = run(project.root, chance.choice(COMMANDS))
    if status == 2:
        assert fault_in, output
        assert re.match(rf"{re.escape(fault_in)}:\d+:\d+: \S", output) or "pool" in output, output
    else:
        assert status in (0, 1)
    return status


@pytest.mark.parametrize("group", ["v1", "apps/", "argoproj.io/", "tekton.dev/", "example.com/"])
def test_in_manifests(project, group):
    chance = random.Random(group)
    texts = [WIDGET, *(case["yaml"] for case in CASES if "yaml" in case)]
    seeds = [documents_of(text) for text in texts if f"apiVersion: {group}" in text]
    project.write("podfit.yaml", CONFIG)
    statuses = set()
    for _ in range(8 * EFFORT):
        project.write(
            "app.yaml", as_text(one for _ in range(8) for one in mutated(chance.choice(seeds), chance))
        )
        statuses.add(survives(project, chance))
    assert 1 in statuses


@pytest.mark.parametrize(("program", "name"), [("kustomize", "kustomization.yaml"), ("helm", "Chart.yaml")])
def test_in_what_is_rendered(project, program, name):
    require(program)
    chance = random.Random(program)
    cases = [case for case in CASES if any(path.endswith(name) for path in case.get("files", ()))]
    for number in range(5 * EFFORT):
        case, here = chance.choice(cases), type(project)(project.root / str(number))
        files = {"podfit.yaml": case.get("config", ""), **case["files"]}
        path = chance.choice([path for path in case["files"] if "templates/" not in path])
        for one, text in {**files, path: as_text(mutated(documents_of(files[path]), chance))}.items():
            here.write(one, text)
        survives(here, chance, "podfit.yaml")


@pytest.mark.parametrize(
    ("name", "text"), [("podfit.yaml", CONFIG), ("podfit.lock.json", SNAPSHOT)], ids=lambda one: one[:16]
)
def test_in_the_config_and_the_snapshot(project, name, text):
    chance = random.Random(name)
    incidents = [
        path.read_text(encoding="utf-8") for path in sorted(REPOSITORY.glob("examples/incidents/[45]*"))
    ]
    project.write("app.yaml", "\n---\n".join([POD, WIDGET, *incidents]))
    project.write(
        "podfit.yaml", CONFIG if name == "podfit.yaml" else "pools: {a: linux/arm64, b: windows/amd64}"
    )
    project.write("podfit.lock.json", SNAPSHOT)
    assert run(project.root, ["check"])[0] == 1
    seed, statuses = documents_of(text), set()
    for _ in range(80 * EFFORT):
        project.write(name, as_text(mutated(seed, chance)))
        statuses.add(survives(project, chance, name))
    assert {1, 2} <= statuses


def test_in_an_imported_index():
    chance, refused, rounds = random.Random(0), 0, 500 * EFFORT
    index = made_up_index("registry.example/a", ["linux/arm/v7", "windows/amd64:10.0.20348.1"])
    verbose = [{"Ref": "registry.example/a", "Descriptor": one} for one in index["manifests"]]
    for _ in range(rounds):
        try:
            record_from_json(TextFile("i.json", as_text(mutated([chance.choice([index, verbose])], chance))))
        except InputError as error:
            assert error.span.path == "i.json"
            refused += 1
    assert 0 < refused < rounds
