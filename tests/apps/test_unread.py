"""An app is counted even if its folder is not read, and is reported for each file that it is made from."""

import pytest

from apps.argocd_project import URL, application, application_set
from podfit.model.source import source_at
from render.rendering import DEPLOYMENT, manifest, write_base, write_chart
from support import require

POOLS = "pools: {x86: linux/amd64}\n"
SUBMODULE = '[submodule "web"]\n\tpath = {}\n\turl = https://git.example/web.git\n'
FLUX_SOURCE = "sourceRef: {kind: GitRepository, name: flux-system}"
DEPLOYERS = {
    "argo": ("app.yaml", application("source: {path: web, directory: {recurse: true}}")),
    "argo-detecting": ("app.yaml", application("source: {path: web}")),
    "flux": (
        "app.yaml",
        manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", f"path: web\n{FLUX_SOURCE}"),
    ),
    "helmfile": ("helmfile.yaml", "releases: [{name: shop, chart: ./web}]"),
}
each_deployer = pytest.mark.parametrize("deployer", ["argo", "flux", "helmfile"])


@pytest.fixture(autouse=True)
def repository(project):
    require("helm")
    require("kustomize")
    project.write(".git/config", f'[remote "origin"]\n\turl = {URL}\n')
    project.write("podfit.yaml", POOLS)


def states(project, *paths):
    apps = (entry for entry in project.check(*paths).summary.apps if not entry.app.defaults)
    return sorted((entry.app.name, entry.state, *(gap.cause for gap in entry.gaps)) for entry in apps)


@each_deployer
@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        (".gitignore", "web/", "git ignores web/a.yaml"),
        ("podfit.yaml", f"{POOLS}exclude: [web/]", "web/a.yaml is excluded"),
        ("podfit.yaml", f"{POOLS}exclude: ['web/*.yaml']", "web/a.yaml is excluded"),
        ("web/podfit.yaml", POOLS, "web is a project of its own"),
    ],
)
def test_a_folder_that_is_not_listed_is_an_unjudged_app(project, deployer, path, text, reason):
    project.write(*DEPLOYERS[deployer])
    project.write("web/a.yaml", DEPLOYMENT)
    project.write("web/README.md", "")
    project.write(path, text)
    (entry,) = project.check().summary.apps
    assert (entry.state, [gap.cause for gap in entry.gaps]) == ("unjudged", ["not-read"])
    assert entry.gaps[0].reason.startswith(reason)


@each_deployer
@pytest.mark.parametrize("has_folder", [True, False])
def test_a_submodule_that_is_not_checked_out_is_an_unjudged_app(project, deployer, has_folder):
    project.write(*DEPLOYERS[deployer])
    project.write(".gitmodules", SUBMODULE.format("web"))
    if has_folder:
        (project.root / "web").mkdir()
    assert states(project) == [("shop", "unjudged", "not-read")]


@each_deployer
def test_a_submodule_among_plain_files_leaves_the_app_partly_judged(project, deployer):
    project.write(*DEPLOYERS[deployer])
    project.write("web/a.yaml", DEPLOYMENT)
    project.write("web/b.yaml", DEPLOYMENT)
    project.write("podfit.yaml", f"{POOLS}exclude: [web/b.yaml]")
    assert states(project) == [("shop", "judged")]
    project.write(".gitmodules", SUBMODULE.format("web/vendor"))
    assert states(project) == [("shop", "partly", "not-read")]


@pytest.mark.parametrize("write", [write_base, write_chart])
@pytest.mark.parametrize(
    ("path", "text"),
    [(".gitignore", "web/"), ("web/podfit.yaml", POOLS)],
)
def test_a_chart_or_kustomization_that_is_not_listed_is_rendered(project, write, path, text):
    project.write(*DEPLOYERS["argo-detecting"])
    write(project, "web")
    project.write(path, text)
    assert ("shop", "judged") in states(project)


@pytest.mark.parametrize(
    ("write", "pattern", "state"),
    [
        (write_chart, "web/", ("unjudged", "not-read")),
        (write_chart, "web/templates/", ("unjudged", "not-read")),
        (write_base, "web/", ("judged",)),
    ],
)
def test_an_excluded_chart_or_kustomization_is_counted(project, write, pattern, state):
    project.write(*DEPLOYERS["argo-detecting"])
    write(project, "web")
    project.write("podfit.yaml", f"{POOLS}exclude: [{pattern}]")
    assert states(project) == [("shop", *state)]


def test_a_git_generator_finds_the_folders_that_git_has(project):
    generator = {"git": {"repoURL": URL, "directories": [{"path": "apps/*"}]}}
    project.write("set.yaml", application_set([generator], "{{path.basename}}", {"path": "{{path}}"}))
    for name in ("excluded", "ignored"):
        project.write(f"apps/{name}/a.yaml", DEPLOYMENT)
    (project.root / "apps/module").mkdir()
    project.write(".gitmodules", SUBMODULE.format("apps/module"))
    project.write(".gitignore", "ignored/")
    project.write("podfit.yaml", f"{POOLS}exclude: [apps/excluded/]")
    assert states(project) == [("excluded", "unjudged", "not-read"), ("module", "unjudged", "not-read")]


@pytest.mark.parametrize(("url", "cause"), [(URL, "invalid"), ("https://git.example/x", "remote-source")])
def test_a_pattern_that_matches_nothing_is_named(project, url, cause):
    generator = {"git": {"repoURL": url, "directories": [{"path": "app/*"}]}}
    project.write("set.yaml", application_set([generator], "{{path.basename}}", {"path": "{{path}}"}))
    if cause == "remote-source":
        assert states(project) == [("<unknown>", "unjudged", cause)]
        project.lock_source(source_at("git", url, "revision"), {"README.md": "Nothing"})
    (entry,) = project.check().summary.apps
    assert [gap.cause for gap in entry.gaps] == ["invalid"]
    assert 'matches "app/*"' in entry.gaps[0].reason


def test_a_pattern_may_match_for_only_some_of_a_matrix(project):
    git = {"git": {"repoURL": URL, "directories": [{"path": "{{env}}/*"}]}}
    matrix = {"matrix": {"generators": [{"list": {"elements": [{"env": "eu"}, {"env": "us"}]}}, git]}}
    project.write("set.yaml", application_set([matrix], "{{env}}", {"path": "{{path}}"}))
    project.write("eu/web/a.yaml", DEPLOYMENT)
    assert states(project) == [("eu", "judged")]


def argo_with_values(source):
    helm = "helm: {valueFiles: [$v/prod.yaml]}"
    return application(f"sources: [{{{source}, {helm}}}, {{repoURL: '{URL}', ref: v}}]")


REMOTE_RELEASE = """\
chart: {spec: {chart: x, sourceRef: {kind: HelmRepository, name: x}}}
valuesFrom: [{kind: ConfigMap, name: prod}]"""
FLUX_REPOSITORY = "---\n" + manifest(
    "source.toolkit.fluxcd.io/v1", "HelmRepository", "url: https://charts.example", name="x"
)
REPOSITORIES = "repositories: [{name: stable, url: 'https://charts.example'}]\n"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("app.yaml", argo_with_values("repoURL: 'https://charts.example', chart: x")),
        ("app.yaml", argo_with_values("repoURL: 'https://git.example/other', path: chart")),
        ("app.yaml", manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", REMOTE_RELEASE) + FLUX_REPOSITORY),
        ("helmfile.yaml", REPOSITORIES + "releases: [{name: shop, chart: stable/x, values: [prod.yaml]}]"),
    ],
)
def test_naming_the_values_of_a_remote_chart_reports_its_app(project, path, text):
    project.write(path, text)
    project.write("prod.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: prod}}")
    project.write("other.yaml", DEPLOYMENT)
    assert states(project, "prod.yaml") == [("shop", "unjudged", "remote-source")]
    assert states(project, "other.yaml") == []


def test_naming_a_generators_broken_file_reports_its_app(project):
    generator = {"git": {"repoURL": URL, "files": [{"path": "svc/*/config.json"}]}}
    project.write("set.yaml", application_set([generator], "{{path.basename}}"))
    project.write("svc/shop/config.json", '{"image":')
    assert states(project, "svc/shop/config.json") == [("shop", "unjudged", "invalid")]
