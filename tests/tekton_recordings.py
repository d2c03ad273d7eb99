"""Compares podfit's pods with those that a real Tekton controller made of the same objects.

A recording is one line of JSON. To compare a whole file of them, and print each difference:

    python tests/tekton_recordings.py FILE.jsonl

| Key | Holds |
|---|---|
| `name`, `tekton` | The recording's name, and the controller's release |
| `featureFlags`, `configDefaults` | The keys that were set in those ConfigMaps |
| `objects` | One run, and the definitions that it refers to |
| `pods` | The pods that were made. Every step was marked as succeeded |
| `incomplete` | Beside `pods`: why the run failed or got stuck |
| `refused` | In place of `pods`: why none was made |
"""

import json
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from podfit.config.loading import load_config
from podfit.files.cache import Cache
from podfit.files.files import Files
from podfit.model.observation import ControllerLimit, Misplaced
from podfit.project.project import Project
from podfit.workloads import tekton
from podfit.workloads.context import Context
from podfit.workloads.draft import Draft
from podfit.workloads.podspec import read_pod
from podfit.workloads.tekton.discovery import HELPER_NAMES

NO_POD = "an assistant that is never made"
TEMPLATE_KEYS = {
    "default-pod-template": "defaultPodTemplate",
    "default-affinity-assistant-pod-template": "defaultAffinityAssistantPodTemplate",
}


@dataclass
class Comparison:
    # This counts the pods that agree, differ, are missing and are surplus.
    counts: Counter = field(default_factory=Counter)
    differences: list[str] = field(default_factory=list)
    # These are the faults that podfit found in the run.
    faults: list[ControllerLimit | Misplaced] = field(default_factory=list)

    @property
    def errors(self):
        return [
            fault.problem
            for fault in self.faults
            if (fault.certain if isinstance(fault, ControllerLimit) else fault.refused)
        ]


def read_recordings(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def compare(recording, folder):
    """Expand the recording's run in the empty `folder`, and compare the pods task by task."""
    products = _expand(recording, folder)
    drafts = [product for product in products if isinstance(product, Draft)]
    comparison = Comparison(faults=[p for p in products if isinstance(p, ControllerLimit | Misplaced)])
    predicted, made = defaultdict(list), defaultdict(list)
    for draft in drafts:
        predicted[_task_name(draft)].append(_predicted_pod(draft, drafts))
    for pod in recording.get("pods", ()):
        made[pod.get("helper") or pod["pipelineTask"] or ""].append(_recorded_pod(pod, recording))
    for name in sorted({*predicted, *made}):
        # podfit keeps one of the equal pods of a matrix, so each recorded pod may match any of its task's.
        unmatched = [pod for pod in predicted[name] if pod not in made[name]]
        for pod in made[name]:
            if pod in predicted[name]:
                comparison.counts["agree"] += 1
            elif predicted[name]:
                nearest = unmatched.pop(0) if unmatched else predicted[name][0]
                comparison.counts["differ"] += 1
                comparison.differences += [
                    f"{name}: {key} is {pod[key]}, not {nearest[key]}"
                    for key in pod
                    if pod[key] != nearest[key]
                ]
            else:
                comparison.counts["missing"] += 1
                comparison.differences.append(f"{name}: missing")
        if unmatched and not {"refused", "incomplete"} & set(recording):
            comparison.counts["surplus"] += len(unmatched)
            comparison.differences.append(f"{name}: never made")
    return comparison


def failure(recording):
    """Return why the run failed. No scheduler ran, so a pod that cannot be scheduled seemed to succeed."""
    if any(_waits_for_ever(pod, recording) for pod in recording.get("pods", ())):
        return f"a pod is tied to {NO_POD}"
    return recording.get("refused") or recording.get("incomplete")


def _waits_for_ever(pod, recording):
    return "tiedTo" in pod and all(other.get("helper") != pod["tiedTo"] for other in recording["pods"])


def _expand(recording, folder):
    settings = {
        "version": recording["tekton"],
        "featureFlags": recording["featureFlags"],
        "images": {name: f"helpers.example/tekton/{name}:oracle" for name in HELPER_NAMES},
        **{TEMPLATE_KEYS[key]: template for key, template in recording["configDefaults"].items()},
    }
    (folder / ".git").mkdir()
    (folder / "podfit.yaml").write_text(json.dumps({"tekton": settings}))
    (folder / "run.yaml").write_text("\n---\n".join(json.dumps(item) for item in recording["objects"]))
    config = load_config(folder)
    files = Files(config.root, [])
    project = Project(config, files, Cache(None))
    (unit,) = project.units_for(["run.yaml"])
    index = project.index(config.default)
    context = Context(config, config.default, files, project.programs, index, unit, {})
    (run,) = (resource for resource in unit.load().resources if resource.kind.endswith("Run"))
    return list(tekton.expand(run, context))


def _task_name(draft):
    """Return `build` for the pod `PipelineRun/ci/build (arch=arm64)`."""
    return draft.name.partition(" (")[0].removeprefix(draft.owner.title).removeprefix("/")


def _predicted_pod(draft, drafts):
    spec = draft.spec.plain()
    images = {
        container["name"]: container.get("image")
        for container in (*spec.get("initContainers", ()), *spec["containers"])
    }
    assistants = {other.colocations: _task_name(other) for other in drafts if other.is_affinity_assistant}
    is_tied = draft.colocations and not draft.is_affinity_assistant
    host_paths = [
        [path.path.text, path.type.text if path.type else ""] for path in read_pod(draft).host_paths
    ]
    return {
        "sidecarsStoppedWith": images.pop("stop-sidecars", None),
        "containers": list(images),
        "images": list(images.values()),
        **_placement(spec),
        "hostPaths": sorted(host_paths),
        "tiedTo": assistants.get(draft.colocations, NO_POD) if is_tied else None,
    }


def _recorded_pod(pod, recording):
    return {
        **{key: pod.get(key) for key in ("sidecarsStoppedWith", "containers", "images")},
        "tiedTo": NO_POD if _waits_for_ever(pod, recording) else pod.get("tiedTo"),
        **_placement(pod),
        "hostPaths": sorted([path, path_type or ""] for path, path_type in pod.get("hostPaths", ())),
    }


def _placement(spec):
    """Pod affinity is left out: `tiedTo` stands for the part of it that podfit reads."""
    return {
        "nodeSelector": spec.get("nodeSelector") or {},
        "nodeAffinity": (spec.get("affinity") or {}).get("nodeAffinity") or {},
        "tolerations": spec.get("tolerations") or [],
        "runtimeClassName": spec.get("runtimeClassName"),
    }


def main(path):
    totals = Counter()
    for recording in read_recordings(path):
        with tempfile.TemporaryDirectory() as folder:
            comparison = compare(recording, Path(folder))
        lines = comparison.differences
        totals.update({f"pods: {outcome}": count for outcome, count in comparison.counts.items()})
        if reason := failure(recording):
            totals["failed runs: " + ("reported" if comparison.faults else "not reported")] += 1
            if not comparison.faults:
                print(f"{recording['name']}: not reported: {reason}")
        else:
            lines += [f"false error: {error}" for error in comparison.errors]
            totals["complete runs: " + ("differ" if lines else "agree")] += 1
        for line in lines:
            print(f"{recording['name']}: {line}")
    for name, count in sorted(totals.items()):
        print(f"{count:6} {name}")
    return int(any(totals[name] for name in ("complete runs: differ", "pods: differ", "pods: missing")))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
