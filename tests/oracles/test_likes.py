"""`--like` against the libraries themselves, with no difference allowed. .ci/requirements.txt pins their versions."""

import os
import subprocess
import tempfile
import unittest
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from tool import Array, run

Size = tuple[int, int]

PILLOW_FILTERS = {
    "nearest": Image.Resampling.NEAREST,
    "linear": Image.Resampling.BILINEAR,
    "cubic": Image.Resampling.BICUBIC,
    "lanczos3": Image.Resampling.LANCZOS,
    "area": Image.Resampling.BOX,
}
OPENCV_FILTERS = {"nearest": cv2.INTER_NEAREST, "linear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA}
TARGETS, SOURCES_EACH = 20, 25


def noise(random: np.random.Generator, size: Size, channels: int) -> Array:
    """Half of the images have only extreme levels, which overshoot and make ties."""
    shape = (size[1], size[0], channels)
    if random.integers(2):
        return random.integers(0, 256, shape, np.uint8)
    return random.choice(np.array([0, 1, 254, 255], np.uint8), shape)


def planes(image: Image.Image) -> Array:
    return np.atleast_3d(np.asarray(image))


def picture(pixels: Array) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def by_pillow(pixels: Array, size: Size, name: str) -> Array:
    return planes(picture(pixels).resize(size, PILLOW_FILTERS[name]))


def by_opencv(pixels: Array, size: Size, name: str) -> Array:
    return np.atleast_3d(cv2.resize(pixels, size, interpolation=OPENCV_FILTERS[name]))


def by_torchvision(image: Image.Image, short_side: int, crop: Size, name: str) -> Array:
    """Its loader, `Resize` and `CenterCrop`, as calls to Pillow. benches/loader.py runs torchvision itself."""
    image = image.convert("RGB")
    short = min(image.size)
    image = image.resize([int(short_side * side / short) for side in image.size], PILLOW_FILTERS[name])
    left, top = (
        round((side - kept) / 2) if side >= kept else -((kept - side) // 2) for side, kept in zip(image.size, crop)
    )
    return np.asarray(image.crop((left, top, left + crop[0], top + crop[1])))


def source_sizes(random: np.random.Generator, target: Size) -> list[Size]:
    """Whole multiples of the target, sizes that share a side with it, a single pixel, and any others."""
    sizes = {(1, 1), (2 * target[0], 2 * target[1]), (target[0], target[1] + 3), (target[0] + 2, target[1])}
    sizes |= {(target[0] * across, target[1] * down) for across, down in random.integers(1, 6, (3, 2)).tolist()}
    while len(sizes) < SOURCES_EACH:
        width, height = 200 ** random.random(2) ** 0.6
        sizes.add((int(width), int(height)))
    return sorted(sizes)


def execute(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [os.environ["TEXRESAMPLE"], *map(str, arguments)]
    environment = {"TEXRESAMPLE_DEVICE": "cpu", **os.environ}
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


class Likes(unittest.TestCase):
    scratch: Path
    folders: dict[Size, Path]

    @classmethod
    def setUpClass(cls) -> None:
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        random = np.random.default_rng(15)
        targets = [(1, 1), (1, 37), (41, 1), (2, 3)]
        targets += [tuple(size) for size in random.integers(3, 90, (TARGETS - len(targets), 2)).tolist()]
        cls.folders = {target: cls.scratch / "{}x{}".format(*target) for target in targets}
        for turn, (target, folder) in enumerate(cls.folders.items()):
            folder.mkdir()
            for index, size in enumerate(source_sizes(random, target)):
                image = picture(noise(random, size, 1 + (turn + index) % 4))
                image.save(folder / "{}x{}.png".format(*size), compress_level=0)

    def assert_folder(self, arguments: Sequence[str], folder: Path, expected: Callable[[Image.Image], Array]) -> int:
        """Runs once over a folder, and returns the number of files compared."""
        with tempfile.TemporaryDirectory() as out:
            done = execute(*arguments, folder, "-o", out)
            self.assertEqual(done.returncode, 0, done.stderr)
            files = list(folder.iterdir())
            for file in files:
                with Image.open(file) as source, Image.open(Path(out, file.name)) as found:
                    self.assert_same(planes(found), expected(source), f"{arguments} on {file.name}")
        return len(files)

    def assert_same(self, found: Array, expected: Array, what: str) -> None:
        self.assertEqual(found.shape, expected.shape, what)
        self.assertEqual(np.count_nonzero(found != expected), 0, what)

    def assert_500_pairs(self, like: str, filters: Iterable[str], library: Callable[[Array, Size, str], Array]) -> None:
        def expected(size: Size, name: str, image: Image.Image) -> Array:
            return library(planes(image), size, name)

        for name in filters:
            arguments, pairs = ["scale", "--like", like, "--filter", name, "--size"], 0
            for size, folder in self.folders.items():
                pairs += self.assert_folder([*arguments, folder.name], folder, partial(expected, size, name))
            self.assertEqual(pairs, 500)

    def test_pillow(self) -> None:
        self.assert_500_pairs("pillow", PILLOW_FILTERS, by_pillow)

    def test_opencv(self) -> None:
        self.assert_500_pairs("opencv", OPENCV_FILTERS, by_opencv)

    def test_torchvision(self) -> None:
        for name in PILLOW_FILTERS:
            pairs = 0
            for size, folder in self.folders.items():
                side = 1 + sum(size) // 5
                steps = [f"scale --like torchvision --short-side {side}" + f" --filter {name}" * (name != "linear")]
                steps.append(f"crop --like torchvision --size {folder.name}")
                expected = partial(by_torchvision, short_side=side, crop=size, name=name)
                pairs += self.assert_folder(["chain", "--step", steps[0], "--step", steps[1]], folder, expected)
            self.assertEqual(pairs, 500)

    def test_torchvision_on_jpegs_and_palettes(self) -> None:
        folder, random, exif = self.scratch / "files", np.random.default_rng(1), Image.Exif()
        folder.mkdir()
        exif[0x0112] = 6
        picture(noise(random, (500, 375), 3)).save(folder / "turned.jpg", exif=exif)
        picture(noise(random, (333, 500), 1)).save(folder / "grey.jpg")
        picture(noise(random, (90, 70), 3)).quantize(50).save(folder / "palette.png", transparency=3)
        steps = [
            "--step",
            "scale --like torchvision --short-side 256",
            "--step",
            "crop --like torchvision --size 224x224",
        ]
        for file in folder.iterdir():
            out = self.scratch / f"{file.stem}.png"
            self.assertEqual(execute("chain", *steps, file, "-o", out).returncode, 0)
            with Image.open(file) as source, Image.open(out) as found:
                self.assert_same(np.asarray(found), by_torchvision(source, 256, (224, 224), "linear"), file.name)

    def test_large_images_and_odd_ratios(self) -> None:
        random = np.random.default_rng(2)
        pairs = [((1500, 1100), (640, 427), 3), ((300, 2100), (333, 500), 4), ((98, 147), (2, 3), 1)]
        pairs += [((9001, 5), (20011, 7), 1), ((2002, 40), (3, 39), 2)]
        for source, size, channels in pairs:
            pixels = noise(random, source, channels)
            for like, filters, library in ("pillow", PILLOW_FILTERS, by_pillow), ("opencv", OPENCV_FILTERS, by_opencv):
                for name in filters:
                    arguments = f"scale --like {like} --filter {name} --size {size[0]}x{size[1]}"
                    self.assert_same(run(arguments, pixels), library(pixels, size, name), arguments)

    def test_default_filters_and_cover(self) -> None:
        pixels = noise(np.random.default_rng(3), (120, 50), 4)
        for like, name, library in ("pillow", "cubic", by_pillow), ("opencv", "linear", by_opencv):
            found = run(f"scale --like {like} --size 31x30 --fit cover", pixels)
            self.assert_same(found, library(pixels, (72, 30), name)[:, 20:51], like)
        # The height rounds to what it was, so only the crop changes it.
        self.assert_same(
            run("scale --like pillow --size 121x20 --fit cover", pixels),
            by_pillow(pixels, (121, 50), "cubic")[15:35],
            "one axis",
        )

    def test_flags_that_override(self) -> None:
        pixels = noise(np.random.default_rng(4), (40, 24), 4)
        apart = np.dstack([by_pillow(pixels[..., [channel]], (17, 9), "cubic") for channel in range(4)])
        self.assert_same(run("scale --like pillow --size 17x9 --alpha independent", pixels), apart, "--alpha")
        modes: dict[str, Any] = {"clamp": "edge", "mirror": "symmetric", "mirror101": "reflect"}
        for edge, mode in modes.items():
            padded = by_pillow(np.pad(pixels, [(8, 8), (8, 8), (0, 0)], mode), (28, 20), "cubic")
            self.assert_same(run(f"scale --like pillow --size 20x12 --edge {edge}", pixels), padded[4:-4, 4:-4], edge)
        grey = pixels[..., :1]
        narrow = run("scale --like pillow --size 20x24 --filter linear --no-antialias", grey)
        self.assert_same(narrow, (grey[:, ::2].astype(int) + grey[:, 1::2] + 1) // 2, "--no-antialias")

    def test_refusals(self) -> None:
        deep, out = self.scratch / "deep.png", self.scratch / "refused.png"
        levels = noise(np.random.default_rng(5), (9, 9), 1)
        picture(levels.astype(np.uint16) * 257).save(deep)
        for flags, cause in [
            ("pillow", "has 16 bits"),
            ("opencv --filter nearest", "has 16 bits"),
            ("pillow --depth 16", "covers only 8 bits"),
            ("opencv --filter cubic", "how OpenCV was built"),
            ("opencv --filter lanczos3", "takes nearest, linear or area"),
            ("torchvision --filter mitchell", "takes nearest, linear, cubic"),
            ("pillow --linear-light", "filters stored values"),
            ("pillow --edge wrap", "takes clamp, mirror or mirror101"),
            ("opencv --edge mirror", "takes only clamp"),
            ("opencv --alpha weighted", "filters plain channels"),
        ]:
            done = execute("scale", "--size", "4x4", "--like", *flags.split(), deep, "-o", out)
            self.assertNotEqual(done.returncode, 0, flags)
            self.assertIn(cause, done.stderr)
            self.assertFalse(out.exists(), flags)
        self.assertEqual(execute("scale", "--size=4x4", "--like=pillow", "--depth=8", deep, "-o", out).returncode, 0)
        with Image.open(out) as found:
            self.assert_same(planes(found), by_pillow(levels, (4, 4), "cubic"), "--depth 8")
