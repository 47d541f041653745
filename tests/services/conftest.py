import pytest


@pytest.fixture(params=["sqlite", "postgres"])
def bare(request, bare):
    """Every test of the workspace runs on both databases."""
    if request.param == "postgres":
        request.getfixturevalue("postgres")
    return bare
