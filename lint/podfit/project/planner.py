"""Works out the units of a project's apps. Only what may deploy further apps is rendered for that."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from podfit.config.loading import Config
from podfit.files.cache import Cache
from podfit.files.files import Files
from podfit.files.stored_results import RecentResults, StoredResults
from podfit.model.record import Record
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

    def plan(self) -> RenderPlan:
        """Raise InputError for a `helm` entry of the config that names a missing file."""
        find = partial(find_roots, self._config, self._loader.kustomizations())
        roots = self._recent_roots.get(
            _ROOTS_KEY, partial(self._stored, self._stored_roots, _ROOTS_KEY, find)
        )
        self._keys_in_use = []
        trees = walk(roots.roots, self._expand)
        self._stored_roots.save(None)
        self._stored_children.save(self._keys_in_use)
        return self._as_plan(trees, roots.partial_files)

    def plan_from(self, path: str) -> RenderPlan:
        """Follow the apps of a file that the project does not list, such as standard input."""
        steps = file_steps(path, StepMaker(self._config, self._loader.kustomizations()))
        return self._as_plan(walk([Root(step, "") for step in steps], self._expand), frozenset())

    def _expand(self, nodes: Sequence[AppNode]) -> list[tuple[Step, ...]]:
        self._keys_in_use += (node.key for node in nodes)
        return self._programs.side_by_side([partial(self._children, node) for node in nodes])

    def _children(self, node: AppNode) -> tuple[Step, ...]:
        def read() -> _Children:
            return _Children(tuple(self._loader.steps_below(node)))

        stored_or_read = partial(self._stored, self._stored_children, node.key, read)
        return self._recent_children.get(node.key, stored_or_read).steps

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

    def _as_plan(self, trees: Iterable[AppTree], partial_files: frozenset[str]) -> RenderPlan:
        nodes = [node for tree in trees for node in tree.applied_nodes]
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
                        runs_program=step.skip is None,
                        load=load,
                    )
                )
            elif step.kind == "file" and node.parent and step.path not in partial_files:
                unit = FileUnit(self._files, step.path, step.namespace, step.cluster, node.app)
                applied_files[step.path].append(unit)
        return RenderPlan(
            units=units,
            applied_files=dict(applied_files),
            claimed=partial_files.union(*(node.step.claimed for node in nodes)),
            remotes=list(dict.fromkeys(remote for node in nodes for remote in node.step.remotes)),
        )
