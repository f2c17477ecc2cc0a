"""Fixtures for the tests of the Python package. The daemons and their settings are those of tests/conformance.

The package is the one in python/ beside GRIDD_BIN_DIR, or else the installed one.
"""

import os
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS), str(TESTS / "conformance")]

from conformance.conftest import cpu_daemon, cuda_daemon, folder, rng  # noqa: E402, F401
from harness import BIN_DIR, wait_until  # noqa: E402

if (built := BIN_DIR.parent / "python").is_dir():
    sys.path.insert(0, str(built))
    os.environ["PYTHONPATH"] = str(built)

import gridd  # noqa: E402


def connection_to(daemon, device):
    """Afterwards the daemon must hold nothing."""
    with gridd.connect(daemon.url, device=device) as g:
        yield g
    with gridd.connect(daemon.url, device=device) as observer:
        wait_until(lambda: observer.status()["arrays"] == 0)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def g(request):
    """A connection to each device in turn."""
    yield from connection_to(request.getfixturevalue(f"{request.param}_daemon"), request.param)


@pytest.fixture
def cpu(cpu_daemon):  # noqa: F811
    """For what does not depend on the device."""
    yield from connection_to(cpu_daemon, "cpu")
