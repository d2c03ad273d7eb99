"""Finds the programs that podfit starts."""

import os
import sys
from pathlib import Path


def find_program(name: str, windows_endings: tuple[str, ...] = (".exe",)) -> Path | None:
    """Not shutil.which: on Windows that looks in the working directory, which is the repository's to fill."""
    endings = windows_endings if sys.platform == "win32" else ("",)
    folders = (folder for folder in map(Path, os.get_exec_path()) if folder.is_absolute())
    locations = (folder / f"{name}{ending}" for folder in folders for ending in endings)
    return next((one for one in locations if os.access(one, os.X_OK) and one.is_file()), None)
