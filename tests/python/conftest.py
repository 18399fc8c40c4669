import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def program():
    """`equitri`, as the stage has built it."""
    return Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[2] / "target")).resolve() / "debug/equitri"
