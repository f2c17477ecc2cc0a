"""The methods for the operations: their signatures, parameters, outputs and errors."""

import inspect
import json
import pickle
import pydoc
from fractions import Fraction

import numpy as np
import pytest
from harness import assert_same
from support import CELL, add_into, assert_close, count_arrays, keep_busy, laplacian

import gridd
from gridd._operations import Operations


def test_every_operation_is_a_method_with_its_description(cpu, cpu_daemon):
    table = json.loads(cpu_daemon.client("ops", "--json").stdout)
    assert len(table) >= 5
    for op in table:
        method = getattr(cpu, op["name"])
        assert method.__func__ is vars(Operations)[op["name"]], "a method of Connection hides the operation"
        parameters = inspect.signature(method).parameters
        assert set(parameters) == {entry["name"] for entry in op["inputs"] + op["params"]} | {"out", "outputs"}
        page = " ".join(pydoc.plain(pydoc.render_doc(method)).split())
        assert op["summary"] in page
        for entry in op["inputs"] + op["params"]:
            default = inspect.Parameter.empty if entry["required"] else entry.get("default")
            assert parameters[entry["name"]].default == default
            assert entry["doc"] in page


def test_results_are_resident_if_any_array_of_the_job_is(g, rng):
    x, v = rng.standard_normal((2, 4, 5, 6))
    expected = laplacian(x) + v * x
    for grids, potential, kind in [(x, v, np.ndarray), (g.array(x), v, gridd.Array), (x, g.array(v), gridd.Array)]:
        y = g.laplace(grids, potential=potential, cell=CELL)
        assert type(y) is kind
        assert_close(y, expected)


def test_outputs_gives_a_named_tuple_in_the_order_asked(g):
    result = g.scatter([2, 0, 2], [1.0, 2.0, 4.0], shape=3, outputs=["count", "y"])
    for found in (result, pickle.loads(pickle.dumps(result))):
        assert found._fields == ("count", "y")
        assert_same(found.count, np.array([1, 0, 2]))
        assert_same(found.y, np.array([2.0, 0.0, 5.0]))
    assert g.scatter([0], [1.0], shape=1, outputs="count")._fields == ("count",)


def test_out_takes_resident_and_numpy_arrays(g, rng):
    x = rng.standard_normal((4, 5, 6))
    strided, swapped = np.zeros((4, 5, 12))[..., ::2], np.zeros(x.shape, ">f8")
    for out in (g.zeros(x.shape), np.zeros(x.shape), g.host_zeros(x.shape), strided, swapped):
        for source in (x, g.array(x)):
            assert g.laplace(source, cell=CELL, out=out) is out
            assert_close(out, laplacian(x))
    bins, count = g.array([10.0, 20.0]), np.zeros(2, np.int64)
    g.scatter([1, 1], [1.0, 2.0], base=bins, outputs=["y", "count"], out=(bins, count))
    assert (bins.get().tolist(), count.tolist()) == ([10, 23], [0, 2])


@pytest.mark.parametrize(
    "params",
    [
        {"cell": CELL.tolist(), "radius": np.int8(3), "alpha": np.float32(1), "kind": np.str_("central")},
        {"cell": np.asfortranarray(CELL.astype(">i2")), "radius": 3.0, "alpha": 1 + 0j, "boundary": ["periodic"] * 3},
        {"cell": tuple(map(tuple, CELL)), "alpha": Fraction(1), "kpoint": np.zeros(3, np.longdouble), "beta": None},
        {"cell": [[3, 0, 0], [0, 4.0, 0], (0, 0, 5)], "kpoint": [0, 0.0, 0], "boundary": ("periodic",) * 3},
        {"cell": list(CELL), "kpoint": [np.float32(0), False, 0], "alpha": np.complex64(1)},
        {"cell": CELL, "alpha": [1, 0], "radius": np.array(3, np.uint64), "boundary": np.array(["periodic"] * 3)},
    ],
)
def test_parameters_in_any_form(cpu, rng, params):
    x = rng.standard_normal((4, 5, 6))
    assert_close(cpu.laplace(x, **params), laplacian(x))


@pytest.mark.parametrize("terms", [1, 64, 65, 1000])
def test_lists_of_any_length(cpu, terms):
    y = cpu.stencil([[[1.0, 2.0]]], offsets=[[0, 0, 1]] * terms, coefficients=[2] * terms)
    assert y.tolist() == [[[4 * terms, 2 * terms]]]


def test_an_integer_fill_keeps_all_its_bits(cpu):
    assert cpu.scatter([], [], shape=1, fill=np.nan).dtype == np.float64
    assert cpu.scatter([0], [1], shape=2, fill=np.int64(2**62 + 1)).tolist() == [1, 2**62 + 1]


MISTAKES = [
    ({"radius": 9}, "radius is 9; it must be from 1 to 8"),
    ({"radius": 2**70}, "radius"),
    ({"radius": True}, "radius"),
    ({"radius": object()}, "radius is <object"),
    ({"kind": "centre"}, "one of: central"),
    ({"kind": "x" * 2000}, "kind"),
    ({"kind": "cen\0tral"}, "kind"),
    ({"boundary": ["zero", 0, "zero"]}, "boundary"),
    ({"boundary": ["zero"] * 1000}, "boundary"),
    ({"kpoint": []}, "kpoint"),
    ({"kpoint": [[]]}, "kpoint"),
    ({"kpoint": b"abc"}, "kpoint"),
    ({"cell": [[1, 0, 0], [0, 1]]}, "cell is .* rows of equal length"),
    ({"cell": np.zeros((3, 3))}, "cell"),
    ({"cell": np.zeros((3, 3, 3))}, "cell"),
    ({"cell": np.zeros((1000, 1000))}, "cell is too large"),
    ({"cell": None}, "cell is missing"),
    ({"alpha": 2j}, "alpha"),
    ({"alpha": np.inf}, "alpha"),
    ({"beta": 2.0}, "beta"),
    ({"potential": np.zeros((2, 2, 2))}, "potential has shape"),
    ({"potential": "v.npy"}, "potential must be an array of numbers"),
    ({"outputs": ["z"]}, "of: y"),
    ({"outputs": ["y", "y"]}, "at most once"),
    ({"out": [0.0]}, "out is a list"),
    ({"out": (None, None)}, "out has 2 entries"),
    ({"out": np.zeros(3)}, r"must have float64 and \(4, 4, 4\)"),
    ({"out": np.broadcast_to(0.0, (4, 4, 4))}, "can be written"),
]


@pytest.mark.parametrize(("mistake", "words"), MISTAKES)
def test_a_mistake_is_raised_once_by_the_call_that_made_it(cpu, mistake, words):
    x = cpu.zeros((4, 4, 4))
    cpu.laplace(x, cell=CELL, alpha=2.0, beta=0.0)  # a good job of nearly the same kind
    for _ in range(2):
        with pytest.raises(gridd.ArgumentError, match=words):
            cpu.laplace(x, **{"cell": CELL, "alpha": 2.0} | mistake)
    assert count_arrays(cpu) == 1


def test_an_array_of_two_coefficients_is_not_taken_for_a_complex_number(cpu):
    x = np.ones((2, 1, 1, 1), complex)
    for alpha in (np.array([1.0, 2.0]), np.float32([1, 2]), cpu.array([1.0, 2.0])):
        with pytest.raises(gridd.ArgumentError, match="alpha is an array; it must be one number"):
            cpu.combine(x, alpha=alpha)
    for alpha in ([1, 2], np.array(1 + 2j)):
        assert (cpu.combine(x, alpha=alpha) == 1 + 2j).all()


def test_an_unsuitable_resident_out_is_refused_at_once(cpu):
    x = cpu.zeros((4, 4, 4, 4))
    cpu.laplace(x[:2], cell=CELL, out=x[2:])
    for out, words in [(x[:2], "overlap"), (x[1:3], "overlap"), (x[3:], "shape")]:
        with pytest.raises(gridd.ArgumentError, match=words):
            cpu.laplace(x[:2], cell=CELL, out=out)


def test_a_job_of_a_known_kind_does_not_wait(g):
    x = g.zeros((4, 4, 4))
    g.laplace(x, cell=CELL, alpha=2.0)
    keep_busy(g)
    y = g.laplace(x, cell=CELL, alpha=3.0)
    assert (y.shape, y.dtype, g.progress().jobs_left) == (x.shape, x.dtype, 2)


def test_a_shape_that_depends_on_contents_is_not_remembered(g):
    x, values, boxes = np.ones((4, 4, 4)), np.ones(8), g.zeros((1, 7), "int32")
    for count, size in [(1, 8), (2, 4), (8, 1)]:
        rows = boxes[...] = np.array([[0, 0, 0, 1, 1, size, count]], np.int32)
        for given in (rows, boxes):
            assert_close(g.project(x, given, values, cell=4 * np.eye(3)), np.full(count, size))


def test_a_late_failure_names_its_job_and_the_connection_goes_on(g):
    values, good, bad = g.array([1.0]), g.array([0]), g.array([7])
    total = g.array(np.ones((1, 1, 1)))
    g.scatter(good, values, shape=2)
    add_into(g, total, g.zeros((1, 1, 1)))
    failed = g.scatter(bad, values, shape=2)
    with pytest.raises(gridd.RangeError, match=r"job 3 \(scatter\).*range") as caught:
        np.asarray(total)
    assert pickle.loads(pickle.dumps(caught.value)).status == "GRIDD_ERANGE"
    with pytest.raises(gridd.StaleArrayError, match="failed"):
        np.asarray(failed)
    assert float(total) == 1


def test_running_by_name(cpu, rng):
    x = rng.standard_normal((4, 5, 6))
    assert_close(cpu.run("laplace", x=x, cell=CELL), laplacian(x))
    with pytest.raises(gridd.ArgumentError, match=r"there are: .*laplace"):
        cpu.run("laplacian", x=x)
    with pytest.raises(gridd.ArgumentError, match=r"takes no 'radus'.*radius"):
        cpu.run("laplace", x=x, cell=CELL, radus=2)
