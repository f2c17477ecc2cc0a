"""The values and derivatives of gridd.torch, and the derivatives that it refuses."""

# ruff: noqa: F811

import functools

import numpy as np
import pytest
import torch
from torch.autograd import grad, gradcheck, gradgradcheck
from torch_support import SURVEY, assert_close, fetch, on, torch_has_cuda, way  # noqa: F401

import gridd

DOUBLES = ["float64", "complex128"]
SUM_ORDER = 1e-12  # the last bits of a sum of scattered terms can differ between runs


def check_twice(function, *inputs):
    """On a GPU along random directions: whole Jacobians take thousands of calls, each changing contexts twice."""
    torch.manual_seed(0)
    assert gradcheck(function, inputs, nondet_tol=SUM_ORDER, fast_mode=inputs[0].is_cuda)
    assert gradgradcheck(function, inputs, nondet_tol=SUM_ORDER, fast_mode=inputs[0].is_cuda)


# ---- scatter and gather ----

# The shape of a row of the index, the grid, and the features
ADDRESSING = {"rows": ((), (4,), (2,)), "flat": ((), (2, 3), ()), "coordinates": ((2,), (3, 3), (2,))}


@pytest.mark.parametrize("dtype", DOUBLES)
@pytest.mark.parametrize("out_of_range", ["error", "drop", "wrap"])
@pytest.mark.parametrize("addressing", ADDRESSING)
def test_scatter_and_gather(on, addressing, out_of_range, dtype):
    row, grid, features = ADDRESSING[addressing]
    index = on.integers(0, 3, 5, *row)
    if out_of_range != "error":
        index[1], index[3] = -1, 7
    values, base = on.random(5, *features, dtype=dtype), on.random(*grid, *features, dtype=dtype)
    rule, axes = {"out_of_range": out_of_range}, {"grid_axes": len(grid), "fill": 3}

    expected = on.g.scatter(fetch(index), fetch(values), fetch(base), **rule)
    assert_close(on.scatter(index, values, base, **rule), on.tensor(expected))
    expected = on.g.gather(fetch(base), fetch(index), **rule, **axes)
    assert torch.equal(on.gather(base, index, **rule, **axes), on.tensor(expected))

    check_twice(lambda values, base: on.scatter(index, values, base, **rule), values, base)
    check_twice(lambda values: on.scatter(index, values, shape=base.shape, fill=2, **rule), values)
    check_twice(lambda x: on.gather(x, index, **rule, **axes), base)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_scatter_and_gather_in_single_precision_match_those_of_pytorch(on, dtype):
    index, values, base = on.integers(0, 50, 1000), on.random(1000, 3, dtype=dtype), on.random(50, 3, dtype=dtype)
    ours, theirs = on.gather(on.scatter(index.int(), values, base), index), base.index_add(0, index, values)[index]
    assert_close(ours, theirs, 1e-6)
    for found, expected in zip(*(grad(y, (values, base), values) for y in (ours, theirs)), strict=True):
        assert_close(found, expected, 1e-6)


def test_a_mean_can_be_made_of_the_sum_and_the_count(on):
    values = on.tensor([1.0, 2.0, 4.0], requires_grad=True)
    bins = on.scatter([1, 0, 1], values, shape=2, outputs=["count", "y"])
    assert torch.equal(bins.y / bins.count, on.scatter([1, 0, 1], values.detach(), shape=2, reduce="mean"))
    assert grad((bins.y / bins.count).sum(), values)[0].tolist() == [0.5, 1, 0.5]
    assert not on.scatter([1, 0, 1], values, shape=2, outputs=["count"]).count.requires_grad


def test_deterministic_algorithms_make_sums_exact_in_both_passes(on):
    terms, zeros = on.tensor([1e30, 1.0, -1e30]), on.tensor([0, 0, 0])
    x = on.random(1)
    torch.use_deterministic_algorithms(True)
    try:
        sums = [
            on.scatter(zeros, terms, shape=1),
            on.spread(zeros.double(), terms, shape=1),
            *grad(on.gather(x, zeros), x, terms),
            *grad(on.sample(x, zeros.double()), x, terms),
        ]
    finally:
        torch.use_deterministic_algorithms(False)
    assert [total.item() for total in sums] == [1, 1, 1, 1]


# ---- spread and sample ----

GRIDS = {
    "line": ((), (5,), (), {"box": 2.5, "origin": 0.3}),
    "plane": ((2,), (3, 2), (2,), {}),
    "box": ((3,), (2, 3, 2), (), {"box": [1.0, 2.0, 3.0], "origin": [0.1, -0.2, 5.0]}),
}


@pytest.mark.parametrize("dtype", DOUBLES)
@pytest.mark.parametrize(("grid", "order"), [("line", 1), ("line", 7), ("plane", 2), ("box", 3)])
def test_spread_and_sample(on, grid, order, dtype):
    row, grid, features, params = GRIDS[grid]
    params = params | {"order": order}
    points = on.uniform(-7, 7, 2, *row)
    values, base = on.random(2, *features, dtype=dtype), on.random(*grid, *features, dtype=dtype)

    expected = on.g.spread(fetch(points), fetch(values), fetch(base), **params)
    assert_close(on.spread(points, values, base, **params), on.tensor(expected))
    assert_close(on.sample(base, points, **params), on.tensor(on.g.sample(fetch(base), fetch(points), **params)))

    check_twice(lambda *inputs: on.spread(*inputs, **params), points, values, base)
    check_twice(lambda *inputs: on.sample(*inputs, **params), base, points)


def b_spline(t, order):
    if order == 1:
        return ((t >= -0.5) & (t < 0.5)).double()
    rising, falling = b_spline(t + 0.5, order - 1), b_spline(t - 0.5, order - 1)
    return ((order / 2 + t) * rising + (order / 2 - t) * falling) / (order - 1)


def sample_by_definition(points, x, order):
    weights = []
    for t, n in zip(points.double().T, x.shape, strict=True):
        nodes = torch.arange(-n, 2 * n, device=x.device)
        weights.append(b_spline(t[:, None] % n - nodes, order).reshape(-1, 3, n).sum(1))
    return torch.einsum("ja,jb,jc,abc->j", *weights, x.double()).to(x.dtype)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.float32, 1e-7)])
@pytest.mark.parametrize("order", range(2, 8))
def test_the_derivative_by_the_points_is_exact(on, order, dtype, tolerance):
    points = on.uniform(0, 8, 100, 3).detach()
    points[:20] = (2 * points[:20]).round() / 2  # on knots, where order 2 has the slope of the upper side
    points[20:40] -= 2**20
    points = points.to(dtype).requires_grad_()
    x, values = on.random(5, 6, 7).to(dtype), on.random(100).to(dtype)
    (expected,) = grad(sample_by_definition(points, x, order), points, values)
    assert_close(grad(on.sample(x, points, order=order), points, values)[0], expected, tolerance)
    assert_close(grad(on.spread(points, values, shape=x.shape, order=order), points, x)[0], expected, tolerance)


# ---- maxwell ----


def model(on, shape=(4, 5), sources=2, steps=10):
    """Amplitudes are such that fields, and so the errors that gradcheck sees, are of order 1."""
    return {
        "epsilon": on.uniform(2, 5, *shape),
        "sigma": on.uniform(0.01, 0.1, *shape),
        "source_amplitude": on.uniform(-1e-3, 1e-3, 2, sources, steps),
    }


@pytest.mark.parametrize("order", [2, 4])
def test_maxwell_in_two_dimensions(on, order):
    inputs, fixed = model(on), SURVEY | {"order": order, "mu": on.rng.uniform(1, 2, (4, 5))}
    expected = on.g.maxwell(**{name: fetch(tensor) for name, tensor in inputs.items()}, **fixed)
    assert torch.equal(on.maxwell(**inputs, **fixed), on.tensor(expected))

    def traces(*tensors):
        return on.maxwell(**dict(zip(inputs, tensors, strict=True)), **fixed)

    assert gradcheck(traces, tuple(inputs.values()), nondet_tol=1e-9)


def test_maxwell_in_three_dimensions(on):
    survey = {
        "source_location": [[[0, 1, 1]], [[1, 0, 2]]],
        "receiver_location": [[[1, 1, 0]]] * 2,
        "spacing": [0.02, 0.03, 0.025],
        "dt": 4e-11,
        "pml": [1, 0, 2],
        "source_component": "ez",
        "receiver_component": "ex",
    }
    inputs = model(on, (2, 3, 3), sources=1, steps=6)

    def traces(*tensors):
        return on.maxwell(**dict(zip(inputs, tensors, strict=True)), **survey)

    assert gradcheck(traces, tuple(inputs.values()), nondet_tol=1e-9)


@pytest.mark.parametrize("name", ["epsilon", "sigma", "source_amplitude"])
def test_one_gradient_of_maxwell_alone_and_in_single_precision(on, name):
    inputs = model(on)
    (expected,) = grad(on.maxwell(**inputs, **SURVEY).square().sum(), inputs[name])
    singles = {other: tensor.detach().float().requires_grad_(other == name) for other, tensor in inputs.items()}
    on.maxwell(**singles, **SURVEY).square().sum().backward()
    assert_close(singles[name].grad, expected.float(), 1e-3)


def test_snapshots_can_be_looked_at_but_not_differentiated(on):
    epsilon, survey = on.uniform(2, 5, 4, 5), SURVEY | {"ricker_frequency": 3e9, "steps": 20}
    found = on.maxwell(epsilon, **survey, snapshot_every=5, outputs=["snapshots", "traces"])
    assert torch.equal(found.snapshots[:, :, 0, 4], found.traces[4::5, :, 0])
    with pytest.raises(gridd.ArgumentError, match="snapshots of maxwell have no derivative"):
        grad(found.traces.sum() + found.snapshots.sum(), epsilon, retain_graph=True)

    found.traces.square().sum().backward()
    expected = on.g.maxwell_gradient(fetch(epsilon), observed=np.zeros((20, 2, 3)), **survey)
    assert_close(2 * on.tensor(expected), epsilon.grad)


@pytest.mark.parametrize("loss", [torch.sum, torch.norm])
def test_a_second_derivative_of_maxwell_is_refused(on, loss):
    inputs = model(on)
    (first,) = grad(loss(on.maxwell(**inputs, **SURVEY)), inputs["epsilon"], create_graph=True)
    with pytest.raises(gridd.ArgumentError, match="maxwell has no second derivative"):
        (first * inputs["epsilon"]).sum().backward()


@pytest.mark.parametrize("name", ["mu", "dt", "spacing", "pml_alpha", "ricker_frequency"])
def test_what_maxwell_has_no_derivative_by_is_refused(on, name):
    survey = SURVEY | {"mu": np.ones((4, 5)), "pml_alpha": 0.01, "ricker_frequency": 3e9, "steps": 5}
    epsilon, varied = on.uniform(2, 5, 4, 5), survey | {name: on.tensor(survey[name], requires_grad=True)}
    with pytest.raises(gridd.ArgumentError, match=f"{name} requires a gradient, but maxwell has no derivative by it"):
        on.maxwell(epsilon, **varied)
    with torch.no_grad():
        assert torch.equal(on.maxwell(epsilon, **varied), on.maxwell(epsilon, **survey))


def test_what_the_others_have_no_derivative_by_is_refused(on):
    number, points, x = on.uniform(1, 2), on.random(3, 2), on.random(3, 3)
    for name, call in {
        "box": lambda: on.sample(x, points, box=[1.0, number]),
        "origin": lambda: on.spread(points, x, shape=[2, 2, 3], origin=number.expand(2)),
        "fill": lambda: on.gather(x, [5], out_of_range="drop", fill=number),
    }.items():
        with pytest.raises(gridd.ArgumentError, match=f"{name} requires a gradient"):
            call()


@pytest.mark.parametrize("reduce", ["sub", "mul", "min", "max", "mean"])
def test_other_reductions_run_only_without_a_gradient(on, reduce):
    values, base = on.random(3), on.random(2)
    for inputs in [(values, base.detach()), (values.detach(), base)]:
        with pytest.raises(gridd.ArgumentError, match=f"reduce is '{reduce}'"):
            on.scatter([0, 1, 0], *inputs, reduce=reduce)
    with torch.no_grad():
        found = on.scatter([0, 1, 0], values, base, reduce=reduce)
    assert_close(found, on.tensor(on.g.scatter([0, 1, 0], fetch(values), fetch(base), reduce=reduce)))


def test_functional_gradients_work_and_forward_mode_is_refused(way):
    points, x = way.random(3, 2), way.random(4, 4)

    def loss(points, x):
        return way.sample(x, points, order=3).square().sum()

    for found, expected in zip(
        torch.func.grad(loss, (0, 1))(points, x), grad(loss(points, x), (points, x)), strict=True
    ):
        assert_close(found, expected)
    with pytest.raises(NotImplementedError, match="jvp"):
        torch.func.jvp(loss, (points, x), (points, x))
    with pytest.raises(RuntimeError, match="vmap"):
        torch.vmap(loss, (0, None))(points[None], x)


def test_refusals_reach_tangents_and_the_outer_levels_of_functional_gradients(on):
    points, x, pair = on.random(3, 2).detach(), on.random(4, 4).detach(), on.tensor([2.0, 3.0])
    for message, loss in {
        "box requires a gradient": lambda outer, inner: on.sample(inner * x, points, box=outer * 1).sum(),
        "reduce is 'mul'": lambda outer, inner: inner * on.scatter([0, 0], outer * 1, shape=1, reduce="mul").sum(),
    }.items():
        with pytest.raises(gridd.ArgumentError, match=message):
            torch.func.grad(torch.func.grad(loss, 1))(pair, pair[0])
        with pytest.raises(gridd.ArgumentError, match=message):
            torch.func.jvp(functools.partial(loss, inner=1), (pair,), (pair,))
