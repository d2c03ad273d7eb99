"""The apps of a project form trees: what an app yields may deploy further apps."""

from collections.abc import Iterator
from functools import cached_property

from podfit.files.cache import content_key
from podfit.model.app import App
from podfit.project.steps import Step


class AppNode:
    """A step at its place below a root."""

    def __init__(self, step: Step, parent: "AppNode | None" = None) -> None:
        self.step = step
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        own = (
            step.kind,
            step.path,
            step.cluster,
            step.digest,
            step.deployer,
            step.namespace,
            repr(step.doubt),
        )
        # Nodes with one key, in any run, yield the same objects from the same files.
        self.key: str = content_key(parent.key if parent else "", *own, "\0".join(sorted(step.inputs)))

    @property
    def app(self) -> App | None:
        step = self.step
        if step.span is None:
            return None
        return App(
            name=step.name,
            cluster=step.cluster,
            span=step.span,
            defaults=step.defaults,
            ignored_rules=step.ignored_rules,
            parent_key=self.parent.key if self.parent else "",
        )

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
