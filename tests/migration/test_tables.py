"""Runs both sides of every row in docs/migrating.md. TEXRESAMPLE names the binary; .ci/run installs the peers."""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import cv2
import numpy as np
import scipy.ndimage
import tifffile
from PIL import Image, ImageCms, ImageFilter, ImageOps, ImageSequence

ROOT = Path(__file__).resolve().parents[2]
PROFILES = Path(os.environ.get("ICC_PROFILES", "/usr/share/color/icc"), "ghostscript")
BINARY = os.path.abspath(os.environ["TEXRESAMPLE"])
INPUTS = {"photo": "photo.png", "logo": "logo.png", "tagged": "tagged.png", "scans": "scans.tif", "album": "album"}
MODULES = {
    module.__name__.removeprefix("PIL."): module for module in (cv2, io, scipy, Image, ImageCms, ImageFilter, ImageOps)
} | {"np": np}
# By how many pixels the page lets the sides of a grown canvas differ.
CANVAS_SLACK = 2


def read_tables():
    """The rows under each heading. A cell is the list of its code spans, or its text if it has none."""
    tables = {}
    for section in (ROOT / "docs/migrating.md").read_text(encoding="utf-8").split("\n## ")[1:]:
        heading, *lines = section.splitlines()
        rows = [line.split("|")[1:-1] for line in lines if line.startswith("|")][2:]
        if rows:
            tables[heading] = [[re.findall("`(.*?)`", cell) or cell.strip() for cell in row] for row in rows]
    return tables


def make_inputs(folder):
    photo = Image.open(ROOT / "testdata/coffee.png")
    photo.save(folder / "photo.png", compress_level=0)
    photo.save(folder / "tagged.png", compress_level=0, icc_profile=(PROFILES / "a98.icc").read_bytes())
    photo.filter(ImageFilter.BLUR).save(folder / "other.png", compress_level=0)
    logo = photo.copy()
    logo.putalpha(Image.radial_gradient("L").resize(photo.size))
    logo.save(folder / "logo.png", compress_level=0)
    parts = [photo.crop((left, 100, left + 150, 200)) for left in (0, 200, 400)]
    parts[0].save(folder / "scans.tif", save_all=True, append_images=parts[1:])
    (folder / "album").mkdir()
    for index, part in enumerate(parts):
        part.save(folder / f"album/{index}.png")
    y, x = np.mgrid[:400, :600]
    points = np.dstack([30 + 0.9 * x + 20 * np.sin(y / 40), 30 + 0.8 * y + 20 * np.sin(x / 50)]).astype("f4")
    tifffile.imwrite(folder / "map.tif", points, photometric="minisblack", planarconfig="contig")
    shutil.copy(PROFILES / "srgb.icc", folder / "sRGB.icc")


def levels(image):
    array = np.atleast_3d(image)
    return array * (255.0 if array.dtype.kind == "f" else 1.0)


def take_outputs(folder):
    """The pages of every file whose path starts with `out`. The files are removed."""
    outputs = {}
    for file in sorted([*folder.glob("out*.*"), *folder.glob("out/*")]):
        name = str(file.relative_to(folder))
        if file.suffix == ".npy":
            outputs[name] = [levels(np.load(file))]
        else:
            with Image.open(file) as image:
                # ImageMagick stores a palette where one will do.
                pages = ImageSequence.Iterator(image)
                outputs[name] = [levels(page.convert("RGB") if page.mode == "P" else page) for page in pages]
        file.unlink()
    shutil.rmtree(folder / "out", ignore_errors=True)
    return outputs


def middle(image, height, width):
    top, left = (image.shape[0] - height) // 2, (image.shape[1] - width) // 2
    return image[top : top + height, left : left + width]


class Tables(unittest.TestCase):
    tables = read_tables()

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        make_inputs(cls.folder)

    def shell(self, command, exit_code=0):
        done = subprocess.run(command, shell=True, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, exit_code, f"{command}\n{done.stderr}")
        return done

    def by_shell(self, call):
        self.shell(call)
        return take_outputs(self.folder)

    def evaluate(self, call, load):
        images = {name: load(str(self.folder / f"{name}.png")) for name in ("photo", "tagged", "other") if name in call}
        result = eval(call, MODULES | images | {"size": (600, 400), "points": tifffile.imread(self.folder / "map.tif")})
        # Pillow's thumbnail works in place.
        return images["photo"] if result is None else result

    def by_opencv(self, call):
        return {"out.npy": [levels(self.evaluate(call, cv2.imread))[..., ::-1]]}

    def by_pillow(self, call):
        return {"out.npy": [levels(self.evaluate(call, Image.open))]}

    def assert_same_job(self, peer, call, arguments, bound):
        with self.subTest(call):
            take_outputs(self.folder)
            theirs = peer(call)
            (source,) = {file for name, file in INPUTS.items() if name in call}
            output = "" if " -o " in arguments else f"-o {next(iter(theirs))}"
            ran = self.shell(f"{shlex.quote(BINARY)} {arguments} {source} {output} --device cpu --quiet")
            self.assertEqual(ran.stderr, "", "a row should need no warning")
            ours = take_outputs(self.folder)
            self.assertTrue(ours)
            self.assertEqual(ours.keys(), theirs.keys())
            slack = CANVAS_SLACK if "--expand" in arguments and bound else 0
            for name in ours:
                for found, expected in zip(ours[name], theirs[name], strict=True):
                    np.testing.assert_allclose(found.shape[:2], expected.shape[:2], rtol=0, atol=slack)
                    self.assertEqual(found.shape[2], expected.shape[2])
                    shared = np.minimum(found.shape, expected.shape)[:2]
                    rms = np.sqrt(np.mean((middle(found, *shared) - middle(expected, *shared)) ** 2))
                    self.assertLessEqual(rms, bound, name)

    def test_jobs(self):
        peers = {"ImageMagick": self.by_shell, "vips": self.by_shell}
        peers |= {"OpenCV": self.by_opencv, "Pillow and SciPy": self.by_pillow}
        self.assertEqual(self.tables.keys(), {*peers, "Comparing", "Edges"}, "every table needs a test")
        for heading, peer in peers.items():
            for (call,), (arguments,), bound in self.tables[heading]:
                self.assert_same_job(peer, call, arguments, float(bound))

    def test_comparing(self):
        ours = self.shell(f"{shlex.quote(BINARY)} compare photo.png other.png --json", exit_code=1)
        fields = json.loads(ours.stdout)["verify"]
        ((magick,), (error, scale)), ((opencv,), (ratio,)) = self.tables["Comparing"]
        bracketed = re.search(r"\((.*)\)", self.shell(magick, exit_code=1).stderr)[1]
        self.assertAlmostEqual(float(bracketed), fields[error] / fields[scale], places=6)
        self.assertAlmostEqual(self.evaluate(opencv, cv2.imread), fields[ratio], places=6)

    def test_edges(self):
        for (edge,), magick, vips, (opencv, *refusers) in self.tables["Edges"]:
            padded = f"crop --size 640x440 --edge {edge}"
            if magick:
                canvas = "-define distort:viewport=640x440-20-20 -filter point -distort SRT 0"
                call = f"convert photo.png -virtual-pixel {magick[0]} {canvas} out.png"
                self.assert_same_job(self.by_shell, call, padded, 0)
            if vips:
                call = f"vips embed photo.png out.png 20 20 640 440 --extend {vips[0]}"
                self.assert_same_job(self.by_shell, call, padded, 0)
            self.assert_same_job(self.by_opencv, f"cv2.copyMakeBorder(photo, 20, 20, 20, 20, cv2.{opencv})", padded, 0)
            blur = f"cv2.blur(photo, (5, 5), borderType=cv2.{opencv})"
            if "cv2.blur" in refusers:
                self.assertRaises(cv2.error, self.by_opencv, blur)
            else:
                self.assert_same_job(self.by_opencv, blur, f"moving-average --radius 2 --edge {edge}", 0)


if __name__ == "__main__":
    unittest.main()
