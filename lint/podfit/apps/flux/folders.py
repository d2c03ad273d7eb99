"""Lists a folder that has no kustomization, as Flux does before it generates one."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from podfit.files.globs import IgnoreFile
from podfit.files.names import KUSTOMIZATION_NAMES
from podfit.model.record import Record
from podfit.render.kustomize.overlay import KustomizationIndex
from podfit.render.layout import ProjectPaths

# Flux leaves these YAML files out of every source.
_ALWAYS_IGNORED = (
    ".github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml "
    "codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml"
)


class Listing(Record):
    files: Sequence[str]
    # Each of these has a kustomization, which decides about all that lies below it.
    subfolders: Sequence[str]


def listing_of(paths: Sequence[str], kustomizations: KustomizationIndex) -> Listing:
    candidates = {
        posixpath.dirname(path) for path in paths if posixpath.basename(path) in KUSTOMIZATION_NAMES
    }
    return outermost(paths, [subfolder for subfolder in candidates if kustomizations.at(subfolder)])


def outermost(paths: Iterable[str], subfolders: Sequence[str]) -> Listing:
    """Return the YAML files and the subfolders that lie in none of the subfolders."""
    prefixes = tuple(f"{subfolder}/" for subfolder in subfolders)
    files = [path for path in paths if path.endswith((".yaml", ".yml")) and not path.startswith(prefixes)]
    return Listing(files, sorted(subfolder for subfolder in subfolders if not subfolder.startswith(prefixes)))


def path_in_repository(path: str, paths: ProjectPaths) -> str:
    """Undo `ProjectPaths.from_repository`."""
    if paths.repository is None:
        return paths.files.root_in_repository() + path
    return path.removeprefix(f"{paths.repository}/")


def not_ignored(candidates: Iterable[str], paths: ProjectPaths, ignore: Sequence[str] = ()) -> list[str]:
    """Leave out what the patterns in `ignore` name, or else those of `.sourceignore` files."""
    top, own_patterns = paths.repository or "", IgnoreFile(ignore)

    @cache
    def ignore_file(folder: str) -> IgnoreFile:
        path = posixpath.join(top, folder, ".sourceignore")
        lines = paths.text(path).splitlines() if paths.is_file(path) else []
        return IgnoreFile(lines if folder else [*_ALWAYS_IGNORED.split(), *lines])

    def verdicts(path: str) -> Iterator[bool | None]:
        # Unlike git, Flux lets a pattern bring back a file of an ignored folder.
        parts = path_in_repository(path, paths).split("/") if ignore else []
        for end in range(len(parts), 0, -1):
            yield own_patterns.ignores("/".join(parts[:end]), is_folder=end < len(parts))
        parts = path.removeprefix(f"{top}/").split("/")
        for end in range(len(parts), 0, -1):
            for start in reversed(range(end)):
                patterns = ignore_file("/".join(parts[:start]))
                yield patterns.ignores("/".join(parts[start:end]), is_folder=end < len(parts))

    return [path for path in candidates if not next((v for v in verdicts(path) if v is not None), False)]
