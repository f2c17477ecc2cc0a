"""maxwell_gradient against the NumPy reference, and against differences of maxwell."""

import itertools

import numpy as np
import pytest
import reference_wave
from family_jobs import assert_close
from harness import pick
from reference_wave import COMPONENTS, ricker
from wave_jobs import (
    GRADIENTS,
    ORDERS,
    REALS,
    assert_all_close,
    awkward_survey,
    bytes_needed,
    check,
    check_budgets,
    measured,
    random_survey,
    run,
    weighted,
    without,
)

MODELS = pytest.mark.parametrize("model", [(7, 9), (4, 3, 5)], ids=["2d", "3d"])


@pytest.mark.parametrize("rank", [2, 3])
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("dtype", REALS)
def test_random_surveys(device, rng, rank, order, dtype):
    for loss in weighted, weighted, measured:
        check(device, *loss(rng, *awkward_survey(rng, rank, order, dtype)))


@pytest.mark.parametrize("order", ORDERS)
@MODELS
def test_gradients_are_the_slopes_of_maxwell(device, rng, model, order):
    inputs, params = random_survey(rng, model, order=order)
    inputs["sigma"] += 1e-3
    job = weighted(rng, inputs, params)
    gradients = run(device, *job, GRADIENTS)
    for name, step in [("epsilon", 1e-6), ("sigma", 1e-6), ("source_amplitude", 1)]:
        change = step * rng.standard_normal(inputs[name].shape)
        above, below = (run(device, inputs | {name: inputs[name] + c}, params)["traces"] for c in (change, -change))
        terms = gradients[f"{name}_gradient"] * change
        slope = np.vdot(job[0]["traces_gradient"], above - below) / 2
        assert abs(terms.sum() - slope) < 1e-7 * np.linalg.norm(terms), name


@pytest.mark.parametrize("model", [(1, 1), (1, 6), (6, 1), (1, 1, 1), (3, 1, 1), (1, 3, 1)], ids=str)
@pytest.mark.parametrize("pml", [0, 2])
def test_grids_that_are_thinner_than_the_stencil(device, rng, model, pml):
    check(device, *weighted(rng, *random_survey(rng, model, steps=9, order=8, pml=pml)))


@pytest.mark.parametrize(("model", "order"), [((150, 270), 2), ((60, 530), 8), ((19, 22, 70), 4)], ids=str)
def test_a_grid_of_many_tiles_with_sources_all_over(device, rng, model, order):
    survey = random_survey(rng, model, shots=1, sources=300, receivers=300, steps=11, order=order)
    check(device, *weighted(rng, *survey))


def test_many_shots(device, rng):
    check(device, *measured(rng, *random_survey(rng, (4, 5), shots=131, steps=10)))


@pytest.mark.parametrize("steps", [1, 2, 3])
@MODELS
def test_the_first_steps(device, rng, model, steps):
    check(device, *measured(rng, *random_survey(rng, model, steps=steps)))


@pytest.mark.parametrize(("sent", "received"), list(itertools.product(COMPONENTS, repeat=2)))
def test_components_in_every_corner(device, rng, sent, received):
    components = {"source_component": sent, "receiver_component": received}
    inputs, params = random_survey(rng, (3, 4, 5), shots=1, sources=8, order=4, pml=[1, 0] * 3, **components)
    corners = np.array([list(itertools.product([0, 2], [0, 3], [0, 4]))])
    check(device, *weighted(rng, inputs | {"source_location": corners, "receiver_location": corners}, params))


@MODELS
def test_sources_and_receivers_in_one_cell(device, rng, model):
    inputs, params = random_survey(rng, model, sources=40, receivers=70)
    inputs["source_location"][:, 2:] = inputs["receiver_location"][:, 2:] = inputs["source_location"][:, :1]
    check(device, *weighted(rng, inputs, params))


@pytest.mark.parametrize("dtype", REALS)
@MODELS
def test_metal(device, rng, model, dtype):
    inputs, params = random_survey(rng, model, dtype, sources=6, receivers=6, steps=40)
    inputs["sigma"][rng.random(model) < 0.3] = 1e7
    check(device, *weighted(rng, inputs, params))


def test_each_subset_of_the_outputs(device, rng):
    inputs, params = measured(rng, *random_survey(rng, (5, 6), snapshot_every=7))
    expected = reference_wave.solve(inputs, params)
    assert len(expected) == 6
    for count in range(1, 7):
        for outputs in itertools.combinations(expected, count):
            asked = params if "snapshots" in outputs else without(params, "snapshot_every")
            assert_all_close(run(device, inputs, asked, outputs), expected, "float64")


@pytest.mark.parametrize("output", [*GRADIENTS, "traces"])
@MODELS
def test_each_output_alone_from_a_given_derivative(device, rng, model, output):
    inputs, params = random_survey(rng, model)
    check(device, *weighted(rng, without(inputs, "sigma"), params), [output])


@pytest.mark.parametrize("dtype", REALS)
@MODELS
def test_a_perfect_fit_gives_exactly_zero(device, rng, model, dtype):
    inputs, params = random_survey(rng, model, dtype, shots=3, steps=37, order=pick(rng, ORDERS))
    inputs["observed"] = run(device, inputs, params)["traces"]
    assert inputs["observed"].any()
    outputs = [*GRADIENTS, "misfit"]
    for budget in {}, {"memory_budget": bytes_needed(device, inputs, params, outputs)}:
        assert not any(output.any() for output in run(device, inputs, params | budget, outputs).values())


@pytest.mark.parametrize(
    ("amplitude", "weight"), [(1e-36, 1), (1, 1e-36), (1e-36, 1e30), (1e30, 1e-36), (1e-17, 1e-17), (1e14, 1e14)]
)
@MODELS
def test_float32_in_any_units(device, rng, model, amplitude, weight):
    inputs, params = weighted(rng, *random_survey(rng, model, "float32", spacing=0.05))
    inputs["source_amplitude"] *= amplitude
    inputs["traces_gradient"] *= weight
    check(device, inputs, params)


@pytest.mark.parametrize("scale", [1e-30, 1e25])
def test_a_misfit_beyond_the_range_of_float32(device, rng, scale):
    inputs, params = measured(rng, *random_survey(rng, (7, 9), "float32"))
    inputs["source_amplitude"] *= scale
    inputs["observed"] *= scale
    check(device, inputs, params, ["misfit", "source_amplitude_gradient"])


def test_a_silent_source_has_a_gradient(device, rng):
    inputs, params = measured(rng, *random_survey(rng, (7, 9), "float32"))
    inputs["source_amplitude"][:] = 0
    assert check(device, inputs, params)["source_amplitude_gradient"].any()


def test_a_float32_inversion_step_over_thousands_of_steps(device, rng):
    inputs, params = random_survey(rng, (14, 18), "float32", shots=1, order=4, pml=5)
    inputs = without(inputs, "source_amplitude", "sigma", "mu")
    inputs["epsilon"][:7], inputs["epsilon"][7:] = 4, 6
    params |= {"ricker_frequency": 3e8, "steps": 3000}
    observed = run(device, inputs | {"epsilon": inputs["epsilon"] * 1.1}, params)["traces"]
    check(device, inputs | {"observed": observed}, params)


ILL_CONDITIONED = pytest.mark.xfail(
    raises=AssertionError, strict=False, reason="rounding rings on in a rough model, and white noise picks it up"
)


@pytest.mark.parametrize(("order", "pml"), [pytest.param(4, 5, marks=ILL_CONDITIONED), (2, 0)], ids=["open", "closed"])
def test_float32_over_thousands_of_steps(device, rng, order, pml):
    """In the closed box nothing leaves, so every rounding error stays."""
    inputs, params = random_survey(rng, (14, 18), "float32", shots=1, steps=3000, order=order, pml=pml)
    inputs["sigma"] *= 0.01
    inputs["source_amplitude"][:] = ricker(3e8, 3000, params["dt"])
    check(device, *weighted(rng, inputs, params))


@pytest.mark.parametrize("spacing", [[0.01, 0.026], [0.026, 0.01]], ids=str)
def test_float32_keeps_the_speed_of_waves_in_oblong_cells(device, spacing):
    """In a uniform model, every cell rounds that speed the same way."""
    inputs = {
        "epsilon": np.full((30, 30), 3, "float32"),
        "source_location": np.array([[[14, 12]]]),
        "receiver_location": np.array([[[3, 12], [14, 26]]]),
    }
    params = {"spacing": spacing, "dt": 5e-11, "pml": 0, "ricker_frequency": 8e8, "steps": 3000}
    check(device, inputs, params)


@pytest.mark.parametrize("loss", [weighted, measured])
@MODELS
def test_a_ricker_pulse(device, rng, model, loss):
    inputs, params = loss(rng, *random_survey(rng, model, steps=45))
    check(device, without(inputs, "source_amplitude"), params | {"ricker_frequency": 2.5e9, "steps": 45})


@pytest.mark.parametrize(
    ("model", "dtype", "shots", "steps", "loss"),
    [
        ((7, 9), "float64", 5, 97, measured),
        ((7, 9), "float32", 3, 64, weighted),
        ((20, 35), "float64", 1, 301, weighted),
        ((7, 9), "float64", 4, 2, measured),
        ((4, 3, 5), "float64", 3, 41, weighted),
        ((4, 3, 5), "float32", 5, 26, measured),
    ],
)
def test_budgets_from_the_least_up(device, rng, model, dtype, shots, steps, loss):
    survey = random_survey(rng, model, dtype, shots=shots, steps=steps, order=pick(rng, ORDERS))
    inputs, params = loss(rng, *survey)
    check_budgets(device, inputs, params | {"snapshot_every": steps // 3 + 1})


def test_the_least_budget_is_far_below_a_field_for_each_step(device, rng):
    inputs, params = weighted(rng, *random_survey(rng, (100, 100), shots=8, steps=4000))
    assert bytes_needed(device, inputs, params, GRADIENTS) < 4000 * inputs["epsilon"].nbytes / 8


def test_the_gradient_by_epsilon_is_the_main_output(gridctl, rng):
    inputs, params = measured(rng, *random_survey(rng, (5, 6), spacing=0.02, dt=3e-11, pml=2))
    gridctl.save(**inputs)
    files = [f"--{name.replace('_', '-')}={name}.npy" for name in inputs]
    gridctl("maxwell_gradient", *files, "--spacing=0.02", "--dt=3e-11", "--pml=2", "-o", "y.npy")
    assert_close(gridctl.load("y"), reference_wave.solve(inputs, params)["epsilon_gradient"], 1e-9)
