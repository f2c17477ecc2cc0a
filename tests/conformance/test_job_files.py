"""Job files, and how their outputs reach the disk."""

import json
import os
import resource
import signal
import stat

import numpy as np
import pytest
from harness import assert_same, wait_until

JOB = {
    "op": "scatter",
    "params": {"shape": [3]},
    "inputs": {"index": "index.npy", "values": "values.npy"},
    "outputs": {"y": "y.npy", "count": "count.npy"},
}
SUMS = np.array([2, 0, 4], np.float32)


def write_job(gridctl, **changes):
    """In a folder of its own, since inputs are found from there and outputs are not."""
    folder = gridctl.folder / "jobs"
    folder.mkdir(exist_ok=True)
    np.save(folder / "index.npy", [2, 0, 2])
    np.save(folder / "values.npy", np.array([1, 2, 3], np.float32))
    (folder / "job.json").write_text(json.dumps(JOB | changes))
    return "jobs/job.json"


def test_outputs_go_to_the_current_folder(gridctl):
    gridctl("run", write_job(gridctl))
    assert sorted(os.listdir(gridctl.folder)) == ["count.npy", "jobs", "y.npy"]
    assert_same(gridctl.load("y"), SUMS)


def test_folders_are_created_and_absolute_paths_kept(gridctl):
    inputs = JOB["inputs"] | {"index": f"{gridctl.folder}/jobs/index.npy"}
    job = write_job(gridctl, inputs=inputs, outputs={"y": "sums/y.npy", "count": f"{gridctl.folder}/n.npy"})
    gridctl("run", "--out-dir", "new/results/", job)
    assert_same(gridctl.load("new/results/sums/y"), SUMS)
    assert_same(gridctl.load("n"), np.array([1, 0, 2]))


def test_null_leaves_a_parameter_out(gridctl):
    gridctl("run", write_job(gridctl, params={"shape": [3.0], "fill": None}))
    assert_same(gridctl.load("y"), SUMS)


def test_a_list_may_mix_reals_and_pairs(gridctl):
    params = {"offsets": [[0, 0, 0], [0, 0, 1], [0, 0, 2]], "coefficients": [1, [0, 2], 0.5]}
    y = gridctl.job("stencil", {"x": np.array([[[1, 0, 0]]], complex)}, params)
    assert_same(y, np.array([[[1, 0.5, 2j]]]))


def test_a_file_saved_on_windows(gridctl):
    job = write_job(gridctl)
    (gridctl.folder / job).write_text(json.dumps(JOB, indent="\t"), encoding="utf-8-sig", newline="\r\n")
    gridctl("run", job)
    assert_same(gridctl.load("y"), SUMS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1"),
        ('{\n"op": "scatter",\n"params": {"shape": [3],}\n}', "line 3"),
        ('{"op": "scatter",\n"op": "gather"}', "line 2"),
        ('{"params": {"fill": 1, "fill": 2}}', "duplicate"),
        ('{"params": {"fill": NaN}}', '"nan"'),
        ('{"params": {"fill": -Infinity}}', '"-inf"'),
        ('{"params": {"shape": [3,]}}', "no comma"),
        ('{"op": "scatter",}', "no comma"),
        ("// sums\n{}", "no comments"),
        ("[" * 100_000, "depth"),
        ("[]", "object"),
        ("{}", '"op"'),
    ],
    ids=[
        "empty",
        "comma",
        "two ops",
        "two fills",
        "nan",
        "infinity",
        "comma in a list",
        "last comma",
        "comment",
        "deep",
        "list",
        "no op",
    ],
)
def test_broken_json(offline, text, cause):
    (offline.folder / "job.json").write_text(text)
    message = offline.refuses("run", "job.json")
    assert "job.json" in message
    assert cause in message


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"parameters": {}}, '"parameters"'),
        ({"op": 3}, '"op"'),
        ({"params": [3]}, '"params"'),
        ({"params": {str(i): i for i in range(65)}}, "limit"),
        ({"inputs": {"index": [2, 0, 2]}}, '"index"'),
        ({"inputs": {"index": "gone.npy"}}, "jobs/gone.npy"),
        ({"outputs": {}}, '"outputs"'),
        ({"outputs": {"y": ""}}, '"y"'),
        ({"outputs": {"y": "y.png"}}, "end in .npy"),
        ({"outputs": {"y": "y.npy", "count": "y.npy"}}, "same file"),
        ({"outputs": {"y": "y.npy", "count": "./new/../y.npy"}}, "same file"),
        ({"params": {"shape": {"n": 3}}}, "shape"),
        ({"params": {"shape": [3, "4"]}}, 'entry 2 is "4"'),
        ({"params": {"shape": [None]}}, "entry 1 is null"),
        ({"params": {"shape": [2**53 + 1, 1.0]}}, "shape"),
        ({"params": {"cell": [[1, 2, 3], [1, 2]]}}, "row 2"),
        ({"params": {"cell": [[[1]]]}}, "cell"),
        ({"params": {"coefficients": [1, [1, 2, 3]]}}, "entry 2"),
    ],
)
def test_a_wrong_job_is_named_without_a_daemon(offline, changes, cause):
    assert cause in offline.refuses("run", write_job(offline, **changes), "--out-dir", "out")


def test_a_missing_job_file(offline):
    assert "job.json: No such file" in offline.refuses("run", "job.json")


def test_outputs_that_cannot_be_written_are_refused_before_the_job(offline):
    job = write_job(offline)
    assert "Not a directory" in offline.refuses("run", job, "--out-dir", job)
    os.mkfifo(offline.folder / "count.npy")
    assert "not a regular file" in offline.refuses("run", job)


def test_a_refused_job_keeps_the_old_output(gridctl):
    gridctl.save(y=[7])
    gridctl.refuses("run", write_job(gridctl, params={"shape": [2]}))
    assert gridctl.load("y").tolist() == [7]


def test_no_output_appears_unless_all_fit(gridctl):
    """y has 4 bytes to a cell and fits under the limit; count has 8 and does not."""
    gridctl.save(y=[7])
    job = write_job(gridctl, params={"shape": [10_000]})
    message = gridctl.refuses("run", job, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000,) * 2))
    assert "count.npy: File too large" in message
    assert gridctl.load("y").tolist() == [7]


def test_a_signal_while_saving_leaves_all_or_nothing(gridctl):
    with gridctl.start("run", write_job(gridctl, params={"shape": [5_000_000]})) as process:
        wait_until(lambda: len(os.listdir(gridctl.folder)) > 1 or process.poll() is not None)
        process.terminate()
        assert process.wait() in (0, -signal.SIGTERM)
    assert sorted(os.listdir(gridctl.folder)) in (["jobs"], ["count.npy", "jobs", "y.npy"])


def test_permissions_follow_the_umask_or_the_old_file(gridctl):
    gridctl.save(count=[7])
    (gridctl.folder / "count.npy").chmod(0o600)
    gridctl("run", write_job(gridctl), umask=0o027)
    modes = [stat.S_IMODE((gridctl.folder / name).stat().st_mode) for name in ("y.npy", "count.npy")]
    assert modes == [0o640, 0o600]


def test_an_output_may_be_a_link_or_an_input(gridctl):
    job = write_job(gridctl)
    (gridctl.folder / "y.npy").symlink_to("jobs/values.npy")
    gridctl("run", job)
    assert (gridctl.folder / "y.npy").is_symlink()
    assert_same(gridctl.load("jobs/values"), SUMS)
