"""Lists a folder that has no kustomization, as Flux does before it generates one."""

import posixpath
from collections.abc import Iterable, Sequence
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


def listing_of(folder: str, kustomizations: KustomizationIndex) -> Listing:
    paths = not_ignored(kustomizations.paths.under(folder), kustomizations.paths)
    candidates = {
        posixpath.dirname(path) for path in paths if posixpath.basename(path) in KUSTOMIZATION_NAMES
    }
    return outermost(paths, [subfolder for subfolder in candidates if kustomizations.at(subfolder)])


def outermost(paths: Iterable[str], subfolders: Sequence[str]) -> Listing:
    """Return the YAML files and the subfolders that lie in none of the subfolders."""
    prefixes = tuple(f"{subfolder}/" for subfolder in subfolders)
    files = [path for path in paths if path.endswith((".yaml", ".yml")) and not path.startswith(prefixes)]
    return Listing(files, sorted(subfolder for subfolder in subfolders if not subfolder.startswith(prefixes)))


def not_ignored(candidates: Iterable[str], paths: ProjectPaths) -> list[str]:
    """Leave out what `.sourceignore` files name. The pattern that names the longest path decides."""

    @cache
    def ignore_file(folder: str) -> IgnoreFile:
        path = posixpath.join(folder, ".sourceignore")
        lines = paths.text(path).splitlines() if paths.is_file(path) else []
        return IgnoreFile(lines if folder else [*_ALWAYS_IGNORED.split(), *lines])

    def is_ignored(parts: list[str]) -> bool:
        # Unlike git, Flux lets a pattern bring back a file of an ignored folder.
        for end in range(len(parts), 0, -1):
            for start in reversed(range(end)):
                patterns = ignore_file("/".join(parts[:start]))
                verdict = patterns.ignores("/".join(parts[start:end]), is_folder=end < len(parts))
                if verdict is not None:
                    return verdict
        return False

    return [path for path in candidates if not is_ignored(path.split("/"))]
