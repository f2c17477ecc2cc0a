"""Connecting, closing, ending and multiprocessing."""

import gc
import pickle
import signal

import numpy as np
import pytest
from harness import running_daemon, wait_until
from support import CELL, keep_busy, run_script

import gridd


def test_connect_starts_a_private_daemon_and_warns_of_the_cpu(folder):
    script = """
        import warnings
        with warnings.catch_warnings(record=True) as caught, gridd.connect() as g:
            print(g.device, g.gather([4, 5], [1]), caught[0].category.__name__, caught[0].filename == __file__)
            print(gridd.connect(device="cpu").status()["sessions"], len(caught))
    """
    output = run_script(folder, script, TMPDIR=folder, GRIDD_IDLE_EXIT="1", CUDA_VISIBLE_DEVICES="")
    assert output == "cpu [5] FallbackWarning True\n2 1\n"


def test_connecting_fails_with_the_cause(cpu_daemon, folder):
    with pytest.raises(gridd.ConnectError, match="no daemon answers"):
        gridd.connect(f"ipc://{folder}/nobody")
    with pytest.raises(gridd.DeviceError, match="cuda:7") as caught:
        gridd.connect(cpu_daemon.url, device="cuda:7")
    assert caught.value.status == "GRIDD_ENODEVICE"


def test_after_closing_every_call_fails_and_the_daemon_is_free(g):
    x = g.zeros((2, 2, 2))
    keep_busy(g)
    g.close()
    g.close()
    assert g.closed
    assert "closed" in repr(g)
    assert "closed" in repr(x)
    for call in (g.wait, g.status, x.get, lambda: x[0], lambda: g.laplace(x, cell=CELL), lambda: g.host_zeros(1)):
        with pytest.raises(gridd.ConnectionLostError, match="closed"):
            call()


def test_a_connection_lasts_as_long_as_its_arrays(cpu, cpu_daemon):
    x = gridd.connect(cpu_daemon.url, device="cpu").array([1.0])
    gc.collect()
    assert float(x) == 1
    del x
    wait_until(lambda: cpu.status()["sessions"] == 1)


def test_a_lost_daemon_is_an_exception():
    with running_daemon("cpu", exit_status=-signal.SIGKILL) as daemon, gridd.connect(daemon.url, device="cpu") as g:
        x, shared = g.zeros(3), g.host_zeros(3)
        daemon.process.kill()
        daemon.process.wait()
        for call in (x.get, lambda: g.zeros(3), lambda: g.array(shared)):
            with pytest.raises(gridd.ConnectionLostError, match="lost the daemon"):
                call()


def test_python_ends_quietly_with_everything_in_use(cpu_daemon, folder):
    script = """
        import atexit, threading
        atexit.register(lambda: print(float(kept)))
        g = gridd.connect(device="cpu")
        kept = gridd.connect(device="cpu").array(2.0)
        x, shared = g.zeros((2, 2, 2)), g.host_zeros(5)
        with g.program() as step:
            cycle = [g.laplace(x, cell=np.eye(3))]
        cycle.append(cycle)
        step.repeat(10**15)
        threading.Thread(target=g.wait, daemon=True).start()
    """
    assert run_script(folder, script, GRIDD_URL=cpu_daemon.url) == "2.0\n"


POOL = """
    import multiprocessing, warnings
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")

    def work(i):
        with gridd.connect(device="cpu") as g:
            return g.gather([10, 11, 12], [i], outputs=["y"])

    if __name__ == "__main__":
        x = gridd.connect(device="cpu").array([7]) if {connect_first} else None
        with multiprocessing.get_context("{method}").Pool(2) as pool:
            try:
                print([result.y.item() for result in pool.map(work, range(3))])
            except gridd.ConnectionLostError as error:
                print(error)
        assert x is None or int(x) == 7
"""


@pytest.mark.parametrize(("method", "connect_first"), [("spawn", True), ("forkserver", True), ("fork", False)])
def test_workers_connect_by_themselves(cpu_daemon, folder, method, connect_first):
    script = POOL.format(method=method, connect_first=connect_first)
    assert run_script(folder, script, GRIDD_URL=cpu_daemon.url) == "[10, 11, 12]\n"


def test_a_worker_forked_after_connecting_is_told_what_to_change(cpu_daemon, folder):
    script = POOL.format(method="fork", connect_first=True)
    assert "get_context('spawn')" in run_script(folder, script, GRIDD_URL=cpu_daemon.url)


def test_a_forked_child_leaves_its_parents_arrays_alone(cpu_daemon, folder):
    script = """
        import os, sys, warnings
        warnings.filterwarnings("ignore", "This process .* is multi-threaded")
        with gridd.connect(device="cpu") as g:
            x, shared = g.array([7]), g.host_zeros(1)
            if os.fork() == 0:
                try:
                    x.get()
                except gridd.ConnectionLostError as error:
                    print("forked" in str(error))
                del x, shared
                sys.exit()
            print(os.wait()[1], int(x), g.is_shared(shared))
    """
    assert run_script(folder, script, GRIDD_URL=cpu_daemon.url) == "True\n0 7 True\n"


def test_a_connection_is_not_pickled_but_its_shared_arrays_are(cpu):
    with pytest.raises(TypeError, match=r"gridd\.connect\(\) in each process"):
        pickle.dumps(cpu)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(cpu.host_zeros(2))), [0, 0])
