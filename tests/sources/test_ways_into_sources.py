"""However a source is reached, its findings stand on the user's last line on the way there."""

import json

import pytest

from podfit.engine import checker, parallel
from podfit.engine.checker import Checker
from podfit.model.source import source_at
from sources.releases import CHART, POOLS, REPOSITORY, WEB, missing_selector, output, release
from support import require

URL = "https://git.example/ops"
OPS = source_at("git", URL, "revision", "v1")
POD = """\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - {name: main, image: "registry.example/old:1"}
"""
RUN = f"""\
apiVersion: tekton.dev/v1
kind: TaskRun
metadata: {{name: nightly}}
spec:
  taskRef:
    resolver: git
    params:
      - {{name: url, value: "{URL}"}}
      - {{name: revision, value: v1}}
      - {{name: pathInRepo, value: task.yaml}}
"""
TASK = """\
apiVersion: tekton.dev/v1
kind: Task
metadata: {name: build}
spec:
  steps: [{name: compile, image: "registry.example/old:1", command: [make]}]
"""
PATH_LINE = 9


def application(name, path, annotations="{}"):
    return f"""\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: {name}, annotations: {annotations}}}
spec:
  destination: {{name: in-cluster, namespace: {name}}}
  source:
    repoURL: {URL}
    targetRevision: v1
    path: {path}
"""


@pytest.fixture(params=["store", "copy"])
def provide(request, project):
    project.write("podfit.yaml", f"{POOLS}sources: {{'https://git.example/own': .}}\n")
    project.images({f"registry.example/{name}:1": ["linux/amd64"] for name in ("old", "own")})

    def provide(files):
        if request.param == "store":
            project.lock_source(OPS, files, version="")
            return
        project.write("podfit.yaml", f"{POOLS}sources: {{'https://git.example/own': ., '{URL}': ../ops}}\n")
        for name, text in files.items():
            project.write(f"../ops/{name}", text)

    return provide


def assert_found(project, *expected):
    """A whole run and the named files agree, and nothing else points into a source."""
    assert project.findings() == list(expected)
    paths = dict.fromkeys(finding.split()[2].partition(":")[0] for finding in expected)
    assert [finding for path in paths for finding in project.findings(path)] == list(expected)
    text = output(project, "explain", "--format=json")
    data = json.loads(text)
    places = (
        *data["pods"],
        *data["apps"],
        *data["notChecked"],
        *(gap for app in data["apps"] for gap in app["gaps"]),
    )
    assert {place["path"] for place in places} <= set(project.checker().project.files.paths)
    assert "@sources" not in text


def test_plain_files_belong_to_each_app_that_deploys_them(project, provide):
    provide({"web/pod.yaml": POD, "web/settings.json": "{}"})
    for name in "ab":
        project.write(f"{name}.yaml", application(name, "web"))
    project.write("c.yaml", application("c", "web", "{podfit/ignore: missing-node-selector}"))
    assert_found(project, missing_selector("a.yaml", PATH_LINE), missing_selector("b.yaml", PATH_LINE))
    assert project.check().summary.files == 3


def test_a_file_that_does_not_parse_is_a_warning_and_a_gap(project, provide):
    provide({"web/pod.yaml": f"{POD}  - [\n"})
    project.write("a.yaml", application("a", "web"))
    assert_found(project, f"warning invalid-yaml a.yaml:{PATH_LINE}")
    assert [gap.cause for app in project.check().summary.apps for gap in app.gaps] == ["unparsable"]


def test_a_deployer_in_a_source_passes_its_findings_up(project, provide):
    require("helm")
    provide(
        {
            "apps/release.yaml": f"{REPOSITORY}---\n{release('inner')}",
            "apps/app.yaml": application("deep", "web"),
            "web/pod.yaml": POD,
        }
    )
    project.write("a.yaml", application("a", "apps"))
    assert_found(project, missing_selector("a.yaml", PATH_LINE))
    project.lock_source(WEB, CHART)
    assert_found(project, *[missing_selector("a.yaml", PATH_LINE)] * 2)
    project.write("a.yaml", application("a", "apps", "{podfit/ignore: missing-node-selector}"))
    assert project.findings() == []


def test_a_remote_base_is_reported_on_its_entry_or_on_the_patch(project, provide):
    require("kustomize")
    provide({"web/pod.yaml": POD, "web/kustomization.yaml": "resources: [pod.yaml]\n"})
    resources = f"resources:\n  - ../settings\n  - {URL}//web?ref=v1\n"
    project.write("settings/kustomization.yaml", "configMapGenerator: [{name: settings}]\n")
    project.write("a/kustomization.yaml", resources)
    project.write(
        "b/kustomization.yaml",
        f"{resources}images: [{{name: registry.example/old, newName: registry.example/own}}]\n",
    )
    assert_found(
        project, missing_selector("a/kustomization.yaml", 3), missing_selector("b/kustomization.yaml", 4)
    )


def test_a_remote_patch_of_the_users_object_is_reported_on_that_object(project, provide):
    require("kustomize")
    patch = POD.partition("  containers")[0] + "  nodeSelector: {kubernetes.io/arch: aarch64}\n"
    component = (
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: patch.yaml}]\n"
    )
    provide({"arm/patch.yaml": patch, "arm/kustomization.yaml": component})
    project.write("a/pod.yaml", POD)
    project.write("a/kustomization.yaml", f"resources: [pod.yaml]\ncomponents: ['{URL}//arm?ref=v1']\n")
    assert_found(project, "error node-label a/pod.yaml:3")


def test_a_baseline_keeps_the_entries_of_a_source_that_is_not_fetched(project):
    project.write("podfit.yaml", POOLS)
    project.images({"registry.example/old:1": ["linux/amd64"]})
    project.write("run.yaml", RUN)
    locked = project.lock_source(OPS, {"task.yaml": TASK})
    output(project, "check", "--write-baseline=known.json")
    project.checker().project.files.sources.store.location(locked.content).unlink()
    output(project, "check", "--write-baseline=known.json")
    assert "missing-node-selector" in project.read("known.json")


def test_a_local_copy_of_a_folder_serves_the_files_in_it(project):
    project.write("podfit.yaml", "sources: {'https://files.example/ci': vendor}\n")
    project.write("vendor/task.yaml", TASK)
    files = project.checker().project.files
    folder = files.sources.folder(source_at("file", "https://files.example/ci/task.yaml"))
    assert files.text(f"{folder}/task.yaml") == TASK


def test_a_dependency_is_reported_on_its_entry_or_on_the_value(project):
    require("helm")
    project.write("podfit.yaml", POOLS)
    project.images({f"registry.example/{name}:1": ["linux/amd64"] for name in ("old", "own")})
    project.lock_source(WEB, CHART)
    dependency = "dependencies:\n  - {name: web, version: 1.x, repository: 'https://charts.example'}\n"
    for name in "ab":
        project.write(f"{name}/Chart.yaml", f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n{dependency}")
    project.write("b/values.yaml", "web:\n  image: {repository: registry.example/own}\n")
    assert_found(project, missing_selector("a/Chart.yaml", 5), missing_selector("b/values.yaml", 2))


def test_a_resolver_is_reported_on_the_run(project, provide):
    provide({"task.yaml": TASK})
    project.write("run.yaml", RUN)
    (finding,) = project.findings()
    assert finding.startswith("error missing-node-selector run.yaml:")
    assert_found(project, finding)
    assert project.findings("podfit.sources.json") == [finding]


def test_a_resolver_that_is_not_fetched_is_a_warning(project):
    project.write("run.yaml", RUN)
    assert project.findings() == []
    assert "error[not-judged]" in output(project, "check", "--require=apps")
    locked = project.lock_source(OPS, {"task.yaml": TASK})
    project.checker().project.files.sources.store.location(locked.content).unlink()
    assert [(finding.rule, finding.help) for finding in project.check().findings] == [
        ("not-judged", "run `podfit fetch`")
    ]
    assert project.run("check", "--locked").returncode == 1


@pytest.mark.parametrize("start_method", [parallel.START_METHOD, "spawn"])
def test_workers_read_sources(project, provide, monkeypatch, start_method):
    provide({f"web/{number}.yaml": POD.replace("web", f"web-{number}") for number in range(3)})
    project.write("a.yaml", application("a", "web"))
    alone = project.check()
    for module, name, value in (
        (checker, "UNITS_A_WORKER", 1),
        (checker, "cores", lambda: 2),
        (parallel, "START_METHOD", start_method),
    ):
        monkeypatch.setattr(module, name, value)
    work, by_worker = parallel._Job.work, []
    # The first process takes nothing, and a unit that no worker has judged would be noticed.
    monkeypatch.setattr(
        parallel._Job,
        "work",
        lambda job, first: work(job, first) if parallel.multiprocessing.parent_process() else {},
    )
    in_workers = parallel.check_in_workers
    monkeypatch.setattr(
        parallel,
        "check_in_workers",
        lambda *arguments: by_worker.append(in_workers(*arguments)) or by_worker[0],
    )
    assert Checker(project.checker().project, parallel=True).check() == alone
    assert (len(alone.findings), len(by_worker[0])) == (3, 4)
