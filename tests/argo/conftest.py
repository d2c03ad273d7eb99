import json
import textwrap
from dataclasses import dataclass, field

import pytest

from podfit.config.loading import load_config
from podfit.files.cache import Cache
from podfit.files.files import Files
from podfit.model.observation import ControllerLimit, Misplaced, Unresolved
from podfit.project.project import Project
from podfit.syntax.allowance import Allowance
from podfit.workloads.context import Context
from podfit.workloads.expansion import expand


@dataclass
class Expansion:
    all_pods: list = field(default_factory=list)
    observations: list = field(default_factory=list)

    @property
    def pods(self):
        return [pod for pod in self.all_pods if not pod.is_definition]

    @property
    def pod(self):
        (pod,) = self.pods
        return pod

    @property
    def selector(self):
        return {entry.key.text: entry.values[0].text for entry in self.pod.placement.selector}

    @property
    def containers(self):
        return {container.name: container for container in self.pod.containers}

    @property
    def images(self):
        """Return the images that the user wrote, in all pods."""
        return [
            container.image.text
            for pod in self.pods
            for container in pod.containers
            if not container.injection
        ]

    @property
    def unresolved(self):
        return [
            observation.reason for observation in self.observations if isinstance(observation, Unresolved)
        ]

    @property
    def misplaced(self):
        return [observation for observation in self.observations if isinstance(observation, Misplaced)]

    @property
    def limits(self):
        return [observation for observation in self.observations if isinstance(observation, ControllerLimit)]


class Argo:
    """Writes Argo objects into a project and expands them."""

    def __init__(self, root):
        self.root = root

    def file(self, path, text):
        location = self.root / path
        location.parent.mkdir(parents=True, exist_ok=True)
        location.write_text(textwrap.dedent(text).removeprefix("\n"), encoding="utf-8")

    def write(self, path, spec, kind="Workflow", name="app"):
        """The first line of `spec` is line 5 of the file."""
        head = f"apiVersion: argoproj.io/v1alpha1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec:\n"
        self.file(path, head + textwrap.indent(textwrap.dedent(spec).strip("\n"), "  ") + "\n")

    def configure(self, **settings):
        self.file(
            "podfit.yaml", json.dumps({"argo": {key: value for key, value in settings.items() if value}})
        )

    def run(self, spec, kind="Workflow", version="v3.7.0", **settings):
        self.configure(version=version, **settings)
        self.write("app.yaml", spec, kind)
        return self.expand("app.yaml")

    def context(self, path, change=lambda cluster: cluster):
        config = load_config(self.root).with_clusters(change)
        project = Project(config, Files(self.root), Cache(None))
        (unit,) = project.units_for([path])
        index = project.index(config.default)
        return Context(config, config.default, project.files, project.programs, index, unit, {})

    def expand(self, path, change=lambda cluster: cluster):
        context, result = self.context(path, change), Expansion()
        contents = context.unit.load()
        assert not contents.observations
        for resource in contents.resources:
            for product in expand(resource, context, Allowance()):
                if isinstance(product, list):
                    result.all_pods += product
                else:
                    result.observations.append(product)
        return result


@pytest.fixture
def argo(tmp_path):
    (tmp_path / ".git").mkdir()
    return Argo(tmp_path)
