"""Reads the `helm` block of an Application's source."""

import re
from collections.abc import Iterator, Mapping
from typing import TypeVar

from podfit.apps.argocd.globs import matching_files
from podfit.apps.argocd.parameters import Problem
from podfit.apps.common import missing_values
from podfit.model.record import replace
from podfit.model.span import has_placeholder
from podfit.render.layout import ProjectPaths, joined
from podfit.render.requests import Parameter, ReleaseSettings
from podfit.syntax.embedded import embedded
from podfit.syntax.tree import Node

_Release = TypeVar("_Release", bound=ReleaseSettings)

# The helm-secrets plugin decrypts the files behind these schemes.
_ENCRYPTED = re.compile(r"secrets(?:\+[\w-]+)?://")


class HelmOptions:
    def __init__(
        self, helm: Node, chart_folder: str | None, paths: ProjectPaths, foreign_refs: Mapping[str, str]
    ) -> None:
        # Each says why the release may differ from the settings.
        self.problems: list[Problem] = []
        self._helm = helm
        # This is None for a remote chart.
        self._chart_folder = chart_folder
        self._paths = paths
        # This maps each `$REF` that names another repository to its URL.
        self._foreign_refs = foreign_refs

    def applied_to(self, request: _Release, app_name: str, namespace: str) -> _Release:
        return replace(
            request,
            name=self._helm["releaseName"].text or app_name,
            namespace=self._helm["namespace"].text or namespace,
            values=[*self._values_files(), *self._inline_values()],
            parameters=list(self._parameters()),
            flags=list(helm_flags(self._helm)),
        )

    def files(self) -> list[str]:
        """Return the files of the project that the block names."""
        set_files = (parameter.text for parameter in self._parameters() if parameter.flag == "--set-file")
        return [*self._values_files(), *set_files]

    def _project_path(self, written: str) -> str:
        """Return where a file would lie in the project, or nothing if it lies elsewhere."""
        ref, _, rest = written.partition("/")
        if ref in self._foreign_refs or "://" in written:
            return ""
        if ref.startswith("$"):
            # "$NAME/PATH" starts at the repository of the source whose `ref` is NAME.
            return self._paths.from_repository(rest) or ""
        if self._chart_folder is None:
            return ""
        path = joined(self._chart_folder, written) if ref else self._paths.from_repository(written)
        return path or ""

    def _values_files(self) -> Iterator[str]:
        entries = [(item.text, self._project_path(item.text)) for item in self._helm["valueFiles"].items]
        # A glob leaves out the files that are listed by name, and those that an earlier glob matched.
        listed, taken = {path for _, path in entries}, set[str]()
        for written, path in entries:
            is_file = self._paths.is_file(path)
            matches = [path] if is_file else matching_files(path, self._paths)
            yield from (match for match in matches if match not in taken and (is_file or match not in listed))
            taken.update(match for match in matches if is_file or match not in listed)
            may_be_absent = (
                self._helm["ignoreMissingValueFiles"].is_true and path and not has_placeholder(path)
            )
            if not (matches or may_be_absent):
                self.problems.append(self._missing(written, path))

    def _missing(self, written: str, path: str) -> Problem:
        if not written:
            return Problem("has an entry in `helm` that names no file; write a path there", "invalid")
        if _ENCRYPTED.match(written):
            advice = "keep images and placement in a plain values file"
            return Problem(f"takes values from {written}, which is encrypted; {advice}", "secret")
        is_remote = "://" in written or written.partition("/")[0] in self._foreign_refs
        if has_placeholder(path):
            return Problem(missing_values(written), "variable")
        return Problem(missing_values(written), "remote-source" if is_remote else "missing-values")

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
            path = self._project_path(written.text)
            if self._paths.is_file(path):
                yield Parameter("--set-file", name.text, path, name_node=name, value_node=written)
            else:
                self.problems.append(self._missing(written.text, path))


def helm_flags(helm: Node) -> Iterator[str]:
    """Yield the flags that a `helm` or `kustomize` block asks for."""
    if helm["kubeVersion"].text:
        yield f"--kube-version={helm['kubeVersion'].text}"
    for api_version in helm["apiVersions"].items:
        yield f"--api-versions={api_version.text}"
    if helm["skipTests"].is_true:
        yield "--skip-tests"
