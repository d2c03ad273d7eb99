"""Which tasks of a DAG can run."""

import json

import pytest

SKIPPED = {"when": "a == b"}
UNKNOWN = {"when": "{{workflow.status}} == b"}


def images(argo, tasks, target="", version="v3.7.0"):
    """Return the names of the tasks and hooks that get a pod. Each runs an image of its own name."""
    templates = [{"name": name, "container": {"image": name, "command": ["run"]}} for name in "abch"]
    tasks = [{"name": name, "template": name, **fields} for name, fields in tasks.items()]
    dag = {"name": "all", "dag": {"target": target, "tasks": tasks}}
    spec = f"entrypoint: all\ntemplates: {json.dumps([dag, *templates])}"
    return "".join(sorted(argo.run(spec, version=version).images))


@pytest.mark.parametrize(
    ("first", "depends", "expected"),
    [
        (SKIPPED, "a", "bc"),
        (SKIPPED, "a.Succeeded", ""),
        (SKIPPED, "a.Succeeded || a.Skipped", "bc"),
        (SKIPPED, "!a.Failed", "bc"),
        (SKIPPED, "!a.Skipped", ""),
        (UNKNOWN, "a.Succeeded", "abc"),
        (UNKNOWN, "a.Skipped", "abc"),
        ({}, "a.Failed", "abc"),
        ({}, "a.Skipped", "a"),
        ({"withParam": "[]"}, "a.Succeeded", ""),
        ({"withItems": [1], **SKIPPED}, "a.Succeeded", "bc"),
        (SKIPPED, "missing.Succeeded", "bc"),
        (SKIPPED, "a.Succeeded && c", "bc"),
        (SKIPPED, "a.Succeeded &&", "bc"),
    ],
)
def test_depends(argo, first, depends, expected):
    assert images(argo, {"a": first, "b": {"depends": depends}, "c": {"depends": "b"}}) == expected


@pytest.mark.parametrize(
    ("target", "expected"), [("a", "a"), ("b", "ab"), ("a c", "ac"), ("{{workflow.status}}", "abc")]
)
def test_target(argo, target, expected):
    assert images(argo, {"a": {}, "b": {"dependencies": ["a"]}, "c": {}}, target) == expected


@pytest.mark.parametrize(
    ("event", "expression", "expected"),
    [
        ("done", "tasks.a.status != 'Running'", "h"),
        ("done", "tasks.a.status == 'Running'", ""),
        ("exit", "true", ""),
    ],
)
def test_hooks_of_a_skipped_task(argo, event, expression, expected):
    hooks = {event: {"template": "h", "expression": expression}}
    assert images(argo, {"a": {**SKIPPED, "hooks": hooks}}) == expected
