"""Times the language server from an edit to its diagnostics.

Run with `python benchmarks/lsp.py`. It starts `podfit lsp` on a generated project of 2,000 files:
Deployments, Argo templates and Tekton Tasks with the files that use them, and both controllers'
installations. Each edit swaps an image between one that fits and one that does not; the answer is checked.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from podfit.images.snapshot import update_snapshot
from podfit.lsp.queue import PAUSE_SECONDS
from podfit.model.image import Entry, ImageRecord
from podfit.model.platform import Platform
from podfit.model.reference import parse_reference

TEAMS = 200
EDITS = 30
FITS, FAILS = "registry.example/both", "registry.example/amd64"

CONFIG = """\
pools:
  general: linux/amd64
  graviton: linux/arm64
  win: windows/amd64:ltsc2022
"""
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
spec:
  template:
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: main
          image: IMAGE
          env:
""" + "".join(f"            - {{name: SETTING_{n}, value: '{n}'}}\n" for n in range(20))
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: NAME\ndata:\n  key: value\n"
SERVICE = "apiVersion: v1\nkind: Service\nmetadata:\n  name: NAME\nspec:\n  ports: [{port: 80}]\n"
TEMPLATE = """\
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: NAME
spec:
  templates:
    - name: work
      nodeSelector: {kubernetes.io/os: linux}
      container: {image: "IMAGE", command: [run]}
"""
WORKFLOW = """\
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: NAME-run
spec:
  entrypoint: main
  nodeSelector: {kubernetes.io/os: linux}
  templates:
    - name: main
      steps:
        - - {name: own, templateRef: {name: NAME, template: work}}
          - {name: shared, templateRef: {name: team-0, template: work}}
          - {name: last, template: last}
    - name: last
      container: {image: "IMAGE", command: [run]}
"""
TASK = """\
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: NAME
spec:
  params: [{name: image, default: "IMAGE"}]
  steps:
    - {name: build, image: $(params.image), script: make}
"""
PIPELINE = """\
apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: NAME
spec:
  params: [{name: image}]
  tasks:
    - {name: own, taskRef: {name: NAME}}
    - {name: shared, taskRef: {name: team-0}, params: [{name: image, value: $(params.image)}]}
"""
RUN = """\
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  name: NAME-run
spec:
  pipelineRef: {name: NAME}
  params: [{name: image, value: "IMAGE"}]
  taskRunTemplate:
    podTemplate:
      nodeSelector: {kubernetes.io/os: linux}
"""
INSTALLATION = {
    "argo.yaml": DEPLOYMENT.replace("NAME", "workflow-controller").replace(
        "IMAGE", "quay.io/argoproj/workflow-controller:v3.5.5"
    ),
    "argo-config.yaml": CONFIG_MAP.replace("NAME", "workflow-controller-configmap"),
    "tekton.yaml": CONFIG_MAP.replace("NAME", "pipelines-info").replace("key: value", "version: v1.0.0"),
    "tekton-flags.yaml": CONFIG_MAP.replace("NAME", "feature-flags"),
}
TEAM = {
    **{f"app/{name}.yaml": DEPLOYMENT for name in ("web", "api", "worker")},
    "app/config.yaml": CONFIG_MAP,
    "app/service.yaml": SERVICE,
    "argo/template.yaml": TEMPLATE,
    "argo/workflow.yaml": WORKFLOW,
    "tekton/task.yaml": TASK,
    "tekton/pipeline.yaml": PIPELINE,
    "tekton/run.yaml": RUN,
}
# What is edited, and the open file whose findings must follow.
CASES = {
    "a Deployment": ("teams/7/app/web.yaml",) * 2,
    "a Workflow": ("teams/7/argo/workflow.yaml",) * 2,
    "a PipelineRun": ("teams/7/tekton/run.yaml",) * 2,
    "a Task, until its run is rechecked": ("teams/7/tekton/task.yaml", "teams/7/tekton/run.yaml"),
    "a template of 200 Workflows, until one is": ("teams/0/argo/template.yaml", "teams/7/argo/workflow.yaml"),
}


def project_files(overlays: bool) -> Iterator[tuple[str, str]]:
    yield "podfit.yaml", CONFIG
    yield from ((f"install/{name}", text) for name, text in INSTALLATION.items())
    for team in range(TEAMS):
        for path, text in TEAM.items():
            yield (
                f"teams/{team}/{path}",
                text.replace("NAME", f"team-{team}").replace("IMAGE", f"{FITS}:{team}"),
            )
        if overlays and team != 7:
            yield f"teams/{team}/app/kustomization.yaml", "resources: [web.yaml, config.yaml, service.yaml]\n"


def generate(root: Path, overlays: bool) -> int:
    files = dict(project_files(overlays))
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())
    entries = (Entry(Platform("linux", "amd64")), Entry(Platform("linux", "arm64")))
    images = {FITS: ImageRecord(entries), FAILS: ImageRecord(entries[:1])}
    records = {
        parse_reference(f"{name}:{team}"): record for name, record in images.items() for team in range(TEAMS)
    }
    update_snapshot(root, records)
    return len(files)


class Editor:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.versions: dict[str, int] = {}
        self.server = subprocess.Popen(
            [sys.executable, "-m", "podfit", "lsp"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PODFIT_CACHE_DIR": str(root / ".git" / "cache")},
        )
        self.send("initialize", {"processId": None, "rootUri": root.as_uri(), "capabilities": {}}, id=1)
        self.receive()
        self.send("initialized", {})

    def send(self, method: str, params: Any, **more: int) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def receive(self) -> Any:
        assert self.server.stdout
        length = int(self.server.stdout.readline().split()[1])
        while self.server.stdout.readline().strip():
            pass
        return json.loads(self.server.stdout.read(length))

    def show(self, path: str, text: str) -> None:
        self.versions[path] = version = self.versions.get(path, 0) + 1
        document = {"uri": (self.root / path).as_uri(), "version": version}
        if version == 1:
            self.send("textDocument/didOpen", {"textDocument": {**document, "languageId": "", "text": text}})
        else:
            self.send(
                "textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]}
            )

    def diagnostics(self, path: str) -> list[Any]:
        wanted = ((self.root / path).as_uri(), self.versions[path])
        while True:
            params = self.receive()["params"]
            if (params.get("uri"), params.get("version")) == wanted:
                return list(params["diagnostics"])

    def cpu_seconds(self) -> float:
        """Return the CPU time of all the server's threads. Only Linux tells it finely enough."""
        threads = Path(f"/proc/{self.server.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9 or float("nan")


def measure(editor: Editor, edited: str, watched: str) -> tuple[list[float], list[float]]:
    text, walls, cpus = (editor.root / edited).read_text("utf-8"), [], []
    for number in range(EDITS):
        is_broken = number % 2 == 0
        # Time for the other open files, which is not part of this edit's answer.
        time.sleep(0.25)
        cpu, start = editor.cpu_seconds(), time.perf_counter()
        editor.show(edited, (text.replace(FITS, FAILS) if is_broken else text) + f"# {number}\n")
        diagnostics = editor.diagnostics(watched)
        walls.append(1000 * (time.perf_counter() - start))
        cpus.append(1000 * (editor.cpu_seconds() - cpu))
        expected = ["missing-node-selector"] if is_broken else []
        assert [diagnostic["code"] for diagnostic in diagnostics] == expected, diagnostics
    return walls, cpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--overlays", action="store_true", help="add a kustomization to 199 of the teams")
    overlays = parser.parse_args().overlays
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        count = generate(root, overlays)
        print(f"{count:,} files; elapsed times include a pause of {1000 * PAUSE_SECONDS:.0f} ms")
        editor = Editor(root)
        try:
            cpu = editor.cpu_seconds()
            for path in dict.fromkeys(path for pair in CASES.values() for path in pair):
                editor.show(path, (root / path).read_text("utf-8"))
                editor.diagnostics(path)
            print(f"opening {len(editor.versions)} files: {editor.cpu_seconds() - cpu:.2f} s of CPU")
            heading = f"ms, of {EDITS} edits to"
            print(f"{heading:<44}{'median CPU':>12}{'90% CPU':>10}{'median elapsed':>16}")
            for title, (edited, watched) in CASES.items():
                walls, cpus = measure(editor, edited, watched)
                high = statistics.quantiles(cpus, n=10)[-1]
                print(
                    f"{title:<44}{statistics.median(cpus):>12.0f}{high:>10.0f}{statistics.median(walls):>16.0f}"
                )
        finally:
            editor.send("exit", None)
            editor.server.wait()


if __name__ == "__main__":
    main()
