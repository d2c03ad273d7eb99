"""The real helm is asked for each range, and podfit must choose the same version."""

import json
import re
import subprocess

import pytest

from podfit.sources.fetcher import SourceError
from podfit.sources.versions import best_version, is_strict_version
from registry.servers import serve
from support import require

PUBLISHED = """0.0.0 0.0.1 0.0.3 0.0.4-rc.1 0.1.0 0.1.5 0.2.3 0.2.9 0.3.0-alpha 1.0.0-alpha 1.0.0-alpha.1
    1.0.0-alpha.beta 1.0.0-beta.2 1.0.0-beta.11 1.0.0 v1.2.0 1.2.3 1.2.4+build.7 1.2.10 1.2.11-rc.1 1.3 1.9.0
    1.10.0 2.0.0-0 2.0.0-rc.1 v2.0.0 2.1.0 2.01.7 3 3.1.0-rc.01 4.0.0-beta V5.0.0 6.0.0.1 latest"""
VERSIONS = PUBLISHED.split()
RANGES = """|*|x|X|*.*|1|1.x|1.X.x|1.*|1.2|1.2.x|1.x.3|1.2.3|v1.2.3|=1.2.3|= 1.2.3|1.2.0|2.0.0|1.3|1.3.0
|3|3.0.0|1.2.4|1.2.4+build.7|1.2.4+other|1.2.5|0|0.x|0.0|0.0.x|0.0.0|2.1.7|2.01.7|01.2.3|1.0.0-beta.2|4|4.x-0|*-0|1.2.x-0
|~1|~1.2|~1.2.3|~1.2.x|~>1.2|~> 1.2.3|~0|~0.0|~0.0.0|~0.0.1|~*|~1.2.3-0|~0.0.0-0|~v2
|^1|^1.2|^1.2.3|^1.x|^0|^0.0|^0.0.1|^0.0.3|^0.1|^0.2.3|^0.0.x|^0.0.0|^*|^1.2.3-0|^0.0.4-0|^4.0.0-0
|>1|>2|>3|>1.2|>*|>0.0.0-0|>=3.0.1|>=3.0.1-0|=>1|>2.0 <3|>1.2 <1.4|>1.2.3 <1.2.5|>1.x <2.1|>1.2-0 <1.3.0
|<1|<1.2|<1.2.x|<2|<2.0.0-1|<2.0.0-0|<*|<=1|<=1.2|<=1.x|<=1.2.3|=<1.9|<=*|<=1.2-0|<1.0.0-beta.11|<1.0.0-beta
|<1.0.0-alpha.beta|<1.0.0-alpha.1|<1.0.0-z|!=3|!=3.0.0|!=3.x|!=3.0|!=*|!=4.0-0|!=4-0|!=4.0-beta|<1.3 !=1.2.x
|>=1.0.0-0 <2.0.0|>=1.0.0, <2.0.0|>=1.0.0,<2.0.0|>= 1.0.0 , < 2|>=1.0.0   <1.3| 1.2.3 |1.2 1.2.3
|1 - 2|1.0.0 - 1.2.3|1.0 - 1.2|0.1.x - 0.2.x|v1 - v2.0|1-2|1 - 2 !=2.1.7|1.0.0-alpha - 1.0.0-beta.5
|0.1 OR 1.2|1.2.3OR0.1.0|^9 OR ~0.2|^4 OR 0.0.4-rc.1|0 - 0.1 OR 1 - 1.2|1.2.3 OR|OR
|latest|stable|1.2.3.4|>|>=1<2|==1.2.3|1.2.3,|V1.2.3|1.x2|1..2|>=1 && <2|1.2.3-01|${VERSION}|1 -2|1.2.3-| """
CONSTRAINTS = [text.replace("OR", "||") for text in RANGES.replace("\n", "").split("|")]


@pytest.fixture(scope="module")
def ask_helm(tmp_path_factory):
    """Gives the version that helm tries to download, None, or "not valid"."""
    require("helm")
    entries = [{"name": "web", "version": version, "urls": [f"{version}.tgz"]} for version in VERSIONS]
    index = json.dumps({"apiVersion": "v1", "entries": {"web": entries}}).encode()
    home = tmp_path_factory.mktemp("helm")
    settings = ["--repository-config", home / "repositories.yaml", "--repository-cache", home]

    def ask(constraint):
        command = ["helm", "pull", "own/web", f"--version={constraint}", *settings]
        error = subprocess.run(command, capture_output=True, text=True, cwd=home, check=False).stderr
        if asked := re.search(r"failed to fetch http://[^/]+/(\S+)\.tgz", error):
            return asked[1]
        assert "no chart version found" in error or "constraint" in error, error
        return None if "no chart version found" in error else "not valid"

    with serve(
        lambda request: (200, {}, index) if request.path == "/index.yaml" else (404, {}, b"")
    ) as server:
        add = ["helm", "repo", "add", "own", f"http://{server.host}", *settings]
        subprocess.run(add, check=True, capture_output=True)
        yield ask


@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_a_range_resolves_as_in_helm(ask_helm, constraint):
    try:
        ours = best_version(constraint, [version for version in VERSIONS if version != "latest"])
    except SourceError:
        ours = "not valid"
    assert ours == ask_helm(constraint)


def test_an_exact_match_comes_first_even_if_it_is_no_version():
    assert best_version("latest", ["1.0.0", "latest"]) == "latest"
    assert best_version("1.2", ["1.2.9", "1.2"]) == "1.2"
    assert best_version("v1.0.0", ["1.0.0", "v1.0.0"]) == "v1.0.0"


def test_very_long_text_is_no_version_or_range():
    assert best_version("*", ["9" * 5000, "1.0.0"]) == "1.0.0"
    with pytest.raises(SourceError, match="is not a version or a range"):
        best_version("1 " * 5000, ["1.0.0"])


def test_a_strict_version_has_three_plain_numbers():
    texts = ["1.2.3", "0.0.0-rc.1+b", "v1.2.3", "1.2", "1.2-rc", "1.02.3", "1.2.03", "1.2.3.4"]
    assert list(filter(is_strict_version, texts)) == texts[:2]
