"""Details of merging and of template look-up that differ between releases."""

import pytest

WORK = "{name: work, container: {image: app, command: [run]}}"


@pytest.mark.parametrize(("version", "effect"), [("v3.5.4", "NoExecute"), ("v3.5.5", "")])
def test_a_default_toleration_takes_the_fields_of_the_one_that_it_displaces(argo, version, effect):
    defaults = {"spec": {"tolerations": [{"key": "gpu"}, {"key": "os"}]}}
    spec = f"entrypoint: work\ntolerations: [{{key: os, effect: NoExecute}}]\ntemplates: [{WORK}]"
    tolerations = argo.run(spec, version=version, workflowDefaults=defaults).pod.placement.tolerations
    assert [(one.key, one.effect) for one in tolerations] == [("gpu", effect), ("os", "NoExecute")]


def test_a_field_that_template_defaults_displace_is_pointed_out(argo):
    spec = """
    entrypoint: work
    templateDefaults: {tolerations: [{key: gpu, operator: Exists}, {key: os}]}
    templates:
      - {name: work, tolerations: [{key: os, value: windows}], container: {image: app, command: [run]}}
    """
    pod = argo.run(spec).pod
    assert "Exists" in pod.placement.refusal.message
    assert 'copies this to the toleration for "gpu"' in pod.trail[0].message


@pytest.mark.parametrize(("second_key", "warnings"), [("os", 1), ("gpu", 0)])
def test_default_tolerations_with_one_key(argo, second_key, warnings):
    tolerations = [{"key": "os", "effect": "NoSchedule"}, {"key": second_key, "effect": "NoExecute"}]
    defaults = {"spec": {"tolerations": tolerations}}
    limits = argo.run(f"entrypoint: work\ntemplates: [{WORK}]", workflowDefaults=defaults).limits
    assert [limit.certain for limit in limits] == [False] * warnings


@pytest.mark.parametrize(
    ("version", "template", "image"),
    [
        ("v3.5.5", "outer", "parent"),
        ("v3.5.6", "outer", "own"),
        ("v4.0.10", "inner", "parent"),
        ("v4.1.0", "inner", "own"),
    ],
)
def test_an_inline_template_behind_a_template_ref(argo, version, template, image):
    library = """
    templates:
      - {name: outer, steps: [[{name: a, template: inner}]]}
      - name: inner
        inputs: {parameters: [{name: x, value: parent}]}
        steps:
          - - name: b
              inline:
                inputs: {parameters: [{name: x, value: own}]}
                container: {image: "{{inputs.parameters.x}}", command: [run]}
    """
    argo.write("library.yaml", library, "WorkflowTemplate", "library")
    step = f"{{name: a, templateRef: {{name: library, template: {template}}}}}"
    spec = f"entrypoint: all\ntemplates: [{{name: all, steps: [[{step}]]}}]"
    assert argo.run(spec, version=version).images == [image]
