import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The real corpora, for tests marked `corpora`."""
    folder = os.environ.get("BITRERANK_DATA")
    assert folder, "Set BITRERANK_DATA to the folder of corpora."
    return Path(folder).resolve()
