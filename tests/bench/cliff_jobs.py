"""Families of jobs for cliffs.py: one that is like a benchmark's row, and ordinary variations of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Shape = tuple[int, ...]
Changes = dict[str, Any]

CUBIC = np.diag([9.0, 9.0, 9.0])
FCC = np.array([[0.0, 5.0, 5.0], [5.0, 0.0, 5.0], [5.0, 5.0, 0.0]])
WALLS = ["zero"] * 3
KPOINT = [0.25, 0.1, -0.3]


@dataclass
class Job:
    op: str
    arrays: dict[str, NDArray[Any]]
    params: dict[str, Any]
    work: float  # its points, times `extra`: what each needs in arithmetic or bytes, over what the usual job's do


@dataclass
class Family:
    make: Callable[..., Job]  # takes the problem's size, in units of one that suits a CPU, and the changes
    variations: dict[str, Changes]
    usual: Changes = field(default_factory=dict)
    tiny: Changes = field(default_factory=dict)  # beside those in TINY


def noise(shape: Shape, dtype: DTypeLike) -> NDArray[Any]:
    """Repeats after a prime number of elements, which is quick to make."""
    rng = np.random.default_rng(1)
    period = rng.random(1_000_003) + 1j * rng.random(1_000_003)
    return np.resize((period if np.dtype(dtype).kind == "c" else period.real).astype(dtype), shape)


def real_type(dtype: DTypeLike) -> np.dtype[Any]:
    return np.empty(0, dtype).real.dtype


def doubles(dtype: DTypeLike) -> float:
    """Single precision is held to the time of double precision, not to half of it."""
    return max(1, np.dtype(dtype).itemsize / 8)


def batch_of(points: float, n: Shape) -> Shape:
    return (max(1, round(points / math.prod(n))), *n)


def grid_job(
    size: float,
    op: str,
    n: Shape = (96, 96, 96),
    dtype: DTypeLike = "f8",
    potential: bool = False,
    extra: float = 1,
    **params: object,
) -> Job:
    x = noise(batch_of(size * 7e6 / doubles(dtype), n), dtype)
    arrays = {"x": x}
    if op == "relax":
        arrays["source"] = x
    if potential:
        arrays["potential"] = noise(n, real_type(dtype))
    return Job(op, arrays, {"cell": np.diag(n) * 0.2} | params, x.size * doubles(dtype) * extra)


def band_job(size: float, op: str, bands: int = 144, n: Shape = (48, 48, 48), dtype: DTypeLike = "f8") -> Job:
    x = noise((bands, max(1, round(n[0] * size)), *n[1:]), dtype)
    arrays = {"x": x}
    if op == "rotate":
        arrays["matrix"] = noise((bands, bands), dtype)
    # Below 64 bands the product is bound by memory.
    products = max(bands, 64) * (4 if x.dtype.kind == "c" else 1)
    return Job(op, arrays, {"cell": CUBIC}, x.size * products)


def box_job(
    size: float,
    op: str,
    bands: int = 48,
    side: int = 15,
    functions: int = 13,
    atoms: int = 64,
    dtype: DTypeLike = "f8",
    **params: object,
) -> Job:
    n, count, batch = (48, 48, 48), round(atoms * (15 / side) ** 3), max(1, round(bands * size))
    corners = np.random.default_rng(2).integers(-side // 2, 48 - side // 2, (count, 3))
    boxes = np.column_stack([corners, np.full((count, 3), side), np.full(count, functions)]).astype("i4")
    values = noise((count * functions * side**3,), real_type(dtype))
    x = noise((batch, *n) if op == "project" else (batch, count * functions), dtype)
    params |= {"cell": CUBIC} | ({} if op == "project" else {"shape": n})
    # With few bands, reading the functions is most of the work.
    work = max(batch, 8) * count * side**3 * max(functions, 13) * doubles(dtype)
    return Job(op, {"x": x, "boxes": boxes, "values": values}, params, work)


def indexed_job(
    size: float,
    op: str,
    grid: Shape = (2**21,),
    features: Shape = (),
    dtype: DTypeLike = "f8",
    index_type: DTypeLike = "i4",
    hot: float = 0,
    run: int = 1,
    extra: float = 1,
    **params: object,
) -> Job:
    rng, count = np.random.default_rng(3), round(size * 1e7 / math.prod(features))
    index = rng.integers(grid[0] if len(grid) == 1 else grid, size=(count, len(grid)), dtype="i4").astype(index_type)
    index = np.repeat(index[: count // run + 1], run, axis=0)[:count]
    if hot:
        index[rng.random(count) < hot] = 1
    work = count * math.prod(features) * doubles(dtype) * extra
    if op == "gather":
        return Job(op, {"x": noise(grid + features, dtype), "index": index}, params, work)
    values = noise((count, *features), dtype)
    return Job(op, {"index": index, "values": values}, params | {"shape": grid + features}, work)


def cloud(count: int, axes: int, dtype: DTypeLike, span: float) -> NDArray[Any]:
    return (np.random.default_rng(4).random((count, axes)) * span).astype(real_type(dtype))


def spline_job(
    size: float,
    op: str,
    grid: Shape = (128, 128, 128),
    features: Shape = (),
    dtype: DTypeLike = "f8",
    span: float = 1,
    order: int = 4,
    extra: float = 1,
    **others: object,
) -> Job:
    count = round(size * 2e6)
    arrays, params = {"points": cloud(count, len(grid), dtype, span)}, {"order": order, "box": [1] * len(grid)}
    params |= others
    work = count * math.prod(features) * doubles(dtype) * max(1, order ** len(grid) / 64) * extra
    if op == "sample":
        return Job(op, arrays | {"x": noise(grid + features, dtype)}, params, work)
    return Job(op, arrays | {"values": noise((count, *features), dtype)}, params | {"shape": grid + features}, work)


def nufft_job(
    size: float,
    kind: int,
    modes: Shape = (64, 64, 64),
    batch: Shape = (),
    dtype: DTypeLike = "c16",
    span: float = 1,
    eps: float = 1e-6,
    extra: float = 1,
) -> Job:
    count = round(size * 1e6)
    values = noise((*batch, count) if kind == 1 else batch + modes, dtype)
    arrays = {"points": cloud(count, len(modes), dtype, 2 * math.pi * span), "values": values}
    params = {"type": kind, "eps": eps} | ({"n_modes": modes} if kind == 1 else {})
    return Job("nufft", arrays, params, count * math.prod(batch) * extra)


def pppm_job(
    size: float, mesh: Shape = (64, 64, 64), span: float = 1, tilt: float = 0, extra: float = 1, **params: object
) -> Job:
    mesh = (max(8, round(mesh[0] * size)), *mesh[1:])
    count, cell = math.prod(mesh) // 2, np.diag(mesh) + tilt * np.tri(3, k=-1)
    arrays = {"positions": cloud(count, 3, "f8", span) @ cell, "charges": np.resize([1.0, -1.0], count)}
    return Job("pppm", arrays, params | {"cell": cell, "mesh": mesh, "g_ewald": 0.3}, count * extra)


def wave_job(
    size: float,
    n: Shape = (512, 256),
    shots: int = 2,
    dtype: DTypeLike = "f4",
    receivers: int = 8,
    pml: int = 20,
    extra: float = 1,
    op: str = "maxwell",
    **params: object,
) -> Job:
    shots, cells = max(1, round(shots * size)), math.prod(side + 2 * pml for side in n)
    steps = max(20, round(size * 6e7 / cells / shots))
    places = np.random.default_rng(5).integers(0, n, (shots, 1 + receivers, len(n)))
    arrays = {"epsilon": 2 + noise(n, dtype), "source_location": places[:, :1], "receiver_location": places[:, 1:]}
    params |= {"spacing": 0.02, "dt": 2e-11, "pml": pml, "ricker_frequency": 5e8, "steps": steps}
    if op == "maxwell_gradient":
        arrays["traces_gradient"] = noise((steps, shots, receivers), dtype)
    return Job(op, arrays, params, cells * shots * steps * extra)


def plain_job(
    size: float, op: str, n: Shape = (96, 96, 96), dtype: DTypeLike = "f8", other: Shape = (), **params: object
) -> Job:
    x = noise(batch_of(size * 1.4e7 / doubles(dtype), n), dtype)
    arrays = {"x": x}
    if op == "multiply":
        arrays["x2"] = noise(other or x.shape, dtype)
    if op == "density":
        arrays["weights"] = noise(x.shape[:1], real_type(dtype))
    return Job(op, arrays, params, x.size * doubles(dtype))


TYPES: dict[str, Changes] = {"float32": {"dtype": "f4"}, "complex64": {"dtype": "c8"}, "complex128": {"dtype": "c16"}}
TENFOLD: dict[str, Changes] = {"tenfold": {"size": 10}}
EVEN_SHAPES: dict[str, Changes] = {
    "large-factors": {"n": (92, 116, 76)},
    "small": {"n": (16, 16, 16)},
    "thin-first": {"n": (8, 320, 320)},
    "thin-middle": {"n": (320, 8, 320)},
    "thin-last": {"n": (320, 320, 8)},
    "rod": {"n": (16, 16, 4096)},
}
BOUNDARIES: dict[str, Changes] = {
    "walls": {"n": (95, 95, 95), "boundary": WALLS},
    "bloch": {"dtype": "c16", "kpoint": KPOINT},
}
STENCILS: dict[str, Changes] = {
    "primes": {"n": (97, 101, 89)},
    "planes": {"n": (1, 1000, 1000)},
    "planes-last": {"n": (1000, 1000, 1)},
    "four-thick": {"n": (500, 500, 4)},
    "potential": {"potential": True},
    "radius-1": {"radius": 1},
    "radius-8": {"radius": 8, "extra": 49 / 19},
    "fcc": {"cell": FCC, "extra": 37 / 19},
    "mehrstellen": {"kind": "mehrstellen_a"},
}
TRANSFERS = TYPES | EVEN_SHAPES | BOUNDARIES | TENFOLD | {"order-8": {"order": 8, "extra": 2}}
SOLVES: dict[str, Changes] = {
    "float32": {"dtype": "f4"},
    "primes": {"n": (97, 101, 89)},
    "mirror": {"n": (95, 95, 95), "boundary": WALLS, "extra": 2},
    "mirror-even": {"boundary": WALLS, "extra": 2},
    "slab": {"n": (96, 96, 95), "boundary": ["periodic", "periodic", "zero"], "extra": 2},
    "fcc": {"cell": FCC},
}
BANDS: dict[str, Changes] = TYPES | {
    "primes": {"bands": 139, "n": (47, 53, 43)},
    "4-bands": {"bands": 4, "n": (144, 96, 96)},
    "16-bands": {"bands": 16, "n": (96, 96, 96)},
    "16-bands-float32": {"bands": 16, "n": (96, 96, 96), "dtype": "f4"},
    "600-bands": {"bands": 600, "n": (24, 24, 24)},
}
BOXES: dict[str, Changes] = TYPES | {
    "bloch": {"dtype": "c16", "kpoint": KPOINT},
    "one-band": {"bands": 1},
    "one-function": {"functions": 1},
    "18-functions": {"functions": 18},
    "small-boxes": {"side": 7},
    "large-boxes": {"side": 37},
}
INDICES: dict[str, Changes] = {
    "prime": {"grid": (2_000_003,)},
    "three-axes": {"grid": (128, 128, 128), "extra": 20 / 12},
    "int64": {"index_type": "i8", "extra": 16 / 12},
    "3-features": {"grid": (700_000,), "features": (3,)},
    "64-features": {"grid": (32_768,), "features": (64,)},
    "hot-cell": {"hot": 0.5},
    "wrap": {"out_of_range": "wrap"},
    "drop": {"out_of_range": "drop"},
}
REDUCTIONS: dict[str, Changes] = {reduce: {"reduce": reduce} for reduce in ("max", "mul")} | {
    "mean": {"reduce": "mean", "extra": 2}
}
SPLINES: dict[str, Changes] = TYPES | {
    "primes": {"grid": (127, 131, 113)},
    "thin-first": {"grid": (4, 720, 720)},
    "thin-last": {"grid": (720, 720, 4)},
    "plane": {"grid": (1448, 1448)},
    "line": {"grid": (2**21,)},
    "cluster": {"span": 1 / 32},
    "3-features": {"features": (3,)},
    "order-1": {"order": 1},
    "order-2": {"order": 2},
    "order-7": {"order": 7},
}
TWO_SUMS: dict[str, Changes] = {"complex64": {"dtype": "c8", "extra": 2}}
TRANSFORMS: dict[str, Changes] = {
    "complex64": {"dtype": "c8", "eps": 1e-5},
    "primes": {"modes": (61, 67, 59)},
    "thin-first": {"modes": (8, 180, 180)},
    "thin-last": {"modes": (180, 180, 8)},
    "plane": {"modes": (512, 512)},
    "line": {"modes": (2**18,)},
    "cluster": {"span": 1 / 32},
    "batch": {"batch": (4,)},
    "eps-1e-2": {"eps": 1e-2},
    "eps-1e-12": {"eps": 1e-12, "extra": (13 / 7) ** 3},
}
MESHES: dict[str, Changes] = {
    "mixed": {"precision": "mixed"},
    "odd": {"mesh": (75, 45, 81)},
    "primes": {"mesh": (61, 67, 59)},
    "thin-last": {"mesh": (180, 180, 8)},
    "triclinic": {"tilt": 9},
    "droplet": {"span": 1 / 8},
    "order-7": {"order": 7, "extra": (7 / 5) ** 3},
}
SURVEYS: dict[str, Changes] = {
    "float64": {"dtype": "f8", "extra": 2},
    "primes": {"n": (509, 251)},
    "shallow": {"n": (32, 4096)},
    "narrow": {"n": (4096, 32)},
    "small": {"n": (60, 100), "shots": 32},
    "no-layer": {"pml": 0},
    "order-8": {"order": 8, "extra": 3},
    "500-receivers": {"receivers": 500},
}
VOLUMES: dict[str, Changes] = {
    "float64": {"dtype": "f8", "extra": 2},
    "primes": {"n": (97, 101, 89)},
    "thin-last": {"n": (200, 200, 8)},
    "small": {"n": (30, 30, 30), "shots": 4},
    "order-4": {"order": 4, "extra": 2},
}
ROWS: dict[str, Changes] = TYPES | {"rows-of-3": {"n": (1, 1, 3)}, "rows-of-40": {"n": (1, 1, 40)}}
FACTORS: dict[str, Changes] = TYPES | {
    "by-grid": {"other": (96, 96, 96)},
    "by-plane": {"other": (96, 1, 1)},
    "by-short-row": {"n": (500, 500, 3), "other": (3,)},
    "by-column": {"n": (500, 500, 3), "other": (500, 500, 1)},
}

FAMILIES = {
    "laplace": Family(grid_job, TYPES | EVEN_SHAPES | BOUNDARIES | STENCILS | TENFOLD, {"op": "laplace"}),
    "restrict": Family(grid_job, TRANSFERS, {"op": "restrict"}),
    "interpolate": Family(grid_job, TRANSFERS, {"op": "interpolate", "size": 1 / 8}),
    "precondition": Family(grid_job, TYPES | EVEN_SHAPES | BOUNDARIES, {"op": "precondition"}),
    "relax": Family(grid_job, EVEN_SHAPES | {"walls": BOUNDARIES["walls"]}, {"op": "relax"}),
    "poisson": Family(grid_job, EVEN_SHAPES | SOLVES, {"op": "poisson"}),
    "overlap": Family(band_job, BANDS, {"op": "overlap"}),
    "rotate": Family(band_job, BANDS, {"op": "rotate"}),
    "project": Family(box_job, BOXES, {"op": "project"}),
    "expand": Family(box_job, BOXES, {"op": "expand"}),
    "scatter": Family(indexed_job, TYPES | INDICES | REDUCTIONS | TENFOLD, {"op": "scatter"}),
    "scatter-16m": Family(
        indexed_job,
        TYPES
        | REDUCTIONS
        | {name: INDICES[name] for name in ("int64", "hot-cell", "drop")}
        | {"3-features": {"grid": (5_600_000,), "features": (3,)}, "runs": {"run": 8}, "larger": {"grid": (2**26,)}},
        {"op": "scatter", "grid": (2**24,), "size": 2},
    ),
    "scatter-1024": Family(
        indexed_job,
        TYPES
        | REDUCTIONS
        | {name: INDICES[name] for name in ("int64", "hot-cell", "wrap", "drop")}
        | {
            "three-axes": {"grid": (16, 8, 8), "extra": 20 / 12},
            "3-features": {"features": (3,)},
        },
        {"op": "scatter", "grid": (1024,)},
    ),
    "scatter-exact": Family(indexed_job, TYPES | INDICES, {"op": "scatter", "deterministic": True}),
    "gather": Family(indexed_job, TYPES | INDICES, {"op": "gather"}),
    "spread": Family(spline_job, SPLINES, {"op": "spread"}),
    "spread-exact": Family(spline_job, SPLINES | TWO_SUMS, {"op": "spread", "deterministic": True, "size": 1 / 8}),
    "sample": Family(spline_job, SPLINES, {"op": "sample"}),
    "nufft-t1": Family(nufft_job, TRANSFORMS | TENFOLD, {"kind": 1}),
    "nufft-t2": Family(nufft_job, TRANSFORMS | TENFOLD, {"kind": 2}),
    "pppm": Family(pppm_job, MESHES | TENFOLD),
    "maxwell": Family(wave_job, SURVEYS | TENFOLD),
    "gradient": Family(wave_job, SURVEYS | TENFOLD, {"op": "maxwell_gradient"}),
    "maxwell-3d": Family(wave_job, VOLUMES, {"n": (96, 96, 96), "shots": 1}, {"n": (8, 8, 8), "pml": 4}),
    "fftn": Family(plain_job, EVEN_SHAPES | {"primes": SOLVES["primes"]}, {"op": "fftn", "dtype": "c16"}),
    "density": Family(plain_job, TYPES | {"small": {"n": (8, 8, 8)}}, {"op": "density"}),
    "sum": Family(plain_job, ROWS, {"op": "sum", "last_axes": 3}),
    "norm": Family(plain_job, ROWS, {"op": "norm", "last_axes": 3}),
    "multiply": Family(plain_job, FACTORS, {"op": "multiply"}),
}

# For each maker of jobs, one with a few thousand points. Such a job is all launches and waits, so it has no cost.
SMALL_GRID = (16, 16, 16)
TINY: dict[Callable[..., Job], Changes] = {
    grid_job: {"size": 0, "n": SMALL_GRID},
    band_job: {"size": 1, "bands": 4, "n": SMALL_GRID},
    box_job: {"size": 0, "atoms": 1},
    indexed_job: {"size": 4e-4, "grid": (1024,)},
    spline_job: {"size": 2e-3, "grid": SMALL_GRID},
    nufft_job: {"size": 4e-3, "modes": SMALL_GRID},
    pppm_job: {"size": 1, "mesh": SMALL_GRID},
    wave_job: {"size": 0, "n": (16, 16)},
    plain_job: {"size": 0, "n": SMALL_GRID},
}
