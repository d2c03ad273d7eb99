"""Parameters, loops, conditions and their bounds."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from podfit.workloads.argo.conditions import evaluate

WORK = """
      - name: work
        inputs: {parameters: [{name: x, default: fallback}]}
        container: {image: "{{inputs.parameters.x}}", command: [/app]}
"""


def calling(value, step="", top=""):
    return f"""
    entrypoint: all
    {top}
    templates:
      - name: all
        steps:
          - - name: one
              template: work
              arguments: {{parameters: [{{name: x, value: "{value}"}}]}}
              {step}{WORK}"""


def arguments(*parameters):
    return f"arguments: {{parameters: [{', '.join(parameters)}]}}"


@pytest.mark.parametrize(
    ("value", "step", "top", "images"),
    [
        ("{{ workflow.parameters.a }}", "", arguments("{name: a, value: one}"), ["one"]),
        ("{{=workflow.parameters['a-b']}}", "", arguments("{name: a-b, value: one}"), ["one"]),
        (
            "{{workflow.parameters.a}}",
            "",
            arguments("{name: a, default: one}"),
            ["{{workflow.parameters.a}}"],
        ),
        ("{{workflow.parameters.{{item}}}}", "withItems: [a]", arguments("{name: a, value: one}"), ["one"]),
        ("{{workflow.parameters.a}}", "", arguments("{name: a, value: 'x-{{workflow.name}}'}"), ["x-app"]),
        ("{{item}}", "withItems: [a, b, a]", "", ["a", "b"]),
        ("{{item.name}}:{{item.tag}}", "withItems: [{name: a, tag: 1}]", "", ["a:1"]),
        ("{{item}}", "withItems: [{b: 1, a: x}]", "", ['{"a":"x","b":1}']),
        (
            "{{item.a}}",
            "withParam: '{{workflow.parameters.a}}'",
            arguments("""{name: a, value: '[{"a": "b"}]'}"""),
            ["b"],
        ),
        (
            "{{item}}",
            "withParam: '{{workflow.parameters.a}}'",
            arguments("{name: a, value: [b, c]}"),
            ["b", "c"],
        ),
        ("{{item}}", "withParam: '{{steps.a.outputs.result}}'", "", ["{{item}}"]),
        ("{{item}}", "withParam: '[]'", "", []),
        ("{{item}}", "withSequence: {count: '2'}", "", ["0", "1"]),
        ("{{item}}", "withSequence: {count: '0'}", "", []),
        ("{{item}}", "withSequence: {start: '10', end: '9', format: v%02X}", "", ["v0A", "v09"]),
        ("{{item}}", "withItems: [a, b]\n              when: '{{item}} != a'", "", ["b"]),
        ("{{item}}", """withItems: [a, b]\n              when: '{{=item != "a" and true}}'""", "", ["b"]),
        ("a", """when: '{{=steps["a-b"].status == "x"}}'""", "", ["a"]),
        ("a", "when: '{{steps.flip.outputs.result}} == heads'", "", ["a"]),
    ],
)
def test_values(argo, value, step, top, images):
    result = argo.run(calling(value, step, top))
    assert result.images == images
    assert not any(pod.runtime_unknowns or pod.is_definition for pod in result.all_pods)


def test_a_value_is_reported_where_it_was_given(argo):
    result = argo.run(calling("{{item}}", "withItems: [a, b]"))
    assert [pod.name for pod in result.pods] == ["Workflow/app/work(x=a)", "Workflow/app/work(x=b)"]
    assert {pod.containers[-1].image.span.line for pod in result.pods} == {13}


def test_a_callers_leftover_tag_is_not_filled_by_the_callee(argo):
    spec = """
    entrypoint: all
    templates:
      - name: all
        inputs: {parameters: [{name: x}]}
        steps:
          - [{template: work, arguments: {parameters: [{name: z, value: "{{inputs.parameters.x}}"}]}}]
      - name: work
        inputs: {parameters: [{name: z}, {name: x, value: wrong}]}
        container: {image: "{{inputs.parameters.z}}"}
    """
    assert argo.run(spec).images == ["{{inputs.parameters.x}}"]


def test_only_the_entrypoint_and_the_exit_handler_get_the_workflows_arguments(argo):
    spec = f"""
    entrypoint: all
    onExit: work
    {arguments("{name: x, value: given}")}
    templates:
      - {{name: all, steps: [[{{name: a, template: work}}]]}}{WORK}"""
    assert argo.run(spec).images == ["fallback", "given"]


def test_hooks(argo):
    def hook(value):
        return f"hooks: {{exit: {{template: work, {arguments(f'{{name: x, value: {value}}}')}}}}}"

    assert argo.run(calling("step", hook("near"), hook("far"))).images == ["step", "near", "far"]
    both = f"{hook('near')}\n              onExit: work"
    assert argo.run(calling("step", both)).images == ["step", "fallback"]


@pytest.mark.parametrize(("version", "image"), [("v3.0.0", "fallback"), ("v3.1.0", "top")])
def test_an_exit_handler_gets_the_workflows_arguments(argo, version, image):
    spec = calling("step", "onExit: work", arguments("{name: x, value: top}"))
    assert argo.run(spec, version=version).images == ["step", image]


def test_an_inline_template_sees_its_parents_inputs_first(argo):
    spec = """
    entrypoint: all
    templates:
      - name: all
        inputs: {parameters: [{name: x, value: parent}]}
        dag:
          tasks:
            - name: one
              withItems: [1]
              inline:
                inputs: {parameters: [{name: x, value: own}, {name: z, value: own}]}
                container: {image: "{{inputs.parameters.x}}/{{inputs.parameters.z}}:{{item}}"}
    """
    assert argo.run(spec).images == ["parent/own:1"]


@pytest.mark.parametrize(
    ("inputs", "value", "limits"),
    [("[{name: x, value: own}]", "own", 0), ("[]", "{{inputs.parameters.x}}", 1)],
)
def test_a_boundary_is_filled_from_the_pod_templates_inputs(argo, inputs, value, limits):
    spec = f"""
    entrypoint: all
    templates:
      - name: all
        inputs: {{parameters: [{{name: x, value: boundary}}]}}
        nodeSelector: {{a: "{{{{inputs.parameters.x}}}}"}}
        steps: [[{{name: a, template: work}}]]
      - {{name: work, inputs: {{parameters: {inputs}}}, container: {{image: x}}}}
    """
    result = argo.run(spec)
    assert (result.selector, len(result.limits)) == ({"a": value}, limits)


@pytest.mark.parametrize(
    ("data", "image"), [(None, "{{workflow.parameters.a}}"), ("{k: stored}", "stored"), ("{}", "spare")]
)
def test_config_map_parameters(argo, data, image):
    if data:
        argo.file("map.yaml", f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: m}}, data: {data}}}")
    top = arguments("{name: a, valueFrom: {default: spare, configMapKeyRef: {name: m, key: k}}}")
    assert argo.run(calling("{{workflow.parameters.a}}", top=top)).images == [image]


def test_a_patch_is_filled_before_it_is_read(argo):
    spec = """
    entrypoint: work
    arguments: {parameters: [{name: place, value: '{"a": "b"}'}, {name: image, value: given}]}
    podSpecPatch: '{"nodeSelector": {{workflow.parameters.place}}}'
    templates:
      - name: work
        container: {image: old}
        podSpecPatch: '{"containers": [{"name": "main", "image": "{{workflow.parameters.image}}"}]}'
    """
    result = argo.run(spec)
    image = result.containers["main"].image
    assert (result.selector, image.text, image.span.line) == ({"a": "b"}, "given", 6)


def test_a_static_condition_that_cannot_be_read_is_a_runtime_unknown(argo):
    step = "withItems: [a]\n              when: \"{{=sprig.contains('a', item)}}\""
    assert argo.run(calling("{{item}}", step)).pod.runtime_unknowns


def test_calls_that_differ_only_in_arguments_are_one_pod(argo):
    spec = (
        calling("{{item}}", "withSequence: {count: '3000'}")
        .replace("image:", "image: x, args: [")
        .replace(", command", "], command")
    )
    result = argo.run(spec)
    assert (result.pod.name, result.unresolved) == ("Workflow/app/work", [])


def test_an_endless_loop_is_cut_off_and_reported(argo):
    result = argo.run(calling("same", "withSequence: {count: '999999999999'}"))
    assert result.images == ["same"]
    assert "not followed" in result.unresolved[0]


def test_recursion_ends_in_an_unknown_value(argo):
    spec = f"""
    entrypoint: all
    templates:
      - name: all
        inputs: {{parameters: [{{name: x, value: a}}]}}
        steps:
          - - {{name: a, template: work, {arguments("{name: x, value: '{{inputs.parameters.x}}'}")}}}
            - {{name: b, template: all, {arguments("{name: x, value: '{{inputs.parameters.x}}a'}")}}}{WORK}"""
    assert argo.run(spec).images == [*("a" * n for n in range(1, 9)), "{{inputs.parameters.x}}"]


def test_a_long_chain_is_cut_off_and_reported(argo):
    chain = ", ".join(f"{{name: t{n}, steps: [[{{name: a, template: t{n + 1}}}]]}}" for n in range(400))
    assert "nest more than" in argo.run(f"entrypoint: t0\ntemplates: [{chain}]").unresolved[0]


@pytest.mark.parametrize(
    ("condition", "result"),
    [
        ("heads == heads", True),
        ("'a-b' != \"a-b\"", False),
        ("1 == 1.0", True),
        ("1 == '1'", False),
        ("true == 1", False),
        ("10 > 9 && !(a == b)", True),
        ("a == a || a == b && b == c", True),
        ("{{steps.a.status}} == x && a == b", False),
        ("'{{steps.a.status}}' == x || a == a", True),
        ("{{steps.a.status}} == x || a == b", None),
        ("arm64 IN ('amd64', 'arm64')", True),
        ("windows =~ '^win.*'", True),
        ("false", False),
    ],
)
def test_conditions(condition, result):
    assert evaluate(condition) is result


@pytest.mark.parametrize(
    "condition", ["a-b == a", "1 + 1 == 2", "a", "(a == a", "a == ", "a =~ '(a+)+'", "v1.2 == x"]
)
def test_unsupported_conditions(condition):
    with pytest.raises(ValueError):
        evaluate(condition)


@given(
    st.lists(
        st.sampled_from(["a", "1", "true", "{{x}}", "(", ")", ",", "!", "==", "<", "in", "=~", "&&", "||"])
    )
)
def test_any_condition_is_answered_or_declined(tokens):
    try:
        assert evaluate(" ".join(tokens)) in (True, False, None)
    except ValueError:
        return


def test_an_inputs_config_map_outranks_its_value(argo):
    argo.file("values.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: values}, data: {x: stored}}")
    source = "value: written, valueFrom: {configMapKeyRef: {name: values, key: x}}"
    spec = f"""
    entrypoint: work
    templates:{WORK.replace("default: fallback", source)}"""
    assert argo.run(spec).images == ["stored"]
