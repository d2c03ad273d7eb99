"""Times the render plan, which the language server asks for after every edit.

Run with `python benchmarks/render_plan.py`. The project is generated: 100 services, each a base with two
overlays that an Application deploys, and 20 charts; 2,000 files in all.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from podfit.config.loading import load_config
from podfit.files.cache import Cache
from podfit.files.files import Files
from podfit.project.project import Project
from podfit.syntax.text import TextFile

OBJECT = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: app}\n"
APPLICATION = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec: {source: {path: %s}}\n"


def project_files() -> Iterator[tuple[str, str]]:
    for service in range(100):
        names = [f"object-{number}.yaml" for number in range(9)]
        yield from ((f"services/{service}/base/{name}", OBJECT) for name in names)
        yield f"services/{service}/base/kustomization.yaml", f"resources: [{', '.join(names)}]"
        for stage in ("test", "prod"):
            folder = f"services/{service}/{stage}"
            yield f"{folder}/kustomization.yaml", "resources: [../base]\npatches: [{path: patch.yaml}]"
            yield f"{folder}/patch.yaml", OBJECT
            yield f"applications/{service}-{stage}.yaml", APPLICATION % folder
    for chart in range(20):
        yield f"charts/{chart}/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"
        yield from ((f"charts/{chart}/templates/{number}.yaml", OBJECT) for number in range(19))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for path, text in project_files():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text, encoding="utf-8")
        files = Files(root)
        project = Project(load_config(root), files, Cache(None))

        def milliseconds(edited: str = "", comment: int = 0) -> float:
            if edited:
                files.set_buffer(edited, TextFile(edited, f"{files.text(edited)}\n# {comment}"))
            start = time.process_time()
            assert project.plan.units
            return 1000 * (time.process_time() - start)

        print(f"CPU time of the first plan, with the listing: {milliseconds():.0f} ms")
        for name in ("patch.yaml", "kustomization.yaml"):
            times = [milliseconds(f"services/0/prod/{name}", number) for number in range(21)]
            print(f"after an edit to {name}: {statistics.median(times):.0f} ms")


if __name__ == "__main__":
    main()
