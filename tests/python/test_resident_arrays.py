"""Resident arrays, their views, and NumPy arrays in shared memory."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from harness import FLOATS, INTEGERS, assert_same, pick, random_array, running_daemon
from support import CELL, assert_close, count_arrays, laplacian

import gridd
from gridd._native import make_dlpack
from gridd._types import CODES


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3, 5), (700_001,)])
def test_an_array_comes_back_as_it_went(g, rng, dtype, shape):
    data = random_array(rng, shape, dtype)
    x = g.array(data)
    for name in ("shape", "dtype", "ndim", "size", "nbytes"):
        assert getattr(x, name) == getattr(data, name)
    assert_same(np.asarray(x), data)
    assert_same(g.array(x).get(), data)
    assert_same(g.zeros(shape, dtype).get(), np.zeros(shape, dtype))


def test_repr_and_numbers(g):
    x = g.array([[1.5, 0.0]])
    assert repr(x) == f"<gridd.Array float64 (1, 2) on {g.device}>"
    assert f"{x[0, 0]:.2f} {x} {g.zeros(1001)}" == f"1.50 [[1.5 0. ]] <gridd.Array float64 (1001,) on {g.device}>"
    assert (float(x[0, 0]), int(x[0, 0]), complex(x[0, 0]), bool(x[0, 1])) == (1.5, 1, 1.5, False)
    assert_same(np.asarray(x, np.float32), np.array([[1.5, 0]], np.float32))
    with pytest.raises(ValueError, match="not one number"):
        bool(x)
    with pytest.raises(TypeError, match=r"numpy\.asarray"):
        pickle.dumps(x)


def test_an_array_is_freed_when_it_and_its_views_are_collected(g):
    x = g.array(np.arange(4.0))
    view, cycle = x[2:], [g.zeros(1)]
    cycle.append(cycle)
    g.gather(np.zeros(3), [0])
    del x, cycle
    gc.collect()
    assert view.get().tolist() == [2, 3]
    del view
    assert count_arrays(g) == 0


@pytest.mark.parametrize(
    ("shape", "error"), [(2**45, MemoryError), ((2**40, 2**40), ValueError), (2**70, ValueError), (-1, ValueError)]
)
def test_an_impossible_array_is_refused_at_once(g, shape, error):
    with pytest.raises(error, match=r"large|negative"):
        g.zeros(shape)
    assert count_arrays(g) == 0


S = np.s_
KEYS = [0, -1, np.int8(2), S[:], S[1:3], S[-2:], S[3:1], S[2:99], S[1:2:5], S[...], (), S[1, 2], S[1, 1:], S[1, 2, 0]]
KEYS += [
    S[1:3, :],
    S[1:3, ...],
    S[2, ..., :],
    S[..., :],
    S[1, 2, 0, ...],
    S[:, None],
    S[None, 1:3],
    S[1:2, 1:],
    S[:0, 1],
]


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_indexing_means_what_it_does_in_numpy(g, rng, key):
    data = rng.standard_normal((4, 3, 2))
    x = g.array(data)
    assert_same(x[key].get(), np.asarray(data[key]))
    for value in (7, rng.standard_normal(np.shape(data[key])), rng.standard_normal(np.shape(data[key])[-1:])):
        x[key] = data[key] = value
        assert_same(x.get(), data)


@pytest.mark.parametrize("key", [4, -5, S[::2], S[::-1], S[:, 0], S[1:, 1:], [0], True, 1.0, (0,) * 4, (..., ...)])
def test_an_index_that_gives_no_view_is_refused(cpu, key):
    with pytest.raises(IndexError):
        cpu.zeros((4, 3, 2))[key]


def test_exactly_the_contiguous_selections_are_views(cpu, rng):
    indices = [0, -1, S[:], S[1:], S[:1], S[1:2], S[::2], S[::-1], S[2:1], None]
    for _ in range(500):
        data = rng.standard_normal(rng.integers(1, 4, 3))
        key = tuple(pick(rng, indices) for _ in range(rng.integers(4)))
        if data[*key, ...].flags.c_contiguous:
            assert_same(cpu.array(data)[key].get(), data[*key, ...])
        else:
            with pytest.raises(IndexError, match="contiguous"):
                cpu.array(data)[key]


def test_reshape_and_iteration_share_memory(g):
    x = g.array(np.arange(6))
    assert [x.reshape(*shape).shape for shape in [(2, 3), ((3, -1),), (-1,)]] == [(2, 3), (3, 2), (6,)]
    first, second = x.reshape(2, 3)
    second[1] = 40
    assert (len(first), x.get().tolist()) == (3, [0, 1, 2, 3, 40, 5])
    for shape in [(4,), (-1, 4), (-1, -1), (-2, -3), (0, -1)]:
        with pytest.raises(ValueError, match="cannot take the shape"):
            x.reshape(shape)


def test_views_are_inputs_and_outputs(g, rng):
    data = rng.standard_normal((4, 3, 4, 5))
    x = g.array(data)
    g.laplace(x[:2], cell=CELL, out=x[2:])
    assert_close(x, np.concatenate([data[:2], laplacian(data[:2])]))


def test_an_array_of_another_connection_has_to_be_copied(cpu, cpu_daemon):
    with running_daemon("cpu") as second:
        for url in (cpu_daemon.url, second.url):
            with gridd.connect(url, device="cpu") as other:
                x = other.array(np.arange(4.0).reshape(2, 1, 1, 2))[1]
                with pytest.raises(gridd.ArgumentError, match=r"another connection.*g\.array\(x\)"):
                    cpu.laplace(x, cell=CELL)
                assert cpu.array(x).get().tolist() == [[[2, 3]]]
            with pytest.raises(gridd.ConnectionLostError, match="closed"):
                cpu.array(x)


def test_a_shared_numpy_array_goes_in_and_out_and_outlives_its_connection(g, rng):
    x, y = g.host_zeros((2, 32, 32, 32))
    assert not x.any()
    assert (g.is_shared(y[3:]), g.is_shared(y.copy())) == (True, False)
    x[...] = rng.standard_normal(x.shape)
    g.laplace(x, cell=CELL, out=y)
    g.close()
    gc.collect()
    assert_close(y, laplacian(x))
    assert not g.is_shared(y)


def test_shared_memory_is_released_when_collected(cpu):
    part = cpu.host_zeros(1 << 20)[5:]
    assert cpu.status()["pinned_bytes"] >= 8 << 20
    del part
    cpu.wait()
    assert cpu.status()["pinned_bytes"] < 8 << 20
    assert cpu.host_zeros((0, 3), "int32").shape == (0, 3)


def test_an_array_on_the_cpu_reaches_other_libraries_only_as_a_copy(cpu):
    x = cpu.array([1.0, 2.0])
    assert not hasattr(x, "__cuda_array_interface__")
    with pytest.raises(BufferError, match=r"numpy\.asarray"):
        np.from_dlpack(x)
    assert np.from_dlpack(x, copy=True).tolist() == [1, 2]


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_a_dlpack_capsule_describes_its_memory_and_keeps_its_owner(rng, dtype):
    """NumPy stands in for the libraries on a GPU."""

    class Producer:
        data = random_array(rng, (2, 3, 4), dtype)

        def __dlpack__(self, **options):
            return make_dlpack(self, self.data.ctypes.data, (1, 0), (CODES[self.data.dtype], self.data.shape))

    producer = Producer()
    alive = weakref.ref(producer)
    unused, consumer = producer.__dlpack__(), np.from_dlpack(producer)
    del producer, unused
    assert_same(consumer, alive().data)
    del consumer
    assert alive() is None
