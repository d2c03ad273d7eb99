import pytest

from podfit.engine.unit_check import UnitChecker


@pytest.fixture
def judged(monkeypatch):
    """Gains a unit's path whenever this process really judges it."""
    paths, check = [], UnitChecker.check
    monkeypatch.setattr(UnitChecker, "check", lambda self, unit: paths.append(unit.path) or check(self, unit))
    return paths
