"""Finds the programs that podfit starts."""

import os
import sys
from pathlib import Path


def find_program(name: str, windows_endings: tuple[str, ...] = (".exe",)) -> Path | None:
    """Search PATH alone. On Windows shutil.which also searches the working directory, a repository."""
    endings = windows_endings if sys.platform == "win32" else ("",)
    folders = (folder for folder in map(Path, os.get_exec_path()) if folder.is_absolute())
    locations = (folder / f"{name}{ending}" for folder in folders for ending in endings)
    return next((path for path in locations if os.access(path, os.X_OK) and path.is_file()), None)
