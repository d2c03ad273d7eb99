"""Finds the programs that a script downloads and then runs, and the platform that each one's URL names."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from podfit.images.command_lines import Step, steps_of
from podfit.model.record import Record
from podfit.syntax.shell import without_substitutions

_ARCHITECTURES = {
    "amd64": "amd64|x86[-_]64|x64|linux[-_]?64(bit)?",
    "arm64": "arm64|aarch_?64",
    "ppc64le": "ppc64le|ppc64el",
    "s390x": "s390x",
    "riscv64": "riscv64",
}
_SYSTEMS = {"linux": "linux(64)?", "darwin": "darwin|macos|osx", "windows": "windows"}
# A script that asks for its CPU, or has an emulator, may handle every platform.
_KNOWS_ITS_PLATFORM = re.compile(r"\buname\b|[(`]arch[)`]|--print-arch|HOSTTYPE|MACHTYPE|qemu|binfmt")
_URL = re.compile(r"(?:https?|ftp)://[^/]+(/[^?#]*).*", re.DOTALL)
_NO_BINARY = re.compile(r".*\.(sh|bash|py|pl|rb|js|jar|ps1)")
# In `helm-v3.1-linux-amd64.tar.gz`, the program's name ends where the version or the platform starts.
_AFTER_NAME = re.compile(
    r"[-_.](v?\d|\$|linux|darwin|macos|osx|windows|x86|x64|amd64|arm64|aarch|tar|tgz|zip|gz)|\d+\.\d",
    re.IGNORECASE,
)
_CHANGES_PATH = re.compile(r"\bPATH=")


class Download(Record):
    # This is the last part of the URL's path.
    name: str
    # These are empty where the URL names none, or several.
    os: str
    architecture: str


@lru_cache(maxsize=256)
def downloads_run(script: str) -> tuple[tuple[str, Download], ...]:
    """Return each program that surely is downloaded and surely runs, with its download."""
    if "://" not in script or _KNOWS_ITS_PLATFORM.search(script):
        return ()
    files, found = _Files(changes_path=bool(_CHANGES_PATH.search(script))), []
    for step in steps_of(script):
        if step.command.is_sure and (download := files.program(step)):
            found.append((step.name, download))
        files.follow(step)
    return tuple(found)


class _Files:
    """Follows downloads as a script moves and unpacks them."""

    def __init__(self, changes_path: bool) -> None:
        self._changes_path = changes_path
        self._by_path: dict[str, Download | None] = {}
        # An archive is taken to hold the program that it is named after, somewhere below this folder.
        self._unpacked: dict[str, tuple[str, Download]] = {}
        self._piped: Download | None = None

    def program(self, step: Step) -> Download | None:
        """Return the download that the step runs."""
        word = step.command.words[0]
        if "/" in word:
            return self._at(step.path(word))
        paths = [path for path in self._by_path if posixpath.basename(path) == word]
        if word in self._unpacked:
            paths.append(posixpath.join(self._unpacked[word][0], word))
        on_path = (
            path for path in paths if self._changes_path or re.fullmatch(r"(/usr(/local)?)?/s?bin/.+", path)
        )
        return next(filter(None, map(self._at, on_path)), None)

    def follow(self, step: Step) -> None:
        piped, self._piped = self._piped if step.command.is_piped else None, None
        arguments = step.command.words[1:]
        if step.name in ("curl", "wget"):
            self._fetch(step, arguments)
        elif step.name in ("mv", "cp", "install", "ln") and len(arguments) > 1:
            source, target = map(step.path, arguments[-2:])
            download = self._at(source) if step.command.is_sure else None
            # The target may be a file or a folder.
            self._by_path[target] = download
            self._by_path[posixpath.join(target, posixpath.basename(source))] = download
        elif step.name in ("tar", "unzip", "gunzip", "gzip") and step.command.is_sure:
            archive = piped or next(
                filter(None, (self._by_path.get(step.path(word)) for word in arguments)), None
            )
            if archive:
                folder = _option(arguments, "d" if step.name == "unzip" else "C", "directory") or "."
                self._unpacked[_AFTER_NAME.split(archive.name)[0]] = (step.path(folder), archive)

    def _fetch(self, step: Step, arguments: Sequence[str]) -> None:
        urls = [url for word in arguments if (url := _URL.fullmatch(without_substitutions(word)))]
        download = _download(urls[0][1]) if len(urls) == 1 and step.command.is_sure else None
        written = next((word for word in arguments if _URL.fullmatch(word)), "")
        remote_name = posixpath.basename(written.partition("?")[0])
        if step.name == "wget":
            folder = _option(arguments, "P", "directory-prefix")
            target = _option(arguments, "O", "output-document") or posixpath.join(folder, remote_name)
        elif any(re.fullmatch(r"-[a-zA-Z]*O[a-zA-Z]*|--remote-name", word) for word in arguments):
            target = remote_name
        else:
            target = _option(arguments, "o", "output") or "-"
        if target == "-" and not step.command.output:
            self._piped = download
        else:
            self._by_path[step.path(step.command.output if target == "-" else target)] = download

    def _at(self, path: str) -> Download | None:
        if path in self._by_path or posixpath.basename(path) not in self._unpacked:
            return self._by_path.get(path)
        folder, archive = self._unpacked[posixpath.basename(path)]
        is_below = path[0] not in "/$~" if folder == "." else path.startswith(folder.rstrip("/") + "/")
        return archive if is_below else None


def _option(arguments: Sequence[str], letter: str, name: str) -> str:
    """Return an option's value, written as in `-sLo FILE`, `-qO-`, `--name FILE` or `--name=FILE`."""
    for position, word in enumerate(arguments):
        if match := re.fullmatch(rf"-[a-zA-Z]*?{letter}(.*)|--{name}(?:=(.*))?", word):
            return match[1] or match[2] or "".join(arguments[position + 1 : position + 2])
    return ""


def _download(path: str) -> Download | None:
    name = posixpath.basename(path)
    architecture = _only_one(_ARCHITECTURES, path)
    # Without a CPU beside it, an OS further up the path may be a project's name.
    os = _only_one(_SYSTEMS, path if architecture else name)
    return (
        Download(name, os, architecture) if (os or architecture) and not _NO_BINARY.fullmatch(name) else None
    )


def _only_one(spellings: Mapping[str, str], text: str) -> str:
    found = list(_named(spellings, text.lower()))
    return found[0] if len(found) == 1 else ""


def _named(spellings: Mapping[str, str], text: str) -> Iterator[str]:
    return (
        name for name, words in spellings.items() if re.search(rf"(?<![a-z0-9])({words})(?![a-z0-9])", text)
    )
