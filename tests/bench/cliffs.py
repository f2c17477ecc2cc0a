#!/usr/bin/env python3
"""Looks for ordinary inputs that cost far more for each point than a benchmark's, on the daemon at GRIDD_URL.

Prints each job's time on the device, and its cost as a multiple of that of its family's usual job. Needs gridd's
Python package. It checks no results: the tests do that for such inputs.
"""

import argparse

from cliff_jobs import FAMILIES, TINY, Changes, Family, Job

import gridd

CLIFF = 2
GPU_SIZE = 10  # times a CPU's


class Resident:
    """A job whose arrays are on the device."""

    def __init__(self, g: gridd.Connection, job: Job) -> None:
        self.g, self.op, self.work = g, job.op, job.work
        self.arguments: Changes = {name: g.array(array) for name, array in job.arrays.items()} | job.params
        self.seconds()  # to warm up

    def seconds(self) -> float:
        with self.g.timing() as times:
            self.g.run(self.op, **self.arguments)
        return times.kernels


def scaled(family: Family, changes: Changes, size: float) -> Job:
    size *= family.usual.get("size", 1) * changes.get("size", 1)
    return family.make(**family.usual | changes | {"size": size})


def time_tiny_jobs(g: gridd.Connection, filters: list[str], runs: int) -> None:
    for title, family in FAMILIES.items():
        if any(part in f"{title}/tiny" for part in filters):
            tiny = Resident(g, family.make(**family.usual | TINY[family.make] | family.tiny))
            print(f"{title + '/tiny':32} {'':10} {1e3 * min(tiny.seconds() for _ in range(runs)):10.3f}", flush=True)


def compare(usual: Resident, other: Resident, runs: int) -> tuple[float, float]:
    """The least time of each. They take turns, so that a busy machine slows both alike."""
    firsts, seconds = zip(*((usual.seconds(), other.seconds()) for _ in range(runs)), strict=True)
    return min(firsts), min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", default=[""], help="parts of names such as laplace/thin-last")
    parser.add_argument("--device", help="such as cpu or cuda:0; by default the daemon's choice")
    parser.add_argument("--size", type=float, help=f"scales the jobs; by default 1 on a CPU and {GPU_SIZE} on a GPU")
    parser.add_argument("--runs", type=int, default=7)
    args = parser.parse_args()
    cliffs, count = [], 0
    with gridd.connect(device=args.device) as g:
        size = args.size or (1 if g.device == "cpu" else GPU_SIZE)
        print(f"{g.device:32} {'usual, ms':>10} {'ms':>10} {'cost':>6}")
        for title, family in FAMILIES.items():
            named = {f"{title}/{name}": changes for name, changes in family.variations.items()}
            chosen = [name for name in named if any(part in name for part in args.filters)]
            if not chosen:
                continue
            usual = Resident(g, scaled(family, {}, size))
            for name in chosen:
                other = Resident(g, scaled(family, named[name], size))
                usual_seconds, seconds = compare(usual, other, args.runs)
                cost = seconds / other.work / (usual_seconds / usual.work)
                mark = "  cliff" if cost > CLIFF else ""
                print(f"{name:32} {1e3 * usual_seconds:10.3f} {1e3 * seconds:10.3f} {cost:6.2f}{mark}", flush=True)
                cliffs += [name] * (cost > CLIFF)
                count += 1
        time_tiny_jobs(g, args.filters, args.runs)
    print(f"{len(cliffs)} of {count} variations cost over {CLIFF} times the usual: {' '.join(cliffs)}")


if __name__ == "__main__":
    main()
