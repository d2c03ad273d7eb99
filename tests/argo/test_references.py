"""References across files, reusable definitions, and objects inside others."""

import copy
import json

import pytest

LIBRARY = """
entrypoint: all
nodeSelector: {workflow_template: x}
arguments: {parameters: [{name: tag, value: own}]}
templates:
  - {name: all, steps: [[{name: a, template: work}]]}
  - {name: work, container: {image: "app:{{workflow.parameters.tag}}", command: [/app]}}
"""


def caller(reference):
    return f"""
    entrypoint: all
    arguments: {{parameters: [{{name: tag, value: callers}}]}}
    templates:
      - {{name: all, steps: [[{{name: a, templateRef: {reference}}}]]}}
      - {{name: work, suspend: {{}}}}
    """


@pytest.fixture
def workflow_template(argo):
    argo.write("lib/lib.yaml", LIBRARY, "WorkflowTemplate", "lib")
    return lambda: argo.expand("lib/lib.yaml")


def test_a_template_ref_brings_the_template_alone(argo, workflow_template):
    result = argo.run(caller("{name: lib, template: all}"))
    assert (result.images, result.selector) == (["app:callers"], {})
    assert [(label.span.path, label.span.line) for label in result.pod.trail] == [
        ("app.yaml", 8),
        ("lib/lib.yaml", 9),
    ]


@pytest.mark.parametrize(
    ("reference", "reason"),
    [
        (
            "{name: lib, template: all, clusterScope: true}",
            'ClusterWorkflowTemplate "lib" is not in the project',
        ),
        ("{name: lib, template: other}", 'WorkflowTemplate/lib has no template "other"'),
        ("{name: '{{steps.a.result}}', template: all}", "only known at run time"),
        ("{name: lib, template: '{{steps.a.result}}'}", "only known at run time"),
    ],
)
def test_references_that_lead_nowhere(argo, workflow_template, reference, reason):
    result = argo.run(caller(reference))
    assert not result.pods
    assert reason in result.unresolved[0]


def test_an_unused_template_is_judged_as_submitted(workflow_template):
    assert (workflow_template().images, workflow_template().selector) == (
        ["app:own"],
        {"workflow_template": "x"},
    )


def test_a_reference_to_itself_does_not_count(argo):
    argo.write(
        "lib.yaml",
        LIBRARY.replace("template: work", "templateRef: {name: lib, template: work}"),
        "WorkflowTemplate",
        "lib",
    )
    assert [pod.is_definition for pod in argo.expand("lib.yaml").all_pods] == [False]


SUBMITTED = "{apiVersion: argoproj.io/v1alpha1, kind: Workflow, spec: {workflowTemplateRef: {name: lib}}}"


def sensor(source, more=""):
    return f"triggers: [{{template: {{name: t, argoWorkflow: {{source: {source}, {more}}}}}}}]"


def creating(manifest, action="create"):
    body = json.dumps({"action": action, "manifest": manifest})
    return f"entrypoint: make\ntemplates: [{{name: make, resource: {body}}}]"


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("Workflow", "workflowTemplateRef: {name: lib}"),
        ("Workflow", creating(SUBMITTED)),
        ("CronWorkflow", "workflowSpec: {workflowTemplateRef: {name: lib}}"),
        ("WorkflowEventBinding", "submit: {workflowTemplateRef: {name: lib}}"),
        ("Sensor", sensor(f"{{resource: {SUBMITTED}}}")),
        ("Sensor", sensor(f"{{inline: '{SUBMITTED}'}}")),
        (
            "Sensor",
            sensor("{resource: {kind: WorkflowTemplate, metadata: {name: lib}}}", "operation: submit-from"),
        ),
    ],
)
def test_a_used_template_is_judged_through_its_user(argo, workflow_template, kind, spec):
    assert argo.run(spec, kind).images == ["app:own"]
    (alone,) = workflow_template().all_pods
    assert (alone.is_definition, alone.placement.selector, alone.containers[-1].image.text) == (
        True,
        (),
        "app:own",
    )


def test_a_nearer_namesake_takes_the_reference(argo, workflow_template):
    argo.write("team/lib.yaml", LIBRARY, "WorkflowTemplate", "lib")
    argo.write("team/app.yaml", "workflowTemplateRef: {name: lib}")
    assert (len(workflow_template().pods), len(argo.expand("team/lib.yaml").pods)) == (1, 0)


def test_a_workflow_templates_own_selector_is_misplaced_only_if_it_cannot_be_submitted(
    argo, workflow_template
):
    argo.run(caller("{name: lib, template: work}"))
    assert not workflow_template().misplaced
    argo.write("lib/lib.yaml", LIBRARY.replace("entrypoint: all", ""), "WorkflowTemplate", "lib")
    assert [field.span.line for field in workflow_template().misplaced] == [5]


def test_a_template_that_nothing_calls_is_a_definition(argo):
    result = argo.run(LIBRARY + "  - {name: spare, container: {image: spare}}")
    assert [(pod.name, pod.is_definition) for pod in result.all_pods] == [
        ("Workflow/app/work", False),
        ("Workflow/app/spare", True),
    ]


def test_what_an_event_supplies_is_unknown(argo, workflow_template):
    unknown = "{parameters: [{name: tag, valueFrom: {event: payload.tag}}]}"
    binding = f"submit: {{workflowTemplateRef: {{name: lib}}, arguments: {unknown}}}"
    result = argo.run(binding, "WorkflowEventBinding")
    assert (result.images, result.pod.site) == (["app:{{workflow.parameters.tag}}"], None)
    source = SUBMITTED.replace("spec: {", "spec: {arguments: {parameters: [{name: tag, value: UPPER}]}, ")
    overwrite = "parameters: [{dest: spec.arguments.parameters.0.value}]"
    assert argo.run(sensor(f"{{resource: {source}}}", overwrite), "Sensor").images == ["app:{{run time}}"]


def test_a_sensors_command_line_sets_parameters(argo, workflow_template):
    assert argo.run(sensor(f"{{resource: {SUBMITTED}}}", "args: [-p, tag=given]"), "Sensor").images == [
        "app:given"
    ]


def test_a_sensors_other_sources_and_operations(argo, workflow_template):
    assert "not written in the Sensor" in argo.run(sensor("{git: {url: x}}"), "Sensor").unresolved[0]
    assert not argo.run(sensor(f"{{resource: {SUBMITTED}}}", "operation: resume"), "Sensor").pods


POD = """
apiVersion: v1
kind: Pod
metadata: {name: made}
spec: {containers: [{name: a, image: '{{workflow.name}}'}]}
"""


def test_a_created_object_inherits_no_placement(argo):
    own, made = argo.run(creating(POD) + "\nnodeSelector: {a: b}").pods
    assert (len(own.placement.selector), made.placement.selector) == (1, ())
    assert (made.name, made.containers[0].image.text) == ("Pod/made", "app")


def test_manifests_that_are_partial_or_unknown(argo):
    assert not argo.run(creating(POD, "patch")).images
    assert "run time" in argo.run(creating("{{inputs.parameters.manifest}}")).unresolved[0]


def test_a_template_that_submits_itself(argo):
    argo.write("lib.yaml", creating(SUBMITTED), "WorkflowTemplate", "lib")
    result = argo.expand("lib.yaml")
    assert (len(result.pods), result.unresolved) == (2, [])


@pytest.mark.parametrize("through_sensor", [False, True])
def test_a_chain_of_workflows_that_create_workflows_is_cut_off(argo, through_sensor):
    def submitting(name):
        metadata, spec = {"name": name}, {"workflowTemplateRef": {"name": name}}
        manifest = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": metadata}
        if through_sensor:
            trigger = {"template": {"argoWorkflow": {"source": {"resource": {**manifest, "spec": spec}}}}}
            return json.dumps({**manifest, "kind": "Sensor", "spec": {"triggers": [trigger]}})
        return json.dumps({**manifest, "spec": spec})

    for number in range(1, 6):
        argo.write(
            f"t{number}.yaml", creating(submitting(f"t{number + 1}")), "WorkflowTemplate", f"t{number}"
        )
    result = argo.run(creating(submitting("t1")))
    assert [pod.name for pod in result.pods] == [
        f"Workflow/{name}/make" for name in ("app", "t1", "t2", "t3")
    ]
    assert result.unresolved == ["workflows create each other more than 3 deep"]


def _paths(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from _paths(child, (*path, key))


@pytest.mark.parametrize("wrong", [None, 7, "{{x}}", [None, [1]], {"a": None}])
def test_a_wrong_type_anywhere_spares_the_other_objects(argo, wrong):
    step = {
        "name": "a",
        "template": "work",
        "when": "a == a",
        "withSequence": {"count": "1"},
        "hooks": {"exit": {"template": "make"}},
    }
    spec = {
        "entrypoint": "all",
        "arguments": {"parameters": [{"name": "x", "value": "y"}]},
        "templateDefaults": {"nodeSelector": {"a": "b"}},
        "artifactGC": {"strategy": "OnWorkflowDeletion"},
        "podSpecPatch": "nodeName: x",
        "templates": [
            {"name": "all", "steps": [[step, {"name": "b", "inline": {"http": {}}}]]},
            {
                "name": "work",
                "container": {"image": "x", "command": ["y"]},
                "outputs": {"artifacts": [{"name": "o"}]},
            },
            {"name": "make", "resource": {"action": "create", "manifest": POD}},
        ],
    }
    documents = []
    for *parents, last in _paths(spec):
        holder = broken = copy.deepcopy(spec)
        for key in parents:
            holder = holder[key]
        holder[last] = wrong
        documents.append({"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "spec": broken})
    documents.append({**documents[0], "metadata": {"name": "whole"}, "spec": spec})
    argo.file("all.yaml", "\n---\n".join(map(json.dumps, documents)))
    assert sum(pod.name.startswith("Workflow/whole/") for pod in argo.expand("all.yaml").pods) == 4
