import pytest

from podfit.syntax import parsers


@pytest.fixture(params=["C", "pure"])
def either_parser(request, monkeypatch):
    """Runs a test again as on a machine that has no C parser."""
    if request.param == "pure":
        monkeypatch.setattr(parsers, "CParser", None)
