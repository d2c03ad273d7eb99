"""Reads a PipelineRun's `taskRunSpecs`."""

from collections.abc import Iterator

from podfit.model.observation import ControllerLimit, Misplaced
from podfit.model.span import has_placeholder
from podfit.syntax.tree import Node
from podfit.workloads.tekton.context import TektonContext
from podfit.workloads.tekton.pod_templates import PodTemplate, task_template_key
from podfit.workloads.tekton.skipping import pipeline_tasks


def entries_by_task(task_run_specs: Node) -> dict[str, list[Node]]:
    """Group the entries by their task. Of several, the last sets everything but the pod template."""
    entries: dict[str, list[Node]] = {}
    for entry in task_run_specs.items:
        entries.setdefault(entry["pipelineTaskName"].text, []).append(entry)
    return entries


def task_template(entries: list[Node], run_template: PodTemplate, context: TektonContext) -> PodTemplate:
    """Lay the templates of a task's entries over the run's, one after another."""
    template = run_template
    for entry in entries:
        template = PodTemplate(entry[task_template_key(context.owner)]).over_run(template, context.tekton)
    # The default applies to the TaskRun as well, even where the task's template replaced the run's.
    return template if context.is_definition else template.over_default(context.tekton)


def entries_for_missing_tasks(
    task_run_specs: Node, pipeline_spec: Node, context: TektonContext
) -> Iterator[ControllerLimit | Misplaced]:
    """Report each entry that is for a task which the Pipeline lacks."""
    task_names = {task["name"].text for task in pipeline_tasks(pipeline_spec)}
    if any(map(has_placeholder, task_names)) or not context.tekton.has("task-run-specs-validated"):
        return
    for entry in task_run_specs.items:
        name = entry["pipelineTaskName"]
        if name.text and name.text not in task_names and not has_placeholder(name.text):
            problem = f'the Pipeline has no task "{name.text}" for this entry, so the run fails'
            advice = "name one of its tasks, or remove the entry"
            symptom = "pipelineRun's taskrunSpecs defined wrong taskName"
            if entry["podTemplate"] or entry["taskPodTemplate"]:
                yield Misplaced(name.span, problem, advice, refused=context.is_whole_run, symptom=symptom)
            else:
                yield ControllerLimit(name.span, problem, advice, symptom, certain=context.is_whole_run)
