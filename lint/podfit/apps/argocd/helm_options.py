"""Reads the `helm` block of an Application's source."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import TypeVar

from podfit.apps.argocd.globs import matching_files
from podfit.apps.argocd.parameters import Problem
from podfit.apps.argocd.remotes import remote_file
from podfit.apps.common import missing_values
from podfit.model.record import replace
from podfit.model.source import without_secrets
from podfit.model.source_paths import is_in_source
from podfit.model.span import has_placeholder
from podfit.render.layout import ProjectPaths, joined
from podfit.render.requests import Parameter, ReleaseSettings
from podfit.syntax.embedded import embedded
from podfit.syntax.tree import Node

_Release = TypeVar("_Release", bound=ReleaseSettings)

TAKES_VALUES = "takes values from"

# The helm-secrets plugin decrypts the files behind these schemes.
_ENCRYPTED = re.compile(r"secrets(?:\+[\w-]+)?://")


# This takes `$NAME`, and returns the paths of the source whose `ref` is NAME.
RefFinder = Callable[[str], ProjectPaths | Problem]


class HelmOptions:
    def __init__(
        self, helm: Node, chart_folder: str | None, paths: ProjectPaths, find_ref: RefFinder
    ) -> None:
        # Each says why the release may differ from the settings.
        self.problems: list[Problem] = []
        self._helm = helm
        # This is None for a chart that is not on this machine.
        self._chart_folder = chart_folder
        # These count from the top of the repository that holds the chart.
        self._paths = paths
        self._find_ref = cache(find_ref)

    def applied_to(self, request: _Release, app_name: str, namespace: str) -> _Release:
        return replace(
            request,
            name=self._helm["releaseName"].text or app_name,
            namespace=self._helm["namespace"].text or namespace,
            values=[*self._values_files(), *self._inline_values()],
            parameters=list(self._parameters()),
            flags=list(helm_flags(self._helm)),
        )

    def _located(self, written: str) -> str | Problem:
        """Return where a file would lie, or nothing if it has no place."""
        ref, _, rest = written.partition("/")
        if _ENCRYPTED.match(written):
            advice = "keep images and placement in a plain values file"
            return Problem(
                f"takes values from {without_secrets(written)}, which is encrypted; {advice}", "secret"
            )
        if "://" in written:
            return remote_file(written, TAKES_VALUES, self._paths)
        if ref.startswith("$"):
            found = self._find_ref(ref)
            return found if isinstance(found, Problem) else found.from_repository(rest) or ""
        if self._chart_folder is None:
            return ""
        path = joined(self._chart_folder, written) if ref else self._paths.from_repository(written)
        return path or ""

    def _values_files(self) -> Iterator[str]:
        entries = [(item.text, self._located(item.text)) for item in self._helm["valueFiles"].items]
        # A glob leaves out the files that are listed by name, and those that an earlier glob matched.
        listed, taken = {path for _, path in entries}, set[str]()
        for written, path in entries:
            if isinstance(path, Problem):
                self.problems.append(path)
                continue
            is_file = self._paths.is_file(path)
            matches = [path] if is_file else matching_files(path, self._paths)
            yield from (match for match in matches if match not in taken and (is_file or match not in listed))
            taken.update(match for match in matches if is_file or match not in listed)
            may_be_absent = (
                self._helm["ignoreMissingValueFiles"].is_true and path and not has_placeholder(path)
            )
            if not (matches or may_be_absent):
                self.problems.append(_missing(written, path))

    def _inline_values(self) -> list[Node]:
        # valuesObject replaces values; the two are not merged.
        key = "valuesObject" if self._helm["valuesObject"] else "values"
        written = self._helm[key]
        values = written if key == "valuesObject" else embedded(written)
        is_blank = not (written.entries or written.items or re.search(r"(?m)^\s*(?!---)[^#\s]", written.text))
        if values.kind != "mapping" and not is_blank:
            self.problems.append(Problem(f"has `{key}` that are not a YAML mapping; correct them", "invalid"))
        return [values] if values.entries else []

    def _parameters(self) -> Iterator[Parameter]:
        for entry in self._helm["parameters"].items:
            yield Parameter(
                flag="--set-string" if entry["forceString"].is_true else "--set",
                name=entry["name"].text,
                text=entry["value"].text,
                name_node=entry["name"],
                value_node=entry["value"],
            )
        for entry in self._helm["fileParameters"].items:
            name, written = entry["name"], entry["path"]
            path = self._located(written.text)
            if isinstance(path, Problem):
                self.problems.append(path)
            elif self._paths.is_file(path):
                yield Parameter("--set-file", name.text, path, name_node=name, value_node=written)
            else:
                self.problems.append(_missing(written.text, path))


def named_files(helm: Node) -> list[str]:
    """Return the files that a `helm` block names, as they are written."""
    set_files = (entry["path"] for entry in helm["fileParameters"].items)
    return [item.text for item in (*helm["valueFiles"].items, *set_files)]


def _missing(written: str, path: str) -> Problem:
    if not written:
        return Problem("has an entry in `helm` that names no file; write a path there", "invalid")
    text = missing_values(written)
    if is_in_source(path):
        text = f"{TAKES_VALUES} {without_secrets(written)}, which its source does not have; correct the path"
    return Problem(text, "variable" if has_placeholder(path) else "missing-values")


def helm_flags(helm: Node) -> Iterator[str]:
    """Yield the flags that a `helm` or `kustomize` block asks for."""
    if helm["kubeVersion"].text:
        yield f"--kube-version={helm['kubeVersion'].text}"
    for api_version in helm["apiVersions"].items:
        yield f"--api-versions={api_version.text}"
    if helm["skipTests"].is_true:
        yield "--skip-tests"
