"""The git, bundles and http resolvers lead to sources."""

import json

import pytest

from explain.commands import invoke
from podfit.model.source import source_at
from support import made_up_digest

URL = "https://git.example/ci/tasks.git"
BUNDLE = "registry.example/ci/tasks"
DIGEST = made_up_digest("bundle")
MAIN = source_at("git", URL, "revision", "main")
TAGGED = source_at("bundle", BUNDLE, "tag", "1")
FILE = source_at("file", "https://files.example/ci/work.yaml")
IN_GIT = {"url": URL, "pathInRepo": "/tasks/work.yaml"}
BY_API = {"org": "ci", "repo": "tasks", "pathInRepo": "tasks/work.yaml"}
IN_BUNDLE = {"bundle": f"{BUNDLE}:1", "name": "work"}


def ref(tekton, resolver, **params):
    return {"resolver": resolver, "params": tekton.params(**params)}


def task_run(tekton, resolver, **params):
    return tekton.object("TaskRun", taskRef=ref(tekton, resolver, **params))


def task(tekton, image="registry.example/old:1", **fields):
    return json.dumps(tekton.object("Task", "work", **tekton.steps(image, **fields)), indent=1)


@pytest.mark.parametrize(
    ("resolver", "params", "source", "path"),
    [
        ("git", IN_GIT, MAIN, "tasks/work.yaml"),
        ("git", {**IN_GIT, "revision": "v1"}, source_at("git", URL, "revision", "v1"), "tasks/work.yaml"),
        ("git", {**BY_API, "serverURL": "https://git.example/api/v3/"}, MAIN, "tasks/work.yaml"),
        ("bundles", IN_BUNDLE, TAGGED, "task/work.yaml"),
        (
            "bundles",
            {"bundle": f"{BUNDLE}:1@{DIGEST}", "name": "work"},
            source_at("bundle", BUNDLE, "digest", DIGEST),
            "task/work.yaml",
        ),
        ("http", {"url": FILE.url}, FILE, "work.yaml"),
    ],
)
def test_a_task_is_asked_for_and_then_read(tekton, resolver, params, source, path):
    run = task_run(tekton, resolver, **params)
    (gap,) = tekton(run).unresolved
    assert (gap.source, gap.reason.endswith("run `podfit update`")) == (source, True)
    locked = tekton.project.lock_source(source, {path: task(tekton)})
    expansion = tekton(run)
    assert (expansion.images, expansion.unresolved) == (["registry.example/old:1"], [])
    tekton.project.checker().project.files.sources.store.location(locked.content).unlink()
    (gap,) = tekton(run).unresolved
    assert (gap.source, gap.reason.endswith("run `podfit fetch`")) == (source, True)


def test_the_old_bundle_field_names_a_source(tekton):
    run = tekton.object("TaskRun", api="tekton.dev/v1beta1", taskRef=IN_BUNDLE)
    assert [gap.source for gap in tekton(run).unresolved] == [TAGGED]


@pytest.mark.parametrize(
    ("resolver", "params", "words"),
    [
        ("git", {**IN_GIT, "revision": "$(params.revision)"}, "has a variable"),
        ("git", {**IN_GIT, "url": "{{ repo_url }}"}, "has a variable"),
        ("git", {**IN_GIT, "url": "/srv/tasks.git"}, "cannot fetch"),
        ("git", {**IN_GIT, "pathInRepo": "$(params.path)"}, "run time"),
        ("git", {**IN_GIT, "pathInRepo": "../app.yaml"}, "leaves its source"),
        ("git", {**IN_GIT, "configKey": "other"}, "no known `url` and `revision`"),
        ("git", {"url": URL}, "no `pathInRepo`"),
        ("git", BY_API, "no known git server"),
        ("bundles", {**IN_BUNDLE, "bundle": f"{BUNDLE}:$(params.tag)"}, "has a variable"),
        ("bundles", {**IN_BUNDLE, "bundle": "no image"}, "no image reference"),
        ("http", {}, "no `url`"),
        ("hub", {"name": "work"}, "tekton.resolvers"),
    ],
)
def test_no_source_is_asked_for_unless_it_is_known(tekton, resolver, params, words):
    (gap,) = tekton(task_run(tekton, resolver, **params)).unresolved
    assert (gap.source, words in gap.reason) == (None, True)


def test_the_git_resolvers_settings_fill_in_what_a_reference_leaves_out(tekton):
    data = {"default-url": URL, "default-revision": "trunk", "corp.server-url": "git.example"}
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "git-resolver-config"}}
    tekton.write("config.yaml", {**config_map, "data": data})
    plain = task_run(tekton, "git", pathInRepo="a.yaml")
    by_api = task_run(tekton, "git", **BY_API, configKey="corp", revision="main")
    sources = [gap.source for gap in tekton(plain, by_api).unresolved]
    assert sources == [source_at("git", URL, "revision", "trunk"), MAIN]
    tekton.write("other.yaml", {**config_map, "data": {"default-revision": "main"}})
    assert [gap.source for gap in tekton(plain).unresolved] == [None]


def test_a_fetched_pipeline_leads_on_with_its_parameters(tekton):
    work = ref(tekton, "bundles", bundle=f"{BUNDLE}:$(params.tag)", name="work")
    tasks = [{"name": "a", "taskRef": work}, {"name": "b", "taskRef": {"name": "own"}}]
    for team in ("ours", "theirs"):
        tekton.write(f"{team}/task.yaml", tekton.object("Task", "own", **tekton.steps(team)))
    tekton.project.lock_source(MAIN, {"ci.yaml": json.dumps(tekton.object("Pipeline", tasks=tasks))})
    pipeline = ref(tekton, "git", url=URL, pathInRepo="ci.yaml")
    run = tekton.object("PipelineRun", pipelineRef=pipeline, params=tekton.params(tag="1"))

    def gaps():
        return [(gap.span.path, gap.source) for gap in tekton(run, path="ours/run.yaml").unresolved]

    assert gaps() == [("ours/run.yaml", TAGGED)]
    step = {"name": "s", "ref": ref(tekton, "http", url=FILE.url)}
    tekton.project.lock_source(TAGGED, {"task/work.yaml": json.dumps(tekton.object("Task", steps=[step]))})
    assert gaps() == [("ours/run.yaml", FILE)]
    tekton.project.lock_source(FILE, {"work.yaml": json.dumps(tekton.object("StepAction", image="action"))})
    assert tekton(run, path="ours/run.yaml").images == ["action", "ours"]


def test_a_source_without_the_definition_is_not_asked_for_again(tekton):
    tekton.project.lock_source(MAIN, {"README.md": "Nothing"})
    (gap,) = tekton(task_run(tekton, "git", **IN_GIT)).unresolved
    assert (gap.source, 'has no Task at "tasks/work.yaml"' in gap.reason) == (None, True)


@pytest.mark.parametrize(
    ("copies", "resolver", "params", "path"),
    [
        ({URL: "."}, "git", {**IN_GIT, "revision": "{{ revision }}"}, "tasks/work.yaml"),
        ({URL: "vendor"}, "git", IN_GIT, "vendor/tasks/work.yaml"),
        ({BUNDLE: "vendor"}, "bundles", IN_BUNDLE, "vendor/any/name.yaml"),
        ({BUNDLE: "vendor"}, "bundles", {**IN_BUNDLE, "bundle": f"{BUNDLE}:$(params.tag)"}, "vendor/a.yaml"),
    ],
)
def test_a_local_copy_stands_for_a_source(tekton, copies, resolver, params, path):
    tekton.write("podfit.yaml", {"sources": copies})
    tekton.write(path, task(tekton))
    tekton.write("run.yaml", task_run(tekton, resolver, **params))
    summary = tekton.project.check("run.yaml").summary
    assert (summary.pods, list(summary.not_checked)) == (1, [])


def test_a_finding_stands_on_the_reference_and_the_fix_goes_into_the_run(tekton):
    project = tekton.project
    tekton.write("podfit.yaml", {"pools": {"x86": "linux/amd64", "arm": "linux/arm64"}})
    project.images({"registry.example/old:1": ["linux/amd64"]})
    tekton.write("run.yaml", task_run(tekton, "git", **IN_GIT))
    project.lock_source(MAIN, {"tasks/work.yaml": task(tekton)})
    (finding,) = project.check().findings
    assert (finding.rule, finding.span.path) == ("missing-node-selector", "run.yaml")
    assert tekton.line(finding.span) == "resolver: git"
    assert any(label.span.path.endswith("/tasks/work.yaml") for label in finding.related)
    invoke(project, "check", "--fix", "--unsafe-fixes")
    assert "kubernetes.io/arch: amd64" in project.read("run.yaml")
    assert project.findings() == []


def test_a_pipeline_alone_answers_for_the_task_that_it_fetches(tekton):
    project = tekton.project
    tasks = [{"name": "a", "taskRef": ref(tekton, "git", **IN_GIT)}]
    tekton.write("podfit.yaml", {"tekton": {"featureFlags": {"enable-api-fields": "beta"}}})
    tekton.write("pipeline.yaml", tekton.object("Pipeline", tasks=tasks))
    project.lock_source(MAIN, {"tasks/work.yaml": task(tekton, script="#!win\nver")})
    assert [found.partition(":")[0] for found in project.findings()] == [
        "error controller-limit pipeline.yaml"
    ]
    assert "registry.example/old:1" in invoke(project, "snapshot", "show").stdout
