"""Go templates are evaluated by the real helm."""

import pytest

from podfit.files.cache import Cache
from podfit.files.reads import ReadLog
from podfit.render.go_template import NO_VALUE, evaluate
from podfit.render.layout import NotRendered
from podfit.render.programs import Programs
from support import require

DATA = {"app": {"name": "Shop", "tag": None, "note": ""}, "count": 1000000, "list": ['"}}\n', "é😀"]}
RESULTS = {
    "{{ .app.name | lower }}.app.name": "shop.app.name",
    '{{ printf "%s .a.b" $.app.name }}': "Shop .a.b",
    "{{ .count }} {{ eq .count 1000000 }} {{ 1.5 }}": "1000000 true 1.5",
    "{{ range $item := .list }}{{ $item }}{{ end }}": '"}}\né😀',
    '{{ .app.tag | default "v1" }}{{ .app.note }}': "v1",
    '{{ $version := semver "1.2.3" }}{{ $version.Minor }}': "2",
    "---\nkind: Secret\n: [": "---\nkind: Secret\n: [",
    '{{ define "inner" }}{{ .name }}{{ end }}{{ template "inner" .app }}': "Shop",
    "{{ randAlpha 3 }}": "$random3",
    "": "",
}


@pytest.fixture
def programs():
    require("helm")
    return Programs(ReadLog(), Cache(None))


@pytest.mark.parametrize("missing_key_error", [False, True])
def test_many_templates_are_evaluated_together(programs, missing_key_error):
    results = evaluate([(text, DATA) for text in RESULTS], programs, missing_key_error=missing_key_error)
    assert results == list(RESULTS.values())


def test_a_missing_key_gives_no_value_at_any_depth(programs):
    assert evaluate([("{{ .a }}", {}), ("{{ .a.b.c }}", {})], programs) == [NO_VALUE, NO_VALUE]


def test_a_missing_key_can_be_an_error(programs):
    with pytest.raises(NotRendered, match=r"^\.app\.other has no value$"):
        evaluate([('{{ .app.other | default "x" }}', DATA)], programs, missing_key_error=True)


def test_a_definition_stands_in_for_a_function(programs):
    results = evaluate(
        [('{{ shout "shout" }} {{ .shout | shout }}', {"shout": "b"})],
        programs,
        definitions='{{ define "shout" }}{{ upper . }}{{ end }}',
        functions={"shout": 'include "shout"'},
    )
    assert results == ["SHOUT B"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [('{{ env "HOME" }}', 'function "env" not defined'), ("{{ upper 1 }}", "expected string; found 1")],
)
def test_a_failure_does_not_name_the_generated_files(programs, text, reason):
    with pytest.raises(NotRendered) as failure:
        evaluate([(text, {})], programs)
    assert str(failure.value) == reason
