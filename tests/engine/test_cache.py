"""The cache notices every change that matters to a unit, and no other."""

import json
import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from engine.projects import POD, POOLS, check, select
from podfit.engine.checker import Checker
from podfit.files.cache import Cache, content_key
from podfit.lsp.documents import OpenDocument
from podfit.lsp.projects import OpenDocuments, Projects
from podfit.render import programs
from podfit.render.process import Runner
from podfit.verdicts.model import Options
from support import require

PODS = 5
CHART = "{apiVersion: v2, name: shop, version: 1.0.0}"
TASK = (
    "apiVersion: tekton.dev/v1\nkind: Task\nmetadata: {name: build}\nspec: {steps: [{name: a, image: %s}]}\n"
)
RUN = "apiVersion: tekton.dev/v1\nkind: TaskRun\nmetadata: {name: run}\nspec: {taskRef: {name: build}}\n"


@pytest.fixture
def cached(project, tmp_path):
    project.write("podfit.yaml", POOLS)
    for number in range(PODS):
        project.write(f"{number}.yaml", POD % "registry.example/web")
    return lambda **options: check(project.root, cache=tmp_path / "cache", **options)


@pytest.fixture
def renders(monkeypatch):
    """Gains an entry whenever helm really renders."""
    require("helm")
    programs.describe_installed("helm")
    started, run = [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda *arguments: started.append(1) or run(*arguments))
    return started


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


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


def test_only_the_units_that_asked_about_a_change_are_judged_again(project, cached, judged):
    def judged_after(path, text):
        project.write(path, text) if text else (project.root / path).unlink()
        expected = check(project.root)
        judged.clear()
        assert cached() == expected
        return sorted(judged)

    project.write("ci/run.yaml", RUN)
    cached()
    assert judged_after("0.yaml", POD % "nginx") == ["0.yaml"]
    assert judged_after("new.yaml", POD % "nginx") == ["new.yaml"]
    assert judged_after("README.md", "# Shop") == []
    # The run had looked for this Task in vain.
    assert judged_after("task.yaml", TASK % "nginx") == ["ci/run.yaml", "task.yaml"]
    assert judged_after("task.yaml", TASK % "redis") == ["ci/run.yaml", "task.yaml"]
    assert judged_after("other.yaml", TASK.replace("build", "lint") % "redis") == ["other.yaml"]
    assert judged_after("task.yaml", None) == ["ci/run.yaml"]


def test_the_editor_and_the_command_line_share_results(project, cached, judged, tmp_path):
    def in_editor(path, text):
        document = OpenDocument(path, project.root / path, 1, text)
        opened = OpenDocuments((document,), (project.root,))
        return Projects(Cache(tmp_path / "cache")).find(opened, document)[0].report(path)

    first = in_editor("0.yaml", project.read("0.yaml"))
    assert (cached(path="0.yaml"), judged) == (first, ["0.yaml"])
    second = cached(path="1.yaml")
    assert (in_editor("1.yaml", project.read("1.yaml")), judged) == (second, ["0.yaml", "1.yaml"])

    assert "unsaved" in in_editor("2.yaml", POD % "registry.example/unsaved").findings[0].image
    assert not any(b"unsaved" in entry.read_bytes() for entry in entries(tmp_path / "cache"))


def test_the_cache_sees_a_charts_helper_and_a_missing_helm(project, cached, monkeypatch):
    require("helm")
    project.write("chart/Chart.yaml", CHART)
    project.write("chart/templates/pod.yaml", POD % '{{ include "image" . }}')
    reports = []
    for image in ("registry.example/web", "nginx"):
        project.write("chart/templates/_helpers.tpl", '{{ define "image" }}' + image + "{{ end }}")
        reports.append(cached())
    monkeypatch.setenv("PATH", "")
    reports.append(cached())
    counts = [(report.count("error"), report.summary.skipped_renders) for report in reports]
    assert counts == [(0, 0), (1, 0), (0, 1)]


def test_the_cache_sees_a_new_template_that_git_ignores(project, cached):
    require("helm")
    project.write(".gitignore", "local-*")
    project.write("chart/Chart.yaml", CHART)
    project.write("chart/templates/pod.yaml", POD % "registry.example/web")
    in_editor = Checker(select(project.root).project)
    assert cached().count("error") == in_editor.check().count("error") == 0
    project.write("chart/templates/local-pod.yaml", POD % "nginx")
    in_editor.project.files.refresh()
    assert cached().count("error") == in_editor.check().count("error") == 1


def test_a_render_that_fails_for_its_content_is_made_once(project, cached, renders, judged):
    project.write("chart/Chart.yaml", CHART)
    project.write("chart/templates/pod.yaml", '{{ required "set a licence" .Values.licence }}')
    assert cached() == cached()
    assert judged.count("chart/Chart.yaml") == 1
    # Another question judges the chart again, but does not render it again.
    assert cached(targets=["linux/amd64"]).summary.skipped_renders == 1
    assert len(renders) == 1


def test_a_render_that_timed_out_is_tried_again(project, cached, renders, monkeypatch):
    project.write("chart/Chart.yaml", CHART)
    project.write("chart/templates/pod.yaml", POD % "nginx")
    with monkeypatch.context() as slow_machine:
        slow_machine.setattr(programs, "TIMEOUT_SECONDS", 0)
        assert cached().summary.skipped_renders == 1
    assert (cached().count("error"), len(renders)) == (1, 2)


def test_a_render_that_the_system_made_fail_is_tried_again(project, cached, monkeypatch):
    require("helm")
    project.write("chart/Chart.yaml", CHART)
    project.write("chart/templates/pod.yaml", POD % "nginx")
    run, complaint = Runner.run, (1, "open chart/Chart.yaml: too many open files in system")
    with monkeypatch.context() as busy_machine:
        busy_machine.setattr(Runner, "run", lambda *call: complaint if "template" in call[1] else run(*call))
        assert cached().summary.skipped_renders == 1
    assert cached().count("error") == 1


@pytest.mark.parametrize(
    "template",
    [f"# {'.' * 200_000}\n{POD % 'nginx'}", '# {{ repeat 200000 "." }}\n' + POD % "nginx"],
    ids=["the chart's copy", "helm's output"],
)
def test_no_room_for_a_temporary_file_is_an_error_and_is_not_remembered(project, cached, template):
    require("helm")
    project.write("chart/Chart.yaml", CHART)
    project.write("chart/templates/pod.yaml", template)
    cramped = subprocess.run(
        [sys.executable, "-B", "-m", "podfit", "check"],
        cwd=project.root,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        check=False,
    )
    assert (cramped.returncode, cramped.stdout) == (2, "")
    assert "cannot write the temporary files for `helm template`" in cramped.stderr
    assert project.run("check").returncode == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"warning", b"error  "),
        lambda _: b"\x80\x04cos\nsystem\n",
    ],
)
def test_a_damaged_cache_is_a_miss(cached, tmp_path, judged, damage):
    before = cached()
    for entry in entries(tmp_path / "cache"):
        entry.write_bytes(damage(entry.read_bytes()))
    judged.clear()
    assert (cached(), len(judged)) == (before, PODS)


def test_a_name_that_is_not_unicode_gives_the_same_answer(project, cached):
    project.write(os.fsdecode(b"caf\xe9.yaml"), POD % "nginx")
    assert cached() == cached() == check(project.root)
    assert cached().count("error") == 1


def test_concurrent_runs_and_a_cache_that_cannot_be_written(project, cached):
    def findings(env):
        return json.loads(project.run("check", "--format", "json", env=env).stdout)["findings"]

    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(findings, [{}, {}, {}, {"PODFIT_CACHE_DIR": str(Path(__file__, "x"))}]))
    assert reports == [findings({})] * 4
    assert len(reports[0]) == PODS


def test_the_cache_keeps_to_its_size_and_drops_what_was_used_longest_ago(tmp_path):
    cache, data = Cache(tmp_path, max_bytes=4_000_000), bytes(50_000)
    (tmp_path / "0").mkdir()
    (tmp_path / "0/notes.txt").write_text("not the cache's")
    cache.put_bytes(favourite := content_key("favourite"), data)
    for number in range(300):
        cache.put_bytes(key := content_key(str(number)), data)
        assert cache.get_bytes(favourite) == cache.get_bytes(key) == data
        # File times are coarse, so the order of use is set here.
        os.utime(tmp_path / key[0] / key, (0, (tmp_path / key[0] / key).stat().st_mtime - 1000 + number))
    assert 2_000_000 < sum(entry.stat().st_size for entry in entries(tmp_path)) <= 4_000_000
    assert (tmp_path / "0/notes.txt").exists()
