"""Times `podfit check --diff` beside `podfit check`, and with ten times the findings.

Run with `python benchmarks/fixes.py`. The projects are generated; every pod lacks an OS selector.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

CONFIG = "pools: {general: linux/amd64, win: 'windows/amd64:ltsc2022'}\n"
CONTAINER = "{name: a, image: nginx, command: [x]}"


def pod(number: int) -> str:
    head = f"---\napiVersion: v1\nkind: Pod\nmetadata: {{name: p{number}}}\n"
    return f"{head}spec:\n  containers: [{CONTAINER}]\n"


def pipeline_run(tasks: int) -> str:
    head = "apiVersion: tekton.dev/v1\nkind: PipelineRun\nspec:\n  pipelineSpec:\n    tasks:\n"
    entries = "".join(f"    - {{name: t{n}, taskSpec: {{steps: [{CONTAINER}]}}}}\n" for n in range(tasks))
    # Half of the fixes extend an entry of this list, and half add one.
    specs = "".join(f"  - pipelineTaskName: t{n}\n" for n in range(0, tasks, 2))
    return f"{head}{entries}  taskRunSpecs:\n{specs}"


def json_list(pods: int) -> str:
    spec = {"containers": [{"name": "a", "image": "nginx"}]}
    items = [{"metadata": {"name": f"p{number}"}, "spec": spec} for number in range(pods)]
    return json.dumps({"apiVersion": "v1", "kind": "PodList", "items": items}, indent=2)


def workflow(templates: int) -> str:
    head = "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\nspec:\n  entrypoint: main\n  templates:\n"
    tasks = "".join(f"      - {{name: t{n}, template: t{n}}}\n" for n in range(templates))
    leaves = "".join(f"  - name: t{n}\n    container: {CONTAINER}\n" for n in range(templates))
    return f"{head}  - name: main\n    dag:\n      tasks:\n{tasks}{leaves}"


# Each project is made at this size, and at ten times this size.
PROJECTS: dict[str, tuple[int, Callable[[int], dict[str, str]]]] = {
    "pods, a file each": (500, lambda size: {f"{number}.yaml": pod(number) for number in range(size)}),
    "pods in one file": (500, lambda size: {"all.yaml": "".join(map(pod, range(size)))}),
    "pods in one JSON List": (500, lambda size: {"all.json": json_list(size)}),
    "tasks in one PipelineRun": (150, lambda size: {"run.yaml": pipeline_run(size)}),
    "templates in one Workflow": (150, lambda size: {"workflow.yaml": workflow(size)}),
}


def cpu_seconds(root: Path, *flags: str) -> tuple[float, str]:
    before = os.times()
    command = [sys.executable, "-m", "podfit", "check", "--no-cache", *flags]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    after = os.times()
    spent = after.children_user + after.children_system - before.children_user - before.children_system
    return spent, result.stderr.strip()


def measure(files: dict[str, str]) -> tuple[float, float, str]:
    """Return the CPU time of `check` and of `check --diff`, and the counts that the second prints."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for path, text in {"podfit.yaml": CONFIG, **files}.items():
            (root / path).write_text(text, encoding="utf-8")
        return cpu_seconds(root)[0], *cpu_seconds(root, "--diff")


def main() -> None:
    for title, (size, make_files) in PROJECTS.items():
        check, diff, _ = measure(make_files(size))
        _, larger_diff, counts = measure(make_files(10 * size))
        print(
            f"{size} {title}: check {check:.1f} s, --diff {diff:.1f} s of CPU. "
            f"Ten times as many take {larger_diff / diff:.1f} times as long. {counts}"
        )


if __name__ == "__main__":
    main()
