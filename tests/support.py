"""Builds small projects on disk and runs podfit on them."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from podfit.engine.checker import Checker
from podfit.project.selection import ProjectFinder

REPOSITORY = Path(__file__).parent.parent


def require(program):
    """The program's path. Where it is missing the test skips, which in CI is a failure."""
    found = shutil.which(program)
    if found is None:
        pytest.skip(f"{program} is not installed")
    return found


def made_up_digest(*words):
    return "sha256:" + hashlib.sha256(" ".join(words).encode()).hexdigest()


def made_up_index(reference, platforms):
    """An OCI index for platforms written as OS/ARCH[/VARIANT][:OS_VERSION]."""
    manifests = []
    for text in platforms:
        name, _, version = text.partition(":")
        platform = dict(zip(("os", "architecture", "variant"), name.split("/"), strict=False))
        manifests.append(
            {
                "mediaType": "application/vnd.oci.image.manifest.v1+json",
                "size": 500,
                "digest": made_up_digest(reference, text),
                "platform": {**platform, "os.version": version} if version else platform,
            }
        )
    return {
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.index.v1+json",
        "manifests": manifests,
    }


def _as_bytes(text):
    return text if isinstance(text, bytes) else textwrap.dedent(text).removeprefix("\n").encode()


class Workspace:
    """A project folder. Tests get one from the `project` fixture."""

    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)

    def write(self, path, text):
        """Write dedented text, or bytes as they are."""
        location = self.root / path
        location.parent.mkdir(parents=True, exist_ok=True)
        location.write_bytes(_as_bytes(text))
        return location

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def images(self, platforms_by_reference):
        """Put made-up indexes into the snapshot."""
        from podfit.images.snapshot import update_snapshot
        from podfit.model.reference import parse_reference
        from podfit.oci.manifests import record_from_json
        from podfit.syntax.text import TextFile

        records = {
            parse_reference(name): record_from_json(
                TextFile(name, json.dumps(made_up_index(name, platforms)))
            )
            for name, platforms in platforms_by_reference.items()
        }
        update_snapshot(self.root, records)

    def lock_source(self, source, files, version="1.0.0"):
        """Lock a made-up source and put it into the store, as `podfit update` would. Return its entry."""
        from podfit.files.source_lock import change_lock
        from podfit.model.source import LockedSource, Pin

        digest = made_up_digest(str(source), repr(files))
        pin = Pin(version, commit=digest[-40:]) if source.kind == "git" else Pin(version, digest)
        store = self.checker().project.files.sources.store
        content = store.put(pin.revision, ((name, _as_bytes(text)) for name, text in files.items()))
        locked = LockedSource(source, pin, content)
        change_lock(self.root, lambda lock: {**lock, source: locked})
        return locked

    def checker(self):
        (self.root / ".git").mkdir(exist_ok=True)
        return Checker(ProjectFinder(self.root).project_of(self.root).project)

    def check(self, *paths):
        """The report on these root-relative files, or on the whole project, made in this process."""
        return self.checker().check(paths or None)

    def findings(self, *paths):
        """Errors and warnings, as "SEVERITY RULE PATH:LINE"."""
        return [
            f"{found.severity} {found.rule} {found.span.path}:{found.span.line}"
            for found in self.check(*paths).findings
            if found.severity != "note"
        ]

    def pods(self, *paths):
        """Every pod, reusable definitions' too."""
        return [
            judged.pod for judged in self.checker().run(paths or None, with_verdicts=True).distinct_pods()
        ]

    def run(self, *arguments, stdin=None, cwd=".", env=None):
        """The real command line, in a process of its own."""
        return subprocess.run(
            [sys.executable, "-m", "podfit", *map(str, arguments)],
            cwd=self.root / cwd,
            input=stdin or "",
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )
