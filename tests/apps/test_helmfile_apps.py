"""Which apps a helmfile gives, on which cluster, and how much of each is judged."""

import pytest

from podfit.files.files import Files
from podfit.report.json_report import report_data
from render.rendering import DEPLOYMENT, Rendered, place, plan, pod_spec, write_base, write_chart
from support import require

pytestmark = pytest.mark.usefixtures("helm")

POOLS = "pools: {general: linux/amd64, graviton: linux/arm64}\n"
OLD_IMAGE = "{image: {repository: registry.example/old}}"
REMOTE = "releases: [{name: ingress, chart: corp/ingress}]\n"


@pytest.fixture
def helm():
    return require("helm")


@pytest.fixture
def shop(project):
    """Its chart fails on the pool "graviton" if it is given OLD_IMAGE."""
    write_chart(project)
    project.write("podfit.yaml", POOLS)
    project.images({"registry.example/old:v1": ["linux/amd64"]})
    return project


def apps(project, *fields):
    listed = report_data(project.check())["apps"]
    return sorted(tuple(app[field] for field in fields or ("name", "state", "causeId")) for app in listed)


def severities(project):
    return [finding.split()[0] for finding in project.findings() if "missing-node-selector" in finding]


@pytest.mark.parametrize(
    ("path", "text", "is_helmfile"),
    [
        ("deploy/helmfile.yaml.gotmpl", "{{ readFile `x` }}", True),
        ("helmfile.d/00.yml", "", True),
        ("clusters/prod.yaml", f"helmDefaults: {{wait: true}}\n{REMOTE}", True),
        ("all.yaml", "helmfiles: [apps/*.yaml]", True),
        ("helmfile.d/values/web.yaml", "image: web", False),
        ("history.yaml", "releases: [{version: 1}]", False),
        ("apps.yaml", f"project: default\n{REMOTE}", False),
        ("values-prod.yaml", REMOTE, False),
    ],
)
def test_what_is_a_helmfile(project, path, text, is_helmfile):
    project.write(path, text)
    assert Files(project.root).helmfiles == [path] * is_helmfile


def test_remote_charts_are_counted_without_helm_and_their_values_are_no_skipped_files(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    helmfile = """
        releases:
          - {name: a, chart: corp/a, values: ["../config/{{ .Release.Name }}.yaml"], secrets: [gone.yaml]}
          - {name: b, chart: "oci://user:hunter2@registry.example/b"}
          - {name: c, chart: "git::https://git.example/c.git@chart?ref=1"}
          - {name: d, chart: corp/d, installed: false, values: [../config/d.yaml]}
        repositories: [{name: corp, url: "https://charts.example"}]
        """
    project.write("clusters/prod.yaml", helmfile)
    project.write("config/a.yaml", "replicas: 1")
    project.write("config/d.yaml", "replicas: 1")
    report = report_data(project.check())
    assert apps(project, "name", "line", "causeId") == [
        (name, line, "remote-source") for line, name in enumerate("abc", 2)
    ]
    assert {entry["path"] for entry in report["notChecked"]} == {"clusters/prod.yaml"}
    assert "hunter2" not in str(report)


def test_the_roots_default_environment_reaches_a_helmfile_that_declares_others(project):
    project.write("helmfile.yaml", "environments: {default: {}}\n---\nhelmfiles: [sub/helmfile.yaml.gotmpl]")
    releases = "releases: [{name: 'web-{{ .Environment.Name }}', chart: corp/web}]"
    project.write("sub/helmfile.yaml.gotmpl", f"environments: {{lab: {{}}}}\n---\n{releases}")
    assert [app["name"] for app in report_data(project.check())["apps"]] == ["web-default"]


def test_a_named_folder_includes_a_helmfile_that_is_a_template(project):
    project.write("deploy/helmfile.yaml.gotmpl", REMOTE)
    (project.root / ".git").mkdir()
    assert "0 of 1 app" in project.run("check", "deploy").stdout


def test_a_finding_shows_the_line_of_each_value(shop):
    helmfile = """
        environments:
          prod: {values: [prod.yaml]}
        ---
        releases:
        {{- if true }}
          - name: web
            chart: ./chart
            values: [web.yaml.gotmpl]
            set:
              - {name: nodeSelector.team, value: blue}
        {{- end }}
        """
    shop.write("helmfile.yaml.gotmpl", helmfile)
    shop.write("prod.yaml", "# The version.\nweb: {version: v2}")
    values = """
        {{- $registry := "registry.example" }}
        image:
          repository: {{ $registry }}/old
          tag: {{ .Values.web.version | quote }}
        """
    shop.write("web.yaml.gotmpl", values)
    rendered = Rendered(shop)
    (unit,), (pod,), (image,) = rendered.plan.units, rendered.pods, rendered.images
    assert list(map(place, image.origins)) == ["web.yaml.gotmpl:3", "prod.yaml:2"]
    assert list(map(place, pod_spec(pod)["nodeSelector"]["team"].origins)) == ["helmfile.yaml.gotmpl:10"]
    assert place(unit.app) == "helmfile.yaml.gotmpl:6"
    assert {"prod.yaml", "web.yaml.gotmpl", "helmfile.yaml.gotmpl"} <= unit.inputs


def test_test_pods_are_left_out(shop):
    hook = DEPLOYMENT.replace("name: app", "name: app\n  annotations: {helm.sh/hook: test}")
    shop.write("chart/templates/tests/probe.yaml", hook)
    shop.write("helmfile.yaml", "releases: [{name: web, chart: ./chart}]")
    assert Rendered(shop).texts == ["registry.example/shop:v1"]


def test_each_release_finds_its_cluster(shop):
    clusters = "".join(f"  {name}: {{paths: [{name}/]}}\n" for name in ("prod", "edge", "eu", "us"))
    shop.write("podfit.yaml", f"clusters:\n{clusters}")
    helmfile = """
        environments:
          prod: {}
          shops: {kubeContext: edge}
          europe: {values: [eu/state.yaml]}
          dev: {}
        ---
        releases:
          - {name: web, chart: ./chart}
          - name: hub
            chart: corp/hub
            kubeContext: us
            installedTemplate: '{{ eq .Environment.Name "prod" }}'
        """
    shop.write("helmfile.yaml", helmfile)
    shop.write("eu/state.yaml", "a: 1")
    shop.write("us/releases.yaml", "helmfiles: [../shared.yaml]")
    shop.write("shared.yaml", REMOTE)
    assert sorted((unit.app.name, unit.cluster) for unit in plan(shop).units) == [
        ("hub (prod)", "us"),
        ("ingress", "us"),
        ("web", "prod"),
        ("web (dev)", ""),
        ("web (europe)", "eu"),
        ("web (shops)", "edge"),
    ]


def test_a_helmfile_that_takes_any_environment_is_read_for_each_cluster(shop):
    shop.write("podfit.yaml", "clusters: {eu: {paths: []}, us: {paths: []}}")
    environments = "environments:\n  {{ .Environment.Name }}:\n    values: [{{ .Environment.Name }}.yaml]\n"
    shop.write("helmfile.yaml.gotmpl", f"{environments}---\nreleases: [{{name: web, chart: ./chart}}]")
    shop.write("eu.yaml", "a: 1")
    shop.write("us.yaml", "a: 1")
    assert apps(shop, "cluster", "state") == [("eu", "judged"), ("us", "judged")]


def test_a_helmfile_that_its_parent_passes_over_is_a_root(project):
    project.write("helmfile.yaml", "environments: {prod: {}}\n---\nhelmfiles: [below.yaml]")
    project.write("below.yaml", REMOTE)
    assert apps(project, "name") == [("ingress",)]


def test_a_helmfile_from_before_version_1(shop):
    helmfile = """
        environments:
          prod:
            values:
              - {name: new, is_old: true}
              {{- if .Values.is_old }}
              - {name: old}
              {{- end }}
        ---
        environments:
          prod:
            values: [{host: registry.example}]
        releases:
          - name: web
            chart: ./chart
            values:
              - image: {repository: {{ .Values.host }}/{{ .Environment.Values.name }} }
        """
    shop.write("helmfile.yaml", helmfile)
    assert (apps(shop), severities(shop)) == ([("web (prod)", "judged", "")], ["error"])


@pytest.mark.parametrize(
    ("values", "cause", "severity"),
    [
        ('password: {{ requiredEnv "DB" }}', "variable", "error"),
        ('password: {{ requiredEnv "DB" | b64enc }}', "variable", "error"),
        ("apiKey: ref+vault://kv/shop#/key", "secret", "error"),
        ('token: {{ fetchSecretValue "ref+vault://kv/shop" | quote }}', "secret", "error"),
        ('mode: {{ env "MODE" | default "a" }}', "variable", "warning"),
        ('{{ if env "PIN" }}nodeSelector: {kubernetes.io/arch: amd64}{{ end }}', "variable", "warning"),
        ('mode: {{ exec "touch" (list "ran") }}', "plugin", "warning"),
        ('{{ exec "touch" (list "ran") }}', "plugin", "warning"),
        ('mode: {{ readFile "../outside.txt" }}', "missing-values", "warning"),
        ("mode: {{ .Values.gone.deeper }}", "render-failed", "warning"),
        ("mode: {{ .Values.gone | trim }}", "render-failed", "warning"),
        ("mode: {{ nonsense }}", "render-failed", "warning"),
        ("mode: [", "invalid", "warning"),
    ],
)
def test_values_that_cannot_be_read_leave_one_release_partly_judged(
    shop, monkeypatch, values, cause, severity
):
    monkeypatch.setenv("PIN", "1")
    (shop.root.parent / "outside.txt").write_text("private")
    shop.write("web.yaml.gotmpl", values)
    shop.write("other.yaml.gotmpl", "mode: {{ upper .Release.Name }}")
    helmfile = f"""
        releases:
          - {{name: web, chart: ./chart, values: [{OLD_IMAGE}, web.yaml.gotmpl]}}
          - {{name: other, chart: ./chart, values: [other.yaml.gotmpl]}}
        """
    shop.write("helmfile.yaml", helmfile)
    assert apps(shop) == [("other", "judged", ""), ("web", "partly", cause)]
    assert severities(shop) == [severity]
    assert not (shop.root / "ran").exists()


@pytest.mark.parametrize(
    ("fields", "cause", "severity"),
    [
        ("values: [gone.yaml]", "missing-values", "warning"),
        ("values: ['https://git.example/values.yaml']", "remote-source", "warning"),
        ("secrets: [gone.yaml]", "secret", "warning"),
        ("secrets: [password.yaml]", "secret", "error"),
        ("secrets: [switch.yaml]", "secret", "warning"),
        ("namespace: '{{ requiredEnv `NAMESPACE` }}'", "variable", "warning"),
        ("postRenderer: ./edit.sh", "plugin", "warning"),
        ("dependencies: [{chart: corp/redis}]", "missing-dependency", "error"),
        ("condition: gone.enabled", "variable", "warning"),
        ("installedTemplate: '{{ env `WEB` | default false }}'", "variable", "warning"),
    ],
)
def test_fields_that_leave_a_release_partly_judged(shop, fields, cause, severity):
    shop.write("password.yaml", "db:\n  password: ENC[AES256_GCM,data:AA==,type:str]\nsops: {version: 3}")
    shop.write("switch.yaml", "pinned: ENC[AES256_GCM,data:AA==,type:bool]\nsops: {version: 3}")
    image = "set: [{name: image.repository, value: registry.example/old}]"
    shop.write("helmfile.yaml", f"releases: [{{name: web, chart: ./chart, {image}, {fields}}}]")
    assert (apps(shop), severities(shop)) == ([("web", "partly", cause)], [severity])


def test_an_unknown_in_the_helmfile_concerns_only_the_releases_that_use_it(shop):
    helmfile = """
        environments:
          default:
            values: [state.yaml.gotmpl]
        ---
        repositories:
          - name: corp
            password: {{ requiredEnv "TOKEN" | b64dec }}
        releases:
          - name: own
            chart: ./chart
            values:
              - mode: {{ env "MODE" | default "a" }}
          - name: plain
            chart: ./chart
            values:
              - mode: {{ .Values.known }}
          - name: copied
            chart: ./chart
            values:
              - mode: {{ .Values.required }}
          - name: defaulted
            chart: ./chart
            values: [whole.yaml.gotmpl]
        """
    shop.write("helmfile.yaml.gotmpl", helmfile)
    state = 'known: a\nrequired: {{ requiredEnv "A" }}\nweb:\n  tag: {{ env "B" | default "v1" }}'
    shop.write("state.yaml.gotmpl", state)
    shop.write("whole.yaml.gotmpl", "{{ toYaml .Values.web }}")
    partly = [(name, "partly") for name in ("copied", "defaulted", "own")]
    assert apps(shop, "name", "state") == [*partly, ("plain", "judged")]


def test_only_the_config_gives_environment_variables(shop, monkeypatch):
    monkeypatch.setenv("TAG", "from-the-shell")
    shop.write("helmfile.yaml", "releases: [{name: web, chart: ./chart, values: [web.gotmpl]}]")
    shop.write("web.gotmpl", 'image:\n  tag: {{ requiredEnv "TAG" }}')
    assert Rendered(shop).texts == ["registry.example/shop:$unknown(env.TAG)"]
    shop.write("podfit.yaml", "variables: {TAG: v2}")
    assert (Rendered(shop).texts, apps(shop)) == (["registry.example/shop:v2"], [("web", "judged", "")])


def test_a_release_that_a_variable_may_switch_on_is_counted(project):
    helmfile = """
        releases:
          - {name: old, chart: corp/old, installed: false}
        {{- if env "INGRESS" }}
          - {name: ingress, chart: corp/ingress}
        {{- end }}
        """
    project.write("helmfile.yaml.gotmpl", helmfile)
    assert apps(project) == [("helmfile.yaml.gotmpl", "unjudged", "variable")]


def test_a_kustomization_a_folder_and_a_patched_chart(shop):
    require("kustomize")
    write_base(shop)
    shop.write("plain/deeper/app.yaml", DEPLOYMENT.replace("app:1", "plain:1"))
    helmfile = """
        releases:
          - {name: overlay, chart: ./base, values: [{images: [{name: registry.example/app, newTag: "2"}]}]}
          - {name: folder, chart: ./plain, namespace: shop}
          - name: patched
            chart: ./chart
            strategicMergePatches:
              - {apiVersion: v1, kind: Pod, metadata: {name: patched}, spec: {nodeSelector: {a: b}}}
            jsonPatches:
              - target: {version: v1, kind: Pod, name: patched}
                patch: [{op: replace, path: /spec/containers/0/image, value: registry.example/new}]
        """
    shop.write("helmfile.yaml", helmfile)
    rendered = Rendered(shop)
    assert rendered.texts == ["registry.example/app:2", "registry.example/new"]
    assert pod_spec(rendered.pods[1])["nodeSelector"].plain() == {"a": "b"}
    assert [unit.namespace for unit in rendered.plan.applied_files["plain/deeper/app.yaml"]] == ["shop"]
    assert apps(shop, "name", "state") == [(name, "judged") for name in ("folder", "overlay", "patched")]
    shop.write("plain/more.yaml.gotmpl", DEPLOYMENT)
    assert ("folder", "partly", "plugin") in apps(shop)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("releases:\n  - name: [", 2, "not valid YAML"),
        ("- a", 1, "write a mapping"),
        ("# A comment.\nreleases: web", 2, "write a list"),
        ("releases:\n  - web", 2, "a release is a mapping"),
        ("releases:\n  - {name: web}", 2, "needs a `name` and a `chart`"),
        ("releases:\n  - {name: web, chart: ./gone}", 2, "there is no folder ./gone"),
        ("releases:\n  - {name: web, chart: a/b, values: a.yaml}", 2, "write a list"),
        ("releases:\n  - {name: web, chart: a/b, installed: maybe}", 2, "write true or false"),
        ("releases:\n  - {name: web, chart: a/b, condition: web.on}", 2, "end it in `.enabled`"),
        ("releases:\n  - {name: '{{ fail `no` }}', chart: a/b}", 2, "fails: no"),
        ("releases:\n  - {name: web, inherit: [{template: gone}]}", 2, 'no template "gone"'),
        ("templates: {a: &a {inherit: [{template: a}]}}\nreleases: [*a]", 1, "inherit each other"),
        ("helmfiles:\n  - helmfile.yaml", 2, "includes itself"),
        ("helmfiles:\n  - gone/*.yaml", 2, "not in the project"),
        ("helmfiles:\n  - git::https://git.example/a.git@helmfile.yaml", 2, "not in the project"),
        ("bases:\n  - helmfile.yaml", 1, "refuses `bases` in a base"),
        ("bases:\n  - /etc/hosts", 2, "not in the project"),
    ],
)
def test_bad_input_is_a_counted_app_and_hides_no_other(project, text, line, words):
    project.write("helmfile.yaml", text)
    project.write("other/helmfile.yaml", REMOTE)
    skips = {skip.path: skip for skip in Rendered(project).skips}
    assert words in skips["helmfile.yaml"].reason
    assert skips["helmfile.yaml"].span.line == line
    assert apps(project, "state") == [("unjudged",)] * 2


def test_a_later_run_notices_an_edit_to_what_a_template_reads(shop):
    shop.write("helmfile.yaml", "releases: [{name: web, chart: ./chart, values: [web.gotmpl]}]")
    shop.write("web.gotmpl", 'image: {repository: {{ readFile (print "image" ".txt") }} }')
    for image, status in (("registry.example/shop", 0), ("registry.example/old", 1)):
        shop.write("image.txt", image)
        assert shop.run("check").returncode == status


def test_the_chart_of_an_unreadable_release_is_not_judged_on_its_defaults(shop):
    shop.write("helmfile.yaml", "releases: [{name: web, chart: ./chart, values: a.yaml}]")
    assert apps(shop) == [("web", "unjudged", "invalid")]


def test_a_missing_base_leaves_the_releases_partly_judged(shop):
    releases = "releases:\n  - name: web\n    chart: ./chart\n    installed: {{ .Values.web.wanted }}"
    shop.write("helmfile.yaml.gotmpl", f"bases: [gone.yaml]\n---\n{releases}")
    assert apps(shop) == [("web", "partly", "missing-values")]


def test_an_environment_that_is_declared_only_when_it_is_chosen(project):
    helmfile = """
        environments:
        {{- if eq .Environment.Name "default" }}
          default: {}
        {{- else }}
          prod:
            values: [{a: 1}]
        {{- end }}
        ---
        """
    project.write("helmfile.yaml.gotmpl", f"{helmfile}{REMOTE}")
    assert apps(project, "name") == [("ingress",), ("ingress (prod)",)]


def test_a_helmfile_inside_its_chart(shop):
    shop.write("chart/helmfile.yaml", "releases: [{name: web, chart: ., values: [values-prod.yaml]}]")
    shop.write("chart/values-prod.yaml", OLD_IMAGE)
    assert (apps(shop), severities(shop)) == ([("web", "judged", "")], ["error"])


@pytest.mark.parametrize(
    ("more", "expected"),
    [("gone.yaml", [("ingress",)]), ("certificate.yaml.gotmpl", [])],
)
def test_a_release_that_is_off_counts_only_if_unknown_values_may_switch_it_on(project, more, expected):
    helmfile = """
        environments:
          default: {values: [state.yaml, MORE]}
        ---
        releases:
          - name: ingress
            chart: corp/ingress
            installed: {{ .Values.wanted }}
        """
    project.write("helmfile.yaml.gotmpl", helmfile.replace("MORE", more))
    project.write("state.yaml", "wanted: false")
    project.write("certificate.yaml.gotmpl", 'pem: {{ readFile "gone.pem" | b64enc }}')
    assert apps(project, "name") == expected
