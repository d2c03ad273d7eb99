"""Puts a doubt on what no app is seen to deploy, if an unjudged app may deploy it with changes."""

from collections.abc import Iterable, Sequence

from podfit.model.observation import Skipped
from podfit.model.record import replace
from podfit.project.roots import Root
from podfit.project.units import doubt_about
from podfit.project.walk import AppTree


def folder_doubts(trees: Iterable[AppTree]) -> dict[str, Skipped]:
    """Map each glob of folders that an unjudged app may deploy to the reason why that app is unjudged."""
    steps = (node.step for tree in trees for node in tree.nodes)
    return {step.may_deploy: step.skip for step in steps if step.may_deploy and step.skip}


def with_doubts(roots: Sequence[Root], trees: Sequence[AppTree]) -> list[Root]:
    """Return the roots, with a doubt on each that an unjudged app of another root may deploy."""
    doubts, doubted = folder_doubts(trees), {}
    for tree in trees:
        doubt = doubt_about(tree.root.path, doubts)
        # A root that deploys itself starts a cluster off, so no other app deploys it.
        if doubt and not tree.deploys_its_root and all(node.step.skip != doubt for node in tree.nodes):
            doubted[id(tree.root)] = replace(tree.root, step=replace(tree.root.step, doubt=doubt))
    return [doubted.get(id(root), root) for root in roots]
