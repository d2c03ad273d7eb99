"""The apps of a project form trees: what an app yields may deploy further apps."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from podfit.files.cache import content_key
from podfit.model.app import App, Deployer
from podfit.model.source_paths import is_in_source
from podfit.project.steps import Step


class AppNode:
    """A step at its place below a root."""

    def __init__(self, step: Step, parent: "AppNode | None" = None) -> None:
        self.step = step
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.root: AppNode = parent.root if parent else self
        # Its objects refer to objects in these files, which these other apps apply on its cluster.
        self.appliers: Mapping[str, Sequence[AppNode]] = {}
        # This names the chart at the root, if it is on its default values and may deploy apps.
        self.default_root: str = parent.default_root if parent else ""
        if step.defaults and step.deploys:
            self.default_root = step.name
        # These deploy it, outermost first. The first is in the user's files, and any others are in sources.
        self.deployers: tuple[Deployer, ...] = _deployers(step, parent)
        own = (
            step.kind,
            step.path,
            step.cluster,
            step.digest,
            step.deployer,
            step.namespace,
            step.unknown_destination,
            repr((step.doubt, step.missing, sorted(step.replaced))),
            repr(self.deployers) if step.ignored_rules or len(self.deployers) > 1 else "",
        )
        # Nodes with one key, in any run, yield the same objects from the same files.
        self.key: str = content_key(parent.key if parent else "", *own, "\0".join(sorted(step.inputs)))

    @property
    def app(self) -> App | None:
        step = self.step
        if step.span is None:
            return None
        spans = (deployer.span for deployer in reversed(self.deployers))
        return App(
            name=step.name,
            cluster=step.cluster,
            span=next((span for span in spans if not is_in_source(span.path)), step.span),
            defaults=step.defaults,
            ignored_rules=",".join(filter(None, (deployer.ignored_rules for deployer in self.deployers))),
            unknown_destination=step.unknown_destination,
            is_generated=step.is_generated,
            default_root=self.default_root,
            parent_key=self.parent.key if self.parent else "",
        )

    @property
    def key_with_appliers(self) -> str:
        """Nodes that agree in this deploy the same apps."""
        appliers = [(path, [node.key for node in nodes]) for path, nodes in sorted(self.appliers.items())]
        return content_key(self.key, ascii(appliers)) if appliers else self.key

    def upward(self) -> Iterator["AppNode"]:
        """Yield this node, and then each one above it."""
        node: AppNode | None = self
        while node:
            yield node
            node = node.parent

    @property
    def deployed_through(self) -> frozenset[str]:
        """The files of the apps above that may change how this one is deployed."""
        return self.parent.files_for_children if self.parent else frozenset()

    @cached_property
    def files_for_children(self) -> frozenset[str]:
        """The files that may change what this app's objects deploy, besides each object's own."""
        return (self.step.inputs - self.step.bases) | self.deployed_through


def _deployers(step: Step, parent: AppNode | None) -> tuple[Deployer, ...]:
    above = parent.deployers if parent else ()
    if step.span is None:
        return above
    own = Deployer(step.name, step.span, step.deployer, step.ignored_rules)
    # An identity starts with the path of the object's file.
    is_foreign = is_in_source(step.deployer) or is_in_source(step.span.path)
    return (*above, own) if is_foreign else (own,)
