"""What the snapshot commands print. Every function gives lines, not yet made safe for a terminal."""

from collections.abc import Iterable, Mapping, Sequence

from podfit.images.executables import foreign_programs
from podfit.images.windows import release_tag
from podfit.model.image import Entry, ImageRecord
from podfit.model.platform import Platform
from podfit.model.reference import ImageRef
from podfit.snapshot.changes import ImageChange, comparable, offered

_USUAL_COLUMNS = (Platform("linux", "amd64"), Platform("linux", "arm64"))
_NAMED_PROGRAMS = 3


def event_line(word: str, ref: ImageRef, detail: str = "") -> str:
    return f"{word:<8} {ref}  {detail}".rstrip()


def difference_lines(differences: Sequence[ImageChange], new_word: str = "added") -> list[str]:
    """Losses come last, where a long log is read."""
    lines = []
    for one in differences:
        if one.added:
            alone = "" if one.new.is_index else " (a single manifest)"
            lines.append(event_line(new_word, one.ref, _names(offered(one.new)) + alone))
        elif one.gained:
            lines.append(event_line("changed", one.ref, f"gained {_names(one.gained)}"))
        elif not one.lost:
            lines.append(event_line("changed", one.ref, "new digest, same platforms"))
    for one in differences:
        if one.lost:
            earlier = f", which {one.replaces} has" if one.replaces else ""
            lines.append(event_line("LOST", one.ref, f"lost {_names(one.lost)}{earlier}"))
    return lines


def difference_counts(differences: Sequence[ImageChange], new_word: str = "added") -> list[str]:
    counts = {
        new_word: sum(one.added for one in differences),
        "changed": sum(not one.added for one in differences),
        "lost a platform": sum(bool(one.lost) for one in differences),
    }
    return [f"{number} {words}" for words, number in counts.items() if number]


def scan_lines(scanned: Iterable[tuple[ImageRef, Entry]]) -> list[str]:
    return [event_line("foreign", ref, text) for ref, entry in scanned if (text := _foreign(entry))]


def failure_lines(failures: Mapping[ImageRef, str]) -> list[str]:
    """A cause that several images share, such as a registry that is down, is said once."""
    by_message: dict[str, list[ImageRef]] = {}
    for ref in sorted(failures, key=str):
        by_message.setdefault(failures[ref], []).append(ref)
    lines = []
    for message, refs in by_message.items():
        if len(refs) == 1:
            lines.append(f"error: {refs[0]}: {message}")
        else:
            lines += [f"error: {len(refs)} images: {message}", *(f"  {ref}" for ref in refs)]
    return lines


def table_lines(records: Mapping[ImageRef, ImageRecord | None], pools: Iterable[Platform]) -> list[str]:
    """Images against platforms: the pools', the usual two, and every Windows build that occurs."""
    windows = {one for record in records.values() for one in offered(record) if one.os == "windows"}
    columns = sorted({*_USUAL_COLUMNS, *map(comparable, pools), *windows})
    rows = [["IMAGE", *map(_name, columns), "OTHER"]]
    notes = []
    for ref in sorted(records, key=str):
        record = records[ref]
        if record is None:
            rows.append([_short(ref), *("?" for _ in columns), "not in the snapshot"])
            continue
        others = [_name(one) for one in offered(record) if one not in columns]
        others += [] if record.is_index else ["single manifest"]
        rows.append([_short(ref), *(_cell(record, column) for column in columns), ", ".join(others)])
        notes += [f"! {ref}  {text}" for entry in record.entries if (text := _foreign(entry))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return [*lines, "", *notes] if notes else lines


def _cell(record: ImageRecord, column: Platform) -> str:
    def under(platform: Platform) -> bool:
        """A Windows column with no build stands for any."""
        return column in (platform, Platform(platform.os, platform.architecture, platform.variant))

    entries = [entry for entry in record.entries if entry.platform and under(comparable(entry.platform))]
    if not entries:
        return "-" if all(entry.platform for entry in record.entries) else "?"
    if any(map(_foreign, entries)):
        return "yes !"
    return "scanned" if any(entry.scan for entry in entries) else "yes"


def _foreign(entry: Entry) -> str:
    """Only what the image starts or has on PATH. Emulators and files elsewhere are no news."""
    started, on_path = foreign_programs(entry.scan, (), ()) if entry.scan else (None, ())
    programs = [f"{one.path} ({one.architecture})" for one in (started, *on_path) if one]
    if not programs or entry.platform is None:
        return ""
    more = f" and {len(programs) - _NAMED_PROGRAMS} more" if len(programs) > _NAMED_PROGRAMS else ""
    return f"{_name(comparable(entry.platform))} holds {', '.join(programs[:_NAMED_PROGRAMS])}{more}"


def _short(ref: ImageRef) -> str:
    return str(ref).removesuffix(ref.digest[len("sha256:") + 12 :])


def _name(platform: Platform) -> str:
    """As a pool's platform is written."""
    bare = Platform(platform.os, platform.architecture, platform.variant)
    return f"{bare}:{release_tag(platform.build)}" if platform.os_version else str(bare)


def _names(platforms: Sequence[Platform]) -> str:
    return ", ".join(map(_name, platforms)) or "no stated platform"
