#!/usr/bin/env python3
"""Times `g.laplace` on a grid of 8 x 8 x 8 beside the same calls from C, and prints a Markdown table.

usage: python_overhead.py BIN_DIR

BIN_DIR is that of a build with tests. Each figure is the least mean of many short rounds, which load disturbs least.
"""

import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np

import gridd

ROUNDS, JOBS, TURNS = 200, 20, 5
CELL = [[3.0, 0.0, 0.0], [0.0, 4.0, 0.0], [0.0, 0.0, 5.0]]


def least_microseconds(g: gridd.Connection, job: Callable[[], object]) -> float:
    means = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for _ in range(JOBS):
            job()
        means.append((time.perf_counter() - start) / JOBS * 1e6)
        g.wait()
    return min(means)


def main(bin_dir: str) -> None:
    with gridd.connect() as g:
        host = np.zeros((8, 8, 8))
        x = g.array(host)

        def awaited() -> None:
            g.laplace(x, cell=CELL)
            g.wait()

        ways: dict[str, Callable[[], object]] = {
            "Resident arrays, queued": lambda: g.laplace(x, cell=CELL),
            "Resident arrays, then a wait": awaited,
            "NumPy arrays in and out": lambda: g.laplace(host, cell=CELL),
        }
        in_c, in_python = [], []
        for _ in range(TURNS):
            output = subprocess.check_output([f"{bin_dir}/python_overhead_in_c", str(ROUNDS), str(JOBS)])
            in_c.append([float(figure) for figure in output.split()])
            in_python.append([least_microseconds(g, job) for job in ways.values()])
        print(f"| A job on {g.device}, in µs | C | Python | Added |\n| --- | ---: | ---: | ---: |")
        for name, c, python in zip(ways, np.min(in_c, axis=0), np.min(in_python, axis=0), strict=True):
            print(f"| {name} | {c:.1f} | {python:.1f} | {python - c:.1f} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
