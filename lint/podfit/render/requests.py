"""What the config, Argo CD and Flux ask to have deployed, in terms that are the same for all."""

from collections.abc import Mapping, Sequence

from podfit.model.record import Record, field
from podfit.model.span import Label
from podfit.render.layout import NotRendered, ProjectPaths, joined
from podfit.syntax.resource import Resource
from podfit.syntax.tree import Node


class Parameter(Record):
    """One --set, --set-string or --set-file."""

    flag: str
    name: str
    # For --set-file, the file's path in the project.
    text: str
    node: Node


class HelmRequest(Record):
    """A chart's folder with one set of values."""

    folder: str
    by: Label | None = None
    name: str = ""
    namespace: str = ""
    # Paths of files, and values written inline; later ones win.
    values: Sequence[str | Node] = ()
    parameters: Sequence[Parameter] = ()
    # Flux's valuesFiles stand in for the chart's values.yaml.
    without_defaults: bool = False
    flags: Sequence[str] = ()
    # Other files that it was read from.
    sources: Sequence[str] = ()

    @property
    def files(self) -> list[str]:
        return [one for one in self.values if isinstance(one, str)]


class KustomizeRequest(Record):
    """A folder that goes through kustomize, with or without a kustomization of its own."""

    folder: str
    by: Label | None = None
    # For objects that name none.
    namespace: str = ""
    # Fields of the kustomization, as they are once the deploying object has edited it.
    changes: Mapping[str, object] = field(default_factory=dict)
    variables: Mapping[str, Node] = field(default_factory=dict)
    sources: Sequence[str] = ()


class UnrenderedRequest(Record):
    by: Label
    reason: str
    # The local chart or kustomization that it deploys, if any: its defaults are not what runs.
    folder: str | None = None
    sources: Sequence[str] = ()

    @classmethod
    def remote(cls, by: Label, resource: Resource, what: str) -> "UnrenderedRequest":
        advice = "render it yourself and pipe that into `podfit check -`"
        return cls(by, f"{resource.title} deploys {what}, which is not in the project; {advice}")


class PlainFolder(Record):
    """Files that Argo CD applies as they are, but for the namespace of objects that name none."""

    folder: str
    namespace: str
    recurses: bool


RenderRequest = HelmRequest | KustomizeRequest | UnrenderedRequest


def missing_values(written: str) -> NotRendered:
    return NotRendered(
        f"takes values from {written}, which is not in the project; list them under `helm` in podfit.yaml"
    )


def added_components(options: Node, folder: str, layout: ProjectPaths) -> list[Node]:
    """Argo CD and Flux spell these two fields alike."""
    if not options["ignoreMissingComponents"].is_true:
        return list(options["components"].items)
    return [one for one in options["components"].items if layout.folder(joined(folder, one.text)) is not None]
