"""A release is judged without values that podfit cannot read, though its chart demands them."""

import pytest

from apps.test_flux_sources import CHART, below, flux, gaps, write
from support import require

SECRET = (
    "apiVersion: v1\nkind: Secret\nmetadata: {name: web}\ndata:\n  key: {{ .Values.login.key | b64enc }}\n"
)
REQUIRING = """
    apiVersion: v1
    kind: Pod
    metadata:
      name: web
      annotations: {sum: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum | quote }} }
    spec:
      containers:
        - name: main
          image: {{ required "set an image" .Values.image }}
          args: [{{ .Values.token | required (printf "%s needs a token" .Release.Name) }}]
    """
HELMFILE = "releases: [{name: web, chart: ./web, values: [{image: registry.example/web:1}], secrets: [%s]}]"
RELEASE = (
    "chart: {spec: {chart: web, sourceRef: {kind: GitRepository, name: flux-system}}}, "
    "values: {image: registry.example/web:1}, valuesFrom: [%s]"
)


@pytest.mark.parametrize(
    ("path", "text", "cause", "images"),
    [
        ("helmfile.yaml", HELMFILE % "gone.yaml", "secret", ["registry.example/web:1"]),
        ("helmfile.yaml", HELMFILE % "", "render-failed", []),
        (
            "flux.yaml",
            flux("HelmRelease", RELEASE % "{kind: Secret, name: s}"),
            "secret",
            ["registry.example/web:1"],
        ),
        ("flux.yaml", flux("HelmRelease", RELEASE % ""), "render-failed", []),
    ],
)
def test_a_charts_demands_are_dropped_only_if_values_are_unread(project, path, text, cause, images):
    require("helm")
    chart = CHART | {"templates/secret.yaml": SECRET, "templates/pod.yaml": REQUIRING}
    write(project, {path: text, **below("web", chart)})
    assert gaps(project) == [(cause, None)]
    assert [container.image.text for pod in project.pods() for container in pod.containers] == images
