"""Times the page of `podfit explain --format html` on 5,000 pods and 6 pools, in headless Chromium.

Run with `python benchmarks/explain_page.py [SCREENSHOT.png]`, with chromium and chromedriver installed.
It reports CPU time, which other load on the machine changes little: the command's, and for each action that
of the page's main thread, up to the next frame.
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from explain.browser import Browser, started
from explain.manifests import AMD64, ARM64, ON_LINUX, ON_WINDOWS, WIN2019, image, pod, text_of
from support import Workspace

PODS, IMAGES, RUNS = 5000, 300, 3
POOLS = {
    "general": AMD64,
    "graviton": ARM64,
    "gpu": {"platform": AMD64, "taints": ["gpu:NoSchedule"]},
    "spot": {"platform": ARM64, "taints": ["spot:NoSchedule"]},
    "win2019": "windows/amd64:ltsc2019",
    "win2022": "windows/amd64:ltsc2022",
}
_SET = "const box = document.getElementById('%s'); box.value = '%s'; box.dispatchEvent(new Event('%s'))"
ACTIONS = {
    "search": _SET % ("search", "service-49", "input"),
    "filter by verdict": _SET % ("state", "fails", "change"),
    "open a row": "document.querySelector('[aria-expanded]').click()",
    "show all": "document.getElementById('all').click()",
}


def write_project(project: Workspace) -> None:
    project.write("podfit.yaml", json.dumps({"pools": POOLS}))
    kinds = ([WIN2019], [AMD64], [AMD64, ARM64], [AMD64, ARM64], None)
    project.images({image(f"app{n}:1"): kinds[n % 5] for n in range(IMAGES) if kinds[n % 5]})
    for first in range(0, PODS, 10):
        pods = (
            pod(f"service-{n}", f"app{n % IMAGES}:1", **(ON_LINUX if n % 5 else ON_WINDOWS))
            for n in range(first, first + 10)
        )
        project.write(f"teams/{first:04}.yaml", text_of(*pods))


def milliseconds(browser: Browser) -> float:
    """Return the main thread's CPU time so far, once the page has been drawn."""
    browser.run("return new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    metrics = browser.devtools("Performance.getMetrics")["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        project = Workspace(Path(name))
        write_project(project)
        page = project.root / "page.html"
        project.run("explain", "--no-cache", "--format", "html", "--output", page).check_returncode()
        seconds = os.times().children_user + os.times().children_system
        print(f"write the page: {seconds:.1f} s, {page.stat().st_size / 1e6:.1f} MB")
        times: dict[str, list[float]] = {}
        with started(shutil.which("chromedriver"), shutil.which("chromium")) as browser:
            browser.devtools("Performance.enable", timeDomain="threadTicks")
            for _ in range(RUNS):
                # The count starts anew with each load.
                browser.open(page)
                times.setdefault("load", []).append(milliseconds(browser))
                for path in sys.argv[1:]:
                    Path(path).write_bytes(browser.screenshot())
                for action, script in ACTIONS.items():
                    start = milliseconds(browser)
                    browser.run(script)
                    times.setdefault(action, []).append(milliseconds(browser) - start)
                    browser.run("document.getElementById('clear').click()")
        for action, measured in times.items():
            print(f"{action}: {statistics.median(measured):.0f} ms")


if __name__ == "__main__":
    main()
