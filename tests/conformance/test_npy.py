"""Reading and writing .npy files. A gather of every row in order hands an array back as it was read."""

import io
import os
import struct

import numpy as np
import pytest
from harness import FLOATS, INTEGERS, assert_same, random_array


def as_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def with_shape(shape, data=b""):
    return with_header(f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}", data)


def read_back(gridctl, content, rows):
    (gridctl.folder / "x.npy").write_bytes(content)
    gridctl.save(index=np.arange(rows))
    gridctl("gather", "x.npy", "index.npy", "-o", "y.npy")
    return gridctl.load("y")


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("layout", "CF")
def test_types_and_orders(gridctl, rng, dtype, byte_order, layout):
    x = random_array(rng, (3, 4, 5), dtype)
    assert_same(read_back(gridctl, as_bytes(x.astype(x.dtype.newbyteorder(byte_order), order=layout)), 3), x)


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "u1", "u2", "u4", "u8"])
@pytest.mark.parametrize("byte_order", "<>")
def test_other_integers_are_widened(gridctl, rng, dtype, byte_order):
    limits = (0, 1) if dtype == "?" else (np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**63 - 1))
    x = np.append(limits, rng.integers(*limits, 10, endpoint=True)).reshape(3, 4)
    found = read_back(gridctl, as_bytes(x.astype(byte_order + dtype, order="F")), 3)
    assert_same(found, x.astype("i8" if dtype in ("u4", "u8") else "i4"))


def test_every_float16(gridctl):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    assert_same(read_back(gridctl, as_bytes(x), len(x)), x.astype(np.float32))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)], ids=str)
def test_versions(gridctl, rng, version):
    x = random_array(rng, (2, 3), "float32")
    assert_same(read_back(gridctl, as_bytes(x, version), 2), x)


@pytest.mark.parametrize("shape", [(7,), (0, 3), (3, 0), (1, 1), (67, 1, 35, 41), (3000, 2), (2,) * 16], ids=str)
def test_shapes_in_fortran_order(gridctl, rng, shape):
    x = random_array(rng, shape, "float64")
    header = f"{{'descr': '<f8', 'fortran_order': True, 'shape': {shape}}}"
    assert_same(read_back(gridctl, with_header(header, x.tobytes("F")), shape[0]), x)


def test_a_header_from_another_writer(gridctl):
    header = '{ "shape" : (2L,1L,) ,"fortran_order":False,\n"descr":"=i4"}'
    x = np.array([[5], [6]], np.int32)
    assert_same(read_back(gridctl, with_header(header, x.tobytes()), 2), x)


def test_rank_0_reaches_the_daemon(gridctl):
    assert "gather" in gridctl.refusal("gather", {"x": np.array(1.0), "index": np.array([0])}, {})


@pytest.mark.parametrize("shape", [(5,), (5, 0), (5, 2, 3)], ids=str)
def test_an_output_is_aligned_for_mapping(gridctl, shape):
    read_back(gridctl, as_bytes(np.ones(shape)), 5)
    assert ((gridctl.folder / "y.npy").read_bytes().index(b"\n") + 1) % 64 == 0


GOOD = as_bytes(np.ones(4))
BROKEN = {
    "empty": (b"", "empty"),
    "text": (b"1.0 2.0 3.0\n", "not a .npy"),
    "npz": (b"PK\x03\x04" + bytes(40), "npz"),
    "cut in the magic": (GOOD[:4], "truncated"),
    "cut in the length": (GOOD[:9], "truncated"),
    "cut in the header": (GOOD[:50], "truncated"),
    "cut in the data": (GOOD[:-1], "truncated"),
    "two arrays": (GOOD + GOOD, "trailing"),
    "version 4": (GOOD[:6] + b"\x04" + GOOD[7:], "version 4.0"),
    "huge header": (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "limit"),
    "huge shape": (with_shape((2**50,), bytes(8)), "truncated"),
    "size overflows": (with_shape((2**31, 2**31)), "overflows"),
    "extent overflows": (with_shape((2**70,)), "overflows"),
    "negative extent": (with_shape((-1,)), "extent"),
    "no comma": (with_shape("(2 2)", bytes(32)), "extent"),
    "17 axes": (with_shape((1,) * 17, bytes(8)), "16 axes"),
    "no shape": (with_header("{'descr': '<f8', 'fortran_order': False}"), "shape"),
    "two shapes": (with_shape("(1,), 'shape': (1,)", bytes(8)), "repeated"),
    "unclosed": (with_header("{'descr': '<f8"), "header"),
    "past int64": (as_bytes(np.array([[1, 2], [2**63, 4]], np.uint64, order="F")), "[1, 0] is 9223372036854775808"),
    "texts": (as_bytes(np.array(["a"])), "dtype '<U1'"),
    "objects": (as_bytes(np.array([None])), "dtype '|O'"),
    "records": (as_bytes(np.ones(4, [("a", "f8")])), "structured dtype"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_file_is_named_with_its_fault(offline, fault):
    content, cause = BROKEN[fault]
    (offline.folder / "bad.npy").write_bytes(content)
    message = offline.refuses("gather", "bad.npy", "bad.npy", "-o", "y.npy")
    assert "bad.npy" in message
    assert cause in message


def test_a_missing_file_and_a_folder(offline):
    assert "x.npy: No such file" in offline.refuses("gather", "x.npy", "x.npy", "-o", "y.npy")
    assert "directory" in offline.refuses("gather", ".", ".", "-o", "y.npy")


def pipe_of(content):
    reader, writer = os.pipe()
    os.write(writer, content)
    os.close(writer)
    return os.fdopen(reader)


def test_input_from_a_pipe(gridctl):
    gridctl.save(index=np.arange(4))
    command = ["gather", "/dev/stdin", "index.npy", "-o", "y.npy"]
    for content, cause in (GOOD[:-1], "truncated"), (GOOD + b"\n", "trailing"), (with_shape((2**50,)), "truncated"):
        with pipe_of(content) as pipe:
            assert cause in gridctl.refuses(*command, stdin=pipe)
    with pipe_of(GOOD) as pipe:
        gridctl(*command, stdin=pipe)
    assert_same(gridctl.load("y"), np.ones(4))
