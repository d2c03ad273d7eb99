"""A file's findings are the same named alone, in a whole run, in the editor, cached, and on several cores."""

import json
import random
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from podfit.engine import parallel, run
from podfit.engine.checker import Checker
from podfit.files.cache import Cache
from podfit.lsp.documents import OpenDocument
from podfit.lsp.projects import OpenDocuments, Projects
from podfit.project.selection import ProjectFinder
from podfit.verdicts.model import Options
from support import REPOSITORY, made_up_digest, require

CASES = [
    case
    for name in ("incidents", "projects", "workloads")
    for case in tomllib.loads((REPOSITORY / f"tests/cases/{name}.toml").read_text(encoding="utf-8"))["case"]
]
POOLS = "pools: {x86: linux/amd64, arm: linux/arm64, win: 'windows/amd64:ltsc2019'}\n"
CONFIGS = [
    "",
    POOLS,
    POOLS + "argo: {version: v3.5.5}\ntekton: {version: v0.30.0}\n",
    POOLS + "provider: gke\n",
]
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: a, image: %s}]}\n"


def random_project(project, seed):
    """Cases thrown together, so that their names clash and their references cross."""
    rng = random.Random(seed)
    project.write("podfit.yaml", CONFIGS[seed % len(CONFIGS)])
    with_files = [case for case in CASES if "files" in case]
    for number, case in enumerate([*rng.sample(CASES, 25), *rng.sample(with_files, 6)]):
        folder = f"{rng.choice(['a', 'b', 'a/c'])}/{number}"
        for name, text in {**case.get("files", {}), "app.yaml": case.get("yaml", "")}.items():
            text = re.sub(r"<digest (\S+) (\S+)>", lambda match: made_up_digest(*match.groups()), text)
            project.write(f"{folder}/{name}", text.encode())
        project.images(case.get("images", {}))


def check(root, path=".", cache=None, targets=(), options=None, **more):
    selector = ProjectFinder(root)
    selector.add_paths([path])
    [selection] = selector.selections
    selection.config = selection.config.with_targets(targets)
    return run.check_selection(selection, Cache(cache), options or Options(), **more)


@pytest.fixture
def runs(monkeypatch):
    """Grows by one whenever a check is really made."""
    made, tally = [], Checker.tally
    monkeypatch.setattr(Checker, "tally", lambda *arguments: made.append(1) or tally(*arguments))
    return made


@pytest.fixture
def cached(project, tmp_path):
    project.write("podfit.yaml", POOLS)
    for number in range(run.CACHE_FROM_UNITS):
        project.write(f"{number}.yaml", POD % "registry.example/web")
    return lambda **options: check(project.root, cache=tmp_path / "cache", **options)


@pytest.mark.parametrize("seed", range(4))
def test_alone_whole_in_the_editor_and_cached(project, tmp_path, runs, seed):
    require("helm"), require("kustomize")
    random_project(project, seed)
    whole, cache = check(project.root), tmp_path / "cache"
    assert len(whole.findings) > 3

    runs.clear()
    assert check(project.root, cache=cache) == whole
    assert check(project.root, cache=cache) == whole
    assert len(runs) == 1

    editor = Projects(Cache(None))
    for location in sorted(project.root.glob("*/**/*.yaml")):
        path = location.relative_to(project.root).as_posix()
        document = OpenDocument(path, location, 1, project.read(path))
        in_editor, _ = editor.find(OpenDocuments((document,), (project.root,)), document)
        expected = [one for one in whole.findings if one.span.path == path]
        for report in (check(project.root, path, cache), in_editor.report(path)):
            assert [one for one in report.findings if one.span.path == path] == expected, path


@pytest.mark.parametrize("start_method", [parallel.START_METHOD, "spawn"])
def test_workers_change_nothing(project, monkeypatch, runs, start_method):
    random_project(project, 2)
    alone = check(project.root)
    monkeypatch.setattr(run, "UNITS_A_WORKER", 1)
    monkeypatch.setattr(run, "_cores", lambda: 2)
    monkeypatch.setattr(parallel, "START_METHOD", start_method)
    runs.clear()
    assert check(project.root, parallel=True) == alone
    assert runs == [], "the workers did not start"


CHANGES = {
    "a manifest, to the same size": lambda project: project.write("0.yaml", POD % "registry.example/WEB"),
    "a new file": lambda project: project.write("new.yaml", POD % "nginx"),
    "a deleted file": lambda project: (project.root / "0.yaml").unlink(),
    "the config": lambda project: project.write("podfit.yaml", ""),
    "the snapshot": lambda project: project.images({"registry.example/web": ["linux/amd64"]}),
    ".gitignore": lambda project: project.write(".gitignore", "1*.yaml"),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_the_cache_sees_a_change(project, cached, change):
    before = cached()
    change(project)
    assert cached() == check(project.root) != before


@pytest.mark.parametrize("question", [{"targets": ["linux/amd64"]}, {"options": Options(locked=True)}])
def test_the_cache_sees_another_question(project, cached, question):
    before = cached()
    assert cached(**question) == check(project.root, **question) != before


def test_a_file_that_was_looked_for_in_vain_does_not_stop_the_cache(project, cached, runs):
    project.write("chart/Chart.yaml", "{apiVersion: v1, name: shop, version: 1.0.0}")
    assert cached() == cached()
    assert len(runs) == 1


def test_the_cache_sees_a_charts_helper_and_a_missing_helm(project, cached, monkeypatch):
    require("helm")
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
    project.write("chart/templates/pod.yaml", POD % '{{ include "image" . }}')
    reports = []
    for image in ("registry.example/web", "nginx"):
        project.write("chart/templates/_helpers.tpl", '{{ define "image" }}' + image + "{{ end }}")
        reports.append(cached())
    monkeypatch.setenv("PATH", "")
    assert [(one.count("error"), one.summary.skipped_renders) for one in (*reports, cached())] == [
        (0, 0),
        (1, 0),
        (0, 1),
    ]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"warning", b"error"),
        lambda _: b"\x80\x04cos\nsystem\n",
    ],
)
def test_a_damaged_cache_is_a_miss(cached, tmp_path, damage):
    before = cached()
    [entry] = (tmp_path / "cache").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cached() == before


def test_concurrent_runs_and_a_cache_that_cannot_be_written(project, cached):
    def findings(env):
        return json.loads(project.run("check", "--format", "json", env=env).stdout)["findings"]

    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(findings, [{}, {}, {}, {"PODFIT_CACHE_DIR": str(Path(__file__, "x"))}]))
    assert reports == [findings({})] * 4
    assert len(reports[0]) == run.CACHE_FROM_UNITS


KILLED_MIDWAY = """
import os
from podfit.__main__ import main
from podfit.engine import parallel, run

run.UNITS_A_WORKER, run._cores, parent = 1, lambda: 2, os.getpid()
parallel._Job.work = lambda job, first: os._exit(9) if os.getpid() == parent else {}
main()
"""


def test_workers_do_not_outlive_a_killed_parent(project, cached):
    # The pipes close, and so this returns, only when the last process that holds them has ended.
    command = [sys.executable, "-c", KILLED_MIDWAY, "check"]
    ended = subprocess.run(command, cwd=project.root, capture_output=True, timeout=60, check=False)
    assert ended.returncode == 9
