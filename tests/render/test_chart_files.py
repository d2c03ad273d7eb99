"""`.Files` holds what git ignores, as it does in helm."""

import json
import os
import subprocess

import pytest

from podfit.files.files import Files
from podfit.render import stage
from render.rendering import POD_TEMPLATE, Rendered, write_chart

pytestmark = pytest.mark.usefixtures("helm")

IGNORED = "conf/\n*.txt\n*.json\n*.bin\nbuild/\nnode_modules/\n"


def write_chart_with_tag(project, code, folder="chart", values=""):
    write_chart(project, folder)
    project.write(".gitignore", IGNORED)
    project.write(f"{folder}/values.yaml", project.read(f"{folder}/values.yaml") + values)
    project.write(f"{folder}/templates/pod.yaml", POD_TEMPLATE.replace("{{ .Values.image.tag }}", code))


def tags(project):
    rendered = Rendered(project)
    assert not rendered.skips
    return [text.partition(":")[2] for text in rendered.texts]


@pytest.fixture
def paths_read(monkeypatch):
    paths, read_bytes = set(), Files.read_bytes
    monkeypatch.setattr(Files, "read_bytes", lambda files, path: paths.add(path) or read_bytes(files, path))
    return paths


@pytest.mark.parametrize(
    ("code", "values"),
    [
        ('{{ .Files.Get "conf/prod/tag.txt" }}', ""),
        ("{{ $.Files.GetBytes `conf/prod/tag.txt` | toString }}", ""),
        ('{{ .Files.Lines "conf/prod/tag.txt" | first }}', ""),
        ('{{ range .Files.Glob "conf/*/{tag,other}.txt" }}{{ toString . }}{{ end }}', ""),
        ('{{ range $path, $_ := .Files.Glob "**/tag.txt" }}{{ $.Files.Get $path }}{{ end }}', ""),
        ("{{ range $path, $data := .Files }}{{ if eq (len $data) 2 }}{{ toString . }}{{ end }}{{ end }}", ""),
        ('{{ "conf/prod/tag.txt" | .Files.Get }}', ""),
        ('{{ index .Files "conf/prod/tag.txt" | toString }}', ""),
        ('{{ $files := .Files }}{{ $files.Get "conf/prod/tag.txt" }}', ""),
        ('{{ .Files.Get (printf "conf/%s/tag.txt" .Values.env) }}', "env: prod"),
        ('{{ .Files.Get (printf "%s/prod/tag.txt" .Values.folder) }}', "folder: conf"),
        ('{{ .Files.Get (print .Values.env ".txt") }}', "env: prod"),
        ('{{ .Files.Get (print (lower .Values.env) ".txt") }}', "env: PROD"),
        ("{{ .Files.Get .Values.file }}", "file: conf/prod/tag.txt"),
        ("{{ range .Files.Glob .Values.glob }}{{ toString . }}{{ end }}", "glob: '**g.txt'"),
        ("{{ tpl .Values.code . }}", """code: "{{ .Files.Get \\"conf/prod/tag.txt\\" }}\""""),
        ('{{ tpl (.Files.Get "template.txt") . }}', ""),
    ],
)
def test_a_template_sees_what_it_sees_in_helm(project, helm, code, values):
    write_chart_with_tag(project, code, values=values)
    project.write("chart/conf/prod/tag.txt", "v7")
    project.write("chart/prod.txt", "v7" if "print " in code else "other")
    project.write("chart/template.txt", '{{ .Files.Get "conf/prod/tag.txt" }}')
    output = subprocess.run(
        [helm, "template", project.root / "chart"], capture_output=True, check=True
    ).stdout
    assert b'"registry.example/shop:v7"' in output
    assert tags(project) == ["v7"]


@pytest.mark.parametrize("rules", ["conf/", "*.txt", "tag.txt\n!*"])
def test_helmignore_still_hides_a_file(project, rules):
    write_chart_with_tag(project, '{{ .Files.Get "conf/tag.txt" | default "none" }}')
    project.write("chart/conf/tag.txt", "v7")
    project.write("chart/.helmignore", rules)
    assert tags(project) == ["none"]


def test_a_subchart_and_a_parameter_ask_for_files_too(project):
    write_chart_with_tag(project, "{{ .Files.Get .Values.file }}")
    write_chart_with_tag(project, '{{ .Files.Get "db.txt" }}', "chart/charts/db")
    project.write("chart/charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}")
    project.write("chart/charts/db/db.txt", "v8")
    project.write("chart/chosen.txt", "v7")
    source = {"path": "chart", "helm": {"parameters": [{"name": "file", "value": "chosen.txt"}]}}
    application = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "spec": {"source": source}}
    project.write("app.yaml", json.dumps(application))
    assert sorted(tags(project)) == ["v7", "v8"]


@pytest.mark.parametrize(
    "code",
    [
        "v7",
        '{{ .Files.Get "tag.txt" }}',
        '{{ range .Files.Glob "*.txt" }}{{ toString . }}{{ end }}',
    ],
)
def test_what_no_template_asks_for_is_not_read(project, paths_read, code):
    write_chart_with_tag(project, code, folder=".", values="file: tag.txt")
    project.write("tag.txt", "v7")
    unused = ("node_modules/a/b.txt", "build/b.txt", ".git/objects/b", "program.bin")
    for path in unused:
        project.write(path, "unused")
    assert tags(project) == ["v7"]
    assert paths_read.isdisjoint(unused)


def test_a_large_folder_that_a_value_happens_to_name_is_left_out(project, paths_read, monkeypatch):
    monkeypatch.setattr(stage, "MAX_STAGED_BYTES", 100_000)
    values = "file: build/tag.txt\nwords: [build, program, conf]"
    write_chart_with_tag(project, "{{ .Files.Get .Values.file }}", values=values)
    project.write("chart/build/tag.txt", "v7")
    for number in range(600):
        project.write(f"chart/build/objects/{number}", "x" * 1000)
    os.truncate(project.write("chart/program.bin", ""), 6 << 20)
    (project.root / "chart/conf").symlink_to(project.root.parent)
    assert tags(project) == ["v7"]
    assert not [path for path in paths_read if "objects" in path]


def test_a_requested_link_out_of_the_project_is_refused(project):
    write_chart_with_tag(project, '{{ .Files.Get "tag.txt" }}')
    (project.root.parent / "outside").write_text("v7")
    (project.root / "chart/tag.txt").symlink_to(project.root.parent / "outside")
    assert "chart/tag.txt is a link out of the project" in Rendered(project).reason


def test_a_glob_does_not_bring_in_an_ignored_schema(project):
    write_chart_with_tag(project, '{{ len (.Files.Glob "*.json") }}')
    project.write("chart/values.schema.json", '{"type": "object", "required": ["licence"]}')
    assert tags(project) == ["0"]


@pytest.mark.parametrize(
    "code",
    [
        '{{ .Files.Get "conf/tag.txt" }}',
        '{{ range .Files.Glob "conf/*" }}{{ toString . }}{{ end }}',
        '{{ .Files.Get (printf "conf/%s.txt" "tag") }}',
    ],
)
def test_a_cached_answer_follows_an_ignored_file(project, tmp_path, code):
    (project.root / ".git").mkdir()
    write_chart_with_tag(project, f"v{code}")
    project.write("podfit.yaml", "pools: {amd: linux/amd64}")
    project.images({f"registry.example/shop:v{tag}": ["linux/amd64"] for tag in ("", "1")})
    project.images({"registry.example/shop:v2": ["linux/arm64"]})

    def status():
        return project.run("check", env={"PODFIT_CACHE_DIR": str(tmp_path / "cache")}).returncode

    assert status() == 0
    tag_file = project.write("chart/conf/tag.txt", "2")
    assert status() == 1
    tag_file.write_text("1")
    assert status() == 0
    tag_file.write_text("2")
    assert status() == 1
    tag_file.unlink()
    assert status() == 0
    assert any((tmp_path / "cache").iterdir())
