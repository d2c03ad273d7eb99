"""Random projects, and a check that is made in the test's own process."""

import random
import re
import tomllib

from podfit.engine.checker import check_selection
from podfit.files.cache import Cache
from podfit.project.selection import ProjectFinder
from podfit.verdicts.model import Options
from support import REPOSITORY, made_up_digest

CASES = [
    case
    for name in ("incidents", "projects", "workloads")
    for case in tomllib.loads((REPOSITORY / f"tests/cases/{name}.toml").read_text(encoding="utf-8"))["case"]
]
POOLS = "pools: {x86: linux/amd64, arm: linux/arm64, win: 'windows/amd64:ltsc2019'}\n"
CONFIGS = [
    "",
    POOLS,
    POOLS + "argo: {version: v3.5.5}\ntekton: {version: v0.30.0}\n",
    POOLS + "provider: gke\n"
    "clusters: {east: {paths: [a/**]}, west: {paths: [b/**, a/c/**], pools: {a: linux/arm64}}}\n",
]
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: a, image: %s}]}\n"


def random_project(project, seed, cases=25):
    """Throw cases together, so that their names clash and their references cross."""
    rng = random.Random(seed)
    project.write("podfit.yaml", CONFIGS[seed % len(CONFIGS)])
    with_files = [case for case in CASES if "files" in case]
    for number, case in enumerate([*rng.sample(CASES, cases), *rng.sample(with_files, 6)]):
        folder = f"{rng.choice(['a', 'b', 'a/c'])}/{number}"
        for name, text in {**case.get("files", {}), "app.yaml": case.get("yaml", "")}.items():
            text = re.sub(r"<digest (\S+) (\S+)>", lambda match: made_up_digest(*match.groups()), text)
            project.write(f"{folder}/{name}", text.encode())
        project.images(case.get("images", {}))


def select(root, path=".", cache=None, targets=()):
    finder = ProjectFinder(root, cache=Cache(cache), targets=targets)
    finder.add_paths([path])
    [selection] = finder.selections
    return selection


def check(root, path=".", cache=None, targets=(), options=None, **more):
    return check_selection(select(root, path, cache, targets), options or Options(), **more)
