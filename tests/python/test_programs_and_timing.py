"""Programs, timing, progress and cancelling."""

import numpy as np
import pytest
from harness import wait_until
from support import CELL, add_into, assert_close, count_arrays, keep_busy, laplacian

import gridd


def test_a_program_repeats_its_jobs_on_the_arrays_as_they_are_then(g, rng):
    data = rng.standard_normal((4, 5, 6))
    x, total = g.zeros(data.shape), g.zeros(data.shape)
    with g.program() as step:
        y = g.laplace(x, cell=CELL)
        add_into(g, total, y)
        add_into(g, total, np.ones(data.shape))
    assert not total.get().any()
    x[...] = data
    step.repeat(100)
    step.repeat()
    assert_close(y, laplacian(data))
    assert_close(total, 101 * (laplacian(data) + 1))
    del step, x, y, total
    assert count_arrays(g) == 0


def test_arrays_made_in_a_program_start_afresh_in_each_round(g, cpu):
    start = [1.0, 2.0]
    sources = [start, g.array(start), cpu.array(start)]
    with g.program() as step:
        made = [g.zeros(2), *map(g.array, sources)]
        for array in made:
            array[...] += 1
    step.repeat(3)
    assert [array.get().tolist() for array in made] == [[1, 1], [2, 3], [2, 3], [2, 3]]


MISTAKES = [
    (lambda g, x: g.laplace(x, cell=CELL, radius=9), "radius"),
    (lambda g, x: np.asarray(x), "fetch after repeating"),
    (lambda g, x: g.laplace(x, cell=CELL, out=np.zeros(x.shape)), "must be a resident array"),
    (lambda g, x: g.program().__enter__(), "do not nest"),
]


@pytest.mark.parametrize(("mistake", "words"), MISTAKES)
def test_a_mistake_ends_the_recording(cpu, mistake, words):
    x, step = cpu.array(np.ones((2, 2, 2))), cpu.program()
    with pytest.raises(gridd.ArgumentError, match=words), step:
        mistake(cpu, x)
    with pytest.raises(gridd.ArgumentError, match="recording has failed"):
        step.repeat()
    assert add_into(cpu, cpu.zeros(x.shape), x).get().all()


def test_timing_adds_up_what_its_block_did(g):
    x = np.ones((32, 32, 32))
    with g.timing() as both:
        with g.timing() as upload:
            resident = g.array(x)
        with g.timing() as job:
            g.laplace(resident, cell=CELL)
    g.laplace(resident, cell=CELL)
    with g.timing() as nothing:
        pass
    assert (upload.kernels, job.transfer, nothing) == (0, 0, gridd.Times())
    assert both.transfer == upload.transfer > 0
    assert both.kernels == job.kernels > 0


def test_timeout_progress_and_cancel(g):
    keep_busy(g)
    for timeout in (0.01, 0, -1):
        with pytest.raises(TimeoutError):
            g.wait(timeout)
    wait_until(lambda: g.progress().fraction > 0)
    assert g.progress().jobs_left == 1
    g.cancel()
    with pytest.raises(gridd.CancelledError):
        g.wait()
    assert g.progress().jobs_left == 0
