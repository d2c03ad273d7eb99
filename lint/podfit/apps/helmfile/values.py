"""Reads the entries of a `values` or `secrets` list, for an environment or for a release."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from podfit.apps.helmfile.gaps import RENDER_IT_YOURSELF, Gap, Unreadable, unknown, without_secrets
from podfit.apps.helmfile.templates import Context, Templates
from podfit.apps.helmfile.trees import as_helmfile_reads, mappings_in
from podfit.model.record import Record
from podfit.syntax.text import TextFile
from podfit.syntax.transform import updated
from podfit.syntax.tree import Map, Node

TEMPLATE_ENDING = ".gotmpl"


class Layer(Record, eq=False, order=False):
    """One mapping of values, with placeholders for its secrets."""

    values: Node
    # This is the file that it comes from. It is empty for inline values.
    path: str = ""
    # helm can be given that file as it is.
    is_as_written: bool = False


class ValuesReader:
    """Reads what it can, and collects the gaps that the rest leaves."""

    def __init__(self, templates: Templates, folder: str, handler: str) -> None:
        """Paths start at `folder`, and `handler` is the missingFileHandler in force."""
        self.gaps: list[Gap] = []
        self._templates = templates
        self._files = templates.files
        self._folder = folder
        self._handler = handler

    def layers(self, entries: Iterable[Node], context: Callable[[], Context]) -> Iterator[Layer]:
        """`context` is asked anew for each template."""
        for entry in entries:
            if entry.kind == "mapping":
                yield Layer(without_secrets(as_helmfile_reads(entry)))
                continue
            for path in self._resolve(entry, is_secret=False):
                try:
                    yield from self._read(path, context)
                except Unreadable as error:
                    self.gaps.append(error.gap)

    def secret_layers(self, entries: Iterable[Node]) -> Iterator[Layer]:
        """sops leaves the keys of a file readable, so it is known which values are secret."""
        for entry in entries:
            for path in self._resolve(entry, is_secret=True):
                try:
                    file = self._files.read(path)
                    roots = mappings_in(file.text, file)
                except Unreadable:
                    roots = []
                if len(roots) == 1 and "sops" in roots[0] and "data" not in roots[0]:
                    yield Layer(
                        without_secrets(self._strings_of(updated(roots[0], {"sops": None}), ())), path
                    )
                else:
                    self.gaps.append(unknown("secret", "", entry.span))

    def _strings_of(self, values: Node, keys: tuple[str, ...]) -> Node:
        """Leave out encrypted numbers and booleans, since a chart may refuse a placeholder for one."""
        if not isinstance(values, Map):
            return values
        changes: dict[str, Node | None] = {}
        for key, value in values.entries.items():
            if value.text.startswith("ENC[") and not value.text.endswith("type:str]"):
                self.gaps.append(unknown("secret", "", value.span, (*keys, key)))
                changes[key] = None
            else:
                changes[key] = self._strings_of(value, (*keys, key))
        return updated(values, changes)

    def _resolve(self, entry: Node, *, is_secret: bool) -> list[str]:
        try:
            return self._files.resolve(self._folder, entry, self._handler, is_secret=is_secret)
        except Unreadable as error:
            self.gaps.append(error.gap)
            return []

    def _read(self, path: str, context: Callable[[], Context]) -> list[Layer]:
        file = self._files.read(path)
        if path.endswith(".hcl"):
            raise Unreadable(file.span(0, 0), f"podfit does not read HCL; {RENDER_IT_YOURSELF}", "plugin")
        if path.endswith(TEMPLATE_ENDING):
            roots, gaps = self._templates.mappings(file, posixpath.dirname(path), context())
            self.gaps += gaps
            return [Layer(without_secrets(root), path) for root in roots]
        return _plain_layers(path, file.text)


@lru_cache(maxsize=256)
def _plain_layers(path: str, text: str) -> list[Layer]:
    """Each helmfile below a root usually reads the same files of an environment."""
    roots = mappings_in(text, TextFile(path, text))
    cleaned = list(map(without_secrets, roots))
    return [Layer(values, path, is_as_written=cleaned == roots == [values]) for values in cleaned]
