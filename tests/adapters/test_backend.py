from pathlib import Path

import pytest

DRIVEN = [path for path in sorted(Path(__file__).parent.glob("test_*.py")) if " scenarios" + "(" in path.read_text()]


@pytest.mark.parametrize("path", DRIVEN, ids=lambda path: path.stem)
def test_each_adapter_faces_the_scenarios_of_a_backend(path):
    assert "backend_scenarios(" in path.read_text(), (
        "subclass `Hooks` of tests/adapters/backend.py, as test_agent.py does"
    )
