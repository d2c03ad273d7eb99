"""Reads a Helm repository's index. It may be tens of megabytes, so only what selects a chart is kept."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import IO, Any

import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from podfit.model.record import Record
from podfit.sources.versions import parse_version
from podfit.syntax.limits import MAX_SLOW_PARSE_CHARACTERS
from podfit.syntax.parsers import CParser  # type: ignore[attr-defined]

# An entry keeps about ten values, so this allows for half a million chart versions.
_MAX_KEPT_VALUES = 5_000_000
_NULLS = ("", "~", "null", "Null", "NULL")
_ALIAS = re.compile(r"[\w-]*", re.ASCII)


class NotAnIndex(Exception):
    """The message is a clause that says what is wrong, and repeats nothing of the content."""


class _Dependency(Record, array_like=False):
    alias: str | None = None


class Entry(Record, array_like=False):
    """One version of a chart."""

    name: str | None = None
    version: str = ""
    type: str | None = None
    digest: str | None = None
    urls: tuple[str, ...] | None = None
    dependencies: tuple[_Dependency, ...] | None = None

    @property
    def is_valid(self) -> bool:
        """helm passes over an entry that is not valid. It does not look at `removed` or `deprecated`."""
        return (
            self.name not in (None, "", ".", "..")
            and "/" not in (self.name or "")
            and parse_version(self.version) is not None
            and self.type in (None, "", "application", "library")
            and all(_ALIAS.fullmatch(dependency.alias or "") for dependency in self.dependencies or ())
        )


class _JsonIndex(Record, array_like=False, rename="camel"):
    api_version: str = ""
    entries: dict[str, list[msgspec.Raw] | None] | None = None


# A shape says what to keep of a value. It maps keys to shapes, in which "*" is any key, and holds for each
# item of a list. True keeps everything, and None nothing.
_ENTRY_SHAPE = {**dict.fromkeys(Entry.__struct_fields__, True), "dependencies": {"alias": True}}
_INDEX_SHAPE = {"apiVersion": True, "entries": {"*": _ENTRY_SHAPE}}


def read_index(content: IO[bytes], size: int) -> dict[str, list[Any]]:
    """Return the entries of each chart, for `valid_entries`. Raise NotAnIndex."""
    document = _json_document(content) or _yaml_document(content, size)
    if not isinstance(document, dict) or not document.get("apiVersion"):
        raise NotAnIndex("it has no apiVersion")
    charts = document.get("entries") or {}
    if not isinstance(charts, dict):
        raise NotAnIndex("its entries are not a map of charts")
    return {name: entries if isinstance(entries, list) else [] for name, entries in charts.items()}


def valid_entries(entries: list[Any]) -> list[Entry]:
    return [entry for entry in entries if isinstance(entry, Entry) and entry.is_valid]


def _json_document(content: IO[bytes]) -> dict[str, Any] | None:
    """Return None for what is not JSON, which may still be YAML."""
    if not content.read(1024).lstrip().startswith(b"{"):
        return None
    content.seek(0)
    try:
        index = msgspec.json.decode(content.read(), type=_JsonIndex)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
    decode = msgspec.json.Decoder(Entry).decode
    charts = {
        name: [_entry(decode, raw) for raw in raws or ()] for name, raws in (index.entries or {}).items()
    }
    return {"apiVersion": index.api_version, "entries": charts}


def _entry(convert: Callable[[Any], Entry], value: Any) -> Entry | None:
    with suppress(msgspec.DecodeError, ValueError):
        return convert(value)
    return None


_as_entry = partial(msgspec.convert, type=Entry)


def _yaml_document(content: IO[bytes], size: int) -> Any:
    problem = ""
    for next_event in _parsers(content, size):
        try:
            # The first two events open the stream and the document.
            next_event(), next_event()
            return _Reader(next_event).value(event, _INDEX_SHAPE) if (event := next_event()) else None
        except (YAMLError, ValueError, OverflowError, AssertionError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            problem = f"it is not valid YAML at line {mark.line + 1}" if mark else "it is not valid YAML"
    raise NotAnIndex(problem)


def _parsers(content: IO[bytes], size: int) -> Iterator[Callable[[], Any]]:
    if CParser is not None:
        content.seek(0)
        # The parser asks a file for its name, which a temporary file has only as a number.
        yield CParser(_Nameless(content.read)).get_event
    # The C parser refuses `urls: [https://...]`, which helm accepts. The pure one is thirty times slower.
    if CParser is None or size <= MAX_SLOW_PARSE_CHARACTERS:
        content.seek(0)
        yield partial(next, YAML(typ="safe", pure=True).parse(content.read()), None)


class _Nameless(Record):
    read: Callable[[int], bytes]


class _Reader:
    """Builds plain values from a parser's events. Every scalar stays text, or is None."""

    def __init__(self, next_event: Callable[[], Any]) -> None:
        self._next = next_event
        self._anchored: dict[str, Any] = {}
        self._kept = 0

    def value(self, event: Any, shape: Any) -> Any:
        kind = type(event)
        if kind is AliasEvent:
            value = self._anchored.get(event.anchor)
        else:
            # An alias may put an anchored value anywhere, so all of it is kept.
            kept = True if event.anchor and shape is None else shape
            self._kept += kept is not None
            if self._kept > _MAX_KEPT_VALUES:
                raise NotAnIndex("it has too many entries")
            if kind is ScalarEvent:
                value = None if not event.style and event.value in _NULLS else event.value
            else:
                value = self._mapping(kept) if kind is MappingStartEvent else self._list(kept)
            if event.anchor:
                self._anchored[event.anchor] = value
        return _entry(_as_entry, value) if shape is _ENTRY_SHAPE and isinstance(value, dict) else value

    def _list(self, shape: Any) -> list[Any]:
        items = []
        while type(event := self._next()) is not SequenceEndEvent:
            if shape is not None:
                items.append(self.value(event, shape))
            elif event.anchor or type(event) is not ScalarEvent:
                self.value(event, None)
        return items

    def _mapping(self, shape: Any) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        is_map = isinstance(shape, dict)
        others = shape.get("*") if is_map else shape
        while type(event := self._next()) is not MappingEndEvent:
            is_plain = type(event) is ScalarEvent and not event.anchor
            key = event.value if is_plain else self.value(event, True)
            key, event = key if isinstance(key, str) else "", self._next()
            inner = shape.get(key, others) if is_map else shape
            if key == "<<":
                mapping = {**_merged(self.value(event, True)), **mapping}
            elif inner is not None:
                mapping[key] = self.value(event, inner)
            elif event.anchor or type(event) is not ScalarEvent:
                self.value(event, None)
        return mapping


def _merged(value: Any) -> dict[str, Any]:
    """Return the fields of an entry that a merge key brings in. Earlier maps win."""
    maps = [item for item in (value[:16] if isinstance(value, list) else [value]) if isinstance(item, dict)]
    return {key: item[key] for item in reversed(maps) for key in _ENTRY_SHAPE if key in item}
