"""A login that the project writes in a URL is found again, and goes with no other host's URL."""

import pytest

from podfit.sources.written_urls import WrittenUrls

LOGIN = "https://me:secret@host.example"


@pytest.mark.parametrize(
    ("text", "asked", "expected"),
    [
        (f"url: {LOGIN}/stable/", "https://host.example/stable", f"{LOGIN}/stable/"),
        (f"{{url: {LOGIN}}}", "https://host.example/web", f"{LOGIN}/web"),
        (f"- git::{LOGIN}/ops.git//base?ref=v1", "https://host.example/ops.git", f"{LOGIN}/ops.git"),
        (f"- {LOGIN}/team/ops/base?ref=v1", "https://host.example/team/ops", f"{LOGIN}/team/ops"),
        (f"chart: git+{LOGIN}/ops@charts/web?ref=v1", "https://host.example/ops", f"{LOGIN}/ops"),
        (
            f"a: {LOGIN}/team\nb: https://you:2@host.example/team/b",
            "https://host.example/team/b/web",
            "https://you:2@host.example/team/b/web",
        ),
        (
            "- 'https://host.example/a.yaml?token=t&ref=1'",
            "https://host.example/a.yaml?ref=1",
            "https://host.example/a.yaml?token=t&ref=1",
        ),
        (
            "url: https://host.example/charts?sig=t",
            "https://host.example/charts/web",
            "https://host.example/charts/web?sig=t",
        ),
        (
            "url: oci://me:secret@host.example/charts",
            "oci://host.example/charts/web",
            "oci://me:secret@host.example/charts/web",
        ),
        (f"url: {LOGIN}", "https://host.example.other.example/web", None),
        (f"url: {LOGIN}", "https://host.example.git.example/web", None),
        (f"url: {LOGIN}", "https://host.example:8443/web", None),
        (f"url: {LOGIN}", "http://host.example/web", None),
        (f"url: {LOGIN}/team", "https://host.example/team-b/web", None),
        (f"# url: {LOGIN}", "https://host.example/web", None),
        ("url: https://me:${TOKEN}@host.example", "https://host.example/web", None),
    ],
)
def test_the_closest_written_url_gives_its_secrets(project, text, asked, expected):
    project.write("file.yaml", text)
    urls = WrittenUrls(project.checker().project.files)
    urls.search_project()
    assert urls.as_written(asked) == (expected or asked)
