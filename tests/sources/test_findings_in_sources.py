"""A finding on an object of a source stands on a line of the user's."""

import json

import pytest

from sources.releases import (
    CHART,
    CHART_LINE,
    IMAGE_LINE,
    OWN_IMAGE,
    POD,
    missing_selector,
    output,
    provide,
    release,
    write_shop,
)


@pytest.fixture
def shop(project):
    return write_shop(project)


@pytest.mark.parametrize("place", ["store", "copy"])
def test_each_release_has_its_own_finding_on_its_own_line(shop, place):
    provide(shop, place=place)
    shop.write("b.yaml", release("b", OWN_IMAGE.format("")))
    expected = [missing_selector("a.yaml", CHART_LINE), missing_selector("b.yaml", IMAGE_LINE)]
    assert shop.findings() == expected
    assert [shop.findings("a.yaml"), shop.findings("b.yaml")] == [expected[:1], expected[1:]]
    for finding in shop.check().findings:
        assert (
            finding.related[0].span.path.endswith("/templates/pod.yaml"),
            finding.related[0].span.line,
        ) == (True, 8)
    assert shop.check().summary.files == 3


def test_pods_of_one_release_stay_apart_on_one_line(shop):
    other = POD.replace("name: {{", "name: other-{{")
    provide(shop, {**CHART, "templates/other.yaml": other})
    shop.write("podfit.yaml", "pools: {graviton: linux/arm64}\n")
    found = [(finding.rule, finding.span.line, finding.label) for finding in shop.check().findings]
    assert found == [
        ("image-platform", CHART_LINE, f"this brings in Pod/{name}") for name in ("a", "other-a")
    ]


@pytest.mark.parametrize(
    "text",
    [
        release("b", OWN_IMAGE.format("  # podfit: ignore[image-platform]")),
        release("b", annotations="{podfit/ignore: missing-node-selector}"),
    ],
    ids=["comment", "annotation"],
)
def test_a_suppression_holds_for_its_release_alone(shop, text):
    shop.write("b.yaml", text)
    # Until the chart is there, nobody can tell whether the suppression is needed.
    assert not [finding for finding in shop.findings() if "unused-ignore" in finding]
    provide(shop)
    assert shop.findings() == [missing_selector("a.yaml", CHART_LINE)]
    assert (shop.findings("b.yaml"), shop.check().summary.suppressed) == ([], 1)
    shop.write("podfit.yaml", "pools: {general: linux/amd64}\n")
    assert [finding.split()[1] for finding in shop.findings()] == ["unused-ignore"]


@pytest.mark.parametrize("place", ["store", "copy"])
def test_what_is_idle_in_a_source_is_no_news(shop, place):
    annotated = POD.replace("metadata:", "metadata:\n  annotations: {podfit/ignore: os-field}")
    files = {
        **CHART,
        "templates/pod.yaml": f"# podfit: ignore[node-label]\n{annotated}",
        "templates/off.yaml": f"{{{{ if .Values.off }}}}\n{POD}{{{{ end }}}}\n",
        "values.yaml": CHART["values.yaml"] + "nodeSelector: {team: a}\n",
    }
    provide(shop, files, place)
    report = shop.check()
    assert [finding.rule for finding in report.findings] == ["missing-node-selector"]
    assert report.summary.not_checked == ()


def test_a_misplaced_field_in_a_source_is_an_error_only_if_it_is_refused(shop):
    shop.write("podfit.yaml", "pools: {general: linux/amd64}\n")
    provide(shop, {**CHART, "templates/pod.yaml": f"{POD}      nodeSelector: {{team: a}}\n"})
    assert shop.findings() == [f"error misplaced-field a.yaml:{CHART_LINE}"]


@pytest.mark.parametrize("place", ["store", "copy"])
def test_a_gap_in_a_source_is_counted_on_the_users_line(shop, place):
    provide(shop, {**CHART, "templates/pod.yaml": '{{ fail "no" }}'}, place)
    data = json.loads(output(shop, "check", "--format=json", "--require=apps", "--locked"))
    (app,) = data["apps"]
    places = [*app["gaps"], *data["notChecked"]]
    assert {(entry["path"], entry["line"]) for entry in places} == {("a.yaml", CHART_LINE)}
    assert [(finding["rule"], finding["path"]) for finding in data["findings"]] == [
        ("unknown-image", "a.yaml"),
        ("not-judged", "a.yaml"),
    ]
    assert "@sources" not in json.dumps(data)


def test_fingerprints_and_baselines_outlive_a_new_version_and_a_move_to_a_copy(shop):
    def fingerprints():
        return [issue["fingerprint"] for issue in json.loads(shop.run("check", "--format=gitlab").stdout)]

    provide(shop)
    first = fingerprints()
    output(shop, "check", "--write-baseline=known.json")
    newer = {
        **CHART,
        "values.yaml": CHART["values.yaml"].replace("'1'", "'2'"),
        "templates/pod.yaml": f"# A new first line\n{POD}",
    }
    for place in ("store", "copy"):
        provide(shop, newer, place, "1.1.0")
        assert (len(first), fingerprints()) == (1, first)
        assert "1 in the baseline" in output(shop, "check", "--baseline=known.json")


def test_containers_with_one_repository_each_get_their_own_line(shop):
    containers = """\
  containers:
    {{- range $name, $image := .Values.images }}
    - name: {{ $name }}
      image: {{ include "image" $image }}
    {{- end }}
"""
    files = {
        **CHART,
        "templates/_image.tpl": '{{ define "image" }}{{ .repository }}:{{ .tag }}{{ end }}',
        "templates/pod.yaml": POD.partition("  containers:")[0] + containers,
    }
    provide(shop, files)
    images = (
        f"      {name}: {{repository: registry.example/old, tag: '{tag}'}}\n"
        for tag, name in ((1, "x"), (2, "y"))
    )
    shop.write("a.yaml", release("a", f"  values:\n    images:\n{''.join(images)}"))
    shop.write("podfit.yaml", "pools: {graviton: linux/arm64}\n")
    found = [(finding.image, finding.span.line) for finding in shop.check().findings]
    assert found == [("registry.example/old:1", 9), ("registry.example/old:2", 10)]
