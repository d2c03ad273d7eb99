"""A project with a release of a made-up remote chart."""

from podfit.model.source import chart_at
from support import require

WEB = chart_at("https://charts.example", "web", "1.x")
POOLS = "pools: {general: linux/amd64, graviton: linux/arm64}\n"
COPY = "sources: {'https://charts.example/web': vendor/web}\n"
POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}
spec:
  containers:
    - name: main
      image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
"""
CHART = {
    "Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}\n",
    "values.yaml": "image:\n  repository: registry.example/old\n  tag: '1'\n",
    "templates/pod.yaml": POD,
}
REPOSITORY = """\
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: corp}
spec: {url: "https://charts.example/"}
"""
OWN_IMAGE = "  values:\n    image:\n      repository: registry.example/own{}\n"
# These are the lines of a release that hold its chart and its image.
CHART_LINE, IMAGE_LINE = 6, 9


def release(name, more="", annotations="{}"):
    return f"""\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: {name}, annotations: {annotations}}}
spec:
  chart:
    spec: {{chart: web, version: 1.x, sourceRef: {{kind: HelmRepository, name: corp}}}}
{more}"""


def write_shop(project):
    require("helm")
    project.write("podfit.yaml", POOLS)
    project.write("repository.yaml", REPOSITORY)
    project.write("a.yaml", release("a"))
    project.images({f"registry.example/{name}": ["linux/amd64"] for name in ("old:1", "old:2", "own:1")})
    return project


def provide(project, files=CHART, place="store", version="1.0.0"):
    if place == "store":
        return project.lock_source(WEB, files, version)
    project.write("podfit.yaml", POOLS + COPY)
    for name, text in files.items():
        project.write(f"vendor/web/{name}", text)
    return None


def output(project, *arguments, **options):
    result = project.run(*arguments, **options)
    assert result.returncode in (0, 1), result.stderr
    return result.stdout + result.stderr


def missing_selector(path, line):
    return f"error missing-node-selector {path}:{line}"
