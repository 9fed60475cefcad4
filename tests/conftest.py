import os

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

# Tests run side by side, and start processes of their own.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
# Hypothesis also tries the constants of whichever modules are loaded, so its examples would depend on the tests' order.
providers.is_local_module_file = lambda path: False


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs CUDA")
