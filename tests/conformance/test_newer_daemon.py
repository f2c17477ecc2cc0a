"""An operation that only the daemon knows runs all the same."""

import os
import re
import subprocess

import numpy as np
import pytest
from harness import BIN_DIR, WRONG_USAGE, assert_same

LONE = '{op: "modulus", inputs: {x: "x.npy"}, outputs: {y: "y.npy"}}'
PROGRAM = '{inputs: {u: "x.npy"}, steps: [{op: "modulus", inputs: {x: "u"}, outputs: {y: "v"}}], outputs: {v: "y.npy"}}'


@pytest.fixture
def older(gridctl):
    """Runs a gridctl whose own table lacks modulus."""
    program = gridctl.folder / "older"
    program.write_bytes((BIN_DIR / "gridctl").read_bytes().replace(b'"modulus"', b'"retired"'))
    program.chmod(0o755)
    libraries = re.findall(r"=> (/.*)/", subprocess.check_output(["ldd", BIN_DIR / "gridctl"], text=True))
    environment = gridctl.environment | {"LD_LIBRARY_PATH": os.pathsep.join(libraries)}  # its own paths are relative
    options = {"cwd": gridctl.folder, "env": environment, "capture_output": True, "text": True}
    return lambda *words: subprocess.run([program, *words], check=False, **options)


@pytest.mark.parametrize("job", [None, LONE, PROGRAM], ids=["flags", "file", "program"])
def test_an_older_gridctl_asks_the_daemon(gridctl, older, job):
    assert older("help", "modulus").returncode == WRONG_USAGE
    gridctl.save(x=[3 + 4j])
    (gridctl.folder / "job.json").write_text(job or "")
    result = older("run", "job.json") if job else older("modulus", "x.npy", "-o", "y.npy")
    assert result.returncode == 0, result.stderr
    assert_same(gridctl.load("y"), np.array([5.0]))
