"""Small projects whose apps are judged, judged in part, or not judged."""

import json

from explain.commands import invoke

BOTH, AMD64 = "registry.example/both:1", "registry.example/amd64:1"
POOLS = "pools: {amd: linux/amd64, arm: linux/arm64}\n"
CLUSTERS = POOLS + "clusters:\n  prod: {paths: [prod/]}\n  dev: {paths: [dev/]}\n"
# What the Application deploys is named on this line.
SOURCE_LINE = 6


def set_up(project, config=POOLS):
    (project.root / ".git").mkdir()
    project.write("podfit.yaml", config)
    project.images({BOTH: ["linux/amd64", "linux/arm64"], AMD64: ["linux/amd64"]})


def pod(name, image=BOTH):
    spec = f"spec:\n  containers:\n  - {{name: c, image: {image}}}\n"
    return f"apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\n{spec}"


def application(name, source, url="https://git.example/ops.git", metadata=""):
    return (
        f"apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}{metadata}}}\n"
        f"spec:\n  source:\n    {source}\n    repoURL: {url}\n    targetRevision: 1.0.0\n"
    )


def remote(name, comment="", metadata=""):
    return application(name, f"chart: {name}{comment}", "https://charts.example", metadata)


def write_chart(project, folder="chart", template=None):
    project.write(f"{folder}/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
    project.write(f"{folder}/templates/pod.yaml", template or pod("shop"))


def write_mixed(project):
    """Write one app in each state, and one that has no pod."""
    for name in ("whole", "half", "settings"):
        project.write(f"prod/{name}.yaml", application(name, f"path: {name}"))
    project.write("prod/far.yaml", remote("far"))
    project.write("whole/a.yaml", pod("a"))
    project.write("whole/b.yaml", pod("b"))
    project.write("half/c.yaml", pod("c"))
    project.write("half/d.yaml", pod("d") + "{{ if .debug }}\n")
    project.write("settings/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: map}}")


def report(project, *arguments, command="check"):
    return json.loads(invoke(project, command, "--format", "json", *arguments).stdout)


def states(data):
    return {app["name"]: (app["state"], app["pods"], app["causeId"]) for app in data["apps"]}


def findings(data):
    return [f"{item['severity']} {item['rule']} {item['path']}:{item['line']}" for item in data["findings"]]
