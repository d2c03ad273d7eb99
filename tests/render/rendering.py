"""Renders a test project without judging it, and writes small charts and bases into one."""

import io
import tarfile
import textwrap

from podfit.config.loading import load_config
from podfit.files.cache import Cache
from podfit.files.files import Files
from podfit.model.observation import Skipped
from podfit.project.project import Project
from podfit.syntax.text import TextFile

# Its image stands on line 10.
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  template:
    spec:
      containers:
        - name: main
          image: registry.example/app:1
"""
# Its image stands on line 12.
POD_TEMPLATE = """\
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}
spec:
  {{- with .Values.nodeSelector }}
  nodeSelector:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  containers:
    - name: main
      image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
"""


def write_chart(project, folder="chart", extra="", name="shop"):
    project.write(f"{folder}/Chart.yaml", f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n{extra}")
    project.write(f"{folder}/values.yaml", f"image:\n  repository: registry.example/{name}\n  tag: v1\n")
    project.write(f"{folder}/templates/pod.yaml", POD_TEMPLATE)


def write_base(project, folder="base"):
    project.write(f"{folder}/kustomization.yaml", "resources: [app.yaml]\n")
    project.write(f"{folder}/app.yaml", DEPLOYMENT)


def archive(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return stream.getvalue()


def manifest(api_version, kind, spec, name="shop"):
    """Return an object that has the first line of `spec` on line 5."""
    body = textwrap.indent(textwrap.dedent(spec).removeprefix("\n"), "  ")
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}}}\nspec:\n{body}\n"


def plan(project, buffers=None, cache=None, is_git_root=True):
    if is_git_root:
        (project.root / ".git").mkdir(exist_ok=True)
    config = load_config(project.root)
    files = Files(project.root, config.exclude)
    for path, text in (buffers or {}).items():
        files.set_buffer(path, TextFile(path, text))
    return Project(config, files, Cache(cache)).plan


def place(located):
    return f"{located.span.path}:{located.span.line}"


def pod_spec(resource):
    return resource.node["spec"]["template"]["spec"] or resource.node["spec"]


class Rendered:
    def __init__(self, project, **options):
        self.plan = plan(project, **options)
        loaded = [unit.load() for unit in self.plan.units]
        self.resources = [resource for contents in loaded for resource in contents.resources]
        self.observations = [observation for contents in loaded for observation in contents.observations]
        self.skips = [skip for skip in self.observations if isinstance(skip, Skipped)]
        self.pods = [pod for pod in self.resources if pod.role == "object" and pod_spec(pod)["containers"]]
        self.images = [item["image"] for pod in self.pods for item in pod_spec(pod)["containers"].items]
        self.texts = [image.text for image in self.images]

    @property
    def reason(self):
        """Return why the only render was skipped."""
        (skip,) = self.skips
        assert skip.render
        assert not self.pods
        return skip.reason
