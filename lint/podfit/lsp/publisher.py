"""Tracks what the editor is showing, so that only changes are sent and nothing is left behind."""

from collections.abc import Callable, Mapping
from pathlib import Path

from lsprotocol import types

from podfit.lsp.diagnostics import Diagnostics
from podfit.lsp.documents import OpenDocument, location_of


class DiagnosticPublisher:
    """An open document shows its own check. A closed file shows what the open ones found in it."""

    def __init__(
        self, documents: Mapping[str, OpenDocument], send: Callable[[types.PublishDiagnosticsParams], None]
    ) -> None:
        self._documents = documents
        self._send = send
        self._results: dict[str, tuple[int, Diagnostics]] = {}
        self._shown: dict[str, types.PublishDiagnosticsParams] = {}

    def post(self, document: OpenDocument, sequence_number: int, by_uri: Diagnostics) -> None:
        """Show a check's diagnostics, unless a check that began later has finished first."""
        uri = document.uri
        earlier, old = self._results.get(uri, (0, {}))
        if self._documents.get(uri) is document and sequence_number >= earlier:
            self._results[uri] = (sequence_number, by_uri)
            self._update_closed({*old, *by_uri})
            self._show(uri, by_uri[uri], document.version)

    def opened(self, document: OpenDocument) -> None:
        """Clear what was shown for the file while it was closed, under any spelling of its URI."""
        for uri in list(self._shown):
            if uri not in self._documents and location_of(uri) == document.location:
                self._show(uri, [])
        self._shown.pop(document.uri, None)

    def closed(self, uri: str) -> None:
        _, old = self._results.pop(uri, (0, {}))
        self._show(uri, [])
        self._update_closed({*old})

    def _update_closed(self, uris: set[str]) -> None:
        open_files: set[Path | None] = {document.location for document in self._documents.values()}
        for uri in sorted(uris.difference(self._documents)):
            merged: list[types.Diagnostic] = []
            if location_of(uri) not in open_files:
                for _, by_uri in self._results.values():
                    merged += [diagnostic for diagnostic in by_uri.get(uri, ()) if diagnostic not in merged]
            if merged or uri in self._shown:
                self._show(uri, merged)

    def _show(self, uri: str, diagnostics: list[types.Diagnostic], version: int | None = None) -> None:
        params = types.PublishDiagnosticsParams(uri, diagnostics, version)
        if self._shown.get(uri) != params:
            self._send(params)
        if diagnostics or uri in self._documents:
            self._shown[uri] = params
        else:
            self._shown.pop(uri, None)
