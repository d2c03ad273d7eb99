"""Apps are followed from their roots, and each is judged once, on its root's cluster."""

import json
import os
from functools import partial

import pytest

from podfit.project import walk
from render.rendering import DEPLOYMENT, manifest, write_base, write_chart
from support import require

CLUSTERS = "clusters: {eu: {paths: [eu/]}, us: {paths: [us/]}}\n"
LOCAL_CHART = "chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: repo}}}\n"

helm_release = partial(manifest, "helm.toolkit.fluxcd.io/v2", "HelmRelease")


@pytest.fixture(autouse=True)
def _programs():
    require("helm"), require("kustomize")


def application(name, path, more=""):
    spec = f"source: {{path: {path}{more}}}"
    return "---\n" + manifest("argoproj.io/v1alpha1", "Application", spec, name)


def flux(name, path, more=""):
    spec = f"path: {path}\nsourceRef: {{kind: GitRepository, name: repo}}\n{more}"
    return "---\n" + manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", spec, name)


def write_root_chart(project, folder, template, values="{}"):
    project.write(f"{folder}/Chart.yaml", "apiVersion: v2\nname: root\nversion: 1.0.0\n")
    project.write(f"{folder}/values.yaml", values)
    project.write(f"{folder}/templates/apps.yaml", template)


def apps(project, *arguments, **options):
    """Return each counted app as "NAME CLUSTER STATE"."""
    (project.root / ".git").mkdir(exist_ok=True)
    report = json.loads(project.run("check", "--format", "json", *arguments, **options).stdout)
    return sorted(
        " ".join(filter(None, (app["name"], app["cluster"], app["state"]))) for app in report["apps"]
    )


def images(project, *paths):
    return sorted(container.image.text for pod in project.pods(*paths) for container in pod.containers)


def test_a_chart_an_overlay_and_a_folder_lead_to_a_release(project):
    write_chart(project)
    write_root_chart(project, "eu/root", application("team", "team"))
    project.write("team/kustomization.yaml", "resources: [flux.yaml]")
    project.write("team/flux.yaml", flux("releases", "./releases"))
    project.write("releases/shop.yaml", helm_release(LOCAL_CHART + "values: {image: {tag: deep}}"))
    project.write("podfit.yaml", CLUSTERS)
    assert apps(project) == ["shop eu judged"]
    assert images(project) == images(project, "team/flux.yaml") == ["registry.example/shop:deep"]


def test_a_root_that_turns_out_to_be_deployed_is_judged_only_as_deployed(project):
    write_chart(project)
    inner = application("shop", "chart", ", helm: {values: 'image: {tag: {{ .Values.tag }}}'}")
    write_root_chart(project, "a", inner, values="tag: default")
    write_root_chart(project, "b", application("a", "a", ", helm: {values: 'tag: {{ .Values.tag }}'}"))
    project.write("c/app.yaml", application("b", "b", ", helm: {values: 'tag: deployed'}"))
    assert images(project) == ["registry.example/shop:deployed"]


def test_a_chart_that_only_a_dropped_root_deploys_is_judged_on_its_defaults(project):
    write_chart(project)
    write_root_chart(
        project, "a", "{{ if .Values.shop }}\n" + application("shop", "chart") + "{{ end }}", "shop: 1"
    )
    project.write("b/app.yaml", application("b", "c"))
    project.write("c/app.yaml", application("a", "a", ", helm: {values: 'shop: 0'}"))
    assert apps(project) == ["chart judged"]


def test_an_app_that_deploys_itself(project):
    write_chart(project)
    project.write("apps/all.yaml", application("root", "apps") + application("shop", "chart"))
    project.write("apps/web.yaml", DEPLOYMENT)
    assert apps(project) == ["root judged", "shop judged"]


def test_many_apps_that_deploy_each_other(project):
    for number in range(12):
        project.write(f"apps/{number}.yaml", application(f"app-{number}", "apps"))
    project.write("apps/web.yaml", DEPLOYMENT)
    assert len(apps(project)) == 12


def test_a_cluster_that_starts_itself_gets_its_own_variables(project):
    write_base(project, "apps/prod")
    project.write("podfit.yaml", CLUSTERS)
    project.write("eu/kustomization.yaml", "resources: [flux.yaml]")
    root = flux("root", "./eu", "postBuild: {substitute: {ENV: prod}}")
    project.write("eu/flux.yaml", root + flux("apps", "'./apps/${ENV}'"))
    assert apps(project) == ["apps eu judged"]


def test_a_chart_that_deploys_itself_without_end_is_cut_off(project, monkeypatch):
    monkeypatch.setattr(walk, "MAX_DEPTH", 3)
    write_root_chart(project, "root", application('"{{ .Release.Name }}-x"', "root"))
    (skip,) = (skip for skip in project.check().summary.not_checked if skip.render)
    assert (skip.cause, skip.span.path) == ("limit", "root/templates/apps.yaml")


def test_a_base_is_judged_on_each_cluster_that_reaches_it(project):
    write_chart(project)
    project.write("podfit.yaml", CLUSTERS)
    project.write("base/kustomization.yaml", "resources: [release.yaml]")
    project.write("base/release.yaml", helm_release(LOCAL_CHART))
    for cluster in ("eu", "us"):
        project.write(f"{cluster}/apps.yaml", flux("apps", "./base"))
    assert apps(project) == apps(project, "base/release.yaml") == ["shop eu judged", "shop us judged"]


def test_the_outermost_deployer_decides_the_cluster(project):
    project.write("podfit.yaml", CLUSTERS)
    project.write("eu/root.yaml", application("root", "us/apps"))
    project.write("us/apps/web.yaml", application("web", "us/web"))
    project.write("us/web/web.yaml", DEPLOYMENT)
    assert apps(project) == apps(project, "eu/root.yaml") == ["web eu judged"]


def test_standard_input_is_followed(project):
    write_chart(project)
    assert apps(project, "-", stdin=application("piped", "chart")) == ["piped judged"]


def test_a_chart_in_a_folder_of_plain_files_is_still_rendered(project):
    write_chart(project, "apps/chart")
    project.write("root.yaml", application("root", "apps", ", directory: {recurse: true}"))
    assert images(project) == ["registry.example/shop:v1"]


def test_without_kustomize_a_bases_release_is_counted_and_its_defaults_not_judged(project, tmp_path):
    write_chart(project)
    project.write("base/kustomization.yaml", "resources: [release.yaml]")
    project.write("base/release.yaml", helm_release(LOCAL_CHART))
    (tmp_path / "helm").symlink_to(require("helm"))
    assert apps(project, env={"PATH": str(tmp_path)}) == ["base unjudged", "shop unjudged"]


def write_clusters_with_shared_release(project, folders_by_cluster):
    """Each cluster deploys a folder of its own, and a release whose values are an optional ConfigMap."""
    write_chart(project)
    values_from = "valuesFrom: [{kind: ConfigMap, name: values, optional: true}]"
    project.write("apps/shop.yaml", helm_release(LOCAL_CHART + values_from))
    project.write("config/base/kustomization.yaml", "resources: [values.yaml]")
    head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: values}\n"
    project.write("config/base/values.yaml", head + "data: {values.yaml: 'image: {tag: base}'}")
    for cluster, folder in folders_by_cluster.items():
        project.write(f"{cluster}/apps.yaml", flux("apps", "./apps"))
        if folder:
            project.write(f"{cluster}/config.yaml", flux("config", folder))


@pytest.mark.parametrize("config", [CLUSTERS, ""])
def test_a_config_map_counts_only_on_the_cluster_that_applies_it(project, config):
    project.write("podfit.yaml", config)
    write_clusters_with_shared_release(project, {"eu": "config/base", "us": None})
    assert images(project) == ["registry.example/shop:base", "registry.example/shop:v1"]


def test_a_config_map_is_read_as_its_own_app_builds_it(project):
    project.write("podfit.yaml", CLUSTERS)
    write_clusters_with_shared_release(project, {"eu": "config/base", "us": "config/us"})
    generator = "{name: values, behavior: merge, literals: ['values.yaml=image: {tag: us}']}"
    project.write("config/us/kustomization.yaml", f"resources: [../base]\nconfigMapGenerator: [{generator}]")
    assert images(project) == ["registry.example/shop:base", "registry.example/shop:us"]
    assert images(project, "config/us/kustomization.yaml") == ["registry.example/shop:us"]


def test_a_config_map_that_its_kustomization_does_not_list_is_absent(project):
    write_clusters_with_shared_release(project, {"eu": "config/base"})
    project.write("config/base/kustomization.yaml", "resources: []")
    assert images(project) == ["registry.example/shop:v1"]


@pytest.mark.parametrize("named", ["prod/kustomization.yaml", "prod/patch.yaml", "chart/Chart.yaml"])
def test_naming_a_part_of_a_deployed_app_judges_its_pods(project, named):
    write_base(project), write_chart(project)
    project.write("podfit.yaml", CLUSTERS)
    project.write("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: patch.yaml}]")
    project.write("prod/patch.yaml", manifest("apps/v1", "Deployment", "replicas: 2", "app"))
    project.write("eu/apps.yaml", application("web", "prod") + application("shop", "chart"))
    assert project.check(named).summary.pods == 1


def test_errors_are_warnings_in_a_chart_that_a_missing_chart_of_applications_deploys(project):
    project.write("podfit.yaml", "pools: {general: linux/amd64, graviton: linux/arm64}")
    project.images({"registry.example/shop:v1": ["linux/amd64"]})
    write_chart(project, "apps/db"), write_chart(project, "other")
    dependency = "dependencies: [{name: argocd-apps, version: 2.0.0, repository: 'https://charts.example'}]"
    project.write("root/Chart.yaml", f"apiVersion: v2\nname: root\nversion: 1.0.0\n{dependency}")
    project.write("root/values.yaml", "argocd-apps: {applications: {db: {source: {path: apps/db}}}}")
    assert project.findings() == [
        "warning missing-node-selector apps/db/templates/pod.yaml:12",
        "error missing-node-selector other/templates/pod.yaml:12",
    ]


@pytest.fixture
def logged_helm(tmp_path, monkeypatch):
    """Return a file with a line for the start and the end of each render, which takes half a second."""
    log = tmp_path / "renders"
    slow = f"[ $1 = template ] && echo start >> {log} && sleep 0.5 && echo end >> {log}"
    (tmp_path / "helm").write_text(f'#!/bin/sh\n{slow}\nexec {require("helm")} "$@"\n')
    (tmp_path / "helm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return log


def test_renders_overlap_and_identical_ones_run_once(project, logged_helm, monkeypatch):
    monkeypatch.setattr("podfit.render.programs.cores", lambda: 4)
    write_chart(project)
    for number, name in enumerate("aabb"):
        project.write(f"{number}.yaml", application(name, "chart"))
    assert len(project.check().summary.apps) == 4
    assert logged_helm.read_text().split() == ["start", "start", "end", "end"]


def test_an_edit_to_one_application_leaves_its_neighbours_results(project, logged_helm):
    write_chart(project)
    project.write("apps/kustomization.yaml", "resources: [a.yaml, b.yaml]")
    for name in "ab":
        project.write(f"apps/{name}.yaml", application(name, "chart"))
    checker = project.checker()
    before = {unit.unit.app.name: unit.result for unit in checker.run().units}
    project.write("apps/b.yaml", application("b", "chart", ", helm: {values: 'image: {tag: v2}'}"))
    checker.project.files.refresh()
    after = {unit.unit.app.name: unit.result for unit in checker.run().units}
    assert (after["a"] is before["a"], after["b"] is before["b"]) == (True, False)


def test_the_time_limit_is_the_configs(project, logged_helm):
    write_chart(project)
    project.write("podfit.yaml", "renderTimeout: 0.1")
    assert apps(project) == ["chart unjudged"]
    project.write("podfit.yaml", "renderTimeout: 60")
    assert apps(project) == ["chart judged"]
