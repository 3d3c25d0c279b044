"""`gaussian` against SciPy in f64, and the regions of both blurs."""

import itertools
from functools import partial

import numpy as np
import tool
from formulas import Light, Outside
from scipy import ndimage
from test_formulas import EDGES, Judge, Kind, kinds
from test_peers import SCIPY_EDGES
from tool import Array

PLAIN = Light(weighted=False)


def gaussian(image: Array, outside: Outside, sigma: tuple[float, float]) -> Array:
    blur = partial(ndimage.gaussian_filter, sigma=sigma[::-1], mode=SCIPY_EDGES[outside.edge])
    return np.dstack([blur(image[..., channel], cval=level) for channel, level in enumerate(outside.background)])


class Gaussians(Judge):
    def errors_at(self, sigma: tuple[float, float], kind: Kind, edge: str, size: tuple[int, int]) -> Array:
        return self.errors(f"gaussian --sigma {sigma[0]},{sigma[1]}", partial(gaussian, sigma=sigma), kind, edge, size)

    def test_every_format_is_within_a_level(self) -> None:
        sigmas = [(1, 1), (0, 2.5), (0.4, 0), (5, 5), (8.1, 0.125), (8.2, 3), (40, 17)]
        for kind, edge, sigma in zip(kinds(), itertools.cycle(EDGES), itertools.cycle(sigmas)):
            with self.subTest(kind=kind, edge=edge, sigma=sigma):
                self.errors_at(sigma, kind, edge, (37, 29))

    def test_bytes_are_barely_more_than_half_a_level_off_and_have_no_bias(self) -> None:
        for sigma, edge in zip([0.3, 1, 2, 5, 8.1, 9], itertools.cycle(EDGES)):
            with self.subTest(sigma=sigma):
                errors = self.errors_at((sigma, sigma), Kind("u1", 255, 3, PLAIN), edge, (331, 227))
                self.assertLess(np.abs(errors).max(), 0.6)
                self.assertLess(abs(errors.mean()), 0.02)

    def test_deeper_and_weighted_samples_have_no_bias(self) -> None:
        for kind in [Kind("u2", 65535, 3, PLAIN), Kind("u1", 255, 4, Light(linear=True))]:
            self.assertLess(abs(self.errors_at((1.5, 1.5), kind, "mirror", (181, 127)).mean()), 0.02)

    def test_the_kernel_ends_where_scipys_does(self) -> None:
        impulse = np.zeros((1, 41, 1), "f4")
        impulse[0, 20] = 1
        for sigma, radius in [(0.124, 0), (0.125, 1), (1.124, 4), (1.125, 5), (3, 12)]:
            self.assertEqual(np.count_nonzero(tool.run(f"gaussian --sigma {sigma},0", impulse)), 2 * radius + 1)

    def test_every_constant_stays(self) -> None:
        """The middle of a stripe that is wider than the window sees one level only."""
        for dtype, step, sigma in [("u1", 1, 0.6), ("u1", 1, 5), ("u1", 1, 8.1), ("u1", 1, 9), ("u2", 257, 9)]:
            levels = (np.arange(256) * step).astype(dtype)
            stripes = np.tile(np.repeat(levels, 75)[None, :, None], (2, 1, 1))
            result = tool.run(f"gaussian --sigma {sigma}", stripes)
            np.testing.assert_array_equal(result[:, 37::75], stripes[:, 37::75])

    def test_sigma_0_keeps_even_hidden_colour(self) -> None:
        image = Kind("u1", 255, 4, Light()).noise(37, 29)
        np.testing.assert_array_equal(tool.run("gaussian --sigma 0", image), image)

    def test_bad_options_are_refused_with_the_cause(self) -> None:
        for options, cause in [
            ("--sigma=-1", "0 or more"),
            ("--sigma 1,nan", "--sigma"),
            ("--sigma 1001", "at most 1000"),
            ("--region 0,0,0x5", "sides of 1"),
        ]:
            with self.subTest(options), self.assertRaisesRegex(AssertionError, cause):
                tool.run(f"gaussian {options}", np.zeros((3, 3, 1), "u1"))

    def test_regions_take_the_whole_blur_in_turn_and_nothing_else_changes(self) -> None:
        regions = [(37, 5, 21, 17), (-4, -3, 50, 12), (80, 20, 99, 99), (200, 0, 5, 5)]
        blurs = ["gaussian --sigma 1.5", "gaussian --sigma 9,1", "moving-average --radius 3,2"]
        formats = [Kind("u1", 255, 3, PLAIN), Kind("u1", 255, 4, Light()), Kind("f4", 1, 2, Light())]
        for (blur, kind), edge in zip(itertools.product(blurs, formats), itertools.cycle(EDGES)):
            image = kind.noise(101, 31)
            expected, flags = image.copy(), ""
            for x, y, width, height in regions:
                part = np.s_[max(y, 0) : y + height, max(x, 0) : x + width]
                expected[part] = tool.run(f"{blur} --edge {edge}", expected)[part]
                flags += f" --region={x},{y},{width}x{height}"
            with self.subTest(blur, kind=kind, edge=edge):
                np.testing.assert_array_equal(tool.run(f"{blur} --edge {edge}{flags}", image), expected)
