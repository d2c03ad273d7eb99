"""Runs the Tekton front end on a small project, and sorts what it yields."""

import io

import pytest
from ruamel.yaml import YAML

from podfit.config.loading import load_config
from podfit.files.cache import Cache
from podfit.files.files import Files
from podfit.model.observation import ControllerLimit, Misplaced, Unresolved
from podfit.model.record import replace
from podfit.project.project import Project
from podfit.syntax.resource import Resource
from podfit.syntax.transform import build
from podfit.workloads import tekton
from podfit.workloads.context import Context
from podfit.workloads.draft import Draft


class Expansion:
    def __init__(self, products, version):
        self.version = version
        self.drafts, self.limits, self.misplaced, self.unresolved = (
            [product for product in products if isinstance(product, kind)]
            for kind in (Draft, ControllerLimit, Misplaced, Unresolved)
        )
        self.pods = [
            draft for draft in self.drafts if not draft.is_definition and not draft.is_affinity_assistant
        ]
        self.assistants = [draft for draft in self.drafts if draft.is_affinity_assistant]

    @property
    def pod(self):
        (only,) = self.pods or self.drafts
        return only

    @property
    def spec(self):
        return self.pod.spec.plain()

    @property
    def containers(self):
        containers = self.spec["initContainers"] + self.spec["containers"]
        return {container["name"]: container for container in containers}

    @property
    def images(self):
        """Return the image of each pod's first step."""
        return [draft.spec["containers"].items[0]["image"].text for draft in self.pods]


class Tekton:
    """Objects are given as dicts or as YAML text."""

    def __init__(self, project):
        self.project = project

    @staticmethod
    def object(kind, name="app", api="tekton.dev/v1", metadata=None, **spec):
        return {"apiVersion": api, "kind": kind, "metadata": {"name": name, **(metadata or {})}, "spec": spec}

    @staticmethod
    def steps(image="registry.example/app:1", **fields):
        return {"steps": [{"name": "run", "image": image, **fields}]}

    @staticmethod
    def params(field="value", **values):
        return [{"name": name, field: value} for name, value in values.items()]

    def task_run(self, task=None, **spec):
        return self.object("TaskRun", taskSpec=task or self.steps(), **spec)

    def pipeline_run(self, *tasks, pipeline=None, **spec):
        tasks = [
            {
                "name": f"t{n}",
                **({} if {"taskRef", "pipelineRef"} & set(task) else {"taskSpec": self.steps()}),
                **task,
            }
            for n, task in enumerate(tasks or [{}])
        ]
        return self.object("PipelineRun", pipelineSpec={"tasks": tasks, **(pipeline or {})}, **spec)

    def write(self, path, *objects):
        if isinstance(objects[0], str):
            self.project.write(path, objects[0])
            return
        writer, text = YAML(typ="safe", pure=True), io.StringIO()
        writer.default_flow_style = False
        writer.dump_all(objects, text)
        self.project.write(path, text.getvalue())

    def line(self, span):
        return self.project.read(span.path).splitlines()[span.line - 1].strip().removeprefix("- ")

    def __call__(self, *objects, path="app.yaml", upgrade=None, flags=None, **settings):
        self.write(path, *objects)
        (self.project.root / ".git").mkdir(exist_ok=True)
        self.write("podfit.yaml", {"tekton": {**settings, "featureFlags": flags or {}}})
        config = load_config(self.project.root)
        if upgrade:
            tried = replace(config.default.tekton, upgrade=build(upgrade, config.default.tekton.anchor))
            config = config.with_clusters(lambda cluster: replace(cluster, tekton=tried))
        files = Files(config.root, ["vendor/**"])
        project = Project(config, files, Cache(None))
        (unit,) = project.units_for([path])
        index = project.index(config.default)
        context = Context(config, config.default, files, project.programs, index, unit, {})
        pending, products = list(unit.load().resources), []
        while pending:
            for product in tekton.expand(pending.pop(0), context):
                (pending if isinstance(product, Resource) else products).append(product)
        return Expansion(products, tekton.installed_version(context))


@pytest.fixture(name="tekton")
def _tekton(project):
    return Tekton(project)
