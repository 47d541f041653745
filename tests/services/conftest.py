import pytest

from anneal.store import database


@pytest.fixture(params=["sqlite", "postgres"])
def bare(request, bare, monkeypatch):
    """Every test of the workspace runs on both databases."""
    if request.param == "postgres":
        request.getfixturevalue("postgres")
        # The commands of one test share an engine, or each would ask for the server's version and compile its SQL anew.
        engines, create = {}, database.create_engine

        def shared(url, **options):
            key = url, repr(options)
            return engines.get(key) or engines.setdefault(key, create(url, **options))

        monkeypatch.setattr(database, "create_engine", shared)
    return bare
