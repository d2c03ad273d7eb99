"""Writing a file keeps its owner, the lock excludes other processes, and the cache has its usual place."""

import os
import stat
import subprocess
import sys

import pytest

from podfit.files.storage import cache_folder, write_atomically
from support import require

OTHER_USER, OTHER_GROUP = 4321, 8765
WRITE = """
import pathlib, sys
from podfit.files.storage import write_atomically
from podfit.model.errors import InputError
try:
    write_atomically(pathlib.Path(sys.argv[1]), b"new")
except InputError as error:
    sys.exit(str(error))
"""
COUNT = """
import pathlib, sys
from podfit.files.locking import exclusively
from podfit.files.storage import write_atomically
counter = pathlib.Path(sys.argv[1])
for _ in range(25):
    with exclusively(counter):
        write_atomically(counter, str(int(counter.read_text()) + 1).encode())
"""


@pytest.fixture
def foreign_file(tmp_path):
    """Return a file that belongs to another user and group."""
    if sys.platform != "linux" or os.getuid() != 0:
        pytest.skip("only root can give a file away")
    location = tmp_path / "pod.yaml"
    location.write_bytes(b"the old and longer text")
    os.chown(location, OTHER_USER, OTHER_GROUP)
    return location


def ownership(location):
    status = location.stat()
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


def write_as_ordinary_user(location):
    without_rights = [require("setpriv"), "--bounding-set=-chown,-dac_override,-fowner"]
    return subprocess.run(
        [*without_rights, sys.executable, "-c", WRITE, location], capture_output=True, text=True, check=False
    )


def test_a_replaced_file_keeps_its_owner_group_and_mode(foreign_file):
    foreign_file.chmod(0o640)
    with foreign_file.open("rb") as earlier_reader:
        write_atomically(foreign_file, b"new")
        assert earlier_reader.read() == b"the old and longer text"
    assert foreign_file.read_bytes() == b"new"
    assert ownership(foreign_file) == (OTHER_USER, OTHER_GROUP, 0o640)


def test_a_user_who_may_not_keep_the_owner_writes_in_place(foreign_file):
    foreign_file.chmod(0o666)
    assert write_as_ordinary_user(foreign_file).stderr == ""
    assert foreign_file.read_bytes() == b"new"
    assert ownership(foreign_file) == (OTHER_USER, OTHER_GROUP, 0o666)
    assert list(foreign_file.parent.iterdir()) == [foreign_file]


def test_a_file_that_only_its_owner_may_write_is_not_taken_over(foreign_file):
    foreign_file.chmod(0o644)
    assert write_as_ordinary_user(foreign_file).stderr == f"cannot write {foreign_file}: Permission denied\n"
    assert foreign_file.read_bytes() == b"the old and longer text"
    assert ownership(foreign_file) == (OTHER_USER, OTHER_GROUP, 0o644)
    assert list(foreign_file.parent.iterdir()) == [foreign_file]


def test_the_lock_excludes_runs_with_other_cache_folders_and_leaves_nothing(tmp_path):
    counter = tmp_path / "project/counter"
    counter.parent.mkdir()
    counter.write_text("0")
    # The last folder cannot be made, since its parent is a file.
    caches = (tmp_path / "a", tmp_path / "b", tmp_path / "c", counter / "cache")
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", COUNT, counter], env={**os.environ, "PODFIT_CACHE_DIR": str(cache)}
        )
        for cache in caches
    ]
    assert [run.wait(120) for run in runs] == [0, 0, 0, 0]
    assert counter.read_text() == "100"
    assert list(counter.parent.iterdir()) == [counter]


@pytest.mark.skipif(sys.platform != "linux", reason="the folders are those of Linux")
def test_the_cache_folder(monkeypatch, tmp_path):
    def unknown_user(uid):
        raise KeyError(uid)

    monkeypatch.setenv("PODFIT_CACHE_DIR", str(tmp_path / "chosen"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert cache_folder() == tmp_path / "chosen"
    monkeypatch.delenv("PODFIT_CACHE_DIR")
    assert cache_folder() == tmp_path / "xdg/podfit"
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert cache_folder() == tmp_path / "home/.cache/podfit"
    monkeypatch.delenv("HOME")
    monkeypatch.setattr("pwd.getpwuid", unknown_user)
    assert cache_folder() is None
