"""Finds placement that is written where Tekton has no such field."""

from collections.abc import Iterator

from podfit.model.observation import Misplaced
from podfit.model.record import replace
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node
from podfit.workloads.misplaced import PLACEMENT_FIELDS, malformed_placement, stray_placement
from podfit.workloads.tekton.pipelines import pipeline_tasks
from podfit.workloads.tekton.references import is_custom_task
from podfit.workloads.tekton.templates import (
    is_before_v1,
    run_template_keys,
    task_template_key,
    written_run_template,
)

_TEMPLATES = ("podTemplate", "taskPodTemplate", "taskRunTemplate")
_STRAYS = (*PLACEMENT_FIELDS, *_TEMPLATES)
_OF_A_RUN = "the pod template of the TaskRun or PipelineRun"


def misplaced_fields(resource: Resource) -> Iterator[Misplaced]:
    """Tekton's webhook refuses unknown fields, but Pipelines-as-Code may drop them before that."""
    as_code = "/.tekton/" in f"/{resource.path}"
    for found in _in_object(resource):
        yield replace(found, refused=False) if as_code else found


def _in_object(resource: Resource) -> Iterator[Misplaced]:
    spec = resource.node["spec"]
    if resource.kind not in ("TaskRun", "PipelineRun"):
        yield from _in_definition(spec, resource.kind, _OF_A_RUN)
        return
    home = ".".join(("spec", *run_template_keys(resource)))
    yield from stray_placement(resource.node, "beside spec", home, fields=_STRAYS)
    yield from stray_placement(spec, f"directly in a {resource.kind}'s spec", home)
    yield from _other_names(spec, run_template_keys(resource)[0], home, resource)
    yield from _in_template(written_run_template(resource), home)
    if resource.kind == "TaskRun":
        yield from _in_definition(spec["taskSpec"], "Task", home)
        return
    if not is_before_v1(resource):
        yield from stray_placement(spec["taskRunTemplate"], "directly in taskRunTemplate", home)
        yield from _other_names(spec["taskRunTemplate"], "podTemplate", home, resource)
    key = task_template_key(resource)
    task_home = f"spec.taskRunSpecs[].{key}"
    for entry in spec["taskRunSpecs"].items:
        yield from stray_placement(entry, "directly in an entry of taskRunSpecs", task_home)
        yield from _other_names(entry, key, task_home, resource)
        yield from _in_template(entry[key], task_home)
    yield from _in_definition(spec["pipelineSpec"], "Pipeline", task_home)


def _other_names(holder: Node, right: str, home: str, run: Resource) -> Iterator[Misplaced]:
    for name in _TEMPLATES:
        if name != right and name in holder:
            problem = f"a tekton.dev/{run.version} {run.kind} has no field {name} here"
            yield Misplaced(holder.key(name).span, problem, f"in this API version it is {home}", True)


def _in_template(template: Node, home: str) -> Iterator[Misplaced]:
    if not template:
        return
    for found in malformed_placement(template):
        # Releases whose CRDs have no schema leave it to Go's decoder, which ignores case.
        respelt = found.advice.removeprefix("write ").lower() == found.problem.rpartition(" ")[2].lower()
        yield replace(found, refused=not respelt)
    yield from stray_placement(template["spec"], "under a pod template's spec", home)
    for name, advice in (("nodeName", "kubernetes.io/hostname"), ("os", "kubernetes.io/os")):
        if name in template:
            problem = f"Tekton's pod template has no field {name}"
            yield Misplaced(template.key(name).span, problem, f"use a nodeSelector on {advice}", True)


def _in_definition(spec: Node, kind: str, home: str) -> Iterator[Misplaced]:
    if not spec:
        return
    yield from stray_placement(spec, f"in a {kind}", home, fields=_STRAYS)
    for container in (*spec["steps"].items, *spec["sidecars"].items, spec["stepTemplate"]):
        yield from stray_placement(container, "inside a step or sidecar", home, fields=_STRAYS)
    for task in pipeline_tasks(spec):
        yield from stray_placement(task, "in a pipeline task", home, fields=_STRAYS)
        if not is_custom_task(task):
            yield from _in_definition(task["taskSpec"], "Task", home)
            yield from _in_definition(task["pipelineSpec"], "Pipeline", home)
