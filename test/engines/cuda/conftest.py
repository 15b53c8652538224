import pytest

from cuda_stand_in import HAS_CARD, simulated_gpu


@pytest.fixture
def gpu():
    """The real one, or else a simulated one."""
    if HAS_CARD:
        yield
    else:
        with simulated_gpu():
            yield
