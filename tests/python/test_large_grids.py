"""Jobs past the sizes where a GPU's kernels change their ways. They need up to 18 GB there."""

import numpy as np
import pytest

import gridd


@pytest.mark.gpu
@pytest.mark.parametrize("side", [1300, 1650])
def test_spread_and_sample_reach_the_last_nodes(cuda_daemon, rng, side):
    """Their numbers do not fit 31 or 32 bits."""
    points = rng.uniform(-60, -10, (1_000_000, 3))
    values = rng.uniform(0, 1, len(points)).astype("float32")
    with gridd.connect(cuda_daemon.url, device="cuda") as g:
        resident = g.array(points)
        small, large = (g.spread(resident, values, shape=[n] * 3, order=3) for n in (64, side))
        assert float(g.sum(large)) == pytest.approx(values.sum(dtype=float), rel=1e-5)
        assert np.asarray(large[side - 30])[-64:, -64:] == pytest.approx(np.asarray(small)[-30], abs=1e-4)
        sampled = [np.asarray(g.sample(x, resident, order=3)) for x in (small, large)]
        assert np.abs(sampled[0] - sampled[1]).max() < 1e-4


@pytest.mark.gpu
def test_a_scatter_of_more_points_than_are_dealt_at_once(cuda_daemon, rng):
    cells = 30_000_001
    part = rng.integers(cells, size=2**24 + 1, dtype="int32")
    index = np.tile(part, 8)
    values = np.repeat(np.arange(1, 9, dtype="float32"), len(part))
    with gridd.connect(cuda_daemon.url, device="cuda") as g:
        sums = np.asarray(g.scatter(g.array(index), values, shape=[cells]))
    assert np.array_equal(sums, 36 * np.bincount(part, minlength=cells))
