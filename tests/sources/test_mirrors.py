import pytest

from podfit.registry.client import Registries
from podfit.registry.transport import Access
from podfit.sources.fetcher import Network
from podfit.sources.mirrors import mirrored

MIRRORS = {
    "mirror.example/all": "up.example",
    "127.0.0.1:81": "up.example/charts",
    "https://mirror.example/written/": "https://written.example/charts/",
    "ssh://git@mirror.example/ops.git": "git@git.example:team/ops.git",
    "mirror.example/hub": "docker.io",
    "own.example/cache": "own.example",
}


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://up.example/a/b.tgz", "https://mirror.example/all/a/b.tgz"),
        ("https://UP.example:443/charts", "http://127.0.0.1:81"),
        ("https://up.example/charts/web-1.tgz", "http://127.0.0.1:81/web-1.tgz"),
        ("https://up.example/charts-2", "https://mirror.example/all/charts-2"),
        ("http://up.example/a", "https://mirror.example/all/a"),
        ("https://me:secret@up.example/a?token=secret&ref=1", "https://mirror.example/all/a?ref=1"),
        ("oci://up.example/charts/web", "oci://127.0.0.1:81/web"),
        ("oci://registry-1.docker.io/team/web", "oci://mirror.example/hub/team/web"),
        ("up.example/tasks/build", "mirror.example/all/tasks/build"),
        ("git@up.example:team/ops.git", "https://mirror.example/all/team/ops.git"),
        ("ssh://git@up.example:2222/team/ops", "https://mirror.example/all/team/ops"),
        ("https://git.example/team/ops", "ssh://git@mirror.example/ops.git"),
        ("https://written.example/charts/web", "https://mirror.example/written/web"),
        ("https://own.example/web", "https://own.example/cache/web"),
        ("https://own.example/cache/web", None),
        ("https://me:secret@up.example.org.example/a", None),
        ("https://up.example:8443/a", None),
        ("https://127.0.0.1:81/a", None),
    ],
)
def test_a_mirror_applies_by_host_and_path(url, expected):
    network = Network(Registries(Access(plain_http=("127.0.0.1",))), MIRRORS)
    assert mirrored(url, network) == (expected or url)
