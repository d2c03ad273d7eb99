"""Finds placement that is written where Tekton has no such field."""

from collections.abc import Iterator

from podfit.model.observation import Misplaced
from podfit.model.record import replace
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.misplaced import (
    PLACEMENT_FIELDS,
    misnested_placement,
    misspelt_placement,
    stray_placement,
)
from podfit.workloads.tekton.pod_templates import (
    is_before_v1,
    run_template_keys,
    task_template_key,
    written_run_template,
)
from podfit.workloads.tekton.references import is_custom_task
from podfit.workloads.tekton.skipping import pipeline_tasks

_TEMPLATE_KEYS = ("podTemplate", "taskPodTemplate", "taskRunTemplate")
_PLACEMENT_AND_TEMPLATES = (*PLACEMENT_FIELDS, *_TEMPLATE_KEYS)
# A pod template lacks these fields of a PodSpec. A selector on the label does the same job.
_LABEL_FOR_FIELD = {"nodeName": "kubernetes.io/hostname", "os": "kubernetes.io/os"}


def misplaced_fields(resource: Resource) -> Iterator[Misplaced]:
    """Yield the misplaced placement fields of a run or a definition."""
    if resource.kind in ("TaskRun", "PipelineRun"):
        fields = _in_run(resource)
    else:
        right_place = "the pod template of the TaskRun or PipelineRun"
        fields = _in_definition(resource.node["spec"], resource.kind, right_place)
    # Tekton's webhook refuses unknown fields, but Pipelines-as-Code may drop them before it sees them.
    is_pipelines_as_code = "/.tekton/" in f"/{resource.path}"
    for field in fields:
        yield replace(field, refused=False) if is_pipelines_as_code else field


def _in_run(run: Resource) -> Iterator[Misplaced]:
    spec, template_keys = run.node["spec"], run_template_keys(run)
    right_place = ".".join(("spec", *template_keys))
    yield from stray_placement(run.node, "beside spec", right_place, fields=_PLACEMENT_AND_TEMPLATES)
    yield from stray_placement(spec, f"directly in a {run.kind}'s spec", right_place)
    yield from _wrong_template_keys(spec, template_keys[0], right_place, run)
    yield from _in_pod_template(written_run_template(run), right_place)
    if run.kind == "TaskRun":
        yield from _in_definition(spec["taskSpec"], "Task", right_place)
        return
    if not is_before_v1(run):
        yield from stray_placement(spec["taskRunTemplate"], "directly in taskRunTemplate", right_place)
        yield from _wrong_template_keys(spec["taskRunTemplate"], "podTemplate", right_place, run)
    key = task_template_key(run)
    right_place_for_task = f"spec.taskRunSpecs[].{key}"
    for entry in spec["taskRunSpecs"].items:
        yield from stray_placement(entry, "directly in an entry of taskRunSpecs", right_place_for_task)
        yield from _wrong_template_keys(entry, key, right_place_for_task, run)
        yield from _in_pod_template(entry[key], right_place_for_task)
    yield from _in_definition(spec["pipelineSpec"], "Pipeline", right_place_for_task)


def _wrong_template_keys(
    parent: Node, right_key: str, right_place: str, run: Resource
) -> Iterator[Misplaced]:
    """Report a pod template under a key that belongs to another level or another API version."""
    for key in _TEMPLATE_KEYS:
        if key != right_key and key in parent:
            problem = f"a tekton.dev/{run.version} {run.kind} has no field {key} here"
            advice = f"in this API version it is {right_place}"
            yield Misplaced(parent.key(key).span, problem, advice, refused=True)


def _in_pod_template(template: Node, right_place: str) -> Iterator[Misplaced]:
    if not template:
        return
    for misspelling in misspelt_placement(template):
        # A release whose CRDs have no schema leaves the check to Go's decoder, which ignores case.
        yield misspelling.as_misplaced(refused=not misspelling.differs_only_in_case)
    for misnested in misnested_placement(template):
        yield replace(misnested, refused=True)
    yield from stray_placement(template["spec"], "under a pod template's spec", right_place)
    for field, label in _LABEL_FOR_FIELD.items():
        if field in template:
            problem = f"Tekton's pod template has no field {field}"
            yield Misplaced(template.key(field).span, problem, f"use a nodeSelector on {label}", refused=True)


def _in_definition(spec: Node, kind: str, right_place: str) -> Iterator[Misplaced]:
    """Report any placement in a Task, Pipeline or StepAction, since only a run can set it."""
    if not spec:
        return
    fields = _PLACEMENT_AND_TEMPLATES
    yield from stray_placement(spec, f"in a {kind}", right_place, fields=fields)
    for container in (*spec["steps"].items, *spec["sidecars"].items, spec["stepTemplate"]):
        yield from stray_placement(container, "inside a step or sidecar", right_place, fields=fields)
    for task in pipeline_tasks(spec):
        yield from stray_placement(task, "in a pipeline task", right_place, fields=fields)
        if not is_custom_task(task):
            yield from _in_definition(task["taskSpec"], "Task", right_place)
            yield from _in_definition(task["pipelineSpec"], "Pipeline", right_place)
