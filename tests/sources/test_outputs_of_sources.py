"""Every output names the files of sources so that a person can read them, and follows their changes."""

import json

import pytest

import podfit
from podfit.engine.checker import Checker
from podfit.engine.unit_check import UnitChecker
from podfit.files.cache import Cache
from podfit.model.source import chart_at
from podfit.project.selection import ProjectFinder
from sources.releases import (
    CHART,
    CHART_LINE,
    IMAGE_LINE,
    OWN_IMAGE,
    POD,
    POOLS,
    missing_selector,
    output,
    provide,
    release,
    write_shop,
)

TEMPLATES = {"store": "<web@1.0.0>/templates/pod.yaml", "copy": "vendor/web/templates/pod.yaml"}
FOUND = [missing_selector("a.yaml", CHART_LINE)]


@pytest.fixture
def shop(project):
    return write_shop(project)


@pytest.mark.parametrize("place", TEMPLATES)
def test_no_output_has_a_virtual_path(shop, place):
    provide(shop, place=place)
    commands = [
        *(("check", f"--format={name}") for name in ("text", "json", "sarif", "github")),
        ("explain", "--format=json"),
        ("impact", "--add-pool=linux/s390x", "--format=json"),
    ]
    for command in commands:
        text = output(shop, *command)
        assert (TEMPLATES[place] in text, "@sources" in text) == (True, False), command
    for command in (
        ("explain", "--verbose"),
        ("explain", "--format=html"),
        ("impact", "--add-pool=linux/s390x"),
    ):
        text = output(shop, *command)
        assert ("a.yaml" in text, "@sources" in text) == (True, False), command


@pytest.mark.parametrize(("place", "start"), [("store", ""), ("copy", "../")])
def test_a_template_is_shown_from_any_folder(shop, place, start):
    provide(shop, place=place)
    (shop.root / "docs").mkdir()
    text = output(shop, "check", "..", cwd="docs")
    assert f"::: {start}{TEMPLATES[place]}:8:14\n 8 |       image: {{{{ .Values.image.repository }}}}" in text


@pytest.mark.parametrize(("place", "related"), [("store", []), ("copy", ["vendor/web/templates/pod.yaml"])])
def test_sarif_locates_only_files_on_the_disk(shop, place, related):
    provide(shop, place=place)
    (result,) = json.loads(shop.run("check", "--format=sarif").stdout)["runs"][0]["results"]
    locations = (*result["locations"], *result["relatedLocations"])
    uris = [location["physicalLocation"]["artifactLocation"]["uri"] for location in locations]
    assert uris[:2] == ["a.yaml", *related]


def test_explain_and_the_api_put_a_pod_on_the_users_line(shop, monkeypatch):
    provide(shop)
    monkeypatch.chdir(shop.root)
    explanation = podfit.explain()
    assert [(pod.location.path, pod.location.line) for pod in explanation.pods] == [("a.yaml", CHART_LINE)]
    assert (TEMPLATES["store"] in repr(explanation), "@sources" in repr(explanation)) == (True, False)


def test_explain_gives_the_users_value_as_the_cause(shop):
    provide(shop)
    shop.write("a.yaml", release("a", OWN_IMAGE.format("")))
    assert f"(image-platform, a.yaml:{IMAGE_LINE})" in output(shop, "explain", "a.yaml")


def test_findings_that_share_a_line_are_told_apart(shop):
    pods = {f"templates/{name}.yaml": POD.replace("{{ .Release.Name }}", name) for name in "xyz"}
    provide(shop, {**CHART, **pods})
    assert "(Pod/x in a), a.yaml:6:19 (Pod/y in a)" in output(shop, "check")


def test_two_sources_of_one_name_and_version_have_different_names(shop):
    sources = [chart_at(f"https://{host}.example", "web", "1.x") for host in ("one", "two")]
    for source in sources:
        shop.lock_source(source, CHART)
    folders = shop.checker().project.files.sources
    assert len({folders.readable(folders.folder(source)) for source in sources}) == 2


@pytest.mark.parametrize(
    ("place", "path"), [("store", "podfit.sources.json"), ("copy", "vendor/web/values.yaml")]
)
def test_naming_the_lock_or_a_copied_file_checks_its_users(shop, place, path):
    provide(shop, place=place)
    shop.write(
        "other.yaml", "{apiVersion: v1, kind: Pod, spec: {containers: [{image: registry.example/old:1}]}}"
    )
    assert shop.findings(path) == FOUND


@pytest.mark.parametrize(
    "command", [("check",), ("check", "pod.yaml"), ("explain",), ("impact", "--add-pool=linux/arm64")]
)
def test_a_broken_lock_stops_every_command(project, command):
    project.write(
        "pod.yaml", "{apiVersion: v1, kind: Pod, spec: {containers: [{image: registry.example/old:1}]}}"
    )
    project.write("podfit.yaml", "pools: {general: linux/amd64}")
    project.write("podfit.sources.json", '{"version": 1,\n<<<<<<< HEAD\n')
    result = project.run(*command)
    assert (result.returncode, "podfit.sources.json:" in result.stderr) == (2, True)


def test_the_summary_leads_to_the_command_that_helps(shop):
    shop.write("b.yaml", release("b"))
    assert "    - https://charts.example/web 1.x (2 apps)\n    Next: run `podfit update`" in output(
        shop, "check"
    )
    locked = provide(shop)
    shop.checker().project.files.sources.store.location(locked.content).unlink()
    assert "Next: run `podfit fetch`" in output(shop, "check")
    assert shop.findings() == [f"warning not-judged {name}.yaml:{CHART_LINE}" for name in "ab"]


def test_a_store_in_the_project_is_not_listed(shop):
    shop.write("podfit.yaml", f"{POOLS}sourceStore: vendor\n")
    shop.write("vendor/notes.txt", "")
    provide(shop)
    assert (shop.checker().project.files.under("vendor"), shop.findings()) == (["vendor/notes.txt"], FOUND)


def test_a_copy_that_git_ignores_is_read(shop):
    provide(shop, place="copy")
    shop.write(".gitignore", "vendor/\n")
    assert shop.findings() == FOUND


def test_a_stored_result_is_kept_until_its_own_source_changes(shop, tmp_path, monkeypatch):
    judged, check = [], UnitChecker.check
    monkeypatch.setattr(UnitChecker, "check", lambda self, unit: judged.append(unit.app) or check(self, unit))

    def run():
        judged.clear()
        finder = ProjectFinder(shop.root, cache=Cache(tmp_path / "results"))
        report = Checker(finder.project_of(shop.root).project).check()
        return [finding.image or finding.rule for finding in report.findings], {
            app.name for app in judged if app
        }

    def with_tag(tag):
        return {**CHART, "values.yaml": CHART["values.yaml"].replace("'1'", f"'{tag}'")}

    old, new = "registry.example/old:1", "registry.example/old:2"
    shop.write("b.yaml", release("b").replace("1.x", "2.x"))
    provide(shop)
    other = chart_at("https://charts.example", "web", "2.x")
    shop.lock_source(other, CHART, "2.0.0")
    assert [run(), run()] == [([old, old], {"a", "b"}), ([old, old], set())]
    locked = shop.lock_source(other, with_tag(2), "2.1.0")
    assert run() == ([old, new], {"b"})
    shop.checker().project.files.sources.store.location(locked.content).unlink()
    assert run() == ([old, "not-judged"], {"b"})
    for tag, image in ((2, new), (1, old)):
        provide(shop, with_tag(tag), "copy")
        assert run()[0] == [image, image]
