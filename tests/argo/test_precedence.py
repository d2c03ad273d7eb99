"""Which placement wins, where a selector belongs, and what is ignored."""

import pytest

WORK = "container: {image: registry.example/app:1, command: [/app]}"


def nested(top="", outer="", inner="", work=""):
    return f"""
    entrypoint: outer
    templates:
      - {{name: outer, steps: [[{{name: a, template: inner}}]], {outer}}}
      - {{name: inner, dag: {{tasks: [{{name: b, template: work}}]}}, {inner}}}
      - {{name: work, {WORK}, {work}}}
    {top}
    """


def selects(key):
    return f"nodeSelector: {{{key}: x}}"


@pytest.mark.parametrize(
    ("version", "levels", "keys"),
    [
        ("v3.6.0", {"top": selects("top")}, "top"),
        ("v3.6.0", {"top": selects("top"), "work": selects("work")}, "work"),
        ("v3.6.0", {"top": selects("top"), "work": "nodeSelector: {}"}, "top"),
        ("v3.6.0", {"top": selects("top"), "inner": selects("inner")}, "inner"),
        ("v3.5.15", {"top": selects("top"), "inner": selects("inner")}, "top"),
        ("v3.6.0", {"outer": selects("outer")}, ""),
        ("v3.6.0", {"top": f"templateDefaults: {{{selects('d')}}}", "inner": selects("inner")}, "d"),
        ("v3.6.0", {"top": f"templateDefaults: {{{selects('d')}}}", "work": selects("work")}, "d work"),
        ("v3.6.0", {"top": f"templateDefaults: {{{selects('d')}}}", "work": "nodeSelector: null"}, "d"),
        ("v3.0.0", {"top": f"templateDefaults: {{{selects('d')}}}"}, ""),
        ("v3.6.0", {"top": f"podSpecPatch: '{selects('p')}'", "work": selects("work")}, "work p"),
        ("v3.6.0", {"top": selects("top"), "work": "podSpecPatch: 'nodeSelector: {top: null}'"}, ""),
        ("v3.6.0", {"inner": f"podSpecPatch: '{selects('p')}'"}, ""),
    ],
)
def test_selector(argo, version, levels, keys):
    assert list(argo.run(nested(**levels), version=version).selector) == keys.split()


def test_an_empty_affinity_displaces_the_workflows(argo):
    terms = "{nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}"
    top = f"affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {terms}}}}}"
    assert argo.run(nested(top)).pod.placement.terms
    assert argo.run(nested(top, work="affinity: {}")).pod.placement.terms is None


def test_tolerations_merge_by_key_until_a_patch_replaces_them(argo):
    def keys(**levels):
        defaults = {"spec": {"tolerations": [{"key": "a"}, {"key": "b"}]}}
        pod = argo.run(nested("tolerations: [{key: b, value: own}]", **levels), workflowDefaults=defaults).pod
        return [toleration.key + toleration.value for toleration in pod.placement.tolerations]

    assert keys() == ["a", "bown"]
    assert keys(work="podSpecPatch: 'tolerations: [{key: c}]'") == ["c"]


def test_workflow_beats_its_template_which_beats_the_defaults(argo):
    argo.write("lib.yaml", nested("nodeSelector: {a: lib, b: lib}"), "WorkflowTemplate", "lib")
    result = argo.run(
        "workflowSpec: {workflowTemplateRef: {name: lib}, nodeSelector: {a: own}}",
        "CronWorkflow",
        workflowDefaults={"spec": {"nodeSelector": dict.fromkeys("abc", "default")}},
    )
    assert result.selector == {"a": "own", "b": "lib", "c": "default"}
    assert [label.span.path for label in result.pod.trail] == ["app.yaml", "lib.yaml", "lib.yaml"]


@pytest.mark.parametrize(("version", "applied"), [("v3.5.7", False), ("v3.5.8", True)])
def test_an_inherited_patch(argo, version, applied):
    argo.write("lib.yaml", nested(f"podSpecPatch: '{selects('p')}'"), "WorkflowTemplate", "lib")
    result = argo.run("workflowTemplateRef: {name: lib}", version=version)
    assert (bool(result.selector), bool(result.misplaced)) == (applied, not applied)


def test_template_defaults_keep_to_their_type(argo):
    spec = """
    entrypoint: work
    templateDefaults: {container: {image: for-containers}, script: {image: for-scripts}}
    templates: [{name: work, script: {source: ls, image: ""}}]
    """
    assert argo.run(spec).images == ["for-scripts"]


def test_a_patch_may_replace_the_executor(argo):
    result = argo.run(nested("podSpecPatch: 'containers: [{name: wait, image: registry.example/exec:1}]'"))
    assert result.containers["wait"].image.text == "registry.example/exec:1"
    assert "podSpecPatch" in result.containers["wait"].injection.why


@pytest.mark.parametrize(
    ("patch", "is_unknown"),
    [
        ("{{tasks.a.outputs.result}}", True),
        ("nodeSelector: {{tasks.a.outputs.result}}", True),
        ('{"containers": [{"name": "{{tasks.a.outputs.result}}"}]}', True),
        ("a: [", True),
        ('{"containers": [{"name": "main", "resources": {"limits": {"cpu": {{retries}}}}}]}', False),
        (" ", False),
    ],
)
def test_unreadable_patches(argo, patch, is_unknown):
    assert bool(argo.run(nested(work=f"podSpecPatch: '{patch}'")).pod.runtime_unknowns) == is_unknown


@pytest.mark.parametrize(("version", "is_unknown"), [("v3.5.0", False), ("v3.6.0", True), ("v3.7.14", False)])
def test_an_inline_boundary(argo, version, is_unknown):
    spec = f"""
    entrypoint: all
    templates:
      - name: all
        steps: [[{{name: a, inline: {{{selects("a")}, steps: [[{{name: b, inline: {{{WORK}}}}}]]}}}}]]
    """
    result = argo.run(spec, version=version)
    assert (result.selector, bool(result.pod.runtime_unknowns)) == ({}, is_unknown)
    assert len(result.misplaced) == (not is_unknown)


def test_strict_referencing(argo):
    argo.write("lib.yaml", nested(), "WorkflowTemplate", "lib")
    spec, config = (
        f"workflowTemplateRef: {{name: lib}}\n{selects('a')}",
        {"workflowRestrictions": {"templateReferencing": "Strict"}},
    )
    assert [limit.span.line for limit in argo.run(spec, version="v3.7.14", config=config).limits] == [6]
    assert not argo.run(spec, version="v3.7.13", config=config).limits


def test_a_site_in_the_template_lists_what_it_displaces(argo):
    site = argo.run(nested(selects("top"))).pod.site
    assert (site.mapping.line, site.keys, site.displaced) == (9, ("nodeSelector",), (("top", "x"),))
    assert argo.run(nested(selects("top"), work=selects("own"))).pod.site.displaced == ()


@pytest.mark.parametrize(("work", "line"), [("", 5), (selects("own"), None)])
def test_the_site_of_another_files_template(argo, work, line):
    argo.write("lib.yaml", nested(work=work), "WorkflowTemplate", "lib")
    site = argo.run("workflowTemplateRef: {name: lib}").pod.site
    assert (site and site.mapping.line) == line


@pytest.mark.parametrize(
    ("version", "levels", "expected"),
    [
        ("v3.5.5", {"inner": selects("a")}, [(8, False)]),
        ("v3.6.0", {"inner": selects("a")}, []),
        ("v3.6.0", {"outer": selects("a")}, [(7, False)]),
        ("v3.6.0", {"inner": f"podSpecPatch: '{selects('a')}'"}, [(8, False)]),
        ("v3.6.0", {"work": f"sidecars: [{{name: s, {selects('a')}}}]"}, [(9, True)]),
        ("v3.6.0", {"work": "runtimeClassName: a"}, [(9, True)]),
        ("v3.6.0", {"work": "podSpecPatch: 'runtimeClassName: a'"}, []),
        ("v3.6.0", {"top": f"podSpecPatch: 'spec: {{{selects('a')}}}'"}, [(10, False)]),
        ("v3.6.0", {"top": "nodeselector: {a: b}"}, [(10, True)]),
        ("v3.0.0", {"top": f"templateDefaults: {{{selects('a')}}}"}, [(10, False)]),
    ],
)
def test_misplaced(argo, version, levels, expected):
    misplaced = argo.run(nested(**levels), version=version).misplaced
    assert [(field.span.line, field.refused) for field in misplaced] == expected


def test_placement_beside_a_cron_workflows_spec(argo):
    (field,) = argo.run(f"{selects('a')}\nworkflowSpec: {{}}", "CronWorkflow").misplaced
    assert field.advice == "move it to spec.workflowSpec"
