import pytest

from tests.support.simulation import RoughSite, simulate


@pytest.fixture
def rough(monkeypatch):
    """An empty site, which crawls fetch in virtual time."""
    return simulate(monkeypatch, RoughSite())
