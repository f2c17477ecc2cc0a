"""With no daemon named, gridctl starts its own."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from harness import NO_DAEMON, PATIENCE, Gridctl, assert_same, wait_until


def is_running(pid):
    """An orphan that has ended may never be reaped in a container."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def sockets(gridctl):
    return [path for path in gridctl.folder.rglob("*") if path.is_socket() and path.suffix == ".sock"]


@pytest.fixture
def alone(folder):
    return Gridctl(folder, TMPDIR=folder, GRIDD_IDLE_EXIT="30", CUDA_VISIBLE_DEVICES="")


@pytest.fixture
def started():
    """The daemons that a test has started, to be stopped after it."""
    pids = set()
    yield pids
    for pid in filter(is_running, pids):
        os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not any(map(is_running, pids)))


def test_a_job_starts_a_daemon_that_the_next_command_finds(alone, started):
    alone.save(x=np.array([5.0, 6.0]), index=np.array([1, 0]))
    alone("gather", "x.npy", "index.npy", "-o", "y.npy")
    status = alone.status()
    started.add(status["pid"])
    assert status["jobs_done"] == 1
    assert_same(alone.load("y"), np.array([6.0, 5.0]))
    (socket,) = sockets(alone)
    assert socket.parent.stat().st_mode & 0o077 == 0


def test_it_ends_when_idle(alone, started):
    alone.environment["GRIDD_IDLE_EXIT"] = "1"
    pid = alone.status()["pid"]
    started.add(pid)
    wait_until(lambda: not is_running(pid))
    assert sockets(alone) == []


def test_concurrent_starters_share_one(alone, started):
    clients = [alone.start("status", "--json") for _ in range(8)]
    answers = [client.communicate(timeout=PATIENCE) for client in clients]
    started.update(json.loads(stdout)["pid"] for stdout, _ in answers if stdout)
    assert [client.returncode for client in clients] == [0] * 8, answers
    assert len(started) == 1


def test_each_slurm_job_has_its_own(alone, started):
    for job in "1", "2", "1":
        alone.environment["SLURM_JOB_ID"] = job
        started.add(alone.status()["pid"])
    assert len(started) == 2


def test_a_killed_one_is_replaced(alone, started):
    first = alone.status()["pid"]
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: not is_running(first))
    started.add(alone.status()["pid"])
    assert first not in started


def test_none_is_started_when_a_url_is_given(alone):
    alone.refuses("status", "--url", f"ipc://{alone.folder}/nobody", status=NO_DAEMON)


def test_one_that_cannot_start_is_no_daemon(alone):
    alone.environment["GRIDD_DAEMON"] = f"{alone.folder}/missing"
    assert "missing" in alone("status", status=NO_DAEMON).stderr
