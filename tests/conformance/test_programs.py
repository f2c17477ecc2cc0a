"""Job files that hold a list of steps."""

import json
import os
import pty

import numpy as np
import pytest
from harness import assert_same, wait_until

N = 16


def heat_step(x, y, dt=1e-3):
    return {
        "op": "stencil",
        "params": {"offsets": [[0, 0, 0], [0, 0, 1], [0, 0, -1]], "coefficients": [1 - 2 * dt, dt, dt]},
        "inputs": {"x": x},
        "outputs": {"y": y},
    }


PROGRAM = {
    "inputs": {"u": "u.npy"},
    "steps": [heat_step("u", "next"), heat_step("next", "u")],
    "repeat": 5000,
    "outputs": {"u": "final.npy", "next": "before.npy"},
}


def write_program(gridctl, **changes):
    gridctl.save(u=np.cos(2 * np.pi * np.arange(N) / N).reshape(1, 1, N))
    program = {key: value for key, value in (PROGRAM | changes).items() if value is not None}
    (gridctl.folder / "program.json").write_text(json.dumps(program))
    return "program.json"


@pytest.mark.parametrize(("repeat", "steps"), [(5000, 10000), (1e3, 2000), (None, 2)])
def test_heat_decays_as_the_exact_solution(device, repeat, steps):
    line = device("run", write_program(device, repeat=repeat), "--time").stdout
    growth = 1 + 1e-3 * (2 * np.cos(2 * np.pi / N) - 2)
    np.testing.assert_allclose(device.load("final"), growth**steps * device.load("u"), rtol=0, atol=2e-12)
    np.testing.assert_allclose(device.load("before"), growth ** (steps - 1) * device.load("u"), rtol=0, atol=2e-12)
    assert line.startswith("program on ")


def test_steps_of_different_operations_accumulate(device):
    device.save(index=np.array([1, 1, 0]), values=np.array([1.0, 2.0, 4.0]), sums=np.zeros(2))
    steps = [
        {"op": "scatter", "inputs": {"index": "i", "values": "v", "base": "sums"}, "outputs": {"y": "sums"}},
        {"op": "gather", "inputs": {"x": "sums", "index": "i"}, "outputs": {"y": "seen"}},
    ]
    inputs = {"i": "index.npy", "v": "values.npy", "sums": "sums.npy"}
    device("run", write_program(device, inputs=inputs, steps=steps, repeat=10, outputs={"seen": "seen.npy"}))
    assert_same(device.load("seen"), np.array([30.0, 30.0, 40.0]))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"steps": []}, "a list of 1 to 4096"),
        ({"steps": heat_step("u", "next")}, "a list of 1 to 4096"),
        ({"steps": [heat_step("u", "next")] * 4097}, "a list of 1 to 4096"),
        ({"steps": ["laplace"]}, "step 1: a step is an object"),
        ({"steps": [heat_step("u", "next"), heat_step("nxet", "u")]}, 'step 2: there is no array "nxet"'),
        ({"steps": [heat_step("u.npy", "next")]}, 'one of the program\'s "inputs"'),
        ({"steps": [heat_step(3, "next")]}, "name in quotes"),
        ({"steps": [heat_step("u", 3)]}, "in quotes"),
        ({"steps": [heat_step("u", "next") | {"outputs": {"y": "a", "count": "a"}}]}, "an array of its own"),
        ({"steps": [heat_step("u", "next") | {"repeat": 2}]}, 'goes beside a list of "steps"'),
        ({"steps": [heat_step("u", "next"), heat_step("u", "u")]}, "job 2 (stencil): the output y is the same array"),
        ({"outputs": {"v": "v.npy"}}, 'names the array "v"'),
        ({"op": "laplace"}, 'unknown key "op"'),
        ({"repeat": 0}, "whole number"),
        ({"repeat": 2.5}, "whole number"),
        ({"repeat": "10"}, "without quotes"),
        ({"repeat": 1e30}, "whole number"),
    ],
)
def test_mistakes_are_named(gridctl, changes, words):
    assert words in gridctl.refuses("run", write_program(gridctl, **changes))


def test_a_terminal_shows_progress_and_an_interrupt_ends_the_work(gridctl):
    screen, terminal = pty.openpty()
    with gridctl.start("run", write_program(gridctl, repeat=1e15), stderr=terminal) as process:
        try:
            assert b"computing:" in os.read(screen, 100)
        finally:
            process.terminate()
    os.close(screen)
    os.close(terminal)
    wait_until(lambda: gridctl.status()["arrays"] == 0)
    assert not (gridctl.folder / "final.npy").exists()
