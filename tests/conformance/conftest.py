"""Fixtures for the tests that go through gridctl to a real daemon.

GRIDD_BIN_DIR         where gridd and gridctl are; build/bin by default
GRIDD_REQUIRE_GPU     if set, the tests marked `gpu` fail without a GPU instead of being skipped
GRIDD_DAEMON_WRAPPER  a command to run the shared daemons under, such as compute-sanitizer; it must exit with 0
"""

import os
import zlib

import pytest

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's idle threads would spin on the daemon's cores
pytest.register_assert_rewrite("harness")

import numpy as np  # noqa: E402
from harness import Gridctl, running_daemon, short_folder  # noqa: E402

WRAPPER = os.environ.get("GRIDD_DAEMON_WRAPPER", "")


@pytest.fixture(scope="session")
def cpu_daemon():
    with running_daemon("cpu", WRAPPER) as daemon:
        yield daemon


@pytest.fixture(scope="session")
def cuda_daemon():
    with running_daemon("auto", WRAPPER) as daemon:
        reason = daemon.client.status()["gpu_absent"]
        if reason and os.environ.get("GRIDD_REQUIRE_GPU"):
            pytest.fail(f"no GPU: {reason}")
        if reason:
            pytest.skip("no GPU")
        yield daemon


@pytest.fixture
def folder():
    with short_folder() as path:
        yield path


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """gridctl on each device in turn. Its files stay in memory, or flushing them would take most of the time."""
    daemon = request.getfixturevalue(f"{request.param}_daemon")
    with short_folder("/dev/shm") as folder:
        yield Gridctl(folder, GRIDD_URL=daemon.url, GRIDD_DEVICE=request.param)


@pytest.fixture
def gridctl(cpu_daemon, folder):
    """gridctl on the CPU, for what does not depend on the device."""
    return Gridctl(folder, GRIDD_URL=cpu_daemon.url, GRIDD_DEVICE="cpu")


@pytest.fixture
def offline(folder):
    """gridctl with no daemon at its address."""
    return Gridctl(folder, GRIDD_URL=f"ipc://{folder}/nobody")


@pytest.fixture
def rng(request):
    """Seeded by the test's name, less the device: each test has its own data, and every device the same."""
    return np.random.default_rng(zlib.crc32(request.node.name.replace("cuda", "cpu").encode()))
