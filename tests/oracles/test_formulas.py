"""The accuracy promise: integers within one level of the formulas and without bias, floats within 1e-5."""

import itertools
import unittest
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import formulas
import numpy as np
import tool
from formulas import Light, Outside
from tool import Array

Formula = Callable[[Array, Outside], Array]

EDGES = ["clamp", "wrap", "mirror", "mirror101", "border"]
FILTERS = ["nearest", "linear", "cubic", "mitchell", "bspline", "spline", "lanczos3"]
DEPTHS = [("u1", 255), ("u2", 65535), ("f4", 1), ("u2", 1023), ("u1", 15)]
# Dividing by a smaller alpha magnifies the rounding of any finite arithmetic past the bounds.
LEAST_JUDGED_ALPHA = 0.05


@dataclass(frozen=True)
class Kind:
    """A pixel format, and how it is filtered."""

    dtype: str
    maxval: int
    channels: int
    light: Light

    def noise(self, width: int, height: int) -> Array:
        """White noise, the hardest input. A third of the alphas are 0 or 1."""
        values = np.random.default_rng(self.channels).random((height, width, self.channels))
        if self.channels % 2 == 0:
            values[..., -1] = np.clip(1.5 * values[..., -1] - 0.2, 0, 1)
        return np.asarray(values if self.dtype == "f4" else np.round(values * self.maxval)).astype(self.dtype)

    def background(self) -> tuple[str, Array]:
        levels = {1: [96] * 3, 2: [96, 96, 96, 200], 3: [32, 96, 224], 4: [32, 96, 224, 200]}[self.channels]
        if self.maxval < 65535 and self.maxval not in (1, 255):
            # Only black and white are whole levels at every maxval.
            levels = [255] * len(levels)
        return "#" + bytes(levels).hex(), np.array(levels[-self.channels :]) / 255


def kinds(lights: bool = True) -> list[Kind]:
    every = itertools.product(DEPTHS, [1, 2, 3, 4], [False, True] if lights else [False], [True, False])
    return [
        Kind(dtype, maxval, channels, Light(linear, weighted))
        for (dtype, maxval), channels, linear, weighted in every
        if (weighted and lights) or (not weighted and (channels % 2 == 0 or not lights))
    ]


def crossed(name: str, lights: bool = True) -> Iterator[tuple[Kind, str]]:
    """Every kind, with the edge modes taken in turn."""
    edges = EDGES + (["extrapolate"] if name == "spline" else [])
    return ((kind, edges[(index + index // 12) % len(edges)]) for index, kind in enumerate(kinds(lights)))


class Judge(unittest.TestCase):
    def errors(self, arguments: str, formula: Formula, kind: Kind, edge: str, size: tuple[int, int]) -> Array:
        """Our result less the formula's, in levels, for each sample that is judged."""
        image = kind.noise(*size)
        color, background = kind.background()
        arguments += f" --edge {edge} --background {color}"
        arguments += " --linear-light" * kind.light.linear + " --alpha independent" * (not kind.light.weighted)
        ours = tool.run(arguments, image, kind.maxval)

        light = Light(weighted=False) if "nearest" in arguments else kind.light
        stored = image.astype(float) / kind.maxval
        filtered = formula(light.enter(stored), Outside(edge, light.enter(background)))
        expected = light.leave(filtered)
        if expected.shape == stored.shape:
            expected = np.where(np.isnan(filtered), stored, expected)
        if kind.dtype != "f4":
            expected = np.clip(expected, 0, 1)
        self.assertEqual(ours.shape, expected.shape, arguments)
        judged = np.ones(expected.shape, bool)
        if light.weighted and kind.channels % 2 == 0:
            judged[..., :-1] = ~(filtered[..., -1:] < LEAST_JUDGED_ALPHA)
        errors = (ours - expected * kind.maxval)[judged]
        bound = 1e-5 * max(np.abs(image).max(), np.abs(expected[judged]).max()) if kind.dtype == "f4" else 1
        self.assertLessEqual(np.abs(errors).max(), bound, arguments)
        return np.asarray(errors)


class Formulas(Judge):
    def check(self, arguments: str, formula: Formula, name: str = "", lights: bool = True) -> None:
        for kind, edge in crossed(name, lights):
            with self.subTest(arguments, kind=kind, edge=edge):
                self.errors(arguments, formula, kind, edge, (37, 29))

    def test_rotate(self) -> None:
        for name, (degrees, expand) in zip(FILTERS, itertools.cycle([(33.7, False), (-118.3, True)])):
            arguments = f"rotate --angle {degrees} --filter {name} --precision exact" + " --expand" * expand
            self.check(arguments, partial(formulas.rotate, degrees=degrees, name=name, expand=expand), name)

    def test_scale(self) -> None:
        for name, size in itertools.product([*FILTERS, "area"], [(11, 47), (80, 12)]):
            arguments = f"scale --size {size[0]}x{size[1]} --filter {name}"
            self.check(arguments, partial(formulas.scale, size=size, name=name), name)

    def test_scale_without_antialiasing(self) -> None:
        for name in FILTERS[1:]:
            formula = partial(formulas.scale, size=(11, 12), name=name, antialias=False)
            self.check(f"scale --size 11x12 --no-antialias --filter {name}", formula, name, lights=False)

    def test_moving_average(self) -> None:
        for radius in [(1, 1), (13, 0), (4, 70)]:
            arguments = f"moving-average --radius {radius[0]},{radius[1]}"
            self.check(arguments, partial(formulas.moving_average, radius=radius))

    def test_sobel(self) -> None:
        norms: dict[str, Callable[[Array, Array], Array]] = {
            "--gain 0.3": lambda gx, gy: 0.3 * (np.abs(gx) + np.abs(gy)),
            "--norm l2 --gain 0.4": lambda gx, gy: 0.4 * np.hypot(gx, gy),
        }
        for flags, combine in norms.items():
            self.check(f"sobel {flags}", partial(formulas.sobel, combine=combine), lights=False)

    def test_pixelize(self) -> None:
        for shape, region in [("square", (0, 0, 37, 29)), ("round", (5, -3, 40, 21)), ("diamond", (-2, 4, 19, 17))]:
            arguments = f"pixelize --block 9x6 --offset -4,2 --shape {shape} --ratio 0.83,0.97"
            arguments += " --region {},{},{}x{}".format(*region)
            geometry = partial(formulas.pixelize, block=(9, 6), offset=(-4, 2), ratio=(0.83, 0.97))
            self.check(arguments, partial(geometry, region=region, shape=shape))

    def test_sample(self) -> None:
        points = np.random.default_rng(1).uniform(-12, 45, (300, 2)).astype("f4").astype(float)
        for name, edge, dtype in itertools.product(FILTERS, EDGES, ["u1", "f4"]):
            with self.subTest(name, edge=edge, dtype=dtype):
                maxval = 255 if dtype == "u1" else 1
                image = Kind(dtype, maxval, 3, Light()).noise(37, 29)
                ours = tool.sample(f"--filter {name} --edge {edge} --precision exact", image, points)
                outside = Outside(edge, np.zeros(3))
                expected = formulas.interpolate(image.astype(float), points[:, 0], points[:, 1], name, outside)
                self.assertLessEqual(np.abs(ours - expected).max(), 1e-5 * maxval)

    def test_rounding_has_no_bias(self) -> None:
        """The mean of 20,000 rounding errors or more has a deviation of 0.002 levels; truncation gives 0.5."""
        jobs: dict[str, Formula] = {"moving-average --radius 3": partial(formulas.moving_average, radius=(3, 3))}
        for name in FILTERS[1:]:
            jobs[f"rotate --angle 33.7 --precision exact --filter {name}"] = partial(
                formulas.rotate, degrees=33.7, name=name
            )
        for name in [*FILTERS[1:], "area"]:
            jobs[f"scale --size 139x151 --filter {name}"] = partial(formulas.scale, size=(139, 151), name=name)
        cases = [Kind("u1", 255, 1, Light()), Kind("u2", 65535, 3, Light()), Kind("u1", 255, 4, Light(linear=True))]
        for (arguments, formula), kind in itertools.product(jobs.items(), cases):
            with self.subTest(arguments, kind=kind):
                self.assertLess(abs(self.errors(arguments, formula, kind, "mirror", (181, 127)).mean()), 0.02)
