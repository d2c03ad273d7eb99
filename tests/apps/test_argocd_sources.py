"""What each source of an Application deploys."""

import pytest

from apps.argocd_project import URL, application, application_set, cluster_secret, deployed, listed
from render.rendering import DEPLOYMENT, POD_TEMPLATE, Rendered, manifest, plan, write_base, write_chart
from support import require

pytestmark = pytest.mark.usefixtures("programs")

OTHER_URL = "https://git.example/vendor/tool.git"


@pytest.fixture
def programs():
    require("helm")
    require("kustomize")


def test_a_folder_with_both_is_a_kustomization_unless_helm_is_asked_for(project):
    write_chart(project, "both")
    write_base(project, "both")
    project.write("a.yaml", application("source: {path: both, helm: {}, directory: {recurse: false}}", "a"))
    project.write("b.yaml", application("source: {path: both, helm: {releaseName: b}}", "b"))
    assert [(pod.kind, pod.name) for pod in Rendered(project).pods] == [("Deployment", "app"), ("Pod", "b")]


@pytest.mark.parametrize(
    ("directory", "names"),
    [
        ("{}", ["a.yaml", "b.yml"]),
        ("{recurse: true}", ["a.yaml", "b.yml", "old/c.yaml"]),
        ("{recurse: true, include: '*.yaml'}", ["a.yaml", "old/c.yaml"]),
        ("{recurse: true, exclude: '{old/*,b.yml}'}", ["a.yaml"]),
    ],
)
def test_directory_options(project, directory, names):
    for name in ("a.yaml", "b.yml", "old/c.yaml", "d.txt"):
        project.write(f"plain/{name}", DEPLOYMENT)
    project.write("plain/skipped.yaml", f"# +argocd:skip-file-rendering\n{DEPLOYMENT}")
    project.write("app.yaml", application(f"source: {{path: plain, directory: {directory}}}"))
    assert sorted(Rendered(project).plan.applied_files) == [f"plain/{name}" for name in names]


def test_a_kustomization_that_takes_helms_output_from_a_plugin_is_no_app(project):
    write_chart(project)
    project.write("chart/kustomization.yaml", "resources: [all.yaml]")
    project.write("app.yaml", application("source: {path: chart, plugin: {name: kustomized-helm}}"))
    assert deployed(project) == ["shop (plugin)"]


def test_jsonnet_is_counted_and_the_manifests_beside_it_are_applied(project):
    project.write("plain/a.yaml", DEPLOYMENT)
    project.write("plain/b.jsonnet", "{}")
    project.write("app.yaml", application("source: {path: plain}"))
    assert deployed(project) == ["shop (plugin)"]
    assert list(Rendered(project).plan.applied_files) == ["plain/a.yaml"]


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("{path: chart, plugin: {}}", "(plugin)"),
        ("{chart: redis}", "(invalid)"),
        ("{path: elsewhere}", "(outside-project)"),
        ("{path: '${FOLDER}'}", "(variable)"),
        ("{repoURL: x}", "(invalid)"),
        ("{path: chart, helm: {releaseName: a}, directory: {recurse: true}}", "(invalid)"),
        ("{path: chart, helm: {valueFiles: a.yaml}}", "(invalid)"),
        ("{path: chart, helm: {valueFiles: [null]}}", "(invalid)"),
        ("{path: chart, helm: {values: {a: b}}}", "(invalid)"),
        ("{path: chart, helm: {valueFiles: [gone.yaml]}}", "(missing-values)"),
        ("{path: chart, helm: {valueFiles: ['https://files.example/a.yaml']}}", "(remote-source)"),
        ("{path: chart, helm: {valueFiles: ['secrets://a.yaml']}}", "v1 (secret)"),
        ("{path: chart, helm: {parameters: [{name: image.tag, value: $ARGOCD_APP_SOURCE_PATH}]}}", "chart"),
    ],
)
def test_each_gap_has_its_cause(project, source, result):
    write_chart(project)
    project.write("app.yaml", application(f"source: {source}"))
    assert deployed(project) == [f"shop {result}"]


@pytest.mark.parametrize(
    ("destination", "result"),
    [
        ("{name: us}", "shop@us v1"),
        ("{server: 'https://us.example'}", "shop@us v1"),
        ("{name: x}", "shop@eu v1"),
    ],
)
def test_the_destination_names_the_cluster(project, destination, result):
    write_chart(project)
    project.write("podfit.yaml", "clusters: {eu: {paths: [eu/]}, us: {paths: [us/]}}")
    project.write("eu/secret.yaml", cluster_secret("us", "https://us.example", {}))
    project.write("eu/app.yaml", application(f"destination: {destination}\nsource: {{path: chart}}"))
    assert deployed(project) == [result]


@pytest.mark.parametrize(
    ("annotations", "is_created"),
    [
        ("helm.sh/hook: test", False),
        ("helm.sh/hook: pre-rollback", False),
        ("helm.sh/hook: 'test, pre-install'", True),
        ("helm.sh/hook: post-delete", True),
        ("helm.sh/hook: test, argocd.argoproj.io/hook: PostSync", True),
        ("argocd.argoproj.io/hook: Skip", False),
    ],
)
def test_hooks_count_only_if_argo_cd_creates_them(project, annotations, is_created):
    write_chart(project)
    hook = POD_TEMPLATE.replace("{{ .Release.Name }}", f"hook\n  annotations: {{{annotations}}}")
    project.write("chart/templates/hook.yaml", hook)
    project.write("app.yaml", application("source: {path: chart}"))
    assert ("hook" in [pod.name for pod in Rendered(project).pods]) == is_created


def write_two_repositories(project, other_path):
    write_chart(project)
    project.write("apps/own.yaml", application(f"source: {{repoURL: '{URL}', path: chart}}", "own"))
    project.write(
        "apps/other.yaml", application(f"source: {{repoURL: '{OTHER_URL}', path: {other_path}}}", "other")
    )


def test_the_git_remote_tells_which_repository_is_the_project(project):
    write_two_repositories(project, "chart")
    assert deployed(project) == ["other v1", "own v1"]
    project.write(".git/config", '[remote "origin"]\n\turl = git@fork.example:me/Ops\n')
    assert deployed(project) == ["other (remote-source)", "own v1"]
    project.write(".git/config", '[remote "origin"]\n\turl = https://git.example/team/renamed\n')
    assert deployed(project) == ["other (remote-source)", "own (remote-source)"]
    (project.root / "apps/other.yaml").unlink()
    assert deployed(project) == ["own v1"]


def test_the_application_above_tells_which_repository_is_the_project(project):
    write_two_repositories(project, "chart")
    project.write("root.yaml", application(f"source: {{repoURL: '{URL}', path: apps}}", "root"))
    assert deployed(project) == ["other (remote-source)", "own v1"]


def test_the_root_of_another_repository_is_not_the_projects(project):
    write_two_repositories(project, ".")
    project.write("pod.yaml", DEPLOYMENT)
    assert deployed(project) == ["other (remote-source)", "own v1"]


def test_a_missing_folder_of_the_projects_own_repository_is_a_mistake(project):
    project.write(".git/config", f'[remote "origin"]\n\turl = {URL}\n')
    project.write("app.yaml", application(f"source: {{repoURL: '{URL}', path: gone}}"))
    assert deployed(project) == ["shop (invalid)"]


@pytest.mark.parametrize(("url", "result"), [(URL, "shop v2"), (OTHER_URL, "shop (remote-source)")])
def test_values_come_from_a_ref_only_if_it_is_the_project(project, url, result):
    write_chart(project)
    project.write("prod.yaml", "image: {tag: v2}")
    helm = "{valueFiles: [$values/prod.yaml], ignoreMissingValueFiles: true}"
    sources = f"[{{repoURL: '{url}', ref: values}}, {{repoURL: '{URL}', path: chart, helm: {helm}}}]"
    project.write("app.yaml", application(f"sources: {sources}"))
    assert deployed(project) == [result]


def test_a_linked_worktree_has_the_remotes_of_its_repository(project):
    write_two_repositories(project, "chart")
    main = project.root.parent / "main" / ".git"
    main.mkdir(parents=True)
    (main / "config").write_text(f'[remote "origin"]\n\turl = {URL}\n')
    project.write(".git", f"gitdir: {main.as_posix()}/worktrees/project\n")
    assert [skip.cause for skip in Rendered(project, is_git_root=False).skips] == ["remote-source"]


def test_a_set_that_deploys_one_folder_from_several_repositories_is_not_local(project):
    write_chart(project)
    project.write(".git/config", f'[remote "origin"]\n\turl = {URL}\n')
    source = {"repoURL": "https://git.example/team/{{name}}"}
    project.write("set.yaml", application_set([listed({"name": "a"}, {"name": "b"})], "{{name}}", source))
    assert deployed(project) == ["a (remote-source)", "b (remote-source)"]


@pytest.mark.parametrize(
    ("folders", "tags"),
    [
        (["plain", "chart"], ["v1"]),
        (["chart", "plain"], ["plain"]),
        (["chart", "plain", "built"], ["built"]),
        (["built", "elsewhere"], ["built", "elsewhere"]),
    ],
)
def test_the_last_source_wins_an_object(project, folders, tags):
    write_chart(project)
    for folder, namespace in (("plain", ""), ("built", "web"), ("elsewhere", "other")):
        pod = manifest("v1", "Pod", f"containers: [{{image: 'registry.example/shop:{folder}'}}]")
        project.write(
            f"{folder}/pod.yaml", pod.replace("{name: shop}", f"{{name: shop, namespace: '{namespace}'}}")
        )
    project.write("built/kustomization.yaml", "resources: [pod.yaml]")
    sources = ", ".join(f"{{path: {folder}}}" for folder in folders)
    project.write("app.yaml", application(f"destination: {{namespace: web}}\nsources: [{sources}]"))
    apps = plan(project)
    units = [unit for unit in (*apps.units, *apps.applied_units) if unit.app.name == "shop"]
    pods = [resource.node["spec"] for unit in units for resource in unit.load().resources]
    assert sorted(pod["containers"].items[0]["image"].text.partition(":")[2] for pod in pods) == tags


@pytest.mark.parametrize(
    ("kind", "config", "helm", "result"),
    [
        ("apps/v1/Deployment", "", "{}", "true"),
        ("apps/v1/Rollout", "", "{}", "false"),
        ("batch/v1/CronJob", "kubernetes: '1.21'", "{}", "true"),
        ("batch/v1/CronJob", "kubernetes: '1.20'", "{}", "false"),
        ("apps/v1/Deployment", "", "{apiVersions: [example.com/v1]}", "false"),
    ],
)
def test_a_chart_finds_the_kinds_of_its_cluster(project, kind, config, helm, result):
    write_chart(project)
    template = POD_TEMPLATE.replace(".Values.image.tag", f'.Capabilities.APIVersions.Has "{kind}"')
    project.write("chart/templates/pod.yaml", template)
    project.write("podfit.yaml", config)
    project.write("app.yaml", application(f"source: {{path: chart, helm: {helm}}}"))
    assert deployed(project) == [f"shop {result}"]
