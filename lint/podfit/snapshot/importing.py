"""`podfit snapshot import`: records from saved JSON and from OCI layouts, with no network."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from podfit.files.storage import read_file, read_standard_input
from podfit.images.matching import Host
from podfit.model.errors import InputError
from podfit.model.image import ImageRecord
from podfit.model.record import field, replace
from podfit.model.reference import ImageRef, parse_reference
from podfit.model.span import Span
from podfit.oci.content import ImageError, digest_of
from podfit.oci.layout import OciLayout, layout_at
from podfit.oci.manifests import record_from_json
from podfit.oci.scan import Scanner, entries_to_scan, with_scan
from podfit.syntax.text import TextFile


class Imports(Struct):
    """Bad input raises InputError. A layer that cannot be scanned is a failure of its image alone."""

    scan_for: Sequence[Host] = ()
    records: dict[ImageRef, ImageRecord] = field(default_factory=dict)
    failures: dict[ImageRef, str] = field(default_factory=dict)
    _scanner: Scanner = field(default_factory=Scanner)

    def add(self, argument: str) -> None:
        """REF=FILE, REF=LAYOUT, or a LAYOUT that names its images. A reference never holds `=`."""
        name, equals, path = argument.partition("=")
        ref, path = (reference_argument(name), path) if equals else (None, argument)
        if not path:
            raise InputError(f'"{argument}" names no file; write REF=FILE')
        layout = None if path == "-" else layout_at(Path(path))
        if layout is not None:
            self._add_layout(ref, layout, path)
        elif ref is None:
            raise InputError(f'"{argument}" is neither REF=FILE nor an OCI layout')
        elif self.scan_for:
            raise InputError("--scan needs layers, and this is not an OCI layout", Span(path))
        else:
            self.records[ref] = _record_of_file(ref, _read(path))

    def _add_layout(self, ref: ImageRef | None, layout: OciLayout, path: str) -> None:
        try:
            records = {one: layout.record(one) for one in ([ref] if ref else layout.named_images())}
        except (ImageError, ValueError) as error:
            raise InputError(str(error), Span(path)) from None
        if not records:
            raise InputError("the layout does not name its images in full; write REF=LAYOUT", Span(path))
        self.records |= records
        for one, record in records.items():
            for entry in entries_to_scan(record, self.scan_for):
                try:
                    self.records[one] = with_scan(self.records[one], entry, self._scanner.scan(layout, entry))
                except ImageError as error:
                    self.failures[one] = f"cannot scan {entry.platform}: {error}"


def reference_argument(text: str) -> ImageRef:
    try:
        return parse_reference(text)
    except ValueError as error:
        raise InputError(f'"{text}" is not an image reference: {error}') from None


def _read(path: str) -> TextFile:
    if path == "-":
        return read_standard_input("<stdin>")
    return read_file(Path(path), path)


def _record_of_file(ref: ImageRef, file: TextFile) -> ImageRecord:
    record = record_from_json(file)
    if not ref.digest:
        return record
    if record.holds(ref.digest):
        raise InputError(
            f"{ref.digest} is one entry of this index, not the index; import it under its tag",
            file.span(0, 0),
        )
    if record.digest not in ("", ref.digest):
        raise InputError(f"this describes {record.digest}, not {ref.digest}", file.span(0, 0))
    is_verbatim = digest_of(file.text.encode("utf-8", "surrogateescape"), ref.digest) == ref.digest
    return replace(record, digest=ref.digest) if is_verbatim else record
