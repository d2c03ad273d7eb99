"""Turns a release into a request for helm, for kustomize, or for a folder of manifests."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from podfit.apps.helmfile.charts import chart_folder
from podfit.apps.helmfile.gaps import (
    RENDER_IT_YOURSELF,
    Gap,
    Unreadable,
    placeholder,
    placeholder_gaps,
    without_secrets,
)
from podfit.apps.helmfile.releases import Release
from podfit.apps.helmfile.remote import shown
from podfit.apps.helmfile.templates import Context
from podfit.apps.helmfile.trees import merged
from podfit.apps.helmfile.values import Layer, ValuesReader
from podfit.apps.unread import unread_parts
from podfit.model.span import Label
from podfit.render.helm.chart import is_chart
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.layout import with_text
from podfit.render.requests import (
    FilesRequest,
    HelmRequest,
    KustomizeRequest,
    Parameter,
    ReleaseSettings,
    RenderRequest,
)
from podfit.syntax.transform import build
from podfit.syntax.tree import Node

_FILE_LISTS = ("values", "secrets", "strategicMergePatches", "jsonPatches", "transformers")


def named_files(release: Release, keys: Sequence[str] = _FILE_LISTS) -> list[str]:
    """Return those of the files under these keys that the project has."""
    paths = []
    for key in keys:
        for entry in release.spec[key].items:
            with suppress(Unreadable):
                paths += release.state.templates.files.resolve(release.state.folder, entry)
    return paths


class RequestMaker:
    """Adds to the release's gaps whatever its request leaves out."""

    def __init__(self, release: Release, by: Label, kustomizations: KustomizationIndex) -> None:
        self._release = release
        self._spec = release.spec
        self._state = release.state
        self._by = by
        self._kustomizations = kustomizations
        self._reader = ValuesReader(self._state.templates, self._state.folder, release.missing_file_handler)
        self._namespace = release.namespace.text.strip()

    def request(self) -> RenderRequest:
        """Raise Unreadable if there is nothing to render."""
        release, folder = self._release, chart_folder(self._release)
        layers = self._layers()
        values = build(None, self._spec)
        for layer in layers:
            values = merged(values, layer.values)
        patches = list(self._patches(values))
        request: RenderRequest
        if is_chart(self._kustomizations.paths, folder):
            request = self._of_chart(folder, layers, patches)
        else:
            request = self._of_manifests(folder, values, patches)
        release.gaps += (*self._reader.gaps, *placeholder_gaps(values), *self._unapplied())
        release.gaps += placeholder_gaps(release.namespace)
        return request

    def settings(self) -> ReleaseSettings:
        """Return what the release is given, for which its chart is not needed."""
        return ReleaseSettings(
            name=self._release.name,
            namespace=self._namespace,
            values=[layer.values for layer in self._layers()],
            parameters=list(self._parameters()),
        )

    def _layers(self) -> list[Layer]:
        return [
            *self._reader.layers(self._spec["values"].items, lambda: self._release.context),
            *self._reader.secret_layers(self._spec["secrets"].items),
        ]

    def _of_chart(self, folder: str, layers: Sequence[Layer], patches: Sequence[object]) -> HelmRequest:
        parameters = list(self._parameters())
        for parameter in parameters:
            self._release.gaps += placeholder_gaps(parameter.as_values())
        return HelmRequest(
            folder,
            self._by,
            name=self._release.name,
            # helm refuses a placeholder here.
            namespace="" if "$" in self._namespace else self._namespace,
            values=[layer.path if layer.is_as_written else layer.values for layer in layers],
            parameters=parameters,
            lacks_values=bool(self._reader.gaps),
            flags=list(self._flags()),
            post_renderers=[build({"patches": patches}, self._spec)] if patches else (),
        )

    def _of_manifests(self, folder: str, values: Node, patches: Sequence[object]) -> RenderRequest:
        """helmfile makes a chart of a kustomization or of plain manifests."""
        changes: dict[str, object] = {}
        if kustomization := self._kustomizations.at(folder):
            own = kustomization.root
            # helmfile builds an overlay of the folder, so its changes come after the folder's own.
            for key, added in (("images", values["images"].items), ("patches", patches)):
                if added:
                    changes[key] = [*own[key].items, *added]
            if values["namePrefix"].text:
                changes["namePrefix"] = values["namePrefix"].text + own["namePrefix"].text
            if values["nameSuffix"].text:
                changes["nameSuffix"] = own["nameSuffix"].text + values["nameSuffix"].text
            if namespace := self._namespace or values["namespace"].text:
                changes["namespace"] = namespace
            return KustomizeRequest(folder, self._by, self._namespace, changes)
        listed = [path for path in self._kustomizations.paths.under(folder) if path != self._state.path]
        if template := next((path for path in listed if path.endswith(".gotmpl")), None):
            reason = f"the template {template} in a folder of manifests is not read; {RENDER_IT_YOURSELF}"
            self._release.gaps.append(Gap(self._spec["chart"].span, reason, "plugin", only_adds=True))
        manifests = [path for path in listed if path.endswith((".yaml", ".yml"))]
        paths = self._kustomizations.paths
        unread = unread_parts(self._by, folder, lambda path: path.endswith((".yaml", ".yml")), paths)
        self._release.gaps += (Gap(skip.place, skip.reason, "not-read", only_adds=True) for skip in unread)
        if unread and not manifests:
            raise Unreadable(self._by.span, unread[0].reason, "not-read")
        if not manifests:
            reason = f"{folder or '.'} has no Chart.yaml, kustomization or manifest; {RENDER_IT_YOURSELF}"
            raise Unreadable(self._spec["chart"].span, reason, "plugin" if template else "invalid")
        if not patches:
            return FilesRequest(manifests, self._by, self._namespace)
        changes = {
            "resources": [posixpath.relpath(path, folder or ".") for path in manifests],
            "patches": patches,
        }
        return KustomizeRequest(folder, self._by, self._namespace, changes)

    def _flags(self) -> Iterator[str]:
        # Only `helmfile test` starts a chart's test pods.
        yield "--skip-tests"
        for version in self._spec["apiVersions"].items or self._state.spec["apiVersions"].items:
            yield f"--api-versions={version.text}"
        if kubernetes := self._spec["kubeVersion"].text or self._state.spec["kubeVersion"].text:
            yield f"--kube-version={kubernetes}"

    def _parameters(self) -> Iterator[Parameter]:
        for key, is_string in (("set", False), ("setString", True)):
            for entry in self._spec[key].items:
                try:
                    yield from self._parameter(without_secrets(entry), is_string=is_string)
                except Unreadable as error:
                    self._release.gaps.append(error.gap)
        variables = self._state.templates.variables
        for entry in self._spec["env"].items:
            name, variable = entry["name"], entry["value"]
            text = variables.get(variable.text, placeholder("env", variable.text))
            yield Parameter("--set", _escaped(name.text), _escaped(text), name, variable)

    def _parameter(self, entry: Node, *, is_string: bool) -> Iterator[Parameter]:
        name, value, items = entry["name"], entry["value"], entry["values"]
        if not name.text:
            raise Unreadable(entry.head.span, "an entry of `set` needs a `name`; add it")
        if value.text:
            text = _escaped(value.text)
        elif entry["file"].text and not is_string:
            path = self._state.templates.files.resolve(self._state.folder, entry["file"])[0]
            yield Parameter("--set-file", name.text, path, name, entry["file"])
            return
        elif items.items:
            text, value = f"{{{','.join(_escaped(item.text) for item in items.items)}}}", items
        else:
            # helmfile drops an entry whose value is empty.
            return
        yield Parameter("--set-string" if is_string else "--set", _escaped(name.text), text, name, value)

    def _patches(self, values: Node) -> Iterator[object]:
        """Yield the entries for a kustomization's `patches`. Their templates see the release's values too."""

        def context() -> Context:
            own = self._release.context
            return Context(
                own.environment,
                {**own.data, "Values": merged(own.environment.all_values, values).plain() or {}},
            )

        for layer in self._reader.layers(self._spec["jsonPatches"].items, context):
            operations = layer.values["patch"]
            if operations.items:
                yield {"target": layer.values["target"], "patch": self._as_text(operations)}
            else:
                reason = f"a JSON patch with no `patch` list is not applied; {RENDER_IT_YOURSELF}"
                self._release.gaps.append(Gap(layer.values.head.span, reason, "plugin"))
        for layer in self._reader.layers(self._spec["strategicMergePatches"].items, context):
            yield {"patch": self._as_text(layer.values)}

    def _as_text(self, patch: Node) -> Node:
        self._release.gaps += placeholder_gaps(patch)
        return with_text(patch.head, json.dumps(patch.plain()))

    def _unapplied(self) -> Iterator[Gap]:
        spec, defaults = self._spec, self._state.spec["helmDefaults"]
        if (program := spec["postRenderer"] or defaults["postRenderer"]).text:
            yield Gap(program.span, f"podfit does not run a postRenderer; {RENDER_IT_YOURSELF}", "plugin")
        if spec["transformers"].items:
            reason = f"a release's transformers are not applied; {RENDER_IT_YOURSELF}"
            yield Gap(spec.key("transformers").span, reason, "plugin")
        for dependency in spec["dependencies"].items:
            chart = dependency["chart"]
            reason = f"the added dependency {shown(chart.text)} is not rendered; {RENDER_IT_YOURSELF}"
            yield Gap(chart.span, reason, "missing-dependency", only_adds=True)


def _escaped(text: str) -> str:
    return re.sub(r"[{},]", r"\\\g<0>", text)
