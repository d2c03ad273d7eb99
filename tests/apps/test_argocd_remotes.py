"""Argo CD's remote charts, repositories and values files are followed like the project's own."""

import json

import pytest

from apps.argocd_project import URL, application, application_set
from podfit.apps.argocd.reader import deployments_of
from podfit.apps.deployment import Scope
from podfit.model.source import chart_at, source_at
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.layout import ProjectPaths
from support import require

OTHER = "https://git.example/vendor/stack.git"
HEAD = source_at("git", OTHER, "revision")
CHARTS = "https://charts.example"
WEB = chart_at(CHARTS, "web", "1.x")
WEB_SOURCE = {"repoURL": CHARTS, "chart": "web", "targetRevision": "1.x"}
OCI = "oci://registry.example/web"
VALUES = source_at("file", "https://files.example/prod.yaml")
COMMIT = "0123456789abcdef" * 2 + "01234567"


def pod(tag):
    spec = f"{{containers: [{{name: main, image: 'registry.example/web:{tag}'}}]}}"
    return f"apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec: {spec}\n"


def chart(folder=""):
    return {
        f"{folder}Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}\n",
        f"{folder}values.yaml": "tag: default\n",
        f"{folder}large.yaml": "tag: large\n",
        f"{folder}templates/pod.yaml": pod("{{ .Values.tag }}"),
    }


def app(*sources, name="shop"):
    return application(json.dumps({"sources": sources}, indent=1), name)


def deployed(project):
    """Describe each app that has pods or gaps: its name, its images' tags and its gaps' causes."""
    lines = []
    for unit in project.checker().project.units:
        if unit.app and not unit.app.defaults:
            contents = unit.load()
            containers = (item for pod in contents.resources for item in pod.node["spec"]["containers"].items)
            parts = [item["image"].text.partition(":")[2] for item in containers]
            parts += (f"({skip.cause})" for skip in contents.observations)
            lines += [" ".join([unit.app.name, *parts])] if parts else []
    return sorted(lines)


def gaps(project):
    return [gap for app in project.check().summary.apps for gap in app.gaps]


def wanted(project):
    return {gap.source for gap in gaps(project)}


@pytest.mark.parametrize(
    ("revision", "by", "constraint"),
    [
        ("", "revision", ""),
        ("HEAD", "revision", ""),
        (COMMIT, "commit", COMMIT),
        *(
            (name, "revision", name)
            for name in ("main", "v1.2.3", "1.2", "0123abc", "release-1.x", "1.0-x", "2024.01.02.3")
        ),
        *(
            (text, "version", text)
            for text in ("1.*", "*", "v2.x", ">=1.0.0 <2.0.0", "<v2 || >v3", "~1.2", "1 - 2")
        ),
    ],
)
def test_a_git_revision_is_read_as_argo_cd_reads_it(project, revision, by, constraint):
    project.write("app.yaml", app({"repoURL": OTHER, "path": "web", "targetRevision": revision}))
    assert wanted(project) == {source_at("git", OTHER, by, constraint)}


@pytest.mark.parametrize(
    ("written", "source"),
    [
        (WEB_SOURCE, WEB),
        ({"repoURL": "https://me:secret@charts.example/", "chart": "web"}, chart_at(CHARTS, "web", "")),
        (
            {**WEB_SOURCE, "repoURL": "registry.example:5000/a"},
            chart_at("oci://registry.example:5000/a", "web", "1.x"),
        ),
        ({**WEB_SOURCE, "repoURL": OCI}, source_at("oci", OCI, "version", "1.x")),
        ({"repoURL": OCI, "path": ".", "targetRevision": "1.0.0"}, source_at("oci", OCI, "tag", "1.0.0")),
        (
            {"repoURL": OCI, "path": "a", "targetRevision": "sha256:0"},
            source_at("oci", OCI, "digest", "sha256:0"),
        ),
        (
            {
                "repoURL": "git@git.example:My%20Team/a",
                "path": "a",
                "targetRevision": "1.0.0",
                "tagPrefix": "a/",
            },
            source_at("git", "git@git.example:My%20Team/a", "revision", "a/1.0.0"),
        ),
    ],
)
def test_each_form_names_its_source(project, written, source):
    project.write("app.yaml", app(written))
    (gap,) = gaps(project)
    assert (gap.cause, gap.source, "secret" in gap.reason) == ("remote-source", source, False)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({**WEB_SOURCE, "targetRevision": "${VERSION}"}, "variable"),
        ({**WEB_SOURCE, "repoURL": "https://<your-host>/charts"}, "variable"),
        ({**WEB_SOURCE, "repoURL": "s3://bucket/charts"}, "outside-project"),
        ({**WEB_SOURCE, "targetRevision": ["1"]}, "invalid"),
        ({"repoURL": "file:///srv/ops.git", "path": "web"}, "outside-project"),
        ({"repoURL": OTHER, "path": "web", "targetRevision": "1.*", "tagPrefix": "a/"}, "outside-project"),
        ({"repoURL": OTHER, "path": "web", "plugin": {"name": "a"}}, "plugin"),
    ],
)
def test_nothing_is_asked_for_that_a_fetch_would_not_cure(project, written, cause):
    project.write("app.yaml", app(written))
    assert [(gap.cause, gap.source) for gap in gaps(project)] == [(cause, None)]


@pytest.mark.parametrize(
    ("helm", "result"),
    [
        ({}, "default"),
        ({"valueFiles": ["large.yaml"]}, "large"),
        ({"valueFiles": ["/l*.yaml"]}, "large"),
        ({"valueFiles": ["large.yaml", "$own/prod.yaml"]}, "own"),
        ({"valueFiles": ["$other/envs/prod.yaml"]}, "other"),
        ({"valueFiles": [VALUES.url]}, "url"),
        ({"fileParameters": [{"name": "tag", "path": "$other/tag.txt"}]}, "text"),
        ({"valueFiles": ["gone.yaml"], "ignoreMissingValueFiles": True}, "default"),
        ({"valueFiles": ["gone.yaml"]}, "(missing-values)"),
        ({"valueFiles": ["../../prod.yaml"]}, "(missing-values)"),
    ],
)
def test_a_fetched_chart_takes_values_from_anywhere(project, helm, result):
    require("helm")
    refs = {"repoURL": URL, "ref": "own"}, {"repoURL": OTHER, "ref": "other"}
    project.write("app.yaml", app({**WEB_SOURCE, "helm": helm}, *refs))
    project.write("prod.yaml", "tag: own\n")
    project.lock_source(WEB, chart())
    project.lock_source(HEAD, {"envs/prod.yaml": "tag: other\n", "tag.txt": "text"})
    project.lock_source(VALUES, {"prod.yaml": "tag: url\n"})
    assert deployed(project) == [f"shop {result}"]


def test_one_app_asks_for_all_its_sources_at_once(project):
    helm = {"valueFiles": [VALUES.url, "$other/a.yaml", "$other/b.yaml"]}
    unused = {"repoURL": "https://git.example/unused", "ref": "unused"}
    project.write("app.yaml", app({**WEB_SOURCE, "helm": helm}, {"repoURL": OTHER, "ref": "other"}, unused))
    assert (wanted(project), len(project.check().summary.apps)) == ({WEB, VALUES, HEAD}, 1)
    project.lock_source(WEB, chart())
    assert wanted(project) == {VALUES, HEAD}


@pytest.mark.parametrize(
    ("path", "options", "result"),
    [
        ("chart", {"helm": {"valueFiles": ["../prod.yaml"]}}, "prod"),
        ("overlay", {"kustomize": {"images": ["registry.example/web:set"]}}, "set"),
        ("plain", {}, "plain"),
        ("overridden", {}, "large"),
        ("gone", {}, "(invalid)"),
        ("plain", {"helm": {"releaseName": "a"}}, "(invalid)"),
    ],
)
def test_a_folder_of_another_repository_goes_to_its_tool(project, path, options, result):
    require("helm")
    require("kustomize")
    files = {
        **chart("chart/"),
        **chart("overridden/"),
        "overridden/.argocd-source.yaml": "helm: {valueFiles: [large.yaml]}\n",
        "prod.yaml": "tag: prod\n",
        "overlay/kustomization.yaml": "resources: [pod.yaml]\n",
        "overlay/pod.yaml": pod("built"),
        "plain/pod.yaml": pod("plain"),
    }
    project.lock_source(HEAD, files)
    project.write("app.yaml", app({"repoURL": OTHER, "path": path, **options}))
    assert deployed(project) == [f"shop {result}"]


@pytest.mark.parametrize(
    ("path", "files", "result"),
    [
        (".", chart("web/"), "default"),
        (".", {"pod.yaml": pod("top")}, "top"),
        ("a", {"a/pod.yaml": pod("a")}, "a"),
    ],
)
def test_an_oci_artifact_holds_a_chart_or_manifests(project, path, files, result):
    require("helm")
    project.lock_source(source_at("oci", OCI, "tag", "1.0.0"), files)
    project.write("app.yaml", app({"repoURL": OCI, "path": path, "targetRevision": "1.0.0"}))
    assert deployed(project) == [f"shop {result}"]


def test_a_remote_app_of_apps_is_followed_back_into_the_project(project):
    project.write(".git/config", f'[remote "origin"]\n\turl = {URL}\n')
    project.write("root.yaml", app({"repoURL": OTHER, "path": "apps"}, name="root"))
    project.write("web/pod.yaml", pod("own"))
    third = "https://git.example/third"
    files = {
        "apps/root.yaml": app({"repoURL": OTHER, "path": "apps"}, name="root"),
        "apps/theirs.yaml": app({"repoURL": OTHER, "path": "web"}, name="theirs"),
        "apps/ours.yaml": app({"repoURL": URL, "path": "web"}, name="ours"),
        "apps/third.yaml": app({"repoURL": third, "path": "web"}, name="third"),
        "web/pod.yaml": pod("remote"),
    }
    project.lock_source(HEAD, files)
    assert deployed(project) == [
        "ours own",
        "theirs remote",
        "third (remote-source)",
    ]
    (gap,) = gaps(project)
    assert gap.source == source_at("git", third, "revision")
    assert '"path": "apps"' in project.read(gap.span.path).splitlines()[gap.span.line - 1]


def test_a_remote_application_that_names_its_own_repository_needs_no_git_remote(project):
    project.write("root.yaml", app({"repoURL": OTHER, "path": "apps"}, name="root"))
    project.write("web/pod.yaml", pod("own"))
    project.lock_source(
        HEAD, {"apps/a.yaml": app({"repoURL": OTHER, "path": "web"}), "web/pod.yaml": pod("remote")}
    )
    assert deployed(project) == ["shop remote"]


@pytest.mark.parametrize(
    ("rules", "name"),
    [
        ({"directories": [{"path": "teams/*"}]}, "{{path.basename}}"),
        ({"files": [{"path": "teams/*/app.json"}]}, "{{team}}"),
    ],
)
def test_a_git_generator_lists_another_repository(project, rules, name):
    generator = {"git": {"repoURL": OTHER, "revision": "HEAD", **rules}}
    source = {"repoURL": OTHER, "path": "{{path}}", "directory": {"include": "*.yaml"}}
    project.write("set.yaml", application_set([generator], name, source))
    assert wanted(project) == {HEAD}
    files = {f"teams/{team}/pod.yaml": pod(team) for team in "ab"}
    project.lock_source(HEAD, files | {f"teams/{team}/app.json": json.dumps({"team": team}) for team in "ab"})
    assert deployed(project) == ["a a", "b b"]
    assert {app.app.span.path for app in project.check().summary.apps} == {"set.yaml"}


@pytest.mark.parametrize(
    ("copies", "result"),
    [
        ({}, "own"),
        ({OTHER: "."}, "own"),
        ({URL: "."}, "(remote-source)"),
        ({OTHER: ".vendor/stack"}, "copy"),
        ({OTHER: "gone"}, "(not-read)"),
    ],
)
def test_the_config_says_where_a_repository_is(project, copies, result):
    project.write("podfit.yaml", json.dumps({"sources": copies}))
    project.write("web/pod.yaml", pod("own"))
    project.write(".vendor/stack/web/pod.yaml", pod("copy"))
    project.write("app.yaml", app({"repoURL": OTHER, "path": "web"}))
    assert deployed(project) == [f"shop {result}"]


def test_a_folder_that_only_another_revision_of_the_project_has_is_fetched(project):
    project.write(".git/config", f'[remote "origin"]\n\turl = {URL}\n')
    project.write("app.yaml", app({"repoURL": URL, "path": "old", "targetRevision": "v1"}))
    assert wanted(project) == {source_at("git", URL, "revision", "v1")}


def test_a_release_whose_chart_is_missing_keeps_its_values(project):
    project.write("prod.yaml", "tag: own\n")
    helm = {"valueFiles": ["large.yaml", "$own/prod.yaml"], "valuesObject": {"tag": "inline"}}
    project.write("app.yaml", app({**WEB_SOURCE, "helm": helm}, {"repoURL": URL, "ref": "own"}))
    opened = project.checker().project
    scope = Scope(
        config=opened.config,
        cluster=opened.config.default,
        kustomizations=KustomizationIndex(ProjectPaths(opened.files)),
        programs=opened.programs,
        search=lambda *_: (),
        all_of_kind=lambda _: (),
        deployers_above=tuple,
    )
    (deployment,) = deployments_of(opened.files.contents("app.yaml").resources[0], scope)
    file, inline = deployment.request.settings.values
    assert (file, inline.plain()) == ("prod.yaml", {"tag": "inline"})


def test_the_copy_of_a_chart_goes_to_helm_though_it_holds_a_kustomization(project):
    require("helm")
    project.write("podfit.yaml", f"sources: {{'{CHARTS}/web': ../web}}")
    for name, text in {**chart(), "kustomization.yaml": "resources: [absent.yaml]"}.items():
        project.write(f"../web/{name}", text)
    project.write("app.yaml", app(WEB_SOURCE))
    assert (gaps(project), len(project.pods())) == ([], 1)
