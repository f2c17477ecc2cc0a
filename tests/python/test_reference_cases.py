"""Every stored case, with its parameters as they stand in the job file."""

import numpy as np
import pytest
from harness import CASES
from test_cases import NAMES, assert_matches, read

import gridd


@pytest.mark.parametrize("resident", [False, True], ids=["numpy", "resident"])
@pytest.mark.parametrize("name", NAMES)
def test_case(g, name, resident):
    job = read(name, "job.json")
    inputs = {key: np.load(CASES / name / file) for key, file in job["inputs"].items()}
    if resident:
        inputs = {key: g.array(array) for key, array in inputs.items()}

    def run():
        return getattr(g, job["op"])(**inputs, **job.get("params", {}), outputs=list(job["outputs"]))

    for _ in range(2):  # the second job of a kind takes another way
        if word := read(name, "expect.json").get("refused"):
            with pytest.raises(gridd.Error, match=word):
                run()
        else:
            outputs = run()._asdict()
            assert {type(output) for output in outputs.values()} == {gridd.Array if resident else np.ndarray}
            assert_matches(name, {key: np.asarray(output) for key, output in outputs.items()})
