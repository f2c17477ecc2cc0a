"""`gridctl doctor`, on daemons and drivers that are broken in known ways."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from harness import FAILED, NO_DAEMON, Gridctl, running_daemon


def examine(gridctl, *words, status=0):
    """The steps that are not ok, each as one text."""
    report = json.loads(gridctl("doctor", "--json", *words, status=status).stdout)
    shown = gridctl("doctor", *words, status=status).stdout
    assert report["ok"] == (status == 0)
    assert all(step["found"] in shown and (step["remedy"] or "") in shown for step in report["steps"])
    return {s["step"]: f"{s['verdict']}: {s['found']} {s['remedy']}" for s in report["steps"] if s["verdict"] != "ok"}


def mock_driver(gridctl, error=0, major=9):
    source = Path(__file__).with_name("mock_driver.c")
    flags = ["-shared", "-fPIC", f"-DERROR={error}", f"-DMAJOR={major}"]
    subprocess.run(["cc", *flags, source, "-o", gridctl.folder / "libcuda.so.1"], check=True)
    gridctl.environment["LD_LIBRARY_PATH"] = str(gridctl.folder)
    gridctl.environment.pop("CUDA_VISIBLE_DEVICES", None)


def test_a_daemon_that_works(device):
    steps = json.loads(device("doctor", "--json").stdout)["steps"]
    fine = {step["step"] for step in steps if step["verdict"] == "ok"}
    assert fine >= {"address", "daemon", "version", "device", "shared memory"}


def test_a_daemon_that_was_kept_from_the_gpu(gridctl):
    mock_driver(gridctl)
    assert examine(gridctl) == {
        "daemon's GPUs": "warning: the daemon was started with --devices cpu Start it without --devices."
    }
    assert "CUDA up to 13.1" in gridctl("doctor").stdout
    faults = examine(gridctl, "--device", "cuda", status=FAILED)
    assert "no device 'cuda'" in faults["daemon"]
    assert faults["daemon's GPUs"].startswith("problem")


@pytest.mark.parametrize(
    ("driver", "settings", "step", "words"),
    [
        ({"error": 34}, {}, "driver", "stubs"),
        ({"error": 802}, {}, "driver", "fabricmanager"),
        ({"error": 803}, {}, "driver", "reboot"),
        ({"error": 999}, {}, "driver", "error 999"),
        ({"error": 100}, {"CUDA_VISIBLE_DEVICES": ""}, "GPUs", 'CUDA_VISIBLE_DEVICES is ""'),
        ({"error": 100}, {"CUDA_VISIBLE_DEVICES": os.fsdecode(b"\x1b\xff")}, "GPUs", 'CUDA_VISIBLE_DEVICES is "??"'),
        ({"error": 100}, {}, "GPUs", "Slurm job has no GPU"),
        ({"major": 7}, {}, "GPUs", "Mock 0, of compute capability 7.5"),
    ],
)
def test_why_there_is_no_gpu(gridctl, driver, settings, step, words):
    mock_driver(gridctl, **driver)
    gridctl.environment |= settings
    assert words in examine(gridctl)[step]


def test_a_driver_that_does_not_load(gridctl):
    (gridctl.folder / "libcuda.so.1").write_text("not a library")
    gridctl.environment["LD_LIBRARY_PATH"] = str(gridctl.folder)
    assert "libcuda.so.1" in examine(gridctl)["driver"]


def test_the_daemons_own_reason(folder, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with running_daemon("auto") as daemon:
        gridctl = Gridctl(folder, GRIDD_URL=daemon.url)
        assert gridctl.status()["gpu_absent"] in examine(gridctl)["daemon's GPUs"]


def test_why_there_is_no_daemon(offline):
    path = offline.folder / "nobody"
    assert "No such file" in examine(offline, status=NO_DAEMON)["socket"]
    path.touch()
    assert "not a socket" in examine(offline, status=NO_DAEMON)["socket"]
    path.unlink()
    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind(str(path))
    assert "nothing answers" in examine(offline, status=NO_DAEMON)["socket"]
    assert "cannot use the URL" in examine(offline, "--url", "gridd", status=NO_DAEMON)["daemon"]


def test_why_a_private_daemon_does_not_start(folder):
    gridctl = Gridctl(folder, TMPDIR=folder, GRIDD_IDLE_EXIT="soon")
    assert "--idle-exit" in examine(gridctl, status=NO_DAEMON)["log"]
    gridctl.environment["GRIDD_DAEMON"] = f"{folder}/absent"
    assert "cannot start" in examine(gridctl, status=NO_DAEMON)["daemon"]
