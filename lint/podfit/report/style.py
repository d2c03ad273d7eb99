"""Colours text for terminals."""

import os
import sys
from typing import TextIO

from podfit.model.record import Record

_CODES = {"error": "1;31", "warning": "1;33", "note": "1;36", "ok": "32", "strong": "1", "frame": "34"}


class Style(Record):
    """Call it with some text and a role, such as "error" or "strong", to colour the text."""

    coloured: bool = False

    @classmethod
    def of(cls, stream: TextIO) -> "Style":
        """Return the style that suits this stream and the environment."""
        environment = os.environ
        if environment.get("NO_COLOR"):
            return cls(False)
        if environment.get("FORCE_COLOR", "0") not in ("", "0"):
            return cls(True)
        # Of Windows' consoles only these are sure to read escape codes.
        capable = sys.platform != "win32" or "WT_SESSION" in environment or "TERM_PROGRAM" in environment
        return cls(capable and stream.isatty() and environment.get("TERM") != "dumb")

    def __call__(self, text: str, role: str) -> str:
        return f"\x1b[{_CODES[role]}m{text}\x1b[0m" if self.coloured and text else text
