"""Puts wrong types and nulls into valid projects, and runs the commands on them in this process.

The tests do a little of this. To do it at length on copies of any folder's manifests:

    python tests/robustness/mutations.py FOLDER SECONDS [SEED]
"""

import contextlib
import copy
import io
import json
import random
import sys
import tempfile
import time
import traceback
from functools import cache
from pathlib import Path

import typer

from podfit.cli.main import build_app
from podfit.model.errors import InputError
from podfit.syntax.parse import parse_documents
from podfit.syntax.text import TextFile

WRONG = (
    *(None, True, False, 0, -1, 1.5, 10**30, "", " ", "x", "a\nb", "\0", "²", "\ud800", "../..", "/", "*"),
    *("{{item}}", "{{=", "$(params.a[*])", "${A}", "windows", "{", "[1", "9" * 5000),
    *([], [None], [7], [""], [[]], [{}], [{"name": None}], {}, {"": None}, {"name": []}, {"a": {"b": 1}}),
)
COMMANDS = (
    ("check", "--show-unknown", "--verbose"),
    ("check", "--format=sarif", "--locked"),
    ("check", "--diff", "--unsafe-fixes"),
    ("explain",),
    ("impact", "--add-pool=windows/amd64:ltsc2025"),
)


def documents_of(text):
    return [document.root.plain() for document in parse_documents(text, TextFile("", text))]


def as_text(documents):
    return "\n---\n".join(json.dumps(document, indent=1) for document in documents)


def places(value):
    """Each (holder, key) below `value`."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def mutated(documents, chance):
    """A copy with one to three values replaced, removed, wrapped or taken from elsewhere."""
    documents = copy.deepcopy(documents)
    for _ in range(chance.randint(1, 3)):
        if not (found := list(places(documents))):
            break
        (holder, key), (other, other_key) = chance.choice(found), chance.choice(found)
        way = chance.randrange(10)
        if way == 0:
            del holder[key]
        elif way == 1:
            holder[key] = [holder[key]]
        else:
            holder[key] = copy.deepcopy(other[other_key] if way == 2 else chance.choice(WRONG))
    return documents


@cache
def _command_line():
    return typer.main.get_command(build_app())


def run(folder, command):
    """The exit status and the output. Anything that would be status 3 is raised."""
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace")
    with contextlib.chdir(folder), contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        try:
            status = _command_line()([*command, "--no-cache"], standalone_mode=False) or 0
        except InputError as error:
            return 2, str(error)
    output.seek(0)
    return status, output.read()


def _at_length(folder, seconds, seed=0):
    chance, deadline, runs, crashes = random.Random(int(seed)), time.monotonic() + float(seconds), 0, set()
    texts = (path.read_text("utf-8", "replace") for path in sorted(Path(folder).rglob("*.y*ml")))
    by_kind = {}
    for text in texts:
        if len(text) < 30_000 and "apiVersion" in text:
            for kind in {line for line in text.splitlines() if line.startswith("kind: ")}:
                by_kind.setdefault(kind, []).append(text)
    # Rare kinds get their turn, and common ones more than one.
    groups = list(by_kind.values())
    weights = [len(group) ** 0.7 for group in groups]
    config = (Path(__file__).parents[2] / "fixtures/podfit.yaml").read_bytes()
    with tempfile.TemporaryDirectory() as root:
        Path(root, "podfit.yaml").write_bytes(config)
        while time.monotonic() < deadline:
            documents = documents_of(chance.choice(chance.choices(groups, weights)[0]))
            text = as_text(one for _ in range(5) for one in mutated(documents, chance))
            Path(root, "app.yaml").write_text(text)
            runs += 5
            try:
                run(root, chance.choice(COMMANDS))
            except Exception as error:
                if (place := str(traceback.extract_tb(error.__traceback__)[-1])) not in crashes:
                    crashes.add(place)
                    Path(f"crash-{len(crashes)}.yaml").write_text(text)
                    traceback.print_exception(error, limit=-4)
    print(f"{runs} mutated files, {len(crashes)} different crashes")
    return bool(crashes)


if __name__ == "__main__":
    sys.exit(_at_length(*sys.argv[1:]))
