#!/usr/bin/env python3
"""Starts a daemon, runs two real jobs through gridctl, checks their results and stops it: demo.py BIN_DIR"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

SILICON = Path(__file__).resolve().parents[3] / "tests/conformance/cases/laplace-si-hamiltonian"
POINTS, CELLS = 2_000_000, 4096
TOLERANCE = 1e-12
START_SECONDS = 120


class Client:
    def __init__(self, bin_dir: Path, folder: Path) -> None:
        self.program = bin_dir / "gridctl"
        self.folder = folder
        self.url = f"ipc://{folder}/socket"

    def ask(self, *words: str) -> str:
        command = [str(self.program), "--url", self.url, *words]
        result = subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, text=True, check=False)
        if result.returncode != 0:
            sys.exit(f"demo: gridctl {words[0]} failed")
        return result.stdout.strip()


@contextmanager
def running_daemon(bin_dir: Path, client: Client) -> Iterator[None]:
    log = client.folder / "log"
    with log.open("w") as stream:
        daemon = subprocess.Popen([bin_dir / "gridd", "--listen", client.url], stderr=stream)
    try:
        deadline = time.monotonic() + START_SECONDS
        while "gridd: ready" not in log.read_text():
            if daemon.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"demo: the daemon did not start:\n{log.read_text()}")
            time.sleep(0.02)
        yield
    finally:
        daemon.terminate()
        daemon.wait()
    if daemon.returncode != 0:
        sys.exit(f"demo: the daemon ended with status {daemon.returncode}:\n{log.read_text()}")


def choose_device(client: Client) -> str:
    status = json.loads(client.ask("status", "--json"))
    device = min(status["devices"], key=lambda device: device["name"] == "cpu")
    print(f"Device: {device['name']}, {device['description']}")
    if status["gpu_absent"]:
        print(f"No GPU: {status['gpu_absent']}")
    return str(device["name"])


def show_job(client: Client, device: str, words: list[str], expected: NDArray[np.inexact], source: str) -> bool:
    """Runs a job that writes y.npy, and tells whether that is right."""
    print(f"  $ gridctl {' '.join(words)}".replace(str(SILICON), SILICON.name), flush=True)
    print(f"  {client.ask('--device', device, *words)}")
    found = np.load(client.folder / "y.npy")
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    right = bool(found.shape == expected.shape and error <= TOLERANCE)
    print(f"  relative error against {source}: {error:.1e}, {'right' if right else 'WRONG'} (limit {TOLERANCE:.0e})")
    return right


def apply_hamiltonian(client: Client, device: str) -> bool:
    expected = np.load(SILICON / "y.expected.npy")
    bands, *grid = expected.shape
    print(f"\n(-1/2 Laplacian + V) on {bands} Bloch waves of silicon: fcc cell, {'x'.join(map(str, grid))} points")
    return show_job(client, device, ["run", str(SILICON / "job.json"), "--time"], expected, "GPAW")


def scatter_add(client: Client, device: str) -> bool:
    rng = np.random.default_rng(1)
    index, values = rng.integers(0, CELLS, POINTS, np.int32), rng.standard_normal(POINTS)
    np.save(client.folder / "index.npy", index)
    np.save(client.folder / "values.npy", values)
    expected = np.zeros(CELLS)
    np.add.at(expected, index, values)
    print(f"\nScatter-add of {POINTS:,} values into {CELLS:,} cells")
    words = ["scatter", "index.npy", "values.npy", "--shape", str(CELLS), "-o", "y.npy", "--time"]
    return show_job(client, device, words, expected, "NumPy")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin_dir", type=Path, help="the folder that holds gridd and gridctl")
    bin_dir = parser.parse_args().bin_dir.resolve()
    if not (bin_dir / "gridd").exists():
        parser.error(f"there is no gridd in {bin_dir}; ./dev build makes it")
    # Not under $TMPDIR, which may be too long for a socket's path.
    with tempfile.TemporaryDirectory(prefix="gridd-demo-", dir="/tmp") as folder:
        client = Client(bin_dir, Path(folder))
        with running_daemon(bin_dir, client):
            device = choose_device(client)
            results = [apply_hamiltonian(client, device), scatter_add(client, device)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
