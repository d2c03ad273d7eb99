"""An app is one chart, kustomization or folder as it is deployed to one cluster."""

from podfit.model.record import Record
from podfit.model.span import Span


class Deployer(Record):
    """An object on the way from the user's files to an app."""

    # This is the name of the app that it deploys.
    name: str
    span: Span
    # This tells the object from every other.
    identity: str
    # This is the text of its `podfit/ignore` annotation.
    ignored_rules: str


class App(Record, kw_only=True):
    """Says which app a unit belongs to. A folder of plain files is one app with several units."""

    name: str
    # This is empty for the cluster of the config's top-level keys.
    cluster: str
    # This is the user's line that deploys it, or else its own Chart.yaml or kustomization.
    span: Span
    # It is a chart that nothing deploys, so it is judged on its default values.
    defaults: bool = False
    # This is the text of the deploying object's `podfit/ignore` annotation.
    ignored_rules: str = ""
    # It, or an app above it, is sent to this cluster, which the config does not name.
    unknown_destination: str = ""
    # An ApplicationSet makes it, so the deploying object has another name.
    is_generated: bool = False
    # This names the chart on default values that deploys it. A chart that may deploy apps has its own name.
    default_root: str = ""
    # This tells apart the apps that several overlays make of one object.
    parent_key: str = ""

    @property
    def title(self) -> str:
        return f"{self.name} on {self.cluster}" if self.cluster else self.name
