"""Follows every app from its root.

Whether something is a root is known only once the others have been followed. So the walk starts from those
that may deploy the most, one level at a time, and drops a root as soon as an app of another root deploys it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from podfit.model.observation import Skipped
from podfit.model.record import replace
from podfit.project.roots import Root
from podfit.project.steps import Step
from podfit.project.tree import AppNode

MAX_DEPTH = 20
MAX_STEPS_BELOW_A_ROOT = 20_000

# This returns, for each node, the steps that its objects lead to.
Expander = Callable[[Sequence[AppNode]], Sequence[Sequence[Step]]]


class AppTree:
    """A root with the apps below it."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self.nodes = [AppNode(root.step)]
        # These nodes have not been asked yet what they deploy.
        self.newest = list(self.nodes)
        self.deploys_its_root = False
        self._seen: set[tuple[str, ...]] = set()

    @property
    def applied_nodes(self) -> list[AppNode]:
        """A root that one of its own apps deploys only starts the cluster off, and is judged as that app."""
        return self.nodes[1:] if self.deploys_its_root else self.nodes

    def add_children(self, parent: AppNode, steps: Sequence[Step]) -> None:
        if parent.parent is None and self.root.path:
            # The root's other objects come back through such an app, with its variables and patches.
            bootstraps = {step.deployer for step in steps if not step.skip and self._is_root_in(step)}
            steps = [step for step in steps if step.deployer in bootstraps] or steps
        deployers_above = {(node.step.deployer, node.step.cluster) for node in parent.upward() if node.parent}
        for step in steps:
            key = (step.deployer, step.digest, step.path, step.cluster, step.namespace, step.name)
            if (step.deployer, step.cluster) not in deployers_above and key not in self._seen:
                self._seen.add(key)
                self.nodes.append(AppNode(self._within_limits(step, parent), parent))
                self.newest.append(self.nodes[-1])
                self.deploys_its_root |= not step.skip and self._is_root_in(step)

    def _is_root_in(self, step: Step) -> bool:
        return bool(self.root.path) and self.root.path in step.applied_files

    def _within_limits(self, step: Step, parent: AppNode) -> Step:
        if not step.deploys or (parent.depth < MAX_DEPTH and len(self.nodes) < MAX_STEPS_BELOW_A_ROOT):
            return step
        reason = (
            f"{step.name} lies over {MAX_DEPTH} levels or {MAX_STEPS_BELOW_A_ROOT:,} apps below "
            f"{self.root.step.path}; look for apps that deploy each other"
        )
        path = step.span.path if step.span else step.path
        skip = Skipped(path, reason, render=True, cause="limit", span=step.span)
        return replace(step, kind="skipped", skip=skip)


def walk(roots: Sequence[Root], expand: Expander) -> list[AppTree]:
    """Return a tree for each root that no other deploys, in the order of `roots`."""
    return _Walk(roots, expand).run()


class _Walk:
    """Roots and trees go by their position in `roots`."""

    def __init__(self, roots: Sequence[Root], expand: Expander) -> None:
        self._roots = roots
        self._expand = expand
        self._trees: dict[int, AppTree] = {}
        self._root_paths = frozenset(root.path for root in roots if root.path)
        # This maps a root's path to the trees that deploy it, or that did before they were dropped.
        self._deployed_by: dict[str, list[tuple[int, AppTree]]] = defaultdict(list)
        self._dropped: set[int] = set()

    def run(self) -> list[AppTree]:
        while positions := self._next_roots():
            self._trees |= {position: AppTree(self._roots[position]) for position in positions}
            while growing := [position for position, tree in self._trees.items() if tree.newest]:
                for position in growing:
                    self._note_deployed(position)
                self._drop_deployed_roots()
                self._grow(self._trees[position] for position in growing if position in self._trees)
        return [self._trees[position] for position in sorted(self._trees)]

    def _next_roots(self) -> list[int]:
        """Return the roots that may deploy the most, of those that no tree holds."""
        ranks = {
            position: (not root.path, root.step.deploys)
            for position, root in enumerate(self._roots)
            if position not in self._trees and not self._is_deployed(position)
        }
        highest = max(ranks.values(), default=None)
        return [position for position, rank in ranks.items() if rank == highest]

    def _note_deployed(self, position: int) -> None:
        tree = self._trees[position]
        paths = {path for node in tree.newest for path in self._root_paths & node.step.applied_files}
        for path in paths - {tree.root.path}:
            self._deployed_by[path].append((position, tree))

    def _is_deployed(self, position: int) -> bool:
        deployers = self._deployed_by.get(self._roots[position].path, ())
        return any(self._trees.get(other) is tree for other, tree in deployers)

    def _drop_deployed_roots(self) -> None:
        # A root comes back if the tree that deployed it goes too. It then stays, so that the walk ends.
        for position in sorted(self._trees.keys() - self._dropped, reverse=True):
            if self._is_deployed(position):
                del self._trees[position]
                self._dropped.add(position)

    def _grow(self, trees: Iterable[AppTree]) -> None:
        parents = list(_take_newest(trees))
        all_steps = self._expand([node for _, node in parents])
        for (tree, node), steps in zip(parents, all_steps, strict=True):
            tree.add_children(node, steps)


def _take_newest(trees: Iterable[AppTree]) -> Iterator[tuple[AppTree, AppNode]]:
    for tree in trees:
        newest, tree.newest = tree.newest, []
        yield from ((tree, node) for node in newest if node.step.deploys and not node.step.skip)
