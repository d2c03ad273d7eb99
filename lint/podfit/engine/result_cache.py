"""Keeps units' results on disk, each with the answers that it rests on.

Results are spread over a few shards, one cache entry each. A whole run then reads few files, and an edit
rewrites only the shards of the units that it changed.
"""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

import msgspec

from podfit.config.loading import Config
from podfit.engine.result import UnitResult
from podfit.files.cache import content_key
from podfit.files.reads import Reads
from podfit.files.storage import file_stamp
from podfit.model.record import Record, replace
from podfit.project.project import Project
from podfit.project.units import Unit
from podfit.verdicts.model import Options

_SHARDS = 32


class _StoredShard(Record):
    # Many units rest on the same answers, so each stands here once.
    answers: list[str]
    # This maps a unit to the positions of its answers, and to its result, which is decoded only if they hold.
    results: dict[bytes, tuple[list[int], msgspec.Raw]]


_Shard = dict[bytes, tuple[Reads, msgspec.Raw]]


class ResultCache:
    """The stored results for one project, config and set of flags. Make a new one for each run."""

    def __init__(self, project: Project, options: Options, with_verdicts: bool) -> None:
        self._cache = project.cache
        self._reads = project.files.reads
        self._key = content_key(_podfit_stamp(), *_settings(project.config), repr((options, with_verdicts)))
        self._shards: dict[int, _Shard] = {}
        self._changed: set[int] = set()
        self._decoder = msgspec.msgpack.Decoder(UnitResult)

    def get(self, unit: Unit) -> UnitResult | None:
        """Return the unit's result if it is stored and its questions still get the same answers."""
        name = _name(unit)
        reads, encoded = self._shard(name[0] % _SHARDS).get(name, ((), None))
        if encoded is None or not self._reads.still_hold(reads):
            return None
        return replace(self._decoder.decode(encoded), reads=reads)

    def put(self, unit: Unit, result: UnitResult) -> None:
        name = _name(unit)
        # A result that holds text which is not Unicode, such as a stray byte, is not stored.
        with suppress(UnicodeEncodeError):
            encoded = msgspec.Raw(msgspec.msgpack.encode(replace(result, reads=())))
            self._shard(name[0] % _SHARDS)[name] = (result.reads, encoded)
            self._changed.add(name[0] % _SHARDS)

    def save(self, all_units: Iterable[Unit] | None) -> None:
        """Write what was put. Given all of the project's units, drop the results of any others."""
        current = set(map(_name, all_units)) if all_units is not None and self._changed else None
        for number in self._changed:
            positions: dict[str, int] = {}
            results = {
                name: ([positions.setdefault(answers, len(positions)) for answers in reads], encoded)
                for name, (reads, encoded) in self._shards[number].items()
                if current is None or name in current
            }
            data = msgspec.msgpack.encode(_StoredShard(list(positions), results))
            self._cache.put_bytes(content_key(self._key, str(number)), data)

    def _shard(self, number: int) -> _Shard:
        if number not in self._shards:
            data = self._cache.get_bytes(content_key(self._key, str(number)))
            stored = msgspec.msgpack.decode(data, type=_StoredShard) if data else _StoredShard([], {})
            self._shards[number] = {
                name: (tuple([stored.answers[position] for position in positions]), encoded)
                for name, (positions, encoded) in stored.results.items()
            }
        return self._shards[number]


def _name(unit: Unit) -> bytes:
    return sha256(unit.key.encode("utf-8", "surrogatepass")).digest()[:16]


@cache
def _podfit_stamp() -> str:
    """The version number does not change with every commit, so podfit's own files stand for it."""
    # The pure and the C parser word their errors differently.
    libraries = (find_spec(name) for name in ("ruamel.yaml", "_ruamel_yaml", "msgspec"))
    stamps = [sys.version, *(str(spec and file_stamp(spec.origin or "")) for spec in libraries)]
    for folder, subfolders, names in os.walk(Path(__file__).parent.parent):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
        stamps += (f"{folder}/{name} {file_stamp(f'{folder}/{name}')}" for name in sorted(names))
    return content_key(*stamps)


def _settings(config: Config) -> Iterable[str]:
    yield from (str(config.root), config.file.path, config.file.text)
    # `--target` and `impact` change these without changing the text.
    for cluster in config.all_clusters:
        releases = (cluster.argo.upgrade, cluster.tekton.upgrade)
        yield repr((cluster.name, cluster.pools, cluster.complete, [node and node.text for node in releases]))
