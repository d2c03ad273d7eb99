"""Writes fixed files to the disk, or as a patch."""

import os
import stat
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from podfit.files.storage import read_file, write_atomically
from podfit.fixes.edits import Rewrite
from podfit.model.errors import InputError
from podfit.model.span import Span

_CONTEXT_LINES = 3
_NO_LINE_END = b"\n\\ No newline at end of file\n"


def save(rewrites: Mapping[Path, Rewrite]) -> None:
    """Write the files. The fixes were tried together, so write none if one is read-only or has changed."""
    for location, rewrite in rewrites.items():
        path = rewrite.old.path
        if read_file(location, path).data != rewrite.old.data:
            raise InputError("it changed while podfit was fixing it; no file was written", Span(path))
        # The mode decides, since renaming over a read-only file succeeds, and root may write anything.
        if not (location.stat().st_mode & stat.S_IWUSR and os.access(location.parent, os.W_OK)):
            raise InputError("it is read-only, or its folder is; no file was written", Span(path))
    for location, rewrite in rewrites.items():
        write_atomically(location, rewrite.new.data)


def is_saved(location: Path, rewrite: Rewrite) -> bool:
    """Return whether the file on disk holds the fixed bytes."""
    try:
        return read_file(location, rewrite.new.path).data == rewrite.new.data
    except InputError:
        return False


class _ChangedLines(NamedTuple):
    """The old lines in one range are replaced by the new lines in the other. Lines count from 0."""

    old: range
    new: range


def file_diff(path: str, rewrite: Rewrite) -> bytes:
    """Return a unified diff of the file's bytes, so that its encoding and line ends survive `git apply`."""
    old_lines, new_lines = BytesIO(rewrite.old.data).readlines(), BytesIO(rewrite.new.data).readlines()
    hunks: list[list[_ChangedLines]] = []
    for change in _changed_lines(rewrite, old_lines, new_lines):
        if hunks and change.old.start - hunks[-1][-1].old.stop <= 2 * _CONTEXT_LINES:
            hunks[-1].append(change)
        else:
            hunks.append([change])
    lines = [b"--- %b\n" % _header_name(f"a/{path}"), b"+++ %b\n" % _header_name(f"b/{path}")]
    for hunk in hunks:
        lines += _hunk_lines(hunk, old_lines, new_lines)
    return b"".join(line if line.endswith(b"\n") else line + _NO_LINE_END for line in lines)


def _changed_lines(
    rewrite: Rewrite, old_lines: Sequence[bytes], new_lines: Sequence[bytes]
) -> Iterator[_ChangedLines]:
    """Pair each new line with the old line that it came from, and yield what lies between the pairs.

    difflib would search for the pairs, which takes quadratic time in a file of many similar objects.
    """
    old_ends = list(accumulate(map(len, old_lines)))
    old_done = new_done = offset = 0
    for new_number, line in enumerate(new_lines):
        old_number = bisect_right(old_ends, rewrite.old_offset(offset))
        offset += len(line)
        if old_done <= old_number < len(old_lines) and old_lines[old_number] == line:
            if old_done < old_number or new_done < new_number:
                yield _ChangedLines(range(old_done, old_number), range(new_done, new_number))
            old_done, new_done = old_number + 1, new_number + 1
    if old_done < len(old_lines) or new_done < len(new_lines):
        yield _ChangedLines(range(old_done, len(old_lines)), range(new_done, len(new_lines)))


def _hunk_lines(
    hunk: Sequence[_ChangedLines], old_lines: Sequence[bytes], new_lines: Sequence[bytes]
) -> Iterator[bytes]:
    first, last = hunk[0], hunk[-1]
    above, below = min(_CONTEXT_LINES, first.old.start), min(_CONTEXT_LINES, len(old_lines) - last.old.stop)
    old_range = _header_range(first.old.start - above, last.old.stop + below)
    new_range = _header_range(first.new.start - above, last.new.stop + below)
    yield b"@@ -%b +%b @@\n" % (old_range, new_range)
    done = first.old.start - above
    for change in hunk:
        yield from (b" " + line for line in old_lines[done : change.old.start])
        yield from (b"-" + old_lines[number] for number in change.old)
        yield from (b"+" + new_lines[number] for number in change.new)
        done = change.old.stop
    yield from (b" " + line for line in old_lines[done : done + below])


def _header_range(start: int, stop: int) -> bytes:
    length = stop - start
    if length == 1:
        return b"%d" % stop
    # An empty range is named by the line before it.
    return b"%d,%d" % (start + 1 if length else start, length)


def _header_name(path: str) -> bytes:
    """Write a path as git does: quoted if it has an unusual character, ended by a tab if it has a space."""
    name = os.fsencode(path)
    escaped = b"".join(
        bytes([byte]) if 32 <= byte < 127 and byte not in b'"\\' else b"\\%03o" % byte for byte in name
    )
    if escaped != name:
        return b'"' + escaped + b'"'
    return name + b"\t" if b" " in name else name
