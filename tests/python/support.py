"""What the tests of the Python package share."""

import subprocess
import sys
import textwrap

import numpy as np
import reference_grid
from harness import PATIENCE, clean_environment

CELL = np.diag([3.0, 4.0, 5.0])
FOREVER = 10**15  # rounds of a program


def laplacian(x):
    y, _ = reference_grid.solve("laplace", {"x": np.asarray(x)}, {"cell": CELL})
    return y if np.iscomplexobj(x) else y.real


def assert_close(found, expected, tolerance=1e-12):
    assert np.shape(found) == np.shape(expected)
    assert np.linalg.norm(np.asarray(found) - expected) <= tolerance * np.linalg.norm(expected)


def add_into(g, y, x):
    return g.stencil(x, y=y, beta=1, offsets=[[0, 0, 0]], coefficients=[1], out=y)


def keep_busy(g):
    x, y = g.zeros((4, 4, 4)), g.zeros((4, 4, 4))
    with g.program() as step:
        add_into(g, y, x)
    step.repeat(FOREVER)


def count_arrays(g):
    g.wait()
    return g.status()["arrays"]


def run_script(folder, text, status=0, **settings):
    """Runs a fresh Python, and gives what it printed. It must not complain unless it fails."""
    path = f"{folder}/script.py"
    with open(path, "w") as file:
        file.write("import gridd\nimport numpy as np\n" + textwrap.dedent(text))
    result = subprocess.run(
        [sys.executable, "-X", "dev", path],
        env=clean_environment(**settings),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert result.returncode == status, result.stderr
    assert status or not result.stderr
    return result.stdout + result.stderr
