"""The parts of a release that helm's output lacks, and the blanks in a chart's defaults."""

import pytest

from podfit.render.helm.unseen import SWITCHED_OFF
from render.rendering import POD_TEMPLATE, Rendered, manifest, place, pod_spec, write_chart

pytestmark = pytest.mark.usefixtures("helm")

DEPENDENCY = "dependencies:\n  - {name: db, version: ^2.0.0, repository: 'https://charts.example'%s}\n"
WINDOWS_POD = "{{- if .Values.windows }}\n" + POD_TEMPLATE + "{{- end }}\n"


def test_a_missing_dependency_is_counted_on_its_line(project):
    write_chart(project, extra=DEPENDENCY % ", alias: store")
    rendered = Rendered(project)
    (skip,) = rendered.skips
    assert rendered.texts == ["registry.example/shop:v1"]
    assert (skip.cause, place(skip), skip.may_cure) == ("remote-source", "chart/Chart.yaml:5", False)
    assert "the dependency db ^2.0.0 from https://charts.example" in skip.reason


@pytest.mark.parametrize(
    ("fields", "selector", "values", "may_cure"),
    [
        (", import-values: [placement]", ".Values.nodeSelector", "", True),
        ("", ".Values.db.nodeSelector", "", True),
        ("", '(index .Values "db" "nodeSelector")', "db: {nodeSelector: {team: data}}", True),
        ("", ".Subcharts.db.Values.nodeSelector", "", True),
        ("", '(dict "team" .Values.db.team)', "db: {team: data}", False),
    ],
)
def test_the_defaults_of_a_missing_dependency_may_change_a_pod(project, fields, selector, values, may_cure):
    write_chart(project, extra=DEPENDENCY % fields)
    project.write("chart/values.yaml", project.read("chart/values.yaml") + values)
    project.write("chart/templates/pod.yaml", POD_TEMPLATE.replace(".Values.nodeSelector", selector))
    rendered = Rendered(project)
    assert (len(rendered.pods), [skip.may_cure for skip in rendered.skips]) == (1, [may_cure])


@pytest.mark.parametrize(
    ("code", "causes"),
    [
        ('include "db.name" .', ["remote-source"]),
        (".Values.db.auth.user", ["remote-source"]),
        ('required "set a licence" .Values.licence', ["render-failed", "remote-source"]),
    ],
)
def test_a_failure_is_put_down_to_a_missing_dependency_only_if_the_chart_uses_it(project, code, causes):
    write_chart(project, extra=DEPENDENCY % "")
    project.write("chart/templates/pod.yaml", POD_TEMPLATE.replace(".Release.Name", code))
    skips = Rendered(project).skips
    assert [skip.cause for skip in skips] == causes
    assert "`helm template` failed" in skips[0].reason
    assert "run `podfit update`" in skips[-1].reason


def test_each_template_with_a_workload_that_is_off_is_counted(project):
    write_chart(project)
    templates = {
        "windows.yaml": WINDOWS_POD,
        "both.yaml": f"{POD_TEMPLATE}---\n{WINDOWS_POD}",
        "_pod.tpl": '{{- define "pod" }}\n' + WINDOWS_POD + "{{- end }}",
        "included.yaml": '{{ include "pod" . }}',
        "either.yaml": POD_TEMPLATE.replace(
            "kind: Pod", "{{ if .Values.a }}\nkind: Job\n{{ else }}\nkind: Pod\n{{ end }}"
        ),
        "settings.yaml": WINDOWS_POD.replace("Pod", "ConfigMap"),
        "scaler.yaml": "{{ if .Values.a }}\nkind: Scaler\ntarget:\n  kind: Deployment\n{{ end }}",
    }
    for name, text in templates.items():
        project.write(f"chart/templates/{name}", text)
    assert sorted((skip.path, skip.reason, skip.render) for skip in Rendered(project).skips) == [
        (f"chart/templates/{name}.yaml", SWITCHED_OFF, False) for name in ("both", "included", "windows")
    ]


@pytest.mark.parametrize("hook", ["test", "test-success", '"pre-install, test"'])
def test_a_test_that_the_deployer_skips_is_neither_judged_nor_counted(project, hook):
    write_chart(project)
    annotated = POD_TEMPLATE.replace("spec:", f"  annotations:\n    helm.sh/hook: {hook}\nspec:")
    project.write("chart/templates/check.yaml", annotated)
    source = "source: {repoURL: 'https://git.example/ops', path: chart, helm: {skipTests: true}}"
    project.write("app.yaml", manifest("argoproj.io/v1alpha1", "Application", source))
    rendered = Rendered(project)
    assert ([pod.path for pod in rendered.pods], rendered.skips) == (["chart/templates/pod.yaml"], [])


def test_a_workload_that_is_off_excuses_no_idle_suppression(project):
    write_chart(project)
    project.write("chart/templates/pod.yaml", f"# podfit: ignore[node-label] old\n{POD_TEMPLATE}")
    project.write("chart/templates/windows.yaml", WINDOWS_POD)
    assert [finding.rule for finding in project.check().findings] == ["unused-ignore"]


@pytest.mark.parametrize(
    ("image", "is_known"),
    [
        ("registry.example/{{ .Values.blank }}-till:2", False),
        ("registry.example/till-{{ .Values.blank }}:2", False),
        ("{{ .Values.stem }}{{ .Values.blank }}:2", False),
        ("registry.example/till:{{ .Values.blank }}{{ .Values.suffix }}", False),
        ("{{ .Values.blank }}.ecr.{{ .Values.blank }}.example/till:2", False),
        ("registry.example/a_{{ .Values.blank }}-b", False),
        ("registry.example/till@sha256:{{ .Values.blank }}", False),
        ("registry.example/-till:{{ .Values.tag }}", True),
        ("{{ .Values.wrong }}:{{ .Values.tag }}", True),
        ("registry.example/a__b--c:{{ .Values.tag }}", True),
    ],
)
def test_a_blank_default_makes_an_image_unknown_but_a_slip_does_not(project, image, is_known):
    write_chart(project)
    values = "{blank: '', tag: v1, stem: registry.example/a-, suffix: -slim, wrong: registry.example/-shop}"
    project.write("chart/values.yaml", values)
    written = "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
    project.write("chart/templates/pod.yaml", POD_TEMPLATE.replace(written, image))
    assert [image.value.known for image in Rendered(project).images] == [is_known]


def test_a_blank_default_makes_a_platform_label_unknown(project):
    write_chart(project)
    selector = (
        "spec:\n  nodeSelector:\n    kubernetes.io/arch: {{ .Values.arch }}\n    spot: '{{ .Values.spot }}'"
    )
    project.write("chart/templates/pod.yaml", POD_TEMPLATE.replace("spec:", selector))
    (pod,) = Rendered(project).pods
    assert [value.value.known for value in pod_spec(pod)["nodeSelector"].entries.values()] == [False, True]


@pytest.mark.parametrize("version", ["1.0.0", "9.0.0"])
def test_a_missing_dependency_of_a_subchart_is_counted(project, version):
    write_chart(project, extra=f"dependencies: [{{name: api, alias: backend, version: {version}}}]")
    write_chart(project, "chart/charts/api", DEPENDENCY % "", name="api")
    missing = [place(skip) for skip in Rendered(project).skips if skip.cause == "remote-source"]
    assert missing == ["chart/charts/api/Chart.yaml:5"]


@pytest.mark.usefixtures("kustomize")
def test_a_hook_that_the_deployer_skips_is_not_counted(project):
    write_chart(project, "charts/shop")
    hook = POD_TEMPLATE.replace("spec:", "  annotations: {helm.sh/hook: pre-install}\nspec:")
    project.write("charts/shop/templates/hook.yaml", hook)
    project.write("kustomization.yaml", "helmCharts: [{name: shop, releaseName: shop, skipHooks: true}]")
    rendered = Rendered(project)
    assert (len(rendered.pods), rendered.skips) == (1, [])
