"""Outputs as PNG files."""

import json

import numpy as np
import pytest
from harness import FLOATS, INTEGERS, WRONG_USAGE, random_array
from PIL import Image

GREY = [128, 128, 128]


def command(gridctl, x):
    gridctl.save(x=x, rows=np.arange(len(x)))
    return ["gather", "x.npy", "rows.npy", "-o", "y.png"]


def draw(gridctl, x, *flags):
    """The pixels without a legend, and what the file says of them."""
    gridctl(*command(gridctl, x), "--legend=false", *flags)
    with Image.open(gridctl.folder / "y.png") as image:
        return np.asarray(image), json.loads(image.info["Description"])


def points_of(pixels, shape):
    """One colour for each point, having seen that each has a uniform block of the same size."""
    blocks = pixels.reshape(shape[0], -1, shape[1], pixels.shape[1] // shape[1], 3)
    assert (blocks == blocks[:, :1, :, :1]).all()
    return blocks[:, 0, :, 0].astype(int)


def lightness(colours):
    """CIE L*, which is not the measure that the maps were made with."""
    linear = np.where(colours <= 10, colours / 255 / 12.92, ((colours / 255 + 0.055) / 1.055) ** 2.4)
    return 116 * np.cbrt(linear @ [0.2126, 0.7152, 0.0722]) - 16


def assert_even(lightnesses):
    line = np.linspace(lightnesses[0], lightnesses[-1], len(lightnesses))
    assert (np.diff(lightnesses) > 0).all()
    assert lightnesses[-1] - lightnesses[0] > 55
    assert np.abs(lightnesses - line).max() < 3


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-1e-17, 1), (-7, -2), (1e300, 1.7e308), (0, 1e-310)])
def test_data_of_one_sign_grows_evenly_lighter(gridctl, low, high):
    pixels, facts = draw(gridctl, np.linspace(low, high, 48).reshape(6, 8))
    assert (facts["map"], facts["min"], facts["max"]) == ("sequential", low, high)
    assert_even(lightness(points_of(pixels, (6, 8)).reshape(-1, 3)))


def test_signed_data_is_white_at_zero_and_alike_on_both_sides(gridctl):
    x = np.array([np.linspace(0, -5, 21), np.linspace(0, 10, 21)])
    pixels, facts = draw(gridctl, x)
    blue, red = points_of(pixels, x.shape)
    assert facts["map"] == "diverging"
    assert (blue[0] > 240).all()
    assert blue[-1, 2] > blue[-1, 0] + 50
    assert red[-1, 0] > red[-1, 2] + 50
    assert_even(lightness(red[::-1]))
    np.testing.assert_allclose(lightness(blue[::2]), lightness(red[:11]), atol=3)


def test_limits_fix_the_colours(gridctl):
    pixels, facts = draw(gridctl, np.array([[-3.0, -1], [1, 9]]), "--limits", "-1,1")
    colours = points_of(pixels, (2, 2))
    assert (colours[:, 0] == colours[:, 1]).all()
    assert (facts["min"], facts["max"], facts["limits"]) == (-3, 9, [-1, 1])


@pytest.mark.parametrize(
    ("shape", "given", "shown"),
    [
        ((5, 4, 6), None, "2,:,:"),
        ((2, 3, 5, 4, 6), None, "0,0,2,:,:"),
        ((5, 4, 1), None, ":,:,0"),
        ((5, 4, 6), ":,-1", ":,3,:"),
        ((3, 5, 4, 6), "1", "1,2,:,:"),
        ((3, 5, 4, 6), " :, 1, :", ":,1,:,3"),
    ],
)
def test_slices(gridctl, rng, shape, given, shown):
    x = rng.standard_normal(shape)
    pixels, facts = draw(gridctl, x, *(["--slice", given] if given else []))
    plane = x[tuple(slice(None) if word == ":" else int(word) for word in shown.split(","))]
    assert (facts["slice"], facts["min"], facts["max"]) == (shown, plane.min(), plane.max())
    assert np.array_equal(pixels, draw(gridctl, plane)[0])


@pytest.mark.parametrize(
    ("part", "function"), [(None, np.abs), ("real", np.real), ("imag", np.imag), ("phase", np.angle)]
)
def test_parts_of_complex_numbers(gridctl, rng, part, function):
    x = random_array(rng, (4, 5), "complex128")
    pixels, facts = draw(gridctl, x, *(["--part", part] if part else []))
    assert facts["max"] == pytest.approx(function(x).max(), rel=1e-15)
    assert np.array_equal(pixels, draw(gridctl, function(x), "--limits", "{},{}".format(*facts["limits"]))[0])


def test_what_is_not_finite(gridctl):
    pixels, facts = draw(gridctl, np.array([[1, 2, np.nan], [-np.inf, np.inf, 1.5]]))
    colours = points_of(pixels, (2, 3))
    assert (facts["min"], facts["max"], facts["not_finite"]) == (1, 2, 3)
    assert (colours[0, :2] == colours[1, :2]).all()
    assert colours[0, 2].tolist() == GREY
    pixels, facts = draw(gridctl, np.full((2, 2), np.nan))
    assert facts["min"] is None
    assert (pixels == GREY).all()


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
@pytest.mark.parametrize("shape", [(1,), (9,), (100_000,), (2, 3), (3, 700), (5000, 2)], ids=str)
def test_any_array_gets_a_picture_of_a_sensible_size(gridctl, dtype, shape):
    report = json.loads(gridctl(*command(gridctl, np.full(shape, 7, dtype)), "--json").stdout)
    assert report["outputs"]["y"]["picture"]["limits"] == [7, 7]
    with Image.open(gridctl.folder / "y.png") as image:
        assert 512 <= max(image.size) <= 4200
        assert min(image.size) >= 64


def test_a_line_is_a_curve(gridctl):
    pixels, _ = draw(gridctl, np.array([0.0, 4, 1, 2]))
    heights = (pixels[:, pixels.shape[1] // 8 :: pixels.shape[1] // 4] < 255).any(2).sum(0)
    np.testing.assert_allclose((heights - heights[0]) / (heights[1] - heights[0]), [0, 1, 0.25, 0.5], atol=0.01)


def test_a_peak_survives_in_a_large_plane(gridctl):
    x = np.zeros((2, 20_000))
    x[1, 12_345] = 1
    assert len(np.unique(draw(gridctl, x)[0].reshape(-1, 3), axis=0)) == 2


def test_a_cell_gives_the_proportions(gridctl):
    gridctl.save(x=np.ones((3, 8, 8)))
    gridctl("laplace", "x.npy", "--cell", "1,0,0,0,2,0,0,0,4", "-o", "y.png", "--legend=false")
    with Image.open(gridctl.folder / "y.png") as image:
        assert image.size == (512, 256)


def test_the_legend_lies_below_and_shows_the_range(gridctl, rng):
    x = rng.random((4, 4))
    pixels, _ = draw(gridctl, x)
    legends = []
    for scale in 1, 2:
        gridctl(*command(gridctl, x * scale))
        with Image.open(gridctl.folder / "y.png") as image:
            assert np.array_equal(np.asarray(image)[: len(pixels)], pixels)
            legends.append(np.asarray(image)[len(pixels) :])
    assert not np.array_equal(*legends)


def test_refusals(gridctl):
    words = command(gridctl, np.ones((2, 3)))
    assert "has 3 on axis 1" in gridctl.refuses(*words, "--slice", ":,3")
    assert "has 3 axes" in gridctl.refuses(*words, "--slice", "0,0,0")
    for flag in "--slice=1:2", "--slice=:,:,:", "--slice=1,", "--limits=2,1", "--limits=1", "--limits=0,inf":
        assert "it must be" in gridctl.refuses(*words, flag, status=WRONG_USAGE)
    assert "nothing to show" in gridctl.refuses(*command(gridctl, np.ones((2, 0))))
