"""The projects of the open documents, kept alive from one edit to the next. For one thread."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from podfit.config.loading import Config, find_config, parse_config
from podfit.engine.checker import Checker
from podfit.files.cache import Cache
from podfit.files.discovery import walk
from podfit.files.globs import matches
from podfit.files.names import CONFIG_NAMES
from podfit.fixes import PlannedFix, plan_fix
from podfit.images.snapshot import SNAPSHOT_NAME, Snapshot, parse_snapshot
from podfit.lsp.documents import BYTE_ORDER_MARK, OpenDocument
from podfit.lsp.live_files import LiveFiles
from podfit.model.errors import InputError
from podfit.model.finding import Finding, Report
from podfit.model.record import Record
from podfit.project.plan import plan_renders
from podfit.project.project import Project
from podfit.project.selection import ProjectFinder
from podfit.syntax.text import TextFile
from podfit.verdicts.model import PodVerdicts


class OpenDocuments(Record):
    """What the editor has open at one moment."""

    documents: tuple[OpenDocument, ...]
    folders: tuple[Path, ...]


class LiveProject:
    def __init__(self, root: Path, cache: Cache) -> None:
        self.files = LiveFiles(root)
        self.documents: Mapping[str, OpenDocument] = {}
        # The files that have gone into a render, which cannot be worked out while the config is broken.
        self.rendered: set[str] = set()
        self._cache = cache
        self._config: Config | None = None
        self._copies: set[object] = set()
        self._snapshot: tuple[TextFile | None, Snapshot] = (None, Snapshot())
        self._checker: tuple[int, Checker] | None = None
        self._reports: dict[str, Report] = {}
        self._judged: dict[str, list[PodVerdicts]] = {}
        self._fixes: dict[Finding, PlannedFix | None] = {}

    def show(self, documents: Mapping[str, OpenDocument]) -> None:
        self.documents = documents
        self.files.lay_over({path: one.text.removeprefix(BYTE_ORDER_MARK) for path, one in documents.items()})

    def refresh(self) -> None:
        """Catch up with the disk."""
        self.files.refresh()
        if self._config and (copies := _local_copies(self._config)) != self._copies:
            self._copies = copies
            self.files.revision += 1
        if self._checker and self._checker[0] == self.files.revision:
            # A render also reads files that are not listed, such as a dependency that git ignores.
            project = self._checker[1].project
            try:
                self.files.revision += (
                    plan_renders(project.config, self.files, self._cache) is not project.plan
                )
            except InputError:
                self.files.revision += 1

    def checker(self) -> Checker:
        """Raises InputError for a bad config or snapshot."""
        if self._checker is None or self._checker[0] != self.files.revision:
            self._checker, self._reports, self._judged, self._fixes = None, {}, {}, {}
            checker = Checker(Project(self.config(), self.files, self._cache), self.snapshot())
            plan = checker.project.plan
            self.rendered = set(plan.claimed).union(*(unit.inputs for unit in plan.units))
            self.files.watch(self.rendered)
            self._checker = (self.files.revision, checker)
        return self._checker[1]

    def config(self) -> Config:
        file = self._own_file(*CONFIG_NAMES) or TextFile(CONFIG_NAMES[0], "")
        old = self._config
        if old is not None and (old.file.path, old.file.text) == (file.path, file.text):
            return old
        self._config = parse_config(self.files.root, file)
        self._copies = _local_copies(self._config)
        if self._config.exclude != tuple(self.files.exclude):
            self.files.exclude = self._config.exclude
            self.files.list_again()
        return self._config

    def snapshot(self) -> Snapshot:
        file = self._own_file(SNAPSHOT_NAME)
        if file is not self._snapshot[0]:
            self._snapshot = (file, parse_snapshot(file) if file else Snapshot())
        return self._snapshot[1]

    def needs_render(self, path: str) -> bool:
        try:
            self.checker()
        except InputError:
            return False
        return path in self.rendered

    def report(self, path: str) -> Report:
        """What `podfit check PATH` finds."""
        checker = self.checker()
        if path not in self._reports:
            self._reports[path] = checker.check(self._selected(path))
        return self._reports[path]

    def judged(self, path: str) -> list[PodVerdicts]:
        checker = self.checker()
        if path not in self._judged:
            self._judged[path] = checker.judge(self._selected(path))
        return self._judged[path]

    def fix(self, finding: Finding) -> PlannedFix | None:
        checker = self.checker()
        if finding not in self._fixes:
            self._fixes[finding] = plan_fix(checker, finding)
        return self._fixes[finding]

    def _selected(self, path: str) -> list[str]:
        return [] if matches(self.files.exclude, path) else [path]

    def _own_file(self, *names: str) -> TextFile | None:
        files = self.files
        name = next((name for name in names if name in files.buffers or files.is_saved(name)), None)
        return files.read(name) if name else None


class Projects:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._open_documents = OpenDocuments((), ())
        self._projects: dict[Path, LiveProject] = {}
        self._places: dict[Path, tuple[Path, str]] = {}

    def find(self, open_documents: OpenDocuments, document: OpenDocument) -> tuple[LiveProject, str]:
        """The project of one of the desk's documents, and its path there."""
        if open_documents is not self._open_documents:
            self._arrange(open_documents)
        root, path = self._places[document.location]
        return self._projects[root], path

    def refresh(self, open_documents: OpenDocuments) -> bool:
        """Catch up with the disk. True if any answer may have changed."""
        self._arrange(open_documents)
        before = self._state()
        self._places = {}
        for project in self._projects.values():
            project.refresh()
        self._arrange(open_documents)
        return self._state() != before

    def forget(self) -> None:
        """After an exception, nothing that was kept can be trusted."""
        self._open_documents, self._projects, self._places = OpenDocuments((), ()), {}, {}

    def _state(self) -> object:
        return self._places, {root: project.files.revision for root, project in self._projects.items()}

    def _arrange(self, open_documents: OpenDocuments) -> None:
        locations = {document.location for document in open_documents.documents}
        if locations != self._places.keys() or open_documents.folders != self._open_documents.folders:
            # A config that has never been saved starts a project too.
            configs = [location for location in locations if location.name in CONFIG_NAMES]
            roots = {
                location: _root_of(location.parent, configs, open_documents.folders) for location in locations
            }
            self._places = {one: (root, one.relative_to(root).as_posix()) for one, root in roots.items()}
        shown: dict[Path, dict[str, OpenDocument]] = {}
        for document in open_documents.documents:
            root, path = self._places[document.location]
            shown.setdefault(root, {})[path] = document
        # An editor may close one file before it opens the next, so an empty desk keeps what it had.
        kept = shown or self._projects
        self._projects = {root: self._projects.get(root) or LiveProject(root, self._cache) for root in kept}
        for root, project in self._projects.items():
            project.show(shown.get(root, {}))
        self._open_documents = open_documents


def _local_copies(config: Config) -> set[object]:
    """The files in the folders that stand in for Tekton's resolvers, which are often excluded."""
    clusters = (config.default, *config.clusters)
    folders = {row["path"].text for cluster in clusters for row in cluster.tekton.settings["resolvers"].items}
    return {
        found
        for folder in folders
        if "\0" not in folder
        for found in walk(config.root / folder, f"{folder}/", ())
    }


def _root_of(folder: Path, open_configs: Sequence[Path], folders: Sequence[Path]) -> Path:
    """As for `podfit check`, run in the workspace folder."""
    configs = filter(None, (_saved_config(folder), *open_configs))
    if root := _nearest(folder, [config.parent for config in configs]):
        return root
    try:
        return ProjectFinder(_nearest(folder, folders) or folder).project_of(folder).config.root
    except OSError:
        return folder


def _saved_config(folder: Path) -> Path | None:
    try:
        return find_config(folder)
    except OSError:
        return None


def _nearest(folder: Path, candidates: Sequence[Path]) -> Path | None:
    return max(filter(folder.is_relative_to, candidates), key=lambda one: len(os.fspath(one)), default=None)
