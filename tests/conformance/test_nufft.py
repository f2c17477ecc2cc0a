"""nufft against direct sums."""

import numpy as np
import pytest
import reference_nufft
from harness import assert_same, pick, random_array

TYPES, AXES, COMPLEXES = [1, 2, 3], [1, 2, 3], ["complex64", "complex128"]
MODES = {1: [(64,), (101,)], 2: [(18, 21), (33, 16)], 3: [(16, 5, 9), (4, 17, 6), (7, 3, 20)]}


def job_for(rng, kind, points, modes, dtype="complex128", batch=(), **params):
    """The targets of type 3 are about as far apart as those modes."""
    inputs = {"points": points, "values": random_array(rng, batch + (modes if kind == 2 else points.shape[:1]), dtype)}
    if kind == 3:
        inputs["targets"] = (rng.uniform(-0.3, 0.6, (90, len(modes))) * modes).astype(points.dtype)
    return inputs, {"type": kind} | ({"n_modes": list(modes)} if kind == 1 else {}) | params


def uniform(rng, count, axes):
    return rng.uniform(-np.pi, np.pi, (count, axes))


def assert_accurate(device, inputs, params):
    found, expected = device.job("nufft", inputs, params), reference_nufft.nufft(inputs, params)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    size = float(np.abs(expected).max())
    found, expected = found.astype(complex) / size, expected.astype(complex) / size
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    assert error <= reference_nufft.error_bound(inputs, params), params


@pytest.mark.parametrize("dtype", COMPLEXES)
@pytest.mark.parametrize("axes", AXES)
@pytest.mark.parametrize("kind", TYPES)
def test_the_error_follows_eps(device, rng, kind, axes, dtype):
    """The points are float64, so that their rounding hides nothing."""
    for digits in [2, 3, 4, 5, 6, 7, 14] if dtype == "complex64" else range(2, 15):
        params = {"eps": 10.0**-digits, "isign": pick(rng, [1, -1]), "modeord": pick(rng, [0, 1])}
        batch = pick(rng, [(), (), (), (1,), (3,)])
        job = job_for(rng, kind, uniform(rng, 120, axes), pick(rng, MODES[axes]), dtype, batch, **params)
        assert_accurate(device, *job)


@pytest.mark.parametrize("axes", [2, 3])
def test_the_bound_holds_at_each_point_for_a_corner_mode_on_the_diagonal(device, axes):
    """There the errors of all the axes add up."""
    line, values = np.linspace(0, np.pi / 16, 200), np.zeros((16,) * axes, complex)
    values[(0,) * axes] = 1
    for eps in 10.0 ** -np.arange(1, 13):
        y = device.job("nufft", {"points": np.outer(line, np.ones(axes)), "values": values}, {"type": 2, "eps": eps})
        assert np.abs(y - np.exp(8j * axes * line)).max() <= 10 * eps


@pytest.mark.parametrize("kind", TYPES)
def test_defaults_other_dtypes_and_extreme_eps(device, rng, kind):
    for dtype in COMPLEXES:
        assert_accurate(device, *job_for(rng, kind, uniform(rng, 50, 2).astype("float32"), (9, 12), dtype))
    assert_accurate(device, *job_for(rng, kind, uniform(rng, 50, 1)[:, 0], (30,), batch=(2,)))
    for eps in 0.999, 0.1, 1e-15, 5e-324:
        assert_accurate(device, *job_for(rng, kind, uniform(rng, 50, 1), (30,), eps=eps))


@pytest.mark.parametrize("eps", [1e-3, 1e-6, 1e-9, 1e-11, 1e-13])
def test_the_outermost_frequencies_alone(device, rng, eps):
    """They have the largest error, and here no others dilute it."""
    corner = np.zeros((16, 16, 16), complex)
    corner[0, 0, 0] = 1
    points = uniform(rng, 40, 3)
    inputs = {"points": points, "values": corner}
    found = device.job("nufft", inputs, {"type": 2, "eps": eps})
    assert np.linalg.norm(found - np.exp(8j * points.sum(axis=1))) <= 10 * eps * np.sqrt(len(points))
    inputs, params = job_for(rng, 3, np.pi * np.sign(points), (1, 1, 1), eps=eps)
    assert_accurate(device, inputs | {"targets": 5 * np.sign(uniform(rng, 20, 3))}, params)


@pytest.mark.parametrize("modes", [(1,), (2,), (3,), (1, 1), (2, 40), (1, 1, 1), (2, 2, 2), (30, 1, 2)])
def test_grids_shorter_than_the_window(device, rng, modes):
    for kind, eps in (1, 1e-13), (2, 1e-13), (1, 1e-4), (2, 1e-9):
        assert_accurate(device, *job_for(rng, kind, uniform(rng, 30, len(modes)), modes, eps=eps))


@pytest.mark.parametrize("modes", [(70_000,), (300, 210), (40, 33, 50), (1101, 1000), (83, 80, 85), (1, 700, 700)])
def test_many_modes_and_points(device, rng, modes):
    """Types 1 and 2 are adjoint to rounding whatever eps is, and some of the results are checked directly.

    The last three grids outgrow a GPU's cache, so it leaves out the lines that hold no modes.
    """
    points = np.concatenate([uniform(rng, 8000, len(modes)), 0.01 * uniform(rng, 4000, len(modes)) + np.pi])
    (first, to_modes), (second, to_points) = (
        job_for(rng, kind, points, modes, batch=(2,), eps=1e-4) for kind in (1, 2)
    )
    spectra, samples = device.job("nufft", first, to_modes), device.job("nufft", second, to_points)
    difference = np.vdot(second["values"], spectra) - np.vdot(samples, first["values"])
    assert abs(difference) <= 1e-14 * np.linalg.norm(spectra) * np.linalg.norm(second["values"])
    expected = reference_nufft.nufft(second | {"points": points[::1500]}, to_points)
    assert np.linalg.norm(samples[:, ::1500] - expected) <= 1e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("kind", TYPES)
def test_a_batch_of_several_groups(device, rng, kind):
    assert_accurate(device, *job_for(rng, kind, uniform(rng, 20, 2), (20, 24), batch=(301,), eps=1e-3))


@pytest.mark.parametrize("kind", [1, 2])
@pytest.mark.parametrize("axes", AXES)
def test_points_on_edges_on_nodes_and_far_away(device, rng, kind, axes):
    edges = np.pi * np.array([-3, -2, -1, -0.0, 0, 1, 2, 3])
    near = [edges, np.nextafter(edges, 10), np.nextafter(edges, -10), np.pi * np.arange(-32, 33) / 32, [1e-300]]
    for real, dtype in ("float64", "complex128"), ("float32", "complex64"):
        points = rng.choice(np.concatenate(near), (150, axes)).astype(real)
        for eps in 1e-4, 1e-11:
            assert_accurate(device, *job_for(rng, kind, points, (16, 4, 8)[:axes], dtype, eps=eps))
    assert_accurate(device, *job_for(rng, kind, 1e7 * uniform(rng, 50, axes), (16, 4, 8)[:axes]))


@pytest.mark.parametrize("real", ["float32", "float64"])
def test_the_largest_coordinates_still_count_in_the_mean(device, rng, real):
    largest = np.finfo(real).max
    points = rng.choice([largest, -largest, largest / 7, 2.0**63, -(2.0**31), 1e19], (40, 3)).astype(real)
    inputs, params = job_for(rng, 1, points, (4, 5, 6), modeord=1)
    y = device.job("nufft", inputs, params)
    assert np.isfinite(y).all()
    assert abs(y[0, 0, 0] - inputs["values"].sum()) <= 1e-5 * np.linalg.norm(inputs["values"])


@pytest.mark.parametrize(
    ("count", "others", "modes"),
    [(300_000, 0, [6, 6]), (20_000, 20_000, [700, 700]), (250, 0, [1, 1, 1]), (2000, 0, [8, 1]), (250, 0, [9])],
)
def test_single_precision_with_very_many_points_on_one_node(device, rng, count, others, modes):
    """Equal terms round the same way each time. The other points are worth 0, and only thin out the average."""
    points = np.concatenate([np.full((count, len(modes)), 0.3), uniform(rng, others, len(modes))])
    inputs = {"points": points, "values": np.repeat([0.1 + 0.7j, 0], [count, others]).astype("complex64")}
    params = {"type": 1, "n_modes": modes, "eps": 1e-6}
    one = reference_nufft.nufft({name: array[:1] for name, array in inputs.items()}, params)
    assert np.linalg.norm(device.job("nufft", inputs, params) / count - one) <= 1.6e-5 * np.linalg.norm(one)


@pytest.mark.parametrize("dtype", COMPLEXES)
@pytest.mark.parametrize("kind", TYPES)
def test_values_at_both_ends_of_their_range(device, rng, kind, dtype):
    inputs, params = job_for(rng, kind, uniform(rng, 3, 3), (4, 2, 2), dtype, eps=1e-14)
    ones, limits = np.ones_like(inputs["values"]), np.finfo(dtype)
    for size in 0.99e-6 * float(limits.max) / ones.size, 1e9 * float(limits.tiny):
        assert_accurate(device, inputs | {"values": size * ones}, params)


@pytest.mark.parametrize("kind", TYPES)
def test_a_nan_among_the_values_spoils_only_its_own_transform(device, rng, kind):
    inputs, params = job_for(rng, kind, uniform(rng, 60, 2), (8, 8), batch=(3,))
    inputs["values"][1].flat[5] = np.nan
    y = device.job("nufft", inputs, params)
    assert np.isnan(y[1]).all()
    assert np.isfinite(y[::2]).all()


CLOUDS = {
    "far from the origin": (1e7, 1, -1e4, 20),
    "other units": (0, 1e-150, 3e150, 1e151),
    "one point": (2.5, 0, 0, 1e6),
    "one target": (0, 1e6, 2.5, 0),
    "all at 0": (0, 0, 0, 0),
    "very narrow": (1, 1e-9, 1, 1e-9),
    "the widest points": (0, 1.7e308, 0, 0),
    "subnormal points": (0, 1e-309, 0, 1.7e308),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_type_3_goes_by_the_widths_of_its_clouds(device, rng, name):
    point_middle, point_reach, target_middle, target_reach = CLOUDS[name]
    for axes in 1, 3:
        points = point_middle + point_reach * rng.uniform(-1, 1, (40, axes))
        targets = target_middle + target_reach * rng.uniform(-1, 1, (30, axes))
        inputs = {"points": points, "values": random_array(rng, 40, "complex128"), "targets": targets}
        assert_accurate(device, inputs, {"type": 3, "eps": 1e-9})


@pytest.mark.parametrize("kind", TYPES)
def test_empty_inputs(device, rng, kind):
    jobs = [job_for(rng, kind, uniform(rng, 0, 2), (3, 4), "complex64", (2,))]
    jobs.append(job_for(rng, kind, uniform(rng, 5, 2), (3, 4), batch=(0,)))
    if kind == 2:
        jobs.append(job_for(rng, kind, uniform(rng, 5, 2), (0, 4)))
    if kind == 3:
        inputs, params = job_for(rng, kind, uniform(rng, 5, 2), (3, 4))
        jobs.append((inputs | {"targets": np.zeros((0, 2))}, params))
    for inputs, params in jobs:
        assert_same(device.job("nufft", inputs, params), reference_nufft.nufft(inputs, params))


POINTS, VALUES = np.linspace(-1, 1, 8).reshape(4, 2), np.ones(4, complex)
GOOD = {
    1: {"points": POINTS, "values": VALUES, "type": 1, "n_modes": [3, 3]},
    2: {"points": POINTS, "values": np.ones((3, 3), complex), "type": 2},
    3: {"points": POINTS, "values": VALUES, "targets": POINTS, "type": 3},
}


def spoiled(number):
    return np.where(POINTS > 0.9, number, POINTS)


REFUSALS = [
    *[(1, {"type": kind}, "type") for kind in (None, 0, 4, 1.5)],
    *[(1, {"n_modes": modes}, "n_modes") for modes in (None, [3], [3, 3, 3], [3, 0], [-3, 3], [2.5, 3])],
    *[(kind, {"n_modes": [3, 3]}, "n_modes") for kind in (2, 3)],
    *[(1, {"eps": eps}, "eps") for eps in (0, 1, -1e-6, "nan")],
    *[(2, {"isign": sign}, "isign") for sign in (0, 2)],
    *[(3, {"modeord": order}, "modeord") for order in (-1, 2)],
    *[(kind, {"targets": POINTS}, "targets") for kind in (1, 2)],
    *[(3, {name: None}, name) for name in ("points", "values", "targets")],
    *[(1, {"points": np.zeros(shape)}, "shape") for shape in ((4, 4), (4, 0), (4, 2, 1), ())],
    *[(kind, {"values": np.ones(shape, complex)}, "shape") for kind in (1, 3) for shape in (5, (4, 2), (1, 1, 4))],
    *[(2, {"values": np.ones(shape, complex)}, "shape") for shape in (3, (1, 1, 3, 3))],
    (3, {"targets": np.zeros(4)}, "shape"),
    (1, {"values": VALUES.real}, "dtype"),
    (1, {"points": POINTS.astype("int32")}, "dtype"),
    (3, {"targets": POINTS.astype("float32")}, "dtype"),
    *[(kind, {"points": spoiled(number)}, "finite") for kind in TYPES for number in (np.nan, -np.inf)],
    (3, {"targets": spoiled(np.inf)}, "finite"),
    (1, {"points": spoiled(np.nan), "values": np.ones((0, 4), complex)}, "finite"),
    (3, {"points": spoiled(np.nan), "targets": POINTS[:0]}, "finite"),
    (3, {"points": POINTS[:0], "values": VALUES[:0], "targets": spoiled(np.nan)}, "finite"),
    *[(1, {"n_modes": [side, side]}, "large") for side in (2**22, 2**40)],
    *[(3, {"points": size * POINTS, "targets": size * POINTS}, "large") for size in (3e3, 1e9, 1e308)],
]


@pytest.mark.parametrize(("kind", "changes", "word"), REFUSALS)
def test_refusals(device, kind, changes, word):
    arguments = {name: value for name, value in (GOOD[kind] | changes).items() if value is not None}
    inputs = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}
    assert word in device.refusal("nufft", inputs, {name: arguments[name] for name in arguments.keys() - inputs.keys()})
