"""Our 8-bit results on photographs lie within one level of SciPy's, Pillow's and OpenCV's."""

import itertools
import math
import unittest

import cv2
import numpy as np
import tool
from PIL import Image
from scipy import ndimage
from tool import Array

PHOTOS = {name: np.atleast_3d(np.asarray(Image.open(tool.TESTDATA / name))) for name in ["camera.pgm", "coffee.png"]}
SCIPY_ORDERS = {"linear": 1, "spline": 3}
SCIPY_EDGES = {
    "clamp": "nearest",
    "wrap": "grid-wrap",
    "mirror": "reflect",
    "mirror101": "mirror",
    "border": "grid-constant",
}
OPENCV_EDGES = {
    "clamp": cv2.BORDER_REPLICATE,
    "mirror": cv2.BORDER_REFLECT,
    "mirror101": cv2.BORDER_REFLECT_101,
    "border": cv2.BORDER_CONSTANT,
}
PILLOW_FILTERS = {
    "linear": Image.Resampling.BILINEAR,
    "cubic": Image.Resampling.BICUBIC,
    "lanczos3": Image.Resampling.LANCZOS,
}


def planes(image: Array) -> list[Array]:
    return [image[..., channel].astype(float) for channel in range(image.shape[2])]


class Peers(unittest.TestCase):
    def agree(self, arguments: str, photo: str, theirs: Array, margin: int = 0) -> None:
        with self.subTest(arguments, photo=photo):
            ours, theirs = tool.run(arguments, PHOTOS[photo]), np.atleast_3d(theirs)
            self.assertEqual(ours.shape, theirs.shape)
            errors = np.abs(ours - np.clip(theirs.astype(float), 0, 255))
            self.assertLessEqual(errors[margin : -margin or None, margin : -margin or None].max(), 1)

    def test_rotate_like_scipy(self) -> None:
        cases = itertools.product(PHOTOS, SCIPY_ORDERS.items(), SCIPY_EDGES.items())
        for (photo, (name, order), (edge, mode)), angle in zip(cases, itertools.cycle([30, -28.6, 161])):
            theirs = [ndimage.rotate(p, angle, reshape=False, order=order, mode=mode) for p in planes(PHOTOS[photo])]
            arguments = f"rotate --angle {angle} --filter {name} --edge {edge}"
            self.agree(f"{arguments} --precision exact", photo, np.dstack(theirs))
            if name == "linear":
                self.agree(arguments, photo, np.floor(np.dstack(theirs) + 0.5))

    def test_sample_like_scipy(self) -> None:
        points = np.random.default_rng(3).uniform(-60, 660, (2000, 2)).astype("f4").astype(float)
        rows_and_columns = points.T[::-1] - 0.5
        for photo, (name, order), (edge, mode) in itertools.product(PHOTOS, SCIPY_ORDERS.items(), SCIPY_EDGES.items()):
            with self.subTest(name, photo=photo, edge=edge):
                ours = tool.sample(f"--filter {name} --edge {edge} --precision exact", PHOTOS[photo], points)
                theirs = [
                    ndimage.map_coordinates(p, rows_and_columns, order=order, mode=mode) for p in planes(PHOTOS[photo])
                ]
                self.assertLessEqual(np.abs(ours - np.transpose(theirs)).max(), 0.01)

    def test_scale_like_pillow(self) -> None:
        sizes = [(128, 100), (173, 311), (901, 777)]
        for photo, (name, method), size in itertools.product(PHOTOS, PILLOW_FILTERS.items(), sizes):
            theirs = [np.asarray(Image.fromarray(p.astype("f4")).resize(size, method)) for p in planes(PHOTOS[photo])]
            # Pillow drops the taps that fall outside, where we clamp them.
            margin = math.ceil(3 * max(1, size[0] / PHOTOS[photo].shape[1], size[1] / PHOTOS[photo].shape[0]))
            self.agree(f"scale --size {size[0]}x{size[1]} --filter {name}", photo, np.dstack(theirs), margin)

    def test_area_like_opencv(self) -> None:
        for photo, size in itertools.product(
            PHOTOS, [(256, 256), (128, 64), (300, 200), (200, 80), (173, 311), (7, 5)]
        ):
            theirs = cv2.resize(PHOTOS[photo], size, interpolation=cv2.INTER_AREA)
            self.agree(f"scale --size {size[0]}x{size[1]} --filter area", photo, theirs)

    def test_linear_like_opencv(self) -> None:
        for photo, size in itertools.product(PHOTOS, [(128, 100), (173, 311), (901, 777)]):
            theirs = cv2.resize(PHOTOS[photo], size, interpolation=cv2.INTER_LINEAR)
            self.agree(f"scale --size {size[0]}x{size[1]} --filter linear --no-antialias", photo, theirs)

    def test_moving_average_like_opencv(self) -> None:
        for photo, (edge, border), (x, y) in itertools.product(
            PHOTOS, OPENCV_EDGES.items(), [(1, 1), (13, 0), (40, 7)]
        ):
            theirs = cv2.blur(PHOTOS[photo], (2 * x + 1, 2 * y + 1), borderType=border)
            self.agree(f"moving-average --radius {x},{y} --edge {edge}", photo, theirs)

    def test_sobel_like_opencv(self) -> None:
        for photo, (edge, border) in itertools.product(PHOTOS, OPENCV_EDGES.items()):
            gx, gy = (cv2.Sobel(PHOTOS[photo], cv2.CV_64F, dx, 1 - dx, borderType=border) for dx in (1, 0))
            results = {
                "": np.abs(gx) + np.abs(gy),
                "--norm l2": np.hypot(gx, gy),
                "--axis x": np.abs(gx),
                "--axis y": np.abs(gy),
            }
            for flags, theirs in results.items():
                self.agree(f"sobel --edge {edge} {flags}", photo, theirs)
            with self.subTest("signed", photo=photo, edge=edge):
                for axis, theirs in [("x", gx), ("y", gy)]:
                    ours = tool.run(f"sobel --edge {edge} --axis {axis}", PHOTOS[photo].astype("f4"))
                    np.testing.assert_array_equal(ours, np.atleast_3d(theirs))
