"""`podfit fetch` and `update` against `helm pull` for each chart in turn, on a slow loopback repository.

`podfit fetch` does the same work as helm: it downloads and verifies. An update also renders each chart, to
find its images. An update from a large index is timed too, for its memory. It needs helm. It exits with 1
unless the fetch is 5 times as fast, the lock has the digests of the files that helm pulled, and the update
stays under 300 MB.
"""

import argparse
import hashlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

# This folder leaves the path, since its modules would hide the tests' packages of the same names.
sys.path.pop(0)
sys.path.insert(0, str(Path(__file__).parent.parent))
sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from benchmarks.timing import Bench, Command
from ruamel.yaml import YAML

from sources.helm_server import helm_repository
from support import Workspace

REQUIRED_RATIO = 5
MAX_MEGABYTES = 300
IMAGE = "registry.example/app:1"
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}"}
spec:
  template:
    spec:
      containers: [{name: main, image: "{{ .Values.image }}"}]
"""
REPOSITORY = """\
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts}
spec: {url: "URL"}
"""
RELEASE = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: NAME}
spec:
  chart:
    spec: {chart: NAME, version: 1.x, sourceRef: {kind: HelmRepository, name: charts}}
"""


def publish(repository, folder, names):
    for name in names:
        (folder / name / "templates").mkdir(parents=True)
        (folder / name / "Chart.yaml").write_text(f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n")
        (folder / name / "values.yaml").write_text(f"image: {IMAGE}\n")
        (folder / name / "templates/deployment.yaml").write_text(DEPLOYMENT)
    repository.package(*(folder / name for name in names))


def filler(number):
    """Return an index entry with the fields that public repositories have."""
    name, version = f"other{number // 200}", f"{number % 200}.0.0"
    return {
        "annotations": {"category": "Infrastructure", "licenses": "Apache-2.0"},
        "apiVersion": "v2",
        "appVersion": version,
        "created": "2026-01-01T00:00:00Z",
        "dependencies": [{"name": "common", "repository": "https://charts.example", "version": "2.x.x"}],
        "description": "A made-up chart that is here only to make the index large.",
        "digest": hashlib.sha256(str(number).encode()).hexdigest(),
        "keywords": ["one", "two", "three", "four"],
        "maintainers": [{"name": "Nobody", "url": "https://charts.example/team"}],
        "name": name,
        "sources": [f"https://git.example/{name}"],
        "urls": [f"https://charts.example/{name}-{version}.tgz"],
        "version": version,
    }


def write_large_index(file, charts, megabytes, as_json):
    """Write entry by entry, since a child process inherits the peak memory of its parent."""
    yaml = YAML(typ="safe")
    yaml.default_flow_style = False
    with tempfile.TemporaryFile("w+") as sample:
        yaml.dump([filler(0)], sample)
        sample.seek(0)
        block = json.dumps(filler(0)) if as_json else "".join(f"  {line}" for line in sample)
    with file.open("w") as index:
        index.write('{"apiVersion": "v1", "entries": {' if as_json else "apiVersion: v1\nentries:\n")
        for start in range(0, int(megabytes * 1e6 / len(block)), 200):
            entries = []
            for entry in map(filler, range(start, start + 200)):
                text = block.replace("other0", entry["name"]).replace("0.0.0", entry["version"])
                entries.append(text.replace(filler(0)["digest"], entry["digest"]))
            name = filler(start)["name"]
            index.write(f'"{name}": [{",".join(entries)}],' if as_json else f"  {name}:\n{''.join(entries)}")
        own = json.dumps(charts["app0"])
        index.write(f'"app0": {own}}}}}' if as_json else f"  app0: {own}\n")


def update_command(scratch, repository, names):
    """Return an update from nothing: no lock, no store and no stored render."""
    project = scratch / f"project{len(names)}"

    def prepare():
        for folder in (project, scratch / "cache"):
            shutil.rmtree(folder, ignore_errors=True)
        # The image is already recorded, so that no registry is asked about it.
        Workspace(project).images({IMAGE: ["linux/amd64"]})
        (project / "podfit.yaml").touch()
        releases = (RELEASE.replace("NAME", name) for name in names)
        (project / "apps.yaml").write_text(
            "---\n".join((REPOSITORY.replace("URL", repository.url), *releases))
        )

    return Command(
        [sys.executable, "-m", "podfit", "update", "--plain-http", repository.host], project, prepare
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--charts", type=int, default=50)
    parser.add_argument("--delay", type=float, default=0.05, help="seconds added to each reply")
    parser.add_argument("--index", type=float, default=30, help="megabytes of the large index")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    names = [f"app{number}" for number in range(options.charts)]
    with (
        tempfile.TemporaryDirectory() as folder,
        helm_repository(Path(folder, "repository"), delay=options.delay) as repository,
    ):
        scratch = Path(folder)
        publish(repository, scratch / "charts", names)
        bench = Bench(scratch, options.runs)
        bench.environment["PATH"] = os.environ["PATH"]
        update = update_command(scratch, repository, names)
        pulls = 'for name; do helm pull "$name" --repo "$0" --version 1.x || exit; done'
        commands = {
            "podfit update": update,
            "podfit fetch": Command(
                [sys.executable, "-m", "podfit", "fetch", "--plain-http", repository.host],
                update.folder,
                lambda: shutil.rmtree(scratch / "cache"),
            ),
            "helm pull, in turn": Command(["sh", "-c", pulls, repository.url, *names], scratch),
        }
        ours, fetch, helms = bench.compare(f"{options.charts} charts", commands).values()
        lock = (update.folder / "podfit.sources.json").read_text()
        pulled = [hashlib.sha256(file.read_bytes()).hexdigest() for file in scratch.glob("*.tgz")]
        agree = len(pulled) == len(names) and all(digest in lock for digest in pulled)
        ratio, of_update = (helms.wall_seconds / run.wall_seconds for run in (fetch, ours))
        print(f"  fetch is {ratio:.1f} times as fast, and update {of_update:.1f}")
        print(f"  the digests {'agree' if agree else 'DIFFER'}")

        index = repository.folder / "index.yaml"
        charts, peaks = YAML(typ="base").load(index)["entries"], []
        bench.watches_memory = True
        for form in ("YAML", "JSON"):
            write_large_index(index, charts, options.index, as_json=form == "JSON")
            title = f"One chart from an index of {index.stat().st_size / 1e6:.0f} MB in {form}"
            commands = {
                "podfit update": update_command(scratch, repository, names[:1]),
                "helm pull": Command(["helm", "pull", names[0], "--repo", repository.url], scratch),
            }
            peaks.append(bench.compare(title, commands, runs=1)["podfit update"].megabytes)
    return 0 if agree and ratio >= REQUIRED_RATIO and max(peaks) < MAX_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main())
