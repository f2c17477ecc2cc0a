"""The stored cases. Each expect.json says where its answer came from."""

import json

import numpy as np
import pytest
import reference_grid
import reference_scatter
from harness import CASES

NAMES = sorted(case.name for case in CASES.iterdir())


def read(name, file):
    return json.loads((CASES / name / file).read_text())


def assert_matches(name, outputs):
    for output, rule in read(name, "expect.json")["compare"].items():
        found, expected = outputs[output], np.load(CASES / name / rule["file"])
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        if rule["rel_l2"] == 0:
            np.testing.assert_array_equal(found, expected)
        else:
            assert np.linalg.norm(found.astype(complex) - expected) <= rule["rel_l2"] * np.linalg.norm(expected)


@pytest.mark.parametrize("name", NAMES)
def test_case(device, name):
    command = ["run", CASES / name / "job.json", "--out-dir", "out"]
    word = read(name, "expect.json").get("refused")
    if word:
        assert word in device.refuses(*command).replace(str(CASES / name), "")
    else:
        device(*command)
        files = read(name, "job.json")["outputs"]
        assert_matches(name, {output: np.load(device.folder / "out" / file) for output, file in files.items()})


@pytest.mark.parametrize("name", [name for name in NAMES if "compare" in read(name, "expect.json")])
def test_the_numpy_reference_agrees_with_the_case(name):
    """The other tests trust the reference, so it is held to the outside answers too."""
    job = read(name, "job.json")
    inputs = {key: np.load(CASES / name / file) for key, file in job["inputs"].items()}
    params = job["params"]
    if job["op"] == "scatter":
        outputs = dict(zip(["y", "count"], reference_scatter.scatter(inputs, params), strict=True))
    elif job["op"] == "gather":
        outputs = {"y": reference_scatter.gather(inputs, params)}
    else:
        params |= {key: complex(*params[key]) for key in ("alpha", "beta") if isinstance(params.get(key), list)}
        if "coefficients" in params:
            params["coefficients"] = [complex(*np.atleast_1d(c)) for c in params["coefficients"]]
        y, _ = reference_grid.solve(job["op"], inputs, params)
        outputs = {"y": (y if inputs["x"].dtype.kind == "c" else y.real).astype(inputs["x"].dtype)}
    assert_matches(name, outputs)
