"""`warp` against SciPy in f64, and the arrays that it reads against NumPy."""

import io
import itertools
import math
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import cv2
import numpy as np
import tifffile
import tool
from scipy import ndimage
from test_peers import SCIPY_EDGES
from tool import Array

RANDOM = np.random.default_rng(15)
NOISE = {
    "u1": RANDOM.integers(0, 256, (61, 83, 3)).astype("u1"),
    "u2": RANDOM.integers(0, 65536, (61, 83, 1)).astype("u2"),
    "f4": RANDOM.random((61, 83, 1)).astype("f4"),
}
FILTERS = {"linear": (1, False), "spline": (3, True), "bspline": (3, False)}
CANVAS = (70, 30)
# From output to source.
MATRICES = {
    "turn": [0.6, -0.5, 20.3, 0.5, 0.6, -4.1, 0, 0, 1],
    "shear": [1.4, 0.9, -12.2, -0.3, 2.6, 7.7, 0, 0, 1],
    "far shrink": [7.3, 1, -200, 0.4, 0.8, 3, 0, 0, 1],
    "perspective": [1.1, 0.3, -3, 0.1, 1.7, 2, 0.004, -0.006, 1],
}


def listed(values: Array) -> str:
    return ",".join(repr(float(value)) for value in np.ravel(values))


def project(matrix: Array, x: Array, y: Array) -> Array:
    across, down, w = (a * x + b * y + c for a, b, c in matrix)
    return np.asarray(np.stack([across, down]) / np.where(w > 0, w, np.nan))


def samples_for(matrix: Array) -> list[int]:
    x, y = np.array([0, CANVAS[0]] * 2), np.repeat([0, CANVAS[1]], 2)
    steps = [(project(matrix, x + dx, y + dy) - project(matrix, x, y)) / 1e-6 for dx, dy in [(1e-6, 0), (0, 1e-6)]]
    return [min(math.ceil(np.nan_to_num(np.hypot(*step), nan=16).max() - 0.01), 16) for step in steps]


def values_at(image: Array, points: Array, name: str, edge: str, background: float = 0) -> Array:
    (order, prefilter), mode = FILTERS[name], SCIPY_EDGES[edge]
    places = np.nan_to_num(points[::-1]) - 0.5
    planes = np.moveaxis(image.astype(float), 2, 0)
    values = [ndimage.map_coordinates(p, places, None, order, mode, background, prefilter) for p in planes]
    return np.where(np.isnan(points[0] + points[1])[..., None], background, np.dstack(values))


def warped(image: Array, matrix: Array, samples: list[int], name: str, edge: str, background: float = 0) -> Array:
    (width, height), (across, down) = CANVAS, samples
    y, x = np.mgrid[: height * down, : width * across]
    fine = values_at(image, project(matrix, (x + 0.5) / across, (y + 0.5) / down), name, edge, background)
    return np.asarray(fine.reshape(height, down, width, across, -1).mean(axis=(1, 3)))


class Warps(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def agree(self, arguments: str, image: Array, theirs: Array) -> None:
        with self.subTest(arguments, type=image.dtype):
            ours = tool.run(f"warp --precision exact --size {CANVAS[0]}x{CANVAS[1]} {arguments}", image)
            is_float = image.dtype.kind == "f"
            expected = theirs if is_float else np.clip(theirs, 0, tool.full_scale(image))
            self.assertLessEqual(np.abs(ours - expected).max(), 1e-5 if is_float else 1)

    def saved(self, array: Array, name: str = "array.npy") -> Path:
        np.save(self.folder / name, array)
        return self.folder / name

    def call(self, *arguments: object) -> subprocess.CompletedProcess[bytes]:
        command = [os.environ["TEXRESAMPLE"], *map(str, arguments), "--device", "cpu"]
        return subprocess.run(command, capture_output=True, check=False)

    def refused(self, cause: str, *arguments: object) -> None:
        with self.subTest(cause):
            done = self.call(*arguments, "-o", self.folder / "result.tif")
            self.assertIn(done.returncode, (1, 2))
            self.assertIn(cause, done.stderr.decode())
            self.assertFalse((self.folder / "result.tif").exists())

    def test_matrices_with_and_without_antialiasing(self) -> None:
        images, edges = itertools.cycle(NOISE.values()), itertools.cycle(SCIPY_EDGES)
        for entries, name, antialias in itertools.product(MATRICES.values(), FILTERS, (True, False)):
            matrix, image, edge = np.reshape(entries, (3, 3)), next(images), next(edges)
            theirs = warped(image, matrix, samples_for(matrix) if antialias else [1, 1], name, edge)
            options = f"--filter {name} --edge {edge}" + ("" if antialias else " --no-antialias")
            self.agree(f"--matrix {listed(matrix)} --inverse {options}", image, theirs)
            self.agree(f"--matrix {listed(np.linalg.inv(matrix) * -3)} {options}", image, theirs)

    def test_the_horizon_shows_the_background_under_any_edge(self) -> None:
        matrix, image = np.array([[1, 0.2, -9], [0, 0.5, 1], [0.001, -0.0513, 1]]), NOISE["u1"]
        for edge, (flag, samples) in itertools.product(
            ["clamp", "border"], [("", [16, 16]), ("--no-antialias", [1, 1])]
        ):
            theirs = warped(image, matrix, samples, "linear", edge, 255)
            self.assertTrue((theirs[-5:] == 255).all())
            self.agree(f"--matrix {listed(matrix)} --inverse --edge {edge} --background white {flag}", image, theirs)

    def test_corners_give_the_matrix_of_opencv(self) -> None:
        (width, height), page = CANVAS, np.array([[9, 4.5], [77, 11], [80.25, 58], [2, 50]], "f4")
        canvas = np.array([[0, 0], [width, 0], [width, height], [0, height]], "f4")
        for corners in (page, page[::-1].copy()):
            matrix, image = cv2.getPerspectiveTransform(canvas, corners), NOISE["u2"]
            self.agree(
                f"--corners {listed(corners)}", image, warped(image, matrix, samples_for(matrix), "linear", "border")
            )

    def test_maps(self) -> None:
        points = RANDOM.uniform(-300, 300, (2, CANVAS[1], CANVAS[0])).astype("f4")
        points[RANDOM.random(points.shape) < 0.05] = np.nan
        path = self.saved(np.dstack(list(points)))
        for edge, name, image in zip(SCIPY_EDGES, itertools.cycle(FILTERS), itertools.cycle(NOISE.values())):
            theirs = values_at(image, points.astype(float), name, edge)
            self.agree(f"--map {path} --filter {name} --edge {edge}", image, theirs)

    def test_whole_pixel_moves_copy_even_hidden_colour(self) -> None:
        image = RANDOM.integers(0, 3, (9, 14, 4)).astype("u1")
        turned = tool.run("warp --matrix 0,1,0,-1,0,14 --size 9x14 --filter lanczos3", image)
        np.testing.assert_array_equal(turned, np.rot90(image))
        doubled = tool.run("warp --matrix 2,0,0,0,2,0 --size 28x18 --filter nearest", image)
        np.testing.assert_array_equal(doubled, image.repeat(2, 0).repeat(2, 1))

    def test_bad_warps_are_refused_with_the_cause(self) -> None:
        for cause, *options in [
            ("singular", "--matrix", "1,2,0,2,4,0"),
            ("singular", "--matrix", "0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9", "--inverse"),
            ("singular", "--matrix", "0,0,0,0,0,0,0,0,0"),
            ("cross", "--corners", "0,0,9,0,0,9,9,9"),
            ("one line", "--corners", "0,0,5,5,9,9,0,9"),
            ("inside", "--corners", "0,0,9,0,2,2,0,9"),
            ("shape is 5, 6, 3", "--map", self.saved(np.zeros((5, 6, 3), "f4"), "three.npy")),
            ("integers", "--map", self.saved(np.zeros((5, 6, 2), "u2"), "whole.npy")),
            ("6x5", "--map", self.saved(np.zeros((5, 6, 2)), "small.npy"), "--size", "9x9"),
        ]:
            self.refused(str(cause), "warp", tool.TESTDATA / "camera.pgm", *options)

    def test_arrays_of_every_type_and_order(self) -> None:
        shapes = itertools.cycle([(5, 7), (5, 7, 3), (3, 5, 7), (70, 300), (1, 5, 7), (3, 4, 4), (2, 6, 5)])
        for kind, ending, order in itertools.product(["u1", "u2", "f2", "f4", "f8"], "<>", "CF"):
            for shape in (next(shapes), next(shapes)):
                array = (RANDOM.random(shape) * 250).astype(ending + kind, order="F" if order == "F" else "C")
                with self.subTest(type=array.dtype, order=order, shape=shape):
                    done = self.call("flip", "--vertical", self.saved(array), "--format", "tif", "-o", "-")
                    image = np.moveaxis(array, 0, 2) if len(shape) == 3 and shape[2] > 4 else array
                    expected = np.squeeze(image[::-1]).astype("f4" if kind[0] == "f" else kind)
                    np.testing.assert_array_equal(tifffile.imread(io.BytesIO(done.stdout)), expected, strict=True)

    def test_arrays_that_are_no_images_are_refused(self) -> None:
        for cause, array in [
            ("Python objects", np.array([[None, 1]])),
            ("records", np.zeros((2, 2), [("shape", "u1")])),
            ('type "i4"', np.zeros((2, 2), "i4")),
            ("shape [7]", np.zeros(7, "u1")),
            ("shape [5, 5, 5]", np.zeros((5, 5, 5), "u1")),
            ("empty", np.zeros((0, 5), "u1")),
        ]:
            self.refused(cause, "flip", "--vertical", self.saved(array))
        path = self.saved(np.zeros((9, 9), "u2"))
        whole = path.read_bytes()
        for cause, damaged in [
            ("truncated", whole[:-1]),
            ("truncated", whole[:40]),
            ("no shape", whole.replace(b"(9,", b"(-9")),
        ]:
            path.write_bytes(damaged)
            self.refused(cause, "flip", "--vertical", path)
