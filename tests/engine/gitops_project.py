"""A small project whose apps deploy further apps in every way that podfit follows."""

from engine.projects import POD, POOLS
from render.rendering import manifest, write_chart


def flux(name, spec):
    source = "sourceRef: {kind: GitRepository, name: repo}\n"
    return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", source + spec, name)


def application(name, source):
    return manifest("argoproj.io/v1alpha1", "Application", f"source:\n  {source}", name)


RELEASE = """\
chart: {spec: {chart: c/chart, sourceRef: {kind: GitRepository, name: repo}}}
valuesFrom: [{kind: ConfigMap, name: values}]
values:
  nodeSelector:
    kubernetes.io/os: ${OS}
"""
VALUES = "{values.yaml: 'image: {repository: nginx}'}"
FILES = {
    "podfit.yaml": POOLS + "clusters: {east: {paths: [a/]}, west: {paths: [b/], pools: {a: linux/arm64}}}\n",
    "a/kustomization.yaml": "resources:\n- root.yaml\n- apps.yaml\n- config.yaml\n",
    "a/config.yaml": flux("config", "path: c/config"),
    "a/root.yaml": flux("root", "path: a\npostBuild:\n  substitute:\n    OS: windows"),
    "a/apps.yaml": flux("apps", "path: c/team\npostBuild:\n  substitute:\n    OS: ${OS}"),
    "c/team/kustomization.yaml": "resources:\n- release.yaml\n",
    "c/config/kustomization.yaml": "resources:\n- values.yaml\n",
    "c/team/release.yaml": manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", RELEASE),
    "c/config/values.yaml": f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: values}}\ndata: {VALUES}\n",
    "b/root/Chart.yaml": "apiVersion: v2\nname: root\nversion: 1.0.0\n",
    "b/root/values.yaml": "folder: c/plain\n",
    "b/root/templates/plain.yaml": application("plain", "path: {{ .Values.folder }}"),
    "c/plain/pod.yaml": POD % "mcr.microsoft.com/windows/nanoserver:1809",
    "c/plain/shop.yaml": application("shop", "path: c/chart\n  helm: {values: 'image: {repository: nginx}'}"),
}


def write_gitops_project(project):
    write_chart(project, "c/chart")
    for path, text in FILES.items():
        project.write(path, text)
