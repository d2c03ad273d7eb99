import pytest

from podfit.model.errors import InputError
from podfit.render import programs
from podfit.render.process import Runner
from render.rendering import POD_TEMPLATE, Rendered, archive, place, plan, pod_spec, write_chart

pytestmark = pytest.mark.usefixtures("helm")

DEPENDENCY = "dependencies:\n  - {name: db, version: ^2.0.0, repository: '%s'%s}\n"


def test_an_image_leads_to_its_template_and_values(project):
    write_chart(project)
    project.write(
        "podfit.yaml", "helm:\n  - {chart: chart, values: [prod.yaml], release: eu, namespace: web}"
    )
    project.write("prod.yaml", "nodeSelector:\n  kubernetes.io/os: linux\nimage:\n  tag: v2\n")
    rendered = Rendered(project)
    (pod,), (image,) = rendered.pods, rendered.images
    assert (pod.name, pod.namespace, pod.path) == ("eu", "web", "chart/templates/pod.yaml")
    assert [label.message for label in pod.trail] == ["rendered with prod.yaml"]
    assert (image.text, place(image), image.span.column) == ("registry.example/shop:v2", f"{pod.path}:12", 14)
    assert list(map(place, image.origins)) == ["chart/values.yaml:2", "prod.yaml:4"]
    selector = pod_spec(pod)["nodeSelector"]["kubernetes.io/os"]
    assert (place(selector), list(map(place, selector.origins))) == (f"{pod.path}:8", ["prod.yaml:2"])


def test_each_set_of_values_is_a_unit_for_its_own_cluster(project):
    write_chart(project)
    project.write(
        "chart/templates/pod.yaml",
        POD_TEMPLATE.replace(".Values.image.tag", ".Capabilities.KubeVersion.Minor"),
    )
    project.write("eu/values.yaml", "{}")
    project.write("common.yaml", "{}")
    project.write(
        "podfit.yaml",
        """
        kubernetes: "1.29"
        clusters: {eu: {paths: ["eu/**"], kubernetes: "1.30"}}
        helm: [{chart: chart, values: [eu/values.yaml, common.yaml]}, {chart: chart, values: [common.yaml]}]
        """,
    )
    rendered = Rendered(project)
    assert [unit.path for unit in rendered.plan.units] == ["eu/values.yaml", "common.yaml"]
    assert rendered.texts == ["registry.example/shop:30", "registry.example/shop:29"]


@pytest.mark.parametrize("entry", ["chart: nowhere", "chart: ../chart", "{chart: chart, values: [no.yaml]}"])
def test_a_config_entry_must_name_what_exists(project, entry):
    write_chart(project)
    project.write("podfit.yaml", f"helm:\n  - {entry}\n")
    with pytest.raises(InputError, match=r"^podfit\.yaml:2:"):
        plan(project)


def test_hooks_and_tests_are_rendered_and_examples_stay_plain(project):
    write_chart(project)
    for hook in ("pre-install", "test"):
        annotated = POD_TEMPLATE.replace("spec:", f"  annotations: {{helm.sh/hook: {hook}}}\nspec:")
        project.write(f"chart/templates/hooks/{hook}.yaml", annotated)
    project.write("chart/ci/build.yaml", "kind: Pod")
    rendered = Rendered(project)
    assert sorted(map(place, rendered.images)) == [
        "chart/templates/hooks/pre-install.yaml:13",
        "chart/templates/hooks/test.yaml:13",
        "chart/templates/pod.yaml:12",
    ]
    assert "chart/templates/pod.yaml" in rendered.plan.claimed
    assert "chart/ci/build.yaml" not in rendered.plan.claimed


def test_spans_through_loops_branches_includes_and_documents(project):
    write_chart(project)
    project.write(
        "chart/values.yaml",
        """
        old: registry.example/old:1
        new: registry.example/new:1
        workers:
          - {name: a, image: "registry.example/a:1"}
          - {name: b, image: "registry.example/b:1"}
        extra:
          - {name: x, image: "registry.example/x:1"}
        """,
    )
    project.write(
        "chart/templates/_helpers.tpl",
        """
        {{/* A comment with {{ braces
        over two lines */}}
        {{- define "sidecar" -}}
        - name: proxy
          image: registry.example/proxy:1
        {{- end }}
        """,
    )
    project.write(
        "chart/templates/pod.yaml",
        """
        apiVersion: v1
        kind: Pod
        metadata: {name: first}
        spec:
          containers:
            - name: main
              {{- if .Values.legacy }}
              image: {{ .Values.old }}
              {{- else }}
              image: {{ .Values.new }}
              {{- end }}
            {{- range .Values.workers }}
            - name: {{ .name }}
              image: {{ .image }}
            {{- end }}
            {{- include "sidecar" . | nindent 4 }}
            {{- toYaml .Values.extra | nindent 4 }}
        ---
        apiVersion: v1
        kind: Pod
        metadata: {name: second}
        spec:
          containers:
            - name: main
              image: {{ .Values.new }}
        """,
    )
    places = [
        (place(image).removeprefix("chart/templates/"), [origin.span.line for origin in image.origins])
        for image in Rendered(project).images
    ]
    assert places == [
        ("pod.yaml:10", [2]),
        ("pod.yaml:14", [4]),
        ("pod.yaml:14", [5]),
        ("pod.yaml:16", [5]),
        ("pod.yaml:17", [7]),
        ("pod.yaml:25", [2]),
    ]


def test_windows_line_endings(project):
    write_chart(project)
    project.write("chart/templates/pod.yaml", POD_TEMPLATE.replace("\n", "\r\n").encode())
    assert list(map(place, Rendered(project).images)) == ["chart/templates/pod.yaml:12"]


def test_unsaved_text_is_rendered(project):
    write_chart(project)
    buffers = {
        "chart/templates/pod.yaml": f"# new\n{POD_TEMPLATE}",
        "chart/values.yaml": "image: {repository: a, tag: b}",
    }
    (image,) = Rendered(project, buffers=buffers).images
    assert (image.text, image.span.line) == ("a:b", 13)


def test_defaults_that_fail_the_schema_still_render(project):
    write_chart(project)
    project.write("chart/values.schema.json", '{"type": "object", "required": ["licence"]}')
    assert Rendered(project).texts == ["registry.example/shop:v1"]


@pytest.mark.parametrize(
    ("switch", "values"),
    [
        (", condition: db.enabled", "db: {enabled: false}"),
        (", alias: store, condition: 'no.such,store.enabled'", "store: {enabled: false}"),
        (", tags: [data]", "tags: {data: false}"),
    ],
)
def test_an_unvendored_dependency_matters_only_when_it_is_on(project, switch, values):
    write_chart(project, extra=DEPENDENCY % ("", switch))
    assert [skip.cause for skip in Rendered(project).skips] == ["missing-dependency"]
    project.write("chart/values.yaml", project.read("chart/values.yaml") + values)
    rendered = Rendered(project)
    assert (rendered.texts, rendered.skips) == (["registry.example/shop:v1"], [])


@pytest.mark.parametrize(("folder", "repository"), [("chart/charts/db", ""), ("db", "file://../db")])
def test_a_subchart_is_judged_through_its_parent(project, folder, repository):
    write_chart(project, extra=(DEPENDENCY % (repository, ", alias: store")).replace("^2", "^1"))
    write_chart(project, folder, name="db")
    project.write("chart/values.yaml", project.read("chart/values.yaml") + "store: {image: {tag: v9}}")
    rendered = Rendered(project)
    (unit,) = rendered.plan.units
    image = next(image for image in rendered.images if image.text == "registry.example/db:v9")
    assert place(image) == f"{folder}/templates/pod.yaml:12"
    assert list(map(place, image.origins)) == [f"{folder}/values.yaml:2", "chart/values.yaml:4"]
    assert f"{folder}/templates/pod.yaml" in unit.inputs


def test_a_packed_subchart_points_at_its_dependency_line_even_if_git_ignores_it(project):
    write_chart(project, extra=DEPENDENCY % ("", ""))
    project.write(".gitignore", "*.tgz")
    files = {
        "db/Chart.yaml": "{apiVersion: v2, name: db, version: 2.1.0}",
        "db/values.yaml": "image: {repository: registry.example/db, tag: v2}",
        "db/values.schema.json": '{"required": ["password"]}',
        "db/templates/pod.yaml": POD_TEMPLATE,
        "db/../../../escaped.yaml": "",
    }
    project.write("chart/charts/db-2.1.0.tgz", archive(files))
    places = {image.text: place(image) for image in Rendered(project).images}
    assert places["registry.example/db:v2"] == "chart/Chart.yaml:5"
    project.write("chart/charts/db-2.1.0.tgz", b"version https://git-lfs")
    assert "is not a chart archive" in Rendered(project).reason


def test_charts_that_depend_on_each_other_are_counted(project):
    write_chart(project, "db", DEPENDENCY.replace("db", "shop") % ("file://../chart", ""), name="db")
    write_chart(project, extra=DEPENDENCY % ("file://../db", ""))
    assert "cycle" in Rendered(project).reason


def test_a_library_is_counted(project):
    write_chart(project, extra="type: library\n")
    rendered = Rendered(project)
    assert [(skip.reason, skip.render) for skip in rendered.skips] == [("a library chart", False)]
    assert not rendered.resources


def test_chance_and_the_clock_do_not_show(project):
    write_chart(project)
    template = POD_TEMPLATE.replace(
        "{{ .Release.Name }}", '"now-{{ now.Year }}-{{ uuidv4 }}-{{ randInt 1 999 }}"'
    )
    project.write(
        "chart/templates/pod.yaml", template.replace(".Values.image.tag", "5 | randAlphaNum | lower")
    )
    rendered = Rendered(project)
    assert rendered.pods[0].name == "now-2000-$random-1"
    assert not rendered.images[0].value.known


def test_a_failure_gives_helms_reason_without_a_temporary_path(project):
    write_chart(project)
    project.write("chart/templates/pod.yaml", '{{ required "set a licence" .Values.licence }}')
    reason = Rendered(project).reason
    assert "set a licence" in reason
    assert "podfit.yaml" in reason
    assert "stage" not in reason


def test_an_endless_template_is_stopped(project, monkeypatch):
    write_chart(project)
    programs.describe_installed("helm")
    monkeypatch.setattr(programs, "TIMEOUT_SECONDS", 0.3)
    project.write(
        "chart/templates/pod.yaml", "{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}"
    )
    assert "was stopped after 0.3 s" in Rendered(project).reason


def test_a_missing_helm_is_counted(project, monkeypatch):
    write_chart(project)
    monkeypatch.setenv("PATH", "")
    assert "helm is not on PATH" in Rendered(project).reason


@pytest.mark.parametrize(
    ("script", "reason"), [("echo v3.10.3", "install helm 3.11.1"), ("echo no >&2; exit 1", "failed: no")]
)
def test_an_old_or_broken_helm_is_not_used(project, monkeypatch, script, reason):
    write_chart(project)
    project.write("bin/helm", f"#!/bin/sh\n{script}\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(project.root / "bin"))
    assert reason in Rendered(project).reason


def test_the_cache_goes_by_content_and_holds_no_secret(project, tmp_path, monkeypatch):
    write_chart(project)
    project.write(
        "chart/templates/key.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: hush}"
    )
    cache, runs, run = tmp_path / "cache", [], Runner.run
    programs.describe_installed("helm")
    monkeypatch.setattr(Runner, "run", lambda *arguments: runs.append(1) or run(*arguments))
    for tag, expected_runs in (("v1", 1), ("v1", 1), ("v2", 2)):
        project.write("chart/values.yaml", f"image: {{repository: a, tag: {tag}}}")
        assert (Rendered(project, cache=cache).texts, len(runs)) == ([f"a:{tag}"], expected_runs)
    assert {b"hush" in entry.read_bytes() for entry in cache.glob("*/*")} == {False}
