"""An Argo or Tekton installation in a fetched chart is read from its render."""

from podfit.model.source import chart_at
from podfit.workloads.front_ends import FRONT_END_BY_NAME
from support import require

APPLICATION = """
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: controller}
    spec:
      source: {repoURL: "https://charts.example", chart: NAME, targetRevision: 0.40.14}
    """
DEPLOYMENT = """
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: NAME, labels: {pipeline.tekton.dev/release: "{{ .Chart.AppVersion }}"}}
    spec:
      template:
        spec:
          containers:
            - name: controller
              image: registry.example/argoproj/NAME:{{ .Chart.AppVersion }}
    """


def installed(project, controller):
    checker = project.checker()
    context = checker.context(checker.project.config.default, checker.project.units[0])
    return FRONT_END_BY_NAME[controller].installed_version(context)


def fetch_made_up_chart(project, name, deployment, release):
    require("helm")
    files = {
        "Chart.yaml": f"{{apiVersion: v2, name: {name}, version: 0.40.14, appVersion: {release}}}",
        "templates/controller.yaml": DEPLOYMENT.replace("NAME", deployment),
    }
    project.lock_source(chart_at("https://charts.example", name, "0.40.14"), files)


def test_the_render_replaces_the_table_of_argos_chart(project):
    project.write("app.yaml", APPLICATION.replace("NAME", "argo-workflows"))
    assert installed(project, "argo")[:3] == (3, 5, 5)
    fetch_made_up_chart(project, "argo-workflows", "workflow-controller", "v3.6.2")
    assert installed(project, "argo")[:3] == (3, 6, 2)


def test_the_render_tells_tektons_release(project):
    project.write("app.yaml", APPLICATION.replace("NAME", "tekton-pipeline"))
    assert installed(project, "tekton") is None
    fetch_made_up_chart(project, "tekton-pipeline", "tekton-pipelines-controller", "v0.59.0")
    assert installed(project, "tekton")[:3] == (0, 59, 0)
