"""Works out the units of a project's apps. Only what may deploy further apps is rendered for that."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from podfit.config.loading import Config
from podfit.files.cache import Cache
from podfit.files.files import Files
from podfit.files.stored_results import RecentResults, StoredResults
from podfit.model.record import Record, replace
from podfit.model.source_paths import is_in_source
from podfit.project.appliers import ApplierSearch
from podfit.project.doubts import folder_doubts, with_doubts
from podfit.project.loading import AppLoader
from podfit.project.roots import Root, Roots, file_steps, find_roots
from podfit.project.steps import Step, StepMaker
from podfit.project.tree import AppNode
from podfit.project.units import FileUnit, RenderPlan, RenderUnit
from podfit.project.walk import MAX_STEPS_BELOW_A_ROOT, AppTree, walk
from podfit.render.programs import Programs

_T = TypeVar("_T")
_ROOTS_KEY = "roots"


class _Children(Record):
    steps: tuple[Step, ...]
    # The deployers refer to objects in these files, which neither their app nor one above it applies.
    consulted_files: frozenset[str]


class Planner:
    """Follows every change to the files. A part of the walk is done again only if its input changes."""

    def __init__(self, config: Config, files: Files, programs: Programs, cache: Cache) -> None:
        self._config = config
        self._files = files
        self._programs = programs
        self._loader = AppLoader(config, files, programs)
        settings = (str(config.root), config.file.path, config.file.text)
        self._stored_roots = StoredResults(cache, files.reads, Roots, settings)
        self._stored_children = StoredResults(cache, files.reads, _Children, settings)
        self._recent_roots = RecentResults[Roots](files.reads, size=1)
        self._recent_children = RecentResults[_Children](files.reads, MAX_STEPS_BELOW_A_ROOT)
        self._keys_in_use: list[str] = []
        self._has_consulted_files = False

    def plan(self) -> RenderPlan:
        """Raise InputError for a `helm` entry of the config that names a missing file."""
        self._keys_in_use = []
        plan = self._plan(self._roots().roots)
        self._stored_roots.save(None)
        self._stored_children.save(self._keys_in_use)
        return plan

    def plan_from(self, path: str) -> RenderPlan:
        """Follow the apps of a file that the project does not list, such as standard input."""
        steps = file_steps(path, StepMaker(self._config, self._loader.kustomizations()))
        return self._plan([Root(step, "") for step in steps])

    def _roots(self) -> Roots:
        find = partial(find_roots, self._config, self._loader.kustomizations())
        stored_or_found = partial(self._stored, self._stored_roots, _ROOTS_KEY, find)
        return self._recent_roots.get(_ROOTS_KEY, stored_or_found)

    def _plan(self, roots: Sequence[Root]) -> RenderPlan:
        partial_files, self._has_consulted_files = self._roots().partial_files, False
        trees = walk(roots, partial(self._expand, partial_files, None))
        if (doubted := with_doubts(roots, trees)) != list(roots):
            roots, trees = doubted, walk(doubted, partial(self._expand, partial_files, None))
        nodes = _applied_nodes(trees)
        if self._has_consulted_files:
            # Only now is it known which app applies a ConfigMap on each cluster, and so what it holds there.
            appliers = ApplierSearch(nodes, self._files)
            nodes = _applied_nodes(walk(roots, partial(self._expand, partial_files, appliers)))
        return replace(self._as_plan(nodes, partial_files), folder_doubts=folder_doubts(trees))

    def _expand(
        self, partial_files: frozenset[str], appliers: ApplierSearch | None, nodes: Sequence[AppNode]
    ) -> list[list[Step]]:
        all_children = self._children_of(nodes)
        self._has_consulted_files |= any(children.consulted_files for children in all_children)
        if appliers:
            for node, children in zip(nodes, all_children, strict=True):
                node.appliers = appliers.around(node, children.consulted_files)
            all_children = self._children_of(nodes)
        # A folder of plain files may hold a chart or a patch, whose files are not manifests by themselves.
        return [
            [step for step in children.steps if step.kind != "file" or step.path not in partial_files]
            for children in all_children
        ]

    def _children_of(self, nodes: Sequence[AppNode]) -> list[_Children]:
        self._keys_in_use += (node.key_with_appliers for node in nodes)
        return self._programs.side_by_side([partial(self._children, node) for node in nodes])

    def _children(self, node: AppNode) -> _Children:
        def read() -> _Children:
            consulted_files: set[str] = set()
            steps = tuple(self._loader.steps_below(node, consulted_files))
            return _Children(steps, frozenset(consulted_files))

        key = node.key_with_appliers
        return self._recent_children.get(key, partial(self._stored, self._stored_children, key, read))

    def _stored(self, stored: StoredResults[_T], key: str, work: Callable[[], _T]) -> _T:
        reads = self._files.reads
        kept = stored.get(key)
        if kept is None:
            kept = reads.record(work)
            # Text that the user has not saved stays off the disk.
            if not self._files.buffers:
                stored.put(key, *kept)
        reads.reuse(kept[1])
        return kept[0]

    def _as_plan(self, nodes: Sequence[AppNode], partial_files: frozenset[str]) -> RenderPlan:
        units, applied_files = [], defaultdict(list)
        for node in nodes:
            step = node.step
            if step.kind not in ("file", "helmfile"):
                load = partial(self._loader.contents, node)
                units.append(
                    RenderUnit(
                        path=step.path,
                        key=node.key,
                        cluster=step.cluster,
                        app=node.app,
                        inputs=step.inputs,
                        deployed_through=node.deployed_through,
                        deployers=node.deployers,
                        load=load,
                        releases=partial(self._loader.releases, node),
                    )
                )
            elif step.kind == "file" and node.parent:
                through, gaps = node.files_for_children, tuple(filter(None, (*step.missing, step.doubt)))
                unit = FileUnit(
                    self._files,
                    step.path,
                    step.namespace,
                    step.cluster,
                    node.app,
                    through,
                    gaps,
                    step.replaced,
                    node.deployers if is_in_source(step.path) else (),
                )
                applied_files[step.path].append(unit)
        return RenderPlan(
            units=units,
            applied_files=dict(applied_files),
            claimed=partial_files.union(*(node.step.claimed for node in nodes)),
            remotes=list(dict.fromkeys(remote for node in nodes for remote in node.step.remotes)),
        )


def _applied_nodes(trees: Iterable[AppTree]) -> list[AppNode]:
    return [node for tree in trees for node in tree.applied_nodes]
