import json

import pytest

from podfit.fixes import suppression_edit
from podfit.fixes.edits import apply_edits
from podfit.syntax.text import TextFile

HEAD = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n"
IMAGE = "  - image: registry.example/linux:1"
RULE = "missing-node-selector"


def suppressed(bench, text, path="app.yaml"):
    bench.write(path, text.encode())
    finding = next(one for one in bench.project.check().findings if one.rule != "unused-ignore")
    edit = suppression_edit(TextFile(path, text), finding)
    if edit is None:
        return None
    bench.write(path, apply_edits(text, [edit]).encode())
    assert bench.project.check().summary.suppressed == 1
    return bench.project.read(path)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{IMAGE} # why", f"  # podfit: ignore[{RULE}]\n{IMAGE} # why"),
        (f"{IMAGE} # podfit: ignore[os-field] why", f"{IMAGE} # podfit: ignore[os-field, {RULE}] why"),
        (f"  # podfit: ignore[os-field]\n{IMAGE}\n", f"  # podfit: ignore[os-field, {RULE}]\n{IMAGE}\n"),
    ],
)
def test_a_comment_is_added_or_extended(bench, before, after, ending):
    assert suppressed(bench, (HEAD + before).replace("\n", ending)) == (HEAD + after).replace("\n", ending)


def test_json_takes_no_comment(bench):
    spec = {"containers": [{"image": "registry.example/linux:1"}]}
    text = json.dumps({"apiVersion": "v1", "kind": "Pod", "spec": spec}, indent=2)
    assert suppressed(bench, text, "app.json") is None


def test_a_string_of_several_lines_takes_no_comment(bench):
    text = """\
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: ci}
spec:
  entrypoint: main
  podSpecPatch: |
    {"nodeSelector": {"kubernetes.io/os": "Linux"}}
  templates: [{name: main, container: {image: registry.example/any:1, command: [x]}}]
"""
    assert suppressed(bench, text) is None
