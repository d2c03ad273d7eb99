"""Under which key of a release's values the selector goes."""

import json

import pytest
from ruamel.yaml import YAML

from fixes.charts import ARCH, METADATA, NEW, OLD, POOLS, chart, deployment, lock_chart, release
from podfit.fixes.planning import fix_project
from podfit.render.process import Runner
from support import require

SELECTOR = {"kubernetes.io/arch": "amd64"}
TWO_PODS = deployment("-api", ".Values.api.image", ".Values.api.nodeSelector | default .Values.nodeSelector")
TWO_PODS += deployment("-ui", ".Values.ui.image", ".Values.ui.nodeSelector | default .Values.nodeSelector")
TWO_IMAGES = f"api: {{image: {OLD}}}\nui: {{image: {NEW}}}\n"
LIBRARY = """\
{{- range $name, $controller := .Values.controllers }}
{{- $default := dig "nodeSelector" nil (default dict $.Values.defaultPodOptions) }}
{{- $own := dig "nodeSelector" nil (default dict $controller.pod) }}
""" + deployment("-{{ $name }}", "$controller.containers.main.image", "$own | default $default")
LIBRARY += "{{- end }}\n"


@pytest.fixture(autouse=True)
def two_pools(bench):
    require("helm")
    bench.write("podfit.yaml", POOLS)


def fixed_values(bench, files, values="", unsafe=False):
    lock_chart(bench.project, files)
    text = bench.fixed(release(values), unsafe)
    return text and YAML(typ="safe").load(text)["spec"]["values"]


def reason(bench):
    (obstacle,) = bench.fix().obstacles
    return obstacle.reason


def test_the_narrowest_key_is_chosen(bench):
    assert fixed_values(bench, chart(TWO_PODS, TWO_IMAGES)) == {"api": {"nodeSelector": SELECTOR}}


def test_a_key_that_narrows_another_pod_too_is_unsafe(bench):
    files = chart(deployment("-api", ".Values.api.image") + deployment("-ui", ".Values.ui.image"), TWO_IMAGES)
    assert fixed_values(bench, files) is None
    assert (bench.fix().unsafe_count, bench.fix().obstacles) == (1, ())
    assert fixed_values(bench, files, unsafe=True) == {"nodeSelector": SELECTOR}


def test_each_pod_of_a_release_gets_its_own_key(bench):
    values = fixed_values(bench, chart(TWO_PODS, TWO_IMAGES.replace(NEW, OLD)))
    assert values == {"api": {"nodeSelector": SELECTOR}, "ui": {"nodeSelector": SELECTOR}}
    assert bench.fix().count == 2


def test_a_declared_key_that_no_template_reads_is_passed_over(bench):
    files = chart(deployment(selector="(.Values.global).nodeSelector"))
    assert fixed_values(bench, files) == {"global": {"nodeSelector": SELECTOR}}


def test_a_subchart_s_key_stands_under_its_alias(bench):
    files = {f"charts/web/{name}": text for name, text in chart().items()}
    files["Chart.yaml"] = METADATA + "dependencies: [{name: web, version: 1.0.0, alias: front}]\n"
    assert fixed_values(bench, files) == {"front": {"nodeSelector": SELECTOR}}


def controllers(**images):
    containers = {name: {"containers": {"main": {"image": image}}} for name, image in images.items()}
    return f"controllers: {json.dumps(containers)}\n"


def test_a_key_that_only_a_helper_reads_is_found(bench):
    values = fixed_values(bench, chart(LIBRARY, ""), controllers(api=OLD, ui=NEW))
    assert values["controllers"]["api"]["pod"] == {"nodeSelector": SELECTOR}
    assert "pod" not in values["controllers"]["ui"]


def test_a_selector_that_the_key_replaces_is_repeated(bench):
    written = controllers(api=OLD, ui=NEW) + "defaultPodOptions: {nodeSelector: {kubernetes.io/os: linux}}\n"
    values = fixed_values(bench, chart(LIBRARY, ""), written)
    assert values["controllers"]["api"]["pod"]["nodeSelector"] == {"kubernetes.io/os": "linux", **SELECTOR}


def test_a_selector_that_is_set_already_is_extended_if_it_reaches_no_more(bench):
    written = controllers(api=OLD) + "defaultPodOptions: {nodeSelector: {kubernetes.io/os: linux}}\n"
    values = fixed_values(bench, chart(LIBRARY, ""), written)
    assert values["defaultPodOptions"]["nodeSelector"] == {"kubernetes.io/os": "linux", **SELECTOR}


def test_a_template_s_default_selector_is_kept(bench):
    files = chart(deployment(selector='.Values.nodeSelector | default (dict "kubernetes.io/os" "linux")'))
    assert fixed_values(bench, files) == {"nodeSelector": {"kubernetes.io/os": "linux", **SELECTOR}}


def test_a_key_that_breaks_the_render_does_not_hide_the_others(bench):
    template = '{{ if .Values.ui.nodeSelector }}{{ fail "no longer supported" }}{{ end }}\n' + deployment()
    files = chart(template, f"image: {OLD}\nui: {{nodeSelector: {{}}}}\n")
    assert fixed_values(bench, files) == {"nodeSelector": SELECTOR}


@pytest.mark.parametrize(
    "other",
    [
        "apiVersion: v1\nkind: ConfigMap\ndata:\n  jobs: {{ toJson .Values.nodeSelector | quote }}",
        "apiVersion: db.example/v1\nkind: Database\nspec:\n  nodeSelector: {{ toJson .Values.nodeSelector }}",
    ],
)
def test_a_key_that_changes_anything_else_is_no_fix(bench, other):
    assert fixed_values(bench, chart(f"{deployment()}---\n{other}\n"), unsafe=True) is None
    assert "changes only this release's placement" in reason(bench)


def test_a_checksum_of_the_values_may_change(bench):
    annotated = "  annotations: {checksum/values: {{ toYaml .Values | sha256sum }} }\nspec:\n  template:"
    files = chart(deployment().replace("spec:\n  template:", annotated))
    assert fixed_values(bench, files) == {"nodeSelector": SELECTOR}


def test_the_order_of_the_output_may_change(bench):
    names = ", ".join(f"n{number}: 1" for number in range(20))
    service = "apiVersion: v1\nkind: Service\nspec:\n  externalIPs: {{ keys .Values.names | toJson }}\n"
    files = chart(f"{deployment()}---\n{service}", f"image: {OLD}\nnames: {{{names}}}\n")
    assert fixed_values(bench, files) == {"nodeSelector": SELECTOR}


def test_a_chart_that_reads_no_key_gets_advice(bench):
    assert fixed_values(bench, chart(deployment(selector="dict")), unsafe=True) is None
    result = bench.project.run("check", "--fix")
    assert result.returncode == 1
    assert "No automatic fix for Deployment/web in web: the chart gives it no nodeSelector" in result.stderr
    assert "post-renderer" in result.stderr


def required(*values):
    expression = {"key": "kubernetes.io/arch", "operator": "In", "values": list(values)}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}


def test_affinity_serves_where_the_chart_has_no_selector(bench):
    files = chart(deployment(selector="dict", affinity=".Values.affinity"))
    assert fixed_values(bench, files) == {"affinity": required("amd64")}


def test_several_values_become_affinity_and_keep_the_template_s_own(bench):
    bench.write("podfit.yaml", "pools: {a: linux/amd64, b: linux/arm64, c: linux/riscv64}")
    spread = {
        "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}
    }
    template = deployment(affinity=f".Values.affinity | default (fromJson `{json.dumps(spread)}`)")
    values = fixed_values(bench, chart(template, f"image: {NEW}\n"))
    assert values == {"affinity": spread | required("amd64", "arm64")}


CLOSED = {"type": "object", "additionalProperties": False, "properties": {"image": {}}}


def test_a_key_that_the_schema_refuses_is_no_fix(bench):
    files = chart(values=f"image: {OLD}\n", schema=json.dumps(CLOSED))
    assert fixed_values(bench, files, unsafe=True) is None
    assert "values.schema.json refuses nodeSelector" in reason(bench)


def test_a_wider_key_is_taken_if_the_schema_refuses_the_narrow_one(bench):
    schema = {"properties": {"api": {"$ref": "#/$defs/part"}}, "$defs": {"part": CLOSED}}
    files = chart(TWO_PODS, TWO_IMAGES.replace(NEW, OLD), schema=json.dumps(schema))
    assert fixed_values(bench, files) == {"nodeSelector": SELECTOR}


@pytest.mark.parametrize(
    "schema",
    [
        '{"$ref": "https://schemas.example/values.json"}',
        '{"required": ["password"]}',
        '{"$ref": "#"}',
        '{"properties": {"nodeSelector": {"type": "nonsense"}}}',
        "[",
        "7",
    ],
)
def test_a_schema_that_has_nothing_against_the_key_is_no_obstacle(bench, schema, monkeypatch):
    monkeypatch.setattr("urllib.request.urlopen", lambda *_: pytest.fail("a schema was fetched"))
    assert fixed_values(bench, chart(schema=schema)) == {"nodeSelector": SELECTOR}


def test_a_library_s_schema_is_found_by_its_url(bench):
    url = "https://schemas.example/library/values.schema.json"
    files = chart(values=f"image: {OLD}\n", schema=json.dumps({"$ref": url}))
    files["charts/library/Chart.yaml"] = METADATA.replace("web", "library") + "type: library\n"
    files["charts/library/values.schema.json"] = json.dumps({"$id": url, **CLOSED})
    assert fixed_values(bench, files) is None


def test_a_fix_takes_two_more_renders_and_a_check_takes_none(bench, monkeypatch):
    lock_chart(bench.project, chart(TWO_PODS, TWO_IMAGES))
    bench.write("app.yaml", release())
    renders, run = [], Runner.run

    def counting(self, title, *arguments):
        renders.append(title)
        return run(self, title, *arguments)

    monkeypatch.setattr(Runner, "run", counting)
    checker = bench.project.checker()
    checker.check()
    assert renders.count("helm template") == 1
    assert ARCH in fix_project(checker, None).rewrites["app.yaml"].new.text
    assert renders.count("helm template") == 3


def test_a_key_that_a_patch_overrules_is_not_written_beside_one_that_works(bench):
    require("kustomize")
    lock_chart(bench.project, chart(TWO_PODS, TWO_IMAGES.replace(NEW, OLD)))
    patch = json.dumps([{"op": "add", "path": "/spec/template/spec/nodeSelector", "value": {}}])
    renderers = [{"kustomize": {"patches": [{"target": {"name": "web-ui"}, "patch": patch}]}}]
    text = bench.fixed(release() + f"  postRenderers: {json.dumps(renderers)}\n")
    assert YAML(typ="safe").load(text)["spec"]["values"] == {"api": {"nodeSelector": SELECTOR}}
    assert [obstacle.pod for obstacle in bench.fix().obstacles] == ["Deployment/web-ui"]


def library_chart():
    return {
        "Chart.yaml": METADATA,
        "templates/app.yaml": '{{ include "library.all" . }}',
        "charts/library/Chart.yaml": METADATA.replace("web", "library") + "type: library\n",
        "charts/library/values.yaml": "defaultPodOptions: {nodeSelector: {}}\n",
        "charts/library/templates/_all.tpl": '{{ define "library.all" }}\n' + LIBRARY + "{{ end }}",
    }


def test_only_a_key_that_a_library_does_not_read_is_misplaced(bench):
    lock_chart(bench.project, library_chart())
    selector = "nodeSelector: {kubernetes.io/os: linux}"
    bench.write("app.yaml", release(controllers(api=NEW) + f"defaultPodOptions: {{{selector}}}\n"))
    assert bench.project.findings() == []
    bench.write("app.yaml", release(controllers(api=NEW) + f"{selector}\n"))
    (finding,) = bench.project.check().findings
    assert (finding.rule, finding.help) == (
        "misplaced-field",
        "the chart reads defaultPodOptions.nodeSelector",
    )
