"""The remote parts of a kustomization come from local copies and from the store."""

import json
import re
import subprocess

import pytest

from podfit.model.source import chart_at, source_at
from podfit.render.kustomize.urls import remote_part
from registry.servers import serve
from render.rendering import DEPLOYMENT, POD_TEMPLATE, Rendered, manifest, place, pod_spec, write_base
from sources.git_server import git_server

pytestmark = pytest.mark.usefixtures("kustomize")

URL = "https://git.example/team/apps"
APPS = source_at("git", URL, "revision", "v1")
BASE = {"base/kustomization.yaml": "resources: [app.yaml]", "base/app.yaml": DEPLOYMENT}
PATCH = DEPLOYMENT.replace("app:1", "app:2")
CHART = {
    "Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
    "values.yaml": "image: {repository: registry.example/web, tag: v1}",
    "values-prod.yaml": "image: {tag: prod}",
    "templates/pod.yaml": POD_TEMPLATE,
}


def file_at(name):
    return source_at("file", f"https://files.example/{name}")


def wanted(project):
    return [skip.source for skip in Rendered(project).skips if skip.source]


def images(project):
    rendered = Rendered(project)
    assert rendered.skips == []
    return sorted(text.removeprefix("registry.example/") for text in rendered.texts)


@pytest.mark.parametrize(
    ("written", "url", "revision", "path"),
    [
        (f"{URL}//a/b?ref=v1&timeout=90", URL, "v1", "a/b"),
        (f"{URL}/a/b/?version=v1", URL, "v1", "a/b"),
        (f"{URL}?version=v1&ref=fix%2Fa", URL, "fix/a", ""),
        (f"{URL}/more.git/a", f"{URL}/more.git", "", "a"),
        (f"{URL}/more//a", f"{URL}/more", "", "a"),
        (f"git::{URL}.git//a", f"{URL}.git", "", "a"),
        ("https://me:secret@git.example/team/apps/a", URL, "", "a"),
        ("https://git.example/org/team/_git/apps/a", "https://git.example/org/team/_git/apps", "", "a"),
        ("github.com/team/apps/a?ref=v1", "https://github.com/team/apps", "v1", "a"),
        ("github.com:team/apps", "https://github.com/team/apps", "", ""),
        ("https://token@github.com/team/apps/a", "https://github.com/team/apps", "", "a"),
        ("ssh://git@github.com:team/apps/a", "git@github.com:team/apps", "", "a"),
        ("git@git.example:team/apps.git/a", "git@git.example:team/apps.git", "", "a"),
        ("ssh://git@git.example:2222/team/apps/a", "ssh://git@git.example:2222/team/apps", "", "a"),
    ],
)
def test_the_forms_of_a_repository(written, url, revision, path):
    part = remote_part(written, "either")
    assert (part.source, part.path) == (source_at("git", url, "revision", revision), path)


@pytest.mark.parametrize(
    "url",
    [
        f"{URL}/releases/download/v1/install.yaml",
        f"{URL}/releases/latest/download/install",
        f"{URL}/-/raw/main/install?ref_type=heads",
        "https://git.example/api/v4/projects/1/repository/files/a.yaml/raw?ref=main",
        "https://files.example/team/site.git/main/a.yml",
        "https://files.example/install",
    ],
)
def test_the_forms_of_a_file(url):
    assert remote_part(url, "either").source == source_at("file", url)


def test_a_build_equals_that_of_kustomize_from_a_git_server(project, kustomize, tmp_path):
    with git_server(tmp_path / "git") as server, serve(lambda request: (200, {}, PATCH.encode())) as files:
        apps, parts = server.repository("team/apps"), server.repository("team/parts.git")
        patch_url = f"http://{files.host}/patch.yaml"
        selector = "- {op: add, path: /spec/template/spec/nodeSelector, value: {team: data}}"
        component = {
            "apiVersion": "kustomize.config.k8s.io/v1alpha1",
            "kind": "Component",
            "patches": [{"target": {"kind": "Deployment"}, "patch": selector}],
        }
        overlay = f"{{namePrefix: a-, resources: [../base], components: ['{parts.url}/pin']}}"
        served = {
            source_at("git", apps.url, "revision", "v1"): {**BASE, "prod/kustomization.yaml": overlay},
            source_at("git", parts.url, "revision"): {"pin/kustomization.yaml": json.dumps(component)},
            source_at("file", patch_url): {"patch.yaml": PATCH},
        }
        for repository, content in zip((apps, parts), served.values(), strict=False):
            repository.commit(content, tag="v1")
        top = f"resources: ['{apps.url}//prod?ref=v1']\npatches: [{{path: '{patch_url}'}}]\nnamespace: shop"
        project.write("top/kustomization.yaml", top)
        command = [kustomize, "build", "top"]
        real = subprocess.check_output(command, cwd=project.root, text=True)
        requests = len(server.requests) + len(files.requests)
        for count in (2, 1):
            missing = wanted(project)
            assert len(missing) == count
            for source in missing:
                project.lock_source(source, served[source])
        (pod,) = Rendered(project).pods
        assert len(server.requests) + len(files.requests) == requests
    project.write("top/kustomization.yaml", "resources: [real.yaml]")
    project.write("top/real.yaml", real)
    assert pod.node.plain()["spec"] == Rendered(project).pods[0].node.plain()["spec"]
    assert (pod.name, pod.namespace, "name: a-app" in real) == ("a-app", "shop", True)
    assert re.fullmatch(r"@sources/apps-.*/base/app.yaml", pod.path)
    assert re.fullmatch(
        r"@sources/patch.*/patch.yaml:10", place(pod_spec(pod)["containers"].items[0]["image"])
    )
    assert place(pod.trail[-1]) == "top/kustomization.yaml:1"


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("patches: [{path: URL}]", PATCH),
        ("patchesStrategicMerge: [URL]", PATCH),
        (
            "transformers: [URL]",
            "{apiVersion: builtin, kind: ImageTagTransformer, metadata: {name: t}, "
            "imageTag: {name: registry.example/app, newTag: '2'}}",
        ),
    ],
)
def test_a_file_at_a_url_changes_a_base(project, field, text):
    write_base(project)
    project.write(
        "top/kustomization.yaml", "resources: [../base]\n" + field.replace("URL", f"'{file_at('a')}'")
    )
    assert wanted(project) == [file_at("a")]
    project.lock_source(file_at("a"), {"a": text})
    assert images(project) == ["app:2"]


def test_a_generator_reads_a_url(project):
    project.write("kustomization.yaml", f"configMapGenerator: [{{name: a, files: ['{file_at('a.ini')}']}}]")
    project.lock_source(file_at("a.ini"), {"a.ini": "on"})
    assert [item.node["data"].plain() for item in Rendered(project).resources] == [{"a.ini": "on"}]


def test_local_copies_are_judged_only_through_their_user(project):
    project.write("podfit.yaml", f"sources: {{'{URL}': vendor/apps, 'https://files.example': vendor/files}}")
    write_base(project, "vendor/apps/base")
    project.write("vendor/files/v1/other.yaml", DEPLOYMENT.replace("app\n", "other\n"))
    resources = f"resources: ['{URL}//base?ref=v1', '{file_at('v1/other.yaml')}']"
    project.write(
        "top/kustomization.yaml", resources + "\nimages: [{name: registry.example/app, newTag: '3'}]"
    )
    assert images(project) == ["app:3", "app:3"]
    assert len(project.pods()) == 2


def test_a_url_of_this_repository_names_the_project(project):
    project.write("podfit.yaml", f"sources: {{'{URL}': .}}")
    write_base(project)
    project.write("top/kustomization.yaml", "resources: ['git@git.example:team/apps.git//base?ref=main']")
    assert [pod.path for pod in Rendered(project).pods] == ["base/app.yaml"]


@pytest.mark.parametrize("is_copy", [False, True])
def test_a_remote_base_cannot_leave_its_repository(project, is_copy):
    project.write("private/app.txt", DEPLOYMENT)
    project.write("top/kustomization.yaml", f"resources: ['{URL}//base?ref=v1']")
    text = "resources: [../../../private/app.txt]"
    if is_copy:
        project.write("podfit.yaml", f"{{sources: {{'{URL}': vendor/apps}}, exclude: [vendor]}}")
        project.write("vendor/apps/base/kustomization.yaml", text)
    else:
        project.lock_source(APPS, {"base/kustomization.yaml": text})
    assert "leads out of the remote repository" in Rendered(project).reason


@pytest.mark.parametrize(
    ("url", "cause", "words"),
    [
        (f"{URL}//gone?ref=v1", "invalid", "has no folder gone"),
        (f"{URL}?ref=v1", "invalid", "has no kustomization.yaml"),
        (f"{URL}//../a?ref=v1", "invalid", "leads out of"),
        (f"{URL}//base?ref=${{TAG}}", "variable", "has a variable"),
        ("file:///srv/apps//base", "outside-project", "cannot fetch"),
    ],
)
def test_a_url_that_update_cannot_help_with_is_counted_and_the_rest_is_built(project, url, cause, words):
    write_base(project)
    project.lock_source(APPS, BASE)
    project.write("top/kustomization.yaml", f"resources: [../base, '{url}']")
    rendered = Rendered(project)
    (skip,) = rendered.skips
    assert (len(rendered.pods), skip.cause, skip.source, words in skip.reason) == (1, cause, None, True)


def test_a_fetched_kustomization_fetches_and_runs_nothing(project):
    marker = project.root / "ran"
    function = {"config.kubernetes.io/function": "exec: {path: ./run.sh}"}
    plugin = {"apiVersion": "a.example/v1", "kind": "Run", "metadata": {"name": "a", "annotations": function}}
    with serve(lambda request: (200, {}, b"")) as server:
        url = f"http://{server.host}/a.yaml"
        files = {
            **BASE,
            "base/kustomization.yaml": f"{{resources: [app.yaml, '{url}'], generators: [run.yaml]}}",
            "base/run.yaml": json.dumps(plugin),
            "base/run.sh": f"#!/bin/sh\ntouch {marker}\n",
        }
        project.lock_source(APPS, files)
        project.write("kustomization.yaml", f"resources: ['{URL}//base?ref=v1']")
        rendered = Rendered(project)
    assert [skip.cause for skip in rendered.skips] == ["remote-source", "plugin"]
    assert (len(rendered.pods), len(server.requests), marker.exists()) == (1, 0, False)


def test_a_build_that_fails_still_names_its_missing_sources(project):
    write_base(project)
    resources = f"resources: [../base, ../base/app.yaml, '{URL}?ref=v1', '{file_at('a.yaml')}']"
    project.write("top/kustomization.yaml", resources)
    assert wanted(project) == [APPS, file_at("a.yaml")]


def test_a_remote_base_that_is_built_alone_keeps_the_line_of_its_url(project):
    project.lock_source(APPS, BASE)
    project.write("top/kustomization.yaml", f"resources:\n- gone.yaml\n- '{URL}//base?ref=v1'")
    (pod,) = Rendered(project).pods
    assert "top/kustomization.yaml:3" in map(place, pod.trail)


def test_a_url_names_a_release_only_while_it_is_missing(project):
    project.write("kustomization.yaml", f"resources: ['{file_at('install.yaml')}']")
    assert len(Rendered(project).plan.remotes) == 1
    project.lock_source(file_at("install.yaml"), {"install.yaml": DEPLOYMENT})
    assert (Rendered(project).plan.remotes, images(project)) == ([], ["app:1"])


@pytest.mark.usefixtures("helm")
@pytest.mark.parametrize("repository", ["https://charts.example", "oci://registry.example/charts/"])
@pytest.mark.parametrize("values", ["charts/web-1.0.0/web/values-prod.yaml", str(file_at("prod.yaml"))])
def test_a_chart_and_its_values_are_asked_for_at_once(project, repository, values):
    entry = {"name": "web", "repo": repository, "version": "1.0.0", "valuesFile": values}
    project.write("kustomization.yaml", json.dumps({"helmCharts": [entry]}))
    web = chart_at(repository, "web", "1.0.0")
    assert wanted(project) == ([web, file_at("prod.yaml")] if "://" in values else [web])
    project.lock_source(web, CHART)
    project.lock_source(file_at("prod.yaml"), {"prod.yaml": CHART["values-prod.yaml"]})
    assert images(project) == ["web:prod"]
    for name, text in CHART.items():
        project.write(f"charts/web-1.0.0/web/{name}", text.replace("example/web", "example/pulled"))
    assert images(project) == ["pulled:prod"]


@pytest.mark.parametrize("has_file", [False, True])
def test_what_a_source_deploys_gets_its_path_and_cluster_from_the_users_file(project, has_file):
    def flux(name, repository, path):
        reference = f"sourceRef: {{kind: GitRepository, name: {name}}}"
        return (
            manifest(
                "source.toolkit.fluxcd.io/v1", "GitRepository", f"url: {repository}\nref: {{tag: v1}}", name
            )
            + "---\n"
            + manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", f"path: {path}\n{reference}", name)
        )

    clusters = {"other": {"paths": ["**/base/**", "**/apps/**"], "pools": {"a": "linux/arm64"}}}
    project.write("podfit.yaml", json.dumps({"clusters": clusters, "sources": {f"{URL}-own": "."}}))
    project.write("sync.yaml", flux("outer", f"{URL}-outer", "./apps"))
    project.lock_source(
        source_at("git", f"{URL}-outer", "tag", "v1"), {"apps/a.yaml": flux("in", URL, "./base")}
    )
    inner = {"base/kustomization.yaml": f"resources: ['{file_at('a.yaml')}']"} if has_file else BASE.copy()
    if not has_file:
        del inner["base/kustomization.yaml"]
    project.lock_source(source_at("git", URL, "tag", "v1"), inner)
    project.lock_source(file_at("a.yaml"), {"a.yaml": DEPLOYMENT})
    plan = Rendered(project).plan
    files = [unit for units in plan.applied_files.values() for unit in units]
    assert {unit.path for unit in plan.units} <= {"sync.yaml"}
    assert {unit.cluster for unit in (*plan.units, *files)} == {""}
    assert len(project.pods()) == 1
