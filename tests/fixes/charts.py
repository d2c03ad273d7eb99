"""Small charts and the objects that deploy them."""

import textwrap

from podfit.model.source import chart_at

OLD, NEW = "registry.example/amd64:1", "registry.example/linux:1"
POOLS = "pools: {general: linux/amd64, graviton: linux/arm64}\n"
ARCH = "kubernetes.io/arch: amd64"
METADATA = "apiVersion: v2\nname: web\nversion: 1.0.0\n"
REPOSITORY = """\
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: corp, namespace: shop}
spec: {url: "https://charts.example"}
"""


def deployment(name="", image=".Values.image", selector=".Values.nodeSelector", affinity="dict"):
    return f"""\
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{{{ $.Release.Name }}}}{name}
spec:
  template:
    spec:
      {{{{- with {selector} }}}}
      nodeSelector: {{{{- toYaml . | nindent 8 }}}}
      {{{{- end }}}}
      {{{{- with {affinity} }}}}
      affinity: {{{{- toYaml . | nindent 8 }}}}
      {{{{- end }}}}
      containers:
        - name: main
          image: {{{{ {image} }}}}
"""


def chart(template=None, values=f"image: {OLD}\nnodeSelector: {{}}\n", **others):
    files = {"Chart.yaml": METADATA, "values.yaml": values, "templates/app.yaml": template or deployment()}
    return files | ({"values.schema.json": others["schema"]} if others else {})


def write_chart(project, folder, files):
    for name, text in files.items():
        project.write(f"{folder}/{name}", text)


def lock_chart(project, files):
    project.write("repository.yaml", REPOSITORY)
    project.lock_source(chart_at("https://charts.example", "web", "1.0.0"), files)


def release(values="", name="web"):
    text = f"""\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: {name}, namespace: shop}}
spec:
  chart:
    spec: {{chart: web, version: 1.0.0, sourceRef: {{kind: HelmRepository, name: corp}}}}
"""
    return text + (f"  values:\n{textwrap.indent(values, '    ')}" if values else "")


def application(helm="", name="web"):
    text = f"""\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: {name}}}
spec:
  destination: {{name: in-cluster, namespace: shop}}
  source:
    repoURL: https://charts.example
    chart: web
    targetRevision: 1.0.0
"""
    return text + (f"    helm:\n{textwrap.indent(helm, '      ')}" if helm else "")
