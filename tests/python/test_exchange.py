"""Resident arrays in PyTorch and CuPy, without a copy."""

import gc
import importlib
import signal

import numpy as np
import pytest
from harness import FLOATS, INTEGERS, assert_same, random_array, running_daemon, wait_until
from support import CELL, add_into, assert_close, count_arrays, laplacian, run_script

import gridd

pytestmark = pytest.mark.gpu

WAYS = ["torch.from_dlpack", "torch.as_tensor", "cupy.from_dlpack", "cupy.asarray"]


@pytest.fixture
def g(cuda_daemon):
    with gridd.connect(cuda_daemon.url, device="cuda") as connection:
        yield connection


@pytest.fixture(params=WAYS)
def share(request, cuda_daemon):
    library, name = request.param.split(".")
    options = {"device": "cuda"} if name == "as_tensor" else {}
    return lambda array: getattr(importlib.import_module(library), name)(array, **options)


def fetch(tensor):
    return tensor.cpu().numpy() if hasattr(tensor, "cpu") else tensor.get()


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_every_type_and_view_arrives(g, rng, share, dtype):
    data = random_array(rng, (4, 3, 5), dtype)
    x = g.array(data)
    for key in (np.s_[1:3], np.s_[...], np.s_[2, 1], np.s_[3, 2, 4], np.s_[:0]):
        assert_same(fetch(share(x[key])), np.asarray(data[key]))


def test_each_side_sees_what_the_other_wrote_with_no_call_to_wait(g, rng, share):
    data = rng.standard_normal((2, 16, 16, 16))
    x, y = g.array(data), g.zeros(data.shape)
    x_there, y_there = share(x), share(y[1])
    for _ in range(3):
        x_there *= 2
        data *= 2
        g.laplace(x, cell=CELL, out=y)
        assert_close(fetch(y_there), laplacian(data[1]))
    x_there += 1
    assert_same(x.get(), data + 1)


def test_long_work_on_either_side_is_awaited(g, share):
    shape = (256, 256, 256)
    x, total = g.zeros(shape), g.zeros(shape)
    with g.program() as step:
        add_into(g, total, x)
    x_there, total_there = share(x), share(total)
    for rounds in (1, 2):
        for _ in range(200):
            x_there += 1
        step.repeat(100)
        assert float(total_there.min()) == float(total_there.max()) == 20_000 * sum(range(rounds + 1))


def test_a_tensor_outlives_its_array_and_its_connection(g, cuda_daemon, share):
    tensor = share(g.array(np.arange(6.0))[2:])
    gc.collect()
    g.zeros(6)
    g.close()
    tensor += 1
    assert fetch(tensor).tolist() == [3, 4, 5, 6]
    del tensor
    gc.collect()
    with gridd.connect(cuda_daemon.url, device="cuda") as observer:
        wait_until(lambda: (observer.status()["sessions"], observer.status()["arrays"]) == (1, 0))


def test_the_memory_is_freed_with_the_last_tensor(g, share):
    tensor = share(g.zeros(3))
    assert count_arrays(g) == 1
    del tensor
    gc.collect()
    assert count_arrays(g) == 0


def test_copies_on_request_and_advice_for_foreign_arrays(g, share):
    x = g.array([1.0, 2.0])
    copy = importlib.import_module("torch").from_dlpack(x.__dlpack__(copy=True))
    copy += 1
    assert (copy.tolist(), np.from_dlpack(x, device="cpu").tolist()) == ([2, 3], [1, 2])
    with pytest.raises(gridd.ArgumentError, match="another library's GPU memory"):
        g.array(share(x))


def test_a_process_with_tensors_survives_its_daemon_and_ends_quietly(cuda_daemon, folder):
    script = """
        import os, time, cupy
        g = gridd.connect(device="cuda")
        tensor, other = cupy.from_dlpack(g.array([1.0, 2.0])), cupy.asarray(g.zeros(3))
        os.kill(g.status()["pid"], 9)
        try:
            while g.status():
                time.sleep(0.01)
        except gridd.ConnectionLostError:
            print(tensor.get())
    """
    with running_daemon("auto", exit_status=-signal.SIGKILL) as daemon:
        assert run_script(folder, script, GRIDD_URL=daemon.url) == "[1. 2.]\n"
