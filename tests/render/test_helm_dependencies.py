"""A chart's dependencies come from local copies and from the store."""

import json
import subprocess

import pytest

from podfit.model.source import chart_at
from render.rendering import POD_TEMPLATE, Rendered, archive, place, write_chart
from sources.helm_server import helm_repository

pytestmark = pytest.mark.usefixtures("helm")

URL = "https://charts.example"
COPIES = f"sources: {{'{URL}': vendor}}\n"


def needs(*dependencies):
    """Return the field for Chart.yaml. The first dependency stands on line 5."""
    entries = ({"name": "db", "version": "2.x", "repository": URL, **fields} for fields in dependencies)
    return "dependencies:\n" + "".join(f"  - {json.dumps(entry)}\n" for entry in entries)


def chart(name="db", version="2.0.0", extra=""):
    return {
        "Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: {version}\n{extra}",
        "values.yaml": f"image: {{repository: registry.example/{name}, tag: {version}}}\n",
        "templates/pod.yaml": POD_TEMPLATE,
    }


def write_copy(project, folder, files):
    for name, text in files.items():
        project.write(f"{folder}/{name}", text)


def add_values(project, text):
    project.write("chart/values.yaml", project.read("chart/values.yaml") + text)


def images(project):
    rendered = Rendered(project)
    assert [skip for skip in rendered.skips if not skip.is_switched_off] == []
    return sorted(text.removeprefix("registry.example/") for text in rendered.texts)


def wanted(project):
    return [skip.source for skip in Rendered(project).skips if skip.source]


@pytest.mark.parametrize("repository", [URL, f"{URL}/", "oci://registry.example/charts"])
def test_a_dependency_is_asked_for_and_then_judged(project, repository):
    write_chart(project, extra=needs({"repository": repository}))
    source = chart_at(repository, "db", "2.x")
    assert wanted(project) == [source]
    locked = project.lock_source(source, chart())
    assert images(project) == ["db:2.0.0", "shop:v1"]
    assert [place(pod.trail[-1]) for pod in Rendered(project).pods if "db" in pod.path] == [
        "chart/Chart.yaml:5"
    ]
    project.checker().project.files.sources.store.location(locked.content).unlink()
    (skip,) = Rendered(project).skips
    assert (skip.cause, skip.source, skip.reason.endswith("run `podfit fetch`")) == (
        "not-fetched",
        source,
        True,
    )


def test_one_chart_at_two_versions(project):
    write_chart(project, extra=needs({"alias": "old", "version": "<2"}, {"alias": "new", "version": ">=1"}))
    add_values(project, "new: {image: {repository: registry.example/fork}}")
    old, new = chart_at(URL, "db", "<2"), chart_at(URL, "db", ">=1")
    assert wanted(project) == [old, new]
    project.lock_source(old, chart(version="1.0.0"))
    assert wanted(project) == [new]
    project.lock_source(new, chart())
    assert images(project) == ["db:1.0.0", "fork:2.0.0", "shop:v1"]


def test_a_vendored_chart_wins_but_not_for_an_alias_of_another_version(project):
    write_chart(project, extra=needs({"version": "1.0.0"}, {"alias": "new", "version": "2.0.0"}))
    packed = {f"db/{name}": text for name, text in chart(version="1.0.0").items()}
    project.write("chart/charts/db-1.0.0.tgz", archive(packed))
    project.lock_source(chart_at(URL, "db", "1.0.0"), chart(version="1.0.1"))
    project.lock_source(chart_at(URL, "db", "2.0.0"), chart())
    assert images(project) == ["db:1.0.0", "db:2.0.0", "shop:v1"]


def test_a_local_copy_of_another_version_keeps_its_aliases_and_conditions(project):
    project.write("podfit.yaml", COPIES)
    write_chart(project, extra=needs({"alias": "a"}, {"alias": "b", "condition": "b.enabled"}))
    add_values(project, "a: {image: {tag: mine}}\nb: {enabled: false}")
    write_copy(project, "vendor/db", chart(version="0.0.0-dev"))
    assert images(project) == ["db:mine", "shop:v1"]


def test_a_copy_has_dependencies_of_its_own_and_is_an_input_of_its_user(project):
    project.write("podfit.yaml", f"sources: {{'{URL}/db': vendor/db}}")
    write_chart(project, extra=needs({}))
    own = needs({"name": "common", "repository": "file://../common"}, {"name": "cache"})
    write_copy(project, "vendor/db", chart(extra=own))
    write_copy(project, "vendor/common", chart("common"))
    assert wanted(project) == [chart_at(URL, "cache", "2.x")]
    project.lock_source(chart_at(URL, "cache", "2.x"), chart("cache"))
    assert images(project) == ["cache:2.0.0", "common:2.0.0", "db:2.0.0", "shop:v1"]
    (unit,) = Rendered(project).plan.units
    assert (unit.path, "vendor/common/values.yaml" in unit.inputs) == ("chart/Chart.yaml", True)


def test_an_edit_in_a_local_copy_reaches_its_user(project, tmp_path):
    project.write("podfit.yaml", f"{COPIES}exclude: [vendor]")
    write_chart(project, extra=needs({}))
    for version in ("2.0.0", "2.0.1"):
        write_copy(project, "vendor/db", chart(version=version))
        assert f"registry.example/db:{version}" in Rendered(project, cache=tmp_path / "cache").texts
    unsaved = {"vendor/db/values.yaml": chart(version="2.0.2")["values.yaml"]}
    assert "registry.example/db:2.0.2" in Rendered(project, buffers=unsaved).texts


@pytest.mark.parametrize("pattern", ["vendor/**", "**/templates/**", "**/db*/**"])
def test_exclude_hides_no_template_of_a_source(project, pattern):
    project.write("podfit.yaml", f"{COPIES}exclude: ['{pattern}']")
    write_chart(project, extra=needs({}))
    write_copy(project, "vendor/db", chart())
    assert "db:2.0.0" in images(project)


def test_a_failed_render_names_every_dependency_that_is_on(project):
    write_chart(project, extra=needs({}, {"name": "off", "condition": "off.enabled"}, {"name": "common"}))
    add_values(project, '"off": {enabled: false}')
    project.write("chart/templates/pod.yaml", '{{ include "common.pod" . }}')
    assert wanted(project) == [chart_at(URL, "db", "2.x"), chart_at(URL, "common", "2.x")]


def test_a_library_may_lack_a_library(project):
    write_chart(project, extra=needs({"name": "outer"}))
    project.write("chart/templates/pod.yaml", '{{ include "outer.pod" . }}')
    libraries = {
        "outer": ('{{ include "inner.pod" . }}', needs({"name": "inner"})),
        "inner": (POD_TEMPLATE, ""),
    }
    for name, (body, extra) in libraries.items():
        assert wanted(project) == [chart_at(URL, name, "2.x")]
        files = {
            "Chart.yaml": chart(name, extra=f"type: library\n{extra}")["Chart.yaml"],
            "templates/_pod.tpl": f'{{{{- define "{name}.pod" }}}}\n{body}\n{{{{- end }}}}',
        }
        project.lock_source(chart_at(URL, name, "2.x"), files)
    assert images(project) == ["shop:v1"]


@pytest.mark.parametrize(("values", "is_wanted"), [("", True), ("db: {enabled: false}", False)])
def test_a_dependency_whose_own_defaults_may_overrule_its_tags_is_asked_for(project, values, is_wanted):
    write_chart(project, extra=needs({"condition": "db.enabled", "tags": ["data"]}))
    add_values(project, f"tags: {{data: false}}\n{values}")
    assert bool(wanted(project)) == is_wanted


@pytest.mark.parametrize(
    ("fields", "cause", "advice"),
    [
        ({"repository": "@corp"}, "missing-dependency", "write the URL in place of @corp"),
        ({"repository": "alias:corp"}, "missing-dependency", "write the URL in place of alias:corp"),
        ({"repository": "s3://charts"}, "missing-dependency", "run `helm dependency build`"),
        ({"repository": "file://../db"}, "missing-dependency", "run `helm dependency build`"),
        ({"repository": "https://${HOST}/charts"}, "variable", "name a local copy"),
    ],
)
def test_what_update_cannot_fetch_is_not_asked_of_it(project, fields, cause, advice):
    write_chart(project, extra=needs(fields))
    (skip,) = Rendered(project).skips
    assert (skip.cause, skip.source, advice in skip.reason) == (cause, None, True)


def test_a_login_in_a_repository_stays_out_of_the_gap(project):
    write_chart(project, extra=needs({"repository": "https://me:hunter2@charts.example"}))
    assert "hunter2" not in repr(Rendered(project).skips)


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize("api_version", ["v1", "v2"])
def test_the_lock_that_helm_writes_wins_while_it_is_in_step(
    project, helm, tmp_path, monkeypatch, api_version, is_named
):
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"HELM_{name}_HOME", str(tmp_path / name))
    imports = ["data", {"parent": "p", "child": "c"}]
    fields = {
        "version": ">=2 <3",
        "condition": "a.on",
        "tags": ["é&"],
        "import-values": imports,
        "alias": "a",
    }
    file = "chart/requirements.yaml" if api_version == "v1" else "chart/Chart.yaml"
    with helm_repository(tmp_path / "served") as repository:
        repository.add("db", "2.1.0")
        declared = needs({**fields, "repository": "@corp" if is_named else repository.url})
        project.write("chart/Chart.yaml", f"apiVersion: {api_version}\nname: shop\nversion: 1.0.0\n")
        project.write(file, (project.read(file) if api_version == "v2" else "") + declared)
        for arguments in (["repo", "add", "corp", repository.url], ["dependency", "update", "chart"]):
            subprocess.run([helm, *arguments], cwd=project.root, check=True, capture_output=True)
    (project.root / "chart/charts/db-2.1.0.tgz").unlink()
    assert wanted(project) == [chart_at(repository.url, "db", "2.1.0")]
    project.write(file, project.read(file).replace("<3", "<4"))
    assert wanted(project) == ([] if is_named else [chart_at(repository.url, "db", ">=2 <4")])


def test_a_packaged_chart_renders_with_all_that_it_may_hold(project):
    write_chart(project, extra=needs({}))
    packed = {f"cache/{name}": text for name, text in chart("cache").items()}
    files = {
        **chart(extra="kubeVersion: '<1.10'\n" + needs({"name": "cache"})),
        ".helmignore": "conf/\n",
        "conf/image.txt": "registry.example/from-file:1",
        "crds/crd.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition}",
        "values.schema.json": '{"$ref": "unfetchable://schema.json"}',
        "charts/cache-2.0.0.tgz": archive(packed),
    }
    image = '{{ .Files.Get "conf/image.txt" }}'
    files["templates/pod.yaml"] = POD_TEMPLATE.replace(POD_TEMPLATE.rpartition("image: ")[2], image)
    project.lock_source(chart_at(URL, "db", "2.x"), files)
    assert images(project) == ["cache:2.0.0", "from-file:1", "shop:v1"]
    project.lock_source(chart_at(URL, "db", "2.x"), {**files, "Chart.yaml": chart()["Chart.yaml"]})
    assert len(images(project)) == 3


@pytest.mark.parametrize("linked", ["templates", "templates/pod.yaml", "values.yaml", "charts/cache"])
def test_a_local_copy_may_have_links(project, linked):
    project.write("podfit.yaml", f"{COPIES}exclude: ['shared']")
    write_chart(project, extra=needs({}))
    write_copy(project, "vendor/db", chart())
    write_copy(project, "vendor/db/charts/cache", chart("cache"))
    link = project.root / "vendor/db" / linked
    link.symlink_to(link.rename(project.root / "shared"))
    assert images(project) == ["cache:2.0.0", "db:2.0.0", "shop:v1"]
