"""The lines of values that findings show, and placement in values that reaches no pod."""

import textwrap

import pytest

from render.rendering import POD_TEMPLATE, archive, place, write_chart

pytestmark = pytest.mark.usefixtures("helm")

POOLS = "pools: {x86: linux/amd64, arm: linux/arm64}\n"
ARM = "nodeSelector: {kubernetes.io/arch: arm64}"
NO_SELECTOR = POD_TEMPLATE.replace(".Values.nodeSelector", "false")
DEPENDENCY = "dependencies:\n  - {name: db, version: 1.0.0, repository: 'https://charts.example'}\n"
APPLICATIONS = """\
{{- range .Values.apps }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ .name }}
spec:
  source:
    repoURL: https://git.example/ops
    path: {{ .chart | default "chart" }}
    helm:
%s
{{- end }}
"""
HANDED_DOWN = {
    "values": "values: |\n  {{- toYaml (omit $.Values `apps`) | nindent 8 }}\n{{- toYaml .own | nindent 8 }}",
    "valuesObject": "valuesObject:\n  {{- toYaml .own | nindent 8 }}",
    "parameters": "parameters:\n  - name: arch\n    value: {{ .own.arch }}",
}


def reading(path, name="main"):
    return POD_TEMPLATE.replace(".Values.nodeSelector", path).replace("{{ .Release.Name }}", name)


def deploy(project, values, defaults="", pools=POOLS, **templates):
    write_chart(project)
    project.write("chart/values.yaml", project.read("chart/values.yaml") + defaults)
    for name, text in templates.items():
        project.write(f"chart/templates/{name}.yaml", text)
    project.write("prod.yaml", values)
    project.write("podfit.yaml", f"{pools}helm: [{{chart: chart, values: [prod.yaml]}}]")


def write_parent(project, values, way="values"):
    project.write("podfit.yaml", f"{POOLS}helm: [{{chart: parent, values: [prod.yaml]}}]")
    project.write("parent/Chart.yaml", "{apiVersion: v2, name: parent, version: 1.0.0}")
    project.write("parent/templates/apps.yaml", APPLICATIONS % textwrap.indent(HANDED_DOWN[way], " " * 6))
    project.write("prod.yaml", values)


def misplaced(project, *paths):
    findings = project.check(*paths).findings
    return [(place(finding), finding.help) for finding in findings if finding.rule == "misplaced-field"]


def value_lines(finding):
    return [label.span.line for label in finding.related if label.span.path == "prod.yaml"]


@pytest.mark.parametrize(
    ("spec", "values", "rule", "lines"),
    [
        (
            "nodeSelector:\n  {{- toYaml .Values.b | nindent 4 }}",
            "a: {kubernetes.io/arch: s390x}\nb:\n  kubernetes.io/os: linux\n  kubernetes.io/arch: s390x",
            "unschedulable",
            [4],
        ),
        ("nodeSelector:\n  kubernetes.io/arch: {{ .Values.cpu | lower }}", "#\ncpu: X64", "node-label", [2]),
        (
            "nodeSelector: {{ toJson .Values.on_nodes }}",
            "on_nodes:\n  kubernetes.io/os: linux\n  beta.kubernetes.io/arch: amd64",
            "deprecated-label",
            [3],
        ),
        (
            "affinity:\n  {{- tpl .Values.affinity . | nindent 4 }}",
            """
            affinity: |
              nodeAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  nodeSelectorTerms:
                    - matchExpressions:
                        - key: kubernetes.io/arch
                          operator: In
                          values: [s390x]
            """,
            "unschedulable",
            [8],
        ),
        (
            "{{- if .Values.mainframe }}\nnodeSelector: {kubernetes.io/arch: s390x}\n{{- end }}",
            "arch: s390x\nmainframe: true",
            "unschedulable",
            [2],
        ),
        ("os:\n  name: {{ .Values.system }}", "#\n#\nsystem: Linux", "os-field", [3]),
        (
            "os: {name: windows}\nsecurityContext:\n  {{- toYaml .Values.context | nindent 4 }}",
            "other: {fsGroup: 1}\ncontext:\n  runAsNonRoot: true\n  fsGroup: 1",
            "os-field",
            [4],
        ),
        (
            "tolerations:\n  {{- toYaml .Values.tolerations | nindent 4 }}",
            "#\ntolerations: [{operator: Exists, value: arm}]",
            "unschedulable",
            [2],
        ),
        (
            "initContainers:\n  {{- toYaml .Values.before | nindent 4 }}",
            "before:\n  - name: wait\n    image: registry.example/wait:1\n    nodeSelector: {a: b}",
            "misplaced-field",
            [4],
        ),
    ],
)
def test_a_finding_shows_the_line_of_its_value(project, spec, values, rule, lines):
    deploy(project, values, pod=NO_SELECTOR.replace("spec:", f"spec:\n{textwrap.indent(spec, '  ')}"))
    assert lines in [value_lines(finding) for finding in project.check().findings if finding.rule == rule]


def test_a_host_path_shows_the_value_that_is_a_part_of_it(project):
    mount = (
        "      volumeMounts: [{name: run, mountPath: /run}]\n  volumes:\n    - name: run\n      hostPath:\n"
    )
    pod = POD_TEMPLATE + mount + "        path: {{ .Values.run }}/docker.sock\n        type: Socket\n"
    deploy(
        project, "#\nrun: /var/run", pools="pools: {a: {platform: linux/amd64, runtime: cri-o}}\n", pod=pod
    )
    assert [(item.rule, value_lines(item)) for item in project.check().findings] == [("runtime-socket", [2])]


@pytest.mark.parametrize("way", HANDED_DOWN)
def test_a_value_that_a_parent_hands_down_shows_the_line_of_its_own_app(project, way):
    write_chart(project)
    selector = "spec:\n  nodeSelector:\n    kubernetes.io/arch: {{ .Values.arch }}"
    project.write("chart/templates/pod.yaml", NO_SELECTOR.replace("spec:", selector))
    apps = "".join(f"  - name: {name}\n    own: {{arch: s390x}}\n" for name in ("web", "draft-web", "api"))
    for blank_lines in (0, 1):
        write_parent(project, "#\n" * blank_lines + f"apps:\n{apps}arch: s390x", way)
        lines = {finding.pod: value_lines(finding)[0] - blank_lines for finding in project.check().findings}
        assert lines == {"Pod/web": 3, "Pod/draft-web": 5, "Pod/api": 7}


@pytest.mark.parametrize(
    ("values", "path", "meant"),
    [
        (ARM, ".Values.podOptions.nodeSelector", "podOptions.nodeSelector"),
        (ARM, '(index .Values "the-pod" "nodeSelector")', "the-pod.nodeSelector"),
        (f"podOptions: {{{ARM}}}", ".Values.nodeSelector", "nodeSelector"),
        (f"global: {{{ARM}}}", ".Values.nodeSelector", "nodeSelector"),
        (f"global: {{{ARM}}}", "((.Values.global).pod).nodeSelector", "global.pod.nodeSelector"),
        (f"image: {{{ARM}}}", ".Values.nodeSelector", "nodeSelector"),
        (f"podOption: {{{ARM}}}", ".Values.podOptions.nodeSelector", "podOptions.nodeSelector"),
        (ARM.replace("nodeSelector", "node_selectors"), ".Values.nodeSelector", "nodeSelector"),
    ],
)
def test_placement_under_a_key_that_is_not_read_names_the_one_that_is(project, values, path, meant):
    deploy(project, values, "podOptions: {}\nthe-pod: {}", pod=reading(path))
    assert misplaced(project) == [("prod.yaml:1", f"the chart reads {meant}")]


@pytest.mark.parametrize(
    "values",
    [
        "tolerations: [{key: arch, operator: Exists}]",
        "runtimeClassName: gvisor",
        "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 17}]}}",
    ],
)
def test_a_field_that_the_chart_does_not_take(project, values):
    deploy(project, values)
    ((where, advice),) = misplaced(project)
    assert (where, f"takes no {values.partition(':')[0]}" in advice) == ("prod.yaml:1", True)


def test_one_component_misses_what_another_gets(project):
    worker = "{{- with .Values.worker }}\n" + reading(".pod.nodeSelector", "worker") + "{{- end }}"
    worker = worker.replace(".Values.image", "$.Values.image")
    values = f"server: {{{ARM}}}\nworker: {{{ARM}}}"
    deploy(project, values, "worker: {pod: {}}", pod=reading(".Values.server.nodeSelector"), worker=worker)
    assert misplaced(project) == [("prod.yaml:2", "the chart reads worker.pod.nodeSelector")]


def holding(kind):
    return f"apiVersion: a.example/v1\nkind: {kind}\nmetadata: {{name: a}}\ndata: {{{{ %s }}}}"


@pytest.mark.parametrize(
    ("values", "templates"),
    [
        ("nodeSelector: {}\ntolerations: []\naffinity: {nodeAffinity: {}}\nruntimeClassName: ''", {}),
        ("service: {affinity: ClientIP}\ningress: {affinity: {cookie: route}}", {}),
        (ARM, {"other": holding("Database") % "toJson .Values.nodeSelector"}),
        (ARM, {"other": holding("ConfigMap") % "toJson .Values | b64enc"}),
        (ARM, {"other": holding("Secret") % "toJson .Values"}),
        (ARM, {"pod": POD_TEMPLATE.replace(".Values.nodeSelector", 'dict "kubernetes.io/arch" "arm64"')}),
        (f"{ARM}\nown: {{a: b}}", {"pod": reading("default .Values.nodeSelector .Values.own")}),
        (f"{ARM}\nown: '{{{{ len .Values.nodeSelector }}}}'", {}),
        (f"{ARM}\nregion: eu\naccount: 1\ndomain: example", {}),
        (f"grafana: {{{ARM}}}", {}),
        (f"worker: {{enabled: false, pod: {{{ARM}}}}}", {}),
        (
            f"worker: {{count: 0, {ARM}}}",
            {
                "other": "{{ if .Values.worker.count }}\n"
                + reading(".Values.worker.nodeSelector")
                + "{{ end }}"
            },
        ),
        (
            "default: {nodeSelector: &spot {spot: aws}}\nworker: {enabled: no, nodeSelector: *spot}",
            {},
        ),
    ],
)
def test_values_that_are_not_misplaced(project, values, templates):
    deploy(project, values, **{"pod": NO_SELECTOR, **templates})
    assert (misplaced(project), project.check().summary.pods) == ([], 1)


def test_values_for_a_subchart(project):
    deploy(project, f"db: {{{ARM}}}\nglobal: {{tolerations: [{{key: arch}}]}}")
    write_chart(project, extra=DEPENDENCY)
    assert misplaced(project) == []
    files = {
        "db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}",
        "db/values.yaml": "{primary: {}, image: {repository: registry.example/db, tag: v2}}",
        "db/templates/pod.yaml": reading(".Values.primary.nodeSelector"),
    }
    project.write("chart/charts/db-1.0.0.tgz", archive(files))
    findings = misplaced(project)
    assert [where for where, _ in findings] == ["prod.yaml:1", "prod.yaml:2"]
    assert findings[0][1] == "the chart reads db.primary.nodeSelector"


def test_a_file_that_two_charts_share_need_only_be_read_by_one(project):
    deploy(project, ARM, pod=NO_SELECTOR)
    assert len(misplaced(project)) == len(misplaced(project, "prod.yaml")) == 1
    write_chart(project, "other")
    entries = (f"{{chart: {chart}, values: [prod.yaml]}}" for chart in ("chart", "other"))
    project.write("podfit.yaml", f"helm: [{', '.join(entries)}]")
    assert [misplaced(project, *paths) for paths in ((), ("prod.yaml",), ("chart",))] == [[], [], []]


def test_of_what_a_parent_hands_down_only_an_apps_own_value_must_be_read(project):
    write_chart(project)
    project.write("chart/templates/pod.yaml", NO_SELECTOR)
    write_parent(project, f"tolerations: [{{key: arch}}]\napps:\n  - name: web\n    own:\n      {ARM}\n")
    assert [where for where, _ in misplaced(project)] == ["prod.yaml:5"]


def test_a_suppression_stands_in_the_values(project):
    deploy(project, f"# podfit: ignore[misplaced-field] for the next version\n{ARM}", pod=NO_SELECTOR)
    assert (misplaced(project), project.check().summary.suppressed) == ([], 1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "app.yaml",
            """
            apiVersion: helm.toolkit.fluxcd.io/v2
            kind: HelmRelease
            metadata: {name: shop}
            spec:
              chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: ops}}}
              postRenderers: [{kustomize: {images: [{name: registry.example/shop, newTag: v2}]}}]
              values:
                global: {nodeSelector: {kubernetes.io/arch: arm64}}
                nodeSelector: {kubernetes.io/arch: s390x}
            """,
        ),
        (
            "kustomization.yaml",
            """
            namespace: web
            helmGlobals: {chartHome: .}
            helmCharts:
              - name: chart
                releaseName: shop
                namespace: web
                valuesInline:
                  global: {nodeSelector: {kubernetes.io/arch: arm64}}
                  nodeSelector: {kubernetes.io/arch: s390x}
            """,
        ),
    ],
)
@pytest.mark.usefixtures("kustomize")
def test_values_are_followed_through_kustomize(project, name, text):
    write_chart(project)
    project.write("podfit.yaml", POOLS)
    project.write(name, text)
    findings = {finding.rule: finding for finding in project.check().findings}
    assert place(findings["misplaced-field"]) == f"{name}:8"
    assert f"{name}:9" in map(place, findings["unschedulable"].related)


def test_a_pod_that_has_the_selector_anyway_does_not_excuse_another(project):
    fixed = reading('dict "kubernetes.io/arch" "arm64"', "fixed")
    deploy(project, ARM, pod=reading(".Values.web.nodeSelector"), defaults="web: {}", fixed=fixed)
    assert misplaced(project) == [("prod.yaml:1", "the chart reads web.nodeSelector")]
    project.write("chart/templates/pod.yaml", reading('dict "kubernetes.io/arch" "amd64"', "twin"))
    assert misplaced(project) == []


def test_an_anchor_whose_alias_is_in_a_list_is_not_misplaced(project):
    deploy(
        project, "default: {nodeSelector: &spot {spot: aws}}\njobs: [{nodeSelector: *spot}]", pod=NO_SELECTOR
    )
    assert misplaced(project) == []


@pytest.mark.parametrize(
    ("key", "expected"), [("db", [("prod.yaml:2", "the chart reads store.nodeSelector")]), ("store", [])]
)
def test_a_dependency_with_an_alias_takes_no_values_under_its_name(project, key, expected):
    deploy(project, f"{key}:\n  {ARM}\n")
    write_chart(project, extra="dependencies: [{name: db, version: 1.0.0, alias: store}]\n")
    write_chart(project, "chart/charts/db", name="db")
    project.write("chart/charts/db/templates/pod.yaml", reading(".Values.nodeSelector", "db"))
    assert misplaced(project) == expected
