"""Counts the objects with containers in a folder, and finds each judged or counted by podfit.

    python scripts/count_objects.py [--list judged|counted|deleted|silent] FOLDER...

The objects are found with a plain YAML load and a walk, and none of podfit's readers. The exit status is 1
if any is silent: podfit neither judges it nor says that it left it out. An object that a kustomization
removes with `$patch: delete` is never deployed, so it is called deleted.
"""

import argparse
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, YAMLError

from podfit.engine.checker import Checker
from podfit.model.observation import Skipped
from podfit.project.selection import ProjectFinder
from podfit.verdicts.model import Options

STATES = ("judged", "counted", "deleted", "silent")
_LISTS = ("containers", "initContainers", "steps", "sidecars")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_SINGLE = ("container", "script")
# Below these keys, containers are a record, or what a policy looks for or changes in other objects.
_NO_PODS_BELOW = ("metadata", "status", "validate", "mutate", "mutations", "assign")
_IN_TEXT = re.compile(r"^[ \t-]*containers:\s.*?\bimage:", re.MULTILINE | re.DOTALL)
_HELM_TEST = re.compile(r"helm\.sh/hook\W+test")
_TYPED = re.compile(r"""^\W*(?:apiVersion|kind)["']?:""", re.MULTILINE)


class Found(NamedTuple):
    """A document of a file. Its lines count from 1."""

    path: str
    first_line: int
    last_line: int
    kind: str
    name: str


def objects_with_containers(root: Path) -> Iterator[Found]:
    for folder, folders, names in os.walk(root):
        is_go_module = Path(folder, "vendor", "modules.txt").exists()
        folders[:] = sorted(set(folders) - {".git", "node_modules", "vendor" if is_go_module else ""})
        for location in (Path(folder, name) for name in sorted(names)):
            if location.suffix.lower() in (".yaml", ".yml", ".json") and location.is_file():
                path, line = location.relative_to(root).as_posix(), 1
                for text in re.split(r"(?m)^(?=---)", location.read_text("utf-8-sig", "replace")):
                    if kind := _kind_with_containers(text):
                        yield Found(path, line, line + text.rstrip("\n").count("\n"), kind, _name_in(text))
                    line += text.count("\n")


def _kind_with_containers(text: str) -> str:
    if "image" not in text or not _TYPED.search(text) or "\nkind: CustomResourceDefinition" in text:
        return ""
    if _HELM_TEST.search(text):
        # Argo CD and Flux do not create these.
        return ""
    try:
        document = YAML(typ="base").load(text)
    except (YAMLError, TypeError, RecursionError):
        return "(template)" if _IN_TEXT.search(text) else ""
    if not isinstance(document, dict) or not {"apiVersion", "kind"} & document.keys():
        return ""
    is_object = "apiVersion" in document or "spec" in document
    return str(document.get("kind") or "(no kind)") if is_object and _has_containers(document) else ""


def _has_containers(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_IN_TEXT.search(value))
    if isinstance(value, list):
        return any(map(_has_containers, value))
    if not isinstance(value, dict):
        return False
    lists = (value[key] for key in _LISTS if isinstance(value.get(key), list))
    containers = [*(item for items in lists for item in items), *map(value.get, _SINGLE)]
    if any(isinstance(container, dict) and container.get("image") for container in containers):
        return True
    return any(_has_containers(child) for key, child in value.items() if key not in _NO_PODS_BELOW)


def _documents(text: str) -> list[dict[str, Any]]:
    try:
        return [document for document in YAML(typ="base").load_all(text) if isinstance(document, dict)]
    except (YAMLError, TypeError, RecursionError):
        return []


def _name_of(document: dict[str, Any]) -> str:
    metadata = document.get("metadata")
    return str(metadata.get("name", "")) if isinstance(metadata, dict) else ""


def _name_in(text: str) -> str:
    return next(map(_name_of, _documents(text)), "")


def _text_of(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""


@cache
def _kustomization_in(folder: Path) -> dict[str, Any]:
    texts = (_text_of(folder / name) for name in _KUSTOMIZATIONS)
    return next((document for text in texts for document in _documents(text)), {})


def _entries(kustomization: dict[str, Any], *keys: str) -> list[Any]:
    return [entry for key in keys for entry in kustomization.get(key) or ()]


def _deletions(folder: Path, seen: frozenset[Path] = frozenset()) -> Iterator[tuple[str, str]]:
    """Yield the kind and the name that each deleting patch of a kustomization selects, as patterns."""
    kustomization = _kustomization_in(folder)
    for entry in _entries(kustomization, "patches", "patchesStrategicMerge"):
        patch = entry if isinstance(entry, dict) else {"patch" if "\n" in entry else "path": entry}
        for document in _documents(patch.get("patch") or _text_of(folder / patch.get("path", ""))):
            if document.get("$patch") != "delete":
                continue
            target = patch.get("target") or {"kind": document.get("kind", ""), "name": _name_of(document)}
            # Labels are not read here, so such a patch excuses no object.
            if not {"labelSelector", "annotationSelector"} & target.keys():
                yield target.get("kind", ".*"), target.get("name", ".*")
    for component in {(folder / name).resolve() for name in _entries(kustomization, "components")} - seen:
        yield from _deletions(component, seen | {component})


def _is_built_from(folder: Path, file: Path, seen: frozenset[Path] = frozenset()) -> bool:
    names = _entries(_kustomization_in(folder), "resources", "bases", "components")
    parts = {(folder / name).resolve() for name in names} - seen
    return file in parts or any(_is_built_from(part, file, seen | {part}) for part in parts)


def _is_deleted(found: Found, root: Path) -> bool:
    folders = {file.parent for name in _KUSTOMIZATIONS for file in root.rglob(name)}
    return any(
        re.fullmatch(kind, found.kind) and re.fullmatch(name, found.name)
        for folder in folders
        if _is_built_from(folder, root / found.path)
        for kind, name in _deletions(folder)
    )


class Seen:
    """What podfit says of each file: the lines that it judged, and those that it says it left out."""

    def __init__(self, root: Path) -> None:
        # A line of 0 stands for the whole file.
        self.lines: dict[str, dict[str, set[int]]] = {state: defaultdict(set) for state in STATES}
        finder = ProjectFinder(root)
        finder.add_paths([root])
        for selection in finder.selections:
            self._prefix = os.path.relpath(selection.files.root, root)
            self._add_project(selection)

    def state_of(self, found: Found) -> str:
        lines = {0, *range(found.first_line, found.last_line + 1)}
        return next((state for state in STATES if lines & self.lines[state][found.path]), "silent")

    def _add(self, state: str, path: str, line: int = 0) -> None:
        self.lines[state][Path(os.path.normpath(Path(self._prefix, path))).as_posix()].add(line)

    def _add_project(self, selection: Any) -> None:
        run = Checker(selection.project, Options()).run(selection.paths, with_verdicts=True)
        for entry in run.report(selection.skipped).summary.not_checked:
            if not isinstance(entry, Skipped):
                self._add("counted", entry.span.path, entry.span.line)
            elif not entry.unrelated:
                self._add("counted", entry.path)
        results = (checked.result for checked in run.units if checked.result.has_objects)
        rendered = {path for result in results for path in result.object_files}
        for checked in run.units:
            self._add_unit(checked.unit, checked.result, rendered)

    def _add_unit(self, unit: Any, result: Any, rendered: set[str]) -> None:
        pods = [pod for pod in result.pods if not pod.is_base]
        for pod in pods:
            # An inner object's pod also stands for the object around it.
            self._add("judged", pod.object_name.path, pod.object_name.line)
        for part in result.unparsable:
            self._add("counted", part.span.path, part.span.line)
        skips = (entry for entry in result.not_checked if isinstance(entry, Skipped) and not entry.unrelated)
        if any(skip.render or skip.path == unit.path for skip in skips):
            # An app that did not render does not excuse an object that another app shows to be silent.
            for path in unit.inputs - rendered:
                self._add("counted", path)
        elif pods:
            # Patches and values are judged as parts of the pods that they go into.
            for path in unit.inputs - result.object_files:
                if "templates" not in path.split("/"):
                    self._add("judged", path)


def states_in(root: Path) -> dict[Found, str]:
    seen = Seen(root.resolve())
    states = {found: seen.state_of(found) for found in objects_with_containers(root)}
    silent = (found for found, state in states.items() if state == "silent")
    return states | {found: "deleted" for found in silent if _is_deleted(found, root.resolve())}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--list", choices=STATES, default="silent", help="the objects to name")
    arguments = parser.parse_args()
    total = Counter[str]()
    for folder in arguments.folders:
        states = states_in(folder)
        counts = Counter(states.values())
        total += counts
        print(
            f"{folder}: {len(states)} objects, " + ", ".join(f"{counts[state]} {state}" for state in STATES)
        )
        for found, state in states.items():
            if state == arguments.list:
                print(f"  {found.path}:{found.first_line}: {found.kind}")
    print(f"In all: {total.total()} objects, " + ", ".join(f"{total[state]} {state}" for state in STATES))
    return 1 if total["silent"] else 0


if __name__ == "__main__":
    sys.exit(main())
